"""How much of the machine this process may really use, which in a container or on a farm is not all of it."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

WORKER_BYTES = 400 * 2**20
"""What a worker needs at most, before its frames."""
PIXEL_BYTES = 130
"""And so much more for each pixel of a frame."""
GROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _limits(name: str) -> list[list[int]]:
    """The numbers in this file of the process's control group and of those above it, where they set a limit."""
    found = []
    with suppress(OSError):
        own = Path(MEMBERSHIP.read_text().rpartition("::/")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):
                found.append([int(word) for word in (GROUPS / group / name).read_text().split()])
    return found


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(math.ceil(quota / period) for quota, period in _limits("cpu.max"))])


def usable_workers(pixels: int = 1920 * 1080) -> int:
    """One a core, or as many as fit in memory with frames of this size. Windows allows a pool 61."""
    memory = min([psutil.virtual_memory().total, *(limit for [limit] in _limits("memory.max"))])
    return max(min(usable_cores(), memory // (WORKER_BYTES + PIXEL_BYTES * pixels) - 1, 61), 1)
