"""The least fill on the approaches that lets a vehicle cross, as a linear programme.

The unknowns are the depths of fill at knots along the road, the same across its width. The rails
stay where they are. Clearance is linear in the fill, so each position of the vehicle is one
constraint; only the violated ones are ever added.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.types import Array
from gis_gradecross.safety.contact import Contact
from gis_gradecross.safety.ground import THROUGH
from gis_gradecross.safety.hangup import (
    STRIDE,
    axle_shares,
    drive,
    over_the_rails,
    rises,
    spots_under,
)
from gis_gradecross.safety.lanes import Lanes

_STEP_M = 0.5
_KNOT_M = 2.0
_REACH_M = 120.0
_EASING_M = 15.0
"""Beyond the observed road, its last grade is assumed to die away over about this length."""
_BEND_COST = 6.0
"""Square metres of fill that one metre of second difference is worth: it keeps the ramp smooth."""
_THINNEST_M = 0.005
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Regrade:
    """The raising of one approach."""

    approach: str
    length_m: float
    depth_m: float
    volume_m3: float
    extrapolated: bool
    station_m: Array
    height_m: Array
    """The new surface of the worst lane."""

    def figures(self) -> dict[str, Any]:
        """Everything but the new surface."""
        return {name: value for name, value in vars(self).items() if np.isscalar(value)}


def least_raising(
    lanes: Lanes, worst_lane: int, contact: Contact, width_m: float
) -> list[Regrade] | None:
    """Fill that leaves a vehicle more to spare than its bound, or None if no raising would do."""
    # Fill for a side road is no fill on the through road, so a turn is regraded alone.
    others = (0, lanes.centre, len(lanes.offset_m) - 1) if contact.movement.name == THROUGH else ()
    chosen = sorted({worst_lane, *others})
    road = _extended(lanes.only(chosen))
    if road is None:
        return None
    first_m, last_m = lanes.first_rail_m[worst_lane], lanes.last_rail_m[worst_lane]
    outward_m = np.arange(0, _REACH_M - max(-first_m, last_m), _KNOT_M)
    knots_m = np.r_[first_m - outward_m[::-1], last_m + outward_m]
    spare_m = contact.uncertainty_m + _beyond_profiles_m(road, contact) + 0.003
    fill_m = _solve(road, contact.vehicle, knots_m, spare_m)
    if fill_m is None:
        return None
    seen_m = lanes.station_m[np.isfinite(lanes.height_m[worst_lane])]
    depth_m = np.interp(road.station_m, knots_m, fill_m)
    height_m = road.height_m[chosen.index(worst_lane)] + depth_m
    regrades = []
    for approach, side in zip(lanes.approaches, (-1, 1), strict=True):
        raised = np.flatnonzero((depth_m > _THINNEST_M) & (side * road.station_m > 0))
        if len(raised):
            span = slice(max(raised[0] - 1, 0), raised[-1] + 2)
            station_m = road.station_m[span]
            regrades.append(
                Regrade(
                    approach,
                    length_m=float(np.ptp(station_m)),
                    depth_m=float(depth_m[span].max()),
                    volume_m3=float(depth_m[span].sum() * _STEP_M * width_m),
                    extrapolated=bool(station_m[0] < seen_m[0] or station_m[-1] > seen_m[-1]),
                    station_m=station_m,
                    height_m=height_m[span],
                )
            )
    return regrades


def _beyond_profiles_m(road: Lanes, contact: Contact) -> float:
    """What cross-fall adds to the figure of the profiles. Fill that is level across leaves it."""
    sweeps = drive(road, road.runs(contact.vehicle)).sweeps
    on_profiles_m = max(s.needed_m.max() for s in sweeps if s.underside == contact.sweep.underside)
    return max(contact.needed_m - float(on_profiles_m), 0.0)


def _extended(lanes: Lanes) -> Lanes | None:
    station_m = np.arange(-_REACH_M, _REACH_M + _STEP_M, _STEP_M)
    heights = []
    for height_m in lanes.height_m:
        seen = np.isfinite(height_m)
        if seen.sum() < 2:
            return None
        known = lanes.station_m[seen], height_m[seen]
        extended = np.interp(station_m, *known)
        for end_m, side in ((known[0][0], -1), (known[0][-1], 1)):
            grade = np.diff(np.interp([end_m - 5 * side, end_m], *known))[0] / 5
            beyond_m = np.maximum(side * (station_m - end_m), 0)
            extended += grade * _EASING_M * (1 - np.exp(-beyond_m / _EASING_M))
        heights.append(extended)
    return replace(lanes, station_m=station_m, height_m=np.array(heights))


def _solve(road: Lanes, vehicle: Vehicle, knots_m: Array, spare_m: float) -> Array | None:
    from scipy import optimize  # Slow to load, and only a dangerous crossing needs it.

    count = len(knots_m)
    bends = np.diff(np.eye(count), 2, axis=0)
    slack = np.eye(len(bends))
    rows, limits = [np.c_[bends, -slack], np.c_[-bends, -slack]], [np.zeros(2 * len(bends))]
    cost = np.r_[np.full(count, _KNOT_M), np.full(len(bends), _BEND_COST)]
    fixed = (0, count // 2 - 1, count // 2, count - 1)
    bounds = optimize.Bounds(0, np.where(np.isin(np.arange(len(cost)), fixed), 0, np.inf))

    def hats(place: Array) -> Array:
        index = np.interp(place.real, knots_m, np.arange(count))
        return np.maximum(1 - np.abs(index[..., None] - np.arange(count)), 0)

    runs = road.runs(vehicle)
    first, last, _ = over_the_rails(road, runs)
    everywhere = np.tile(np.arange(0, 2 * _REACH_M, STRIDE * _STEP_M), (len(first), 1))
    positions = np.c_[first, last, everywhere]
    poses = runs.poses.at(positions)
    is_over_rails = (positions >= first[:, None]) & (positions <= last[:, None])
    parts = []
    for n, unit in enumerate(vehicle.chain):
        for _, underside in unit.parts:
            spots = spots_under(poses, underside, road.lines, _STEP_M)
            limit_m = underside.clearance_m - min(spare_m, underside.clearance_m / 2)
            # Off the track, fill must only make no new hump.
            now_m = np.fmax.reduce(rises(road, poses, n, spots), axis=2, initial=limit_m)
            parts.append((n, spots, np.where(is_over_rails, limit_m, now_m)))

    fill_m = np.zeros(count)
    for _ in range(_MOST_ROUNDS):
        raised = replace(road, height_m=road.height_m + np.interp(road.station_m, knots_m, fill_m))
        known = len(rows)
        for n, spots, allowed_m in parts:
            excess_m = np.fmax(rises(raised, poses, n, spots) - allowed_m[..., None], -np.inf)
            # Of the lanes in one direction, only the worst need be constrained.
            by_lane_m = excess_m.max(axis=2).reshape(2, len(road.offset_m), -1)
            direction, at = np.nonzero(by_lane_m.max(axis=1) > 0.002)
            if len(at):
                path = direction * len(road.offset_m) + by_lane_m.argmax(axis=1)[direction, at]
                worst = runs.poses.at(positions[path, at, None], path)
                spot = spots[excess_m[path, at].argmax(axis=1)]
                row = hats(worst.place(n, spot[:, None, None])[:, 0, 0])
                under_axles = hats(worst.wheels[:, 0, :, 0])
                row -= np.einsum("na,nak->nk", axle_shares(poses, n, spot), under_axles)
                rows.append(np.pad(row, [(0, 0), (0, len(bends))]))
                limits.append(row @ fill_m - excess_m[path, at].max(axis=1))
        if len(rows) == known:
            return fill_m
        constraints = optimize.LinearConstraint(np.vstack(rows), ub=np.concatenate(limits))
        result = optimize.milp(
            cost, bounds=bounds, constraints=constraints, options={"presolve": False}
        )
        if not result.success:
            return None
        fill_m = result.x[:count]
    return None
