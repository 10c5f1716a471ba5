"""The height rasters of the results: the µ-statistic over a tile, or around a crossing."""

from dataclasses import dataclass

import numpy as np
import shapely

from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Raster
from gis_gradecross.terrain.blocks import (
    BLOCK_CELLS,
    BLOCK_M,
    CELL_M,
    Block,
    BlockId,
    blocks_under,
)
from gis_gradecross.terrain.cells import BlockAt
from gis_gradecross.terrain.mu import fill_gaps, mu_grid

CROSSING_CELL_M = 0.25
CROSSING_REACH_M = 48
FILL_M = 1.0
"""Wider gaps stay empty in the height rasters, so that they show what was not seen."""


@dataclass(frozen=True)
class Grids:
    """How the height rasters are made."""

    crs: str
    finest_cell_m: float
    """A power of two, and no finer than any input raster."""
    settings: Settings

    @property
    def corridor_cell_m(self) -> float:
        return max(self.finest_cell_m, CELL_M)


def heights(
    block_at: BlockAt,
    corner: tuple[float, float],
    size_m: tuple[float, float],
    cell_m: float,
    settings: Settings,
) -> Raster:
    """The µ-statistic over a rectangle, from its south-west corner."""
    (west, south), (width_m, height_m) = corner, size_m
    per_block = round(BLOCK_M / cell_m)
    ids = blocks_under(
        shapely.box(west + 0.1, south + 0.1, west + width_m - 0.1, south + height_m - 0.1)
    )
    first, last = np.min(ids, axis=0), np.max(ids, axis=0)
    mosaic = np.full((last - first + 1)[::-1] * per_block, np.nan, np.float32)
    for block_id in ids:
        if len((block := block_at(block_id)).keys):
            column, row = (block_id - first) * per_block
            filled = fill_gaps(mu_grid(block, cell_m, settings), max(FILL_M / cell_m, 1))
            mosaic[row : row + per_block, column : column + per_block] = filled
    column, row = np.rint((corner - first * BLOCK_M) / cell_m).astype(int)
    columns, rows = round(width_m / cell_m), round(height_m / cell_m)
    return Raster(
        mosaic[row : row + rows, column : column + columns][::-1], west, south + height_m, cell_m
    )


def heights_around(x: float, y: float, block_at: BlockAt, grids: Grids) -> Raster:
    """The µ-statistic around a crossing, in the finest cells that the data allows."""
    cell_m = max(grids.finest_cell_m, CROSSING_CELL_M)
    step_m = max(cell_m, 2)
    reach_m = np.ceil(CROSSING_REACH_M / step_m) * step_m
    west, south = np.round(np.array([x, y]) / step_m) * step_m - reach_m

    box = np.array([[-FILL_M], [2 * reach_m + FILL_M]]) + np.array([west, south])

    def near(block_id: BlockId) -> Block:
        cells = (box - np.multiply(block_id, BLOCK_M)) / CELL_M
        return block_at(block_id).within(*cells.clip(0, BLOCK_CELLS).astype(int).T)

    return heights(
        near, (float(west), float(south)), (2 * reach_m, 2 * reach_m), cell_m, grids.settings
    )
