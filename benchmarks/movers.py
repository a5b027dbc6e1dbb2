"""How well and how quickly `background` finds what moves, on clips laid out as DAVIS is.

    python benchmarks/movers.py CLIP...

Found is the share of the true object that is covered. Spill is the share of the frame that is covered more than
20 pixels from it, and so counts shadows and other movers too. Time is CPU time, with one thread.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import twinplate
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import coverage, dilated
from twinplate.core.jobs.cache import Cache
from twinplate.core.pipeline.movers import moving
from twinplate.core.pipeline.scene import Scene

EVERY = 10
"""One of the gaps across which frames are compared, so that some of the work is shared, as it is in a render."""


def scores(clip: Path) -> np.ndarray:
    shot = twinplate.open_shot(clip / "frames")
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        work = Scene(twinplate.Project(shot.footage), shot).work(Cache(Path(cache)))
        for frame, file in list(zip(shot.frames, sorted((clip / "masks").iterdir()), strict=True))[::EVERY]:
            start = time.process_time()
            found = coverage(moving(work, ViewFrame(shot.views[0], frame)), shot.box) > 0
            seconds = time.process_time() - start
            truth = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) > 127
            rows.append([found[truth].mean(), (found & ~dilated(truth, 20)).mean(), seconds])
    return np.mean(rows, axis=0)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    table = {Path(clip).name: scores(Path(clip)) for clip in sys.argv[1:]}
    for name, (found, spill, seconds) in (table | {"mean": np.mean(list(table.values()), axis=0)}).items():
        print(f"{name:16} found {found:6.1%}  spill {spill:5.1%}  {seconds:.3f} s a frame")
