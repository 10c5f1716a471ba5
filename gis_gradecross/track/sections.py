"""What the ground looks like beside each place near a line, as features for the recogniser.

A railway shows in two ways: by the shape of its cross-section, and by how little that section and
its grade change along it. Both are measured over a window of line, with medians, which pass over
the roads that cross it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.corridor import Corridor, squashed, taps
from gis_gradecross.terrain.filters import binned, sampled

STATION_M = 8.0
OFFSET_M = 0.5
CONTEXT_M = 11.0
"""The ground that is looked at on each side of a place."""
_ROW_M = 2.0
_WINDOW_ROWS = 21
_SHAPE_TAPS = (-22, -18, -15, -12, -10, *range(-8, 0), *range(1, 9), 10, 12, 15, 18, 22)
_COARSE_TAPS = (-20, -12, -7, -3, 0, 3, 7, 12, 20)
_FINE_TAPS = (-14, -9, -6, -4, -3, -2, -1, 1, 2, 3, 4, 6, 9, 14)


@dataclass(frozen=True)
class Sections:
    """Grids with a row for each station and a column for each offset."""

    s: Array
    t: Array
    features: Array
    is_seen: Array
    """Most of the window has ground."""
    unevenness_m: Array
    """How far the ground strays from a steady grade, at the median."""
    grade: Array


def sections_of(corridor: Corridor, reach_m: float) -> Sections:
    """The sections of a corridor, for offsets within reach of its frame."""
    half_m = reach_m + CONTEXT_M
    near = corridor.take(np.abs(corridor.t) < half_m + OFFSET_M / 2)
    t = np.arange(-half_m, half_m + OFFSET_M / 2, OFFSET_M)
    shape = (len(near.stations(_ROW_M)), len(t))
    row, column = (near.s - near.frame.start_m) / _ROW_M, (near.t + half_m) / OFFSET_M
    count = binned(row, column, shape, near.cells.count)
    means = near.local_means(row, column, shape)
    sigma = np.array([0.6, near.blur_m(0.3) / OFFSET_M])

    def grid(values: Array) -> Array:
        return means(values.astype(np.float32), sigma)

    z = near.cells.z - (np.median(near.cells.z) if len(near.s) else 0)
    height_m = grid(z)
    level_m, grade, unevenness_m = _steady_grades(height_m)
    twist_m = _spread(_windows(height_m - taps(height_m, (-2, 2)).mean(axis=-1)))
    scatter_m = _windows(grid(np.minimum(np.abs(z - sampled(height_m, row, column)), 0.2)))
    brightness = np.zeros_like(level_m)
    if near.cells.brightness.any():
        brightness = _median(_windows(grid(near.cells.brightness)))
    density = _windows(ndimage.uniform_filter(count, (1, 5))).mean(axis=-1) / (_ROW_M * OFFSET_M)
    seen = _windows(ndimage.maximum_filter(count > 0, (3, 7))).mean(axis=-1, dtype=np.float32)
    inner = slice(round(CONTEXT_M / OFFSET_M), -round(CONTEXT_M / OFFSET_M))

    def around(values: Array, offsets: tuple[int, ...] = _COARSE_TAPS) -> Array:
        return taps(values, offsets)[:, inner]

    def relative(values: Array, offsets: tuple[int, ...]) -> Array:
        return around(values, offsets) - values[:, inner, None]

    def size(values: Array, least: float) -> Array:
        return np.log(ndimage.uniform_filter1d(np.abs(values), 3, axis=1) + np.float32(least))

    ridges_m = level_m - taps(level_m, (-1, 1)).mean(axis=-1)
    turn = np.abs(taps(grade.T, (-4, 4)).swapaxes(0, 1) - grade[..., None])
    features = [
        squashed(relative(level_m, _SHAPE_TAPS), 0.08),
        squashed(around(ridges_m, tuple(range(-6, 7))), 0.01),
        relative(brightness, _FINE_TAPS).clip(-2, 2),
        around(size(unevenness_m, 0.002)),
        around(size(twist_m, 0.001)),
        around(size(_median(scatter_m), 0.001)),
        around(size(turn.min(axis=-1), 0.0003), (-12, -4, 0, 4, 12)),
        around(size(turn.max(axis=-1), 0.0003), (-12, -4, 0, 4, 12)),
        squashed(np.abs(relative(grade, (-20, -12, -7, -3, 3, 7, 12, 20))), 0.001),
        around(size(grade, 0.002), (0,)),
        around(seen, (-20, -10, 0, 10, 20)),
        around(np.log(density.clip(0.1, 30)), (0,)),
        np.full((*level_m[:, inner].shape, 1), near.raster_cell_m is not None),
    ]
    return Sections(
        near.frame.start_m + STATION_M * np.arange(len(level_m)),
        t[inner],
        np.concatenate(features, axis=-1, dtype=np.float32),
        seen[:, inner] > 0.5,
        unevenness_m[:, inner],
        grade[:, inner],
    )


def _windows(grid: Array) -> Array:
    """The rows about each station, on a new last axis. At an end, the window moves inward."""
    rows = min(_WINDOW_ROWS, len(grid))
    middles = np.arange(0, len(grid), round(STATION_M / _ROW_M))
    firsts = np.clip(middles - rows // 2, 0, len(grid) - rows)
    return np.lib.stride_tricks.sliding_window_view(grid, rows, axis=0)[firsts]


def _median(windows: Array) -> Array:
    ordered = np.array(windows, order="C")
    ordered.sort()
    return ordered[..., windows.shape[-1] // 2]


def _spread(windows: Array) -> Array:
    return _median(np.abs(windows - _median(windows)[..., None]))


def _steady_grades(height_m: Array) -> tuple[Array, Array, Array]:
    """The level and grade of a robust straight line through each window, and the misfit."""
    windows = _windows(height_m)
    rows = windows.shape[-1]
    lag = rows // 2
    grade = _median(windows[..., lag:] - windows[..., :-lag]) / (lag * _ROW_M)
    rest_m = windows - grade[..., None] * (np.arange(rows, dtype=np.float32) - lag) * _ROW_M
    level_m = _median(rest_m)
    return level_m, grade, _median(np.abs(rest_m - level_m[..., None]))
