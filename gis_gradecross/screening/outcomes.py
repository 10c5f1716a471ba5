"""The `screening` layer: what became of each listed crossing, by the results as they stand."""

from pathlib import Path

import pandas as pd

from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.sameness import Entries
from gis_gradecross.core.types import Row
from gis_gradecross.inventory.priority import with_priority
from gis_gradecross.inventory.scene import described
from gis_gradecross.inventory.settling import standing
from gis_gradecross.inventory.sight import with_listed_speeds
from gis_gradecross.results.tables import Results, conform, records
from gis_gradecross.screening.claims import DOUBTS, Claims
from gis_gradecross.screening.track import (
    AMBIGUOUS,
    EXCLUDED,
    FAILED,
    MEASURED,
    MISPLACED_M,
    NO_DATA,
    NO_POSITION,
    NO_ROAD,
    OF_THE_GROUND,
    WITHOUT_POSITION,
    Outcome,
    SeenTrack,
    failed,
)
from gis_gradecross.store.sheets import with_degrees, write_csv

SCREENING_CSV = "screening.csv"

_NAMED_WITHIN_M = 250.0
_LISTED = ["inventory_id", "road_name", "source_row", "geometry"]
_OF_THE_CROSSING = (
    "crossing_id",
    "verdict",
    "needed_clearance_m",
    "survey_name",
    "survey_date",
    "survey_credit",
)
_SETTLED = *OF_THE_GROUND, EXCLUDED, NO_POSITION
"""Outcomes that only the run could tell. They stand unless a crossing turns up."""


def with_screening(results: Results) -> Results:
    """Give each listed crossing its outcome, once the database is matched and reviews applied.

    The list is the one that `screen` stored, or else the database's entries in the surveyed area.
    """
    entries = records(results["inventory"]) + records(results["unplaced"])
    if "screened" in results.meta:
        listed = results["screening"]
    elif "inventory" in results.layers:
        rows = [{name: entry.get(name) for name in _LISTED} for entry in entries]
        listed = conform("screening", rows, results.crs)
    else:
        return results
    judge = _Judge(results, entries)
    # Of a national list, most are far from any track, and need no second look.
    is_open = ~listed["outcome"].isin(_SETTLED) | listed["source_row"].isna()
    is_open |= listed["inventory_id"].isin([entry["inventory_id"] for entry in entries])
    judged = conform("screening", list(map(judge.row, records(listed[is_open]))), results.crs)
    judged.index = listed.index[is_open]
    before = described(results)["crossing_id"]
    results = results.with_layers(screening=pd.concat([listed[~is_open], judged]).sort_index())
    if not described(results)["crossing_id"].equals(before):
        results = with_priority(with_listed_speeds(results))
    return _with_listed_names(results) if "screened" in results.meta else results


def _with_listed_names(results: Results) -> Results:
    """A crossing goes by the entry that it was screened for, even if that may not yet be moved."""
    listed = results["screening"].dropna(subset=["crossing_id", "source_row"])
    crossings = results.crossings
    names = (
        listed.groupby("crossing_id")[["inventory_id", "road_name"]]
        .first()
        .reindex(crossings["crossing_id"])
    )
    names.index = crossings.index
    own = {key: crossings[key].combine_first(names[key]) for key in ("inventory_id", "road_name")}
    return results.with_layers(crossings=crossings.assign(**own))


def write_screening_csv(folder: Path, results: Results) -> None:
    """Write the layer, if the results have it, to `screening.csv`."""
    if "screening" in results.layers:
        write_csv(folder / SCREENING_CSV, with_degrees(results["screening"]))


class _Judge:
    def __init__(self, results: Results, entries: list[Row]) -> None:
        self._entries = Entries(entries)
        self._track = SeenTrack(records(results["track"]))
        candidates = results["candidates"].geometry.to_numpy()
        self._claims = Claims(entries, records(standing(results)), candidates, self._track)
        self._unreadable = [] if "screened" in results.meta else results.meta.get("unreadable", [])

    def row(self, listed: Row) -> Row:
        """A listed crossing, with all that follows from its outcome."""
        entry, point = self._entries.own(listed), listed["geometry"]
        fits, is_sure = list[Row](), False
        if entry:
            fits, is_sure = self._claims.of_entry(entry)
        elif point is not None and listed["outcome"] not in (EXCLUDED, NO_POSITION):
            fits, is_sure = self._claims.of_place(listed)
        row = {key: listed[key] for key in _LISTED}
        if not fits:
            outcome, reason = self._without_crossing(listed, entry)
            return row | {"outcome": outcome} | reason.fields()
        is_placed = entry and entry["crossing_id"] and entry["offset_m"] is None
        offset_m = None if is_placed or point is None else point.distance(fits[0]["geometry"])
        if is_sure:
            code = "listed_placed" if offset_m is None else "listed_measured"
            reason = Reason(code, {"offset_m": offset_m, "verdict": Reason.of(fits[0])})
            found = {key: fits[0][key] for key in _OF_THE_CROSSING}
            return row | found | {"outcome": MEASURED, "offset_m": offset_m} | reason.fields()
        code = "listed_ambiguous" if fits[1:] else "listed_doubtful"
        reason = Reason(code, {"crossings": list(map(_in_words, fits)), "offset_m": offset_m})
        names = ",".join(crossing["crossing_id"] for crossing in fits)
        return row | {"outcome": AMBIGUOUS, "alternatives": names} | reason.fields()

    def _without_crossing(self, listed: Row, entry: Row | None) -> Outcome:
        if entry and entry["status"] == "excluded":
            return EXCLUDED, Reason.of(entry)
        if listed["outcome"] in _SETTLED:
            return listed["outcome"], Reason.of(listed)
        if (point := listed["geometry"]) is None:
            return WITHOUT_POSITION
        outcome, reason = self._track.outcome_at(point)
        if outcome in (NO_DATA, FAILED) and self._unreadable:  # It may have been in that file.
            return failed(self._unreadable[0])
        if outcome != NO_ROAD:
            return outcome, reason
        if entry and (entry["review"] or entry["reason_code"] in DOUBTS):
            return outcome, Reason.of(entry)
        if len(self._claims.candidates.query(point, "dwithin", MISPLACED_M)):
            reason = Reason("listed_near_weak_sign")
        for number in self._claims.tree.query_nearest(point, _NAMED_WITHIN_M, all_matches=False):
            nearest = self._claims.crossings[number]
            offset_m = point.distance(nearest["geometry"])
            figures = {"crossing": _in_words(nearest), "offset_m": offset_m}
            reason = reason.remarking(Reason("nearest_crossing", figures))
        return outcome, reason


def _in_words(crossing: Row) -> Reason:
    return Reason(
        "crossing_and_verdict", {key: crossing[key] for key in ("crossing_id", "verdict")}
    )
