"""Results as their reviews leave them."""

from collections.abc import Iterator
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from gis_gradecross.core.limits import SAME_PLACE_M
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array, Row
from gis_gradecross.core.verdicts import UNKNOWN
from gis_gradecross.results.schema import LAYERS
from gis_gradecross.results.tables import Results
from gis_gradecross.results.tabulate import crossing_ids
from gis_gradecross.reviews.decisions import (
    CONFIRMING,
    SHOWN,
    merged,
    on_crossings,
    origins,
    places,
    reviews_of,
)

NOT_MEASURED = Reason("not_measured")

_ON_ITS_ROAD_M = 20.0
_VERGE_M = 1.5
_ON_THIS_LINE_M = 50.0
_UNMEASURED = {"verdict": UNKNOWN} | NOT_MEASURED.fields()
_NOT_OF_THE_ROAD = ("crossing_id", "confidence", "vehicle", "inventory_id", "road_name", "review")
_ABOUT_THE_PLACE = ("crossings", "kept_values", "inventory", "corrections", "findings")


def apply_reviews(results: Results, stored: Results | None = None) -> Results:
    """Give each crossing its review, among those of `results` and of what is `stored` by now.

    Crossings are moved and added to suit. No review is dropped, even one that fits no crossing.
    """
    reviews = reviews_of(results)
    if stored is not None:
        reviews = merged(reviews, reviews_of(stored))
    is_untouched = is_measured(results.crossings) & results.crossings["review"].isna()
    if reviews.empty and is_untouched.all():
        return replace(results.with_layers(reviews=reviews), meta={**results.meta, SHOWN: {}})
    said = on_crossings(reviews)
    results = _without_stand_ins(results, said[said["decision"].notna()])
    said = said.assign(crossing_id=_attached(said, results))
    results, said = _with_stand_ins(results, said)
    attached = said.dropna(subset="crossing_id")
    reviews.loc[attached.index, "crossing_id"] = attached["crossing_id"]
    # A rejection whose id has gone to a neighbour keeps only its place.
    loose = reviews.index.isin(said.index.difference(attached.index))
    reviews.loc[
        loose & reviews["crossing_id"].isin(results.crossings["crossing_id"]), "crossing_id"
    ] = None

    # A note, or a withdrawal, that is attached by position alone undoes no decision.
    standing = attached.dropna(subset="decision").drop_duplicates("crossing_id", keep="last")
    decisions = standing.set_index("crossing_id")["decision"]
    crossings = results.crossings
    crossings = crossings.assign(review=crossings["crossing_id"].map(decisions))
    results = results.with_layers(crossings=crossings, reviews=reviews)
    results = _moved(results, standing[standing["decision"] == "moved"])
    return replace(results, meta={**results.meta, SHOWN: decisions.to_dict()})


def without_strays(results: Results, min_confidence: float) -> Results:
    """Remove what was traced only because of a mark, but is no crossing that a person vouches for.

    From a mark where no road is, the tracing can end up far away.
    """
    crossings = results.crossings
    stray = (crossings["confidence"] < min_confidence) & ~crossings["review"].isin(CONFIRMING)
    return _without(results, set(crossings.loc[stray, "crossing_id"]))


def is_measured(crossings: pd.DataFrame) -> pd.Series:
    """False for a crossing that a person placed where nothing has been measured."""
    return ~crossings["reason_code"].isin([NOT_MEASURED.code])


def nearby_crossings(at: Array, results: Results) -> Iterator[tuple[int, str, float]]:
    """Each place (x + iy) and crossing that it lies on, nearest first: number, id and distance."""
    crossings, points = results.crossings, shapely.points(at.real, at.imag)
    numbers, found = crossings.sindex.query(points, "dwithin", distance=_ON_ITS_ROAD_M)
    apart_m = np.abs(at[numbers] - places(crossings)[found])
    names = crossings["crossing_id"].to_numpy()[found]
    surfaces = results["road_surfaces"]
    on, surface = surfaces.sindex.query(points, "dwithin", distance=_VERGE_M)
    on_road = set(zip(on.tolist(), surfaces["crossing_id"].to_numpy()[surface], strict=True))
    for pair in np.argsort(apart_m, kind="stable"):
        if apart_m[pair] <= SAME_PLACE_M or (numbers[pair], names[pair]) in on_road:
            yield int(numbers[pair]), names[pair], apart_m[pair]


