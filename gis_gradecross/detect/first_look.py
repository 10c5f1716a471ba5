"""A quick look at a place: its tracks, one band of road, and the evidence for a crossing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from gis_gradecross.core.types import Array
from gis_gradecross.detect.crossed import crossed_features, crossed_tracks, mapped_offsets
from gis_gradecross.detect.evidence import band_of, doubt_of_track, gather_evidence
from gis_gradecross.detect.model import Detector
from gis_gradecross.detect.steps import Run
from gis_gradecross.road.appearance import Sighting
from gis_gradecross.road.trace import Trace, centred, straight_course, trace_road
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.strip import Strip

_SITE_M = 65.0
_SHALLOWEST = 0.4
_SUPPOSED_WIDTH_M = 4.0
_WIDEST_TRACED_M = 20.0
"""A first trace that is wider has met its limit, and intensity finds the edges better alone."""


@dataclass(frozen=True)
class Candidate:
    """A reason to look at a place."""

    run: Run
    mapped_road: Frame | None = None
    """The course of a road in the user's road layer."""
    mark: tuple[float, float] | None = None
    """The `s` and `t` of a place that a person says is a crossing."""
    is_listed: bool = False
    """A database has a crossing near by."""

    @property
    def is_expected(self) -> bool:
        """Whether a map or a database says that a road crosses here."""
        return self.is_listed or self.mapped_road is not None


@dataclass(frozen=True)
class FirstLook:
    """What a quick look shows."""

    candidate: Candidate
    trace: Trace
    ground: Corridor
    """The cells around it."""
    evidence: Array
    """Features for the classifier of crossings."""
    doubt_of_track: float
    """In log-odds."""
    possible_tracks_t: Array
    """Of tracks that were not counted, but may lie outside those that were."""

    def sighting(self, *, is_traced: bool) -> Sighting:
        """Where to look closely: at the traced road, or else where one was supposed to be."""
        track, road = self.ground.frame, self.trace.road
        course, angle = road.frame, road.angle
        if not is_traced:
            supposed = _supposed_course(track, self.candidate, road.tracks_t)
            course, angle = centred(supposed, track, road.tracks_t)
        is_outdone = road.width_m > _WIDEST_TRACED_M and self.ground.cells.brightness.any()
        square = float(np.clip(angle, _SHALLOWEST, np.pi - _SHALLOWEST))
        return Sighting(
            complex(*course.xy(0.0, 0.0)),
            np.exp(1j * (course.heading(0.0) + square - angle)),
            square,
            road.width_m if is_traced else _SUPPOSED_WIDTH_M,
            road.tracks_t,
            self.trace if is_traced and not is_outdone else None,
        )


def ground_around(corridor: Corridor, s: float) -> Corridor:
    """The cells that a road which crosses at `s` can reach."""
    return corridor.take(np.abs(corridor.s - s) < _SITE_M)


def examine(
    corridor: Corridor,
    strip: Strip,
    candidate: Candidate,
    detector: Detector,
    mapped_tracks: Sequence[shapely.LineString] = (),
) -> FirstLook:
    """Count the tracks at a run, trace its road, and gather the evidence."""
    run = candidate.run
    ground = ground_around(corridor, run.middle_m)
    offsets_m, sections, features = crossed_features(ground, strip, run)
    mapped_t = mapped_offsets(corridor.frame, run.middle_m, mapped_tracks)
    beside = np.clip(detector.tracks(sections), -6, 6)
    on_road = detector.crossed(features)
    tracks_t, possible_t = crossed_tracks(offsets_m, on_road, beside.mean(axis=0), mapped_t)
    track_odds = beside[:, np.abs(offsets_m) <= 1].max(axis=1).mean()
    course = _supposed_course(corridor.frame, candidate, tracks_t)
    trace = trace_road(ground, strip, course, tracks_t, detector.road)
    band = band_of(trace.road, trace.patch, trace.odds)
    evidence = gather_evidence(run, trace.road, ground, strip, trace.patch, band, track_odds)
    doubt = doubt_of_track(run, ground, strip, track_odds)
    return FirstLook(candidate, trace, ground, evidence, doubt, possible_t)


def _supposed_course(track: Frame, candidate: Candidate, tracks_t: Array) -> Frame:
    run = candidate.run
    return candidate.mapped_road or straight_course(track, run.middle_m, run.angle, tracks_t)
