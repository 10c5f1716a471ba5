"""From a run of intersection points to a traced road, and the evidence that it is a crossing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import ndimage
from shapely.ops import substring

from gis_gradecross.arrays import Array
from gis_gradecross.detect.crossed import (
    crossed_features,
    crossed_tracks,
    mapped_offsets,
)
from gis_gradecross.detect.model import Detector
from gis_gradecross.detect.steps import STEP_M, Run, Steps, find_runs, step_features
from gis_gradecross.detect.tracks import sensor_features
from gis_gradecross.road.patch import Patch
from gis_gradecross.road.trace import APPROACH_M, Road, straight_course, trace_road
from gis_gradecross.terrain.corridor import Corridor, squashed
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.raster import sampled
from gis_gradecross.terrain.stretch import Stretch
from gis_gradecross.terrain.strip import Strip

RUN_THRESHOLD = -0.5
"""Steps that score above this are looked into: missing a crossing costs more than a look."""
_SITE_M = 65.0
_MAP_ERROR_M = 5.0
_MARK_ERROR_M = 2.0
_MARK_REACH_M = 15.0
_UNSEEN_SCORE = -3.0
_SURE_ODDS = 1.0
"""Only simulated roads look surer than this, so the classifier is not allowed to expect it."""
_OUTWARD_M = np.array([0.5, 1.25, 2.0, 2.75, 3.5, 5.0, 7.0, 10.0])
"""Distances from the centre of an outer track at which the road is compared with the plain line."""


@dataclass(frozen=True)
class Lead:
    """A reason to look at a place."""

    run: Run
    mapped_road: Frame | None = None
    """The course of a road in the user's road layer."""
    marked: bool = False
    """A person says that it is a crossing."""


@dataclass(frozen=True)
class Site:
    """A place that may be a crossing."""

    lead: Lead
    road: Road
    ground: Corridor
    """The cells around it."""
    evidence: Array
    """Features for the classifier of crossings."""

    @property
    def xy(self) -> tuple[float, float]:
        x, y = self.road.frame.xy(0.0, 0.0)
        return float(x), float(y)


def find_sites(
    corridor: Corridor,
    stretch: Stretch,
    span_m: tuple[float, float],
    detector: Detector,
    approach_m: float = APPROACH_M,
) -> tuple[list[Site], Array]:
    """The sites within a span of `s`, and the classifier's score for each metre of track."""
    strip = Strip.of(corridor)
    steps = step_features(corridor, strip)
    score = step_scores(corridor, steps, detector)
    leads = [Lead(run) for run in find_runs(steps.s, score, steps.angle, RUN_THRESHOLD)]

    def lead_at(s: float, within_m: float) -> Lead:
        """Take out the lead at a place, or start one there."""
        near = [each for each in leads if each.run.s[0] - within_m < s < each.run.s[-1] + within_m]
        if not near:
            return Lead(steps.run_at(s, score))
        best = max(near, key=lambda each: each.run.score.max())
        leads[:] = [each for each in leads if each is not best]
        return best

    for s, course in _mapped_roads(corridor.frame, stretch.roads):
        leads.append(replace(lead_at(s, _MAP_ERROR_M), mapped_road=course))
    for s, t in np.transpose(corridor.frame.locate(*shapely.get_coordinates(stretch.marked).T)):
        if abs(t) < _MARK_REACH_M:
            leads.append(replace(lead_at(s, _MARK_ERROR_M), marked=True))
    sites = [
        examine(corridor, strip, lead, detector, stretch.other_tracks, approach_m)
        for lead in leads
        if span_m[0] < lead.run.middle_m < span_m[1]
        and (lead.marked or lead.run.score.max() > _UNSEEN_SCORE)
    ]
    return sites, score


def step_scores(corridor: Corridor, steps: Steps, detector: Detector) -> Array:
    """The classifier's score for each step; lowest where there is no ground."""
    score = ndimage.gaussian_filter1d(detector.steps(steps.features), 0.7)
    seen = ndimage.maximum_filter1d(corridor.density_per_m2(STEP_M, 3), 3)[: len(score)] > 0
    return np.where(seen, score, _UNSEEN_SCORE)


