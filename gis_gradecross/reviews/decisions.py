"""What people have decided, as the rows of the `reviews` layer.

The QGIS plugin writes those rows. Anyone can also type a decision into `crossings.review`, or
digitise a crossing there; `meta["reviews_shown"]` tells such edits from what a run wrote itself.
"""

from datetime import UTC, datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from gis_gradecross.core.types import Array
from gis_gradecross.results.schema import LAYERS
from gis_gradecross.results.tables import Results, conform, records

CONFIRMING = ("accepted", "moved", "added")
SHOWN = "reviews_shown"

_DECISIONS = (*CONFIRMING, "rejected", "matched", "unmatched", "declined")
_SPELLINGS = {decision: decision for decision in _DECISIONS} | {
    "accept": "accepted",
    "confirm": "accepted",
    "confirmed": "accepted",
    "reject": "rejected",
    "decline": "declined",
}


def reviews_of(results: Results) -> gpd.GeoDataFrame:
    """Every review, oldest first, with those that were typed into the `crossings` layer."""
    stored = with_ids(results["reviews"])
    if not (rows := _typed(results, stored)):
        return _in_order(stored, "review_id")
    typed = with_ids(conform("reviews", rows, results.crs))
    return merged(stored[~stored["review_id"].isin(typed["review_id"])], typed)


def merged(
    ours: gpd.GeoDataFrame, theirs: gpd.GeoDataFrame, layer: str = "reviews"
) -> gpd.GeoDataFrame:
    """Both sets, in the CRS of `ours`. Of two versions of a row, the later stands, or theirs."""
    if theirs.empty:
        return _in_order(ours, LAYERS[layer].key)
    both = conform(layer, [*records(ours), *records(theirs.to_crs(ours.crs))], ours.crs)
    return _in_order(both, LAYERS[layer].key)


def _in_order(rows: gpd.GeoDataFrame, key: str | None) -> gpd.GeoDataFrame:
    """The last version of each row, oldest first."""
    if rows.empty:
        return rows.copy()
    both = rows.sort_values("reviewed_at", kind="stable", na_position="first")
    # One version of a row may have been given its crossing, and the other not yet.
    versions = both.groupby([key, "reviewed_at"], dropna=False)
    both["crossing_id"] = versions["crossing_id"].transform("first")
    return both.drop_duplicates(key, keep="last").reset_index(drop=True)


def on_crossings(reviews: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The reviews that are about a crossing, with their decisions spelt our way."""
    return _usable(reviews[reviews["inventory_id"].isna()])


def on_rows(reviews: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The reviews that are about a row of a database, likewise."""
    return _usable(reviews[reviews["inventory_id"].notna()])


def places(frame: gpd.GeoDataFrame) -> Array:
    """The points of a layer, as x + iy."""
    points = np.asarray(frame["geometry"])
    return shapely.get_x(points) + 1j * shapely.get_y(points)


def origins(reviews: gpd.GeoDataFrame) -> Array:
    """Where each moved crossing was detected, or each row is listed, as x + iy."""
    shift = reviews[["from_east_m", "from_north_m"]].to_numpy(float, na_value=0.0)
    return places(reviews) + shift @ np.array([1, 1j])


def reviewed_places(results: Results) -> tuple[Array, Array]:
    """As x + iy: the places that a person confirmed, added or moved to, and those rejected."""
    reviews = on_crossings(reviews_of(results)).dropna(subset="decision")
    reviews = reviews[reviews["crossing_id"].isna() | ~reviews.duplicated("crossing_id", "last")]
    decision = reviews["decision"]
    return places(reviews[decision.isin(CONFIRMING)]), places(reviews[decision.isin(["rejected"])])


def _usable(reviews: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    reviews = reviews[np.isfinite(places(reviews))]
    return reviews.assign(decision=_spelt(reviews["decision"]))


def _spelt(words: pd.Series) -> pd.Series:
    return words.str.strip().str.lower().map(_SPELLINGS).astype("string")


def with_ids(rows: gpd.GeoDataFrame, key: str = "review_id") -> gpd.GeoDataFrame:
    """A row that was digitised or copied gets an id, the same each time that it is read."""
    lacking = rows[key].isna() | rows[key].duplicated()
    if not lacking.any():
        return rows
    middles = places(rows.assign(geometry=rows.centroid))
    names = pd.Series([f"{place:.2f}" for place in middles], rows.index, "string")
    names += "-" + names.groupby(names).cumcount().astype("string")
    return rows.assign(**{key: rows[key].mask(lacking, names)})


def _typed(results: Results, stored: gpd.GeoDataFrame) -> list[dict]:
    """New versions of reviews, for the crossings whose `review` a person has edited."""
    crossings, shown = results.crossings, results.meta.get(SHOWN, {})
    words = crossings["review"].fillna("").str.strip()
    edited = words != crossings["crossing_id"].map(shown).astype("string").fillna("")
    edited |= crossings["crossing_id"].isna()
    if not edited.any():
        return []
    crossings = crossings.assign(review=words, decision=_spelt(words))
    known = on_crossings(stored).dropna(subset="crossing_id")
    decided_last = known.sort_values("decision", key=pd.notna, kind="stable")
    earlier = {row["crossing_id"]: row for row in records(decided_last)}
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    rows = []
    for crossing in records(crossings[edited]):
        name, decision = crossing["crossing_id"], crossing["decision"]
        review = earlier.get(name, {"crossing_id": name, "geometry": crossing["geometry"]})
        if crossing["review"] and not decision:  # Other words decide nothing, but are not lost.
            review = review | {"note": f"{review.get('note') or ''} {crossing['review']}".strip()}
            decision = review.get("decision")
        elif name and review.get("decision") == decision:
            continue
        if decision == "moved" and crossing["decision"]:
            review = review | {"geometry": crossing["geometry"]}
        rows.append(review | {"decision": decision if name else "added", "reviewed_at": now})
    return rows
