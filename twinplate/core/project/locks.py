"""Fills that the artist has approved, which no later edit or release changes."""

from __future__ import annotations

from pathlib import Path

from msgspec import ValidationError

from twinplate.core.errors import Fault
from twinplate.core.geometry import Box
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.tasks import Work, fact
from twinplate.core.media.patch import Patch
from twinplate.core.project.model import Lock
from twinplate.core.project.scene import Scene


def lock(view: str, frame: int, patch: Patch | None, folder: Path) -> Lock:
    return Lock(view, frame, str(folder), Cache(folder).store(patch))


def locked_fill(lock: Lock, frame: Box) -> Patch | None:
    try:
        patch = Cache(Path(lock.folder)).load(lock.digest, Patch | None)
    except (KeyError, ValidationError) as error:
        raise Fault(f"Frame {lock.frame} is locked, but its fill is gone from {lock.folder}. Unlock it.") from error
    if patch and patch.box & frame != patch.box:
        raise Fault(f"Frame {lock.frame} was locked on footage of another size. Unlock it.")
    return patch


@fact
def lock_on(work: Work[Scene], view: str, frame: int) -> Lock | None:
    return next((one for one in work.world.project.locks if (one.view, one.frame) == (view, frame)), None)
