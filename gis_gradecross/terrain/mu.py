"""The µ-statistic: a high percentile of the heights in each cell, without the canopy."""

import numpy as np
from scipy import ndimage

from gis_gradecross.arrays import Array
from gis_gradecross.settings import Settings
from gis_gradecross.terrain.blocks import BLOCK_M, CELL_M, LOWEST_M, Block

_GROUND_TILE_M = 2.0
"""A cell that holds only canopy takes its ground from a tile this large."""
_DETACHED_M = 1.0
"""A vertical gap this tall parts what hangs above from what stands on the ground."""


def mu_grid(block: Block, cell_m: float, settings: Settings) -> Array:
    """The percentile, interpolated as NumPy's default does, of each cell of a block.

    `cell_m` is a power of two. Row 0 is the south, and empty cells are NaN.
    """
    side = round(BLOCK_M / cell_m)
    grid = np.full(side * side, np.nan, np.float32)
    if len(block.keys):
        cell, z = _by_cell_and_height(block, cell_m)
        start = run_starts(cell)
        count = _counts_below_canopy(cell[start], z, start, cell_m, settings.canopy_m)
        start, count = start[count > 0], count[count > 0]
        rank = (count - 1) * settings.height_percentile / 100
        below, above = z[start + rank.astype(np.intp)], z[start + np.ceil(rank).astype(np.intp)]
        grid[cell[start]] = below + rank % 1 * (above - below)
    return grid.reshape(side, side)


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])


def _by_cell_and_height(block: Block, cell_m: float) -> tuple[Array, Array]:
    if cell_m == CELL_M:
        return block.cell, block.z
    column = ((block.x - block.id[0] * BLOCK_M) / cell_m).astype(np.int64)
    row = ((block.y - block.id[1] * BLOCK_M) / cell_m).astype(np.int64)
    z_mm = ((block.z - LOWEST_M) * 1000 + 0.5).astype(np.int64)
    keys = np.sort((row * round(BLOCK_M / cell_m) + column) << 24 | z_mm)
    return keys >> 24, (keys & 0xFFFFFF) / 1000 + LOWEST_M


def _counts_below_canopy(
    cell: Array, z: Array, start: Array, cell_m: float, canopy_m: float
) -> Array:
    side, per_tile = round(BLOCK_M / cell_m), max(round(_GROUND_TILE_M / cell_m), 1)
    tile = cell // side // per_tile * (side // per_tile) + cell % side // per_tile
    ground = np.full((side // per_tile) ** 2, np.inf)
    np.minimum.at(ground, tile, z[start])
    # A stray return far below its neighbours must not turn the ground above it into canopy.
    known = np.where(np.isinf(ground), -np.inf, ground).reshape(side // per_tile, -1)
    around = ndimage.grey_closing(known, 3).ravel()
    ceiling = np.where(around - ground > canopy_m / 2, around, ground)[tile] + canopy_m
    end = np.r_[start[1:], len(z)]
    begins = np.flatnonzero(np.diff(z) > _DETACHED_M) + 1
    owner = np.searchsorted(start, begins, side="right") - 1
    hanging = z[begins] > ceiling[owner]
    np.minimum.at(end, owner[hanging], begins[hanging])
    return np.where(z[start] > ceiling, 0, end - start)


def fill_gaps(grid: Array, reach_cells: float) -> Array:
    """Give each empty cell the value of the nearest full one, if that is within reach."""
    empty = np.isnan(grid)
    if empty.all() or not empty.any():
        return grid
    distance, nearest = ndimage.distance_transform_edt(empty, return_indices=True)
    return np.where(distance <= reach_cells, grid[tuple(nearest)], np.nan).astype(grid.dtype)
