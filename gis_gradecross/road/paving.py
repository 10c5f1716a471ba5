"""A map of how much the ground around a crossing looks like carriageway, whichever way it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from gis_gradecross.core.classifiers import Network
from gis_gradecross.core.limits import WIDEST_ROAD_M
from gis_gradecross.core.types import Array
from gis_gradecross.road.appearance import Sighting, appearance_of
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.filters import sampled
from gis_gradecross.terrain.strip import Strip

_SUREST_ODDS = 3.0
_ODDS_RANGE = (-2 * _SUREST_ODDS, 2 * _SUREST_ODDS)
_PLAIN_ODDS = (5.0, 9.0)
"""By which a road outscores the land: from where the data say little to where it shows plainly."""
_DOUBT_LIFT = 0.6
_MOST_LIFT = 1.25
_MAPPED_ODDS = 1.0
_MAPPED_M = 5.0
"""Ground about this near to a mapped road has that much more in its favour."""
BED_M = 1.5
"""From a track's centre to the ends of its ties."""


@dataclass(frozen=True)
class PavingMap:
    """Grids with a node every metre about a sighting: rows along its road, columns to its left."""

    sighting: Sighting
    road_odds: Array
    """Log-odds of carriageway, which fade to 0 where no ground was seen."""
    side_odds: Array
    """The same for roads that do not cross the track, may be paved otherwise, and may be mapped."""
    shape_odds: Array
    """The same without regard to brightness, which hides a road that is paved otherwise."""
    bed_odds: Array
    """As `road_odds`, or better by shape alone: the panels between the rails are a paving apart."""
    doubt: float
    """0 where the sighted road shows plainly, up to 1 where the data say little."""
    height_m: Array
    seen: Array
    from_track_m: Array
    """These three as in `Appearance`."""

    def at(self, grid: Array, places: Array) -> Array:
        """Values of one of the grids at x + iy."""
        local = (places - self.sighting.place) / self.sighting.direction
        middle = len(grid) // 2
        return sampled(grid, local.real + middle, local.imag + middle)

    def odds(self, grid: Array, places: Array) -> Array:
        """Likewise for log-odds, none so sure that it outweighs its neighbours."""
        return np.clip(self.at(grid, places), -_SUREST_ODDS, _SUREST_ODDS)

    def however_paved(self) -> "PavingMap":
        """For side roads that show by their shape alone. So does level land: more is asked."""
        road_odds, side_odds = np.maximum([self.road_odds, self.side_odds], self.shape_odds)
        return replace(self, road_odds=road_odds, side_odds=side_odds, doubt=1.0)


def map_paving(
    ground: Corridor,
    strip: Strip,
    sighting: Sighting,
    reach_m: float,
    network: Network,
    mapped_roads: Sequence[shapely.LineString] = (),
) -> PavingMap:
    """Classify the ground within `reach_m` of a sighting."""
    nodes = appearance_of(ground, strip, sighting, reach_m)
    seen = np.pad(nodes.seen[1:-1, 1:-1], 1)  # So that nothing is seen beyond the map.
    odds = np.clip(network(nodes.features), *_ODDS_RANGE)
    road = np.median(odds[nodes.on_road])
    aside_m = np.abs(np.arange(len(seen)) - len(seen) // 2)
    is_land = (seen > 0.5) & (aside_m > 2 * sighting.width_m - WIDEST_ROAD_M / 2)
    land = np.quantile(odds[is_land | ~is_land.any()], 0.75)
    doubt = float(np.interp(road - land, _PLAIN_ODDS, (1, 0)))
    # The classifier allows for most ground not being road, and for side roads being paved alike.
    lift = np.clip(-(min(road, _SUREST_ODDS) + land) / 2, 0, _MOST_LIFT)
    if mapped_roads:
        points = shapely.points(nodes.places.real, nodes.places.imag)
        near = shapely.clip_by_rect(
            shapely.multilinestrings(mapped_roads), *shapely.total_bounds(points)
        )
        off_m = np.nan_to_num(shapely.distance(near, points), nan=np.inf)
        lift += _MAPPED_ODDS * np.exp(-((off_m / _MAPPED_M) ** 2))
    by_shape = odds
    if nodes.features[..., ~nodes.of_shape].any():
        by_shape = np.clip(network(nodes.features * nodes.of_shape), *_ODDS_RANGE)
    side_odds, shape_odds = (
        np.minimum((each + lift) * seen, 4 * (nodes.from_track_m - BED_M))
        for each in (odds, by_shape)
    )
    road_odds, bed_odds = (
        np.array([odds, np.maximum(odds, by_shape)]) + _DOUBT_LIFT * doubt
    ) * seen
    return PavingMap(
        *(sighting, road_odds, side_odds, shape_odds, bed_odds, doubt),
        *(nodes.height_m, seen, nodes.from_track_m),
    )
