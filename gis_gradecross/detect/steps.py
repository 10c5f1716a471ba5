"""Features of each step along the track, for the classifier that marks intersection points."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.corridor import Corridor, squashed
from gis_gradecross.terrain.strip import STRIP_CELL_M, STRIP_REACH_M, Strip
from gis_gradecross.track.following import sensor_features

STEP_M = 1.0
ANGLES = np.radians([90, 78, 102, 66, 114, 55, 125, 45, 135, 36, 144, 28, 152])
_BANDS_M = (0.25, 1.25, 2.25, 3.25, 4.75, 6.75, 9.25, 13.25)
"""Distances from the track that part the bed, its shoulders, the ditches and the land."""
_ALONG_M = (2, 4, 7, 12, 20)


@dataclass(frozen=True)
class Run:
    """Consecutive steps that look like road."""

    s: Array
    score: Array
    angle: float

    @property
    def middle_m(self) -> float:
        return float(self.s[0] + self.s[-1]) / 2

    def distance_m(self, s: float) -> float:
        """Along the track from its nearer end; negative within it."""
        return float(max(self.s[0] - s, s - self.s[-1]))


@dataclass(frozen=True)
class Steps:
    """One entry for each metre of track."""

    s: Array
    angle: Array
    """From the track to the line on which a vehicle would cross most smoothly, in radians."""
    features: Array

    def run_at(self, s: float, score: Array) -> Run:
        """A short run at a place that is to be looked into, whatever it scores."""
        at = int(np.abs(self.s - s).argmin())
        steps = slice(max(at - 2, 0), at + 3)
        return Run(self.s[steps], score[steps], float(np.median(self.angle[steps])))


def step_features(corridor: Corridor, strip: Strip) -> Steps:
    """Look along the smoothest line through each step, the same way on either side."""
    reach = int(_BANDS_M[-1] / STRIP_CELL_M)
    across = np.arange(-reach, reach + 1)
    column = across + round(STRIP_REACH_M / STRIP_CELL_M)
    row = np.arange(0, len(strip.height_m), round(STEP_M / STRIP_CELL_M))

    def lines(angle: Array, *grids: Array) -> list[Array]:
        shift, (rows, columns) = np.rint(across / np.tan(angle)).astype(np.intp), grids[0].shape
        index = np.clip(row[:, None] + shift, 0, rows - 1) * columns + column
        return [grid.take(index) for grid in grids]

    def bumpiness(heights: Array) -> Array:
        padded = np.hstack([heights[:, [0] * 3], heights, heights[:, [-1] * 3]])
        return np.minimum(np.abs(heights - (padded[:, :-6] + padded[:, 6:]) / 2), 0.3)

    cost = []
    for angle in ANGLES:
        height, anomaly = lines(angle, strip.height_m, strip.anomaly_m)
        cost.append((bumpiness(height) - 0.1 * np.minimum(np.abs(anomaly), 0.2)).mean(axis=1))
    angle = ANGLES[ndimage.uniform_filter1d(np.array(cost), 3, axis=1).argmin(axis=0)]
    height, anomaly, roughness, brightness, relief = lines(
        angle[:, None],
        *(strip.height_m, strip.anomaly_m, strip.roughness, strip.brightness, strip.relief_m),
    )
    t = across * STRIP_CELL_M
    on_track = np.abs(t) <= 1.0
    raised_m = anomaly[:, on_track].mean(axis=1)
    density = ndimage.uniform_filter1d(corridor.density_per_m2(STEP_M, 3), 9)[: len(row)]
    features = [
        squashed(_by_band(anomaly, t), 0.05),
        squashed(_by_band(bumpiness(height), t), 0.02),
        squashed(_by_band(height - height[:, on_track].mean(axis=1, keepdims=True), t)[:, 2:], 0.1),
        _by_band(roughness, t)[:, [0, 1, 6, 7, 10, 11]],
        _by_band(np.abs(brightness), t)[:, [0, 1, 6, 7, 10, 11]],
        squashed(_before_and_after(raised_m), 0.05),
        squashed(np.c_[raised_m, relief[:, on_track].max(axis=1)], 0.05),
        squashed(bumpiness(height - anomaly)[:, np.abs(t) < 7].mean(axis=1)[:, None], 0.02),
        sensor_features(density, corridor.raster_cell_m),
    ]
    return Steps(strip.start_m + row * STRIP_CELL_M, angle, np.hstack(features, dtype=np.float32))


def _by_band(lines: Array, t: Array) -> Array:
    """The lesser and the greater of the two sides' means, band after band."""
    bands = [
        np.sort(
            [lines[:, (side * t > near) & (side * t < far)].mean(axis=1) for side in (-1, 1)], 0
        )
        for near, far in pairwise(_BANDS_M)
    ]
    return np.concatenate(bands).T


def _before_and_after(values: Array) -> Array:
    index = np.arange(len(values))
    pairs = [
        np.sort(values.take([index - steps, index + steps], mode="clip"), axis=0)
        for steps in _ALONG_M
    ]
    return np.concatenate(pairs).T


def find_runs(s: Array, score: Array, angle: Array, threshold: float) -> list[Run]:
    """Runs of steps that score above a threshold, across breaks of up to three metres."""
    above = np.flatnonzero(score > threshold)
    groups = np.split(above, np.flatnonzero(np.diff(s[above]) > 4) + 1)
    runs = []
    for group in groups if len(above) else []:
        steps = slice(group[0], group[-1] + 1)
        weights = np.maximum(score[steps] - threshold, 0)
        runs.append(Run(s[steps], score[steps], float(np.average(angle[steps], weights=weights))))
    return runs
