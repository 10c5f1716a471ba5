"""The stages in order: follow the track, detect, trace the road, measure."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy import ndimage, special
from shapely.ops import substring

from gis_gradecross.analysis.measure import measure
from gis_gradecross.analysis.published import published_crossings
from gis_gradecross.arrays import Array
from gis_gradecross.detect.model import Detector
from gis_gradecross.detect.sites import Site, find_sites
from gis_gradecross.detect.tracks import corridor_of
from gis_gradecross.findings import Findings, Row
from gis_gradecross.road.trace import APPROACH_M
from gis_gradecross.settings import Settings
from gis_gradecross.terrain.cells import BlockAt, Cells
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.mu import run_starts
from gis_gradecross.terrain.stretch import Stretch

LEAST_CANDIDATE = 0.02
_MAPPED_ROAD_ODDS = 2.0
"""What a mapped road adds to the log-odds. Its absence costs nothing: maps miss farm tracks."""
_SHARED_M = 15.0
"""Both stretches report a crossing this near to their cut, lest each leave it to the other."""
_COARSEST_CELL_M = 2.5
_SPARSEST_PER_M2 = 0.08
"""Beyond these a crossing would pass unseen, and the track counts as not surveyed."""
_PLAIN_SCORE = -0.5


def inspect_stretch(
    stretch: Stretch,
    cells: Cells,
    block_at: BlockAt,
    *,
    raster_cell_m: float | None,
    detector: Detector,
    settings: Settings,
) -> Findings:
    """Find and measure the crossings of a stretch, from the cells under its corridor."""
    if (raster_cell_m or 0) > _COARSEST_CELL_M:
        return unsurveyed(stretch)
    corridor = corridor_of(stretch, cells, raster_cell_m, detector.tracks)
    if corridor is None:
        return unsurveyed(stretch)
    start_m, end_m = stretch.span_along(corridor.frame)
    span_m = (start_m - _SHARED_M, end_m + _SHARED_M)
    if settings.preset == "paper":
        crossings, score = published_crossings(corridor, block_at, span_m, detector, settings)
        return Findings(list(_track_rows(corridor, score, start_m, end_m)), crossings)

    approach_m = max(APPROACH_M, max(vehicle.length_m for vehicle in settings.vehicles) + 5)
    sites, score = find_sites(corridor, stretch, span_m, detector, approach_m)
    findings = Findings(list(_track_rows(corridor, score, start_m, end_m)))
    for site in sites:
        confidence = _confidence(site, detector, driven=stretch.driven)
        if confidence >= settings.min_confidence or site.lead.mark:
            findings.crossings.append(measure(site, confidence, block_at, settings))
        elif confidence >= LEAST_CANDIDATE:
            findings.candidates.append(
                {"confidence": confidence, "geometry": shapely.Point(site.xy)}
            )
    return findings


def unsurveyed(stretch: Stretch) -> Findings:
    """The findings of a stretch with no usable data."""
    line = substring(stretch.line, stretch.start_m, stretch.end_m)
    return Findings([{"surveyed": False, "bed_unbroken": False, "geometry": line}])


def _confidence(site: Site, detector: Detector, *, driven: bool) -> float:
    odds = detector.crossing(site.evidence) + _MAPPED_ROAD_ODDS * bool(site.lead.mapped_road)
    return float(special.expit(odds if driven else odds - site.doubt_of_track))


def _track_rows(corridor: Corridor, score: Array, start_m: float, end_m: float) -> Iterator[Row]:
    """Runs of track in one state, from the classifier's score for each metre."""
    s = corridor.stations(1.0)
    density = corridor.density_per_m2(1.0, 3.0)
    nearby = ndimage.uniform_filter1d(density, 9)
    # A gap narrower than any road hides nothing; a wider one is not surveyed, right to its edges.
    gap = 3 + 2 * int(min(1 / max(np.median(nearby), 0.1), 3))
    seen = ndimage.minimum_filter1d(ndimage.maximum_filter1d(density > 0, gap), gap)
    surveyed = seen & (ndimage.uniform_filter1d(density, 31) >= _SPARSEST_PER_M2)
    plain = surveyed & (score[: len(s)] < _PLAIN_SCORE) & (nearby >= 0.5)
    state = surveyed.astype(int) + ndimage.minimum_filter1d(plain, 5)
    starts = run_starts(state)
    edges_m = np.clip(np.r_[-np.inf, s[starts[1:]] - 0.5, np.inf], start_m, end_m)
    for value, begin_m, finish_m in zip(state[starts], edges_m[:-1], edges_m[1:], strict=True):
        if finish_m > begin_m:
            line = corridor.frame.line(begin_m, finish_m).simplify(0.02)
            yield {"surveyed": bool(value), "bed_unbroken": bool(value == 2), "geometry": line}
