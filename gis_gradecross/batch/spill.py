"""Each point is decoded once, and waits on disk, packed, with the others of its block."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from pathlib import Path

import numpy as np
import shapely

from gis_gradecross.core.types import Array
from gis_gradecross.read.scan import Piece, Scan, Skipped
from gis_gradecross.terrain.blocks import BLOCK_M, BlockId, cell_of, is_overfull, pack, thinned
from gis_gradecross.track.stretch import REACH_M

MASK_SIDE = 32
MASK_REACH_M = REACH_M + 5
"""The corridor is kept in squares of 4 m, whose centres lie within this of the track."""
BEYOND_REACH_M = 250
"""Points this far outside the corridor are kept apart, in case a line of sight passes over them."""
KEYS = "keys"

_CENTRES_M = (np.mgrid[:MASK_SIDE, :MASK_SIDE].reshape(2, -1)[::-1] + 0.5) * BLOCK_M / MASK_SIDE


@dataclass(frozen=True)
class ReadTask:
    """A piece of a scan, and the corridor near that scan in the CRS of the results."""

    scan: Scan
    piece: Piece
    corridor: tuple[shapely.Polygon, ...]
    crs: str
    may_skip: bool = False
    """Points that share no block with the corridor may be left until a line of sight needs them."""


@dataclass(frozen=True)
class Spill:
    """The index of a file of keys."""

    blocks: Array
    """A row for each block: its column, its row, the index of its first key, and their count."""
    beyond: Array
    """The same for the keys outside the corridor."""
    surveyed_on: date | None
    skipped: list[Skipped]


def spill(folder: Path, read_task: ReadTask) -> Spill:
    """Write the keys of a piece's points in the corridor, block after block, each sorted."""
    corridor = shapely.STRtree(read_task.corridor)
    shapely.prepare(corridor.geometries)
    parts, skipped = _packed(read_task, corridor)
    inner: list[tuple[int, ...]] = []
    outer: list[tuple[int, ...]] = []
    written = 0
    with (folder / KEYS).open("wb") as file:
        for block_id in sorted(parts):
            every = np.concatenate(parts.pop(block_id))
            for index, keys in zip((inner, outer), _split(block_id, every, corridor), strict=True):
                if len(keys):
                    file.write(keys.data)
                    index.append((*block_id, written, len(keys)))
                    written += len(keys)
    return Spill(
        np.array(inner, np.int64).reshape(-1, 4),
        np.array(outer, np.int64).reshape(-1, 4),
        read_task.scan.surveyed_on(read_task.piece),
        skipped,
    )


def _packed(
    read_task: ReadTask, corridor: shapely.STRtree
) -> tuple[dict[BlockId, list[Array]], list[Skipped]]:
    """The keys that were decoded and the runs that were not, as far as `BEYOND_REACH_M`."""

    @cache
    def is_within(reach_m: float, block_id: BlockId) -> bool:
        return len(corridor.query(_square(block_id), "dwithin", reach_m)) > 0

    is_kept = partial(is_within, BEYOND_REACH_M)
    is_needed = partial(is_within, 0) if read_task.may_skip else is_kept
    parts, skipped = defaultdict(list), []
    for points in read_task.scan.points_in(read_task.piece, read_task.crs, is_needed):
        if isinstance(points, Skipped):
            if any(map(is_kept, points.blocks)):
                skipped.append(points)
            continue
        for block_id, keys in pack(points).items():
            if is_kept(block_id):
                parts[block_id].append(keys)
    return parts, skipped


def _square(block_id: BlockId) -> shapely.Polygon:
    corner = np.array(block_id) * BLOCK_M
    return shapely.box(*corner, *corner + BLOCK_M)


def _split(block_id: BlockId, keys: Array, corridor: shapely.STRtree) -> tuple[Array, Array]:
    """The keys in the corridor, and those outside it."""
    keys.sort()
    wanted = np.zeros(MASK_SIDE**2, bool)
    for area in corridor.geometries[corridor.query(_square(block_id))]:
        wanted |= shapely.contains_xy(area, *_CENTRES_M + np.array(block_id)[:, None] * BLOCK_M)
    chosen = lookup(wanted.reshape(MASK_SIDE, MASK_SIDE), keys)
    return (keys, keys[:0]) if chosen.all() else (keys[chosen], keys[~chosen])


def lookup(grid: Array, keys: Array) -> Array:
    """The value under each point of a square grid that covers the block."""
    per_square = 256 // len(grid)
    return grid.repeat(per_square, 0).repeat(per_square, 1).ravel().take(cell_of(keys))


@dataclass(frozen=True)
class KeyRange:
    """The keys of one block in one file."""

    path: Path
    first: int
    count: int


def load(runs: Sequence[KeyRange], block_points: int) -> Array:
    """The sorted keys of some of the runs of a block that has `block_points` in all."""
    if is_overfull(block_points):
        keys = np.concatenate([thinned(_read([run]), block_points) for run in runs])
    else:
        keys = _read(runs)
    keys.sort(kind="stable")  # This kind merges runs that are sorted already.
    return keys


def _read(runs: Sequence[KeyRange]) -> Array:
    keys, first = np.empty(sum(run.count for run in runs), "<u8"), 0
    for run in runs:
        with run.path.open("rb") as file:
            file.seek(keys.itemsize * run.first)
            own = keys[first : (first := first + run.count)]
            if file.readinto(own.data) < own.nbytes:
                raise EOFError(run.path)
    return keys
