"""A fan of lines of sight, from a driver's eye to ever farther places on the track."""

from dataclasses import dataclass, replace

import numpy as np

from gis_gradecross.core.types import Array, Row
from gis_gradecross.sight.approach import Driver
from gis_gradecross.sight.obstacles import first_bush_m, longest_hidden_m, sort_hits
from gis_gradecross.sight.scenery import Hits, Scenery
from gis_gradecross.sight.solids import STANDING_M
from gis_gradecross.sight.track_level import TrackLevel
from gis_gradecross.terrain.blocks import CELL_M

OBSTRUCTION, UNSEEN, OPEN = "obstruction", "unseen", "open"

_STEP_M = 0.5
"""Along the track."""
_APART_M = 0.7
"""At most between two lines."""
_STRIDE_M = 2.0
_WITHIN_STRIDE = np.array([-3, -1, 1, 3]) / 8
_LONGEST_STEP_M = 6.0
_UNSEEN_M = 2.0
_LOW_M = 1.0
"""A line that all but touches the ground for so long may be cut by it."""
_FIRST_REACH_M = 125.0
_WHOLE_OBSTACLE_M = 25.0
_BESIDE_M = np.arange(0.8, 6.0, 0.8)
"""Lines beside the fan show how large a thing is of which only a corner reaches in."""
_EDGE_SPACINGS = (0.5, 1.4)
"""A solid reaches at most so far past its outermost return: along a side, and at a corner."""
_LIKELY_SHARE, _LEAFY_SHARE = 0.35, 2.0
"""Of that: on average, and for foliage, whose edge lets most pulses through."""
_HIGHEST_TOP_M = 0.04
"""And so far above its highest return."""
_LONGEST_OVER_M = 3.5
"""Even with the edge at its farthest, a view reads no more than this too long."""
_EYE_DOUBT_M = {True: 0.7, False: 0.3}
"""Sideways, by whether the driver is moving. At a stop, only the distance to the rail matters."""
_LEVEL_DOUBT_M = 0.08
_PLACING_SHARE = 0.02
"""Of a view's length: the doubt that comes of placing the track."""


@dataclass(frozen=True)
class View:
    """How far along the track the view is unbroken, and what ends it."""

    available_m: float
    uncertainty_m: float
    ends_at: str
    seen_m: float
    """As far as this, the scan covers all that lies between the eye and the track."""
    hidden_from_m: float | None
    longest_hidden_m: float
    obstacles: Hits

    @property
    def reliable_m(self) -> float:
        return reliable_m(vars(self))


def reliable_m(line: Row) -> float:
    """The view less its uncertainty, which is what `clear` and the allowed speeds go by."""
    return max(min(line["available_m"] - (line["uncertainty_m"] or 0.0), line["seen_m"]), 0.0)


@dataclass(frozen=True)
class _Targets:
    """Places on the track, every `_STEP_M` from the crossing."""

    s: Array
    place: Array
    z: Array


def look(
    track: TrackLevel,
    driver: Driver,
    way: int,
    *,
    target_height_m: float,
    required_m: float,
    farthest_m: float,
) -> View:
    """Look one way along the track: to `required_m` for all obstacles, and on to the first."""
    layout, scenery = track.layout, track.scenery
    end_m = min(way * (layout.track.start_m, layout.track.end_m)[way > 0], farthest_m)
    hits = obstacles = small = Hits.join([])
    if np.isnan(driver.z) or end_m < 1:
        return View(0.0, 0.0, UNSEEN, 0.0, None, 0.0, obstacles)
    s = np.arange(0, end_m + _STEP_M / 2, _STEP_M)
    x, y = layout.track.xy(way * s, 0.0)
    place, rays = x + 1j * y, _spaced(x + 1j * y - driver.place)
    done_m, seen_m, reach_m = -1.0, np.inf, max(required_m + _WHOLE_OBSTACLE_M, _FIRST_REACH_M)
    ending, is_last, doubted_m = None, False, np.inf
    while not is_last:
        near = s <= reach_m + _WHOLE_OBSTACLE_M
        targets = _Targets(s[near], place[near], track.level(way * s[near]) + target_height_m)
        fan = rays[(s[rays] > done_m) & (s[rays] <= reach_m)]
        met, unseen_m, low_m = _cast(scenery, driver, targets, fan)
        hits, seen_m, doubted_m = (
            Hits.join([hits, met]),
            min(seen_m, unseen_m),
            min(doubted_m, low_m),
        )
        done_m, reach_m = min(reach_m, s[-1]), 4 * reach_m
        is_last = done_m == s[-1] or seen_m + _WHOLE_OBSTACLE_M < done_m
        if len(met):
            around = Hits.join([hits, _beside(scenery, driver, targets, hits, done_m)])
            obstacles, small = sort_hits(around, layout, driver)
            ending = _ending(obstacles, driver, targets)
        is_last |= ending is not None and ending[0] < 0.9 * done_m
    if np.isfinite(seen_m):
        seen_m = float(s[rays][max(int(np.searchsorted(s[rays], seen_m)) - 1, 0)])
    seen_m, within_m = float(min(seen_m, done_m)), min(required_m or np.inf, done_m)
    longest_m = longest_hidden_m(Hits.join([obstacles, small]), within_m)
    if not driver.is_moving:
        doubted_m = min(doubted_m, first_bush_m(small, layout, driver))
    doubt_m = max(seen_m - doubted_m, 0.0)
    if ending is None:
        ends_at = OPEN if seen_m > farthest_m - 1 else UNSEEN
        return View(seen_m, doubt_m, ends_at, seen_m, None, longest_m, Hits.join([]))
    hidden_m, uncertainty_m = ending[0], max(ending[1], ending[0] - doubted_m)
    if hidden_m > seen_m + _LONGEST_OVER_M:  # Something nearer may stand where the scan is blind.
        return View(seen_m, doubt_m, UNSEEN, seen_m, hidden_m, longest_m, obstacles)
    return View(hidden_m, uncertainty_m, OBSTRUCTION, seen_m, hidden_m, longest_m, obstacles)


