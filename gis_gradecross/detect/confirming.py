"""What a close look at the paving adds to the odds of a crossing, or takes from them."""

from dataclasses import dataclass

import numpy as np

from gis_gradecross.core.limits import LEAST_FOLLOWED_M
from gis_gradecross.core.types import Array
from gis_gradecross.road.arms import abreast
from gis_gradecross.road.layout import Arm
from gis_gradecross.road.paving import BED_M, PavingMap
from gis_gradecross.road.plan import RoadPlan

_FOOTWAY_M = 2.4
"""A car is 1.8 m wide, and no road is built with less room to spare than this leaves."""
_NEAR_M, _FAR_M = 6.0, 18.0
"""Where the zones of an approach end, from the centre of the outer track."""
_AT_GRADE_M = 0.8
_STEEPEST_GRADE = 0.35
"""A road that is farther from the bed's level, or steeper beside it, goes over or under."""
_UNPAVED_ODDS = -0.5
MOST_SUPPORT, _SUPPORTED_ODDS = 2.0, 1.0
"""A plain road adds so much to a doubtful first look, and takes it no higher than that."""
_LEAST_ODDS = -2.0
"""A close look never lowers a place so far that it is not kept as a candidate."""


@dataclass(frozen=True)
class Paved:
    """How much a planned road looks like one, in mean log-odds on its worse side."""

    on_bed: float
    near: float
    far: float
    contrast: float
    """By which it stands out from the ground beside it."""
    best_far: float
    """`far`, on its better side."""
    is_at_grade: bool
    plan: RoadPlan
    doubt: float

    @classmethod
    def of(cls, plan: RoadPlan, paving: PavingMap) -> "Paved":
        zones = np.array(
            [_zones(arm, paving, has_junction=bool(plan.branches)) for arm in plan.approaches]
        )
        on_bed, near, far, contrast = map(float, zones.min(axis=0))
        best_far, is_at_grade = float(zones[:, 2].max()), _is_at_grade(plan, paving)
        return cls(on_bed, near, far, contrast, best_far, is_at_grade, plan, paving.doubt)

    @property
    def odds(self) -> float:
        """That a road crosses here, given that one is expected to: all of it must be seen."""
        is_road = self.plan.width_m >= _FOOTWAY_M and self.plan.followed_m >= 2 * LEAST_FOLLOWED_M
        if not (is_road and self.is_at_grade):
            return -np.inf
        # Ballast scores far below 0, and paving that runs along the track about 0, like a hole.
        return 1.5 * min(self.on_bed + 0.5, self.near - 0.3, self.far - 0.3, self.contrast - 1.5)

    @property
    def objection(self) -> float:
        """Log-odds against a way that is too narrow, leads nowhere, or is lifted over the bed."""
        # They count mostly as far as the road shows plainly, since a faint one also seems narrow.
        is_plain = np.clip((self.best_far - 1) / 1.5, 0, 1)
        narrow = 3.0 * (self.plan.width_m < _FOOTWAY_M) * (1 - self.doubt)
        is_lost = self.plan.followed_m < _FAR_M and not self.plan.branches
        stops = is_lost * min(3.5 * max(_UNPAVED_ODDS - self.far, 0), 6)
        lifted = 3.5 * np.clip(0.5 - self.on_bed, 0, 1)
        faint = (self.plan.width_m < _FOOTWAY_M) or self.far < 2 * _UNPAVED_ODDS
        return float(is_plain * (narrow + stops + lifted) + faint)


def confirmed_odds(odds: float, paved: Paved, *, is_expected: bool) -> float:
    """The log-odds of a crossing, from those of the first look."""
    if is_expected:
        return max(odds, paved.odds)
    odds = max(odds, min(odds + min(paved.odds - 1, MOST_SUPPORT), _SUPPORTED_ODDS))
    return max(odds - paved.objection, min(odds, _LEAST_ODDS))


def _is_at_grade(plan: RoadPlan, paving: PavingMap) -> bool:
    for arm in plan.approaches:
        line = arm.centreline[: int(np.ptp(plan.tracks_t) / 2 / np.sin(plan.angle) + 2 * _NEAR_M)]
        lanes = abreast(line, np.linspace(-0.35, 0.35, 5) * arm.width_m)
        height_m = np.median(paving.at(paving.height_m, lanes), axis=1)
        if abs(height_m[0]) > _AT_GRADE_M or np.abs(np.diff(height_m)).max() > _STEEPEST_GRADE:
            return False
    return True


def _zones(arm: Arm, paving: PavingMap, *, has_junction: bool) -> Array:
    line = arm.centreline
    if not arm.ends:  # Where a road was lost, what lies straight on counts against it.
        line = np.r_[line, line[-1] + (line[-1] - line[-2]) * np.arange(1, 12)]
    lanes = abreast(line, np.linspace(-0.35, 0.35, 6) * arm.width_m)
    zone = np.digitize(paving.at(paving.from_track_m, line), [BED_M, _NEAR_M, _FAR_M])
    odds = (paving.odds(grid, lanes) for grid in (paving.bed_odds, paving.road_odds))
    road = np.sort(np.where(zone[:, None] == 0, *odds))[:, 2:].mean(axis=1)
    flanks = paving.odds(
        paving.road_odds, abreast(line, np.array([-1, 1]) * (arm.width_m / 2 + 1.5))
    )
    means = [road[zone == n].mean() if (zone == n).any() else road[-1] for n in range(3)]
    # At a junction the other road lies on the flanks, and along a stem there may be nothing else.
    apart = road - flanks.max(axis=1)
    contrast = np.inf if arm.ends else np.quantile(apart[(zone < 3) | has_junction], 0.7)
    return np.array([*means, contrast])
