"""The executors that run tasks, and what happens inside them."""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from twinplate.core.errors import notices
from twinplate.core.jobs import hosting
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.session import Session

_ENVIRONMENT = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENIMAGEIO_THREADS"), "1")
# glibc would hand each large array's pages back to the system, and fault them in again for the next.
_ENVIRONMENT["GLIBC_TUNABLES"] = (
    f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**29}:glibc.malloc.hugetlb=1"
)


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


def _start_worker(host: hosting.Host) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches workers as a cancel flag.
    cv2.setNumThreads(1)
    notices.addHandler(logging.NullHandler())  # A worker opens only files that its parent has, and has warned of.
    hosting.join(host)
    if hasattr(os, "nice"):
        os.nice(5)  # The window comes first.
    threading.Thread(target=_die_with_parent, daemon=True).start()


@contextmanager
def _ctrl_c_withheld() -> Iterator[None]:
    """A process that is started meanwhile inherits this, and so is deaf to Ctrl-C from its first instruction."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Pool(ProcessPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with _ctrl_c_withheld():  # This is where workers are started.
            return super().submit(function, *args, **kwargs)


def processes(count: int) -> Executor:
    """Worker processes of one thread each. Forking a process that holds Qt or threads is unsafe."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("spawn")
    return _Pool(count, context, _start_worker, (hosting.Host(context),))


def threads(count: int) -> Executor:
    """For scripts, which spawned processes would run again from the top. The kernels release the GIL."""
    return ThreadPoolExecutor(count, "twinplate")
