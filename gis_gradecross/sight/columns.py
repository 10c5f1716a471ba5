"""The coarse record of a block: which heights are occupied in each half-metre cell."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.sight.floor import (
    EVEN_STEP_M,
    ground_of_squares,
    interpolated,
    per_metre,
    smoothed,
)
from gis_gradecross.sight.masks import (
    DENSE_SPACING_M,
    SQUARE_CELLS,
    SQUARES,
    closed,
    count_per_square,
    crowded,
    mask_of,
    spread,
    square_of,
)
from gis_gradecross.sight.solids import HEADROOM_M, SHRUB_M, STANDING_M, Tops
from gis_gradecross.terrain.blocks import BLOCK_CELLS, CELL_M, Block, cell_of
from gis_gradecross.terrain.filters import extreme
from gis_gradecross.terrain.mu import run_starts

LAYER_M = 0.5
LAYERS = 32
_UNEVEN_M = 1.5
"""Beside a ditch or a bank, the real ground can lie this far above that of the squares."""
_LOW_LAYERS = {False: 0b1100, True: 0b111100}
"""From 1 to 2 m; in thin data, which misses the lowest branches, to 3 m."""
_BELOW_CROWNS = 0b11111
"""The layers up to 2.5 m."""
_SPARSEST_PER_M2 = 0.55
"""With fewer returns, a hedge could lie between them."""
_COARSEST_SURFACE_M = 2.1
_SUNK_M = 0.3
_WIRE_M = 1.6
"""In a surface model, what is narrower than this and higher than a shrub is a wire or a mast."""


@dataclass(frozen=True)
class Columns:
    """One entry for each occupied cell, and grids over the block with rows from the south."""

    entry: Array
    """For each cell, its place in the arrays below, or that of a solid neighbour, or -1."""
    place: Array
    """x + iy of its highest return."""
    ground: Array
    solid_to: Array
    """Nothing can be seen below this level."""
    top: Array
    layers: Array
    """Bit n is set if there is a return in the nth `LAYER_M` above the ground."""
    square_ground: Array
    square_seen: Array
    """Whatever stood in this square would have shown."""
    floor: Array
    """The level of the ground where it was seen, in cells of 1 m; NaN elsewhere."""
    brightness: Array
    """Of the ground, likewise."""
    spacing_m: float

    @cached_property
    def reach(self) -> Array:
        """By entry, the level above which a line meets nothing."""
        return np.maximum(np.where(self.layers > 0, self.top, -np.inf), self.solid_to)

    @cached_property
    def square_ceiling(self) -> Array:
        """A line that is higher meets nothing in this square or the next."""
        reach = np.r_[self.reach, -np.inf].astype("f4")
        cells = reach.take(self.entry).reshape(SQUARES, SQUARE_CELLS, -1).max(axis=1)
        squares = reduce(np.maximum, (cells[:, n::SQUARE_CELLS] for n in range(SQUARE_CELLS)))
        return ndimage.maximum_filter(squares, 3, mode="constant", cval=np.inf)


def columns_of(
    block: Block,
    *,
    bare: bool = False,
    from_side: bool = False,
    surface: Block | None = None,
    surface_cell_m: float = 1.0,
) -> Columns | None:
    """Reduce a block. A `bare` one holds only terrain; what stands on it is in `surface`.

    A scanner that looks `from_side` can miss the ground under a crown that it sees well.
    """
    if not len(block.keys):
        return None
    cell, first, count = _runs(block)
    low = block.take(first + np.minimum(count // 8, 2))
    lowest = low.z.astype(np.float32)
    square_ground = ground_of_squares(cell, lowest, filtered=not bare)
    ground = interpolated(square_ground, cell)
    # A square has the level of its lowest corner, so a bank would seem to stand on its own foot.
    uphill = extreme(np.fmax, square_ground, 3).ravel()[square_of(cell)]
    ground = np.where(lowest < uphill + EVEN_STEP_M, np.maximum(ground, lowest), ground)
    is_floor = bare | (lowest < ground + STANDING_M)
    middle = block.take(first + (count - 1) // 2).z.astype(np.float32)
    level = np.where(middle < lowest + EVEN_STEP_M, middle, lowest)
    if not bare:  # Of many noisy returns, some lie above any line that grazes the ground.
        level[is_floor] = smoothed(cell[is_floor], level[is_floor])
    floor = per_metre(cell[is_floor], level[is_floor], low.brightness[is_floor])
    if surface is not None and len(surface.keys):
        return _from_surface(surface, surface_cell_m, square_ground, floor)
    highest = block.take(first + count - 1)
    per_square = count_per_square(cell)
    spacing_m = CELL_M * SQUARE_CELLS / np.sqrt(np.percentile(per_square[per_square > 0], 60))
    top = highest.z.astype(np.float32)
    layers, solid_to = np.zeros(len(cell), np.uint32), level.copy()
    seen = np.zeros_like(per_square, bool)
    if not bare:
        tall = np.flatnonzero(top > ground + STANDING_M)
        layers[tall] = _layers(block, first[tall], count[tall], ground[tall])
        raised = lowest > ground + STANDING_M
        solid_to[raised] = ground[raised]
        most = block.take(first[tall] + count[tall] // 4).z
        tops = Tops(
            cell[tall],
            most - ground[tall],
            top[tall] - ground[tall],
            layers[tall] & _LOW_LAYERS[spacing_m > DENSE_SPACING_M] > 0,
            spacing_m,
        )
        on_ground = mask_of(cell[lowest < ground + _UNEVEN_M])
        solid = tops.reach_ground(on_ground, from_side=from_side)
        shrub_top = np.minimum(ground[tall] + _shrub_top_m(layers[tall]), top[tall])
        solid_to[tall[solid]] = np.maximum(shrub_top, most)[solid]
        if not from_side:
            layers[tall] = _filled_out(cell[tall], layers[tall], spacing_m)
        # A crown over ground that was not seen says nothing of what stands beneath it.
        shown = count_per_square(cell[lowest < np.maximum(solid_to + 0.01, ground + HEADROOM_M)])
        density = ndimage.uniform_filter(per_square / (SQUARE_CELLS * CELL_M) ** 2, 3)
        seen = closed((density >= _SPARSEST_PER_M2) & ((shown if from_side else per_square) > 0), 3)
    return Columns(
        _entries(cell, solid_to - ground, layers > 0),
        *(highest.x + 1j * highest.y, ground, solid_to, top, layers),
        *(square_ground, seen, *floor, float(spacing_m)),
    )


def stands_on(surface: Block, terrain: Block) -> bool:
    """Whether one raster lies on another in places and well above it in others.

    A second terrain model does not, nor a relief picture, nor heights in another datum or unit.
    """
    low = np.full(SQUARES**2, np.nan)
    np.fmin.at(low, square_of(terrain.cell), terrain.z)
    above_m = surface.z - low[square_of(surface.cell)]
    return bool(np.mean(np.abs(above_m) < _SUNK_M) > 0.1 and np.sum(above_m > HEADROOM_M - 1) > 10)


def _from_surface(
    surface: Block, cell_m: float, square_ground: Array, floor: tuple[Array, Array]
) -> Columns:
    """A surface model shows only tops, so all of it is solid but for its wires."""
    cell, first, count = _runs(surface)
    highest, ground = surface.take(first + count - 1), interpolated(square_ground, cell)
    top = highest.z.astype(np.float32)
    open_cells = mask_of(cell[top < ground + STANDING_M + 0.4])
    pitch = max(round(cell_m / CELL_M), 1)
    window = (int(_WIRE_M / max(cell_m, CELL_M)) + 1) * pitch
    wire = (top > ground + SHRUB_M) & closed(open_cells, window).ravel()[cell]
    seen = np.zeros(SQUARES**2, bool)
    # A surface below its terrain has another datum or unit, and would hide what stands on it.
    is_sunk = np.mean(top < ground - _SUNK_M) > 0.5
    seen[square_of(cell)] = cell_m <= _COARSEST_SURFACE_M and not is_sunk
    solid_to = np.where(wire, ground, top)
    return Columns(
        _entries(cell, solid_to - ground, wire),
        highest.x + 1j * highest.y,
        ground,
        solid_to,
        top,
        np.zeros(len(cell), np.uint32),
        square_ground,
        closed(seen.reshape(SQUARES, -1), 3) & np.isfinite(square_ground),
        *floor,
        max(cell_m, CELL_M),
    )


def _runs(block: Block) -> tuple[Array, Array, Array]:
    cell = cell_of(block.keys)
    first = run_starts(cell)
    return cell[first].astype(np.intp), first, np.diff(first, append=len(cell))


def _entries(cell: Array, solid_m: Array, hangs: Array) -> Array:
    """An open cell takes its highest solid neighbour, so that a line finds what it nearly meets."""
    entry = np.full((BLOCK_CELLS + 2, BLOCK_CELLS + 2), -1, np.int32)
    solid = np.flatnonzero(solid_m > STANDING_M)
    solid = solid[np.argsort(solid_m[solid], kind="stable")]
    padded = cell + 2 * (cell // BLOCK_CELLS) + len(entry) + 1
    around = (np.arange(-1, 2)[:, None] * len(entry) + np.arange(-1, 2)).ravel()
    entry.put(padded, np.arange(len(cell)))
    entry.put(padded[solid, None] + around, solid.repeat(len(around)))
    own = np.r_[solid, np.flatnonzero(hangs)]
    entry.put(padded[own], own)
    return entry[1:-1, 1:-1].ravel()


def _filled_out(cell: Array, layers: Array, spacing_m: float) -> Array:
    """A crown is leafy between its few returns, so each takes on the layers of those around it."""
    window = 2 * round(1.5 * spacing_m / CELL_M) + 1
    high: Array = np.zeros(BLOCK_CELLS**2, np.uint32)
    high[cell] = layers & ~np.uint32(_BELOW_CROWNS)
    high = high.reshape(BLOCK_CELLS, -1)
    is_crown = crowded(high > 0, window + 2, spacing_m)
    around = spread(high * is_crown, window).ravel()[cell]
    if spacing_m > DENSE_SPACING_M:
        around |= around >> 1 | around << 1
    return layers | around * is_crown.ravel()[cell]


def _layers(block: Block, first: Array, count: Array, ground: Array) -> Array:
    if not len(first):
        return np.empty(0, np.uint32)
    starts = np.cumsum(count) - count
    z = block.take(np.arange(count.sum()) + np.repeat(first - starts, count)).z
    height_m = z - np.repeat(ground, count)
    layer = np.clip(height_m / LAYER_M, 0, LAYERS - 1).astype(np.uint32)
    return np.bitwise_or.reduceat((height_m > STANDING_M).astype(np.uint32) << layer, starts)


def _shrub_top_m(layers: Array) -> Array:
    """The top of the highest occupied layer that could belong to a shrub."""
    return np.frexp(layers & (1 << int(SHRUB_M / LAYER_M)) - 1)[1] * LAYER_M
