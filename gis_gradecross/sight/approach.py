"""Following a road out from the crossing, as far as a driver needs to stop."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from gis_gradecross.core.types import Array
from gis_gradecross.sight.carriageway import Carriageway
from gis_gradecross.sight.layout import SIDES, Layout
from gis_gradecross.sight.scenery import Scenery
from gis_gradecross.sight.side_roads import side_roads
from gis_gradecross.terrain.frame import Frame

LOOK_AHEAD_M = 10.0
"""The search goes this far past the driver, so that a bend just there is taken."""
_TRUSTED_M = (8.0, 22.0)
"""From the rail: the least and the most of a traced road that is taken as it is."""
_DOUBTED_M = 8.0
"""The end of a trace is its weakest part."""
_STEP_M = 2.5
_TURNS = np.radians([0, -2, 2, -5, 5, -10, 10, -18, 18, -30, 30])
_TURN_COST = 4.0
"""In log-odds, for each radian: a road goes straight on unless the ground says otherwise."""
_CHANGE_COST = 3.0
"""Likewise for each change of curvature, so that a bend goes on bending."""
_KEPT = 80
_SECTION_ODDS, _LEAST_LIKENESS = 5.0, 0.45
"""For a cross-section like those before it. Open land reaches that correlation by chance."""
_FORGETTING = 0.15
_LEAST_ODDS = 0.25
_FAINT_ODDS, _STRAY = 0.5, 0.3
"""Where a road shows less, its course may stray sideways by that share of the way."""
_COASTED_M = 12.0
"""A road that fades is taken to go on so far, unless the ground speaks against it."""
_AGAINST_ODDS = -0.8
_JUNCTION_TURN = np.radians(55)
_SHARP_TURN, _CORNER_M = np.radians(27), 10
"""A road that turns so far within so many metres has a corner, and not a bend."""
_LEAST_RADIUS_M = 7.0
"""Of a car's turn."""
_ROUNDINGS = 150
_MOUTH_M = 6
_PARTED_M = 1.5
_SIDE_ROAD_M = (6.0, 60.0)
"""From the rail. A driver who turns in farther out has slowed, and decides on the through road."""
_LEAST_SIDE_ROAD_M = 15.0
"""Beyond its mouth. What ends sooner is a driveway or a yard."""


@dataclass(frozen=True, eq=False)
class Approach:
    """The middle of one way to the rails. Its frame starts at the crossing's point."""

    side: int
    frame: Frame
    followed_m: float
    """The station up to which it is known to be road."""
    doubts_m: Array = field(default_factory=lambda: np.zeros(1))
    """For each metre, how far to one side the real road may be."""
    is_sure: bool = True
    """If not, it may be no road at all: it can keep a view from being clear, but not block it."""

    def doubt_m(self, station_m: float) -> float:
        return float(self.doubts_m.take(int(station_m), mode="clip"))

    def place(self, station_m: float) -> complex:
        return complex(*self.frame.xy(station_m, 0.0))

    @cached_property
    def vertices(self) -> Array:
        """Every metre, as far as it was followed."""
        return self.frame.vertices[: int(self.followed_m) + 1]

    def distance_m(self, places: Array, at_most_m: float) -> Array:
        """From its middle; infinite beyond `at_most_m`."""
        return self._tree.query(np.c_[places.real, places.imag], distance_upper_bound=at_most_m)[0]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.c_[self.vertices.real, self.vertices.imag])


@dataclass(frozen=True)
class Driver:
    """An eye above an approach."""

    approach: Approach
    place: complex
    z: float
    is_moving: bool


