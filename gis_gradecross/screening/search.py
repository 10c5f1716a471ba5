"""The railway near a listed place, from the ground alone.

In section, a flood bank, a lane between ditches or the ramp of a bridge can be just like a railway.
But they soon end or turn a corner, and a railway goes on. So what is found is followed.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from scipy import ndimage
from shapely.ops import substring

from gis_gradecross.core.limits import MAP_ERROR_M
from gis_gradecross.core.types import Array
from gis_gradecross.screening.track import MISPLACED_M
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.track.recognition import Railway, recognise
from gis_gradecross.track.sections import STATION_M

SEARCH_M = 140.0
"""The radius of the ground that is searched."""
FOLLOWED_M = 270.0
"""The radius of that through which a find is followed."""

_HALF_LINE_M = 110.0
_PIECE_M = 45.0
"""Of a line: short enough to be straight on a curve, and between two of the headings."""
_HEADINGS = np.radians(np.arange(0, 180, 2))
_TRIED = 6
_RELIEF_M = 0.12
_WORTH_A_LOOK = -2.0
"""In log-odds at each station."""
_LEAST_EVIDENCE = 25.0
"""In log-odds over all stations."""
_LEAST_STATIONS = 10
_LOOK_ASIDE_M = 8.0
_STEP_M = 32.0
_FITTED_STATIONS = 16
"""Enough to give the curvature, and few enough that it hardly changes among them."""
_LEAST_LENGTH_M = 250.0
"""Of a railway that is seen to end. One that ends at the place itself still has this much."""
_OTHER_TRACK_M = 12.0
"""A track this near to a known one shares its bed."""
_SHARED_M = 40.0
_FARTHEST_M = 300.0
"""A curve cannot be guessed much beyond where it was seen."""


def find_railway(
    cells: Cells, place: complex, reach_m: float, known: shapely.Geometry | None = None
) -> shapely.LineString | None:
    """The likeliest track within `MISPLACED_M` of a place, run on for `reach_m` to each side.

    It is another than any that is already `known`.
    """
    away_m = abs(cells.x + 1j * cells.y - place)
    near, wide = (cells.take(cells.is_ground & (away_m < m)) for m in (SEARCH_M, FOLLOWED_M))
    taken = shapely.buffer(known, _OTHER_TRACK_M)
    near = near.take(~shapely.contains_xy(taken, near.x, near.y))
    for railway in sorted(_candidates(near, place), key=_evidence, reverse=True):
        followed = _followed(railway, wide, place)
        if _passes(followed, place) and _goes_on(followed):
            line = _run_on(followed, place, min(reach_m, _FARTHEST_M))
            if not shapely.contains(taken, line.interpolate(0.5, normalized=True)):
                return line
    return None


def without_overlaps(lines: Sequence[shapely.LineString]) -> list[shapely.LineString]:
    """Those of `find_railway`, each run on only until a neighbour knows the same track better.

    Left whole, the far end of one strays from the track beside the other, as track of its own.
    """
    tree = shapely.STRtree(lines)
    middles = shapely.line_interpolate_point(tree.geometries, 0.5, normalized=True)
    spans_m = np.c_[np.zeros(len(lines)), shapely.length(tree.geometries)]
    for own, other in tree.query(tree.geometries, "dwithin", MAP_ERROR_M).T:
        line, half_m = lines[own], lines[own].length / 2
        between = shapely.MultiPoint([middles[own], middles[other]]).centroid
        at_m = line.project(between)
        if abs(at_m - half_m) > MAP_ERROR_M and lines[other].dwithin(
            line.interpolate(at_m), MAP_ERROR_M
        ):
            kept_m = max(abs(at_m - half_m) + _SHARED_M, _HALF_LINE_M)
            if at_m > half_m:
                spans_m[own, 1] = min(spans_m[own, 1], half_m + kept_m)
            else:
                spans_m[own, 0] = max(spans_m[own, 0], half_m - kept_m)
    return [substring(line, *span_m) for line, span_m in zip(lines, spans_m, strict=True)]


def _candidates(ground: Cells, place: complex) -> Iterator[Railway]:
    """What looks like a railway where it passes a place."""
    for heading in _headings(ground, place) if len(ground) else ():
        ends = place + np.array([-1, 1]) * _HALF_LINE_M * np.exp(1j * heading)
        railway = recognise(_line(ends), ground, MISPLACED_M - 10)
        # From the side, and at a slant, a track is smeared. A look along it settles the matter.
        if np.isfinite(railway.odds).sum() >= _LEAST_STATIONS and (
            _evidence(railway) or railway.score > _WORTH_A_LOOK
        ):
            railway = recognise(_run_on(railway, place, _HALF_LINE_M), ground, _LOOK_ASIDE_M)
            if _evidence(railway) >= _LEAST_EVIDENCE and _passes(railway, place):
                yield railway


def _passes(railway: Railway, place: complex) -> bool:
    return bool((abs(railway.places[railway.is_seen] - place) <= MISPLACED_M).any())


def _followed(railway: Railway, ground: Cells, place: complex) -> Railway:
    """A step at a time, so as to keep to its curves."""
    for reach_m in np.arange(_HALF_LINE_M, FOLLOWED_M, _STEP_M) + _STEP_M:
        if _evidence(railway):
            railway = recognise(_run_on(railway, place, reach_m), ground, _LOOK_ASIDE_M)
    return railway


def _goes_on(railway: Railway) -> bool:
    """Whether it still looks like a railway, and is long or ends only where the data does."""
    is_long = railway.shows.sum() * STATION_M >= _LEAST_LENGTH_M
    is_endless = railway.is_seen[np.isfinite(railway.odds)].all()
    return _evidence(railway) >= _LEAST_EVIDENCE and bool(is_long or is_endless)


def _headings(ground: Cells, place: complex) -> Array:
    """Those along which the fine relief is most nearly the same, as it is along any made way."""
    side = 2 * int(SEARCH_M) + 1
    at = ground.x + 1j * ground.y - place
    cell = np.rint(at.imag + SEARCH_M).astype(int) * side + np.rint(at.real + SEARCH_M).astype(int)
    count, total = (np.bincount(cell, w, side**2) for w in (None, ground.z - ground.z.mean()))
    used = np.flatnonzero(count)
    around = [
        ndimage.gaussian_filter(each.reshape(side, -1) * 1.0, 2).ravel()[used]
        for each in (total, count)
    ]
    relief = np.clip(total[used] / count[used] - around[0] / around[1], -_RELIEF_M, _RELIEF_M)
    at = used % side + 1j * (used // side) - SEARCH_M * (1 + 1j)

    def strength(heading: float) -> float:
        turned = at * np.exp(-1j * heading)
        near = (abs(turned.imag) < MISPLACED_M) & (abs(turned.real) < _HALF_LINE_M)
        piece = ((turned.real[near] + _HALF_LINE_M) // _PIECE_M).astype(int)
        strip = piece * side + (turned.imag[near] + MISPLACED_M).astype(int)
        return float(np.sum(np.bincount(strip, relief[near]) ** 2 / (np.bincount(strip) + 5)))

    strengths = np.array([strength(heading) for heading in _HEADINGS])
    peaks = np.flatnonzero(strengths == ndimage.maximum_filter1d(strengths, 7, mode="wrap"))
    return _HEADINGS[peaks[np.argsort(-strengths[peaks])[:_TRIED]]]


def _evidence(railway: Railway) -> float:
    """For the part that was seen, in log-odds; 0 if that is too short to give a course."""
    odds = railway.odds[railway.is_seen & np.isfinite(railway.odds)]
    return float(odds.sum()) if len(odds) >= _LEAST_STATIONS else 0.0


def _run_on(railway: Railway, place: complex, reach_m: float) -> shapely.LineString:
    """What was seen and the curves that continue it, around its nearest point to a place."""
    # Where the track is only inferred, its course runs straight on, whatever the track does.
    stations = np.flatnonzero(railway.is_seen & (railway.odds > 0))
    if len(stations) < _LEAST_STATIONS:
        is_seen = railway.is_seen | (not _evidence(railway))
        stations = np.flatnonzero(is_seen & np.isfinite(railway.odds))
    seen, seen_s = railway.places[stations], stations * STATION_M
    middle_m = seen_s[abs(seen - place).argmin()]
    degree = 2 if len(seen) > _FITTED_STATIONS else 1

    def fitted(s: float) -> complex:
        nearest = np.argsort(abs(seen_s - s), kind="stable")[:_FITTED_STATIONS]
        return np.polyfit(seen_s[nearest] - s, seen[nearest], degree)[-1]

    s = middle_m + np.linspace(-reach_m, reach_m, int(reach_m / 5))
    return _line(np.array([fitted(each) for each in s]))


def _line(points: Array) -> shapely.LineString:
    return shapely.LineString(np.column_stack([points.real, points.imag]).round(2))
