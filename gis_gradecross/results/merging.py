"""Several sets of results as one. They are in one CRS, and one crossing has one id in all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from gis_gradecross.core.limits import REMEASURED_M
from gis_gradecross.core.sameness import first_of_each, is_same_entry
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import UNKNOWN, worst_first
from gis_gradecross.results.schema import LAYERS
from gis_gradecross.results.tables import Results, records

SAME_TRACK_M = 3.0
SAME_LINE_M = 25.0
"""Track that was not surveyed lies where its file has it, which may be this far off."""

_SLIVER_M = 2.0
_ENTRIES = {"inventory": "status", "unplaced": "status", "screening": "outcome"}
_TELLING_FIRST = (
    "ambiguous",
    "not_found",
    "no_road",
    "no_track",
    "unfit_data",
    "failed",
    "not_surveyed",
    "no_data",
    "no_position",
)
_DERIVED = ("corrections", "findings")


def survey_date(results: Results) -> str:
    """The earliest of its dates, or "" if it has none."""
    stated = results.meta.get("stated", {}).get("survey_date")
    return str(stated or min(results.crossings["survey_date"].dropna(), default=""))


def choose_sources(sources: Sequence[Results]) -> tuple[dict[str, int], list[str]]:
    """By crossing, the source whose report stands; and those that a newer one shows gone."""
    reports: dict[str, list[tuple[int, Row]]] = {}
    for number, source in enumerate(sources):
        for row in records(source.crossings):
            reports.setdefault(row["crossing_id"], []).append((number, row))
    chosen = {name: _standing(each) for name, each in reports.items()}
    points = np.array([row["geometry"] for _, row in chosen.values()], object)
    days = np.array([row["survey_date"] or "" for _, row in chosen.values()], str)
    gone = np.zeros(len(points), bool)
    for source in sources:
        gone |= (days != "") & (days < survey_date(source)) & _shows_plain_track(source, points)
    lost = dict(zip(chosen, gone, strict=True))
    numbers = {name: number for name, (number, _) in chosen.items() if not lost[name]}
    return numbers, [name for name in chosen if lost[name]]


def _standing(reports: list[tuple[int, Row]]) -> tuple[int, Row]:
    """The newest. Where that cannot be told, or has no verdict, the worst: never the kinder."""
    reports = [each for each in reports if each[1]["reason_code"] != "not_measured"] or reports
    last = max(row["survey_date"] or "" for _, row in reports)
    newest = [each for each in reports if each[1]["survey_date"] in (last, None)]
    judged = [each for each in newest if each[1]["verdict"] != UNKNOWN]
    days = {row["survey_date"] for _, row in judged}
    # At its edge, a part of a survey may have seen too little. It yields if it saw nothing amiss.
    in_doubt = any(
        row["survey_date"] not in days or _saw_harm(row)
        for _, row in newest
        if row["verdict"] == UNKNOWN
    )
    return min(reports if in_doubt else judged, key=lambda each: worst_first(each[1]))


def _saw_harm(row: Row) -> bool:
    return row["margin_m"] is not None and row["margin_m"] <= (row["uncertainty_m"] or 0.0)


def _shows_plain_track(source: Results, points: np.ndarray) -> np.ndarray:
    def near(frame: pd.DataFrame, within_m: float) -> np.ndarray:
        found = shapely.STRtree(frame["geometry"].to_numpy()).query(points, "dwithin", within_m)[0]
        return np.isin(np.arange(len(points)), found)

    track = source["track"]
    plain = track["bed_unbroken"].isin([True]) & track["surveyed"].isin([True])
    doubts = (track[~plain], source.crossings, source["candidates"])
    return near(track[plain], SAME_TRACK_M) & ~np.any(
        [near(f, REMEASURED_M) for f in doubts], axis=0
    )


def merge_layers(sources: Sequence[Results], chosen: dict[str, int]) -> dict[str, pd.DataFrame]:
    """The layers of all, without what another source says better. Sources come newest first."""
    layers = {}
    for name in dict.fromkeys(name for source in sources for name in source.layers):
        frames = [
            source[name].assign(_source=n)
            for n, source in enumerate(sources)
            if name in source.layers
        ]
        rows = pd.concat(frames, ignore_index=True)
        if name == "track":
            rows = _track_once(rows)
        elif name == "candidates":
            rows = _candidates_once(rows, sources, chosen)
        elif name == "vehicles":
            rows = rows.drop_duplicates("name")
        elif name in _ENTRIES:
            rows = _entries_once(rows, rows[_ENTRIES[name]], chosen)
        elif LAYERS[name].key or name == "kept_values":
            rows = rows[::-1]  # People's work is all kept, and of two values the last stands.
        elif name == "changes":
            rows = rows[rows["crossing_id"].map(chosen).fillna(rows["_source"]) == rows["_source"]]
            rows = rows.drop_duplicates("crossing_id")
        elif "crossing_id" in rows and name not in _DERIVED:
            rows = rows[rows["crossing_id"].map(chosen) == rows["_source"]]
        layers[name] = rows.drop(columns="_source")
    if "unplaced" in layers:
        placed, unplaced = (
            pd.MultiIndex.from_frame(layers[name][["inventory_id", "road_name"]].fillna(""))
            for name in ("inventory", "unplaced")
        )
        layers["unplaced"] = layers["unplaced"][~unplaced.isin(placed)]
    return layers


def _track_once(track: pd.DataFrame) -> pd.DataFrame:
    """Surveyed track, the newest first, hides whatever another source has in its place."""
    kept = track.iloc[:0]
    unsurveyed = ~track["surveyed"].isin([True])
    for (is_unsurveyed, number), pieces in track.groupby([unsurveyed, "_source"]):
        others = kept[kept["_source"] != number].geometry.to_numpy()
        within_m = SAME_LINE_M if is_unsurveyed else SAME_TRACK_M
        lines = pieces.geometry.to_numpy().copy()
        ours, theirs = shapely.STRtree(others).query(lines, "dwithin", within_m)
        for n in np.unique(ours):
            runs = shapely.line_merge(shapely.multilinestrings(others[theirs[ours == n]]))
            lines[n] = lines[n].difference(runs.buffer(within_m, cap_style="flat"))
        cut = pieces.index[np.unique(ours)]
        pieces = pieces.assign(geometry=lines).explode()
        kept = pd.concat([kept, pieces[(pieces.length > _SLIVER_M) | ~pieces.index.isin(cut)]])
    return kept


def _candidates_once(
    rows: pd.DataFrame, sources: Sequence[Results], chosen: dict[str, int]
) -> pd.DataFrame:
    crossings = pd.concat(source.crossings for source in sources)
    points = crossings.geometry[crossings["crossing_id"].isin(chosen)].to_numpy()
    kept = np.array(first_of_each(np.r_[points, rows.geometry.to_numpy()]), int) - len(points)
    return rows.iloc[kept[kept >= 0]]


def _entries_once(rows: pd.DataFrame, status: pd.Series, chosen: dict[str, int]) -> pd.DataFrame:
    """Each entry from the source that knows most of it. One with no id goes by its position."""
    order = {each: n for n, each in enumerate(_TELLING_FIRST)}
    rank, source = (
        status.map(order).astype(float).fillna(len(order)),
        rows["crossing_id"].map(chosen),
    )
    rank = rank.mask(source.notna(), -1).mask(source == rows["_source"], -2)
    xy = shapely.bounds(np.asarray(rows.get("geometry", [None] * len(rows)), object))
    place = pd.Series(xy[:, 0] + 1j * xy[:, 1], rows.index)
    ids = rows["inventory_id"].mask(
        rows["inventory_id"].str.startswith("row "), place.map("{:.0f}".format)
    )
    table = rows[["_source"]].assign(id=ids, place=place, road=rows["road_name"].fillna(""))
    table = table.assign(rank=rank.rank(method="first")).reset_index(names="row")
    pairs = table.merge(table, on="id", suffixes=("", "_other"))
    apart_m = (pairs["place"] - pairs["place_other"]).abs()
    same = is_same_entry(apart_m, pairs["road"], pairs["road_other"])
    outranked = (pairs["_source"] != pairs["_source_other"]) & (pairs["rank"] > pairs["rank_other"])
    return rows.drop(pairs["row"][same & outranked].unique())
