"""The rasters of a run. Nothing waits for them until the end, so they fill the workers' pauses."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from gis_gradecross.batch.cache import Task
from gis_gradecross.batch.surveys import BlockIndex, joined, surveys_in
from gis_gradecross.batch.tasks import grid_seconds
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.findings import Crossing
from gis_gradecross.store.rasters import (
    Tile,
    add_corridor,
    add_crossing_rasters,
    write_cog,
    write_crossing_rasters,
)
from gis_gradecross.terrain.blocks import BLOCK_M, Block, BlockId, blocks_under
from gis_gradecross.terrain.heights import CROSSING_REACH_M, Grids, heights

_TILE, _CROSSING = "corridor.tif", "rasters"
_SPARE_M = 4
"""A crossing's raster is moved onto the grid, and its gaps are filled from beyond its edge."""

Blocks = Mapping[BlockId, BlockIndex]


class RasterTasks:
    """`task` is that of the job, which knows where finished work is kept."""

    def __init__(self, task: Callable[..., Task], workers: Workers) -> None:
        self._task, self._workers = task, workers
        self._tiles: list[Task] = []
        self._crossings: dict[str, Task] = {}

    def add_tile(self, blocks: Blocks, grids: Grids, recipe: str) -> None:
        """Queue a tile of the corridor. `recipe` is the digest of `grids`."""
        task = self._task((blocks, recipe), grid_seconds(blocks), write_tile_raster, blocks, grids)
        self._tiles.append(task)
        self._workers.queue(task)

    def add_crossing(
        self, crossing: Crossing, turn: int, judged_by: Task, blocks: Blocks, grids: Grids
    ) -> None:
        """Queue those of a crossing, from the `turn` of the surveys by which it was judged."""
        around = shapely.Point(crossing.x, crossing.y).buffer(CROSSING_REACH_M + _SPARE_M).envelope
        near = {name: blocks[name] for name in blocks_under(around) if name in blocks}
        task = self._crossings[crossing.key] = self._task(
            (judged_by.entry.name, crossing.key, near),
            grid_seconds(near),
            write_rasters_around,
            *(replace(crossing, details={}), turn, near, grids),
        )
        self._workers.queue(task)

    def write(self, crossings: Mapping[str, Crossing], folder: Path, grids: Grids) -> None:
        """Fill a folder with the rasters of the corridor, and of the crossings by their ids."""
        own = {name: self._crossings[crossing.key] for name, crossing in crossings.items()}
        failures = self._workers.run([*self._tiles, *own.values()], lambda done: None)
        for cause in set(failures.values()):
            warnings.warn(f"A raster could not be made: {cause}.", GradecrossWarning, stacklevel=2)
        if made := [task for task in self._tiles if task.entry not in failures]:
            tiles = [Tile(task.entry / _TILE, *task.result()) for task in made]
            add_corridor(folder, tiles, grids.corridor_cell_m, grids.crs)
        add_crossing_rasters(folder, {name: task.entry / _CROSSING for name, task in own.items()})


def write_tile_raster(folder: Path, blocks: Blocks, grids: Grids) -> list[int]:
    """The heights over the blocks of one tile. Returns the extent, as `Tile` has it."""
    corners = np.array(list(blocks)) * BLOCK_M
    west, south = corners.min(axis=0).tolist()
    size_m = (np.ptp(corners, axis=0) + BLOCK_M).tolist()
    block_at = partial(_block_at, blocks, 0)
    raster = heights(block_at, (west, south), size_m, grids.corridor_cell_m, grids.settings)
    write_cog(folder / _TILE, raster, grids.crs)
    return [west, south + size_m[1], *size_m]


def write_rasters_around(
    folder: Path, crossing: Crossing, turn: int, blocks: Blocks, grids: Grids
) -> None:
    """The heights around one crossing, and where a vehicle would touch."""
    write_crossing_rasters(folder / _CROSSING, crossing, partial(_block_at, blocks, turn), grids)


def _block_at(blocks: Blocks, turn: int, name: BlockId) -> Block:
    return joined(name, surveys_in(name, blocks[name], turn) if name in blocks else [])
