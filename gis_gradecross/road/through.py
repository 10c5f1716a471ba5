"""The road that crosses the tracks: where it does, how it runs on, and how wide it is."""

from dataclasses import dataclass

import numpy as np

from gis_gradecross.core.limits import EDGE_ERROR_M, WIDEST_ROAD_M
from gis_gradecross.core.types import Array
from gis_gradecross.road.arms import (
    Band,
    best_band,
    centre,
    columns_m,
    every_metre,
    folded_rows,
    follow,
    mean_section,
    paved_length,
    places_along,
    seen_length,
    width_of,
)
from gis_gradecross.road.branches import find_branches
from gis_gradecross.road.layout import Arm
from gis_gradecross.road.paving import PavingMap
from gis_gradecross.road.trace import centred
from gis_gradecross.terrain.frame import Frame

_SKEWS = np.radians([0, *(sign * n for n in (2, 4, 7, 10, 14, 19, 25, 32) for sign in (-1, 1))])
_TRACED_SKEWS = 11
"""How many of those are tried about a road that has been traced."""
_SKEW_COST = 3.0
_BEYOND_BED_M = np.array([0.5, 2, 3.5, 5, 6.5, 8, 10, 12, 14])
_NARROWEST_M = 1.0
LANE_M = 2.8
"""A strip of paving beside a median is a carriageway if it is this wide."""
WIDEST_MEDIAN_M = 12.0
_FOOTWAYS_M = 2.5
"""The least that a footway on each side adds to a road's width."""
_VERGES_M = 1.8
_DOUBTED_EDGE_M = 0.4
_EDGES_M = 24
"""The width is that of this much of each approach."""
_TURNED = np.radians(55)
"""A road that turns by more than this may have come to a T."""


@dataclass(frozen=True)
class ThroughRoad:
    """Its two approaches, to the track's right and to its left."""

    approaches: list[Arm]
    lost_m: list[float]
    """From the outer track to where each stops looking like road; infinite if it does not."""
    length_m: float
    """That each was to be followed for."""
    edge_error_m: float


def follow_through(paving: PavingMap, track: Frame, approach_m: float) -> ThroughRoad:
    """Follow the sighted road for `approach_m` beyond the outer tracks."""
    sighting = paving.sighting
    place, direction, angle, width_m = _across_tracks(paving)
    bed, skew_m = (
        int(np.ptp(sighting.tracks_t) / 2 / np.sin(angle)),
        width_m / 2 / abs(np.tan(angle)),
    )
    straight, length_m = (
        bed + int(2 / np.sin(angle) + skew_m / 2) + 2,
        bed + approach_m + 2 + skew_m,
    )
    lines, lost_m = [], []
    for side in (-1, 1):
        start = place + side * direction * np.arange(straight)
        line = follow(paving, paving.road_odds, start, width_m, length_m - straight + 1)
        line = _stem_or_bend(paving, line, width_m, straight, length_m)
        paved = paved_length(paving, paving.road_odds, Arm(line, width_m), straight)
        lines.append(line[:paved])
        lost_m.append(paved - bed if paved < length_m - 2 else np.inf)

    widths_m, errors_m = np.full(2, width_m), np.zeros(2)
    for _ in range(2):
        lines = _centred(paving, lines, widths_m, track)
        near = [line[min(bed + 2, len(line) - 2) : straight + _EDGES_M] for line in lines]
        back, on = (folded_rows(paving, line, widths_m.max() / 2 + 1.5) for line in near)
        # Most roads are as wide on one side of the track as on the other.
        sections = mean_section(np.r_[back, on[::3]]), mean_section(np.r_[on, back[::3]])
        widths_m, errors_m = np.transpose([width_of(each, 0.6 * width_m) for each in sections])
    # The first trace is a second opinion, unless it took in footways or missed part of the road. It
    # is the better one against a level verge, which would put wheels on the ballast.
    if (
        sighting.trace
        and -_VERGES_M < (apart_m := sighting.width_m - widths_m.mean()) < _FOOTWAYS_M
    ):
        widths_m = np.maximum(
            widths_m + apart_m * (1 if apart_m < 0 else 0.2 + 0.5 * paving.doubt), _NARROWEST_M
        )
    approaches = [
        Arm(
            line[: max(seen_length(paving, line, own_m), straight)],
            min(float(own_m), WIDEST_ROAD_M),
        )
        for line, own_m in zip(lines, widths_m, strict=True)
    ]
    edge_error_m = np.clip(errors_m.max() + _DOUBTED_EDGE_M * paving.doubt, *EDGE_ERROR_M)
    return ThroughRoad(approaches, lost_m, length_m, float(edge_error_m))


