"""What there is to review, and the row of `reviews` that each decision gives."""

from __future__ import annotations

import math
import uuid
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from qgis.core import QgsApplication, QgsGeometry, QgsPointXY

from ..results.file import Row

VERDICTS = ("dangerous", "unknown", "marginal", "clear")
STATUSES = {
    "proposed": "proposed",
    "ambiguous": "ambiguous",
    "no_position": "no position",
    "moved": "misplaced",
    "not_found": "not found",
    "confirmed": "confirmed",
    "not_surveyed": "not surveyed",
    "excluded": "excluded",
}
"""As they are shown, by their need of a look. Only a person's act is called a move."""
SAME_PLACE_M = 5.0
"""As for the program, no two roads cross nearer than this."""

_AS_LISTED = ("inventory_id", "source_row", "road_name", "listed_latitude", "listed_longitude")
_UNMOVED_M = 0.5


@dataclass(frozen=True)
class Item:
    """A row of `crossings` or of `inventory`, with its review. Either may be empty."""

    fields: Row
    review: Row

    @property
    def note(self) -> str:
        return self.review.get("note") or ""

    @property
    def decision(self) -> str | None:
        return self.review.get("decision")

    @property
    def point(self) -> QgsPointXY:
        return self.fields["geometry"].asPoint()

    def noted(self, note: str) -> Row:
        return self._review(note=note.strip() or None)

    def _review(self, **changes: Any) -> Row:
        kept = {name: value for name, value in self.review.items() if value is not None}
        return {
            **self._blank(),
            "review_id": uuid.uuid4().hex,
            **kept,
            "decision": self.decision,
            **changes,
            "reviewer": QgsApplication.userFullName() or QgsApplication.userLoginName(),
            "reviewed_at": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
        }

    def _blank(self) -> Row:
        raise NotImplementedError


class CrossingItem(Item):
    """`fields` is empty for a crossing that was added since the last run."""

    @property
    def key(self) -> str:
        return self.crossing_id or self.review["review_id"]

    @property
    def crossing_id(self) -> str | None:
        return self.fields.get("crossing_id")

    @property
    def title(self) -> str:
        return self.fields.get("road_name") or self.crossing_id or "New crossing"

    @property
    def decision(self) -> str | None:
        """One that was typed into the layer stands, as it does for the program."""
        return (self.fields.get("review") or "").strip().lower() or super().decision

    @property
    def point(self) -> QgsPointXY:
        placed = self.review and (self.decision == "moved" or not self.fields)
        return (self.review if placed else self.fields)["geometry"].asPoint()

    @property
    def is_measured(self) -> bool:
        """Whether `fields` describe the place where it now is."""
        return bool(self.fields) and self.point.distance(super().point) < 0.01

    @property
    def state(self) -> str:
        return self.fields["verdict"] or "unknown" if self.is_measured else "unknown"

    def accepted(self) -> Row:
        placed = self.decision in ("moved", "added")
        return self._review() if placed else self._decided("accepted")

    def rejected(self) -> Row:
        return self._decided("rejected") if self.fields else self.withdrawn()

    def withdrawn(self) -> Row:
        return self._decided(None)

    def moved(self, to: QgsPointXY) -> Row:
        if not self.fields:
            return self._review(geometry=QgsGeometry.fromPointXY(to))
        start = _origin(self.review) if self.review and self.decision == "moved" else self.point
        return self._review(decision="moved", **_placed(to, start))

    @staticmethod
    def added(at: QgsPointXY) -> Row:
        return CrossingItem({}, {})._review(decision="added", geometry=QgsGeometry.fromPointXY(at))

    def _decided(self, decision: str | None) -> Row:
        place = (self.fields or self.review)["geometry"].asPoint()
        return self._review(decision=decision, **_placed(place, place))

    def _blank(self) -> Row:
        place = self.fields.get("geometry")
        return {"crossing_id": self.crossing_id, "inventory_id": None, "geometry": place}


