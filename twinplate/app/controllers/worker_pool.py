"""Where the window's work runs: on this machine's workers, which are got ready at once, or on a farm."""

import math
from collections.abc import Callable

from PyQt6.QtCore import QObject, QSettings, pyqtSignal
from PyQt6.QtWidgets import QInputDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.core.geometry import Size
from twinplate.core.jobs import workers
from twinplate.core.jobs.farm import Farm
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline.warm_up import COMPILING, is_warm, warm_up
from twinplate.widgets.dialogs.questions import ask


class WorkerPool(QObject):
    switched = pyqtSignal(str)

    def __init__(self, window: QWidget, scheduler: Scheduler, jobs: BackgroundJobs, preferences: QSettings) -> None:
        super().__init__()
        self._window = window
        self._scheduler = scheduler
        self._jobs = jobs
        self._preferences = preferences
        self.drafter = Scheduler(1)
        self._is_wanted_warm = False

    def warm_up(self) -> None:
        """Pay for the kernels now, and not after the first edit. One worker compiles them, and then all load them."""
        self._is_wanted_warm = True

        def load(_: object = None) -> None:
            for scheduler in (self.drafter, *[self._scheduler] * self._scheduler.count):
                scheduler.job(None).submit(warm_up, rank=9)

        if is_warm():
            load()
        else:
            self._jobs.start(JobKind.COMPILE, COMPILING, None, lambda job: job.result(warm_up), load)

    def size_for(self, frame: Size) -> None:
        """Have as many workers as memory allows with frames of this size."""
        if self._scheduler.size_for(math.prod(frame)) and self._is_wanted_warm:
            self.warm_up()

    def choose(self) -> None:
        question = "A Dask scheduler's address, such as tcp://127.0.0.1:8786; or nothing, to work on this machine"
        address, agreed = QInputDialog.getText(
            self._window, "Farm", question, text=self._preferences.value("farm", "", str)
        )
        if agreed and (JobKind.EXPORT not in self._jobs or ask(self._window, "An export is running.", "Stop it")):
            self.use(address.strip())

    def use(self, address: str, then: Callable[[], object] = lambda: None) -> None:
        def connect(_: Job) -> Farm | None:
            return Farm(address, self._scheduler.cache) if address else None

        def switch(farm: Farm | None) -> None:
            self._jobs.cancel()
            self._scheduler.switch((lambda _: farm) if farm else workers.processes)
            self._preferences.setValue("farm", address)
            self.switched.emit(f"Working on {self._scheduler.count} workers of {address or 'this machine'}.")
            then()

        self._jobs.start(JobKind.CONNECT, "Reaching the workers", None, connect, switch)
