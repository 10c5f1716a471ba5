"""The corridor as straightened grids, and how each place differs from the plain line."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.corridor import Corridor, running_median
from gis_gradecross.terrain.filters import sampled

STRIP_CELL_M = 0.5
STRIP_REACH_M = 22.0
_PLAIN_WINDOW_M = 90.0


@dataclass(frozen=True)
class Strip:
    """Grids with a row every half metre of `s`, and a column every half metre of `t`."""

    start_m: float
    bed_level_m: Callable[[Array], Array]
    height_m: Array
    """Above the bed's level."""
    anomaly_m: Array
    """Above what is usual at this `t` on the line nearby."""
    roughness: Array
    """Log of the scatter of heights, less what is usual at this `t`."""
    brightness: Array
    """Likewise less what is usual."""
    relief_m: Array
    """The height of rails and ties within a cell, which only dense scans show."""

    @classmethod
    def of(cls, corridor: Corridor) -> "Strip":
        """Straighten a corridor."""
        near = corridor.take(np.abs(corridor.t) < STRIP_REACH_M + STRIP_CELL_M / 2)
        start_m = near.frame.start_m
        shape = (len(near.stations(STRIP_CELL_M)), round(2 * STRIP_REACH_M / STRIP_CELL_M) + 1)
        row, column = _indices(near.s - start_m, near.t)
        means = near.local_means(row, column, shape)

        def grid(values: Array, along_m: float, across_m: float) -> Array:
            sigma = np.array([near.blur_m(along_m), near.blur_m(across_m)]) / STRIP_CELL_M
            return means(values, sigma)

        z = near.cells.z - corridor.bed_level_m(near.s)
        height_m = grid(z, 0.6, 0.35)
        scatter_m = np.minimum(np.abs(z - sampled(height_m, row, column)), 0.15)
        roughness = np.log(grid(scatter_m, 1.0, 0.6) + 0.003)
        brightness = np.zeros(shape, np.float32)
        if near.cells.brightness.any():
            brightness = _unusual(grid(near.cells.brightness.astype(np.float32), 0.8, 0.5))
        relief_m = np.zeros(shape, np.float32)
        if near.cells.top_dz.any():
            relief_m = grid(near.cells.top_dz.astype(np.float32), 0.6, 0.35)
        anomaly_m, roughness = _unusual(height_m), _unusual(roughness)
        return cls(
            start_m, corridor.bed_level_m, height_m, anomaly_m, roughness, brightness, relief_m
        )

    def at(self, grid: Array, s: Array, t: Array) -> Array:
        """Values of one of the grids."""
        return sampled(grid, *_indices(s - self.start_m, t))


def _indices(along_m: Array, t: Array) -> tuple[Array, Array]:
    return along_m / STRIP_CELL_M, (t + STRIP_REACH_M) / STRIP_CELL_M


def _unusual(grid: Array) -> Array:
    """Take away the running median along the track, worked out every few metres."""
    thinning, stride = 4, 4
    window = round(_PLAIN_WINDOW_M / STRIP_CELL_M / thinning) | 1
    usual = running_median(grid[::thinning], window, stride).repeat(thinning * stride, axis=0)
    usual = ndimage.uniform_filter1d(usual, thinning * stride, axis=0, mode="nearest")
    rows = np.minimum(np.arange(len(grid)) + thinning * stride // 2, len(usual) - 1)
    return grid - usual[rows]
