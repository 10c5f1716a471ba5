"""Where the ground around a crossing looks like the road that was traced over it.

What marks a road differs from survey to survey: it may be darker than the verge or brighter, and
a terrain model has only its smoothness. So each crossing's own road is the pattern.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.sight.layout import Layout
from gis_gradecross.sight.scenery import Scenery

BED_ODDS = -10.0
"""An approach never goes back over the track."""
_SURROUNDINGS_M = 35
"""A cue is taken against its mean over a square of this side, as range and strips shift it."""
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_LEAST_CELLS = 16
_MOST_ODDS = 2.0
_UNSCANNED_ODDS = -0.3
_STEEPEST = 0.12
_BANK_ODDS = -2.5
"""If steep banks counted for more, they would blot out a narrow road between them."""
_CAMBER = 0.04
_VERGE_M = 4.0
_TRACK_BED_M = 2.5
_TRACED_ODDS = 2.0
_MAPPED_ODDS, _MAPPED_M = 3.2, 3.0
"""A mapped road counts for so much, and may lie about so far from the real one."""


@dataclass(frozen=True)
class Carriageway:
    """Grids of 1 m cells, with rows from the south."""

    corner: complex
    odds: Array
    """Log-odds that the middle of the road is here."""
    scanned: Array
    relief: Array
    """The slope of the ground, as x + iy."""
    width_m: float

    @classmethod
    def around(cls, layout: Layout, scenery: Scenery, reach_m: float) -> "Carriageway":
        """The ground within `reach_m` of a crossing."""
        half = int(reach_m) + 6
        west, south = int(layout.place.real) - half, int(layout.place.imag) - half
        floor, brightness, standing_m = scenery.window(west, south, 2 * half)
        corner, has_floor = complex(west, south), np.isfinite(floor)

        def distance_m(places: Array) -> Array:
            return _distance_m(places - corner, 2 * half)

        traced_m, track_m = distance_m(layout.traced), distance_m(layout.track.vertices)
        off_bed = track_m > layout.rails_m / 2 + _TRACK_BED_M
        on_road = off_bed & (traced_m < max(layout.road_width_m / 2 - 0.8, 0.8))
        off_road = off_bed & (traced_m > layout.road_width_m / 2 + 1.5) & (traced_m < 25)
        level = np.where(has_floor, floor, _mean(floor, 3))
        roughness = np.log(
            _mean(np.where(has_floor, np.abs(level - _mean(level, 3)), np.nan), 3) + 0.002
        )
        odds = _weighed((roughness, _mean(brightness, 3)), on_road, off_road)
        north, east = np.nan_to_num(np.gradient(level))
        slope = np.hypot(east, north)
        odds = np.clip(odds, -_MOST_ODDS, _MOST_ODDS) - np.clip(slope / _STEEPEST - 1, 0, 3)
        odds = _among_things(np.maximum(odds, _BANK_ODDS), standing_m)
        scanned = ndimage.maximum_filter(has_floor | (standing_m > 0), 5)
        odds = np.where(scanned, odds, _UNSCANNED_ODDS)
        # Blurred by the road's width, it peaks in the middle.
        odds = ndimage.gaussian_filter(odds, np.clip(layout.road_width_m / 3.5, 0.8, 3))
        odds += _TRACED_ODDS * np.exp(-0.5 * (traced_m / 1.2) ** 2)
        if len(layout.mapped):
            odds += _MAPPED_ODDS * np.exp(-0.5 * (distance_m(layout.mapped) / _MAPPED_M) ** 2)
        relief = ndimage.gaussian_filter(east + 1j * north, 0.7)
        odds[~off_bed] = BED_ODDS
        return cls(corner, odds, scanned, relief, layout.road_width_m)

    def sections(self, places: Array, bearings: Array) -> Array:
        """For each place, a unit vector of the slopes across the road and its verges."""
        left = 1j * np.exp(1j * bearings)[:, None]
        half_m = round(self.width_m / 2 + _VERGE_M)
        across = places[:, None] + left * np.arange(-half_m, half_m + 1)
        rise = (self.nearest(self.relief, across) * left.conj()).real
        # Squashed, so that a camber counts nearly as much as a ditch.
        rise = np.tanh(
            (rise - rise[:, half_m - 2 : half_m + 3].mean(axis=1, keepdims=True)) / _CAMBER
        )
        rise -= rise.mean(axis=1, keepdims=True)
        return rise / (np.linalg.norm(rise, axis=1, keepdims=True) + 0.1)

    def odds_at(self, places: Array) -> Array:
        return ndimage.map_coordinates(self.odds, self._cells(places), order=1, cval=-_MOST_ODDS)

    def is_scanned(self, places: Array) -> Array:
        return ndimage.map_coordinates(self.scanned, self._cells(places), order=0)

    def distances_m(self, places: Array) -> Array:
        """From each cell to the nearest of some places."""
        return _distance_m(places - self.corner, len(self.odds))

    def nearest(self, grid: Array, places: Array) -> Array:
        """A grid's values in the cells of some places; beyond its edge, those at the edge."""
        local = places - self.corner
        row, column = (a.astype(int).clip(0, len(grid) - 1) for a in (local.imag, local.real))
        return grid[row, column]

    def _cells(self, places: Array) -> Array:
        local = places - self.corner
        return np.array([local.imag, local.real]) - 0.5


