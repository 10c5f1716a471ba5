"""What every kind of scan offers: an extent, pieces that can be read apart, and their points."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np

from gis_gradecross.core.errors import GradecrossError, InputError
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array
from gis_gradecross.core.units import FOOT_M
from gis_gradecross.read.crs import Georeference, convert, pure_scale, unit_m
from gis_gradecross.read.sidecars import Period
from gis_gradecross.terrain.blocks import BlockId
from gis_gradecross.terrain.points import Points

MAX_EXTENT_M = 10_000_000
MAX_HEIGHT_STEP_M = 0.051
"""Heights rounded more coarsely than this could hide a hump."""
_ROUNDINGS = {1 / FOOT_M: 2, 1.0: 2, 0.5: 8, FOOT_M: 4, 0.25: 8, 0.2: 8, 0.1: 8}
"""With the least number of steps that shows each. Heights may be converted after rounding."""
_DATED_WITHIN_DAYS = 31


class NotTerrainError(InputError):
    """A file is sound, but does not hold the heights of the ground."""

    def __init__(self, name: str, code: str, otherwise: str = "") -> None:
        self.reason = Reason(code)
        super().__init__(
            f"{name}: {self.reason.say()} Give a terrain model or a point cloud.{otherwise}"
        )


@dataclass(frozen=True)
class Piece:
    """A share of a scan, small enough to hold in memory."""

    points: int
    parts: tuple[Any, ...]
    """Where the points lie in the file, in the terms of its format."""
    areas: tuple[int, ...] | None = field(default=None, repr=False)
    """Which of the areas that were asked for it can reach; None for any."""


@dataclass(frozen=True)
class Skipped:
    """A run of a file's points, of which only the places were decoded."""

    first: int
    points: int
    blocks: frozenset[BlockId]


@dataclass(frozen=True)
class Scan(ABC):
    """A point cloud or an elevation raster, as its header describes it."""

    name: str
    """As the user gave it, for messages."""
    location: str
    """An absolute path or a URL."""
    stamp: str
    """Differs whenever the content may have changed."""
    frame: Georeference
    bounds: tuple[float, float, float, float]
    """West, south, east and north, in the scan's own CRS."""
    written: date | None
    """When the file was made: no survey date, but a hint of which survey is newer."""
    cell_m: float | None
    """The cell size of a raster; None for a point cloud."""
    period: Period | None = field(default=None, kw_only=True)
    """When it was surveyed, by its tags, its sidecars, its name or its catalogue."""
    survey: str | None = field(default=None, kw_only=True)
    credit: str | None = field(default=None, kw_only=True)
    """The name of its survey, and whom to credit for that, if a catalogue says."""

    def __post_init__(self) -> None:
        west, south, east, north = (bound * unit_m(self.frame.crs) for bound in self.bounds)
        if not (0 <= east - west < MAX_EXTENT_M and 0 <= north - south < MAX_EXTENT_M):
            raise InputError(
                f"{self.name}: the header claims impossible bounds {self.bounds} (the limit is "
                f"{MAX_EXTENT_M // 1000:,} km across). Check --crs, or export the file again."
            )

    @abstractmethod
    def pieces(self, areas: Array) -> list[Piece]:
        """The pieces that may hold points in these polygons, given in the scan's own CRS."""

    @abstractmethod
    def _read(self, piece: Piece) -> Iterator[Points]:
        """The usable points of a piece, a few at a time, in the scan's own CRS and units."""

    @property
    def is_mosaic(self) -> bool:
        """Whether its pieces are had apart, so that a fault in one says nothing of the others."""
        return self.location.lower().endswith(".vrt")

    def check_content(self, areas: Array) -> None:  # noqa: B027
        """Raise `NotTerrainError` if a sample from these polygons shows something else."""

    def bytes_to_fetch(self, piece: Piece) -> int:
        """Roughly how much must be downloaded to read a piece."""
        return 0

    def surveyed_on(self, piece: Piece) -> date | None:
        """The day on which a piece was measured, or the last of a short `period`."""
        first, last = self.period or (date.min, date.max)
        return last if (last - first).days <= _DATED_WITHIN_DAYS else None

    def points(self, piece: Piece, crs: str) -> Iterator[Points]:
        """The usable points of a piece, a few at a time, in metres in `crs`."""
        scale = pure_scale(self.frame.crs, crs, *self.bounds[2:])
        with reading(self.name):
            for points in self._read(piece):
                points = self._in_metres(points, crs, scale)
                yield points.take(np.isfinite(points.x + points.y)) if scale is None else points

    def points_in(
        self, piece: Piece, crs: str, is_needed: Callable[[BlockId], bool]
    ) -> Iterator[Points | Skipped]:
        """As `points`, but runs that lie in no needed block may be skipped."""
        return self.points(piece, crs)

    def _in_metres(self, points: Points, crs: str, scale: float | None) -> Points:
        """Infinite where `crs` does not reach. `scale` is that of `pure_scale`."""
        x, y = self._on_map(points.x, points.y, crs, scale)
        z = points.z if self.frame.z_unit_m == 1 else points.z * self.frame.z_unit_m
        return replace(points, x=x, y=y, z=z)

    def _on_map(self, x: Array, y: Array, crs: str, scale: float | None) -> tuple[Array, Array]:
        if scale is None:
            return convert(self.frame.crs, crs, x, y)
        return (x, y) if scale == 1 else (x * scale, y * scale)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except (GradecrossError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in the LAZ decoder is no `Exception`.
        cause = re.sub(r"\S*https?://\S+", "the URL", str(error.__cause__ or error)).rstrip(".")
        raise InputError(
            f"{name}: cannot be read; it may be damaged, cut short or out of reach ({cause}). "
            "Check that it opens, or copy it again."
        ) from error


def rounding_of(heights: Array) -> float:
    """The step to which heights were rounded before they were stored, if it is a coarse one."""
    rises = np.diff(np.unique(heights[np.isfinite(heights)]))
    for step, evidence in _ROUNDINGS.items():
        multiples = np.rint(rises / step).clip(1) * step
        if len(rises) >= evidence and np.allclose(rises, multiples, atol=2e-3):
            return step
    return 0.0


def check_height_step(name: str, step_m: float) -> None:
    """Refuse heights that are rounded too coarsely to show a hump."""
    if step_m > MAX_HEIGHT_STEP_M:
        is_whole = step_m > 0.9 or 0.3 < step_m < 0.31
        raise InputError(
            f"{name}: its heights are whole numbers. If they are centimetres or millimetres, give "
            "--z-unit cm or mm. Whole metres or feet are too coarse to measure a hump."
            if is_whole
            else f"{name}: heights are rounded to steps of {step_m:.2g} m, too coarse to measure a "
            "hump. Use data with heights to 5 cm or finer."
        )
