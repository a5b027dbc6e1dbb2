"""The one way in to all engines."""

from __future__ import annotations

from twinplate.core.document.locks import lock_on, locked_fill
from twinplate.core.document.model import Engine
from twinplate.core.fill.auto import engine as auto
from twinplate.core.fill.exemplar import engine as exemplar
from twinplate.core.fill.planar import engine as planar
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.scene import Scene, extent

_ENGINES = {"auto": auto, "exemplar": exemplar, "planar": planar}


@fact
def _engine(work: Work[Scene]) -> Engine:
    return work.world.project.fill.engine


def groundwork(work: Work[Scene], view: str, frame: int) -> None:
    """The part of a picture's fill that waits for no other, and that its neighbours may need too."""
    _ENGINES[_engine(work)].groundwork(work, view, frame)


@task
def filled(work: Work[Scene], view: str, frame: int) -> Patch | None:
    if lock := lock_on(work, view, frame):
        return locked_fill(lock, extent(work).box)
    return _ENGINES[_engine(work)].fill(work, view, frame)
