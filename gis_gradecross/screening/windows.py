"""The map that listed crossings share, and the piece of track around each that is to be read."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import shapely
from pyproj import CRS, Proj
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_operation import TransverseMercatorConversion
from shapely.ops import substring

from gis_gradecross.core.types import Array
from gis_gradecross.read.crs import SCALE_TOLERANCE, WGS84, working_crs
from gis_gradecross.screening.track import MISPLACED_M
from gis_gradecross.sight.required import METHODS, formulas_for, need
from gis_gradecross.track.network import chain

_WIDE_SCALE = 0.996
"""On the central meridian of a map that is true to scale over 1,700 km."""
_WIDEST_DEG = 20.0
_PLANNED = {"angle_deg": 60.0, "further_tracks_m": 4.5, "grade_percent": 2.0}
"""The crossing is not yet measured when its reach is chosen."""


def shared_crs(degrees: Array, scans_crs: str | None) -> tuple[CRS, Array]:
    """A projection for some longitudes and latitudes, and at which of them it is true to scale.

    It is the scans' own, or a UTM zone, or for a state wider than that a zone of its own.
    """
    # The median longitude and the median latitude need not meet near any of them.
    median = degrees[abs(degrees - np.median(degrees, axis=0)).sum(axis=1).round(6).argmin()]
    together = degrees[(abs(degrees - median) < _WIDEST_DEG).all(axis=1)]
    middle = (together.min(axis=0) + together.max(axis=0)) / 2
    wide = TransverseMercatorConversion(0, round(middle[0], 1), 1e6, 0, _WIDE_SCALE)
    choices = [
        working_crs(scans_crs or WGS84, *median),
        working_crs(WGS84, *middle),
        ProjectedCRS(wide, f"WGS 84 / Transverse Mercator at {middle[0]:.1f}"),
    ]
    fits = [_is_true_to_scale(crs, degrees) for crs in choices]
    best = int(np.argmax(np.sum(fits, axis=1)))
    return CRS(choices[best].to_wkt()), fits[best]


def _is_true_to_scale(crs: CRS, degrees: Array) -> Array:
    factors = Proj(crs).get_factors(*degrees.T)
    scales = np.array([factors.meridional_scale, factors.parallel_scale])
    return (abs(scales - 1) < SCALE_TOLERANCE).all(axis=0)


@cache
def sight_reach_m(train_kmh: float, road_kmh: float, truck_length_m: float | None) -> float:
    """How far along the track a driver must see, by the method that asks the most."""
    needs = (
        need(formulas_for(method, train_kmh), kmh, truck_length_m=truck_length_m, **_PLANNED)
        for method in METHODS
        for kmh in (0.0, road_kmh)
    )
    return train_kmh * max(each.m_per_kmh for each in needs)


class Network:
    """Mapped track, from which the pieces around places are cut."""

    def __init__(self, lines: Array, points: Array, reach_m: Array) -> None:
        near = np.unique(shapely.STRtree(lines).query(points, "dwithin", reach_m)[1])
        self._routes = shapely.STRtree(chain(lines[near]) if len(near) else [])

    def passes(self, point: shapely.Point) -> bool:
        """Whether a place can be on it."""
        return bool(len(self._routes.query(point, "dwithin", MISPLACED_M)))

    def around(
        self, points: Sequence[shapely.Point], reach_m: Sequence[float]
    ) -> list[shapely.LineString]:
        """The track within reach of the places, along the lines that pass them."""
        spans = defaultdict(list)
        for place, number in self._routes.query(np.array(points, object), "dwithin", MISPLACED_M).T:
            at_m = self._routes.geometries[number].project(points[place])
            spans[number].append([max(at_m - reach_m[place], 0), at_m + reach_m[place]])
        pieces = []
        for number, own in sorted(spans.items()):
            joined = [min(own)]
            for start_m, end_m in sorted(own):
                if start_m > joined[-1][1] + 2 * MISPLACED_M:
                    joined.append([start_m, end_m])
                joined[-1][1] = max(joined[-1][1], end_m)
            pieces += [substring(self._routes.geometries[number], *span) for span in joined]
        return pieces
