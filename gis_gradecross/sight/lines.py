"""The eight sight lines of a crossing: where each driver is, and what they see from there."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import shapely
from scipy import ndimage

from gis_gradecross.core.types import Array, Row
from gis_gradecross.sight.approach import LOOK_AHEAD_M, Approach, Driver, follow_approaches
from gis_gradecross.sight.layout import FARTHEST_M, Layout
from gis_gradecross.sight.obstacles import outlines, surely_hidden_m
from gis_gradecross.sight.required import APPROACH, STOPPED
from gis_gradecross.sight.scenery import Hits, Scenery
from gis_gradecross.sight.status import (
    CLEAR,
    SAME_EYE_M,
    TRIED_ROAD_KMH,
    Requirement,
    SightConditions,
)
from gis_gradecross.sight.track_level import TrackLevel
from gis_gradecross.sight.views import OBSTRUCTION, look, reliable_m

LOOKED_M = 500.0
"""The view is followed this far, or past what is required if that is more."""
_SHOWN_ROAD_KMH = 30.0
"""Of the road speeds that are tried, the line of this one is kept: most scans reach its driver."""
_PLANNED_GRADE_PERCENT = {APPROACH: -6.0, STOPPED: 4.0}
"""Ground is read before the grades are known, and for these."""
_TRUCK_M = 20.0
_UNDER_EYE = np.array([0, 1, 1j, -1, -1j])
_ACROSS_M = np.array([-1.5, 0.0, 1.5])


def sight_area(layout: Layout, conditions: SightConditions) -> shapely.Geometry:
    """All the ground that the lines of a crossing can pass over, wherever its road turns."""
    requirement = Requirement(conditions, layout.angle_deg, layout.further_tracks_m)
    fans = []
    for road_kmh in 0.0, *_road_speeds(conditions):
        wanted = requirement.need(road_kmh, _PLANNED_GRADE_PERCENT[_case(road_kmh)])
        farthest_m = _farthest_m((conditions.options.train_speed_kmh or 0) * wanted.m_per_kmh)
        eyes = shapely.Point(layout.place.real, layout.place.imag).buffer(
            layout.rail_station_m + wanted.eye_m, quad_segs=3
        )
        for end_m in layout.track.start_m, layout.track.end_m:
            track = layout.track.line(0, np.clip(end_m, -farthest_m, farthest_m), 40)
            fans.append(shapely.GeometryCollection([eyes, track]).convex_hull)
    return shapely.union_all(fans).buffer(LOOK_AHEAD_M, quad_segs=2)


def sight_lines(
    layout: Layout, scenery: Scenery, conditions: SightConditions, *, bare_terrain: bool = False
) -> dict[str, list[Row]]:
    """A crossing's rows of `sight_lines`, `approaches` and `obstructions`."""
    requirement = Requirement(conditions, layout.angle_deg, layout.further_tracks_m)
    speeds = _road_speeds(conditions)
    eye_m = requirement.need(max(speeds), _PLANNED_GRADE_PERCENT[APPROACH]).eye_m
    ways = follow_approaches(layout, scenery, layout.rail_station_m + eye_m)
    approaches, possible = ([way for way in ways if way.is_sure == sure] for sure in (True, False))
    views = _Views(layout, scenery, requirement, possible, bare_terrain=bare_terrain)
    lines, in_the_way = [], []
    for case in APPROACH, STOPPED:
        for side, way, looking in layout.quadrants():
            own = [approach for approach in approaches if approach.side == side]
            if case == STOPPED:
                line, obstacles = views.worst(own[:1], way, 0.0)
            elif conditions.options.road_speed_kmh:
                line, obstacles = views.worst(own, way, speeds[0])
            else:
                line, obstacles = views.at_each_speed(own, way, speeds)
            line |= {"approach": layout.side_name(side), "looking": looking}
            lines.append(line | requirement.judge(line))
            hidden_m, required_m = line["hidden_from_m"], lines[-1]["required_m"] or 0
            if hidden_m is not None and lines[-1]["status"] != CLEAR:
                in_the_way.append(
                    obstacles.take(obstacles.station_m <= max(required_m, hidden_m + 15))
                )
    return {
        "sight_lines": lines,
        "approaches": [_approach_row(layout, approach) for approach in approaches],
        "obstructions": list(outlines(Hits.join(in_the_way))),
    }


def _case(road_kmh: float) -> str:
    return APPROACH if road_kmh else STOPPED


