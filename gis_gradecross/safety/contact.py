"""The worst position of a part of a vehicle over all its paths, and where that is on the road."""

import json
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.limits import TURN_ERROR_SHARE
from gis_gradecross.core.types import Array, Row
from gis_gradecross.safety.ground import Ground, Movement, Runs, stationed
from gis_gradecross.safety.hangup import Drive, Sweep, axle_shares, drive, rises
from gis_gradecross.safety.kinematics import Poses
from gis_gradecross.safety.lanes import Lanes


@dataclass(frozen=True)
class Contact:
    """The position in which one length of underside needs the most clearance."""

    ground: Ground
    runs: Runs
    sweep: Sweep
    path: int
    needed_m: float
    uncertainty_m: float

    @property
    def vehicle(self) -> Vehicle:
        return self.runs.poses.vehicle

    @property
    def part(self) -> str:
        return self.sweep.part

    @property
    def unit_name(self) -> str | None:
        """Of a rig."""
        return self.vehicle.units[self.sweep.unit].name if self.vehicle.units else None

    @property
    def movement(self) -> Movement:
        return self.runs.movements[self.path]

    @property
    def margin_m(self) -> float:
        return self.sweep.underside.clearance_m - self.needed_m

    @property
    def side(self) -> str:
        """Of the vehicle, as its driver sits."""
        share = self._spot.imag / self.vehicle.width_m
        return "middle" if abs(share) < 0.2 else "left" if share > 0 else "right"

    @property
    def approach(self) -> str:
        """The side of the track."""
        return self.ground.approaches[int(self._across_m > 0)]

    @property
    def from_rail_m(self) -> float:
        """Square to the nearer outer rail; 0 between them."""
        return max(abs(self._across_m) - self.ground.rails_m, 0.0)

    @cached_property
    def places(self) -> Array:
        """The unit's rear support, its front one, and where it touches, all in one line."""
        return self._pose.place(self.sweep.unit, self._spots)[0, 0]

    @property
    def rises_m(self) -> Array:
        """Of the road above the line through the wheels' feet, at each of those places."""
        return rises(self.ground, self._pose, self.sweep.unit, self._spots)[0, 0]

    @cached_property
    def section(self) -> tuple[Array, Array]:
        """That line, carried on along the tracks of the two supports: its places and stations."""
        poses = self.runs.poses.on(np.array([self.path]))
        rear, front = poses.place(self.sweep.unit, self._spots[:2])[0].T
        at = round(self.sweep.position[self.path])
        under = np.linspace(self.places[0], self.places[1], math.ceil(self._wheelbase_m) + 1)
        line = np.concatenate([rear[:at], under, front[at + 1 :]])
        line = line[:: 1 if np.diff(self.ground.across_m(line[[0, -1]]))[0] > 0 else -1]
        return line, stationed(self.ground, line)

    @cached_property
    def lane(self) -> int:
        """The lane in which that line crosses the tracks."""
        line, station_m = self.section
        return self.ground.lane_at(complex(np.interp(0, station_m, line)))

    def stations_m(self, behind_m: Array) -> Array:
        """Of distances behind the unit's front support, with the vehicle straightened."""
        line, station_m = self.section
        rear_m, front_m = station_m[np.abs(line - self.places[:2, None]).argmin(axis=1)]
        return front_m - math.copysign(1, front_m - rear_m) * behind_m

    def position_fields(self) -> Row:
        """Stations of the unit's supports, of where it touches, and of every axle."""
        vehicle = self.vehicle
        axles_m = [0.0]
        for front_m, unit in zip(vehicle.fronts_m, vehicle.chain, strict=True):
            axles_m += [front_m + axle_m for axle_m in unit.axles_m]
        behind_m = np.array(axles_m) - vehicle.fronts_m[self.sweep.unit]
        front_m, rear_m, contact_m, *axles_m = self.stations_m(
            np.r_[0, self._wheelbase_m, -self._spot.real, behind_m]
        ).tolist()
        return {
            "front_axle_m": front_m,
            "rear_axle_m": rear_m,
            "contact_m": contact_m,
            "axles_m": json.dumps([round(axle_m, 2) for axle_m in axles_m]),
        }

    @cached_property
    def _pose(self) -> Poses:
        return self.runs.poses.at(self.sweep.position[self.path, None, None], np.array([self.path]))

    @property
    def _spots(self) -> Array:
        return 1j * self._spot.imag - np.array([self._wheelbase_m, 0, -self._spot.real])

    @property
    def _spot(self) -> complex:
        return complex(self.sweep.spot[self.path])

    @property
    def _wheelbase_m(self) -> float:
        return self.vehicle.chain[self.sweep.unit].wheelbase_m

    @cached_property
    def _across_m(self) -> float:
        return float(self.ground.across_m(self.places)[2])


def worst_contact(driven: Drive, sweep: Sweep, chosen: Array) -> Contact | None:
    """Among the chosen paths. None for a part that never fits on the observed road."""
    ground, runs = driven.ground, driven.runs
    needed_m = np.where(chosen & ~runs.is_probe, sweep.needed_m, -np.inf)
    # Of paths that need all but the same, the first is named: the through road before any turn.
    path = int((needed_m >= needed_m.max() - 0.001).argmax())
    if not np.isfinite(worst_m := float(needed_m.max())):
        return None
    leverage = (1 + np.abs(axle_shares(runs.poses, sweep.unit, sweep.spot[path, None])).sum()) / 2
    straight_m = sweep.needed_m[runs.is_through & ~runs.is_probe].max(initial=0)
    turn_m, name = max(worst_m - straight_m, 0), runs.movements[path].name
    # The trailer takes another line in each try at a turn, and in each direction.
    tries_m = needed_m[np.isfinite(needed_m) & [each.name == name for each in runs.movements]]
    uncertainty_m = math.hypot(
        TURN_ERROR_SHARE * turn_m,
        min(float(np.ptp(tries_m)), turn_m),
        sweep.likely_most_m[chosen & ~runs.is_probe].max() - worst_m,
        sweep.needed_m[chosen].max() - worst_m,
        leverage * ground.shape_error_m,
        worst_m * ground.shape_error_share,
    )
    return Contact(ground, runs, sweep, path, worst_m, uncertainty_m)


def needed_on_lanes_m(lanes: Lanes, vehicle: Vehicle) -> float | None:
    """What the lowest underside between a vehicle's axles needs; None if it never fits."""
    needed_m = max(
        sweep.needed_m.max()
        for sweep in drive(lanes, lanes.runs(vehicle)).sweeps
        if sweep.part == "wheelbase" and sweep.underside.clearance_m == vehicle.clearance_m
    )
    return float(needed_m) if np.isfinite(needed_m) else None
