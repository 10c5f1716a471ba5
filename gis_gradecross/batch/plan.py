"""What to read and what to analyse, from the headers and the track alone."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from gis_gradecross.batch.footprints import (
    NothingReadError,
    and_others,
    commonest_crs,
    footprints_of,
    missed,
    none_usable,
    results_crs,
    terrain_near,
)
from gis_gradecross.batch.spill import MASK_REACH_M, ReadTask
from gis_gradecross.batch.units import describe_heights
from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.core.mount import Mount
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.services import Services
from gis_gradecross.core.types import Array
from gis_gradecross.read.crs import Overrides, reproject
from gis_gradecross.read.locations import shown
from gis_gradecross.read.scan import Scan
from gis_gradecross.read.scans import LeftOut, PassedOver, find_scans
from gis_gradecross.read.tracks import Lines, read_lines
from gis_gradecross.sensors.recordings import Drive, is_recording
from gis_gradecross.services.client import Client
from gis_gradecross.services.scans import (
    areas_along,
    check_searchable,
    list_items,
    open_items,
    open_surfaces,
)
from gis_gradecross.track.network import chain, cut, split_trajectory, without_parallels
from gis_gradecross.track.stretch import REACH_M, Stretch

BEYOND_M = 2000.0
"""Of a large network, track farther than this from every scan is left out of the results."""
WHOLE_TRACK_M = 100_000.0
"""A track file no longer than this is reported whole, however little of it was scanned."""

_NO_LINES = np.empty(0, object)


@dataclass(frozen=True)
class Plan:
    """The work of one run."""

    crs: CRS
    track: str
    inputs: dict[str, list[str]]
    """Every scan that was found, read or not, and any surface models."""
    read_tasks: list[ReadTask]
    stretches: list[Stretch]
    gaps: list[Stretch]
    """Where a trajectory is missing."""
    whole_track: bool
    unreadable: dict[str, str]
    """A message for each scan that is left out."""
    boxes: dict[Scan, shapely.Polygon]
    roads: Array
    surfaces: dict[Scan, shapely.Polygon]
    """Surface models, with their bounds near the track as in `boxes`."""
    passed_over: PassedOver
    """Why each other file was not used."""

    @property
    def metadata(self) -> dict[str, Any]:
        """What the results record of the plan."""
        passed_over = [{"file": name, **why.fields()} for name, why in self.passed_over.items()]
        return {
            "whole_track": self.whole_track,
            "passed_over": passed_over,
            "heights": describe_heights(self.boxes),
        }

    def along(self, lines: Array, uncut_m: float = 0.0) -> "Plan":
        """The same reading, with another track. Lines up to `uncut_m` are one stretch each."""
        stretches, _, whole = _stretches(
            lines, self.roads, self.boxes, driven=False, uncut_m=uncut_m
        )
        return replace(self, stretches=stretches, whole_track=whole)


def make_plan(
    given: Sequence[str | Path],
    track: str | Path | None,
    streets: Lines | None,
    overrides: Overrides,
    mount: Mount | None = None,
    surface: Sequence[str | Path] = (),
    services: Services | None = None,
    *,
    other_inputs: Iterable[str | Path] = (),
) -> Plan:
    """Open the headers, lay the track over them, and cut both into units of work.

    With no track, all of every scan is to be read, and there are no stretches yet. The
    `other_inputs` are not named as left out, should they lie among the scans.
    """
    left_out = LeftOut()
    names = find_scans(given, left_out.passed_over)
    drive = _drive(names, track, overrides, mount or Mount())
    rails = drive.lines() if drive else read_lines(track) if track else None
    client, scans = Client(services or Services()), list[Scan]()
    areas = cache(lambda: areas_along(rails) if rails else None)
    for name in filter(is_recording, names):
        with left_out.noting(name):
            assert drive
            scans.append(drive.open(name))
    others = [name for name in names if not is_recording(name)]
    items = list_items(others, areas, client, left_out)
    scans += open_items(items, overrides, client, left_out).values()
    forget_other_inputs(left_out.passed_over, [*other_inputs, *([track] if track else [])])
    if not (scans or left_out.causes):
        raise NothingReadError(
            f"{shown(names[0])}: lists no point cloud or raster along the track."
        )
    if rails is None:
        check_searchable(scans)
    surfaces = open_surfaces(surface, areas, overrides, client)
    plan = plan_scans(scans, rails, streets, overrides, surfaces, left_out)
    return replace(plan, inputs=plan.inputs | {"scans": list(map(shown, names))})


def plan_scans(
    scans: Sequence[Scan],
    rails: Lines | None,
    streets: Lines | None,
    overrides: Overrides,
    surface: Sequence[Scan] = (),
    left_out: LeftOut | None = None,
    crs: CRS | None = None,
) -> Plan:
    """The same for scans and lines that are already open, in `crs` if that is given."""
    left_out = left_out or LeftOut()
    unreadable = left_out.unreadable
    footprints = terrain_near(scans, rails, overrides, left_out)
    surfaces = _surface_models(surface, footprints, rails)
    passed_over = left_out.passed_over
    if spotted := [s for s in scans if passed_over.get(s.name) == Reason("surface_model")]:
        surfaces |= footprints_of(spotted, rails) if rails else {}
    scans_crs = commonest_crs(footprints)
    crs = crs or results_crs(footprints, scans_crs)
    wkt = crs.to_wkt()
    boxes = {scan: reproject(box, scan.frame.crs, wkt)[0] for scan, box in footprints.items()}
    streets = streets or Lines("", _NO_LINES, scans_crs)
    road_lines = reproject(streets.lines, streets.crs or scans_crs, wkt)
    if rails:
        lines = reproject(rails.lines, rails.crs or scans_crs, wkt)
        stretches, gaps, whole = _stretches(lines, road_lines, boxes, driven=rails.driven)
        name, corridor = rails.name, _corridor(stretches)
    else:
        stretches, gaps, whole = [], [], True
        name, corridor = and_others(next(iter(boxes)).name, len(boxes)), None
    read_tasks = _read_tasks(boxes, corridor, wkt, unreadable)
    if not read_tasks:
        raise none_usable(left_out.causes) if left_out.causes else no_points(name)
    left_out.warn()
    _note_assumptions(list(footprints), rails)
    return Plan(
        crs,
        name,
        {"scans": [scan.name for scan in scans]}
        | ({"surface": [s.name for s in surfaces]} if surfaces else {}),
        read_tasks,
        stretches,
        gaps,
        whole,
        unreadable,
        boxes,
        road_lines,
        {scan: reproject(box, scan.frame.crs, wkt)[0] for scan, box in surfaces.items()},
        left_out.passed_over,
    )


def forget_other_inputs(passed_over: PassedOver, inputs: Sequence[str | Path]) -> None:
    """The track may lie among the scans, with the other files of its shapefile."""
    stems = tuple(str(Path(path).absolute().with_suffix("")) + "." for path in inputs)
    for name in list(passed_over):
        if passed_over[name].code == "not_a_scan" and str(Path(name).absolute()).startswith(stems):
            del passed_over[name]


def _drive(
    names: list[str], track: str | Path | None, overrides: Overrides, mount: Mount
) -> Drive | None:
    """The poses, if there are raw recordings to be placed by them."""
    recording = next(filter(is_recording, names), None)
    if recording and not track:
        raise InputError(
            f"{recording}: raw sensor data needs the vehicle's poses. Give them with --track, as "
            "SBET or as CSV with time,x,y,z,roll,pitch,heading."
        )
    return Drive(Path(track), overrides, mount) if recording and track else None


def nothing_read(unreadable: dict[str, str]) -> InputError:
    """The error of a run in which no scan along the track could be read."""
    return none_usable(list(unreadable.values()))


def no_points(track: str | Path) -> InputError:
    """The error of a run whose scans turn out to be empty along the track."""
    return NothingReadError(
        f"{track}: the track misses the scans, which hold no data within {REACH_M:.0f} m of it. "
        "Check that they cover the same place, and their coordinate systems (--crs)."
    )


def _surface_models(
    opened: Sequence[Scan], scans: dict[Scan, Array], rails: Lines | None
) -> dict[Scan, Array]:
    """The footprints of those that are not read anyway. Each must later prove to be one."""
    if not opened:
        return {}
    if rails is None:
        raise InputError(f"{opened[0].name}: a surface model needs the track. Give --track.")
    if not (near := footprints_of(opened, rails)):
        raise missed(opened, rails)
    scanned = {scan.location for scan in scans}
    return {scan: box for scan, box in near.items() if scan.location not in scanned}


def _stretches(
    lines: Array,
    roads: Array,
    boxes: dict[Scan, shapely.Polygon],
    *,
    driven: bool,
    uncut_m: float = 0.0,
) -> tuple[list[Stretch], list[Stretch], bool]:
    """The stretches, the gaps in a trajectory, and whether they are the whole of the track."""
    scanned = shapely.STRtree(list(boxes.values()))

    def near_scans(geometries: Array, reach_m: float) -> Array:
        return np.unique(scanned.query(geometries, "dwithin", reach_m)[0])

    gaps: list[shapely.LineString] = []
    if driven:
        runs, gaps = split_trajectory(shapely.get_coordinates(lines))
        lines = np.array(runs, object)
    short = shapely.length(lines).sum() <= WHOLE_TRACK_M
    reach_m = WHOLE_TRACK_M if short else BEYOND_M
    near = lines[near_scans(lines, reach_m)]
    routes = without_parallels(list(near) if driven else chain(near))
    every = cut(
        routes,
        driven=driven,
        tracks=np.array(routes, object) if driven else near,
        roads=roads[near_scans(roads, 2 * REACH_M)],
        uncut_m=uncut_m,
    )
    stretches = [every[i] for i in near_scans(np.array([s.line for s in every], object), reach_m)]
    missing = [part for gap in gaps for part in _undriven(gap, routes)]
    return stretches, missing, len(near) == len(lines) and len(stretches) == len(every)


def _undriven(gap: shapely.LineString, routes: list[shapely.LineString]) -> list[Stretch]:
    beside = [route for route in routes if shapely.dwithin(route, gap, REACH_M)]
    return [Stretch(part, 0.0, part.length) for part in without_parallels([gap], beside)]


def _corridor(stretches: list[Stretch]) -> shapely.STRtree:
    lines = np.array([stretch.line for stretch in stretches], object)
    reach_m = [stretch.reach_m + MASK_REACH_M - REACH_M for stretch in stretches]
    return shapely.STRtree(shapely.buffer(shapely.simplify(lines, 0.5), reach_m, quad_segs=3))


def _read_tasks(
    boxes: dict[Scan, shapely.Polygon],
    corridor: shapely.STRtree | None,
    crs: str,
    unreadable: dict[str, str],
) -> list[ReadTask]:
    """The pieces of the scans that reach into the corridor; without one, every piece."""
    read_tasks = []
    for scan, box in boxes.items():
        areas = np.array([box])
        if corridor is not None:
            areas = corridor.geometries[np.sort(corridor.query(box, "intersects"))]
        if len(areas):
            try:
                pieces = scan.pieces(reproject(areas, crs, scan.frame.crs))
            except InputError as error:
                unreadable[scan.name] = str(error)
            else:
                for piece in pieces:
                    near = areas if piece.areas is None else areas[list(piece.areas)]
                    read_tasks.append(ReadTask(scan, piece, tuple(near), crs, may_skip=True))
    return read_tasks


def _note_assumptions(scans: list[Scan], rails: Lines | None) -> None:
    in_feet = [scan for scan in scans if scan.frame.z_assumed and scan.frame.z_unit_m != 1]
    if in_feet:
        unit = CRS(in_feet[0].frame.crs).axis_info[0].unit_name
        _note(
            f"{and_others(in_feet[0].name, len(in_feet))}: no unit of height is stated, so "
            f"heights are read in feet, like x and y ({unit}). If that is wrong, give --z-unit."
        )
    datums = {scan.frame.vertical_datum: scan.name for scan in scans if scan.frame.vertical_datum}
    if len(datums) > 1:
        each = " and ".join(f"{datum} ({name})" for datum, name in sorted(datums.items()))
        _note(
            f"The scans are on different vertical datums: {each}. No road is measured across a "
            "step between them. Convert them to one datum to survey the track there."
        )
    if rails and rails.crs is None and not rails.driven:
        _note(f"{rails.name}: no coordinate system is stated, so that of the scans is used.")


def _note(message: str) -> None:
    warnings.warn(message, GradecrossWarning, stacklevel=2)
