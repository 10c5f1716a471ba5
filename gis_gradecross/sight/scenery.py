"""The records of many blocks, looked up by place. A block is reduced when it is first needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.sight.columns import LAYER_M, LAYERS, Columns
from gis_gradecross.sight.masks import SQUARE_CELLS
from gis_gradecross.sight.solids import HEADROOM_M, STANDING_M
from gis_gradecross.terrain.blocks import BLOCK_CELLS, BLOCK_M, CELL_M, BlockId
from gis_gradecross.terrain.mu import run_starts


@dataclass(frozen=True)
class Hits:
    """Occupied cells that lines of sight pass through."""

    station_m: Array
    """Along the track, of the first line to meet the cell."""
    last_m: Array
    """Likewise, of the last."""
    place: Array
    top: Array
    height_m: Array
    """Of what is in the way, above the ground."""
    cut_m: Array
    """The same, above the line."""
    hangs: Array
    """It is foliage or a wire, with open space beneath."""
    is_thin: Array
    """It hangs free, with nothing just above or below it."""
    spacing_m: Array

    def __len__(self) -> int:
        return len(self.place)

    def take(self, chosen: Array) -> "Hits":
        """The hits picked by a mask or by indices."""
        return Hits(*(values[chosen] for values in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: list["Hits"]) -> "Hits":
        """Of parts that share no cell."""
        if not parts:
            kinds = {"place": complex, "hangs": bool, "is_thin": bool}
            return cls(*(np.empty(0, kinds.get(field.name, float)) for field in fields(cls)))
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def join(cls, parts: list["Hits"]) -> "Hits":
        """Each cell once, as the first of the parts to hold it has it."""
        hits = cls.concatenate(parts := [part for part in parts if len(part)])
        if len(parts) < 2:
            return hits
        _, first, same = np.unique(hits.place, return_index=True, return_inverse=True)
        joined = hits.take(first)
        np.maximum.at(joined.last_m, same, np.where(np.isinf(hits.last_m), 0, hits.last_m))
        return joined


@dataclass(frozen=True)
class Scenery:
    """Everything around a crossing."""

    columns_at: Callable[[BlockId], Columns | None]

    def ground(self, place: Array, *, where_seen: bool = False) -> Array:
        """The ground's level at places x + iy; NaN where nothing was scanned.

        Unless it is asked for only `where_seen`, it is carried on under things and over gaps.
        """
        level = np.full(len(place), np.nan)
        for columns, chosen, row, column in self._by_block(place.real, place.imag):
            fine = _floor(columns, row, column)
            if not where_seen:
                coarse = columns.square_ground[row // SQUARE_CELLS, column // SQUARE_CELLS]
                fine = np.where(np.isnan(fine), coarse, fine)
            level[chosen] = fine
        return level

    def window(self, west: int, south: int, side_m: int) -> Array:
        """In 1 m cells: the ground's level and brightness, and the height of what is solid."""
        grids = np.full((3, side_m + 2 * BLOCK_M, side_m + 2 * BLOCK_M), np.nan, np.float32)
        for east in range(west // BLOCK_M, (west + side_m - 1) // BLOCK_M + 1):
            for north in range(south // BLOCK_M, (south + side_m - 1) // BLOCK_M + 1):
                if columns := self.columns_at((east, north)):
                    solid_m = np.r_[columns.solid_to - columns.ground, 0]
                    solid_m = solid_m[columns.entry.reshape(BLOCK_CELLS, -1)[1::2, 1::2]]
                    row, column = (north + 1) * BLOCK_M - south, (east + 1) * BLOCK_M - west
                    own = grids[:, row : row + BLOCK_M, column : column + BLOCK_M]
                    own[:] = columns.floor, columns.brightness, solid_m
        grids = grids[:, BLOCK_M:-BLOCK_M, BLOCK_M:-BLOCK_M].astype(float)
        grids[2] = np.where(grids[2] > STANDING_M, grids[2], 0)
        return grids

    def screen(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """Which samples along lines pass near anything, and which lie where the scan saw."""
        is_near, seen = np.zeros((2, len(z)), bool)
        for columns, chosen, row, column in self._by_block(x, y):
            square = row // SQUARE_CELLS * len(columns.square_seen) + column // SQUARE_CELLS
            is_near[chosen] = z[chosen] < columns.square_ceiling.take(square)
            seen[chosen] = columns.square_seen.take(square)
        return is_near, seen

    def probe(self, x: Array, y: Array, z: Array, station_m: Array) -> Hits:
        """What samples along lines of sight run into."""
        parts: list[Hits] = []
        for columns, chosen, row, column in self._by_block(x, y):
            entry = columns.entry.take(row * BLOCK_CELLS + column)
            parts += _hits(columns, entry, z[chosen], station_m[chosen])
        return Hits.concatenate(parts)

    def probe_around(
        self, x: Array, y: Array, z: Array, station_m: Array, under_m: float
    ) -> tuple[Hits, Hits, Array]:
        """The same; the crowns that they pass just under; and their heights above seen ground."""
        parts: list[Hits] = []
        crowns: list[Hits] = []
        height_m = np.full(len(z), np.nan)
        for columns, chosen, row, column in self._by_block(x, y):
            entry, level = columns.entry.take(row * BLOCK_CELLS + column), z[chosen]
            height_m[chosen] = own_m = level - _floor(columns, row, column)
            own = station_m[chosen]
            parts += _hits(columns, entry, level, own)
            high = np.flatnonzero(~(own_m + under_m < HEADROOM_M))
            crowns += _hits(columns, entry[high], level[high] + under_m, own[high])
        above = Hits.concatenate(crowns)
        return Hits.concatenate(parts), above.take(above.hangs), height_m

    def _by_block(self, x: Array, y: Array) -> Iterator[tuple[Columns, Array, Array, Array]]:
        """Each block with data, the indices of the places in it, and their rows and columns."""
        if not len(x):
            return
        west, south = int(x.min() // BLOCK_M), int(y.min() // BLOCK_M)
        column = ((x - west * BLOCK_M) * (1 / CELL_M)).astype(np.int32)
        row = ((y - south * BLOCK_M) * (1 / CELL_M)).astype(np.int32)
        label = (column >> 8) * 64 + (row >> 8)
        for name in np.flatnonzero(np.bincount(label)).tolist():
            if columns := self.columns_at((west + name // 64, south + name % 64)):
                chosen = np.flatnonzero(label == name)
                yield columns, chosen, row[chosen] & 255, column[chosen] & 255


def _floor(columns: Columns, row: Array, column: Array) -> Array:
    return columns.floor.take((row >> 1) * BLOCK_M + (column >> 1))


def _layer(level: Array, ground: Array) -> Array:
    return np.fmin(np.fmax((level - ground) / LAYER_M, 0), LAYERS - 1).astype(np.uint32)


def _hits(columns: Columns, entry: Array, level: Array, station_m: Array) -> Iterator[Hits]:
    """One for each cell in which samples meet anything. They come in the order of their lines."""
    met = np.flatnonzero((entry >= 0) & (level < columns.reach.take(entry)))
    entry, level = entry[met], level[met]
    in_foliage = columns.layers.take(entry) >> _layer(level, columns.ground.take(entry)) & 1 > 0
    is_in = level < np.where(in_foliage, columns.top.take(entry), columns.solid_to.take(entry))
    if not is_in.any():
        return
    entry, level, station_m = entry[is_in], level[is_in], station_m[met[is_in]]
    order = np.argsort(entry.astype(np.uint16), kind="stable")  # Which takes linear time.
    starts = run_starts(entry[order])
    first, last = order[starts], order[np.r_[starts[1:], len(order)] - 1]
    entry, level = entry[first], level[first]
    ground, solid_to = columns.ground[entry], columns.solid_to[entry]
    layer, layers = _layer(level, ground).astype(int), columns.layers[entry].astype(np.int64)
    # It reaches up to the first gap of two layers: a crown above a bush is another thing.
    above = (layers | layers >> 1) >> layer
    highest = layer + np.bitwise_count(above & ~(above + 1))
    top = np.fmax(solid_to, np.fmax(ground + (highest - 0.5) * LAYER_M, level))
    top = np.minimum(top, columns.top[entry])
    hangs = level >= solid_to
    is_thin = hangs & (np.bitwise_count(layers << 2 >> layer & 31) < 2)
    yield Hits(
        *(station_m[first], station_m[last], columns.place[entry]),
        *(top, top - ground, top - level, hangs, is_thin, np.full(len(entry), columns.spacing_m)),
    )
