"""The coarse record of a block: which heights are occupied in each half-metre cell."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.blocks import BLOCK_CELLS, BLOCK_M, CELL_M, Block
from gis_gradecross.terrain.filters import extreme
from gis_gradecross.terrain.mu import run_starts

LAYER_M = 0.5
LAYERS = 32
SQUARE_CELLS = 4
"""The ground and the coverage are kept in squares of 2 m."""
STANDING_M = 0.6
"""Lower returns are the ground and its grass."""

_SQUARES = BLOCK_CELLS // SQUARE_CELLS
_OPENINGS = ((3, 1.0), (7, 2.2), (15, 5.0))
"""Window in squares, and the height above which a thing narrower than that is not ground."""
_EVEN_STEP_M = 0.25
"""Between neighbours on one piece of ground, and between the returns from it."""
_LONGEST_BANK_SQUARES = 40
_UNEVEN_M = 1.5
"""Beside a ditch or a bank, the real ground can lie this far above that of the squares."""
_HEADROOM_M = 2.2
_SHRUB_M = 4.0
"""A hedge or a bush is taken to reach the ground, even if some pulses get through it."""
_HEDGE_M = 5.5
SAPLING_M = 6.5
_EYE_LAYERS = 0b1100
"""From 1 to 2 m."""
_BELOW_CROWNS = 0b11111
"""The layers up to 2.5 m."""
_EVEN_SHARE = 0.72
_DENSE_SPACING_M = 0.65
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
    def square_ceiling(self) -> Array:
        """A line that is higher meets nothing in this square or the next."""
        reach = np.r_[np.where(self.layers > 0, self.top, self.solid_to), -np.inf].astype("f4")
        cells = reach[self.entry].reshape(_SQUARES, SQUARE_CELLS, -1).max(axis=1)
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
    square_ground = _square_ground(cell, lowest, filtered=not bare)
    ground = _interpolated(square_ground, cell)
    # A square has the level of its lowest corner, so a bank would seem to stand on its own foot.
    uphill = extreme(np.fmax, square_ground, 3).ravel()[_square_of(cell)]
    ground = np.where(lowest < uphill + _EVEN_STEP_M, np.maximum(ground, lowest), ground)
    is_floor = bare | (lowest < ground + STANDING_M)
    middle = block.take(first + (count - 1) // 2).z.astype(np.float32)
    level = np.where(middle < lowest + _EVEN_STEP_M, middle, lowest)
    if not bare:  # Of many noisy returns, some lie above any line that grazes the ground.
        level[is_floor] = _smoothed(cell[is_floor], level[is_floor])
    floor = _per_metre(cell[is_floor], level[is_floor], low.brightness[is_floor])
    if surface is not None and len(surface.keys):
        return _from_surface(surface, surface_cell_m, square_ground, floor)
    highest = block.take(first + count - 1)
    per_square = _per_square(cell)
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
        tops = _Tops(
            cell[tall],
            most - ground[tall],
            top[tall] - ground[tall],
            layers[tall] & _EYE_LAYERS > 0,
            spacing_m,
        )
        on_ground = _grid(cell[lowest < ground + _UNEVEN_M])
        solid = tops.reach_ground(on_ground, from_side=from_side)
        shrub_top = np.minimum(ground[tall] + _shrub_top_m(layers[tall]), top[tall])
        solid_to[tall[solid]] = np.maximum(shrub_top, most)[solid]
        if not from_side:
            layers[tall] = _filled_out(cell[tall], layers[tall], spacing_m)
        # A crown over ground that was not seen says nothing of what stands beneath it.
        shown = _per_square(cell[lowest < np.maximum(solid_to + 0.01, ground + _HEADROOM_M)])
        density = ndimage.uniform_filter(per_square / (SQUARE_CELLS * CELL_M) ** 2, 3)
        seen = _closed(
            (density >= _SPARSEST_PER_M2) & ((shown if from_side else per_square) > 0), 3
        )
    return Columns(
        _entries(cell, solid_to - ground, layers > 0),
        *(highest.x + 1j * highest.y, ground, solid_to, top, layers),
        *(square_ground, seen, *floor, float(spacing_m)),
    )


def stands_on(surface: Block, terrain: Block) -> bool:
    """Whether one raster lies on another in places and well above it in others.

    A second terrain model does not, nor a relief picture, nor heights in another datum or unit.
    """
    low = np.full(_SQUARES**2, np.nan)
    np.fmin.at(low, _square_of(terrain.cell), terrain.z)
    above_m = surface.z - low[_square_of(surface.cell)]
    return bool(np.mean(np.abs(above_m) < _SUNK_M) > 0.1 and np.sum(above_m > _HEADROOM_M - 1) > 10)


def _from_surface(
    surface: Block, cell_m: float, square_ground: Array, floor: tuple[Array, Array]
) -> Columns:
    """A surface model shows only tops, so all of it is solid but for its wires."""
    cell, first, count = _runs(surface)
    highest, ground = surface.take(first + count - 1), _interpolated(square_ground, cell)
    top = highest.z.astype(np.float32)
    open_cells = _grid(cell[top < ground + STANDING_M + 0.4])
    pitch = max(round(cell_m / CELL_M), 1)
    window = (int(_WIRE_M / max(cell_m, CELL_M)) + 1) * pitch
    wire = (top > ground + _SHRUB_M) & _closed(open_cells, window).ravel()[cell]
    seen = np.zeros(_SQUARES**2, bool)
    # A surface below its terrain has another datum or unit, and would hide what stands on it.
    is_sunk = np.mean(top < ground - _SUNK_M) > 0.5
    seen[_square_of(cell)] = cell_m <= _COARSEST_SURFACE_M and not is_sunk
    solid_to = np.where(wire, ground, top)
    return Columns(
        _entries(cell, solid_to - ground, wire),
        highest.x + 1j * highest.y,
        ground,
        solid_to,
        top,
        np.zeros(len(cell), np.uint32),
        square_ground,
        _closed(seen.reshape(_SQUARES, -1), 3) & np.isfinite(square_ground),
        *floor,
        max(cell_m, CELL_M),
    )


def _runs(block: Block) -> tuple[Array, Array, Array]:
    cell = block.keys.view("<u2")[3::4]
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
    is_crown = _crowded(high > 0, window + 2, spacing_m)
    around = _spread(high * is_crown, window).ravel()[cell]
    if spacing_m > _DENSE_SPACING_M:
        around |= around >> 1 | around << 1
    return layers | around * is_crown.ravel()[cell]


def _smoothed(cell: Array, level: Array) -> Array:
    grids = np.zeros((2, BLOCK_CELLS + 2, BLOCK_CELLS + 2), np.float32)
    padded = cell + 2 * (cell // BLOCK_CELLS) + BLOCK_CELLS + 3
    grids[0].put(padded, level - level[:1])
    grids[1].put(padded, 1)
    grids = grids[:, :-2] + grids[:, 1:-1] + grids[:, 2:]
    total, count = (grids[..., :-2] + grids[..., 1:-1] + grids[..., 2:]).reshape(2, -1)[:, cell]
    return level[:1] + total / count


def _per_metre(cell: Array, level: Array, brightness: Array) -> tuple[Array, Array]:
    metre = cell // (2 * BLOCK_CELLS) * BLOCK_M + cell % BLOCK_CELLS // 2
    count = np.bincount(metre, minlength=BLOCK_M**2)
    count = np.where(count, count, np.nan)
    mean_level, mean_brightness = (
        (np.bincount(metre, values, BLOCK_M**2) / count).astype(np.float32).reshape(BLOCK_M, -1)
        for values in (level, brightness)
    )
    return mean_level, mean_brightness


def _square_of(cell: Array) -> Array:
    return cell // (BLOCK_CELLS * SQUARE_CELLS) * _SQUARES + cell % BLOCK_CELLS // SQUARE_CELLS


def _square_ground(cell: Array, lowest: Array, *, filtered: bool) -> Array:
    """The ground, carried on under roofs and a little past the edge of the data; NaN beyond."""
    low: Array = np.full(_SQUARES**2, np.inf, np.float32)
    np.minimum.at(low, _square_of(cell), lowest)
    low = low.reshape(_SQUARES, -1)
    empty = np.isinf(low)
    known = ~empty
    if filtered:
        around = np.ones((3, 3), bool)
        around[1, 1] = False
        next_lowest = ndimage.minimum_filter(low, footprint=around, mode="mirror")
        closed = ndimage.minimum_filter(ndimage.maximum_filter(np.where(empty, -np.inf, low), 3), 3)
        # A stray return lies below level neighbours; around a gap in a canopy they are high.
        with np.errstate(invalid="ignore"):
            pit = (low < closed - 0.5) & (low < next_lowest - 0.4) & (closed < next_lowest + 1.5)
        low = np.where(pit, next_lowest, low)
        for window, height_m in _OPENINGS:
            eroded = np.where(empty, -np.inf, ndimage.minimum_filter(low, window))
            known &= low <= ndimage.maximum_filter(eroded, window) + height_m
        known = _with_ramps(known, low)
    distance, nearest = ndimage.distance_transform_edt(~known, return_indices=True)
    return np.where(empty & (distance > 4), np.nan, low[tuple(nearest)]).astype(np.float32)


def _with_ramps(known: Array, low: Array) -> Array:
    """A road on a narrow bank is as narrow as a hedge, but is reached from the ground on foot."""
    padded, is_ground = np.pad(low, 1, constant_values=np.inf), np.pad(known, 1).ravel()
    rest = np.flatnonzero(~is_ground & np.isfinite(padded).ravel())
    beside = rest[:, None] + np.array([-1, 1, -len(padded), len(padded)])
    is_even = np.abs(padded.take(beside) - padded.take(rest)[:, None]) < _EVEN_STEP_M
    for _ in range(_LONGEST_BANK_SQUARES):
        reached = (is_ground[beside] & is_even).any(axis=1) & ~is_ground[rest]
        if not reached.any():
            break
        is_ground[rest[reached]] = True
    return is_ground.reshape(padded.shape)[1:-1, 1:-1]


def _interpolated(square_ground: Array, cell: Array) -> Array:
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
    between[gaps] = square_ground.ravel()[_square_of(cell[gaps])]
    return between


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
    return np.frexp(layers & (1 << int(_SHRUB_M / LAYER_M)) - 1)[1] * LAYER_M


@dataclass(frozen=True)
class _Tops:
    """The cells with returns above the grass, and the heights of those."""

    cell: Array
    underside_m: Array
    top_m: Array
    has_low: Array
    """There is a return at about a driver's height."""
    spacing_m: float

    def reach_ground(self, on_ground: Array, *, from_side: bool) -> Array:
        """Which are the top of something solid, and not a canopy or a wire."""
        cell, raised = self.cell, self.underside_m > STANDING_M
        small, large = (round(spacings * self.spacing_m / CELL_M) for spacings in (2.2, 8))
        trees = _crowded(_grid(cell[self.top_m > _SHRUB_M]), 2 * small + 1, self.spacing_m)
        below_trees = _spread(trees, 2 * small + 1).ravel()[cell] | (self.top_m > _SHRUB_M)
        shrub = (self.underside_m < _HEADROOM_M) | ~below_trees
        shut = ~_closed(on_ground, small)
        if from_side:  # High returns beside low ones, with no ground among them, are a wall.
            low = _grid(cell[raised & (self.underside_m < _HEADROOM_M)])
            shrub |= (_spread(low, 2 * small + 1) & shut).ravel()[cell]
        covered = _closed(_grid(cell), small + 1)
        # Too high for a shrub and too narrow for a roof: a tall hedge, unless it is a mere wire.
        crown = (self.top_m > _HEDGE_M) | (np.abs(self.underside_m - _HEADROOM_M - 0.5) < 0.5)
        crowns = _spread(_crowded(_grid(cell[crown]), 2 * small + 1, self.spacing_m), large | 1)
        hedge = _spread(~_closed(~covered, 2), 2 * small + 1) & ~crowns
        shrub |= (
            hedge.ravel()[cell] & (self.top_m <= _HEDGE_M) & ~(on_ground.ravel()[cell] & from_side)
        )
        wide = _spread(~_closed(~covered, 3), 3)
        roof = self._even_ones((wide & shut).ravel()[cell])
        thicket = ~_closed(on_ground | ~covered, large)
        thicket = _spread(thicket, 2 * small + 1) & ~_closed(on_ground, 2) & (not from_side)
        # From the air a small tree shows few of its low branches.
        leafy = _spread(_grid(cell[self.has_low]) & wide, 2 * small + 1).ravel()[cell]
        sapling = leafy & (self.top_m < SAPLING_M) & (not from_side)
        return raised & (shrub | roof | thicket.ravel()[cell]) | sapling

    def _even_ones(self, among: Array) -> Array:
        """Neighbouring returns from a roof or a clipped hedge agree; those from a crown do not."""
        steps = np.diff(self.cell, prepend=-9)
        beside = (steps <= 2 * self.spacing_m / CELL_M) & (self.top_m > _HEADROOM_M)
        jump_m = np.abs(np.diff(self.underside_m, prepend=0))
        even = beside & (jump_m < 0.25 + 0.5 * CELL_M * steps) & (self.top_m < self.underside_m + 1)
        voters = even & among, beside & (among | ~even)
        votes = (_per_square(self.cell[chosen]).astype(np.float32) for chosen in voters)
        agreeing, asked = (9 * ndimage.uniform_filter(count, 3).ravel() for count in votes)
        return among & ((agreeing >= _EVEN_SHARE * asked) & (asked > 3.5))[_square_of(self.cell)]


def _per_square(cell: Array) -> Array:
    return np.bincount(_square_of(cell), minlength=_SQUARES**2).reshape(_SQUARES, -1)


def _grid(cell: Array) -> Array:
    grid = np.zeros(BLOCK_CELLS**2, bool)
    grid[cell] = True
    return grid.reshape(BLOCK_CELLS, -1)


def _spread(mask: Array, window: int, *, mirrored: bool = False) -> Array:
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


def _crowded(mask: Array, window: int, spacing_m: float) -> Array:
    """Without the cells that have too few others around them for a crown, as a wire's have."""
    around = ndimage.uniform_filter(mask.astype(np.float32), window) * window**2
    return mask & (around > (6.5 if spacing_m < _DENSE_SPACING_M else 3.5))


def _closed(mask: Array, window: int) -> Array:
    """With the gaps filled into which no square of this size fits."""
    return ~_spread(~_spread(mask, window), window, mirrored=True)
