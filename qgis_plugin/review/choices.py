"""The crossings that an entry of the database may describe, the likeliest first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from qgis.core import QgsPointXY

from ..results.file import Row
from .items import SAME_PLACE_M, CrossingItem, Listing

_REACH_M = 500.0
_AT_THE_ENTRY_M = 30.0
_OFFERED = 9


@dataclass(frozen=True)
class Choice:
    """A crossing, or else a weak detection, which choosing it makes into one."""

    point: QgsPointXY
    crossing: CrossingItem | None = None
    held_by: str | None = None
    """The id of another entry that describes it."""

    @property
    def key(self) -> str:
        return self.crossing.key if self.crossing else self.point.asWkt()

    @property
    def crossing_id(self) -> str | None:
        return self.crossing and self.crossing.crossing_id

    def label(self, entry: Listing) -> str:
        parts = [self.crossing.title if self.crossing else "A possible crossing, not measured"]
        if entry.has_position:
            parts.append(f"{self.point.distance(entry.point):.0f} m away")
        return ", ".join(parts + [f"matched with {self.held_by}"] * bool(self.held_by))


def choices_for(
    entry: Listing,
    entries: Sequence[Listing],
    crossings: Sequence[CrossingItem],
    candidates: Sequence[Row],
) -> list[Choice]:
    """Its own, a weak detection where it lies, those thought likely, free ones, and taken ones."""
    holders = {
        other.match_key: other.fields["inventory_id"]
        for other in entries
        if other.match_key and other.fields["inventory_id"] != entry.fields["inventory_id"]
    }
    choices = [
        Choice(each.point, each, holders.get(each.crossing_id or each.point.asWkt()))
        for each in crossings
        if each.decision != "rejected"
    ]
    likely = (entry.fields["alternatives"] or "").split(",")

    def away_m(point: QgsPointXY) -> float:
        return point.distance(entry.point) if entry.has_position else 0.0

    if entry.has_position:
        weak = (row["geometry"].asPoint() for row in candidates)
        choices += [
            Choice(point)
            for point in weak
            if away_m(point) <= _REACH_M
            and all(point.distance(each.point) > SAME_PLACE_M for each in crossings)
        ]

    def rank(choice: Choice) -> tuple[int, float]:
        if entry.is_matched_with(choice.crossing):
            return 0, 0.0
        if not choice.crossing and away_m(choice.point) <= _AT_THE_ENTRY_M:
            return 1, away_m(choice.point)
        if choice.held_by:
            return 4, away_m(choice.point)
        return (2, likely.index(choice.key)) if choice.key in likely else (3, away_m(choice.point))

    near = [each for each in choices if rank(each)[0] < 3 or away_m(each.point) <= _REACH_M]
    # Any crossing at all may be that of an entry with no position.
    return sorted(near, key=rank)[: _OFFERED if entry.has_position else None]