def _attached(said: gpd.GeoDataFrame, results: Results) -> pd.Series:
    """The crossing of each review: the one with its id, or else an undecided one at its place."""
    known = dict(zip(results.crossings["crossing_id"], places(results.crossings), strict=True))
    own = [name if name in known else None for name in said["crossing_id"].fillna("")]
    decisions, at = said["decision"].fillna("").tolist(), places(said)
    by_id = [(n, name, abs(known[name] - at[n])) for n, name in enumerate(own) if name]
    at_place = list(nearby_crossings(at, results))
    # A crossing that was moved is sought where it went, before where it was.
    pairs = [
        *((n, name, m) for n, name, m in by_id if decisions[n] != "moved"),
        *((n, name, m) for n, name, m in at_place if name == own[n]),
        *at_place,
        *by_id,
        *(p for p in nearby_crossings(origins(said), results) if decisions[p[0]] != "rejected"),
    ]
    names: dict[int, str] = {}
    taken = set()
    for number, name, apart_m in pairs:
        # A rejection must never pass to a neighbour, and hide a real crossing.
        too_far = decisions[number] == "rejected" and apart_m > SAME_PLACE_M
        if number not in names and not too_far and (name == own[number] or name not in taken):
            names[number] = name
            if decisions[number]:
                taken.add(name)
    return pd.Series([names.get(number) for number in range(len(said))], said.index, "string")


def _without_stand_ins(results: Results, decided: gpd.GeoDataFrame) -> Results:
    """Remove the rows that a person digitised, which are reviews now, or added and withdrew."""
    crossings = results.crossings
    stand_in = ~is_measured(crossings) & crossings["confidence"].isna()
    withdrawn = stand_in & ~crossings["crossing_id"].isin(decided["crossing_id"])
    return results.with_layers(crossings=crossings[crossings["crossing_id"].notna() & ~withdrawn])


def _with_stand_ins(results: Results, said: gpd.GeoDataFrame) -> tuple[Results, gpd.GeoDataFrame]:
    """A crossing that a person vouches for is listed even while nothing is known of it."""
    lacking = said[said["crossing_id"].isna() & said["decision"].isin(CONFIRMING)]
    near = results["track"].sindex.query(lacking.geometry, "dwithin", distance=_ON_THIS_LINE_M)[0]
    lacking = lacking.iloc[np.unique(near)]
    if lacking.empty:
        return results, said
    crossings, said = results.crossings, said.copy()
    said.loc[lacking.index, "crossing_id"] = crossing_ids(
        lacking.geometry.to_numpy(), results, inherit=False
    )
    unknown = {
        "vehicle": results.meta.get("settings", {}).get("vehicle"),
        **_UNMEASURED,
    }
    added: list[Row] = said.loc[lacking.index, ["crossing_id", "geometry"]].to_dict("records")
    rows = [*crossings.to_dict("records"), *(row | unknown for row in added)]
    return results.with_layers(crossings=rows), said


def _moved(results: Results, moves: gpd.GeoDataFrame) -> Results:
    """Put crossings where they were moved to. One that leaves its road leaves its verdict too."""
    if moves.empty:
        return results
    names = moves["crossing_id"].tolist()
    measured = {n for i, n, _ in nearby_crossings(places(moves), results) if names[i] == n}
    # The crossing's own point may have been dragged along, or left there by an earlier move.
    roads = results["road_surfaces"].query("crossing_id in @names").dissolve("crossing_id")
    off_road_m = roads.convex_hull.reindex(names).distance(moves.geometry, align=False)
    unmeasured = (set(names) - measured) | set(off_road_m.index[off_road_m > SAME_PLACE_M])
    crossings = results.crossings.copy()
    unreviewed = set(crossings.loc[crossings["review"].isna(), "crossing_id"])
    left_behind = {
        name
        for _, name, apart_m in nearby_crossings(origins(moves), results)
        if name in unreviewed and apart_m <= SAME_PLACE_M
    }
    to = crossings["crossing_id"].map(dict(zip(names, moves.geometry, strict=True)))
    crossings.loc[to.notna(), "geometry"] = to.dropna()
    stale = crossings["crossing_id"].isin(unmeasured)
    of_the_road = [name for name in LAYERS["crossings"].fields if name not in _NOT_OF_THE_ROAD]
    crossings.loc[stale, of_the_road] = None
    crossings.loc[stale, list(_UNMEASURED)] = list(_UNMEASURED.values())
    results = _without_details(results.with_layers(crossings=crossings), unmeasured)
    return _without(results, left_behind)


def _without(results: Results, names: set[str]) -> Results:
    kept = results.crossings[~results.crossings["crossing_id"].isin(names)]
    return _without_details(results.with_layers(crossings=kept), names)


def _without_details(results: Results, names: set[str]) -> Results:
    details = {
        name: frame[~frame["crossing_id"].isin(names)]
        for name, frame in results.layers.items()
        if names
        and "crossing_id" in frame
        and name not in _ABOUT_THE_PLACE
        and not LAYERS[name].key
    }
    return results.with_layers(**details)
