"""Reading and writing each format at HD, as a ratio to the bare library call with the same settings.

python benchmarks/formats.py
"""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import imageio.v3 as iio
import numpy as np
import OpenImageIO as oiio
from PIL import Image

import twinplate
from twinplate.core.media.movie_writer.encoders import ENCODERS, options_for
from twinplate.core.media.movie_writer.writer import MovieWriter
from twinplate.core.media.pixels import convert
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.reader import read_still
from twinplate.core.media.still.writer import STILL_FORMATS, write_still
from twinplate.resources.demo import Demo

STILLS = [(".exr", "float16"), (".exr", "float32"), (".dpx", "uint16"), (".tif", "uint8"), (".tif", "uint16")]
STILLS += [(".png", "uint8"), (".png", "uint16"), (".jpg", "uint8")]
MOVIES = [(".mp4", "h264", "yuv420p"), (".mov", "hevc", "yuv420p10le"), (".mov", "prores", "yuv422p10le")]
MOVIES += [(".mkv", "ffv1", "yuv420p"), (".webm", "vp9", "yuv420p"), (".avi", "mjpeg", "yuvj420p")]
LENGTH = 48
NAMES = itertools.count()


def race(ours: Callable[[], object], bare: Callable[[], object], runs: int, frames: int = 1) -> str:
    """The best time of each in alternate runs, per frame."""
    best = [np.inf, np.inf]
    for _ in range(runs):
        for side, call in enumerate((ours, bare)):
            start = time.perf_counter()
            call()
            best[side] = min(best[side], 1000 * (time.perf_counter() - start) / frames)
    return f"{best[0]:9.1f}{best[1]:9.1f}{best[0] / best[1]:7.2f}"


def still(folder: Path, picture: np.ndarray, suffix: str, dtype: str) -> str:
    pixels = convert(picture, dtype)
    path = folder / dtype / f"in{suffix}"
    write_still(Still.of(pixels), path)
    shot = twinplate.open_shot(path)
    source = read_still(path)
    spec = oiio.ImageSpec(source.parts[0].spec)
    spec.attribute("compression", STILL_FORMATS[suffix].compressions[0])
    spec.attribute("png:filter", 16)

    def bare_write() -> None:
        file = oiio.ImageOutput.create(name := str(folder / f"bare{next(NAMES)}{suffix}"))
        assert file.open(name, spec) and file.write_image(source.parts[0].data) and file.close()

    reading = race(lambda: shot.read("main", 1), lambda: oiio.ImageInput.open(str(path)).read_image(spec.format), 9)
    return reading + race(lambda: write_still(source, folder / f"ours{next(NAMES)}{suffix}"), bare_write, 7)


def mpo(folder: Path, picture: np.ndarray) -> str:
    image = Image.fromarray(picture)
    path = folder / "pair.mpo"
    image.save(path, save_all=True, append_images=[image])
    shot = twinplate.open_shot(path)
    return race(lambda: [shot.read(view, 1) for view in shot.views], lambda: list(iio.imiter(path, plugin="pillow")), 9)


def movie(folder: Path, pictures: list[np.ndarray], suffix: str, codec: str, pixel_format: str) -> str:
    path = folder / f"{codec}{suffix}"

    def bare_write(frames: list[av.VideoFrame], target: Path) -> None:
        with av.open(str(target), "w") as output:
            stream = output.add_stream(ENCODERS[codec].name, 24, options_for(codec, pixel_format, None))
            stream.codec_context.width = 1920
            stream.codec_context.height = 1080
            stream.codec_context.pix_fmt = pixel_format
            stream.codec_context.thread_type = "AUTO"
            for index, frame in enumerate(frames):
                frame.pts = index
                frame.time_base = 1 / stream.codec_context.framerate
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))

    def bare_read() -> None:
        with av.open(str(path)) as source:
            for frame in source.decode(video=0):
                frame.to_ndarray(format="rgb48le" if "10" in pixel_format else "rgb24", threads=1)

    def our_read() -> None:
        shot = twinplate.open_shot(path)
        for frame in shot.frames:
            shot.read("main", frame)

    bare_write([av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=pixel_format) for rgb in pictures], path)
    clip = twinplate.open_shot(path).clips[0]
    loaded = [clip.load(frame) for frame in clip.frames]
    writer = MovieWriter(folder / f"ours{suffix}", clip.frames, clip)
    planes = [picture.frames["main"] for picture in loaded]
    writing = race(lambda: writer.write(loaded), lambda: bare_write(planes, folder / f"bare{suffix}"), 1, LENGTH)
    return race(our_read, bare_read, 3, LENGTH) + writing


def main() -> None:
    cv2.setNumThreads(1)
    wide = Demo((2112, 1188)).truth("left", 1025).shot
    pictures = [np.ascontiguousarray(wide[:1080, 4 * index :][:, :1920]) for index in range(LENGTH)]
    print(f"{'ms a frame':20}{'read':>9}{'bare':>9}{'ratio':>7}{'write':>9}{'bare':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for suffix, dtype in STILLS:
            print(f"{suffix[1:] + ' ' + dtype:20}{still(Path(scratch), pictures[0], suffix, dtype)}", flush=True)
        print(f"{'mpo':20}{mpo(Path(scratch), pictures[0])}")
        for kind in MOVIES:
            print(f"{' '.join(kind[1:]):20}{movie(Path(scratch), pictures, *kind)}", flush=True)


if __name__ == "__main__":
    main()
