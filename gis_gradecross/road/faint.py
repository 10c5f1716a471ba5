"""Ways off an approach that show, but too faintly to be traced, and which vehicles they concern."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from gis_gradecross.core.limits import FAINT_WAY_M
from gis_gradecross.core.types import Array
from gis_gradecross.road.arms import every_metre
from gis_gradecross.road.branches import MOUTH, claimed_by, rays_from
from gis_gradecross.road.layout import Arm
from gis_gradecross.road.paving import BED_M, PavingMap

_LANE_M = np.array([-1.0, 0, 1])
_FLANKS_M = np.array([[-3, -4.5, -6, -8], [3, 4.5, 6, 8]])
_LEAST_ODDS = -0.5
"""Most ways that score so little are no road. But a missed one can make a false `clear`."""
_LIKELY_ODDS = 0.75
_LEAST_CONTRAST = 1.5
"""In log-odds, against the land on both sides. A yard or a mown field has none."""
_LENGTHS_M = (8, 12, 16, 20, 25)
_TURNS_EARLY_M = 4
"""A vehicle begins its turn before the joint, so it gets that much farther than a profile says.
That is allowed for only on a likely way."""


@dataclass(frozen=True)
class FaintWay:
    """Ground that may be a side road, and that is harder on a vehicle than the through road."""

    direction: complex
    from_length_m: float
    """Shorter vehicles leave the rails before it makes a difference to them."""


def find_faint_ways(
    paving: PavingMap, approach: Arm, opposite: Arm, branches: list[Arm]
) -> list[FaintWay]:
    """The plainest on each side of an approach, unless it is as level as the road itself."""
    joints, rays = rays_from(paving, approach)
    hopeful = paving.odds(paving.side_odds, rays).mean(axis=1) > 0
    joints, rays = joints[hopeful], rays[hopeful]
    is_free = ~shapely.contains_xy(claimed_by(approach, branches), rays.real, rays.imag)
    is_free = is_free[:, MOUTH:].mean(axis=1) > 0.9
    is_free &= paving.at(paving.from_track_m, rays).min(axis=1) > BED_M
    joints, rays = joints[is_free], rays[is_free]
    if not len(rays):
        return []
    line, odds = approach.centreline, _odds_of_a_way(paving, rays)
    is_left = ((rays[:, -1] - line[joints]) / np.gradient(line)[joints]).imag > 0
    ways = []
    for own in (np.where(is_left == hand, odds, -np.inf) for hand in (False, True)):
        if own.max() > _LEAST_ODDS:
            joint, ray = joints[own.argmax()], rays[own.argmax()]
            turning = every_metre(np.r_[line[: joint + 1], ray[1:]])
            if length_m := _matters_from_m(paving, opposite.centreline, line, turning):
                early_m = _TURNS_EARLY_M * (own.max() > _LIKELY_ODDS)
                ways.append(FaintWay(complex(ray[-1] - ray[0]), length_m - int(early_m)))
    return ways


def _odds_of_a_way(paving: PavingMap, rays: Array) -> Array:
    """How far each looks like a lane between two verges, with nothing across it."""
    left = 1j * np.gradient(rays, axis=1)[..., None]
    lane = paving.odds(paving.side_odds, rays[..., None] + left * _LANE_M).mean(axis=2)
    flanks = paving.odds(paving.side_odds, (rays[..., None, None] + left[..., None] * _FLANKS_M))
    verge = flanks[:, MOUTH:].mean(axis=1).min(axis=2).max(axis=1)
    barrier = sliding_window_view(lane, MOUTH, axis=1).mean(axis=2).min(axis=1)
    return lane.mean(axis=1) - np.maximum(verge + _LEAST_CONTRAST, 0) + np.minimum(barrier, 0) / 2


def _matters_from_m(paving: PavingMap, back: Array, straight: Array, turning: Array) -> int | None:
    """The least length that meets a sharper crest or sag by turning, while still on the rails."""
    bends_m = []
    for line in (straight, turning):
        line = np.r_[back[:0:-1], line]
        height_m = ndimage.gaussian_filter1d(paving.at(paving.height_m, line), 0.7, mode="nearest")
        on_bed = paving.at(paving.from_track_m, line) < BED_M
        bends_m.append([_unevenness_m(height_m, on_bed, each) for each in _LENGTHS_M])
    matters = (np.diff(bends_m, axis=0)[0] > FAINT_WAY_M).any(axis=1)
    return _LENGTHS_M[matters.argmax()] if matters.any() else None


def _unevenness_m(height_m: Array, on_bed: Array, length_m: int) -> tuple[float, float]:
    """The most that a profile lies above any chord that is partly over the bed, and off it."""
    count = min(length_m + 1, len(height_m))
    under_m = sliding_window_view(height_m, count)[sliding_window_view(on_bed, count).any(axis=1)]
    rise_m = under_m - np.linspace(under_m[:, 0], under_m[:, -1], count).T
    return rise_m.max(initial=0), np.abs(rise_m).max(initial=0)
