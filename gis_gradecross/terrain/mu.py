"""The µ-statistic: a high percentile of the heights in each cell, without the canopy."""

import math
from itertools import product

import numpy as np

from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.blocks import BLOCK_M, LOWEST_M, Block
from gis_gradecross.terrain.filters import extreme, without_pits

_GROUND_TILE_M = 2.0
"""A cell that holds only canopy takes its ground from a tile this large."""
_DETACHED_MM = 1000
"""A vertical gap this tall parts what hangs above from what stands on the ground."""


def mu_grid(block: Block, cell_m: float, settings: Settings) -> Array:
    """The percentile, interpolated as NumPy's default does, of each cell of a block.

    `cell_m` is a power of two. Row 0 is the south, and empty cells are NaN.
    """
    side = round(BLOCK_M / cell_m)
    grid = np.full(side * side, np.nan, np.float32)
    if len(block.keys):
        keys = block.regridded(cell_m)
        # As unsigned, a step back to an earlier cell is a gap too.
        breaks = np.flatnonzero(np.r_[True, np.diff(keys).view(np.uint64) > _DETACHED_MM])
        start, count = _below_canopy(keys, breaks, cell_m, settings.canopy_m)
        start, count = start[count > 0], count[count > 0]
        rank = (count - 1) * settings.height_percentile / 100
        below, above = _height_m(keys[start + np.array([rank, np.ceil(rank)], np.intp)])
        grid[keys[start] >> 24] = below + (rank - np.floor(rank)) * (above - below)
    return grid.reshape(side, side)


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels begins."""
    labels, begins = np.ascontiguousarray(labels), np.ones(len(labels), bool)
    np.not_equal(labels[1:], labels[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def _height_m(keys: Array) -> Array:
    return (keys & 0xFFFFFF) / 1000 + LOWEST_M


def _below_canopy(
    keys: Array, breaks: Array, cell_m: float, canopy_m: float
) -> tuple[Array, Array]:
    """Each cell's first point and count. `breaks` begin a cell, or follow a vertical gap."""
    at_breaks = keys[breaks]
    firsts = run_starts(at_breaks >> 24)
    start, cell, lowest_m = breaks[firsts], at_breaks[firsts] >> 24, _height_m(at_breaks[firsts])
    side, per_tile = round(BLOCK_M / cell_m), max(round(_GROUND_TILE_M / cell_m), 1)
    tile = cell // (side * per_tile) * (side // per_tile) + (cell & side - 1) // per_tile
    ground = np.full((side // per_tile) ** 2, np.inf)
    np.minimum.at(ground, tile, lowest_m)
    # A stray return far below its neighbours must not turn the ground above it into canopy.
    around = without_pits(ground.reshape(side // per_tile, -1)).ravel()
    ceiling = np.where(around - ground > canopy_m / 2, around, ground)[tile] + canopy_m
    end = np.r_[start[1:], len(keys)]
    owner = np.arange(len(start)).repeat(np.diff(firsts, append=len(breaks)))
    hanging = _height_m(at_breaks) > ceiling[owner]
    np.minimum.at(end, owner[hanging], breaks[hanging])
    return start, end - start


def fill_gaps(grid: Array, reach_cells: float) -> Array:
    """Give each empty cell the value of the nearest full one, if that is within a few cells."""
    reach = int(reach_cells)
    is_gap = np.isnan(grid)
    is_gap &= ~extreme(np.minimum, is_gap, 2 * reach + 1)
    padded, filled = np.pad(grid, reach, constant_values=np.nan), grid.copy()
    gaps = np.flatnonzero(is_gap)
    homes = gaps + gaps // grid.shape[1] * 2 * reach + reach * (padded.shape[1] + 1)
    ways = sorted(product(range(-reach, reach + 1), repeat=2), key=lambda way: math.hypot(*way))
    for across, down in (way for way in ways[1:] if math.hypot(*way) <= reach_cells):
        filled.put(gaps, found := padded.take(homes + (down * padded.shape[1] + across)))
        gaps, homes = gaps[left := np.isnan(found)], homes[left]
    return filled
