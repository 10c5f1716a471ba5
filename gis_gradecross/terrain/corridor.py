"""The ground along a track, in the track's own frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.filters import LocalMeans, binned
from gis_gradecross.terrain.frame import Frame

CORRIDOR_M = 52.0
"""To each side of the track, unless a long vehicle needs more."""
_LEVEL_STEP_M = 2.0
_LEVEL_WINDOW_M = 90.0
"""More than twice the length of track that the widest, most skewed road covers."""


@dataclass(frozen=True)
class Corridor:
    """Ground cells, with the `s` and `t` of each."""

    frame: Frame
    cells: Cells
    s: Array
    t: Array

    @classmethod
    def along(cls, frame: Frame, cells: Cells, reach_m: float = CORRIDOR_M) -> "Corridor":
        """The ground cells that lie within reach of a frame."""
        s, t = frame.locate(cells.x, cells.y)
        near = (np.abs(t) < reach_m) & (s > frame.start_m - reach_m) & (s < frame.end_m + reach_m)
        return cls(frame, cells, s, t).take(near & cells.is_ground)

    @property
    def raster_cell_m(self) -> float | None:
        """The cell size of the input, where that is a raster."""
        return self.cells.coarsest_raster_m

    def take(self, chosen: Array) -> "Corridor":
        """The cells picked by a mask."""
        index = np.flatnonzero(chosen)
        return replace(self, cells=self.cells.take(index), s=self.s[index], t=self.t[index])

    def following(self, frame: Frame) -> "Corridor":
        """The same cells in another frame."""
        s, t = frame.locate(self.cells.x, self.cells.y)
        return replace(self, frame=frame, s=s, t=t)

    def stations(self, step_m: float) -> Array:
        """Evenly spaced values of `s`, over the whole frame."""
        return np.arange(self.frame.start_m, self.frame.end_m + step_m, step_m)

    def density_per_m2(self, step_m: float, half_width_m: float) -> Array:
        """Ground points near the track, at each of `stations(step_m)`."""
        near = np.abs(self.t) < half_width_m
        row = (self.s[near] - self.frame.start_m) / step_m
        counts = binned(row, 0 * row, (len(self.stations(step_m)), 1), self.cells.count[near])
        return counts[:, 0] / (step_m * 2 * half_width_m)

    def bed_level_m(self, s: Array) -> Array:
        """The height that the track bed would have with no crossing on it."""
        levels_m = self._bed_levels_m  # They are evenly spaced, so need no search.
        index = np.clip((s - self.frame.start_m) / _LEVEL_STEP_M, 0, len(levels_m) - 1)
        below = index.astype(np.intp)
        return levels_m[below] + (index - below) * np.diff(levels_m, append=0)[below]

    @cached_property
    def _bed_levels_m(self) -> Array:
        near = np.abs(self.t) < 1.5
        count = len(self.stations(_LEVEL_STEP_M))
        if not near.any():
            return np.zeros(count)
        row, z = (self.s[near] - self.frame.start_m) / _LEVEL_STEP_M, self.cells.z[near]
        base = float(np.median(z))
        sums, weights = (binned(row, 0 * row, (count, 1), w)[:, 0] for w in (z - base, None))
        seen = np.flatnonzero(weights)
        if len(seen) < 8:
            return np.full(count, base)
        heights = np.interp(np.arange(seen[0], seen[-1] + 1), seen, sums[seen] / weights[seen])
        trend = robust_trend(heights, round(_LEVEL_WINDOW_M / _LEVEL_STEP_M))
        return base + np.pad(trend, (seen[0], count - 1 - seen[-1]), mode="edge")

    def local_means(self, row: Array, column: Array, shape: tuple[int, int]) -> LocalMeans:
        """For grids of one value per cell, given the cells' fractional indices in those."""
        return LocalMeans(row, column, shape, np.sqrt(np.minimum(self.cells.count, 4)))

    def blur_m(self, least_m: float) -> float:
        """A smoothing radius of `least_m`, or as much more as a raster's cells need."""
        return max(least_m, 0.4 * (self.raster_cell_m or 0))


def robust_trend(heights: Array, window: int) -> Array:
    """Of evenly spaced heights, without what is shorter than half of a window.

    A running median follows every step of a rising line, so the grade comes out first.
    """
    grade = ndimage.median_filter(np.gradient(heights), window, mode="reflect")
    trend = np.cumsum(ndimage.gaussian_filter1d(grade, window / 4, mode="nearest"))
    for _ in range(2):
        rest = ndimage.median_filter(heights - trend, window, mode="reflect")
        trend += ndimage.gaussian_filter1d(rest, window / 6, mode="nearest")
    return trend


def running_median(grid: Array, window: int, stride: int = 1) -> Array:
    """The median of `window` rows about every `stride`-th row of a grid."""
    padded = np.pad(grid, [(window // 2, window // 2), (0, 0)], mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, axis=0)[::stride]
    return np.sort(np.ascontiguousarray(windows))[..., window // 2]


def squashed(values: Array, scale: float) -> Array:
    """Keep centimetres apart without letting metres swamp a classifier."""
    size = np.abs(values) / np.float32(scale)  # The inverse sinh, seven times as fast as NumPy's.
    return np.copysign(np.log(size + np.sqrt(size * size + 1)), values)


def taps(grid: Array, offsets: tuple[int, ...]) -> Array:
    """Each cell's neighbours along its row, on a new last axis."""
    columns = np.arange(grid.shape[-1])[:, None] + np.array(offsets)
    return grid[..., np.clip(columns, 0, grid.shape[-1] - 1)]
