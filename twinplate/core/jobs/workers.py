"""The executors that run tasks, and what happens inside them."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from twinplate.core.errors import notices
from twinplate.core.jobs import hosting, launching
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.session import Session


@dataclass(frozen=True)
class Ticket:
    """What a worker is told about a job. The flag's name is unique, and so identifies it."""

    flag: Path
    world: object = field(compare=False)
    cache: Cache = field(compare=False)
    scope: str = field(compare=False)


@lru_cache(maxsize=3)
def _session(ticket: Ticket) -> Session[Any]:
    return Session(ticket.world, ticket.cache, ticket.scope, ticket.flag)


def run(ticket: Ticket, function: Callable[..., Any], *args: object) -> Any:
    return function(_session(ticket).work(), *args)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(host: hosting.Host, environment: dict[str, str]) -> None:
    os.environ.clear()  # A fork has that of its server, which may be older.
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches workers as a cancel flag.
    cv2.setNumThreads(1)
    notices.addHandler(logging.NullHandler())  # A worker opens only files that its parent has, and has warned of.
    hosting.join(host)
    if hasattr(os, "nice"):
        os.nice(5)  # The window comes first.
    threading.Thread(target=_die_with_parent, daemon=True).start()


class _Pool(ProcessPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with launching.ctrl_c_withheld():  # This is where workers are started.
            return super().submit(function, *args, **kwargs)


def processes(count: int) -> Executor:
    """Worker processes of one thread each."""
    for name, value in launching.ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    context = launching.context()
    return _Pool(count, context, _start_worker, (hosting.Host(context), dict(os.environ)))


def threads(count: int) -> Executor:
    """For scripts, which spawned processes would run again from the top. The kernels release the GIL."""
    return ThreadPoolExecutor(count, "twinplate")
