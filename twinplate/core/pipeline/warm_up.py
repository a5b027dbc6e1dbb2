"""Compiling the default engine's kernels, which happens once on a machine."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from msgspec.structs import replace

from twinplate.core.document.edits import keyed_mask
from twinplate.core.document.model import Project
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.tasks import Work
from twinplate.core.jobs.version import code_version
from twinplate.core.media import arrays
from twinplate.core.media.shot import Shot
from twinplate.core.pipeline.fills import filled
from twinplate.core.pipeline.scene import Scene

COMPILING = "Compiling kernels, this once"


def _mark() -> Path:
    return platformdirs.user_cache_path("twinplate", appauthor=False) / f"compiled-{code_version()}"


def is_warm() -> bool:
    return _mark().exists()


def warm_up(_: Work) -> None:
    """Fill a tiny shot, whose hole is partly revealed and partly invented."""
    wall = np.random.default_rng(0).integers(0, 255, (16, 24, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    with tempfile.TemporaryDirectory(prefix="twinplate-", ignore_cleanup_errors=True) as scratch:
        pan = np.array([wall[:, left : left + 80] for left in range(0, 15, 3)])
        shot = Shot(arrays.write_shot(pan, Path(scratch)))
        mask = keyed_mask({0: Matte(Box(24, 20, 52, 44), np.full((24, 28), 255, np.uint8))}, shot)
        scene = Scene(Project(shot.footage, masks=(replace(mask, anchor="screen"),)), shot)
        filled(scene.work(Cache(Path(scratch, "cache"))), ViewFrame(shot.views[0], 2))
    with suppress(OSError):
        _mark().parent.mkdir(parents=True, exist_ok=True)
        _mark().touch()