def _spaced(offset: Array) -> Array:
    """Indices of targets whose lines leave no cell out. Far lines nearly coincide, so are few."""
    sideways_m = np.abs(np.diff(np.unwrap(np.angle(offset)))) * np.abs(offset[1:])
    effort = np.r_[0, np.cumsum(np.maximum(sideways_m / _APART_M, _STEP_M / _LONGEST_STEP_M))]
    return np.unique(np.r_[np.unique(effort.astype(int), return_index=True)[1], len(offset) - 1])


def _cast(
    scenery: Scenery, driver: Driver, targets: _Targets, fan: Array
) -> tuple[Hits, float, float]:
    """What the lines meet; the station of the first over unscanned ground; of the first low one."""
    eyes, s = np.full(len(fan), driver.place), targets.s[fan]
    hits, unseen_m, low_m = _along(scenery, eyes, driver.z, targets.place[fan], targets.z[fan], s)
    blind, low = (s[each].min(initial=np.inf) for each in (unseen_m > _UNSEEN_M, low_m >= _LOW_M))
    return hits, float(blind), float(low)


def _beside(scenery: Scenery, driver: Driver, targets: _Targets, hits: Hits, done_m: float) -> Hits:
    """What lies just outside the fan, where its edge meets something. Its station is infinite."""
    offset = targets.place[targets.s <= done_m] - driver.place
    swept = np.unwrap(np.angle(offset / offset[0]))
    edge = np.array([swept.argmin(), swept.argmax()])
    s = targets.s[edge, None]
    meets = ((hits.station_m <= s + 1) & (hits.last_m >= s - 2 * _LONGEST_STEP_M)).any(axis=1)
    edge, aside_m = edge[meets].repeat(len(_BESIDE_M)), np.outer([-1, 1], _BESIDE_M)[meets].ravel()
    shift = aside_m * 1j * offset[edge] / np.abs(offset[edge])
    eye, target, station_m = driver.place + shift, targets.place[edge] + shift, np.inf + edge
    return _along(scenery, eye, driver.z, target, targets.z[edge], station_m)[0]


def _along(
    scenery: Scenery, eye: Array, eye_z: float, target: Array, target_z: Array, station_m: Array
) -> tuple[Hits, Array, Array]:
    """What lines meet, and how much of each passes over unscanned ground, and grazes the ground."""
    if not len(target):
        return Hits.join([]), np.empty(0), np.empty(0)
    count = (np.abs(target - eye) / _STRIDE_M).astype(int) + 1
    starts, line = np.cumsum(count) - count, np.repeat(np.arange(len(count)), count)
    origin = np.array([eye.real, eye.imag, np.full(len(eye), eye_z - _HIGHEST_TOP_M)])
    stride = np.array([(target - eye).real, (target - eye).imag, target_z - eye_z]) / count
    stride = stride.repeat(count, axis=1)
    middle = origin.repeat(count, axis=1) + (np.arange(len(line)) - starts[line] + 0.5) * stride
    # Most of a line passes over open ground, so only some strides are looked at closely.
    lowest_z = middle[2] - np.abs(stride[2]) / 2 - _LEVEL_DOUBT_M
    is_near, seen = scenery.screen(middle[0], middle[1], lowest_z)
    near = np.flatnonzero(is_near)
    x, y, z = (middle[:, near, None] + stride[:, near, None] * _WITHIN_STRIDE).reshape(3, -1)
    sampled = line[near].repeat(len(_WITHIN_STRIDE))
    hits = scenery.probe(x, y, z, station_m[sampled])
    is_low = z < scenery.ground(x + 1j * y, where_seen=True) + _LEVEL_DOUBT_M
    low_m = np.bincount(sampled, is_low, len(count)) * _STRIDE_M / len(_WITHIN_STRIDE)
    hits = replace(hits, cut_m=hits.cut_m - _HIGHEST_TOP_M)
    return hits, np.add.reduceat(~seen, starts, dtype=int) * _STRIDE_M, low_m


