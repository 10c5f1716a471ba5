"""Where an obstacle ends a view, given that its edge lies somewhere past its outermost returns."""

from dataclasses import dataclass, replace

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.sight.approach import Driver
from gis_gradecross.sight.scenery import Hits
from gis_gradecross.sight.solids import STANDING_M
from gis_gradecross.terrain.blocks import CELL_M

STEP_M, LONGEST_STEP_M = 0.5, 6.0
"""Along the track: between targets, and at most between those that lines are cast to."""
HIGHEST_TOP_M = 0.04
"""A thing reaches at most so far above its highest return."""
LEVEL_DOUBT_M = 0.08
LONGEST_OVER_M = 3.5
"""Even with the edge at its farthest, a view reads no more than this too long."""
_EDGE_SPACINGS = (0.5, 1.4)
"""A solid reaches at most so far past its outermost return: along a side, and at a corner."""
_LIKELY_SHARE, _LEAFY_SHARE = 0.35, 2.0
"""Of that: on average, and for foliage, whose edge lets most pulses through."""
_MET_SHARE = 0.65
"""Of the same. A thing that no line comes so near is passed, though it leaves a doubt."""
_EYE_DOUBT_M = {True: 0.7, False: 0.3}
"""Sideways, by whether the driver is moving. At a stop, only the distance to the rail matters."""
_PLACING_SHARE = 0.02
"""Of a view's length: the doubt that comes of placing the track."""
_MOST_HITS, _MOST_LINES = 200, 250


@dataclass(frozen=True)
class Targets:
    """Places on the track, every `STEP_M` from the crossing."""

    s: Array
    place: Array
    z: Array


@dataclass(frozen=True)
class Ending:
    """Stations are infinite where there is none."""

    hidden_m: float = np.inf
    uncertainty_m: float = 0.0
    grazed_m: float = np.inf
    """From here it may be hidden by a thing that the line seems to miss."""


class _Sweep:
    """How near some lines pass to some returns, with a row for each return."""

    def __init__(self, hits: Hits, driver: Driver, targets: Targets, chosen: Array) -> None:
        near = np.flatnonzero(chosen)[:: 1 + chosen.sum() // _MOST_LINES]
        self.s, ray = targets.s[near], targets.place[near] - driver.place
        # Along each line as a share of its length, and square to it.
        local = (hits.place[:, None] - driver.place) * (1 / ray)
        self.is_left = local.imag > 0
        self.aside_spacings = np.abs(local.imag) * np.abs(ray) / hits.spacing_m[:, None]
        self.aside_spacings[(local.real < 0) | (local.real > 1)] = np.inf
        self.cut_m = hits.top[:, None] - driver.z - local.real * (targets.z[near] - driver.z)
        eye_m = _EYE_DOUBT_M[driver.is_moving] * (1 - local.real)
        self.eye_spacings = eye_m / hits.spacing_m[:, None]

    def hidden_from_m(self, edge_spacings: Array | float, top_m: float) -> float:
        hidden = (self.aside_spacings <= edge_spacings) & (self.cut_m > -top_m)
        return float(self.s[hidden.any(axis=0)].min(initial=np.inf))

    def soonest_m(self, edge_spacings: Array) -> float:
        return self.hidden_from_m(_LEAFY_SHARE * edge_spacings + self.eye_spacings, LEVEL_DOUBT_M)

    def latest_m(self) -> float:
        """It is surely hidden once the line has swept past a return that stands above it."""
        is_past = (self.is_left != self.is_left[:, :1]) & np.isfinite(self.aside_spacings)
        hidden = is_past & (self.cut_m > LEVEL_DOUBT_M)
        return float(self.s[hidden.any(axis=0)].min(initial=np.inf))


def ending_of(obstacles: Hits, driver: Driver, targets: Targets) -> Ending:
    """Where the first obstacle hides the track, and the uncertainty of that.

    Where doubt about its edge moves the end of the view little, the likely edge is taken; at a
    grazing angle, the farthest.
    """
    first_m = obstacles.station_m.min(initial=np.inf)
    if np.isinf(first_m):
        return Ending()
    first = obstacles.take(obstacles.station_m <= 1.05 * first_m + LONGEST_STEP_M)
    first = first.take(np.argsort(first.station_m, kind="stable")[:_MOST_HITS])
    is_near = (targets.s > 0.5 * first_m - 10) & (targets.s < 1.3 * first_m + 20)
    sweep = _Sweep(first, driver, targets, is_near)
    edge = _edge_spacings(first, sweep.aside_spacings[:, np.abs(sweep.s - first_m).argmin()])
    if np.isinf(sweep.hidden_from_m(_MET_SHARE * edge, HIGHEST_TOP_M)):
        rest = obstacles.take(obstacles.station_m > first.station_m.max())
        later = ending_of(rest, driver, targets)
        return replace(later, grazed_m=min(later.grazed_m, sweep.soonest_m(edge)))
    hidden_m = min(
        sweep.hidden_from_m(_LIKELY_SHARE * edge, 0.0),
        sweep.hidden_from_m(edge + sweep.eye_spacings / 2, HIGHEST_TOP_M) + LONGEST_OVER_M,
    )
    if np.isinf(latest_m := sweep.latest_m()):  # The line may pass it, and meet something higher.
        is_higher = (obstacles.cut_m > LEVEL_DOUBT_M) & (obstacles.station_m > sweep.s[-1])
        latest_m = obstacles.station_m[is_higher].min(initial=targets.s[-1])
    doubt_m = max(hidden_m - sweep.soonest_m(edge), latest_m - hidden_m)
    return Ending(hidden_m, float(np.hypot(doubt_m, STEP_M + _PLACING_SHARE * hidden_m)))


def _edge_spacings(hits: Hits, aside_spacings: Array) -> Array:
    """Where many returns crowd along a line, the outermost of them is close to the edge."""
    depths = np.sort(aside_spacings)
    is_crowded = len(depths) > 7 and np.isfinite(depths[7])
    least, most = _EDGE_SPACINGS
    least = min(least + 1.2 * (np.median(hits.spacing_m) - CELL_M), most)  # Few can crowd by luck.
    edge = np.clip(depths[7] - depths[0] if is_crowded else most, least, most)
    # The ground has no edge past its returns.
    return np.where(hits.height_m[:, None] < STANDING_M, least, edge)
