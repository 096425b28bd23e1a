"""The name for numpy arrays in annotations."""

from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