class Listing(Item):
    """A row of the database."""

    @property
    def key(self) -> str:
        """Merged counties may each have an entry of one id in one row of their files."""
        return repr([self.fields.get(name) for name in _AS_LISTED])

    @property
    def crossing_id(self) -> str | None:
        return (self.review if self.decision else self.fields)["crossing_id"]

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.fields["inventory_id"], self.fields["road_name"])))

    @property
    def state(self) -> str:
        return "proposed" if self.fields.get("correction") == "proposed" else self.fields["status"]

    @property
    def has_position(self) -> bool:
        """Whether the database itself says where it is."""
        return _has_position(self.fields)

    @property
    def match_key(self) -> str | None:
        """The id of its crossing, or the place of one that was added since the last run."""
        if self.decision in ("accepted", "declined", "matched"):
            return self.crossing_id or self.review["geometry"].asPoint().asWkt()
        return None if self.state == "excluded" else self.crossing_id

    def is_matched_with(self, crossing: CrossingItem | None) -> bool:
        keys = (crossing.crossing_id, crossing.point.asWkt()) if crossing else ()
        return self.match_key is not None and self.match_key in keys

    def decided(self, decision: str, crossing: CrossingItem) -> Row:
        """`matched` with a crossing, or the correction to it `accepted` or `declined`."""
        place = _placed(crossing.point, self.point if self.has_position else crossing.point)
        return self._review(decision=decision, crossing_id=crossing.crossing_id, **place)

    def unmatched(self) -> Row:
        return self._review(
            decision="unmatched", crossing_id=None, **_placed(self.point, self.point)
        )

    def withdrawn(self) -> Row:
        return self._review(decision=None)

    def _blank(self) -> Row:
        names = ("inventory_id", "geometry")
        return {"crossing_id": None, **{name: self.fields[name] for name in names}}


def items_of(layers: dict[str, list[Row]]) -> tuple[list[CrossingItem], list[Listing]]:
    """The crossings in the order of the report, and the database's rows by their need of a look."""
    reviews = _located(layers["reviews"])
    reviews.sort(key=lambda review: (bool(review["decision"]), review["reviewed_at"] or ""))
    of_crossings = [review for review in reviews if not review["inventory_id"]]
    by_id = {review["crossing_id"]: review for review in of_crossings}
    rows = [row for row in _located(layers["crossings"]) if row["crossing_id"]]
    crossings = [CrossingItem(row, by_id.get(row["crossing_id"], {})) for row in rows]
    known = {crossing.crossing_id for crossing in crossings}
    crossings += [
        CrossingItem({}, review)
        for review in of_crossings
        if review["decision"] == "added" and review["crossing_id"] not in known
    ]
    listings = _listings([*_located(layers["inventory"]), *layers["unplaced"]], reviews)
    listings.sort(key=lambda row: (list(STATUSES).index(row.state), -(row.fields["offset_m"] or 0)))
    return sorted(crossings, key=_urgency), listings


def _located(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row["geometry"].isEmpty()]


def _has_position(row: Row) -> bool:
    return row.get("position_fault") not in ("missing", "zero", "out_of_range")


def _listings(rows: list[Row], reviews: list[Row]) -> list[Listing]:
    """As for the program, a review goes to those of its id that it fits best, and to no other."""
    namesakes: dict[str, list[int]] = {}
    for number, row in enumerate(rows):
        namesakes.setdefault(row["inventory_id"], []).append(number)
    own: dict[int, Row] = {}
    for review in reviews:
        fits = {n: _fit(review, rows[n]) for n in namesakes.get(review["inventory_id"], [])}
        own.update({n: review for n, fit in fits.items() if fit and fit == max(fits.values())})
    return [Listing(row, own.get(number, {})) for number, row in enumerate(rows)]


def _fit(review: Row, row: Row) -> int:
    """3 if the row is where it was listed or corrected to; with no position, 2 or 1; else 0."""
    places = _origin(review), review["geometry"].asPoint()
    if _has_position(row):
        return 3 * (min(map(row["geometry"].asPoint().distance, places)) <= _UNMOVED_M)
    if places[0] != places[1]:  # It was made for an entry that had a position.
        return 0
    return 2 if row["crossing_id"] and row["crossing_id"] == review["crossing_id"] else 1


def _urgency(crossing: CrossingItem) -> tuple[Any, ...]:
    """One that has no priority yet comes first, and one that a run left out as rejected, last."""
    priority = crossing.fields.get("priority")
    if priority is None:
        priority = -math.inf if crossing.decision == "rejected" else math.inf
    return -priority, crossing.fields.get("margin_m") or 0.0, crossing.key or ""


def _origin(review: Row) -> QgsPointXY:
    point = review["geometry"].asPoint()
    east_m, north_m = review["from_east_m"] or 0.0, review["from_north_m"] or 0.0
    return QgsPointXY(point.x() + east_m, point.y() + north_m)


def _placed(at: QgsPointXY, origin: QgsPointXY) -> Row:
    return {
        "geometry": QgsGeometry.fromPointXY(at),
        "from_east_m": origin.x() - at.x(),
        "from_north_m": origin.y() - at.y(),
    }
