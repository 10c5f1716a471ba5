"""The plain types that every stage passes on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
File = str | Path
Begin = Callable[[Callable[[], Any]], Callable[[], Any]]
"""Begins a call elsewhere, and returns a function that waits for its result."""
Progress = Callable[[str, float], None]
"""Called with the name of a stage, and the share of the whole run that is done."""
Row = dict[str, Any]
"""A row of a layer. A null is None."""


@dataclass(frozen=True)
class Raster:
    """Float32 values with north up, NaN where there is none."""

    values: Array
    west: float
    north: float
    cell_m: float
