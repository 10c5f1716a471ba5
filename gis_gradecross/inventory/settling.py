"""A person's word on a row of the database overrules the matching."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.reasons import Reason
from gis_gradecross.inventory.repairs import NO_POSITION
from gis_gradecross.inventory.scene import matched, rejected
from gis_gradecross.inventory.unplaced import WITHOUT_POSITION
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.applying import nearby_crossings
from gis_gradecross.reviews.decisions import on_rows, origins, places, reviews_of

_SAME_POSITION_M = 0.5
_NO_SHIFT_M = 0.001
_NO_MATCH = {
    **dict.fromkeys(("crossing_id", "alternatives", "evidence", "bends_way")),
    **dict.fromkeys(("offset_m", "confidence", "beside_east_m", "beside_north_m"), np.nan),
}


def settled(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Rows of `inventory` and `unplaced`, with `x` and `y`, matched as their reviews say."""
    rows = rows.assign(
        **dict.fromkeys(("review", "reviewer"), pd.Series(None, rows.index, "string"))
    )
    reviews = on_rows(reviews_of(results)).dropna(subset="decision")
    if reviews.empty:
        return rows
    names = standing(results).index
    at_place = {n: name for n, name, _ in reversed([*nearby_crossings(places(reviews), results)])}
    for number, (review, labels) in enumerate(_rows_of_each(reviews, rows)):
        _set(rows, labels, {"review": review.decision, "reviewer": review.reviewer})
        name = review.crossing_id if review.crossing_id in names else at_place.get(number)
        if review.decision == "unmatched":
            _unmatch(rows, labels, "not_found", "entry_unmatched_in_review")
        elif name in names:
            # A match that stands keeps its evidence, and nodes on several tracks their spacing.
            own = rows.loc[labels]
            _set(rows, labels[~(matched(own) & own["crossing_id"].isin([name]))], _NO_MATCH)
            _set(rows, labels, {"status": "moved", "crossing_id": name, "confidence": 1.0})
        elif review.decision != "declined":
            # What was approved is gone, and no other match may pass for approved.
            _unmatch(rows, labels, "ambiguous", "entry_choice_gone")
            _set(rows, labels, {"review": None, "reviewer": None})

    given = rows.loc[rows["review"].notna(), "crossing_id"].dropna()
    rivals = rows["status"].isin(["moved"]) & rows["review"].isna()
    _doubt(rows, rivals & rows["crossing_id"].isin(given), "entry_crossing_given_away")
    return rows


def stored_rows(results: Results) -> pd.DataFrame:
    """The stored rows as `settled` takes them, for when the database is not at hand."""
    layer = results["inventory"]
    placed = pd.DataFrame(layer).assign(x=layer.geometry.x, y=layer.geometry.y)
    rows = pd.concat([placed, results["unplaced"]], ignore_index=True)
    rows.loc[rows["position_fault"].isin(NO_POSITION), ["x", "y"]] = np.nan
    rows["reason"] = pd.Series([Reason.of(row) for row in rows.to_dict("records")], dtype=object)

    stands = rows["crossing_id"].isin(standing(results).index)
    _doubt(rows, rows["review"].isin(["matched", "unmatched"]), "entry_review_withdrawn")
    _set(rows, ~stands, {"crossing_id": None, "offset_m": np.nan})
    _doubt(rows, matched(rows) & ~stands, "entry_crossing_rejected")
    return rows


def standing(results: Results) -> pd.DataFrame:
    """The crossings that nobody has rejected, by id."""
    crossings = results.crossings[~rejected(results.crossings)].dropna(subset="crossing_id")
    crossings = crossings.drop_duplicates("crossing_id")
    return crossings.set_index(crossings["crossing_id"].to_numpy(object))


def _rows_of_each(reviews: pd.DataFrame, rows: pd.DataFrame) -> Iterator[tuple[Any, pd.Index]]:
    """A review holds while its row is listed where it was, or where the correction put it."""
    listed = rows["x"].to_numpy(float) + 1j * rows["y"].to_numpy(float)
    names = rows["inventory_id"].to_numpy(object)
    numbered = rows["inventory_id"].astype("string").str.startswith("row ").to_numpy(bool)
    for review, origin, place in zip(
        reviews.itertuples(), origins(reviews), places(reviews), strict=True
    ):
        unmoved = np.abs(listed - origin) <= _SAME_POSITION_M
        # The review of an entry with no position is made at its crossing, and has no origin.
        unplaced = np.isnan(listed) & (abs(origin - place) < _NO_SHIFT_M)
        corrected = np.abs(listed - place) <= _SAME_POSITION_M
        # Of namesakes, it is about the one that is listed there, or else that has its crossing.
        has_crossing = rows["crossing_id"].isin([review.crossing_id]) & rows["crossing_id"].notna()
        for fitting in unmoved | corrected, unplaced & has_crossing.to_numpy(), unplaced:
            if (same := (names == review.inventory_id) & fitting).any():
                break
        if fitting is unplaced and rows.loc[same, "road_name"].nunique(dropna=False) > 1:
            warnings.warn(
                f"Entries on several roads have the id {review.inventory_id} and no position, so "
                "the review of one is not applied. Give them coordinates, or ids of their own.",
                GradecrossWarning,
                stacklevel=2,
            )
            same[:] = False
        # In a database with no ids, a row's number changes whenever one above it is deleted.
        if not same.any() and review.inventory_id.startswith("row ") and unmoved.sum() == 1:
            same = unmoved & numbered
        yield review, rows.index[same]


def _doubt(rows: pd.DataFrame, which: pd.Series, code: str) -> None:
    names = rows.loc[which, "crossing_id"]
    _unmatch(rows, names.index, "ambiguous", code)
    _set(rows, which, {"alternatives": names})


def _unmatch(rows: pd.DataFrame, labels: pd.Index, status: str, code: str) -> None:
    _set(rows, labels, _NO_MATCH | {"status": status, "reason": Reason(code)})
    _set(rows, labels[rows.loc[labels, "x"].isna()], {"status": WITHOUT_POSITION["status"]})


def _set(rows: pd.DataFrame, which: Any, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        rows.loc[which, name] = value
