"""The ground in each half-metre cell: a few numbers, however many points fell there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from gis_gradecross.core.limits import MINOR_SHARE
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.blocks import BLOCK_CELLS, CELL_M, Block, BlockId, cell_of
from gis_gradecross.terrain.ground_filter import find_ground
from gis_gradecross.terrain.mu import mu_grid, run_starts
from gis_gradecross.terrain.points import RESAMPLED_STRIP

_LAYER_M = (-0.15, 0.3)
"""A cell's ground layer, about one of its lowest points: thick enough to hold a rail."""

BlockAt = Callable[[BlockId], Block]


@dataclass(frozen=True)
class Cells:
    """One entry for each occupied cell."""

    x: Array
    y: Array
    z: Array
    """With `x` and `y`, the median point of the cell's lowest layer."""
    top_dx: Array
    top_dy: Array
    top_dz: Array
    """From there to a point near the top of that layer, which is on the rail if there is one."""
    count: Array
    """Points in that layer."""
    brightness: Array
    strip: Array
    is_ground: Array
    mu: Array
    """The µ-statistic, where the preset uses it; otherwise NaN."""
    raster_cell_m: Array
    """The cell size of the raster that it comes from; 0 for a point cloud."""
    source: Array
    """A number for the scan that it comes from; 0 if that is not known."""

    def __len__(self) -> int:
        return len(self.x)

    @property
    def is_resampled(self) -> Array:
        """Whether it comes from a part of a raster that was resampled, smoothed or filled in."""
        return (self.strip == RESAMPLED_STRIP) & (self.raster_cell_m > 0)

    @cached_property
    def coarsest_raster_m(self) -> float | None:
        """The largest cell size among the rasters that supply a real share of the area."""
        if not self.raster_cell_m.any():
            return None
        sizes_m, counts = np.unique(self.raster_cell_m.astype(float), return_counts=True)
        area_m2 = counts * np.maximum(sizes_m, CELL_M) ** 2
        return float(sizes_m[area_m2 >= MINOR_SHARE * area_m2.sum()].max(initial=0)) or None

    def take(self, chosen: Array) -> "Cells":
        """The cells picked by a mask or by indices."""
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Cells(*(getattr(self, field.name).take(chosen) for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        """The cells of several blocks, or of none."""
        parts = parts or [ground_cells(Block.of((0, 0), []), Settings())]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def ground_cells(
    block: Block, settings: Settings, raster_cell_m: Array | float = 0.0, source: Array | int = 0
) -> Cells:
    """Reduce a block to its cells. The last two may be given for every cell of the block."""
    cell, first, count = _ground_layers(block)
    middle = first + np.array([(count - 1) // 2, count // 2])
    # Two strips are never averaged: their difference in height is to be measured and removed.
    mixed = block.take(middle[0]).strip != block.take(middle[1]).strip
    middle[:, mixed] = middle[cell[mixed] % 2, mixed]
    lower, upper = block.take(middle[0]), block.take(middle[1])
    top = block.take(first + np.rint(0.95 * (count - 1)).astype(np.intp))
    x, y, z = (lower.x + upper.x) / 2, (lower.y + upper.y) / 2, (lower.z + upper.z) / 2
    mu = np.full(len(cell), np.nan, np.float32)
    if settings.preset == "paper":
        mu = mu_grid(block, CELL_M, settings).ravel()[cell]
    return Cells(
        x=x,
        y=y,
        z=z.astype(np.float32),
        top_dx=(top.x - x).astype(np.float16),
        top_dy=(top.y - y).astype(np.float16),
        top_dz=(top.z - z).astype(np.float16),
        count=np.minimum(count, 65535).astype(np.uint16),
        brightness=((lower.brightness + upper.brightness) / 2).astype(np.float16),
        strip=lower.strip.astype(np.uint8),
        is_ground=find_ground(cell, z, lower.kind),
        mu=mu,
        raster_cell_m=np.broadcast_to(raster_cell_m, BLOCK_CELLS**2)[cell].astype(np.float32),
        source=np.broadcast_to(source, BLOCK_CELLS**2)[cell].astype(np.uint32),
    )


def as_points(cells: Cells, block_at: BlockAt) -> Cells:
    """The points that lie about the ground of some cells, each as a cell of its own."""
    column, row = (np.floor(values / CELL_M).astype(np.int64) for values in (cells.x, cells.y))
    homes = np.c_[column, row] // BLOCK_CELLS
    cell = row % BLOCK_CELLS * BLOCK_CELLS + column % BLOCK_CELLS
    parts = []
    for home in np.unique(homes, axis=0):
        block, own = block_at(tuple(home.tolist())), np.flatnonzero((homes == home).all(axis=1))
        first, end = (
            block.index_of(cell[own], cells.z[own] + side * _LAYER_M[1]) for side in (-1, 1)
        )
        count = end - first
        points = block.take(np.arange(count.sum()) + np.repeat(end - count.cumsum(), count))
        each = {"x": points.x, "y": points.y, "z": points.z, "strip": points.strip}
        parts.append(
            replace(cells.take(own.repeat(count)), **each, count=np.ones(count.sum(), int))
        )
    return Cells.join(parts)


def _ground_layers(block: Block) -> tuple[Array, Array, Array]:
    """Each occupied cell, the index of the first point of its lowest layer, and their count."""
    start = run_starts(cell_of(block.keys))
    count = np.diff(start, append=len(block.keys))
    lowest, highest = block.take(start), block.take(start + count - 1)
    cell = lowest.cell
    thick = np.flatnonzero(highest.z - lowest.z >= -_LAYER_M[0])
    # Passing over the lowest one or two of many points passes over stray returns.
    low = block.take(start[thick] + np.minimum(count[thick] // 6, 2)).z
    first, end = (block.index_of(cell[thick], low + edge) for edge in _LAYER_M)
    start[thick], count[thick] = first, end - first
    return cell, start, count
