"""Whether a measured view is enough: its requirement, its status and the reason for that."""

import json
from dataclasses import dataclass, replace

from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row
from gis_gradecross.sight.layout import LEAST_ANGLE_DEG
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.required import STOPPED, Formulas, Need, formulas_for, method_of, need
from gis_gradecross.sight.views import OBSTRUCTION, OPEN, reliable_m

CLEAR, BLOCKED, NOT_OBSERVED = "clear", "blocked", "not_observed"
NOT_JUDGED, NOT_REQUIRED = "not_judged", "not_required"
PROTECTIONS = ("none", "passive", "lights", "gates")
"""Weakest first."""
TRIED_ROAD_KMH = (15.0, 30.0, 50.0, 65.0, 80.0)
"""Without a road speed, the view is measured from where a driver at each of these must decide."""
SAME_EYE_M = 1.5


@dataclass(frozen=True)
class SightConditions:
    """What is known of one crossing, apart from the ground."""

    options: SightOptions
    """With the speeds of its database rows in place of those of the run."""
    country: str | None = None
    listed_speeds: tuple[str, ...] = ()
    """The names of the speeds that came from the database."""
    protection: str | None = None

    @property
    def method(self) -> str:
        return self.options.method or method_of(self.country)

    @property
    def formulas(self) -> Formulas:
        speed_kmh = self.options.train_speed_kmh or self.options.road_speed_kmh
        return formulas_for(self.method, speed_kmh)

    def protected_by(self, seen: str | None) -> "SightConditions":
        """With what the scan shows. If the database says otherwise, the weaker waives less."""
        known = [each for each in PROTECTIONS if each in (seen, self.protection)]
        return replace(self, protection=known[0] if known else None)

    def origin(self, speed: str) -> str | None:
        """Where `train_speed_kmh` or `road_speed_kmh` came from."""
        if speed in self.listed_speeds:
            return "database"
        return "given" if getattr(self.options, speed) else None


@dataclass(frozen=True)
class Requirement:
    """The conditions at one crossing, and what the formulas need to know of its shape."""

    conditions: SightConditions
    angle_deg: float
    further_tracks_m: float

    def need(self, road_kmh: float, grade_percent: float = 0.0) -> Need:
        """Where the driver is, and how far they must see. A stopped one has a speed of 0."""
        return need(
            self.conditions.formulas,
            road_kmh,
            angle_deg=max(self.angle_deg, LEAST_ANGLE_DEG),
            further_tracks_m=self.further_tracks_m,
            grade_percent=grade_percent,
            truck_length_m=self.conditions.options.truck_length_m,
        )

    def judge(self, line: Row) -> Row:
        """The fields of a measured line that follow from the conditions. A null is None."""
        conditions, grade_percent = self.conditions, line["grade_percent"] or 0.0
        train_kmh, is_stopped = conditions.options.train_speed_kmh, line["case"] == STOPPED
        road_kmh = 0.0 if is_stopped else conditions.options.road_speed_kmh
        eye_kmh = self._speed_at(line["eye_m"], grade_percent) if road_kmh is None else road_kmh
        wanted = self.need(eye_kmh, grade_percent)
        required_m = train_kmh * wanted.m_per_kmh if train_kmh and road_kmh is not None else None
        status, reason = _status(line, wanted, required_m)
        is_measured = abs(wanted.eye_m - line["eye_m"]) <= SAME_EYE_M and line["seen_m"] > 0
        allowed_kmh = reliable_m(line) // wanted.m_per_kmh if is_measured else None
        allowed_road_kmh = None
        if road_kmh is None and is_measured:
            tried = json.loads(line["speeds_tried"] or "[]") or [(eye_kmh, allowed_kmh)]
            enough = [road for road, train in tried if train_kmh and train >= train_kmh]
            allowed_road_kmh = max(enough, default=None) if train_kmh else eye_kmh
        if status == NOT_JUDGED:
            reason = _enough_for(train_kmh, road_kmh, eye_kmh, allowed_kmh, allowed_road_kmh)
        if line["case"] in conditions.formulas.waived.get(conditions.protection or "", ()):
            figures = {"method": conditions.formulas.title, "protection": conditions.protection}
            status, reason, required_m = NOT_REQUIRED, Reason("view_not_required", figures), None
        return reason.fields() | {
            "required_m": required_m and round(required_m, 2),
            "status": status,
            "method": conditions.method,
            "train_speed_kmh": train_kmh,
            "train_speed_from": conditions.origin("train_speed_kmh"),
            "road_speed_kmh": road_kmh,
            "road_speed_from": None if is_stopped else conditions.origin("road_speed_kmh"),
            "allowed_train_speed_kmh": allowed_kmh,
            "allowed_road_speed_kmh": allowed_road_kmh,
        }

    def _speed_at(self, eye_m: float, grade_percent: float) -> float:
        """The fastest of the tried road speeds at which a driver can still stop from there."""
        reach_m = eye_m + SAME_EYE_M
        stops = [kmh for kmh in TRIED_ROAD_KMH if self.need(kmh, grade_percent).eye_m <= reach_m]
        return max(stops, default=TRIED_ROAD_KMH[0])


