"""How well true masks survive being traced into shapes, written for Nuke and Silhouette, and read back.

python benchmarks/tracing.py CLIP...

Each clip is a folder with the folders `frames` and `masks`, as DAVIS has them. The .fxs is converted from the .nk.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import twinplate
from twinplate.core.document.edits import imported_mask


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """J in each frame."""
    either = (first | second).sum(axis=(1, 2))
    return np.where(either, (first & second).sum(axis=(1, 2)) / either.clip(1), 1)


def measure(clip: Path, scratch: Path) -> str:
    shot = twinplate.open_shot(clip / "frames")
    truth = twinplate.mattes(shot, clip / "masks") > 127
    start = time.process_time()
    twinplate.mattes(shot, clip / "masks", scratch / "shapes.nk", runner=twinplate.Runner(1))
    lasted = time.process_time() - start
    twinplate.mattes(shot, scratch / "shapes.nk", scratch / "shapes.fxs")
    nuke, silhouette = (
        overlaps(twinplate.mattes(shot, scratch / f"shapes.{kind}") > 127, truth) for kind in ("nk", "fxs")
    )
    shapes = imported_mask(scratch / "shapes.nk", shot).splines
    points = max(len(shape.poses[0].knots) for shape in shapes)
    keyed = {pose.frame for shape in shapes for pose in shape.poses}
    cells = [clip.name, f"{nuke.mean():.3f}", f"{silhouette.mean():.3f}", f"{nuke.min():.3f}", len(shapes), points]
    return " | ".join(map(str, [*cells, f"{len(keyed)} of {len(shot.frames)}", f"{lasted:.1f}"]))


if __name__ == "__main__":
    print("clip | J .nk | J .fxs | worst frame | shapes | most points | frames with a key | CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:]:
            print(measure(Path(name), Path(folder)), flush=True)
