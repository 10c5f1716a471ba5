"""The level of the ground in a block, under whatever stands on it."""

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.sight.masks import SQUARES, mask_of, square_of, summed
from gis_gradecross.terrain.blocks import BLOCK_CELLS, BLOCK_M, metre_of
from gis_gradecross.terrain.filters import extreme, without_pits

_OPENINGS = ((3, 1.0), (7, 2.2), (15, 5.0))
"""Window in squares, and the height above which a thing narrower than that is not ground."""
EVEN_STEP_M = 0.25
"""Between neighbours on one piece of ground, and between the returns from it."""
_LONGEST_BANK_SQUARES = 40


def smoothed(cell: Array, level: Array) -> Array:
    rises = np.zeros((BLOCK_CELLS, BLOCK_CELLS), np.float32)
    rises.put(cell, level - level[:1])
    total, count = (summed(each, 3).take(cell) for each in (rises, mask_of(cell).astype(np.uint8)))
    return level[:1] + total / count


def per_metre(cell: Array, level: Array, brightness: Array) -> tuple[Array, Array]:
    metre = metre_of(cell)
    count = np.bincount(metre, minlength=BLOCK_M**2)
    count = np.where(count, count, np.nan)
    mean_level, mean_brightness = (
        (np.bincount(metre, values, BLOCK_M**2) / count).astype(np.float32).reshape(BLOCK_M, -1)
        for values in (level, brightness)
    )
    return mean_level, mean_brightness


def ground_of_squares(cell: Array, lowest: Array, *, filtered: bool) -> Array:
    """The ground, carried on under roofs and a little past the edge of the data; NaN beyond."""
    low: Array = np.full(SQUARES**2, np.inf, np.float32)
    np.minimum.at(low, square_of(cell), lowest)
    low = low.reshape(SQUARES, -1)
    empty = np.isinf(low)
    known = ~empty
    if filtered:
        around = np.ones((3, 3), bool)
        around[1, 1] = False
        next_lowest = ndimage.minimum_filter(low, footprint=around, mode="mirror")
        closed = without_pits(low)
        # A stray return lies below level neighbours; around a gap in a canopy they are high.
        with np.errstate(invalid="ignore"):
            pit = (low < closed - 0.5) & (low < next_lowest - 0.4) & (closed < next_lowest + 1.5)
        low = np.where(pit, next_lowest, low)
        for window, height_m in _OPENINGS:
            eroded = np.where(empty, -np.inf, extreme(np.minimum, low, window))
            known &= low <= extreme(np.maximum, eroded, window) + height_m
        known = _with_ramps(known, low)
    distance, nearest = ndimage.distance_transform_edt(~known, return_indices=True)
    return np.where(empty & (distance > 4), np.nan, low[tuple(nearest)]).astype(np.float32)


def _with_ramps(known: Array, low: Array) -> Array:
    """A road on a narrow bank is as narrow as a hedge, but is reached from the ground on foot."""
    padded, is_ground = np.pad(low, 1, constant_values=np.inf), np.pad(known, 1).ravel()
    rest = np.flatnonzero(~is_ground & np.isfinite(padded).ravel())
    beside = rest[:, None] + np.array([-1, 1, -len(padded), len(padded)])
    is_even = np.abs(padded.take(beside) - padded.take(rest)[:, None]) < EVEN_STEP_M
    for _ in range(_LONGEST_BANK_SQUARES):
        reached = (is_ground[beside] & is_even).any(axis=1) & ~is_ground[rest]
        if not reached.any():
            break
        is_ground[rest[reached]] = True
    return is_ground.reshape(padded.shape)[1:-1, 1:-1]


def interpolated(square_ground: Array, cell: Array) -> Array:
    grid = square_ground
    for _ in range(2):
        padded = np.vstack([grid[:1], grid, grid[-1:]])
        before, after = padded[:-2], padded[2:]
        rows = (
            0.625 * grid + 0.375 * before,
            0.875 * grid + 0.125 * before,
            0.875 * grid + 0.125 * after,
            0.625 * grid + 0.375 * after,
        )
        grid = np.stack(rows, axis=1).reshape(-1, grid.shape[1]).T
    between = grid.ravel()[cell]
    gaps = np.isnan(between)
    between[gaps] = square_ground.ravel()[square_of(cell[gaps])]
    return between
