"""Which metres of a track were surveyed, and why the others were not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from gis_gradecross.core.limits import (
    DETECTABLE_CELL_M,
    DETECTABLE_DENSITY_PER_M2,
    LEAST_BESIDE_M,
    MAP_ERROR_M,
)
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array, Row
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.filters import binned
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.mu import run_starts
from gis_gradecross.terrain.seams import Seam

NO_DATA = Reason("track_no_data")
NO_RAILWAY = Reason("track_no_railway", {"reach_m": MAP_ERROR_M})
DATA_ENDS = Reason("track_data_ends", {"needed_m": LEAST_BESIDE_M})

_BED_M = 3.0
_EDGE_WINDOW_M = 31
_PATCHY_M = 101
"""Mild smoothing shows only here and there, so track between two such places is no better."""
_SWAYING_STEP_M = 0.15
_SWAYED_M = 30.0
"""Along the track from a larger step, the level of the bed is in doubt."""


@dataclass(frozen=True)
class Coverage:
    """The state of each metre of a frame."""

    frame: Frame
    reasons: tuple[Reason | None, ...]
    cause: Array
    """An index into `reasons`, which is 0 where the track is surveyed."""

    @property
    def s(self) -> Array:
        return self.frame.start_m + np.arange(len(self.cause))

    def less(self, where: Array, reason: Reason) -> "Coverage":
        """Give a reason to those of some metres that have none yet."""
        cause = np.where(where & (self.cause == 0), len(self.reasons), self.cause)
        return Coverage(self.frame, (*self.reasons, reason), cause)

    def reason_at(self, s: float) -> Reason | None:
        return self.reasons[self.cause[np.abs(self.s - s).argmin()]]

    def distorts(self, s: float) -> bool:
        """Whether the heights at a place are wrong, rather than missing or unexpected."""
        return self.hides(s) and self.reason_at(s) != NO_RAILWAY

    def hides(self, s: float) -> bool:
        """Whether what seems to be a crossing at a place cannot be believed.

        Too little ground can make a crossing pass unseen, but does not make one up.
        """
        return self.reason_at(s) not in (None, NO_DATA, DATA_ENDS)

    def found_at(self, s: Array) -> "Coverage":
        """A crossing was found on these steps, so the ground beside them was enough."""
        near = (self.s > s[0] - 5) & (self.s < s[-1] + 5)
        is_edge = np.array([reason == DATA_ENDS for reason in self.reasons])[self.cause]
        return replace(self, cause=np.where(near & is_edge, 0, self.cause))

    def rows(
        self, is_plain: Array, caveat: Reason | None, start_m: float, end_m: float
    ) -> Iterator[Row]:
        """Runs in one state. A `caveat` says why surveyed track can have no verdict."""
        unbroken = ndimage.minimum_filter1d(is_plain & (self.cause == 0), 5)
        starts = run_starts(self.cause - unbroken)
        edges_m = np.clip(np.r_[-np.inf, self.s[starts[1:]] - 0.5, np.inf], start_m, end_m)
        for at, begin_m, finish_m in zip(starts, edges_m[:-1], edges_m[1:], strict=True):
            if finish_m > begin_m:
                reason = self.reasons[self.cause[at]] or caveat
                yield (reason.fields() if reason else {}) | {
                    "surveyed": bool(self.cause[at] == 0),
                    "bed_unbroken": bool(unbroken[at]),
                    "geometry": self.frame.line(begin_m, finish_m).simplify(0.02),
                }


def coverage_of(
    corridor: Corridor,
    others: Cells,
    is_railway: Array | None,
    seams: Sequence[Seam],
    misread: Sequence[tuple[Array, Reason]],
) -> Coverage:
    """The coverage of a followed track. `others` are the cells that are not ground, or too coarse.

    `is_railway` has a flag for each metre, unless a vehicle drove the line. `misread` are the
    metres whose heights are in the wrong unit.
    """
    coverage = Coverage(corridor.frame, (None,), np.zeros(len(corridor.stations(1.0)), int))
    for where, reason in misread:
        coverage = coverage.less(where, reason)
    s, t = np.hstack([(corridor.s, corridor.t), corridor.frame.locate(others.x, others.y)])
    raster_cell_m = np.append(corridor.cells.raster_cell_m, others.raster_cell_m)
    is_resampled = np.append(corridor.cells.is_resampled, others.is_resampled)
    row, count = s - corridor.frame.start_m, len(coverage.cause)

    def counted(chosen: Array, window: int) -> Array:
        counts = binned(row[chosen], np.zeros(1), (count, 1))[:, 0]
        return ndimage.convolve1d(counts, np.ones(window), mode="constant")

    for seam in seams:
        reason = Reason("track_height_step", {"step_m": round(seam.step_m, 2)})
        coverage = coverage.less(_beside_seam(coverage, seam), reason)
    on_bed = np.abs(t) < _BED_M
    if (coarse := raster_cell_m > DETECTABLE_CELL_M).any():
        size_m = float(raster_cell_m.max())
        near, window = np.abs(t) < size_m, 2 * int(size_m) + 1
        is_coarse = (counted(coarse & near, window) > 0) & (counted(~coarse & on_bed, 3) == 0)
        coverage = coverage.less(is_coarse, Reason("track_too_coarse", {"cell_m": size_m}))
    resampled = counted(on_bed & is_resampled, 5) > counted(on_bed, 5) / 2
    coverage = coverage.less(_closed(resampled, _PATCHY_M), Reason("track_resampled"))

    density = corridor.density_per_m2(1.0, _BED_M)
    # A gap narrower than any road hides nothing; a wider one is not surveyed, right to its edges.
    gap = 3 + 2 * int(min(1 / max(np.median(ndimage.uniform_filter1d(density, 9)), 0.1), 3))
    seen = _closed(density > 0, gap)
    seen &= ndimage.uniform_filter1d(density, 31) >= DETECTABLE_DENSITY_PER_M2
    if is_railway is not None:
        coverage = coverage.less(~is_railway & (counted(np.abs(t) < 10, 5) > 0), NO_RAILWAY)
    coverage = coverage.less(~seen, NO_DATA)
    # From a vehicle, banks and hedges hide the land beside the track, but never a road across it.
    window = 2 * count + 1 if is_railway is None else _EDGE_WINDOW_M
    for side in (-1, 1):
        is_cut = counted(side * t > LEAST_BESIDE_M, window) == 0
        coverage = coverage.less(ndimage.maximum_filter1d(is_cut, _EDGE_WINDOW_M - 2), DATA_ENDS)
    return coverage


def _closed(chosen: Array, window: int) -> Array:
    return ndimage.minimum_filter1d(ndimage.maximum_filter1d(chosen, window), window)


def _beside_seam(coverage: Coverage, seam: Seam) -> Array:
    places = KDTree(np.c_[seam.places.real, seam.places.imag])
    apart_m = places.query(np.column_stack(coverage.frame.xy(coverage.s, 0.0)))[0]
    swayed = ndimage.maximum_filter1d(apart_m < _BED_M, 2 * int(_SWAYED_M) + 1)
    return (apart_m < LEAST_BESIDE_M) | swayed & (seam.step_m > _SWAYING_STEP_M)
