"""Running tasks on Dask distributed, from the extra `farm`. Its workers share the footage, the cache and the output."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2

from twinplate.core.errors import Fault
from twinplate.core.files import atomic
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.tasks import code_digest

PATIENCE = 4
"""Seconds, for the scheduler to answer and for a first worker to join it."""


def _greet(token: Path) -> tuple[bool, str]:
    cv2.setNumThreads(1)
    return token.exists(), code_digest()


class Farm(Executor):
    """Dask itself runs a call again when its worker dies."""

    def __init__(self, address: str, cache: Cache) -> None:
        if not find_spec("distributed"):
            raise Fault("Dask is not installed. In Twinplate's folder, run `pip install '.[farm]'`.")
        from distributed import Client

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # What matters is raised as well.
        self.address = address
        try:
            self._client = Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise Fault(f"Cannot reach the scheduler {address}: {str(error).rstrip('.')}.") from error
        try:
            self._check_workers(cache)
        except Fault:
            self.shutdown()
            raise
        self.size: int = sum(self._client.nthreads().values())

    def _check_workers(self, cache: Cache) -> None:
        token = cache.path("greetings", uuid.uuid4().hex)
        with atomic(token) as draft:
            draft.touch()
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
            answers = self._client.run(_greet, token)
        except TimeoutError as error:
            raise Fault(f"The scheduler {self.address} has no workers.") from error
        except (ImportError, OSError) as error:
            raise Fault(f"A worker of {self.address} cannot run Twinplate: {error}.") from error
        finally:
            token.unlink()
        for worker, (shares, code) in answers.items():
            if not shares:
                raise Fault(f"The worker {worker} cannot see {cache.root}. Set TWINPLATE_CACHE to a shared folder.")
            if code != code_digest():
                raise Fault(f"The worker {worker} has another version of Twinplate, which would give other pixels.")

    def submit(self, function: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        outcome: Future[Any] = Future()
        try:
            # In one piece, or Dask would look into the arguments for tasks of its own.
            remote = self._client.submit(partial(function, *args), key=f"twinplate-{uuid.uuid4().hex}")
        except Exception as error:  # A closed client has no class of error to itself.
            raise Fault(f"The scheduler {self.address} is gone.") from error
        remote.add_done_callback(partial(self._pass_on, outcome))
        return outcome

    def _pass_on(self, outcome: Future[Any], remote: Any) -> None:
        from distributed import KilledWorker

        try:
            outcome.set_result(remote.result())
        except KilledWorker:
            outcome.set_exception(Fault(f"Workers of {self.address} keep dying; memory may have run out."))
        except BaseException as error:
            outcome.set_exception(
                error if remote.status == "error" else Fault(f"The scheduler {self.address} is gone.")
            )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close(timeout=PATIENCE)
