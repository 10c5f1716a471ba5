"""The level of the rails on both sides of a crossing, where a driver looks for a train."""

from functools import cache, cached_property

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.sight.layout import Layout
from gis_gradecross.sight.scenery import Scenery
from gis_gradecross.terrain.corridor import robust_trend

_STEP_M = 2.0
_WINDOW = 31
"""In steps. Bridges shorter than half of this do not lift or sink the level."""
_NEAR_M = 64.0
_RAIL_M, _RAIL_RANGE_M = 0.15, (0.0, 0.3)
"""Of the rail tops above the bed: usually, and at the least and the most."""


class TrackLevel:
    """Found once for all the views of a crossing, and only as far as they need."""

    def __init__(self, layout: Layout, scenery: Scenery) -> None:
        self.layout, self.scenery = layout, scenery
        self._bed = cache(self._bed_between)

    def level(self, s: Array) -> Array:
        """Of the rail tops, at stations from the crossing; NaN if no track was scanned."""
        span_m = min(s.min(), 0) - _NEAR_M, max(s.max(), 0) + _NEAR_M
        return np.interp(s, *self._bed(*span_m)) + self._rail_m

    @cached_property
    def _rail_m(self) -> float:
        """The road is flush with the rails, and so shows how far they stand above the bed."""
        if self.layout.profile is None:
            return _RAIL_M
        rails_m = np.array([-1, 1]) * self.layout.rail_station_m
        road_z = np.interp(rails_m, *self.layout.profile).mean()
        above_m = road_z - np.interp(0, *self._bed(-_NEAR_M, _NEAR_M))
        return float(np.clip(np.nan_to_num(above_m, nan=_RAIL_M), *_RAIL_RANGE_M))

    def _bed_between(self, start_m: float, end_m: float) -> tuple[Array, Array]:
        track = self.layout.track
        s = np.arange(max(start_m, track.start_m), min(end_m, track.end_m), _STEP_M)
        x, y = track.xy(s, 0.0)
        ground = self.scenery.ground(x + 1j * y)
        if len(seen := np.flatnonzero(np.isfinite(ground))) < 2:
            return np.zeros(1), np.full(1, np.nan)
        between = s[seen[0] : seen[-1] + 1]
        return between, robust_trend(np.interp(between, s[seen], ground[seen]), _WINDOW)
