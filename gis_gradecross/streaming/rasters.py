"""The height rasters of a stream, made beside the analysis while their points are in memory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.settings import Settings
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.rasters import (
    Tile,
    add_corridor,
    add_crossing_rasters,
    write_cog,
    write_crossing_rasters,
)
from gis_gradecross.terrain.blocks import BLOCK_M, Block, BlockId
from gis_gradecross.terrain.cells import BlockAt
from gis_gradecross.terrain.heights import CROSSING_CELL_M, Grids, heights


class Rasters:
    """Writes into the folder of the journal, from which the results are filled at the end."""

    def __init__(self, folder: Path, crs: str, settings: Settings) -> None:
        self._folder, self._grids = folder, Grids(crs, CROSSING_CELL_M, settings)

    def _home(self, crossing: Crossing) -> Path:
        return self._folder / crossing.key

    def add_crossing(self, crossing: Crossing, blocks: Mapping[BlockId, Block]) -> None:
        """Make the rasters of a crossing."""
        if not self._home(crossing).exists():
            with replacing(self._home(crossing)) as draft:
                write_crossing_rasters(draft, crossing, block_finder(blocks), self._grids)

    def add_block(self, block: Block) -> None:
        """Make a block's tile of the corridor. An earlier pass fills in what this one missed."""
        grids, path = self._grids, self._folder / "tile_{}_{}.tif".format(*block.id)
        corner = block.id[0] * BLOCK_M, block.id[1] * BLOCK_M
        raster = heights(
            lambda _: block, corner, (BLOCK_M, BLOCK_M), grids.corridor_cell_m, grids.settings
        )
        if _is_whole(path):
            with rasterio.open(path) as file:
                before = file.read(1, masked=True).filled(np.nan)
            raster = replace(
                raster, values=np.where(np.isnan(raster.values), before, raster.values)
            )
        with replacing(path) as draft:
            write_cog(draft, raster, grids.crs)

    def write(self, crossings: Mapping[str, Crossing], folder: Path) -> None:
        """Fill a folder with the rasters of the corridor, and of the crossings by their ids."""
        tiles = []
        for path in filter(_is_whole, sorted(self._folder.glob("tile_*.tif"))):
            column, row = map(int, path.stem.split("_")[1:])
            tiles.append(Tile(path, column * BLOCK_M, (row + 1) * BLOCK_M, BLOCK_M, BLOCK_M))
        if tiles:
            add_corridor(folder, tiles, self._grids.corridor_cell_m, self._grids.crs)
        add_crossing_rasters(folder, {name: self._home(c) for name, c in crossings.items()})


def _is_whole(path: Path) -> bool:
    """A power cut can leave the last files empty."""
    return path.exists() and path.stat().st_size > 0


def block_finder(blocks: Mapping[BlockId, Block]) -> BlockAt:
    """Gives an empty block where there is none."""
    return lambda block_id: blocks.get(block_id) or Block.of(block_id, [])
