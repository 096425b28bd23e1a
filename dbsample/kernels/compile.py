"""The one way kernels are compiled: serial, without the GIL, cached on disk, in exact IEEE arithmetic."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


# numba checks only a kernel's own file before it loads cached code, which has other files' kernels built in.
_SOURCES = sorted(path for name in ("kernels", "teaching") for path in (Path(__file__).parents[1] / name).glob("*.py"))
_REVISION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def kernel(function: Function) -> Function:
    function.__qualname__ += f"_{_REVISION:08x}"
    try:
        compiled = numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # No writable cache folder, as in a read-only container.
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)
