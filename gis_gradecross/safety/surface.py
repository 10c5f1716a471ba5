"""A road's fitted surface, as ground to drive on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.core.units import compass
from gis_gradecross.road.layout import Arm, RoadLayout
from gis_gradecross.safety.ground import rail_stations, stationed
from gis_gradecross.safety.lanes import Lanes
from gis_gradecross.safety.polylines import beside, carried_on, distances_m, lead, resampled
from gis_gradecross.terrain.filters import bilinear

STATION_STEP_M = 0.25
_LANE_SPACING_M = 0.6
_MOST_LANES_A_SIDE = 18
_LEAST_REACH_M = 35.0
_BEND = np.radians(25)
_CURVE_M = 25.0
"""The track is taken as a parabola, fitted over this far each way, or the road's width if more."""


class Surface:
    """Places are measured from the crossing: the real axis along the track, the other across it."""

    steps_m = (0.75, 0.125)
    lines = np.array([-1.0, 0.0, 1.0])

    def __init__(self, layout: RoadLayout, lane_margin_m: float) -> None:
        self.layout, self.lane_margin_m = layout, lane_margin_m
        self.rails_m = layout.rails_m
        self.shape_error_m, self.shape_error_share = layout.shape_error_m, layout.shape_error_share
        self._centre = complex(layout.approaches[0].centreline[0])
        back, on = (lead(arm.centreline, 3.0) for arm in layout.approaches)
        heading = float(np.angle(on - back))
        self.approaches = compass(heading + np.pi), compass(heading)

        track = resampled(layout.track, 2.0)
        reach_m = max(_CURVE_M, *(arm.width_m for arm in layout.approaches))
        track = track[np.abs(track - self._centre) <= reach_m]
        axis = (track[-1] - track[0]) * np.sign(((on - back) / (track[-1] - track[0])).imag)
        self._axis = axis / abs(axis)
        track = self.local(track)
        self._curve = np.polyfit(track.real, track.imag, 2)
        self._curve_reach_m = 2 * reach_m

        # Two rings of NaN answer for every place that is off the grid.
        heights = np.pad(layout.height_m.astype(float), 2, constant_values=np.nan)
        self._base_m = float(np.nanmin(heights))
        self._heights = (heights - self._base_m).astype(np.float32)
        self._errors_m = np.pad(np.nan_to_num(layout.error_m), 2)
        self._origin = self.local(layout.origin - 2 * (layout.row_step + layout.column_step))
        self._steps = layout.row_step / self._axis, layout.column_step / self._axis

    def local(self, point: Array | complex) -> Array:
        """The places of points on the map."""
        return (np.asarray(point) - self._centre) / self._axis

    def on_map(self, place: Array) -> Array:
        return self._centre + place * self._axis

    def xyz(self, place: Array) -> Array:
        """Map coordinates and heights, along a new last axis."""
        point = self.on_map(place)
        return np.stack([point.real, point.imag, self.elevations_at(place)], axis=-1)

    def elevations_at(self, place: Array) -> Array:
        return self.heights_at(place).astype(float) + self._base_m

    def heights_at(self, place: Array) -> Array:
        """Above a level near the road's own, which lets single precision do."""
        return bilinear(self._heights, *self._indices(place))

    def error_m(self, place: Array, weight: Array) -> Array:
        # With the rows last, NumPy's inner loops are long.
        each_m = (weight * self._nearest(self._errors_m, place)).T.astype(np.float32, "C")
        place = (place / self.layout.correlation_m).T
        x, y = place.real.astype(np.float32, "C"), place.imag.astype(np.float32, "C")
        correlation = np.exp(-np.minimum((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2, 30))
        return np.sqrt(np.maximum(((correlation * each_m).sum(axis=1) * each_m).sum(axis=0), 0))

    def across_m(self, place: Array) -> Array:
        along_m = np.clip(place.real, -self._curve_reach_m, self._curve_reach_m)
        bend, slope, level = self._curve
        return place.imag - ((bend * along_m + slope) * along_m + level)

    def room_m(self, place: Array) -> Array:
        return self._nearest(self._room_m, place)

    def densities_per_m2(self, reaches_m: Sequence[float]) -> list[list[float]]:
        """Of ground on the road that was seen within each reach: overall, then on each side."""
        branches = [self.line_of(arm) for arm in self.layout.branches]
        place = np.concatenate([self.lane_places[:, ::4].ravel(), *branches])
        place = place[np.isfinite(self.heights_at(place))]
        density = self._nearest(np.pad(np.nan_to_num(self.layout.density_per_m2), 2), place)
        across_m = self.across_m(place)
        near = np.abs(across_m) - self.rails_m < np.array(reaches_m)[:, None, None]
        parts = near & np.array([np.isfinite(across_m), across_m <= 0, across_m >= 0])
        return list((parts @ density / np.maximum(parts.sum(axis=2), 1)).tolist())

    def lane_at(self, place: complex) -> int:
        middles = self.lane_places[:, len(self.lanes.station_m) // 2]
        return int(np.abs(middles - place).argmin())

    def line_of(self, arm: Arm) -> Array:
        """Its centreline, with a place about every metre."""
        return resampled(self.local(arm.centreline), 1.0)

    @cached_property
    def middle(self) -> tuple[Array, Array]:
        """The places and stations of the through road's centreline."""
        back, on = map(self.line_of, self.layout.approaches)
        line = np.r_[back[:0:-1], on]
        along_m = distances_m(line)
        return line, along_m - along_m[len(back) - 1]

    @cached_property
    def bends(self) -> bool:
        """Whether the through road turns so much that a long vehicle must take it wide."""
        return bool(np.ptp(np.unwrap(np.angle(np.diff(self.middle[0])))) > _BEND)

    @property
    def lanes(self) -> Lanes:
        """Profiles of the through road, from `lane_margin_m` inside one edge to the other."""
        return self._lanes[0]

    @property
    def lane_places(self) -> Array:
        """By lane and station."""
        return self._lanes[1]

    def with_lane(self, line: Array, along_m: Array, offset_m: float) -> Lanes:
        """The lanes, and after them one more along any line with stations."""
        lanes = self.lanes
        _, height_m, rails_m = self._profile(line, along_m, lanes.station_m)
        return replace(
            lanes,
            offset_m=np.r_[lanes.offset_m, offset_m],
            height_m=np.r_[lanes.height_m, [height_m]],
            first_rail_m=np.r_[lanes.first_rail_m, rails_m[0]],
            last_rail_m=np.r_[lanes.last_rail_m, rails_m[1]],
        )

    @cached_property
    def _lanes(self) -> tuple[Lanes, Array]:
        back, on = self.layout.approaches
        reach_m = max(min(back.width_m, on.width_m) / 2 - self.lane_margin_m, 0)
        count = min(int(np.ceil(reach_m / _LANE_SPACING_M)), _MOST_LANES_A_SIDE)
        offset_m = np.linspace(-reach_m, reach_m, 2 * count + 1)
        middle, along_m = self.middle
        last_m = np.ceil(max(np.abs(along_m).max(), _LEAST_REACH_M))
        station_m = np.arange(-last_m, last_m + 0.01, STATION_STEP_M)
        lines = beside(middle, offset_m[:, None])
        profiles = [self._profile(line, stationed(self, line), station_m) for line in lines]
        place, height_m, rails_m = map(np.array, zip(*profiles, strict=True))
        first_m, last_m = rails_m.T
        return Lanes(station_m, offset_m, height_m, first_m, last_m, self.approaches), place

    def _profile(
        self, line: Array, along_m: Array, station_m: Array
    ) -> tuple[Array, Array, tuple[float, float]]:
        place = carried_on(line, along_m, station_m)
        on_line = (station_m >= along_m[0]) & (station_m <= along_m[-1])
        height_m = np.where(on_line, self.elevations_at(place), np.nan)
        return place, height_m, rail_stations(self, line, along_m)

    def _indices(self, place: Array) -> tuple[Array, Array]:
        x, y = place.real.astype(np.float32), place.imag.astype(np.float32)
        indices = []
        for step, count in zip(self._steps, self._heights.shape, strict=True):
            per_m = complex(step / abs(step) ** 2)
            index = x * per_m.real + y * per_m.imag - float((self._origin / step).real)
            indices.append(index.clip(0, count - 2, out=index))
        return indices[0], indices[1]

    def _nearest(self, grid: Array, place: Array) -> Array:
        row, column = self._indices(place)
        return grid.take((np.rint(row) * grid.shape[1] + np.rint(column)).astype(np.intp))

    @cached_property
    def _room_m(self) -> Array:
        row, column = np.ogrid[: self._heights.shape[0], : self._heights.shape[1]]
        node = self.on_map(self._origin + row * self._steps[0] + column * self._steps[1])
        inside = shapely.contains_xy(self.layout.area, node.real, node.imag)
        cell_m = np.abs(self._steps)
        room_m = np.where(
            inside,
            ndimage.distance_transform_edt(inside, cell_m) - cell_m.mean() / 2,
            cell_m.mean() / 2 - ndimage.distance_transform_edt(~inside, cell_m),
        )
        # Where a road was only lost from sight, the area's outline is no kerb.
        for arm in (*self.layout.approaches, *self.layout.branches):
            if not arm.ends:
                room_m[np.abs(node - arm.centreline[-1]) < arm.width_m / 2 + 1] = np.inf
        return room_m
