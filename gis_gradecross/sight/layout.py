"""The road and the track of one crossing, carried on as far as a driver must look."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely.ops import substring

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.limits import TRACK_SPACING_M
from gis_gradecross.core.types import Array, Row
from gis_gradecross.core.units import compass
from gis_gradecross.terrain.frame import Frame

FARTHEST_M = 2500.0
"""Along the track."""
ROAD_REACH_M = 400.0
"""Along the road: more than any driver needs to stop."""
LEAST_ANGLE_DEG = 10.0
SIDES = (-1, 1)
_BRANCH_M = 6.0
_NEXT_TRACK_M = 10.0


@dataclass(frozen=True)
class Layout:
    """Both frames have their zero at the crossing's point."""

    place: complex
    track: Frame
    """Through the middle of the tracks."""
    road: Frame
    """As far as it was traced."""
    road_width_m: float
    angle_deg: float
    rails_m: float
    """Between the outer rails, square to them."""
    further_tracks_m: float
    """Between the centres of the outer tracks."""
    profile: tuple[Array, Array] | None
    """Stations and heights of the road's centreline."""
    branches: Mapping[int, Sequence[Array]] = field(default_factory=lambda: {-1: [], 1: []})
    """By side: the other ways that were traced from the crossing's point, every metre."""
    mapped: Array = field(default_factory=lambda: np.empty(0, complex))
    """Every metre of the user's roads around the crossing."""
    possible_tracks_m: Sequence[float] = ()
    """Along the road, the stations of tracks that were not counted but may be there."""

    @property
    def traced(self) -> Array:
        """Every metre of the middle of the road and its branches."""
        return np.concatenate([self.road.vertices, *self.branches[-1], *self.branches[1]])

    @property
    def rail_station_m(self) -> float:
        """Along the road, from the middle of the tracks to an outer rail."""
        return float(self.rails_m / 2 / np.sin(np.radians(self.angle_deg)))

    def possibly_wider_m(self, side: int) -> float:
        """Along the road, how much farther out than the outer track the real one may be."""
        outer_m = self.further_tracks_m / 2 / np.sin(np.radians(self.angle_deg))
        return max([0.0, *(side * each - outer_m for each in self.possible_tracks_m)])

    def side_name(self, side: int) -> str:
        """The compass side of the track on which an approach lies."""
        return compass(float(self.road.heading(0.0)) + np.pi * (side < 0))

    def quadrants(self) -> Iterator[tuple[int, int, str]]:
        """Each side of the road's frame and way along the track, and where the driver looks."""
        to_the_left = np.sin(self.track.heading(0.0) - self.road.heading(0.0)) > 0
        for side in SIDES:
            for way in SIDES:
                yield side, way, "left" if (side * way < 0) == to_the_left else "right"


def route_at(
    point: shapely.Point, routes: shapely.STRtree, reach_m: float = FARTHEST_M
) -> shapely.LineString:
    """The nearest route, carried on where the next stretch followed a track beside its own."""
    used = {int(routes.nearest(point))}
    xy = shapely.get_coordinates(routes.geometries[next(iter(used))])
    for _ in SIDES:
        xy = xy[::-1]
        while np.hypot(*xy[-1] - (point.x, point.y)) < reach_m:
            near = routes.query(shapely.Point(xy[-1]), "dwithin", _NEXT_TRACK_M).tolist()
            onward = [
                (number, other)
                for number in sorted(set(near) - used)
                for other in (
                    shapely.get_coordinates(routes.geometries[number])[::w] for w in SIDES
                )
                if np.hypot(*other[0] - xy[-1]) < _NEXT_TRACK_M
                and (other[1] - other[0]) @ (xy[-1] - xy[-2]) > 0
            ]
            if not onward:
                break
            number, other = onward[0]
            used.add(number)
            xy = np.vstack([xy, other[1:] - other[0] + xy[-1]])
    return shapely.LineString(xy)


def track_through(place: complex, routes: shapely.STRtree, reach_m: float) -> Frame:
    """The track on both sides of a crossing, with its zero there."""
    route = route_at(shapely.Point(place.real, place.imag), routes, reach_m)
    return _through(_around(route, place, reach_m), place, smoothing_m=6)