def follow_approaches(layout: Layout, scenery: Scenery, reach_m: float) -> list[Approach]:
    """On each side the through road, and then each road that joins it within `reach_m`."""
    ground = Carriageway.around(layout, scenery, reach_m + LOOK_AHEAD_M)
    approaches: list[Approach] = []
    for side in SIDES:
        traced_m = side * (layout.road.start_m, layout.road.end_m)[side > 0] - layout.rail_station_m
        start_m = layout.rail_station_m + np.clip(traced_m - _DOUBTED_M, *_TRUSTED_M)
        x, y = layout.road.xy(side * np.linspace(0, start_m, int(start_m) + 1), 0.0)
        own = [_onward(ground, side, x + 1j * y, reach_m)]
        for branch in layout.branches[side]:
            # A traced turn cuts across a wide road, so only its start is taken as it is.
            end = min(int(reach_m) + 1, _parting(branch, own[0], ground.width_m / 2) + _MOUTH_M)
            _add(own, _onward(ground, side, branch[:end], reach_m), ground.width_m)
        for known, is_plain in list(_ways_in(ground, own, layout.rail_station_m, reach_m)):
            other = _onward(ground, side, known, reach_m)
            goes_on = other.followed_m >= min(reach_m, len(known) + _LEAST_SIDE_ROAD_M)
            if goes_on or other.followed_m > len(known):
                _add(own, replace(other, is_sure=is_plain and goes_on), ground.width_m)
        # At a T, the search may have run straight on into the field for a few steps.
        if sum(_ends_beside(own[0], other, reach_m) for other in own[1:] if other.is_sure) > 1:
            del own[0]
        approaches += own
    return approaches


def _add(approaches: list[Approach], other: Approach, width_m: float) -> None:
    if all(np.abs(each.vertices - other.vertices[-1]).min() > width_m for each in approaches):
        approaches.append(other)


def _ends_beside(stub: Approach, other: Approach, reach_m: float) -> bool:
    apart_m = np.abs(other.vertices - stub.vertices[-1]).min()
    return stub.followed_m < reach_m and bool(apart_m < _COASTED_M + 2 * _STEP_M)


def _ways_in(
    ground: Carriageway, found: list[Approach], rail_m: float, reach_m: float
) -> Iterator[tuple[Array, bool]]:
    """From the crossing into each road that leaves the through one, and whether that is plain."""
    through, known = found[0].vertices, np.concatenate([each.vertices for each in found])
    # Where the through road does not go on, every driver has to turn.
    heading = np.unwrap(np.angle(np.diff(through)))
    farthest_m = np.inf if np.ptp(heading) > _JUNCTION_TURN else rail_m + _SIDE_ROAD_M[1]
    stations = np.arange(rail_m + _SIDE_ROAD_M[0], len(through), 2).astype(int)
    ends = found[0].followed_m < reach_m
    yield from ((way, True) for way in _other_arm(through, heading))
    for junction, out, is_plain in side_roads(ground, through, stations, known, ends=ends):
        way = np.r_[through[: junction - 2], out]
        way = _drivable(Frame.along(way.real, way.imag, smoothing_m=2)).vertices
        if _parting(way, found[0], _PARTED_M) < farthest_m:
            yield way, is_plain


def _parting(way: Array, through: Approach, by_m: float) -> int:
    """The station at which one way has left another."""
    return int(np.r_[np.isinf(through.distance_m(way, by_m)), True].argmax())


def _other_arm(through: Array, heading: Array) -> Iterator[Array]:
    """A road that turns sharply may have come to a T, and taken one arm of it."""
    turned = np.abs(heading[_CORNER_M:] - heading[:-_CORNER_M])
    if turned.max(initial=0) < _SHARP_TURN:
        return
    before = int(turned.argmax())
    after = min(before + _CORNER_M + 4, len(heading) - 1)
    stem, arm = np.exp(1j * heading[[max(before - 4, 0), after]])
    if abs((stem / arm).imag) < 0.25:
        return
    junction = (
        through[before] + stem * ((through[after] - through[before]) / arm).imag / (stem / arm).imag
    )
    way = np.r_[through[: max(before - 4, 2)], junction, junction - arm * _CORNER_M]
    yield Frame.along(way.real, way.imag, smoothing_m=2).vertices


