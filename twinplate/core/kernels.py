"""How hot loops are compiled."""

import threading
from collections.abc import Callable
from contextlib import suppress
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
        import numba  # It takes a third of a second, which most commands and the window need not pay.

        with _lock:
            for plain in _waiting.pop(function.__module__, ()):
                compiled = numba.njit(nogil=True, error_model="numpy")(plain)
                function.__globals__[plain.__name__] = compiled  # So that kernels find each other compiled.
                with suppress(RuntimeError):  # There is nowhere to keep it, so every run compiles.
                    compiled.enable_caching()
        return function.__globals__[function.__name__](*args)

    return cast(Function, first_call)


def frozen(array: np.ndarray) -> np.ndarray:
    """Contiguous and read-only, as arrays from the cache are. A kernel is compiled again for each kind it is given."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
