"""Running tasks on Dask distributed, from the extra `farm`. Its workers share the footage, the cache and the output."""

import logging
import platform
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2

from twinplate.core.errors import Fault
from twinplate.core.files import atomic
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.version import code_version

CONNECT_SECONDS = 4
"""For the scheduler to answer and for a first worker to join it."""


def _call(code: str, function: Callable[..., Any], *args: Any) -> Any:
    """A worker may have joined since the others were greeted."""
    if code != code_version():
        other = "another version of Twinplate or of its numerical libraries"
        raise Fault(f"The worker on {platform.node()} has {other}, which would give other pixels.")
    cv2.setNumThreads(1)
    return function(*args)


class Farm(Executor):
    """Dask itself runs a call again when its worker dies."""

    def __init__(self, address: str, cache: Cache) -> None:
        if not find_spec("distributed"):
            raise Fault("Dask is not installed. In Twinplate's folder, run `pip install '.[farm]'`.")
        from distributed import Client

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # What matters is raised as well.
        self.address = address
        self._gone = Fault(f"The scheduler {address} is gone.")
        self._pending: dict[Future[Any], Any] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise Fault(f"Cannot reach the scheduler {address}: {str(error).rstrip('.')}.") from error
        try:
            self._check_workers(cache)
        except Fault:
            self.shutdown()
            raise
        self.size: int = sum(self._client.nthreads().values())
        threading.Thread(target=self._watch, name="farm", daemon=True).start()

    def _check_workers(self, cache: Cache) -> None:
        token = cache.path("greetings", uuid.uuid4().hex)
        with atomic(token) as draft:
            draft.touch()
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            answers = self._client.run(partial(_call, code_version(), Path.exists, token))
        except TimeoutError as error:
            raise Fault(f"The scheduler {self.address} has no workers.") from error
        except (ImportError, OSError) as error:
            raise Fault(f"A worker of {self.address} cannot run Twinplate: {error}.") from error
        finally:
            token.unlink()
        for worker, shares in answers.items():
            if not shares:
                raise Fault(f"The worker {worker} cannot see {cache.root}. Set TWINPLATE_CACHE to a shared folder.")

    def submit(self, function: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        outcome: Future[Any] = Future()
        with self._lock, suppress(Exception):  # A client that is closing has no class of error to itself.
            if self._client.status == "running" and not self._closed.is_set():
                # In one piece, or Dask would look into the arguments for tasks of its own.
                self._pending[outcome] = self._client.submit(
                    partial(_call, code_version(), function, *args), key=f"twinplate-{uuid.uuid4()}"
                )
                self._client.loop.add_callback(self._pass_on, outcome, self._pending[outcome])
                return outcome
        raise self._gone

    async def _pass_on(self, outcome: Future[Any], remote: Any) -> None:
        from distributed import KilledWorker

        try:
            self._end(outcome, await remote)
        except KilledWorker:
            self._end(outcome, error=Fault(f"Workers of {self.address} keep dying; memory may have run out."))
        except BaseException as error:
            self._end(outcome, error=error if remote.status == "error" else self._gone)

    def _end(self, outcome: Future[Any], result: object = None, error: BaseException | None = None) -> None:
        if self._pending.pop(outcome, None) is not None:
            if error:
                outcome.set_exception(error)
            else:
                outcome.set_result(result)

    def _watch(self) -> None:
        """Count the workers as they come and go. If the scheduler goes, end the calls that Dask leaves waiting."""
        while not self._closed.wait(1) and self._client.status in ("running", "connecting"):
            with suppress(Exception):
                self.size = sum(self._client.nthreads().values()) or 1
        with self._lock:
            self._closed.set()
        for outcome in list(self._pending):
            self._end(outcome, error=self._gone)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        self._client.close(timeout=CONNECT_SECONDS)
