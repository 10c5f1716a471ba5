"""A fan of lines of sight, from a driver's eye to ever farther places on the track."""

from dataclasses import dataclass, replace

import numpy as np

from gis_gradecross.core.types import Array, Row
from gis_gradecross.sight.approach import Driver
from gis_gradecross.sight.endings import (
    HIGHEST_TOP_M,
    LEVEL_DOUBT_M,
    LONGEST_OVER_M,
    LONGEST_STEP_M,
    STEP_M,
    Ending,
    Targets,
    ending_of,
)
from gis_gradecross.sight.layout import Layout
from gis_gradecross.sight.obstacles import first_bush_m, longest_hidden_m, sort_hits
from gis_gradecross.sight.scenery import Hits, Scenery
from gis_gradecross.sight.track_level import TrackLevel

OBSTRUCTION, UNSEEN, OPEN = "obstruction", "unseen", "open"

_APART_M = 0.7
"""At most between two lines."""
_STRIDE_M = 2.0
_WITHIN_STRIDE = np.array([-3, -1, 1, 3]) / 8
_UNSEEN_M = 2.0
_LOW_M = 1.0
"""A line that all but touches the ground for so long may be cut by it."""
_UNDER_M = 0.8
"""A scan misses the lowest twigs of a crown, so a line that passes so near beneath may be cut."""
_FIRST_REACH_M = 125.0
_WHOLE_OBSTACLE_M = 25.0
_BESIDE_M = np.arange(0.8, 6.0, 0.8)
"""Lines beside the fan show how large a thing is of which only a corner reaches in."""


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
    hits = overhead = obstacles = small = Hits.join([])
    if np.isnan(driver.z) or end_m < 1:
        return View(0.0, 0.0, UNSEEN, 0.0, None, 0.0, obstacles)
    s = np.arange(0, end_m + STEP_M / 2, STEP_M)
    x, y = layout.track.xy(way * s, 0.0)
    place, rays = x + 1j * y, _spaced(x + 1j * y - driver.place)
    done_m, seen_m, reach_m = -1.0, np.inf, max(required_m + _WHOLE_OBSTACLE_M, _FIRST_REACH_M)
    ending, is_last, doubted_m = Ending(), False, np.inf
    while not is_last:
        near = s <= reach_m + _WHOLE_OBSTACLE_M
        targets = Targets(s[near], place[near], track.level(way * s[near]) + target_height_m)
        fan = rays[(s[rays] > done_m) & (s[rays] <= reach_m)]
        met, above, unseen_m, low_m = _cast(scenery, driver, targets, fan)
        overhead = Hits.join([overhead, above])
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
            ending = ending_of(obstacles, driver, targets)
        is_last |= ending.hidden_m < 0.9 * done_m
    if np.isfinite(seen_m):
        seen_m = float(s[rays][max(int(np.searchsorted(s[rays], seen_m)) - 1, 0)])
    seen_m, within_m = float(min(seen_m, done_m)), min(required_m or np.inf, done_m)
    longest_m = longest_hidden_m(Hits.join([obstacles, small]), within_m)
    doubted_m = min(doubted_m, _first_doubt_m(hits, overhead, small, layout, driver))
    doubted_m = min(doubted_m, ending.grazed_m)
    doubt_m = max(seen_m - doubted_m, 0.0)
    if np.isinf(hidden_m := ending.hidden_m):
        ends_at = OPEN if seen_m > farthest_m - 1 else UNSEEN
        return View(seen_m, doubt_m, ends_at, seen_m, None, longest_m, Hits.join([]))
    uncertainty_m = max(ending.uncertainty_m, hidden_m - doubted_m)
    if hidden_m > seen_m + LONGEST_OVER_M:  # Something nearer may stand where the scan is blind.
        return View(seen_m, doubt_m, UNSEEN, seen_m, hidden_m, longest_m, obstacles)
    return View(hidden_m, uncertainty_m, OBSTRUCTION, seen_m, hidden_m, longest_m, obstacles)


def _first_doubt_m(
    hits: Hits, overhead: Hits, small: Hits, layout: Layout, driver: Driver
) -> float:
    """The station of the first thing that may hide more than its returns show."""
    first_m = np.inf
    if len(overhead):
        crowns, slim = sort_hits(Hits.join([hits, overhead]), layout, driver)
        first_m = crowns.station_m[np.isin(crowns.place, overhead.place)].min(initial=np.inf)
        small = Hits.join([small, slim])
    return float(min(first_m, first_bush_m(small, layout, driver)))


