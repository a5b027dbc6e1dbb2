"""How worker processes come to be. Nothing heavy is imported here, so that a command can begin with it.

On Linux they are forks of one server, which has loaded the libraries for them all and has no threads. Elsewhere
each starts afresh. They are never forks of the program itself, which may hold Qt and threads.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.context import BaseContext

ENVIRONMENT = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENIMAGEIO_THREADS"), "1")
"""What a worker starts with, unless the user has set it."""
# glibc would hand each large array's pages back to the system, and fault them in again for the next.
ENVIRONMENT["GLIBC_TUNABLES"] = (
    f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**29}:glibc.malloc.hugetlb=1"
)
_FORKS = sys.platform == "linux"


def context() -> BaseContext:
    if not _FORKS:
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(["twinplate.core.preloaded"])
    return multiprocessing.get_context("forkserver")


@contextmanager
def ctrl_c_withheld() -> Iterator[None]:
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


def start_early() -> None:
    """Have the workers' server load its libraries while this process loads its own, which keep their threads."""
    if not _FORKS:
        return
    from multiprocessing import forkserver

    context()
    unset = {name: value for name, value in ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        with ctrl_c_withheld(), suppress(OSError):  # The first job meets that again, and reports it.
            forkserver.ensure_running()
    finally:
        for name in unset:
            del os.environ[name]
