"""From places worth a look to crossings, each with its roads and a confidence."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import ndimage, special

from gis_gradecross.core.limits import LEAST_FOLLOWED_M
from gis_gradecross.core.types import Array
from gis_gradecross.detect.candidates import (
    LIST_ERROR_M,
    MAP_ERROR_M,
    MARK_ERROR_M,
    UNSEEN_SCORE,
    find_candidates,
    listed_candidates,
)
from gis_gradecross.detect.confirming import MOST_SUPPORT, Paved, confirmed_odds
from gis_gradecross.detect.first_look import Candidate, examine
from gis_gradecross.detect.model import Detector
from gis_gradecross.detect.steps import STEP_M, Steps, step_features
from gis_gradecross.road.paving import map_paving
from gis_gradecross.road.plan import RoadPlan, plain_plan, plan_roads
from gis_gradecross.road.trace import APPROACH_M, straight_course
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.strip import Strip
from gis_gradecross.track.stretch import Stretch

_MAPPED_ROAD_ODDS = 2.0
"""What a mapped road adds to the log-odds. Its absence costs nothing: maps miss farm tracks."""
_AS_LISTED_M = 12.0
"""A crossing that is found this near to a listed one is taken to be it, and ends the search."""
_SPARE_M = 10.0
_FARTHEST_M = 75.0


@dataclass(frozen=True)
class Site:
    """A place that may be a crossing."""

    candidate: Candidate
    road: RoadPlan
    ground: Corridor
    """The cells around it."""
    confidence: float
    followed_m: float
    """How far from the tracks both approaches look like a road that a vehicle could use."""
    possible_tracks: tuple[complex, ...] = ()
    """Where the road may cross a further track, which was not counted."""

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
    least_confidence: float = 0.5,
) -> tuple[list[Site], Array]:
    """The sites within a span of `s`, and the classifier's score for each metre of track.

    Roads are planned only where a site may reach `least_confidence`, or is marked.
    """
    strip = Strip.of(corridor)
    steps = step_features(corridor, strip)
    score = step_scores(corridor, steps, detector)
    looker = _Looker(corridor, strip, stretch, detector, approach_m, least_confidence)

    def is_ours(candidate: Candidate) -> bool:
        return span_m[0] < candidate.run.middle_m < span_m[1]

    def found_near(s: float, within_m: float) -> bool:
        return any(
            _distance_m(site, s) < within_m for site in sites if site.confidence >= least_confidence
        )

    candidates = find_candidates(corridor.frame, stretch, steps, score)
    sites = [looker.look_at(candidate) for candidate in candidates if is_ours(candidate)]
    for s in corridor.frame.locate(*shapely.get_coordinates(stretch.listed).T)[0]:
        if not span_m[0] - LIST_ERROR_M < s < span_m[1] + LIST_ERROR_M:
            continue
        for candidate in listed_candidates(strip, steps, score, s):
            if found_near(s, _AS_LISTED_M):
                break
            if is_ours(candidate) and not found_near(candidate.run.middle_m, MAP_ERROR_M):
                sites = _with_better(sites, looker.look_at(candidate))
    return sites, score


def step_scores(corridor: Corridor, steps: Steps, detector: Detector) -> Array:
    """The classifier's score for each step; lowest where there is no ground."""
    score = ndimage.gaussian_filter1d(detector.steps(steps.features), 0.7)
    seen = ndimage.maximum_filter1d(corridor.density_per_m2(STEP_M, 3), 3)[: len(score)] > 0
    return np.where(seen, np.maximum(score, UNSEEN_SCORE + 0.01), UNSEEN_SCORE)


def _distance_m(site: Site, s: float) -> float:
    """Along the track, from the nearer edge of a site's road."""
    middle_m = site.ground.frame.locate(*site.xy)[0][0]
    return float(abs(s - middle_m) - site.road.width_m / 2 / np.sin(site.road.angle))


def _with_better(sites: list[Site], new: Site) -> list[Site]:
    """Add a site, or let it replace less likely looks at the same place. A mark stays."""
    s = new.ground.frame.locate(*new.xy)[0][0]
    same = [site for site in sites if _distance_m(site, s) < MARK_ERROR_M]
    if any(site.confidence >= new.confidence or site.candidate.mark for site in same):
        return sites
    return [*(site for site in sites if all(site is not other for other in same)), new]


@dataclass(frozen=True)
class _Looker:
    corridor: Corridor
    strip: Strip
    stretch: Stretch
    detector: Detector
    approach_m: float
    least_confidence: float

    def look_at(self, candidate: Candidate) -> Site:
        """Look quickly, and then closely if there is reason to."""
        track, stretch, detector = self.corridor.frame, self.stretch, self.detector
        look = examine(self.corridor, self.strip, candidate, detector, stretch.other_tracks)
        own_odds = float(detector.crossing(look.evidence))
        odds = own_odds + _MAPPED_ROAD_ODDS * bool(candidate.mapped_road)
        odds -= 0 if stretch.driven else look.doubt_of_track
        is_likely = special.expit(odds) >= self.least_confidence
        plan = plain_plan(look.trace.road)
        may_be = special.expit(odds + MOST_SUPPORT) >= self.least_confidence
        if may_be or candidate.is_expected or candidate.mark:
            sighting = look.sighting(is_traced=own_odds > 0)
            bed_m = np.ptp(plan.tracks_t) / 2 / np.sin(sighting.angle)
            reach_m = min(bed_m + self.approach_m + _SPARE_M, _FARTHEST_M)
            paving = map_paving(
                look.ground, self.strip, sighting, reach_m, detector.paving, stretch.roads
            )
            plan = plan_roads(paving, track, self.approach_m)
            paved = Paved.of(plan, paving)
            odds = confirmed_odds(odds, paved, is_expected=candidate.is_expected)
            is_likely |= paved.odds > 0
        if candidate.mark and not (is_likely and self._passes(plan, candidate.mark)):
            # A trace that found no road at a person's mark has no business moving it.
            square = straight_course(track, candidate.mark[0], np.pi / 2, plan.tracks_t)
            plan = plain_plan(replace(look.trace.road, frame=square, angle=np.pi / 2))
        out_m = (look.possible_tracks_t - plan.tracks_t[[0, -1]].mean()) / np.sin(plan.angle)
        x, y = plan.frame.xy(out_m, 0.0)
        possible, confidence = tuple((x + 1j * y).tolist()), float(special.expit(odds))
        return Site(candidate, plan, look.ground, confidence, plan.followed_m, possible)

    def _passes(self, plan: RoadPlan, mark: tuple[float, float]) -> bool:
        u, v = np.abs(plan.frame.locate(*self.corridor.frame.xy(*mark)))[:, 0]
        on_road = (
            v < plan.width_m / 2 + MARK_ERROR_M and u < np.ptp(plan.tracks_t) + MAP_ERROR_M * 2
        )
        return bool(on_road) and plan.followed_m >= LEAST_FOLLOWED_M
