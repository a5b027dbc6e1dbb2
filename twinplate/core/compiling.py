"""All that knows numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """numba's own first loads the whole compiler and SciPy, which takes longer than importing numba does."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Compiled code needs only this, for its arrays.
        with suppress(OSError):  # Then it is compiled afresh.
            return self._load_overload(signature, context)


def compiled(function: Callable[..., object]) -> Callable[..., object]:
    """The function as machine code, which is made on its first call with each kind of arguments, and kept on disk."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # There is nowhere to keep it, so every run compiles.
        dispatcher._cache = _QuickCache(function)
    return dispatcher