def _onward(ground: Carriageway, side: int, known: Array, reach_m: float) -> Approach:
    """Carry a known piece of road on, and find where it can no longer be told from the land."""
    known_m = float(np.abs(np.diff(known)).sum())
    steps = max(int(np.ceil((reach_m + LOOK_AHEAD_M - known_m) / _STEP_M)), 1)
    path, odds = _best_path(ground, known, steps)
    is_scanned = ground.is_scanned(path)
    sure = int(np.argmax(np.r_[0, np.cumsum(odds - _LEAST_ODDS)]))
    coast = slice(sure, sure + round(_COASTED_M / _STEP_M))
    sure += int(np.cumprod((odds[coast] > _AGAINST_ODDS) & is_scanned[coast]).sum())
    whole = np.r_[known, path]
    frame = _drivable(Frame.along(whole.real, whole.imag, smoothing_m=1.5))
    last = whole[len(known) + sure - 1]
    followed_m = float(np.abs(frame.vertices - last).argmin())
    return Approach(side, frame, followed_m, _doubts_m(ground, frame.vertices, known_m))


def _doubts_m(ground: Carriageway, line: Array, known_m: float) -> Array:
    """Where a road does not show it may be anywhere across its width, and strays ever farther."""
    is_faint = ground.odds_at(line) < _FAINT_ODDS
    strayed_m = _STRAY * np.cumsum(is_faint & (np.arange(len(line)) > known_m))
    return np.maximum(strayed_m, is_faint * (ground.width_m / 2 + 1))


def _drivable(frame: Frame) -> Frame:
    """A driver cuts a sharp corner, and so is farther out than its centrelines would say."""
    line = frame.vertices.copy()
    for _ in range(_ROUNDINGS):
        bend = line[:-2] + line[2:] - 2 * line[1:-1]
        step_m = np.abs(line[2:] - line[:-2]) / 2
        excess = 1 - step_m**2 / (_LEAST_RADIUS_M * np.abs(bend) + 1e-9)
        if excess.max() < 0.05:
            break
        line[1:-1] += bend / 2 * (excess > 0)
        line = Frame.along(line.real, line.imag).vertices
    return Frame(line[: len(frame.vertices)])


def _best_path(ground: Carriageway, known: Array, steps: int) -> tuple[Array, Array]:
    """A beam search for the smoothest course that stays on road, and the odds at each step.

    Each course remembers its cross-section, since a road keeps its camber, kerbs and ditches.
    """
    start, heading = known[-1], np.angle(known[-1] - known[-5])
    place, bearing, cost, turn = np.array([start]), np.array([heading]), np.zeros(1), np.zeros(1)
    section = ground.sections(known[-4:], bearing.repeat(4)).mean(axis=0, keepdims=True)
    history = []
    for _ in range(steps):
        bearings = (bearing[:, None] + _TURNS).ravel()
        places = place.repeat(len(_TURNS)) + _STEP_M * np.exp(1j * bearings)
        steering = _TURN_COST * np.abs(_TURNS) + _CHANGE_COST * np.abs(_TURNS - turn[:, None])
        costs, odds = (cost[:, None] + steering).ravel(), ground.odds_at(places)
        costs[np.abs(bearings - heading) > 0.8 * np.pi] = np.inf
        order = np.argsort(costs + np.logaddexp(0, 1 - odds), kind="stable")
        # Of courses that have come to the same place and heading, only the best goes on.
        state = np.round(1.5 * (places[order] - start)) + np.round(bearings[order] * 20) * 4096
        kept = order[np.sort(np.unique(state, return_index=True)[1])[:_KEPT]]
        parent, choice = np.divmod(kept, len(_TURNS))
        place, bearing, turn = places[kept], bearings[kept], _TURNS[choice]
        here, section = ground.sections(place, bearing), section[parent]
        likeness = np.sum(here * section, axis=1) / (np.linalg.norm(section, axis=1) + 0.1)
        likeness *= ground.is_scanned(place)
        odds = odds[kept] + _SECTION_ODDS * np.maximum(likeness - _LEAST_LIKENESS, -0.05)
        cost = costs[kept] + np.logaddexp(0, 1 - odds)
        section = section + _FORGETTING * (here - section)
        history.append((place, odds, parent))
    path, at = [], int(cost.argmin())
    for place, odds, parent in reversed(history):
        path.append((place[at], odds[at]))
        at = parent[at]
    places, odds = np.array(path[::-1]).T
    return places, odds.real
