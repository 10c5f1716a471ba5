"""The roads that join an approach: straight bands of carriageway that leave it."""

from collections.abc import Iterator

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.sight.carriageway import BED_ODDS, Carriageway

_WAYS = np.exp(2j * np.pi * np.arange(72) / 72)[:, None]
_OUT_M = np.arange(2.0, 46, 2)
_SAMPLES = 11
"""Of `_OUT_M`, once off the known roads. What ends sooner is a driveway or a yard."""
_ODDS_RANGE = (-2.0, 1.5)
_LEAST_MERIT, _SURE_MERIT = 0.8, 1.8
"""In log-odds: mostly those by which a band stands out from the better of its two verges."""
_OWN_SHARE, _MOUTH_SHARE = 0.3, 0.25
"""Of its own odds, and of the worst in its mouth. A junction is rough, and so looks poor."""
_SLANT_COST = 0.03
"""For each metre in which it has not yet left the known road."""
_CORNER_ODDS, _CORNER_M = 1.2, 8
"""A road that turns by a radian within twice so many metres has probably come to a T."""
_END_ODDS, _END_M = 1.0, 20
"""So has one that ends."""
_MOST = 3
_LEAST_MOUTH_ODDS = 0.0
_HOOK_EDGES = 1.8


def side_roads(
    ground: Carriageway, through: Array, stations: Array, known: Array, *, ends: bool
) -> Iterator[tuple[int, Array, bool]]:
    """Of each: the station at which it joins, two places on it, and whether it shows plainly.

    `through` and `known` have a place every metre: of that road, and of all that were followed.
    """
    edge_m = ground.width_m / 2 + 2
    stations, starts = _starts(ground, through, stations, edge_m)
    rays = starts[:, None, None] + _WAYS * _OUT_M
    is_new = ground.nearest(ground.distances_m(known), rays) > edge_m
    passed = is_new.cumsum(axis=2)
    counted, out_m = is_new & (passed <= _SAMPLES), _OUT_M[is_new.argmax(axis=2)]
    odds = [ground.nearest(ground.odds, rays + 1j * _WAYS * side * edge_m) for side in (0, 1, -1)]
    own, left, right = ((each.clip(*_ODDS_RANGE) * counted).sum(axis=2) / _SAMPLES for each in odds)
    merit = (
        (1 + _OWN_SHARE) * own
        - np.maximum(left, right)
        + _MOUTH_SHARE * odds[0].min(axis=2, where=passed <= 2, initial=0)
        - _SLANT_COST * np.maximum(out_m - edge_m, 0)
        + _junction_odds(through, stations, ends=ends)[:, None]
    )
    meets_track = ((odds[0] == BED_ODDS) & (passed <= _SAMPLES)).any(axis=2)
    merit[meets_track | (passed[..., -1] < _SAMPLES)] = -np.inf
    middles = (rays * counted).sum(axis=2) / _SAMPLES
    for _ in range(_MOST):
        if merit.max(initial=0) < _LEAST_MERIT:
            return
        best = np.unravel_index(merit.argmax(), merit.shape)
        places = starts[best[0]] + _WAYS[best[1]] * np.array([3, out_m[best] + 9])
        yield int(stations[best[0]]), places, bool(merit[best] > _SURE_MERIT)
        merit[np.abs(middles - middles[best]) < 2 * edge_m + 6] = -np.inf


def _starts(
    ground: Carriageway, through: Array, stations: Array, edge_m: float
) -> tuple[Array, Array]:
    """Stations and places: on the road, and in any mouth beside it, where a road may hook round."""
    left = 1j * np.gradient(through)[stations, None]
    places = through[stations, None] + left * edge_m * np.array(
        [0, -1, 1, -_HOOK_EDGES, _HOOK_EDGES]
    )
    is_road = ground.nearest(ground.odds, places) > _LEAST_MOUTH_ODDS
    is_road[:, 0], is_road[:, 3:] = True, is_road[:, 3:] & is_road[:, 1:3]
    return stations[np.nonzero(is_road)[0]], places[is_road]


def _junction_odds(through: Array, stations: Array, *, ends: bool) -> Array:
    heading = np.unwrap(np.angle(np.diff(through)))
    before, after = (heading.take(stations + m, mode="clip") for m in (-_CORNER_M, _CORNER_M))
    is_end = ends & (len(through) - stations < _END_M)
    return np.maximum(_CORNER_ODDS * np.minimum(np.abs(after - before), 1), _END_ODDS * is_end)
