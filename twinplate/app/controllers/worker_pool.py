"""Where the window's work runs: on this machine's workers, which are got ready at once, or on a farm."""

from __future__ import annotations

from collections.abc import Callable

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QInputDialog, QWidget

from twinplate.app.controllers.background_jobs import Errands
from twinplate.app.shell.preferences import Preferences
from twinplate.core.jobs import workers
from twinplate.core.jobs.farm import Farm
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline.warm_up import COMPILING, is_warm, warm_up
from twinplate.widgets.dialogs.questions import ask


class Staffing(QObject):
    switched = pyqtSignal(str)

    def __init__(self, window: QWidget, scheduler: Scheduler, errands: Errands, preferences: Preferences) -> None:
        super().__init__()
        self._window = window
        self._scheduler = scheduler
        self._errands = errands
        self._preferences = preferences
        self.drafter = Scheduler(1)

    def warm_up(self) -> None:
        """Pay for the kernels now, and not after the first edit. One worker compiles them, and then all load them."""

        def load(_: object = None) -> None:
            for scheduler in (self.drafter, *[self._scheduler] * self._scheduler.count):
                scheduler.job(None).submit(warm_up, rank=9)

        if is_warm():
            load()
        else:
            self._errands.start(COMPILING, None, lambda job: job.result(warm_up), load)

    def choose(self) -> None:
        question = "A Dask scheduler's address, such as tcp://127.0.0.1:8786; or nothing, to work on this machine"
        address, agreed = QInputDialog.getText(
            self._window, "Farm", question, text=self._preferences.value("farm", "", str)
        )
        if agreed and ("Exporting" not in self._errands or ask(self._window, "An export is running.", "Stop it")):
            self.use(address.strip())

    def use(self, address: str, then: Callable[[], object] = lambda: None) -> None:
        def connect(_: Job) -> Farm | None:
            return Farm(address, self._scheduler.cache) if address else None

        def switch(farm: Farm | None) -> None:
            self._errands.cancel()
            self._scheduler.switch((lambda _: farm) if farm else workers.processes)
            self._preferences.setValue("farm", address)
            self.switched.emit(f"Working on {self._scheduler.count} workers of {address or 'this machine'}.")
            then()

        self._errands.start("Reaching the workers", None, connect, switch)
