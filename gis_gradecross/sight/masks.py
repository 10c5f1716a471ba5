"""Masks over the half-metre cells of a block, and the squares of 2 m that hold them."""

from functools import reduce

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.blocks import BLOCK_CELLS

SQUARE_CELLS = 4
"""The ground and the coverage are kept in squares of 2 m."""

SQUARES = BLOCK_CELLS // SQUARE_CELLS
_SQUARE_OF_CELL = (
    np.arange(SQUARES**2).reshape(SQUARES, -1).repeat(SQUARE_CELLS, 0).repeat(SQUARE_CELLS, 1)
)
DENSE_SPACING_M = 0.65


def square_of(cell: Array) -> Array:
    return _SQUARE_OF_CELL.take(cell)


def count_per_square(cell: Array) -> Array:
    return np.bincount(square_of(cell), minlength=SQUARES**2).reshape(SQUARES, -1)


def mask_of(cell: Array) -> Array:
    grid = np.zeros(BLOCK_CELLS**2, bool)
    grid[cell] = True
    return grid.reshape(BLOCK_CELLS, -1)


def spread(mask: Array, window: int, *, mirrored: bool = False) -> Array:
    """Dilation by a square. Shifted copies are many times faster than a general filter."""
    before, after = (window - 1 + mirrored) // 2, (window - mirrored) // 2
    across = mask.copy()
    for shift in range(1, before + 1):
        across[:, :-shift] |= mask[:, shift:]
    for shift in range(1, after + 1):
        across[:, shift:] |= mask[:, :-shift]
    both = across.copy()
    for shift in range(1, before + 1):
        both[:-shift] |= across[shift:]
    for shift in range(1, after + 1):
        both[shift:] |= across[:-shift]
    return both


def crowded(mask: Array, window: int, spacing_m: float) -> Array:
    """Without the cells that have too few others around them for a crown, as a wire's have."""
    return mask & (
        summed(mask.astype(np.uint8), window) > (3 if spacing_m > DENSE_SPACING_M else 6)
    )


def summed(grid: Array, window: int) -> Array:
    """Over an odd square about each cell of a block."""
    padded = np.pad(grid, window // 2)
    across = reduce(np.add, (padded[:, n : n + BLOCK_CELLS] for n in range(window)))
    return reduce(np.add, (across[n : n + BLOCK_CELLS] for n in range(window)))


def closed(mask: Array, window: int) -> Array:
    """With the gaps filled into which no square of this size fits."""
    return ~spread(~spread(mask, window), window, mirrored=True)
