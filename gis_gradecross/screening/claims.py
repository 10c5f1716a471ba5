"""Which crossings a listed one may be.

Matching asks whether an entry may be moved, which takes near certainty. To be given a verdict it is
enough that one crossing is near it, and that no other entry has a claim on that crossing.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

import shapely

from gis_gradecross.core.types import Array, Row
from gis_gradecross.inventory.corrections import CONCLUSIVE
from gis_gradecross.screening.track import MISPLACED_M, SeenTrack

_STANDS_ON_M = 15.0
"""A position this near to a crossing is on it, given wide roads and several tracks."""

DOUBTS = (
    *("entry_placeholder", "entry_in_a_pile", "entry_choice_gone"),
    *("entry_crossing_given_away", "entry_crossing_rejected"),
)
"""Reasons of matching that nearness does not answer."""


class Claims:
    """Of a database's entries on the crossings. `candidates` are the points of faint ones."""

    def __init__(
        self, entries: Sequence[Row], crossings: Sequence[Row], candidates: Array, track: SeenTrack
    ) -> None:
        self.crossings, self._track = crossings, track
        self.tree = shapely.STRtree([crossing["geometry"] for crossing in crossings])
        self.candidates = shapely.STRtree(candidates)
        self._by_id = {crossing["crossing_id"]: crossing for crossing in crossings}
        self._held = {entry["crossing_id"] for entry in entries if self._holds(entry)}
        self._claimants = defaultdict(set)  # By identity: merged counties repeat ids and rows.
        for entry in entries:
            for crossing in self._fits(entry):
                if self._holds(entry) or _away_m(entry, crossing) <= MISPLACED_M:
                    self._claimants[crossing["crossing_id"]].add(id(entry))

    def of_entry(self, entry: Row) -> tuple[list[Row], bool]:
        """Its crossings, likeliest first, and whether it is sure to be the first."""
        fits = self._fits(entry)
        if self._holds(entry) or not fits:
            return fits, True
        near = [each for each in fits if _away_m(entry, each) <= MISPLACED_M]
        free = [e for e in fits if self._claimants[e["crossing_id"]] <= {id(entry)}]
        if entry["crossing_id"]:
            return fits, bool(free)
        reach_m = max(MISPLACED_M, 2 * min((_away_m(entry, each) for each in near), default=inf))
        free = [each for each in free if _away_m(entry, each) <= reach_m]
        if len(free) == 1 and entry["reason_code"] not in DOUBTS and self._is_nearest(entry, *free):
            return free, True
        return [each for each in fits if each in free or each in near], False

    def of_place(self, place: Row) -> tuple[list[Row], bool]:
        """The same for a position that is in no database."""
        near = self._near(place)
        away_m = [_away_m(place, each) for each in near]
        if near[1:] and away_m[0] <= _STANDS_ON_M < away_m[1] - away_m[0]:
            near = near[:1]
        return near, len(near) == 1 and self._is_nearest(place, *near)

    def _near(self, listed: Row) -> list[Row]:
        numbers = self.tree.query(listed["geometry"], "dwithin", MISPLACED_M)
        return sorted((self.crossings[n] for n in numbers), key=lambda each: _away_m(listed, each))

    def _holds(self, entry: Row) -> bool:
        """Whether it is matched to a crossing that is near, or on more than distance."""
        if entry["status"] == "excluded" or entry["crossing_id"] not in self._by_id:
            return False
        is_borne_out = entry["correction"] == CONCLUSIVE and entry["evidence"] != "isolation"
        is_near = _away_m(entry, self._by_id[entry["crossing_id"]]) <= MISPLACED_M
        return bool(entry["review"]) or is_borne_out or is_near

    def _fits(self, entry: Row) -> list[Row]:
        """What matching names, and any crossing near it that no entry holds."""
        if entry["status"] == "excluded" or entry.get("geometry") is None:
            return []
        names = (entry["crossing_id"] or entry["alternatives"] or "").split(",")
        named = [self._by_id[name] for name in names if name in self._by_id]
        if self._holds(entry):
            return named
        # In a field, or beyond the data, it is more likely a crossing that was not seen.
        if not self._track.is_surveyed_at(entry["geometry"]):
            named = [each for each in named if _away_m(entry, each) <= MISPLACED_M]
        if entry["review"] or (named and entry["crossing_id"]):
            return named
        unheld = (each for each in self._near(entry) if each["crossing_id"] not in self._held)
        return named + [each for each in unheld if each["crossing_id"] not in names]

    def _is_nearest(self, listed: Row, crossing: Row) -> bool:
        """False where it may be a faint crossing, which was not measured."""
        away_m = _away_m(listed, crossing)
        nearer = self.candidates.query(listed["geometry"], "dwithin", max(away_m - _STANDS_ON_M, 0))
        return away_m <= MISPLACED_M and not len(nearer)


def _away_m(listed: Row, crossing: Row) -> float:
    return float(listed["geometry"].distance(crossing["geometry"]))
