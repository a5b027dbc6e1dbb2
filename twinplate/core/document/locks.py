"""Fills that the artist has approved, which no later edit or release changes."""

from pathlib import Path

from msgspec import ValidationError

from twinplate.core.document.model import Lock
from twinplate.core.errors import CacheMiss, Fault
from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.patch import Patch


def lock(at: ViewFrame, patch: Patch | None, folder: Path) -> Lock:
    return Lock(*at, str(folder), Cache(folder).store(patch))


def locked_fill(lock: Lock, shot: Extent) -> Patch | None:
    try:
        patch = Cache(Path(lock.folder)).load(lock.digest, Patch | None)
    except (CacheMiss, ValidationError) as error:
        raise Fault(f"Frame {lock.frame} is locked, but its fill is gone from {lock.folder}. Unlock it.") from error
    if patch and (patch.box & shot.box != patch.box or patch.values.shape[2] != shot.channels):
        raise Fault(f"Frame {lock.frame} was locked on footage of another size, or with other channels. Unlock it.")
    return patch
