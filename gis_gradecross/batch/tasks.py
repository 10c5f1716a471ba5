"""The work on one tile of the map and on one stretch of track, as a worker does it."""

import pickle
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely

from gis_gradecross.analysis import inspect_stretch
from gis_gradecross.batch.surveys import Holdings, Survey, joined, surveys_in
from gis_gradecross.detect.model import Detector
from gis_gradecross.findings import Crossing, Findings
from gis_gradecross.settings import Settings
from gis_gradecross.store.rasters import CONTACT, HEIGHT, write_cog
from gis_gradecross.terrain.blocks import (
    BLOCK_CELLS,
    BLOCK_M,
    CELL_M,
    Block,
    BlockId,
    blocks_under,
    cell_of,
)
from gis_gradecross.terrain.cells import BlockAt, Cells, ground_cells
from gis_gradecross.terrain.mu import fill_gaps, mu_grid
from gis_gradecross.terrain.raster import Raster
from gis_gradecross.terrain.stretch import Stretch

TILE_BLOCKS = 4
TILE_M = TILE_BLOCKS * BLOCK_M
TILE_RASTER = "corridor.tif"
CROSSING_CELL_M = 0.25
CROSSING_REACH_M = 48
FILL_M = 1.0
"""Wider gaps stay empty in the height rasters, so that they show what was not seen."""
MINOR_SHARE = 0.1
"""A raster that supplies less of a stretch than this does not set how the stretch is judged."""

_DENSITY_SQUARE_M = 4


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


@dataclass(frozen=True)
class Site:
    """What is known of a crossing besides the analysis."""

    x: float
    y: float
    surveyed_on: date | None
    folder: str
    """Within the stretch's entry, where the crossing's rasters are."""


@dataclass(frozen=True)
class Judged:
    """The outcome of one stretch."""

    findings: Findings
    sites: list[Site]
    is_sparse: bool
    """As a whole, its data is too thin for a verdict."""


def tile_of(block_id: BlockId) -> BlockId:
    """The column and row of the tile that holds a block."""
    return block_id[0] // TILE_BLOCKS, block_id[1] // TILE_BLOCKS


def grid_tile(folder: Path, blocks: Mapping[BlockId, Holdings], grids: Grids) -> None:
    """Reduce the blocks of one tile to their ground cells and to a raster of heights."""

    def reduced(block_id: BlockId) -> Block:
        surveys = surveys_in(block_id, blocks[block_id]) if block_id in blocks else []
        block = joined(block_id, surveys)
        if surveys:
            kept = ground_cells(block, grids.settings), _area_by_cell_size(surveys)
            _cells_path(folder, block_id).write_bytes(pickle.dumps(kept, protocol=5))
        return block

    column, row = tile_of(next(iter(blocks)))
    corner = column * TILE_M, row * TILE_M
    raster = heights(reduced, corner, TILE_M, grids.corridor_cell_m, grids.settings)
    write_cog(folder / TILE_RASTER, raster, grids.crs)


def _cells_path(folder: Path, block_id: BlockId) -> Path:
    return folder / "cells_{}_{}.pickle".format(*block_id)


def _area_by_cell_size(surveys: list[Survey]) -> Counter[float]:
    """Square metres from rasters of each cell size; 0 stands for point clouds."""
    areas: Counter[float] = Counter()
    for survey in surveys:
        cell_m = survey.origin.cell_m or 0.0
        cell = cell_of(survey.keys)
        areas[cell_m] += int(
            (1 + np.count_nonzero(cell[1:] != cell[:-1])) * max(cell_m, CELL_M) ** 2
        )
    return areas


def heights(
    block_at: BlockAt,
    corner: tuple[float, float],
    side_m: float,
    cell_m: float,
    settings: Settings,
) -> Raster:
    """The µ-statistic over a square, from its south-west corner."""
    west, south = corner
    per_block = round(BLOCK_M / cell_m)
    ids = blocks_under(
        shapely.box(west + 0.1, south + 0.1, west + side_m - 0.1, south + side_m - 0.1)
    )
    first, last = np.min(ids, axis=0), np.max(ids, axis=0)
    mosaic = np.full((last - first + 1)[::-1] * per_block, np.nan, np.float32)
    for block_id in ids:
        if len((block := block_at(block_id)).keys):
            column, row = (block_id - first) * per_block
            filled = fill_gaps(mu_grid(block, cell_m, settings), max(FILL_M / cell_m, 1))
            mosaic[row : row + per_block, column : column + per_block] = filled
    column, row = np.rint((corner - first * BLOCK_M) / cell_m).astype(int)
    side = round(side_m / cell_m)
    return Raster(
        mosaic[row : row + side, column : column + side][::-1], west, south + side_m, cell_m
    )