def layout_of(
    crossing: Crossing,
    route: shapely.LineString,
    mapped_roads: Sequence[shapely.LineString],
    rail_offset_m: float,
) -> Layout | None:
    """None for a crossing whose road was not traced."""
    place, fields = complex(crossing.x, crossing.y), crossing.fields
    if not fields.get("angle_deg") or not crossing.details.get("road_surfaces"):
        return None
    angle_deg, tracks = max(float(fields["angle_deg"]), LEAST_ANGLE_DEG), fields.get("tracks", 1)
    lanes = [row for row in crossing.details.get("profiles", []) if _is_through(row)]
    lane = min(lanes, key=lambda lane: abs(lane["offset_m"]), default=None)
    track = _through(_around(route, place, FARTHEST_M), place, smoothing_m=6)
    further_m, profile = (tracks - 1) * TRACK_SPACING_M, None
    if lane:
        road, profile = _traced(lane, place)
        span_m = (lane["last_rail_m"] - lane["first_rail_m"]) * np.sin(np.radians(angle_deg))
        further_m = max(span_m - 2 * rail_offset_m, 0) if tracks > 1 else 0.0
    else:
        road = _straight(crossing.details["road_surfaces"][0]["geometry"], track, angle_deg)
    around = shapely.Point(crossing.x, crossing.y).buffer(ROAD_REACH_M)
    near_roads = shapely.clip_by_rect(np.array(mapped_roads, object), *around.bounds)
    possible = np.array(crossing.possible_tracks, complex)
    return Layout(
        place,
        track,
        road,
        float(fields["road_width_m"]),
        angle_deg,
        float(further_m + 2 * rail_offset_m),
        float(further_m),
        profile,
        _branches(crossing.details.get("movements", []), road, place),
        shapely.get_coordinates(shapely.segmentize(near_roads, 1.0)) @ [1, 1j],
        road.locate(possible.real, possible.imag)[0].tolist(),
    )


def _is_through(row: Row) -> bool:
    return row.get("movement", "through") == "through"


def _branches(movements: Sequence[Row], road: Frame, place: complex) -> dict[int, list[Array]]:
    """The halves of the movements that leave the through road."""
    branches: dict[int, list[Array]] = {side: [] for side in SIDES}
    for movement in movements:
        way = Frame.along(*shapely.get_coordinates(movement["geometry"]).T).vertices
        middle = int(np.abs(way - place).argmin())
        for half in way[middle:], way[middle::-1]:
            station_m, aside_m = road.locate(half.real, half.imag)
            if len(half) > 10 and np.abs(aside_m).max() > _BRANCH_M:
                own = branches[1 if station_m[5] > 0 else -1]
                own += [half] * all(np.abs(other - half[-1]).min() > _BRANCH_M for other in own)
    return branches


def _traced(lane: Row, place: complex) -> tuple[Frame, tuple[Array, Array]]:
    x, y, z = shapely.get_coordinates(lane["geometry"], include_z=True).T
    road = _through(x + 1j * y, place, smoothing_m=3 * (len(x) > 40))
    return road, (np.maximum.accumulate(road.locate(x, y)[0]), z)


def _straight(outline: shapely.Polygon, track: Frame, angle_deg: float) -> Frame:
    """For a road without a profile: of the two lines at its angle, the one within its outline."""
    headings = track.heading(0.0) + np.radians([[angle_deg], [-angle_deg]])
    lines = complex(*track.xy(0.0, 0.0)) + np.exp(1j * headings) * np.arange(-20.0, 21)
    inside = shapely.contains_xy(outline, lines.real, lines.imag).sum(axis=1)
    return Frame(lines[inside.argmax()], -20.0)


def _around(line: shapely.LineString, place: complex, reach_m: float) -> Array:
    at_m = line.project(shapely.Point(place.real, place.imag))
    return shapely.get_coordinates(substring(line, max(at_m - reach_m, 0), at_m + reach_m)) @ [
        1,
        1j,
    ]


def _through(vertices: Array, place: complex, smoothing_m: float = 0.0) -> Frame:
    """The frame parallel to a line that has its zero at a place."""
    frame = Frame.along(vertices.real, vertices.imag, smoothing_m=smoothing_m)
    t = frame.locate(place.real, place.imag)[1]
    frame = Frame.along(*frame.xy(np.arange(frame.end_m + 1), t[0]))
    return Frame(frame.vertices, -float(frame.locate(place.real, place.imag)[0][0]))
