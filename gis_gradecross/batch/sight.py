"""The last pass of a run: sight lines and assets, once the crossings and their speeds are known."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely

from gis_gradecross.arrays import Array
from gis_gradecross.batch.job import Advance, Job
from gis_gradecross.batch.looking import Outlook, look_around
from gis_gradecross.batch.spill import MASK_REACH_M, Share
from gis_gradecross.batch.surveys import Holdings
from gis_gradecross.errors import InputError
from gis_gradecross.findings import Crossing, Row
from gis_gradecross.read.crs import reproject
from gis_gradecross.read.elevation import Elevation
from gis_gradecross.read.las import Copc
from gis_gradecross.read.scan import Piece, Scan
from gis_gradecross.sight.layout import layout_of, route_at
from gis_gradecross.sight.lines import sight_area
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.store.results import Results
from gis_gradecross.terrain.blocks import BlockId, blocks_under
from gis_gradecross.terrain.routes import chain

LAYERS = ("sight_lines", "obstructions", "assets", "warning_devices")

_GROUP_M = 2048
"""Crossings in one square of this size are one task, and share the reduction of their blocks."""
_CROSSING_S = 0.1


def with_surroundings(
    results: Results,
    job: Job,
    crossings: Mapping[str, Crossing],
    options: Mapping[str, SightOptions],
    advance: Advance,
) -> Results:
    """Add the layers of sight lines and assets, for crossings and their options by id."""
    outlooks = list(
        outlooks_of(results, job.plan.roads, job.grids.settings.rail_offset_m, crossings, options)
    )
    areas = [outlook.area for outlook in outlooks]
    sources = job.beyond, job.blocks
    surfaces: dict[BlockId, Holdings] = {}
    if outlooks:
        outer = _outside_corridor(job, areas)
        job.read(list(_unread(job, job.plan.boxes, outer)), job.beyond, job.beyond)
        job.read(list(_unread(job, job.plan.surfaces, areas, again=True)), surfaces, {})
    groups = defaultdict(list)
    for outlook in outlooks:
        place = outlook.layout.place
        groups[place.real // _GROUP_M, place.imag // _GROUP_M].append(outlook)
    tasks = []
    for group in groups.values():
        under = sorted({name for outlook in group for name in blocks_under(outlook.area)})
        held = _holdings(under, sources), _holdings(under, [surfaces])
        recipe = pickle.dumps(group), held
        tasks.append(job.task(recipe, len(group) * _CROSSING_S, look_around, group, *held))
    failures = job.workers.run(tasks, advance)
    layers: dict[str, list[Row]] = {name: [] for name in LAYERS}
    for task, group in zip(tasks, groups.values(), strict=True):
        if task.entry in failures:
            place = group[0].layout.place
            job.failed("sight lines", (place.real, place.imag), failures[task.entry])
            continue
        for name, rows in task.result().items():
            layers[name] += rows
    return with_sight_rows(results, layers)


def with_sight_rows(results: Results, layers: Mapping[str, list[Row]]) -> Results:
    """The results with every layer of sight lines and assets, empty where there are no rows."""
    added = results.with_layers(**{name: layers.get(name, []) for name in LAYERS})
    return results.with_layers(**{name: added[name].round(2) for name in LAYERS})


def outlooks_of(
    results: Results,
    road_lines: Array,
    rail_offset_m: float,
    crossings: Mapping[str, Crossing],
    options: Mapping[str, SightOptions],
) -> Iterator[Outlook]:
    """Each crossing whose road was traced, laid out along the whole track."""
    if not crossings:
        return
    routes = shapely.STRtree(chain(results["track"].geometry.to_numpy()))
    roads = shapely.STRtree(road_lines)
    for crossing_id, crossing in crossings.items():
        point = shapely.Point(crossing.x, crossing.y)
        layout = layout_of(
            crossing,
            route_at(point, routes),
            list(roads.geometries[np.sort(roads.query(point, "dwithin", 20))]),
            rail_offset_m,
        )
        if layout:
            own = options[crossing_id]
            yield Outlook(crossing_id, layout, own, sight_area(layout, own))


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
) -> Iterator[Share]:
    """The pieces that reach into the areas. What the first pass decoded is not decoded twice."""
    crs, index = job.grids.crs, shapely.STRtree(shapely.get_parts(np.array(areas, object)))
    done: dict[Scan, list[Piece]] = defaultdict(list)
    for share in [] if again else job.plan.shares:
        done[share.scan].append(share.piece)
    for scan, box in boxes.items():
        near = index.geometries[np.sort(index.query(box, "intersects"))]
        if not len(near) or scan.name in job.problems:
            continue
        try:
            pieces = scan.pieces(reproject(near, crs, scan.frame.crs))
        except InputError as error:
            job.problems[scan.name] = str(error)
            continue
        for piece in _less(pieces, done[scan], divisible=isinstance(scan, Elevation | Copc)):
            yield Share(scan, piece, tuple(near), crs)


def _less(pieces: list[Piece], done: list[Piece], *, divisible: bool) -> Iterator[Piece]:
    """The parts of a `divisible` piece are windows or nodes, which can be read one by one."""
    if divisible:
        read = {part for piece in done for part in piece.parts}
        rest = ((piece, tuple(p for p in piece.parts if p not in read)) for piece in pieces)
        yield from (replace(piece, parts=parts) for piece, parts in rest if parts)
    else:
        read = {repr(piece.parts) for piece in done}
        yield from (p for p in pieces if p.areas != () and repr(p.parts) not in read)


def _holdings(
    names: Iterable[BlockId], sources: Sequence[Mapping[BlockId, Holdings]]
) -> dict[BlockId, Holdings]:
    merged: dict[BlockId, Holdings] = {}
    for name in names:
        for source in sources:
            for origin, runs in source.get(name, {}).items():
                merged.setdefault(name, {}).setdefault(origin, []).extend(runs)
    return merged