def _hidden_from_m(line: Row) -> float | None:
    """Where something is known to hide the track, which may be beyond a gap in the scan."""
    return line["available_m" if line["ends_at"] == OBSTRUCTION else "hidden_from_m"]


def _status(line: Row, wanted: Need, required_m: float | None) -> tuple[str, Reason]:
    hidden_m, short_m = _hidden_from_m(line), wanted.eye_m - line["eye_m"]
    figures = {
        name: line[name] for name in ("available_m", "uncertainty_m", "eye_m", "longest_hidden_m")
    }
    figures |= {"required_m": required_m, "hidden_from_m": hidden_m, "needed_eye_m": wanted.eye_m}

    def because(code: str, *names: str) -> Reason:
        return Reason(code, {name: figures[name] for name in names})

    is_lost = short_m > SAME_EYE_M and bool(line["road_lost"])
    lost = [because("view_road_lost", "eye_m", "needed_eye_m")] * is_lost
    if abs(short_m) > SAME_EYE_M and not is_lost:
        return NOT_OBSERVED, Reason("view_for_another_speed")
    # The triangle of a nearer eye lies within the required one, so what blocks it blocks both.
    if required_m and hidden_m is not None and hidden_m + (line["uncertainty_m"] or 0) < required_m:
        code = "view_blocked" if hidden_m else "view_of_crossing_blocked"
        return BLOCKED, because(code, "hidden_from_m", "required_m").remarking(*lost)
    if line["bare_terrain"]:
        return NOT_OBSERVED, Reason("view_bare_terrain")
    if is_lost:
        return NOT_OBSERVED, lost[0]
    if not line["seen_m"]:
        return NOT_OBSERVED, Reason("view_not_covered")
    if not required_m:
        return NOT_JUDGED, Reason("view_no_train_speed")
    if reliable_m(line) >= required_m:
        briefly = [because("view_briefly_hidden", "longest_hidden_m")] * bool(
            line["longest_hidden_m"]
        )
        return CLEAR, because("view_clear", "required_m").remarking(*briefly)
    if line["available_m"] >= required_m or line["ends_at"] == OBSTRUCTION:
        return NOT_OBSERVED, because("view_too_close", "available_m", "uncertainty_m", "required_m")
    code = "view_followed_too_little" if line["ends_at"] == OPEN else "view_scan_ends"
    return NOT_OBSERVED, because(code, "available_m", "required_m")


def _enough_for(
    train_kmh: float | None,
    road_kmh: float | None,
    eye_kmh: float,
    allowed_train_kmh: float | None,
    allowed_road_kmh: float | None,
) -> Reason:
    """What can be said of a view without one of the speeds."""
    if road_kmh is not None:
        return Reason("view_no_train_speed", {"train_kmh": allowed_train_kmh})
    if train_kmh and allowed_road_kmh:
        return Reason("view_no_road_speed", {"train_kmh": train_kmh, "road_kmh": allowed_road_kmh})
    code = "view_no_road_speed_is_enough" if train_kmh else "view_no_speeds"
    return Reason(code, {"train_kmh": allowed_train_kmh, "road_kmh": eye_kmh})
