"""The results as the pages see them: crossings in rank order, each with its rows of every layer."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import shapely
from pyproj import Transformer

from gis_gradecross.core.countries import country_at
from gis_gradecross.core.sameness import Entries
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import UNKNOWN, worst_first, worst_verdict
from gis_gradecross.inventory.priority import priority_terms
from gis_gradecross.results.tables import Results, records

MOST_WITHOUT_DATA = 5000
_ACCOUNTED_FOR = ("confirmed", "moved", "measured", "excluded")


@dataclass(frozen=True)
class Outcome:
    """How one vehicle fares at one crossing."""

    vehicle: str
    verdict: str
    margin_m: float | None
    """None without a verdict: the part of the road that was not seen may be worse."""
    uncertainty_m: float | None
    clearance: Row | None
    """The row of its worst part."""


@dataclass(frozen=True)
class RankedCrossing:
    """A crossing's own `row`, and a way to its rows in other layers."""

    rank: int
    row: Row
    survey: "Survey"

    @property
    def id(self) -> str:
        return str(self.row["crossing_id"])

    @property
    def name(self) -> str:
        return str(self.row["road_name"] or f"Crossing {self.row['inventory_id'] or self.id}")

    @property
    def label(self) -> str:
        """Its id in the database, if it is listed, and its name."""
        listed = self.row["road_name"] and self.row["inventory_id"]
        return f"{listed} {self.name}" if listed else self.name

    @property
    def verdict(self) -> str:
        return worst_verdict([self.row["verdict"]])

    @property
    def point(self) -> shapely.Point:
        return self.row["geometry"]

    @cached_property
    def latitude_longitude(self) -> tuple[float, float]:
        return self.survey.to_wgs84.transform(self.point.x, self.point.y)[::-1]

    def rows(self, layer: str) -> list[Row]:
        """The rows of a layer that belong to this crossing."""
        return self.survey.by_crossing(layer).get(self.id, [])

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Of every vehicle that was checked anywhere; the deciding one's is the crossing's own."""
        worst: dict[str, Row] = {}
        for row in sorted(self.rows("clearances"), key=worst_first):
            worst.setdefault(row["vehicle"], row)
        outcomes = {}
        for name in dict.fromkeys([self.row["vehicle"], *self.survey.vehicles]):
            figures = self.row if name == self.row["vehicle"] else worst.get(name, {})
            verdict = worst_verdict([figures.get("verdict")])
            margin_m = None if verdict == UNKNOWN else figures["margin_m"]
            bound_m = figures.get("uncertainty_m")
            outcomes[name] = Outcome(name, verdict, margin_m, bound_m, worst.get(name))
        return outcomes

    @property
    def deciding(self) -> Outcome:
        return self.outcomes[self.row["vehicle"]]


class Survey:
    """Results without the crossings that a reviewer rejected, indexed for the pages."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.to_wgs84 = Transformer.from_crs(results.crs, 4326, always_xy=True)
        self.vehicles = {row["name"]: row for row in records(results["vehicles"])}
        self._by_crossing: dict[str, dict[str, list[Row]]] = {}
        rows = records(results.crossings)
        self.rejected = {row["crossing_id"] for row in rows if row["review"] == "rejected"}
        kept = sorted((row for row in rows if row["review"] != "rejected"), key=_urgency)
        self.crossings = [RankedCrossing(rank, row, self) for rank, row in enumerate(kept, 1)]

    def layer(self, name: str) -> pd.DataFrame:
        """A layer, less the rows that exist only because of a rejected crossing."""
        frame = self.results[name]
        if "crossing_id" not in frame or not self.rejected:
            return frame
        rejected = frame["crossing_id"].isin(self.rejected)
        if name == "inventory":  # the row stays, but its match no longer stands
            return frame.assign(status=frame["status"].mask(rejected, "ambiguous"))
        return frame[~rejected]

    def by_crossing(self, name: str) -> dict[str, list[Row]]:
        if name not in self._by_crossing:
            groups = self._by_crossing[name] = defaultdict(list)
            for row in records(self.layer(name)):
                groups[row["crossing_id"]].append(row)
        return self._by_crossing[name]

    @property
    def deciding_vehicle(self) -> str | None:
        stated = self.results.meta.get("settings", {}).get("vehicle")
        return self.crossings[0].row["vehicle"] if self.crossings else stated

    @cached_property
    def credit(self) -> str:
        """Of the public surveys that were used."""
        names = "; ".join(sorted({c.row["survey_credit"] for c in self.crossings} - {None}))
        return names and f"Lidar: {names}."

    def vehicle_title(self, name: str | None) -> str:
        return self.vehicles.get(name, {}).get("title") or name or "Vehicle"

    def track(self, *, surveyed: bool) -> pd.DataFrame:
        track = self.results["track"]
        return track[track["surveyed"].fillna(False) == surveyed]

    @cached_property
    def track_index(self) -> shapely.STRtree:
        return shapely.STRtree(self.results["track"].geometry.to_numpy())

    @cached_property
    def seen(self) -> list[shapely.Geometry]:
        """What the pages frame: the surveyed track and the crossings, or else all there is."""
        seen = [*self.track(surveyed=True).geometry, *(c.point for c in self.crossings)]
        placed = [row for row in self.without_verdict if row["geometry"]]
        seen += [row["geometry"] for row in placed if row["status"] != "no_data"]
        return seen or [*self.results["track"].geometry, *(row["geometry"] for row in placed)]

    @cached_property
    def without_verdict(self) -> list[Row]:
        """The open listed crossings that have no measured crossing of their own."""
        rows = self.layer("inventory")
        if "screening" in self.results.layers:
            rows = self.results["screening"].rename(columns={"outcome": "status"})
        left_out = [*_ACCOUNTED_FOR, *["no_data"] * bool(self.far_from_data)]
        return records(rows[~rows["status"].isin(left_out)])

    @cached_property
    def entries(self) -> Entries:
        return Entries([*records(self.layer("inventory")), *records(self.layer("unplaced"))])

    @cached_property
    def far_from_data(self) -> int:
        """How many listed crossings have no data, if they are too many to name; else 0."""
        count = int(self.results["screening"]["outcome"].isin(["no_data"]).sum())
        return count if count > MOST_WITHOUT_DATA else 0

    @cached_property
    def country(self) -> str | None:
        """By a place on the line: the middle of a bent line's bounds can be over the border."""
        return self.country_of(self.seen[0].centroid) if self.seen else None

    def country_of(self, point: shapely.Point) -> str | None:
        return country_at(*self.to_wgs84.transform(point.x, point.y))

    @cached_property
    def priority_terms(self) -> dict[str, Row]:
        """By crossing id."""
        terms = records(priority_terms(self.results))
        return dict(zip(self.results.crossings["crossing_id"], terms, strict=True))

    @cached_property
    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east and north of `seen`, in degrees."""
        if not self.seen:
            return None
        return self.to_wgs84.transform_bounds(*shapely.total_bounds(self.seen))

    def north_deg(self, x: float, y: float) -> float:
        """How far true north lies clockwise of the grid's, which can be several degrees."""
        (longitude, above), (latitude, higher) = self.to_wgs84.transform([x, x], [y, y + 1])
        east = (above - longitude) * math.cos(math.radians(latitude))
        return -math.degrees(math.atan2(east, higher - latitude))


def _urgency(row: Row) -> tuple[Any, ...]:
    """A crossing that has no priority comes first, where it will be noticed."""
    priority = math.inf if row["priority"] is None else row["priority"]
    return -priority, worst_first(row), str(row["crossing_id"])
