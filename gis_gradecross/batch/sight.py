"""The last pass of a run: sight lines and assets, once the crossings and their speeds are known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely

from gis_gradecross.batch.job import Advance, Job
from gis_gradecross.batch.sight_task import run_sight_tasks
from gis_gradecross.batch.spill import MASK_REACH_M, ReadTask
from gis_gradecross.batch.surveys import BlockIndex
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.packing import to_bytes
from gis_gradecross.core.types import Row
from gis_gradecross.read.crs import reproject
from gis_gradecross.read.elevation import Elevation
from gis_gradecross.read.las import Copc
from gis_gradecross.read.scan import Piece, Scan
from gis_gradecross.sight.tasks import SightTask
from gis_gradecross.terrain.blocks import BlockId, blocks_under

_GROUP_M = 2048
"""Crossings in one square of this size are one task, and share the reduction of their blocks."""
_CROSSING_S = 0.15


def check_sight(
    job: Job, sight_tasks: Sequence[SightTask], advance: Advance
) -> dict[str, list[Row]]:
    """The rows of sight lines and assets, by layer. More ground is read where they need it."""
    blocks, surfaces = read_under(job, [sight_task.area for sight_task in sight_tasks])
    groups = defaultdict(list)
    for sight_task in sight_tasks:
        place = sight_task.layout.place
        groups[place.real // _GROUP_M, place.imag // _GROUP_M].append(sight_task)
    tasks = []
    for group in groups.values():
        under = sorted({name for sight_task in group for name in blocks_under(sight_task.area)})
        held = [{name: each[name] for name in under if name in each} for each in (blocks, surfaces)]
        recipe = to_bytes(group), held
        tasks.append(job.task(recipe, len(group) * _CROSSING_S, run_sight_tasks, group, *held))
    failures = job.workers.run(tasks, advance)
    layers: dict[str, list[Row]] = defaultdict(list)
    for task, group in zip(tasks, groups.values(), strict=True):
        if task.entry in failures:
            place = group[0].layout.place
            job.failed("sight lines", (place.real, place.imag), failures[task.entry])
            continue
        for name, rows in task.result().items():
            layers[name] += rows
    return layers


def read_under(
    job: Job, areas: Sequence[shapely.Geometry]
) -> tuple[dict[BlockId, BlockIndex], dict[BlockId, BlockIndex]]:
    """The blocks of the scans under some areas, in the corridor or not; and of surface models."""
    under = {name for area in areas for name in blocks_under(area)}
    surfaces: dict[BlockId, BlockIndex] = {}
    if areas:
        unread = _unread(job, job.plan.boxes, _outside_corridor(job, areas))
        job.read([*unread, *_skipped(job, under)], job.beyond, job.beyond)
        job.read(list(_unread(job, job.plan.surfaces, areas, again=True)), surfaces, {})
    return (
        _block_indexes(job, under, [job.beyond, job.blocks]),
        _block_indexes(job, under, [surfaces]),
    )


def _outside_corridor(job: Job, areas: Sequence[shapely.Geometry]) -> list[shapely.Geometry]:
    lines = shapely.STRtree([stretch.line for stretch in job.plan.stretches])
    outer = []
    for area in areas:
        near = shapely.simplify(lines.geometries[np.sort(lines.query(area))], 0.5)
        outer.append(area - shapely.union_all(shapely.buffer(near, MASK_REACH_M, quad_segs=3)))
    return [area for area in outer if not area.is_empty]


def _unread(
    job: Job,
    boxes: Mapping[Scan, shapely.Polygon],
    areas: Sequence[shapely.Geometry],
    *,
    again: bool = False,
) -> Iterator[ReadTask]:
    """The pieces that reach into the areas. What the first pass decoded is not decoded twice."""
    crs, index = job.grids.crs, shapely.STRtree(shapely.get_parts(np.array(areas, object)))
    done: dict[Scan, list[Piece]] = defaultdict(list)
    for read_task in [] if again else job.plan.read_tasks:
        done[read_task.scan].append(read_task.piece)
    for scan, box in boxes.items():
        near = index.geometries[np.sort(index.query(box, "intersects"))]
        if not len(near) or (scan.name in job.problems and not scan.is_mosaic):
            continue
        try:
            pieces = scan.pieces(reproject(near, crs, scan.frame.crs))
        except InputError as error:
            job.problems[scan.name] = str(error)
            continue
        divisible = scan.is_mosaic or isinstance(scan, Elevation | Copc)
        for piece in _less(pieces, done[scan], divisible=divisible):
            own = near if piece.areas is None else near[list(piece.areas)]
            yield ReadTask(scan, piece, tuple(own), crs)


def _skipped(job: Job, under: set[BlockId]) -> Iterator[ReadTask]:
    """The points that the first pass skipped, where they reach into some blocks."""
    for read_task, runs in job.skipped:
        pieces: list[Piece] = []
        for run in (run for run in runs if run.blocks & under):
            follows = pieces and pieces[-1].parts[0] + pieces[-1].points == run.first
            before = pieces.pop() if follows else Piece(0, (run.first,))
            pieces.append(replace(before, points=before.points + run.points))
        yield from (replace(read_task, piece=piece, may_skip=False) for piece in pieces)


def _less(pieces: list[Piece], done: list[Piece], *, divisible: bool) -> Iterator[Piece]:
    """The parts of a `divisible` piece are windows or nodes, which can be read one by one."""
    if divisible:
        read = {part for piece in done for part in piece.parts}
        rest = ((piece, tuple(p for p in piece.parts if p not in read)) for piece in pieces)
        yield from (replace(piece, parts=parts) for piece, parts in rest if parts)
    else:
        read = {repr(piece.parts) for piece in done}
        yield from (p for p in pieces if p.areas != () and repr(p.parts) not in read)


def _block_indexes(
    job: Job, names: Iterable[BlockId], sources: Sequence[Mapping[BlockId, BlockIndex]]
) -> dict[BlockId, BlockIndex]:
    merged: dict[BlockId, BlockIndex] = {}
    for name in names:
        for source in sources:
            for origin, runs in source.get(name, {}).items():
                if name not in job.void[origin.location]:
                    merged.setdefault(name, {}).setdefault(origin, []).extend(runs)
    return merged