def _road_speeds(conditions: SightConditions) -> Sequence[float]:
    """The known one, or those to try. Without a train speed there is no fastest one to look for."""
    options = conditions.options
    if options.road_speed_kmh:
        return [options.road_speed_kmh]
    return TRIED_ROAD_KMH if options.train_speed_kmh else [_SHOWN_ROAD_KMH]


def _farthest_m(required_m: float) -> float:
    return min(max(1.1 * required_m, LOOKED_M), FARTHEST_M)


def _approach_row(layout: Layout, approach: Approach) -> Row:
    return {
        "approach": layout.side_name(approach.side),
        "followed_m": approach.followed_m - layout.rail_station_m,
        "geometry": approach.frame.line(0, approach.followed_m, 2.0).simplify(0.1),
    }


class _Views:
    """Measures the views of one crossing, each as a row and what stands in its way."""

    def __init__(
        self,
        layout: Layout,
        scenery: Scenery,
        requirement: Requirement,
        possible_ways: Sequence[Approach],
        *,
        bare_terrain: bool,
    ) -> None:
        self._possible_ways = possible_ways
        self.layout, self.scenery, self.requirement = layout, scenery, requirement
        self.bare_terrain, self._track = bare_terrain, TrackLevel(layout, scenery)
        self._driver, self._ground_under = cache(self._place_driver), cache(self._seen_ground)

    def worst(self, approaches: list[Approach], way: int, road_kmh: float) -> tuple[Row, Hits]:
        """Of the ways into a junction, the one that decides, with what is in the way of any."""
        measured = [self._measure(approach, way, road_kmh) for approach in approaches]
        line = min((line for line, _ in measured), key=lambda line: self._rank(line, road_kmh))
        return line, Hits.join([obstacles for _, obstacles in measured])

    def at_each_speed(
        self, approaches: list[Approach], way: int, speeds: Sequence[float]
    ) -> tuple[Row, Hits]:
        """One line, with the train speed that the view is enough for at each road speed."""
        followed_m = min(each.followed_m for each in approaches) - self.layout.rail_station_m
        reached = [kmh for kmh in speeds if self.requirement.need(kmh).eye_m <= followed_m]
        by_speed = {kmh: self.worst(approaches, way, kmh) for kmh in reached or TRIED_ROAD_KMH[:1]}
        tried = [
            (kmh, reliable_m(line) // wanted.m_per_kmh)
            for kmh, (line, _) in by_speed.items()
            if (wanted := self.requirement.need(kmh, line["grade_percent"])).eye_m <= followed_m
            and line["seen_m"]
        ]
        line, obstacles = by_speed[max(kmh for kmh in by_speed if kmh <= _SHOWN_ROAD_KMH)]
        return line | {"speeds_tried": json.dumps(tried)}, obstacles

    def _rank(self, line: Row, road_kmh: float) -> tuple[int, float]:
        """A view that is known to fall short comes first, then one that was not reached."""
        wanted = self.requirement.need(road_kmh, line["grade_percent"])
        train_kmh = self.requirement.conditions.options.train_speed_kmh or np.inf
        hidden_m = line["hidden_from_m"]
        if hidden_m is not None and (hidden_kmh := hidden_m / wanted.m_per_kmh) < train_kmh:
            return 0, hidden_kmh
        return 1 + (not line["road_lost"]), reliable_m(line) / wanted.m_per_kmh

    def _place_driver(self, approach: Approach, road_kmh: float) -> tuple[Driver, Row]:
        """At the stopping distance, or where the road was lost; and the fields that say so."""
        rail_m, options = self.layout.rail_station_m, self.requirement.conditions.options
        grade_percent = self._grade_percent(approach, road_kmh)
        wanted_m = self.requirement.need(road_kmh, grade_percent).eye_m
        eye_m = min(wanted_m, approach.followed_m - rail_m) if road_kmh else wanted_m
        eye_z = self._levels(approach, np.array([rail_m + eye_m]))[0] + options.eye_height_m
        return Driver(approach, approach.place(rail_m + eye_m), eye_z, is_moving=road_kmh > 0), {
            "eye_m": eye_m,
            "road_lost": bool(eye_m < wanted_m - SAME_EYE_M),
            "grade_percent": grade_percent,
        }

    def _measure(self, approach: Approach, way: int, road_kmh: float) -> tuple[Row, Hits]:
        layout, options = self.layout, self.requirement.conditions.options
        driver, placing = self._driver(approach, road_kmh)
        wanted = self.requirement.need(road_kmh, placing["grade_percent"])
        required_m = (options.train_speed_kmh or 0.0) * wanted.m_per_kmh
        view_of = partial(
            look,
            self._track,
            way=way,
            target_height_m=options.target_height_m,
            required_m=required_m,
            farthest_m=_farthest_m(required_m),
        )
        view = view_of(driver)
        if view.reliable_m >= required_m:
            ways = [each for each in self._possible_ways if each.side == approach.side]
            others = [self._driver(each, road_kmh)[0] for each in ways if road_kmh]
            for other in map(view_of, others + self._misplaced(driver, placing["eye_m"])):
                doubt_m = max(view.uncertainty_m, view.available_m - other.reliable_m)
                view = replace(view, uncertainty_m=doubt_m)
        if self.bare_terrain and view.hidden_from_m is not None:
            # All that bare ground can show is where the view ends at the latest.
            view = replace(view, available_m=view.hidden_from_m, ends_at=OBSTRUCTION)
        end = layout.track.xy(way * view.available_m, 0.0)
        return placing | {
            "case": _case(road_kmh),
            "available_m": view.available_m,
            "uncertainty_m": view.uncertainty_m,
            "ends_at": view.ends_at,
            "hidden_from_m": view.hidden_from_m,
            "surely_hidden_m": surely_hidden_m(view.obstacles),
            "longest_hidden_m": view.longest_hidden_m,
            "seen_m": view.seen_m,
            "further_tracks_m": layout.further_tracks_m,
            "bare_terrain": self.bare_terrain,
            "speeds_tried": None,
            "geometry": shapely.LineString([(driver.place.real, driver.place.imag), end]),
        }, view.obstacles

    def _misplaced(self, driver: Driver, eye_m: float) -> list[Driver]:
        """Where else the driver may be: on a faint road, behind a further track, or lower down."""
        if np.isnan(self.scenery.ground(driver.place + _UNDER_EYE, where_seen=True)).all():
            return [replace(driver, z=np.nan)]  # A road in a scan's shadow may be in a cutting.
        station_m, approach = self.layout.rail_station_m + eye_m, driver.approach
        aside_m, back_m = approach.doubt_m(station_m), self.layout.possibly_wider_m(approach.side)
        shifts = np.array([-1j * aside_m, 1j * aside_m, back_m])
        shifts = shifts[np.abs(shifts) >= SAME_EYE_M]
        # The highest ground across a car's width: a road may run in a cutting, but in no ditch.
        x, y = approach.frame.xy(station_m + shifts.real, shifts.imag + _ACROSS_M[:, None])
        ground = np.fmax.reduce(self.scenery.ground((x + 1j * y).ravel()).reshape(x.shape))
        eye_z = ground + self.requirement.conditions.options.eye_height_m
        places = zip((x + 1j * y)[1], np.nan_to_num(eye_z, nan=driver.z), strict=True)
        return [replace(driver, place=place, z=z) for place, z in places]

    def _grade_percent(self, approach: Approach, road_kmh: float) -> float:
        """Towards the rails, in whole percent: over the braking, or under a truck that waits."""
        stop_m = self.requirement.need(0.0).eye_m
        far_m = self.requirement.need(road_kmh).eye_m if road_kmh else stop_m + _TRUCK_M
        station_m = self.layout.rail_station_m + np.linspace(stop_m - 2, far_m, 9)
        station_m = station_m[station_m <= approach.followed_m]
        level = self._levels(approach, station_m)
        if (known := np.isfinite(level)).sum() < 3:
            return 0.0
        return float(round(-100 * np.polyfit(station_m[known], level[known], 1)[0]))

    def _seen_ground(self, approach: Approach) -> tuple[Array, Array]:
        """Stations and levels. A gap is bridged along the road, which may be on a bank there."""
        station_m = np.arange(approach.frame.end_m + 1)
        x, y = approach.frame.xy(station_m[:, None], np.linspace(-1, 1, 3))
        across = self.scenery.ground((x + 1j * y).ravel(), where_seen=True).reshape(x.shape)
        if not (seen := np.isfinite(across).any(axis=1)).any():
            return station_m, np.full(len(station_m), np.nan)
        return station_m[seen], ndimage.median_filter(np.nanmedian(across[seen], axis=1), 3)

    def _levels(self, approach: Approach, station_m: Array) -> Array:
        """The fitted profile where the approach runs along that, and elsewhere the ground."""
        x, y = approach.frame.xy(station_m, 0.0)
        level = np.interp(station_m, *self._ground_under(approach))
        if self.layout.profile is None:
            return level
        along_m, aside_m = self.layout.road.locate(x, y)
        fitted = np.interp(along_m, *self.layout.profile, left=np.nan, right=np.nan)
        return np.where(np.isfinite(fitted) & (np.abs(aside_m) < 1.5), fitted, level)
