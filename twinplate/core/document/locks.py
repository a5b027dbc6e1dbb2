"""Fills that the artist has approved, which no later edit or release changes."""

from __future__ import annotations

import shutil
from pathlib import Path

from msgspec import ValidationError
from msgspec.structs import replace

from twinplate.core.document.model import CleanFrame, Lock, Project
from twinplate.core.errors import Fault
from twinplate.core.files import atomic
from twinplate.core.geometry import Box
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.tasks import Work, fact
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.scene import Scene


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


def gathered(project: Project, folder: Path, temporary: Path) -> Project:
    """With its locked frames, and the clean frames that lie in a temporary folder, copied into this one."""

    def bring(file: Path, place: Path) -> bool:
        if file.exists() and not place.exists():
            with atomic(place, durable=True) as draft:
                shutil.copyfile(file, draft)
        return place.exists()

    def brought_lock(one: Lock) -> Lock:
        ends = (Cache(root).path("values", one.digest) for root in (Path(one.folder), folder))
        return replace(one, folder=str(folder)) if bring(*ends) else one

    def brought_frame(one: CleanFrame) -> CleanFrame:
        file = Path(one.path)
        return (
            replace(one, path=str(folder / file.name))
            if file.parent == temporary and bring(file, folder / file.name)
            else one
        )

    fill = replace(project.fill, clean_frames=tuple(map(brought_frame, project.fill.clean_frames)))
    return replace(project, locks=tuple(map(brought_lock, project.locks)), fill=fill)
