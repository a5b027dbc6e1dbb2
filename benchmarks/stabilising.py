"""Twinplate's stabiliser beside ffmpeg's vidstab filters with their defaults: residual shake, crop and time.

    python benchmarks/stabilising.py MOVIE... [--method thesis]

Shake is the RMS acceleration of the frame's corners, measured on the written frames by code of its own.
Both write H.264 with the same settings, from a copy with even sizes.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np

from twinplate.core.media.movie_writer.encoders import ENCODERS

FITS = {
    "similarity": lambda a, b: np.vstack([cv2.estimateAffinePartial2D(a, b, method=cv2.LMEDS)[0], (0, 0, 1)]),
    "homography": lambda a, b: cv2.findHomography(a, b, cv2.LMEDS)[0],
}


def shakes(path: Path) -> str:
    moves = {name: [] for name in FITS}
    previous = None
    with av.open(str(path)) as movie:
        for frame in movie.decode(video=0):
            grey = frame.to_ndarray(format="gray")
            corners = np.array([[(x, y) for x in (0, frame.width) for y in (0, frame.height)]], float)
            if previous is not None:
                points = cv2.goodFeaturesToTrack(previous, 600, 0.01, frame.width / 60)
                moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, points, None)
                for name, fit in FITS.items():
                    moves[name].append(cv2.perspectiveTransform(corners, fit(points[found > 0], moved[found > 0]))[0])
            previous = grey
    rms = {name: np.sqrt((np.diff(some, axis=0) ** 2).sum(axis=2).mean()) for name, some in moves.items()}
    return ", ".join(f"{value:.2f} px by {name}" for name, value in rms.items())


def seconds(*commands: list[object]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(list(map(str, command)), check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(movie: Path, options: list[str]) -> None:
    even = "crop=floor(iw/2)*2:floor(ih/2)*2:0:0"
    ffmpeg = ["ffmpeg", "-nostdin", "-y", "-i"]
    settings = [word for name, value in ENCODERS["h264"].options.items() for word in (f"-{name}", value)]
    h264 = ["-c:v", "libx264", *settings, "-pix_fmt", "yuv420p", "-an", "-vsync", "passthrough"]
    seconds([*ffmpeg, movie, "-vf", even, *h264, "in.mp4"])
    print(f"{movie.name}: {shakes(Path('in.mp4'))}", flush=True)
    passes = ["-vf", "vidstabdetect", "-f", "null", "-"], ["-vf", "vidstabtransform", *h264, "vidstab.mp4"]
    theirs = seconds(*([*ffmpeg, "in.mp4", *words] for words in passes))
    ours = seconds([sys.executable, "-m", "twinplate", "stabilise", "in.mp4", "-o", "twinplate.mp4", *options])
    for name, lasted in (("vidstab", theirs), ("twinplate", ours)):
        print(f"  {name:10}{lasted:6.1f} s, {shakes(Path(f'{name}.mp4'))}", flush=True)


if __name__ == "__main__":
    movies = [Path(word).absolute() for word in sys.argv[1:] if Path(word).is_file()]
    rest = sys.argv[1 + len(movies) :]
    start = Path.cwd()
    for one in movies:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TWINPLATE_CACHE"] = scratch
            os.chdir(scratch)
            compare(one, rest)
            os.chdir(start)