def judge_stretch(
    folder: Path,
    stretch: Stretch,
    blocks: Mapping[BlockId, Holdings],
    tile_folders: Mapping[BlockId, Path],
    grids: Grids,
    detector: Detector,
) -> Judged:
    """Analyse one stretch, and write the rasters of the crossings on it."""

    @lru_cache(maxsize=4)
    def surveys_at(block_id: BlockId) -> list[Survey]:
        return surveys_in(block_id, blocks[block_id]) if block_id in blocks else []

    def block_at(block_id: BlockId) -> Block:
        return joined(block_id, surveys_at(block_id))

    paths = [_cells_path(tile_folders[tile_of(block_id)], block_id) for block_id in blocks]
    cells, raster_cell_m = _stored_cells(paths)
    findings = inspect_stretch(
        stretch,
        cells,
        block_at,
        raster_cell_m=raster_cell_m,
        detector=detector,
        settings=grids.settings,
    )
    sites = []
    for number, crossing in enumerate(findings.crossings):
        x, y = float(crossing.x), float(crossing.y)
        home = int(x // BLOCK_M), int(y // BLOCK_M)
        sites.append(Site(x, y, _date_at(home, surveys_at(home), x, y), str(number)))
        write_crossing_rasters(folder / sites[-1].folder, crossing, block_at, grids)
    return Judged(findings, sites, is_sparse(cells, raster_cell_m, grids.settings))


def write_crossing_rasters(
    folder: Path, crossing: Crossing, block_at: BlockAt, grids: Grids
) -> None:
    """Make a folder with the heights around a crossing, and where a vehicle would touch."""
    folder.mkdir()
    around = _heights_around(float(crossing.x), float(crossing.y), block_at, grids)
    write_cog(folder / f"{HEIGHT}.tif", around, grids.crs)
    if crossing.contact is not None:
        write_cog(folder / f"{CONTACT}.tif", crossing.contact, grids.crs)


def is_sparse(cells: Cells, raster_cell_m: float | None, settings: Settings) -> bool:
    """Whether the data of a stretch, as a whole, is too thin for a verdict."""
    if raster_cell_m:
        return raster_cell_m**2 * settings.min_density_per_m2 > 1.02
    squares = np.unique(cells.x // _DENSITY_SQUARE_M * 2**26 + cells.y // _DENSITY_SQUARE_M)
    return cells.count.sum() < settings.min_density_per_m2 * len(squares) * _DENSITY_SQUARE_M**2


def _stored_cells(paths: list[Path]) -> tuple[Cells, float | None]:
    cells, areas = zip(*(pickle.loads(path.read_bytes()) for path in paths), strict=True)
    area: Counter[float] = sum(areas, Counter())
    major = [cell_m for cell_m in area if area[cell_m] >= MINOR_SHARE * area.total()]
    return Cells.join(cells), max(major, default=0.0) or None


def _heights_around(x: float, y: float, block_at: BlockAt, grids: Grids) -> Raster:
    cell_m = max(grids.finest_cell_m, CROSSING_CELL_M)
    step_m = max(cell_m, 2)
    reach_m = np.ceil(CROSSING_REACH_M / step_m) * step_m
    west, south = np.round(np.array([x, y]) / step_m) * step_m - reach_m

    def near(block_id: BlockId) -> Block:
        block = block_at(block_id)
        centres = (np.arange(BLOCK_CELLS) + 0.5) * CELL_M
        columns, rows = (
            abs(centres + index * BLOCK_M - edge - reach_m) < reach_m + FILL_M
            for index, edge in zip(block_id, (west, south), strict=True)
        )
        return block.take(np.outer(rows, columns).ravel().take(cell_of(block.keys)))

    return heights(near, (float(west), float(south)), 2 * reach_m, cell_m, grids.settings)


def _date_at(block_id: BlockId, surveys: list[Survey], x: float, y: float) -> date | None:
    """The date of the survey that has the point nearest to a place."""

    def distance_m(survey: Survey) -> float:
        some = Block(block_id, survey.keys[:: 1 + len(survey.keys) // 50_000])
        return float(np.hypot(some.x - x, some.y - y).min())

    return min(surveys, key=distance_m).origin.surveyed_on if surveys else None