def _distance_m(places: Array, side: int) -> Array:
    """From each cell to the nearest of some places, which are given from the grid's corner."""
    row, column = np.floor([places.imag, places.real]).astype(int)
    inside = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < side)
    if not inside.any():
        return np.full((side, side), np.inf)
    exact = np.zeros((side, side), complex)
    exact[row[inside], column[inside]] = places[inside] + 1
    nearest = ndimage.distance_transform_edt(
        exact == 0, return_distances=False, return_indices=True
    )
    centres = np.arange(side) + 0.5
    return np.abs(exact[tuple(nearest)] - 1 - centres - 1j * centres[:, None])


def _mean(grid: Array, window: int) -> Array:
    """Of the cells that have a value; NaN where none has."""
    known = np.isfinite(grid)
    share = ndimage.uniform_filter(known.astype(float), window)
    total = ndimage.uniform_filter(np.where(known, grid, 0.0), window, output=float)
    return total / np.where(share > 0.5 / window**2, share, np.nan)


def _weighed(cues: Sequence[Array], on_road: Array, off_road: Array) -> Array:
    """Log-odds from all cues. The noise of a poor one must not drown a good one."""
    odds = np.array([_learned(cue, on_road, off_road) for cue in cues])
    on, off = (odds[:, where].sum(axis=1) / max(where.sum(), 1) for where in (on_road, off_road))
    worth = on - off + 1e-6
    return np.tensordot((worth / worth.max()) ** 2, odds, 1)


def _learned(cue: Array, on_road: Array, off_road: Array) -> Array:
    """Log-odds from how the cue's values are shared between the known road and the land by it."""
    cue = cue - _mean(cue, _SURROUNDINGS_M)
    known = np.isfinite(cue)
    road, land = cue[on_road & known], cue[off_road & known]
    if min(len(road), len(land)) < _LEAST_CELLS:
        return np.zeros(cue.shape)
    edges = np.r_[np.quantile(road, _QUANTILES), np.quantile(land, _QUANTILES)]
    edges = np.sort(np.r_[edges, edges.mean()])
    road_share, land_share = (
        np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1) / len(values) + 0.01
        for values in (road, land)
    )
    return np.log(road_share / land_share)[np.searchsorted(edges, cue)] * known


def _among_things(odds: Array, standing_m: Array) -> Array:
    """No road runs under a roof. One may under a crown, where the ground says less."""
    even = np.abs(standing_m - ndimage.uniform_filter(standing_m, 3)) < 0.25
    roof = (standing_m > 2.2) & (ndimage.uniform_filter((even & (standing_m > 2.2)) * 1.0, 5) > 0.3)
    return np.where(roof, -3 * _MOST_ODDS, np.where(standing_m > 1, odds / 2 - 0.3, odds))
