"""Small shots with known truth, written by the libraries themselves and not by our writers."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import OpenImageIO as oiio
from click.testing import CliRunner

from twinplate.app.cli.commands import main

TYPES = {"uint8": "uint8", "uint16": "uint16", "float16": "half", "float32": "float"}


def texture(height, width, channels=3, seed=0, blur=1.5):
    """float32 from 0.05 to 0.95, with detail at several scales."""
    rng = np.random.default_rng(seed)
    layers = [s * cv2.GaussianBlur(rng.normal(size=(height, width, channels)), (0, 0), s) for s in (blur, 4 * blur)]
    total = sum(layers).reshape(height, width, channels)
    return (0.05 + 0.9 * (total - total.min()) / np.ptp(total)).astype(np.float32)


def quantised(values, dtype):
    dtype = np.dtype(dtype)
    return values.astype(dtype) if dtype.kind == "f" else np.rint(values * np.iinfo(dtype).max).astype(dtype)


def pan(count=6, height=48, width=64, channels=3, dtype="uint8", speed=4, seed=0, start=0):
    """A camera sliding right over a flat picture, by whole pixels."""
    wall = quantised(texture(height, width + speed * count + 32, channels, seed), dtype)
    return np.array([wall[:, start + speed * index :][:, :width] for index in range(count)])


def square(height=48, width=64, x=26, y=18, side=10):
    mask = np.zeros((height, width), np.uint8)
    mask[y : y + side, x : x + side] = 255
    return mask


def psnr(a, b, where=..., white=255):
    return 10 * np.log10(white**2 / max(np.mean((a.astype(float) - b.astype(float))[where] ** 2), 1e-20))


def spec_of(pixels, names=None, origin=(0, 0), display=None, **attributes):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], TYPES[pixels.dtype.name])
    spec.channelnames = names or {1: ("Y",), 2: ("Y", "A")}.get(pixels.shape[2], spec.channelnames)
    spec.alpha_channel = spec.channelnames.index("A") if "A" in spec.channelnames else -1
    spec.x, spec.y = origin
    spec.full_width, spec.full_height = display or pixels.shape[1::-1]
    spec.attribute("oiio:UnassociatedAlpha", 1)
    for name, value in attributes.items():
        typed = (f"string[{len(value)}]",) if isinstance(value, tuple) else ()
        spec.attribute(name.replace("__", ":"), *typed, value)
    return spec


def write_parts(path, parts):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    file, specs = oiio.ImageOutput.create(str(path)), tuple(spec for spec, _ in parts)
    assert file.open(str(path), specs if len(specs) > 1 else specs[0]), file.geterror()
    for index, (spec, pixels) in enumerate(parts):
        assert not index or file.open(str(path), spec, "AppendSubimage")
        assert file.write_image(np.ascontiguousarray(pixels)), file.geterror()
    assert file.close()
    return path


def write_image(path, pixels, **options):
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    return write_parts(path, [(spec_of(pixels, **options), pixels)])


def write_sequence(pattern, frames, first=1001, **options):
    """`pattern` has {} for the number."""
    return [write_image(Path(str(pattern).format(n)), pixels, **options) for n, pixels in enumerate(frames, first)]


def read_parts(path):
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file, parts = oiio.ImageInput.open(str(path), hints), []
    assert file, oiio.geterror()
    while file.seek_subimage(len(parts), 0):
        parts.append((oiio.ImageSpec(file.spec()), file.read_image(file.spec().format)))
    return parts


def read_image(path):
    return read_parts(path)[0][1]


def write_movie(path, frames, codec="ffv1", pix_fmt="yuv420p", options=None, times=None, sound=None, prepare=None):
    """`times` are in hundredths of a second, and `sound` names a codec."""
    with av.open(str(path), "w") as movie:
        video = movie.add_stream(codec, 25, options or {})
        context = video.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], pix_fmt
        if times:
            video.codec_context.time_base = Fraction(1, 100)
        if prepare:
            prepare(video)
        audio = movie.add_stream(sound, rate=48000, layout="mono") if sound else None
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            frame = frame.reformat(format=pix_fmt, dst_colorspace=1 if video.codec_context.colorspace == 1 else None)
            frame.pts, frame.time_base = (times[index], Fraction(1, 100)) if times else (index, Fraction(1, 25))
            movie.mux(video.encode(frame))
        movie.mux(video.encode(None))
        if audio:
            tone = (9000 * np.sin(np.arange(48000 * len(frames) // 25) ** 1.2 / 80)).astype(np.int16)
            for start in range(0, len(tone), 1920):
                samples = av.AudioFrame.from_ndarray(tone[None, start : start + 1920], "s16", "mono")
                samples.sample_rate, samples.pts = 48000, start
                movie.mux(audio.encode(samples))
            movie.mux(audio.encode(None))
    return path


def decode(path):
    with av.open(str(path)) as movie:
        return list(movie.decode(video=0))


def run(*words):
    """The command line, in this process."""
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