def _spaced(offset: Array) -> Array:
    """Indices of targets whose lines leave no cell out. Far lines nearly coincide, so are few."""
    sideways_m = np.abs(np.diff(np.unwrap(np.angle(offset)))) * np.abs(offset[1:])
    effort = np.r_[0, np.cumsum(np.maximum(sideways_m / _APART_M, STEP_M / LONGEST_STEP_M))]
    return np.unique(np.r_[np.unique(effort.astype(int), return_index=True)[1], len(offset) - 1])


def _cast(
    scenery: Scenery, driver: Driver, targets: Targets, fan: Array
) -> tuple[Hits, Hits, float, float]:
    """What lines meet, and pass just under; the first over unscanned ground, and first low one."""
    if not len(fan):
        return Hits.join([]), Hits.join([]), np.inf, np.inf
    eyes, s = np.full(len(fan), driver.place), targets.s[fan]
    xyz, line, unseen_m = _samples(scenery, eyes, driver.z, targets.place[fan], targets.z[fan])
    hits, above, height_m = scenery.probe_around(*xyz, s[line], _UNDER_M)
    low_m = np.bincount(line, height_m < LEVEL_DOUBT_M, len(s)) * _STRIDE_M / len(_WITHIN_STRIDE)
    blind, low = (s[each].min(initial=np.inf) for each in (unseen_m > _UNSEEN_M, low_m >= _LOW_M))
    return _raised(hits), above, float(blind), float(low)


def _beside(scenery: Scenery, driver: Driver, targets: Targets, hits: Hits, done_m: float) -> Hits:
    """What lies just outside the fan, where its edge meets something. Its station is infinite."""
    offset = targets.place[targets.s <= done_m] - driver.place
    swept = np.unwrap(np.angle(offset / offset[0]))
    edge = np.array([swept.argmin(), swept.argmax()])
    s = targets.s[edge, None]
    meets = ((hits.station_m <= s + 1) & (hits.last_m >= s - 2 * LONGEST_STEP_M)).any(axis=1)
    if not meets.any():
        return Hits.join([])
    edge, aside_m = edge[meets].repeat(len(_BESIDE_M)), np.outer([-1, 1], _BESIDE_M)[meets].ravel()
    shift = aside_m * 1j * offset[edge] / np.abs(offset[edge])
    eye, target = driver.place + shift, targets.place[edge] + shift
    xyz, line, _ = _samples(scenery, eye, driver.z, target, targets.z[edge])
    return _raised(scenery.probe(*xyz, np.full(len(line), np.inf)))


def _raised(hits: Hits) -> Hits:
    """With their heights above the real line, which lies above the samples."""
    return replace(hits, cut_m=hits.cut_m - HIGHEST_TOP_M)


def _samples(
    scenery: Scenery, eye: Array, eye_z: float, target: Array, target_z: Array
) -> tuple[tuple[Array, Array, Array], Array, Array]:
    """Places where lines pass near anything, the line of each, and how much of each is unseen."""
    count = (np.abs(target - eye) / _STRIDE_M).astype(int) + 1
    starts, line = np.cumsum(count) - count, np.repeat(np.arange(len(count)), count)
    origin = np.array([eye.real, eye.imag, np.full(len(eye), eye_z - HIGHEST_TOP_M)])
    stride = np.array([(target - eye).real, (target - eye).imag, target_z - eye_z]) / count
    stride = stride.repeat(count, axis=1)
    middle = origin.repeat(count, axis=1) + (np.arange(len(line)) - starts[line] + 0.5) * stride
    # Most of a line passes over open ground, so only some strides are looked at closely.
    lowest_z = middle[2] - np.abs(stride[2]) / 2 - LEVEL_DOUBT_M
    is_near, seen = scenery.screen(middle[0], middle[1], lowest_z)
    near = np.flatnonzero(is_near)
    middle, stride = middle.take(near, axis=1), stride.take(near, axis=1)
    x, y, z = np.stack([middle + stride * part for part in _WITHIN_STRIDE], -1).reshape(3, -1)
    unseen_m = np.add.reduceat(~seen, starts, dtype=int) * _STRIDE_M
    return (x, y, z), line[near].repeat(len(_WITHIN_STRIDE)), unseen_m