def _ending(obstacles: Hits, driver: Driver, targets: _Targets) -> tuple[float, float] | None:
    """Where the first obstacle hides the track, and the uncertainty of that.

    Its edge lies somewhere past its outermost returns. Where that doubt moves the end of the view
    little, the likely edge is taken; at a grazing angle, the farthest.
    """
    first_m = obstacles.station_m.min(initial=np.inf)
    if np.isinf(first_m):
        return None
    first = obstacles.take(obstacles.station_m <= 1.05 * first_m + _LONGEST_STEP_M)
    first = first.take(np.argsort(first.station_m, kind="stable")[:200])
    near = np.flatnonzero((targets.s > 0.5 * first_m - 10) & (targets.s < 1.3 * first_m + 20))
    near = near[:: 1 + len(near) // 250]
    s, ray = targets.s[near], targets.place[near] - driver.place
    # Along each line as a share of its length, and square to it in metres.
    local = (first.place[:, None] - driver.place) * (1 / ray)
    aside_spacings = np.abs(local.imag) * np.abs(ray) / first.spacing_m[:, None]
    cut_m = first.top[:, None] - driver.z - local.real * (targets.z[near] - driver.z)
    aside_spacings[(local.real < 0) | (local.real > 1)] = np.inf

    def hidden_from_m(edge_spacings: Array | float, top_m: float) -> float:
        hidden = ((aside_spacings <= edge_spacings) & (cut_m > -top_m)).any(axis=0)
        return float(s[hidden].min(initial=np.inf))

    # Where many returns crowd along the line, the outermost of them is close to the edge.
    depths = np.sort(aside_spacings[:, np.abs(s - first_m).argmin()])
    crowded = len(depths) > 7 and np.isfinite(depths[7])
    least, most = _EDGE_SPACINGS
    least = min(least + 1.2 * (np.median(first.spacing_m) - CELL_M), most)  # Few can crowd by luck.
    edge = np.clip(depths[7] - depths[0] if crowded else most, least, most)
    # The ground has no edge past its returns.
    edge = np.where(first.height_m[:, None] < STANDING_M, least, edge)
    earliest_m = hidden_from_m(edge, _HIGHEST_TOP_M)
    if np.isinf(earliest_m):
        rest = obstacles.take(obstacles.station_m > first.station_m.max())
        return _ending(rest, driver, targets)
    likely_m = hidden_from_m(_LIKELY_SHARE * edge, 0.0)
    eye_spacings = _EYE_DOUBT_M[driver.is_moving] * (1 - local.real) / first.spacing_m[:, None]
    hidden_m = min(
        likely_m, hidden_from_m(edge + eye_spacings / 2, _HIGHEST_TOP_M) + _LONGEST_OVER_M
    )
    soonest_m = hidden_from_m(_LEAFY_SHARE * edge + eye_spacings, _LEVEL_DOUBT_M)
    # It is surely hidden once the line has swept past a return that stands above it.
    is_past = (local.imag * local.imag[:, :1] <= 0) & np.isfinite(aside_spacings)
    latest_m = s[(is_past & (cut_m > _LEVEL_DOUBT_M)).any(axis=0)].min(initial=np.inf)
    if np.isinf(latest_m):  # The line may just as well pass it, and go on to something higher.
        higher_m = obstacles.station_m[
            (obstacles.cut_m > _LEVEL_DOUBT_M) & (obstacles.station_m > s[-1])
        ]
        latest_m = higher_m.min(initial=targets.s[-1])
    doubt_m = max(hidden_m - soonest_m, latest_m - hidden_m)
    return hidden_m, float(np.hypot(doubt_m, _STEP_M + _PLACING_SHARE * hidden_m))
