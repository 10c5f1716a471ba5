"""Which tracks a road crosses.

In a terrain model the rails hardly show. What does show is the paving: it stands a rail's height
above the ballast across the whole bed, and nowhere else.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage, special

from gis_gradecross.core.limits import TRACK_SPACING_M
from gis_gradecross.core.types import Array
from gis_gradecross.detect.steps import Run
from gis_gradecross.terrain.corridor import Corridor, squashed, taps
from gis_gradecross.terrain.filters import peaks
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.strip import Strip
from gis_gradecross.track.following import BIN_M, SECTION_STEP_M, section_features

CENTRE_M = 0.375
"""The classifier is asked whether a place is this near to the centre of a track."""
_REACH_M = 20.0
_PLAIN_RAILS_ODDS = 3.0
_FAINT_RAILS_ODDS = 1.0
"""Where the followed track shows less, that no other does is no proof that there is none."""
_LEAST_CHANCE = 0.3
"""Under a half, since a track that is missed shortens what a driver needs to see."""
_POSSIBLE_CHANCE = 0.015
_CLOSEST_TRACKS_M = 3.2
_WIDEST_GAP_M = 10.0
"""Tracks farther apart than this leave room to wait between them, and are two crossings."""
_ACROSS = tuple(range(-18, 19, 2))


def crossed_features(ground: Corridor, strip: Strip, run: Run) -> tuple[Array, Array, Array]:
    """Offsets from the followed track, sections beside the road, and each offset's features."""
    s = np.arange(run.s[0] - 48, run.s[-1] + 49)
    x, y = ground.frame.xy(s, 0.0)
    local = replace(
        ground.take((ground.s > s[0]) & (ground.s < s[-1])), frame=Frame(x + 1j * y, s[0])
    )
    t, sections = section_features(local, _REACH_M)
    stations = local.stations(SECTION_STEP_M)
    apart_m = np.maximum(run.s[0] - stations, stations - run.s[-1])
    beside = (apart_m > 6) & (apart_m < 32)
    seen = beside & (local.density_per_m2(SECTION_STEP_M, 6) > 0)
    sections = sections[seen if seen.any() else beside]

    lanes_m = run.middle_m + np.linspace(-0.25, 0.25, 5)[:, None] * np.ptp(run.s)
    road_m, paving_m = (
        np.median(strip.at(grid, lanes_m + t / np.tan(run.angle), t), axis=0)
        for grid in (strip.height_m, strip.anomaly_m)
    )
    plain_m, middle = road_m - paving_m, len(t) // 2

    def departure_m(heights: Array) -> Array:
        """The most that a profile has left the followed track's level, up to each offset."""
        apart = np.abs(heights - heights[middle - 2 : middle + 3].mean())
        right, left = (np.maximum.accumulate(apart[middle::step]) for step in (-1, 1))
        return np.r_[right[:0:-1], left]

    # Mirrored so that taps always run away from the followed track.
    def outward(grid: Array) -> Array:
        return np.where(t[:, None] < 0, grid[:, ::-1], grid)

    features = [
        sections.mean(axis=0),
        squashed(outward(taps(paving_m - paving_m[middle - 2 : middle + 3].mean(), _ACROSS)), 0.05),
        squashed(outward(taps(road_m - road_m[middle], _ACROSS[1::2])), 0.05),
        squashed(np.c_[paving_m, plain_m, departure_m(road_m), departure_m(plain_m)], 0.05),
        np.c_[np.abs(t), np.minimum(np.abs(t), 1.5), np.minimum(np.abs(t), 4), np.sign(t)],
    ]
    return t, sections, np.hstack(features, dtype=np.float32)


def crossed_tracks(
    t: Array, on_road: Array, beside_road: Array, mapped_t: Array
) -> tuple[Array, Array]:
    """The offsets of the tracks and of any that may lie outside them, from log-odds at each `t`.

    The followed track always counts, as do rails that show plainly beside the road.
    """
    odds = np.maximum(on_road, ndimage.maximum_filter1d(beside_road, 3) - _PLAIN_RAILS_ODDS)
    for offset_m in mapped_t:
        odds += 5 * np.exp(-0.5 * ((t - offset_m) / 0.6) ** 2)
    chance = special.expit(odds) + (np.abs(t) < 0.2) * 0.05
    # Where a centre is uncertain its chance is spread thin, so it is summed over a bed's width.
    window = np.array([0.5, 0.8, 0.95, 1, 1.01, 1, 0.95, 0.8, 0.5]) * BIN_M / (2 * CENTRE_M)
    tracks = ndimage.correlate1d(chance, window)
    centres_m = ndimage.correlate1d(chance * t, window) / np.maximum(tracks, 1e-9)
    tracks[np.where(np.abs(t) <= 1.5, tracks, 0).argmax()] += 10

    def crossed_m(least_chance: float) -> Array:
        found = np.sort(peaks(tracks, least_chance, _CLOSEST_TRACKS_M / BIN_M))
        found_m = centres_m[found]
        group = np.cumsum(np.diff(found_m, prepend=found_m[0]) > _WIDEST_GAP_M)
        return found_m[group == group[tracks[found].argmax()]]

    likely_m, possible_m = crossed_m(_LEAST_CHANCE), crossed_m(_POSSIBLE_CHANCE)
    if beside_road[np.abs(t) <= 1].max() < _FAINT_RAILS_ODDS:
        possible_m = np.r_[possible_m, likely_m[[0, -1]] + np.array([-1, 1]) * TRACK_SPACING_M]
    return likely_m, possible_m[(possible_m < likely_m[0]) | (possible_m > likely_m[-1])]


def mapped_offsets(frame: Frame, s: float, lines: Sequence[shapely.LineString]) -> Array:
    """Where mapped tracks pass, taking all to be as far off as the one nearest to ours."""
    across = shapely.LineString(np.column_stack(frame.xy(s, np.array([-30.0, 30.0]))))
    met = shapely.get_coordinates(shapely.intersection(across, np.array(lines, object)))
    t = np.unique(frame.locate(*met.T)[1].round(1))
    return t - t[np.abs(t).argmin()] if len(t) > 1 else t[:0]
