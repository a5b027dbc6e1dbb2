"""How hot loops are compiled."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

_waiting: dict[str, list[Any]] = {}
_lock = threading.Lock()


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a module-level function on first use, and keep the result on disk.

    Kernels are serial, since the scheduler fills the cores. One may call only kernels of its own
    file: numba notices no change elsewhere, and would keep stale code. There is no fast maths,
    with which a kernel rounds differently when just compiled than when loaded from disk.
    """
    _waiting.setdefault(function.__module__, []).append(function)

    @wraps(function)
    def first_call(*args: object) -> object:
        from twinplate.core.compiling import compiled  # Most commands and the window need not wait for numba.

        with _lock:
            for plain in _waiting.pop(function.__module__, ()):
                function.__globals__[plain.__name__] = compiled(plain)  # So that kernels find each other compiled.
        return function.__globals__[function.__name__](*args)

    return cast(Function, first_call)


def frozen(array: np.ndarray) -> np.ndarray:
    """Contiguous and read-only, as arrays from the cache are. A kernel is compiled again for each kind it is given."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
