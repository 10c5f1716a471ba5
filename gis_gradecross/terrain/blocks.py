"""Points packed into one sortable integer each, in square blocks of the map.

Sorting a block's keys orders its points by cell and then by height, which is all that a
percentile needs. It also erases the order in which the points came, so no result depends on it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.points import Points

BLOCK_M = 128
CELL_M = 0.5
BLOCK_CELLS = 256
LOWEST_M = -2000.0
HIGHEST_M = 14000.0
MAX_BLOCK_POINTS = 12_000_000
"""A vehicle that stands still piles up points without end; beyond this a block is thinned."""

BlockId = tuple[int, int]
"""Column and row: the block's south-west corner divided by `BLOCK_M`."""

# The high half of a key is 16 bits of cell and the top of 24 bits of millimetres. Below the
# height lie 5 + 5 bits of position within the cell, 8 of brightness, 4 of strip and 2 of kind.
_FINE_PER_M = 64
_FEW_BLOCKS = 6
"""Among so few, picking out the keys of each is faster than sorting them."""
_BRIGHTNESS_PER_DOUBLING = 15
_BRIGHTNESS = np.round(np.log2(1 + np.arange(65536)) * _BRIGHTNESS_PER_DOUBLING).astype(np.uint32)


def pack(points: Points) -> dict[BlockId, Array]:
    """Split points by block and pack them. Impossible heights are dropped."""
    possible = (points.z > LOWEST_M) & (points.z < HIGHEST_M)
    if not possible.all():
        points = points.take(possible)
    if not len(points):
        return {}
    west, south = int(points.x.min() // BLOCK_M), int(points.y.min() // BLOCK_M)
    x, y = (
        ((values - first * BLOCK_M) * _FINE_PER_M).astype(np.int32).view(np.uint32)
        for values, first in ((points.x, west), (points.y, south))
    )
    z_mm = ((points.z - LOWEST_M) * 1000 + 0.5).astype(np.int32).view(np.uint32)
    halves = np.empty((len(points), 2), "<u4")
    halves[:, 1] = (y & 0x1FE0) << 19 | (x & 0x1FE0) << 11 | z_mm >> 8
    halves[:, 0] = (
        z_mm << 24
        | (y & 31) << 19
        | (x & 31) << 14
        | _BRIGHTNESS.take(points.intensity) << 6
        | ((points.strip & 15) << 2 | points.kind)
    )
    return _split(halves.view("<u8").ravel(), x >> 13, y >> 13, west, south)


def _split(keys: Array, column: Array, row: Array, west: int, south: int) -> dict[BlockId, Array]:
    """Each key's `column` and `row` count from the block at `west` and `south`."""
    rows = int(row.max()) + 1
    kind = np.min_scalar_type((int(column.max()) + 1) * rows)  # Small integers sort in linear time.
    label = column.astype(kind) * rows + row.astype(kind)
    if label.max() < _FEW_BLOCKS:
        names = np.arange(label.max() + 1)
        parts = [keys.compress(label == name) for name in names.tolist()]
    else:
        order = np.argsort(label, kind="stable")
        label = label.take(order)
        starts = np.flatnonzero(np.r_[True, label[1:] != label[:-1]])
        names, parts = label[starts], np.split(keys.take(order), starts[1:])
    return {
        (west + name // rows, south + name % rows): part
        for name, part in zip(names.tolist(), parts, strict=True)
        if len(part)
    }


@dataclass(frozen=True)
class Block:
    """The sorted keys of one block, and what can be read from them."""

    id: BlockId
    keys: Array

    @classmethod
    def of(cls, block_id: BlockId, parts: Iterable[Array]) -> "Block":
        """Join keys from `pack`, in any order."""
        keys = np.concatenate([np.empty(0, "<u8"), *parts])
        keys.sort()
        return cls(block_id, keys)

    def take(self, chosen: Array) -> "Block":
        """The points picked by a mask or by rising indices."""
        return Block(self.id, self.keys[chosen])

    def within(self, columns: Array, rows: Array) -> "Block":
        """The points from the first of two columns and rows, up to the second."""
        cells = np.arange(*rows)[:, None] * BLOCK_CELLS + columns
        is_past_last = cells == BLOCK_CELLS**2  # Its key would overflow to 0.
        spans = np.searchsorted(self.keys, (cells.astype(np.uint64) << 48) - is_past_last)
        return Block(self.id, np.concatenate([self.keys[:0], *(self.keys[a:b] for a, b in spans)]))

    def _bits(self, shift: int, width: int) -> Array:
        return (self.keys >> shift).view("<i4")[::2] & (1 << width) - 1

    @property
    def cell(self) -> Array:
        """Row from the south × `BLOCK_CELLS` + column from the west."""
        return cell_of(self.keys).astype(np.int32)

    def _fine(self, axis: int) -> Array:
        return self._bits(48 + 8 * axis, 8) << 5 | self._bits(14 + 5 * axis, 5)

    @property
    def x(self) -> Array:
        return (self._fine(0) + 0.5) / _FINE_PER_M + self.id[0] * BLOCK_M

    @property
    def y(self) -> Array:
        return (self._fine(1) + 0.5) / _FINE_PER_M + self.id[1] * BLOCK_M

    def regridded(self, cell_m: float) -> Array:
        """Keys of cell << 24 | millimetres above `LOWEST_M`, cell by cell and rising in each.

        `cell_m` is a power of two.
        """
        if cell_m == CELL_M:
            return (self.keys >> 24).view(np.int64)
        if cell_m == CELL_M / 2:  # The points of one quarter of each cell are in order already.
            low = self.keys.view("<u4")[::2] & (1 << 23 | 1 << 18)
            quarters = []
            for north, east in product((0, 1), repeat=2):
                own = (self.keys.compress(low == north << 23 | east << 18) >> 24).view(np.int64)
                # Twice the column, and twice the row in rows that are twice as long.
                own += (own & 0xFF << 24) + 3 * (own & 0xFF << 32)
                quarters.append(own + (north * 2 * BLOCK_CELLS + east << 24))
            return np.concatenate(quarters)
        shift = round(cell_m * _FINE_PER_M).bit_length() - 1
        cell = (self._fine(1) >> shift) * round(BLOCK_M / cell_m) + (self._fine(0) >> shift)
        return np.sort(cell.astype(np.int64) << 24 | self._bits(24, 24))

    @property
    def z(self) -> Array:
        return self._bits(24, 24) / 1000 + LOWEST_M

    @property
    def brightness(self) -> Array:
        """Log2 of the intensity, so that a difference means the same on every sensor."""
        return self._bits(6, 8) / _BRIGHTNESS_PER_DOUBLING

    @property
    def strip(self) -> Array:
        return self._bits(2, 4)

    @property
    def kind(self) -> Array:
        return self._bits(0, 2)

    def index_of(self, cell: Array, z_m: Array) -> Array:
        """Where the first point of each cell at or above each height stands among the keys."""
        z_mm = np.clip(np.round((z_m - LOWEST_M) * 1000), 0, (1 << 24) - 1).astype(np.uint64)
        return np.searchsorted(self.keys, cell.astype(np.uint64) << 48 | z_mm << 24)


def cell_of(keys: Array) -> Array:
    """As `Block.cell`, without a copy."""
    return keys.view("<u2")[3::4]


def metre_of(cell: Array) -> Array:
    """The square metre that holds each cell, numbered as the cells are."""
    return cell // (2 * BLOCK_CELLS) * BLOCK_M + (cell & BLOCK_CELLS - 1) // 2


def blocks_of(x: Array, y: Array) -> set[BlockId]:
    """The blocks that hold some places."""
    column, row = np.floor(x / BLOCK_M), np.floor(y / BLOCK_M)
    moves = np.r_[True, (column[1:] != column[:-1]) | (row[1:] != row[:-1])]
    names = np.unique(column[moves] + 1j * row[moves])
    return {(int(name.real), int(name.imag)) for name in names[np.isfinite(names)].tolist()}


def blocks_under(area: shapely.Geometry) -> list[BlockId]:
    """The blocks that a small area touches."""
    west, south, east, north = (int(bound // BLOCK_M) for bound in area.bounds)
    column, row = np.mgrid[west : east + 1, south : north + 1].reshape(2, -1)
    squares = shapely.box(*(np.array([column, row, column + 1, row + 1]) * BLOCK_M))
    touched = shapely.intersects(area, squares)
    return list(zip(column[touched].tolist(), row[touched].tolist(), strict=True))


def is_overfull(block_points: int) -> bool:
    """Whether a block is to be thinned."""
    return block_points > MAX_BLOCK_POINTS


def thinned(keys: Array, block_points: int) -> Array:
    """The keys that are kept, of a block that has `block_points` in all."""
    if not is_overfull(block_points):
        return keys
    # Choosing by a hash of the point keeps the result independent of their order.
    share = MAX_BLOCK_POINTS / block_points
    return keys[keys * np.uint64(0x9E3779B97F4A7C15) < np.uint64(share * 2**64)]