def _across_tracks(paving: PavingMap) -> tuple[complex, complex, float, float]:
    """The place, direction, angle and width of the band that is paved on both sides."""
    sighting = paving.sighting
    offsets_m = columns_m(WIDEST_ROAD_M * 0.8)[::2]
    found = []
    skews = _SKEWS[:_TRACED_SKEWS] if sighting.trace else _SKEWS
    for skew in skews[np.sin(sighting.angle + skews) > 0.35]:
        angle, direction = sighting.angle + skew, sighting.direction * np.exp(1j * skew)
        sine = np.sin(angle)
        bed_m = (np.ptp(sighting.tracks_t) / 2 + 1.5) / sine
        beyond_m = bed_m + _BEYOND_BED_M / np.sqrt(sine)
        u = np.array([-beyond_m, beyond_m, np.linspace(-bed_m, bed_m, len(beyond_m))])[..., None]
        places = sighting.place + direction * (u + offsets_m * (1j - 1 / np.tan(angle)))
        section = _common_section(paving.odds(paving.road_odds, places))
        band = best_band(section, offsets_m, (_NARROWEST_M, WIDEST_ROAD_M), sighting.width_m / 3)
        found.append((band.score - _SKEW_COST * abs(skew), band, section, angle, direction))
    _, band, section, angle, direction = max(found, key=lambda each: each[0])
    band = _with_other_carriageway(band, section, offsets_m)
    place = sighting.place + direction * band.middle_m * (1j - 1 / np.tan(angle))
    return place, direction, angle, band.width_m


def _common_section(odds: Array) -> Array:
    """What is paved on both sides, from log-odds by zone (the two sides, the bed), row and column.

    Near rows count the most. One that is all alike, as along a street, says nothing of the edges.
    """
    low, high = np.quantile(odds, [0.2, 0.98], axis=-1, keepdims=True)
    weight = np.clip(-low / 2, 0.002, 1) * np.clip((high - low) / 3, 0.002, 1)
    weight[:2] *= np.exp(-_BEYOND_BED_M / 5)[:, None]
    zones = (odds * weight).sum(axis=1) / weight.sum(axis=1)
    say = np.minimum(weight.sum(axis=1) / 0.2, 1) * [[1], [1], [0.5]]
    mean = (zones * say).sum(axis=0) / say.sum()
    worse = np.min(mean + say[:2] * (zones[:2] - mean), axis=0)
    return 0.6 * mean + 0.4 * worse


def _with_other_carriageway(band: Band, section: Array, offsets_m: Array) -> Band:
    beyond_m = np.abs(offsets_m - band.middle_m) - band.width_m / 2
    rest = np.where(beyond_m > 0, section, -3)
    within_m = band.width_m / 2 + WIDEST_MEDIAN_M
    other = best_band(rest, offsets_m - band.middle_m, (LANE_M, WIDEST_ROAD_M), within_m)
    edges_m = np.r_[band.edges_m, other.edges_m + band.middle_m]
    is_twin = other.width_m > band.width_m / 2 and other.score > max(other.width_m, band.score / 3)
    if not is_twin or np.ptp(edges_m) > WIDEST_ROAD_M:
        return band
    return Band((edges_m.min() + edges_m.max()) / 2, np.ptp(edges_m), band.score + other.score)


def _stem_or_bend(
    paving: PavingMap, line: Array, width_m: float, straight: int, length_m: float
) -> Array:
    """A line as it is, or the stem of a T if it turns sharply only to take one arm of that."""
    heading = np.unwrap(np.angle(np.diff(line)))
    turned = np.abs(heading[np.minimum(np.arange(len(heading)) + 18, len(heading) - 1)] - heading)
    if turned.max() < _TURNED:
        return line
    knee = max(int((turned >= min(turned.max() - 0.1, 1.4)).argmax()), straight - 1)
    onward = np.exp(1j * np.median(heading[max(knee - 8, 0) : knee + 1]))
    ahead = np.r_[line[:knee], line[knee] + onward * np.arange(len(line) - knee)]
    stem = Arm(
        ahead[: paved_length(paving, paving.road_odds, Arm(ahead, width_m), straight)], width_m
    )
    sides = {
        np.sign(((branch.centreline[-1] - branch.centreline[0]) / onward).imag)
        for branch in find_branches(paving, stem, length_m)
    }
    return stem.centreline if len(sides) == 2 else line


def _centred(paving: PavingMap, lines: list[Array], widths_m: Array, track: Frame) -> list[Array]:
    """Both approaches as one smooth line between their edges, parted midway over the tracks."""
    back, on = lines
    through = centre(paving, np.r_[back[:0:-1], on], widths_m.repeat([len(back) - 1, len(on)]))
    frame = centred(Frame(every_metre(through), 1.0 - len(back)), track, paving.sighting.tracks_t)[
        0
    ]
    return [
        places_along(frame, side * np.arange(len(line))) for side, line in ((-1, back), (1, on))
    ]
