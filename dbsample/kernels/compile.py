"""The one way kernels are compiled: serial, without the GIL, cached on disk, in exact IEEE arithmetic."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    try:
        compiled = numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # No writable cache folder, as in a read-only container.
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)