def _mapped_roads(
    track: Frame, roads: Sequence[shapely.LineString]
) -> Iterator[tuple[float, Frame]]:
    """Where each mapped road meets the track, and its course from right to left."""
    rails = track.line(track.start_m, track.end_m)
    for road in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(list(roads)))):
        for x, y in shapely.get_coordinates(road & rails):
            at_m = road.project(shapely.Point(x, y))
            piece = substring(road, max(at_m - 60, 0), at_m + 60)
            vertices = Frame.along(*shapely.get_coordinates(piece).T, smoothing_m=3).vertices
            s, at = track.locate(x, y)[0][0], int(np.abs(vertices - complex(x, y)).argmin())
            if np.sin(np.angle(np.gradient(vertices)[at]) - track.heading(s)) < 0:
                vertices, at = vertices[::-1], len(vertices) - 1 - at
            x, y = Frame(vertices, -at).xy(np.arange(-60.0, 61), 0.0)
            yield s, Frame(x + 1j * y, -60)


def ground_around(corridor: Corridor, s: float) -> Corridor:
    """The cells that a road which crosses at `s` can reach."""
    return corridor.take(np.abs(corridor.s - s) < _SITE_M)


def examine(
    corridor: Corridor,
    strip: Strip,
    lead: Lead,
    detector: Detector,
    mapped_tracks: Sequence[shapely.LineString] = (),
    approach_m: float = APPROACH_M,
) -> Site:
    """Count the tracks at a run, trace its road, and gather the evidence."""
    run = lead.run
    ground = ground_around(corridor, run.middle_m)
    offsets_m, sections, features = crossed_features(ground, strip, run)
    mapped_t = mapped_offsets(corridor.frame, run.middle_m, mapped_tracks)
    tracks_t = crossed_tracks(offsets_m, features, detector.crossed, mapped_t)
    track_odds = (
        np.clip(detector.tracks(sections[:, np.abs(offsets_m) <= 1]), -6, 6).max(axis=1).mean()
    )
    course = lead.mapped_road or straight_course(corridor.frame, run.middle_m, run.angle, tracks_t)
    road, patch, odds = trace_road(ground, strip, course, tracks_t, detector.road, approach_m)
    s = corridor.frame.locate(*road.frame.xy(0.0, 0.0))[0][0]
    on_bed = (np.abs(ground.s - s) < 10) & (np.abs(ground.t) < 3)
    score = np.sort(run.score)[::-1]
    evidence = [
        [score[0], score[:3].mean(), score.mean(), np.log(len(score))],
        [np.log(road.width_m), min(road.width_m, 4), np.sin(road.angle), track_odds],
        [min(len(tracks_t), 3), np.log(len(score) * np.sin(road.angle) / road.width_m)],
        sensor_features(np.array(ground.cells.count[on_bed].sum() / 120), ground.raster_cell_m),
        _carriageway_evidence(road, patch, odds),
        _shape_evidence(road, ground.frame, strip),
        _texture_evidence(road, ground, s),
    ]
    return Site(lead, road, ground, np.concatenate(evidence, dtype=np.float32))


def _carriageway_evidence(road: Road, patch: Patch, odds: Array) -> Array:
    """How much the traced band looks like carriageway."""
    v = road.frame.locate(*np.reshape(patch.frame.xy(patch.u[:, None], patch.v), (2, -1)))[1]
    inside = np.abs(v).reshape(odds.shape) < road.width_m / 2
    outward_m = (road.tracks_t[0] - patch.t, patch.t - road.tracks_t[-1])
    on_bed = np.maximum(*outward_m) < 1

    def mean(grid: Array, chosen: Array) -> float:
        return float(grid[chosen].sum() / (chosen.sum() + 1))

    features = [min(mean(odds, on_bed & inside), _SURE_ODDS)]
    for near_m, far_m in ((1, 3), (3, 7), (7, 14), (14, 25)):
        zones = [(out_m > near_m) & (out_m <= far_m) for out_m in outward_m]
        features += sorted(min(mean(odds, zone & inside), _SURE_ODDS) for zone in zones)
        features.append(min(mean(patch.seen, zone & inside) for zone in zones))
    # Whether a vehicle could drive it: the steepest grade and the sharpest bend of each side.
    u = np.arange(-road.reach_m + 10, road.reach_m - 9.9)
    along, across = patch.frame.locate(*road.frame.xy(u, 0.0))
    step = (patch.u[1] - patch.u[0], patch.v[1] - patch.v[0])
    row, column = (along - patch.u[0]) / step[0], (across - patch.v[0]) / step[1]
    lanes = np.array([-0.25, 0, 0.25])[:, None] * road.width_m / step[1]
    heights = np.median(sampled(patch.height_m, row, column + lanes), axis=0)
    grade = np.abs(ndimage.gaussian_filter1d(heights, 1, order=1, mode="nearest"))
    bend = np.abs(ndimage.gaussian_filter1d(heights, 1, order=2, mode="nearest"))
    near = np.abs(u) < np.ptp(road.tracks_t) / 2 / np.sin(road.angle) + 8
    for values in (grade, bend):
        features += [np.log(values[near].max() + 0.01), np.log(values.mean() + 0.003)]
    return np.array(features)


