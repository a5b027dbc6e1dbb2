"""The world that facts see: a project with its footage open."""

from functools import cached_property

from msgspec.structs import replace

from twinplate.core.document.model import Project
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.scheduler import Job, Progress, Scheduler
from twinplate.core.jobs.session import Session
from twinplate.core.jobs.tasks import JobWork
from twinplate.core.media.masks.files import MaskFile, MaskReader
from twinplate.core.media.shot import Footage, Shot


class Scene:
    """A snapshot of a project. It opens its files when first asked, in whichever process that is."""

    def __init__(self, project: Project, shot: Shot | None = None) -> None:
        self.project = project
        self._readers: dict[MaskFile, MaskReader] = {}
        self._others: dict[Footage, Shot] = {}
        if shot:
            self.shot = shot

    def __reduce__(self) -> tuple[type, tuple[Project]]:
        return Scene, (replace(self.project, clusters=None),)  # They are large, and no task reads them.

    @cached_property
    def shot(self) -> Shot:
        return Shot(self.project.footage)

    @property
    def _scope(self) -> str:
        return repr(self.project.footage)

    def job(self, scheduler: Scheduler, progress: Progress | None = None) -> Job:
        """For calling tasks in workers."""
        return scheduler.job(self, self._scope, progress)

    def work(self, cache: Cache) -> JobWork[Scene]:
        """For calling tasks in this thread."""
        return Session(self, cache, self._scope).work()

    def reader(self, file: MaskFile) -> MaskReader:
        if file not in self._readers:
            self._readers[file] = MaskReader(file, self.shot)
        return self._readers[file]

    def other_shot(self, footage: Footage) -> Shot:
        if footage not in self._others:
            self._others[footage] = Shot(footage)
        return self._others[footage]
