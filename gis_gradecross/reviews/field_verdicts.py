"""One vehicle on a crew's levels, and whether that verdict outranks the lidar's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import UNKNOWN, verdict_rank, worst_first
from gis_gradecross.results.paths import centreline
from gis_gradecross.results.tables import Results, records
from gis_gradecross.reviews.levels import RoadLine, differences_m, scatter_m, under
from gis_gradecross.safety.assessment import contact_fields
from gis_gradecross.safety.ground import THROUGH
from gis_gradecross.safety.hangup import drive
from gis_gradecross.safety.lanes import Lanes
from gis_gradecross.safety.verdict import Judgement, judge

SAME_PATH_M = 0.01
ANOTHER_WAY_M = 0.05
"""By how much the lidar's worst path exceeds the levelled one: nothing, or as a branch does."""
OUTRANKS = "field_outranks"
SAID = ("reason", "reason_code", "reason_figures")

_FIGURES = ("vehicle", "part", "unit", "verdict", "needed_m", "margin_m", "uncertainty_m", *SAID)
_TRACKS_APART_M = 4.5


@dataclass(frozen=True)
class LidarCrossing:
    """What the scans showed of one crossing."""

    row: Row
    paths: list[RoadLine]
    """The centreline first."""
    rails_m: tuple[float, float]
    has_turns: bool

    @classmethod
    def of(cls, results: Results, name: str) -> "LidarCrossing":
        (row, *_), profiles, movements = (
            records(results[layer][results[layer]["crossing_id"].isin([name])])
            for layer in ("crossings", "profiles", "movements")
        )
        gauge_m = results.meta.get("settings", {}).get("gauge_m", Settings.gauge_m)
        half_m = (
            Settings(gauge_m=gauge_m).rail_offset_m
            + ((row["tracks"] or 1) - 1) * _TRACKS_APART_M / 2
        )
        middle = centreline(profiles)
        rails_m = (middle["first_rail_m"], middle["last_rail_m"]) if middle else (-half_m, half_m)
        turns = [each for each in movements if each["movement"] != THROUGH]
        lines = [*sorted(profiles, key=lambda each: each is not middle), *turns]
        return cls(row, list(map(RoadLine.of, lines)), rails_m, bool(turns))

    def judge(self, line: RoadLine, vehicle: Vehicle, uncertainty_m: float) -> Judgement:
        lanes = Lanes.along(line.station_m, line.height_m, self.rails_m, uncertainty_m)
        return judge(drive(lanes, lanes.runs(vehicle)))


@dataclass(frozen=True)
class FieldVerdict:
    """A vehicle on the worst of the lines that a crew levelled at a crossing."""

    lidar: LidarCrossing
    check: Row
    judgement: Judgement

    @classmethod
    def of(cls, lidar: LidarCrossing, checks: Sequence[Row], vehicle: Vehicle) -> "FieldVerdict":
        """A line that is too short to judge takes nothing from one that is long enough."""
        each = (
            cls(
                lidar,
                check,
                lidar.judge(RoadLine.of(check), vehicle, check["uncertainty_m"] or 0.0),
            )
            for check in checks
        )
        return min(
            each, key=lambda one: (one.figures["verdict"] == UNKNOWN, worst_first(one.figures))
        )

    @cached_property
    def figures(self) -> Row:
        """Fields of `crossings`."""
        return _figures(self.judgement) | self.judgement.reason.fields()

    def clearances(self) -> list[Row]:
        """Without the vehicle's place, which is on none of the lidar's paths."""
        parts = dict.fromkeys(contact.part for contact in self.judgement.contacts)
        rows = (contact_fields(self.judgement, self.judgement.worst(part)) for part in parts)
        return [{name: row.get(name) for name in _FIGURES} for row in rows]

    def against(self, lidars: Row) -> Reason:
        """`OUTRANKS`, or else why the lidar's verdict on the whole road stands."""
        verdicts = {"field": self.figures["verdict"], "lidar": lidars["verdict"]}
        return Reason(self._standing(lidars), verdicts | {"levelled_on": self.check["levelled_on"]})

    def agreement(self) -> Row:
        """Fields of `field_verdicts`."""
        crossing, check = self.lidar.row, self.check
        apart_m = differences_m(RoadLine.of(check), self.lidar.paths)
        is_fit = crossing["uncertainty_m"] is not None
        field_m, lidar_m = (
            self.figures["needed_clearance_m"],
            self._along["needed_clearance_m"] if is_fit else None,
        )
        row = {
            "field_verdict": self.figures["verdict"],
            "lidar_verdict": crossing["verdict"],
            "field_needed_m": field_m,
            "lidar_needed_m": lidar_m,
            "height_rms_m": scatter_m(apart_m),
            "datum_m": pd.Series(apart_m).mean(),
            "survey_date": crossing["survey_date"],
            **{name: check[name] for name in ("levelled_on", "reviewer", "note", "check_id")},
        }
        if field_m is not None and lidar_m is not None:
            row["difference_m"] = lidar_m - field_m
            row["uncertainty_m"] = np.hypot(
                crossing["uncertainty_m"], check["uncertainty_m"] or 0.0
            )
        return row

    @cached_property
    def _along(self) -> Row:
        """The lidar's figures on the levelled line."""
        found = under(RoadLine.of(self.check), self.lidar.paths)
        return _figures(found and self.lidar.judge(found[0], self.judgement.vehicle, 0.0))

    def _standing(self, whole: Row) -> str:
        field, unseen = self.figures, "field_elsewhere" if self.lidar.has_turns else OUTRANKS
        if field["verdict"] == UNKNOWN:
            return "field_too_little"
        if verdict_rank(field["verdict"]) <= verdict_rank(whole["verdict"]):
            return OUTRANKS
        if (self.lidar.row["survey_date"] or "") > (self.check["levelled_on"] or "9"):
            return "field_superseded"
        if whole["verdict"] == UNKNOWN or None in (self._along["margin_m"], whole["margin_m"]):
            return unseen
        worse_by_m = self._along["margin_m"] - whole["margin_m"]
        # The crew's margin, carried over to the path that they did not level.
        margin_m = field["margin_m"] - worse_by_m
        grounds = worse_by_m > SAME_PATH_M and margin_m < 0
        in_doubt = worse_by_m > ANOTHER_WAY_M and margin_m <= (whole["uncertainty_m"] or 0.0)
        return "field_elsewhere" if grounds or in_doubt else OUTRANKS


def remarking(row: Row, remark: Reason) -> Row:
    """A row whose reason has more to say."""
    return row | Reason.of(row).remarking(remark).fields()


def _figures(judgement: Judgement | None) -> Row:
    """A road that is too short gives none: the rest of it may be worse."""
    none = {"verdict": UNKNOWN} | dict.fromkeys(("margin_m", "uncertainty_m", "needed_clearance_m"))
    return none | (judgement.figures() if judgement and judgement.verdict != UNKNOWN else {})