def _shape_evidence(road: Road, track: Frame, strip: Strip) -> Array:
    """How the road differs from the plain line, on the tracks and outward from them."""
    middle_t = (road.tracks_t[0] + road.tracks_t[-1]) / 2

    def across_road(
        grid: Array, t: Array, lanes: tuple[float, ...] = (-0.3, -0.1, 0.1, 0.3)
    ) -> Array:
        v = np.array(lanes)[:, None] * road.width_m
        u = (t - middle_t) / np.sin(road.angle) - v / np.tan(road.angle)
        s, t = track.locate(*np.reshape(road.frame.xy(u, v), (2, -1)))
        return strip.at(grid, s, t).reshape(u.shape)

    def on_tracks(grid: Array) -> Array:
        t = (road.tracks_t[:, None] + np.array([-0.6, 0, 0.6])).ravel()
        each = across_road(grid, t).mean(axis=0).reshape(-1, 3).mean(axis=1)
        return np.array([each.min(), each.max()])

    sides_t = np.array([road.tracks_t[0] - _OUTWARD_M, road.tracks_t[-1] + _OUTWARD_M])
    anomaly_m, height_m = (
        across_road(grid, sides_t.ravel()).mean(axis=0).reshape(2, -1)
        for grid in (strip.anomaly_m, strip.height_m)
    )
    margin = 0.5 + 3 / road.width_m
    flanks_m = across_road(strip.anomaly_m, road.tracks_t, (-margin, margin)).mean(axis=1)
    bed_t = np.linspace(road.tracks_t[0] - 0.7, road.tracks_t[-1] + 0.7, 9)
    bed_m = across_road(strip.height_m, bed_t, (-0.4, -0.2, 0, 0.2, 0.4))
    return np.concatenate(
        [
            squashed(np.array([bed_m.std(axis=0).mean(), bed_m.std(axis=1).mean()]), 0.01),
            squashed(on_tracks(strip.anomaly_m), 0.05),
            squashed(on_tracks(strip.relief_m), 0.02),
            on_tracks(strip.roughness),
            squashed(np.sort(flanks_m), 0.05),
            squashed(np.sort(anomaly_m, axis=0).ravel(), 0.05),
            squashed(np.sort(np.diff(height_m), axis=0).ravel(), 0.03),
        ]
    )


def _texture_evidence(road: Road, ground: Corridor, s: float) -> Array:
    """Scatter about a smooth sheet, on the road and before and after it.

    Even paving shows a sensor's noise. A patch that a terrain model has filled in does not.
    """
    t = ground.t - (road.tracks_t[0] + road.tracks_t[-1]) / 2
    along = (ground.s - s - t / np.tan(road.angle)) * np.sin(road.angle)
    half_m = float(np.clip(road.width_m / 2 - 0.5, 1.5, 3))

    def scatter(middle_m: float) -> float:
        chosen = (np.abs(along - middle_m) < half_m) & (np.abs(t) < 4)
        if chosen.sum() < 22:
            return np.nan
        sheet = np.polynomial.legendre.legvander2d(
            (along[chosen] - middle_m) / 3, t[chosen] / 4, [1, 6]
        )
        z = ground.cells.z[chosen].astype(float)
        rest_m = z - sheet @ np.linalg.lstsq(sheet, z)[0]
        return float(np.log(np.median(np.abs(rest_m)) * (len(z) / (len(z) - 14)) ** 0.5 + 5e-4))

    on, before, after = (scatter(side * (road.width_m / 2 + 15)) for side in (0, -1, 1))
    return np.nan_to_num([on + 4.5, on - np.fmax(before, after)])
