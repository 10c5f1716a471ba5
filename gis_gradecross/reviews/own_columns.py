"""The columns that people add to our layers. A value waits while its row is absent."""

import hashlib
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from gis_gradecross.core.sameness import Entries
from gis_gradecross.core.types import Row
from gis_gradecross.results.schema import LAYERS
from gis_gradecross.results.tables import Results, records

KEPT = "kept_values"
OWN_COLUMNS = "own_columns"
"""In `meta`: by layer, the SQL type of each."""

_as_json = partial(json.dumps, ensure_ascii=False, default=str)
_CARRIED = "carried_values"
_CELL = ["layer", "crossing_id", "row", "column"]
_KNOWN_BY = {
    **dict.fromkeys(("crossings", "changes", "warning_devices"), ("crossing_id",)),
    **dict.fromkeys(("inventory", "corrections", "screening"), ("inventory_id",)),
    "findings": ("crossing_id", "inventory_id", "kind"),
    "clearances": ("crossing_id", "vehicle"),
}
"""A row of any other layer is the same row only if its words and its place are the same."""


def own_columns(name: str, frame: pd.DataFrame) -> list[str]:
    """The columns of a layer that are not ours."""
    return [each for each in frame if each not in (*LAYERS[name].fields, "geometry", "fid")]


def set_aside(results: Results) -> Results:
    """Take people's columns out of the layers that a run makes anew, into `kept_values`."""
    rows, layers = [], {}
    for name, frame in _remade(results).items():
        if columns := own_columns(name, frame):
            known, layers[name] = _identities(name, frame), frame.drop(columns=columns)
            for column in columns:
                values = frame[column].dropna().astype(object).map(_as_json)
                cells = known.loc[values.index].assign(layer=name, column=column, value=values)
                rows += cells.to_dict("records")
    kept = {KEPT: [*results[KEPT].to_dict("records"), *rows]} if rows else {}
    return results.with_layers(**layers, **kept)


def as_carried(results: Results) -> Results:
    """Note that the values were entered in other folders, which may change them later."""
    return replace(results, meta={**results.meta, _CARRIED: _digests(results[KEPT])})


def entered_here(stored: Results, results: Results) -> Results:
    """Without the values that are still as they were carried in, if `results` carries them anew."""
    carried = stored.meta.get(_CARRIED)
    if not (carried and _CARRIED in results.meta and KEPT in stored.layers):
        return stored
    values = stored[KEPT]
    return stored.with_layers(**{KEPT: values[~np.isin(_digests(values), carried)]})


def _digests(values: pd.DataFrame) -> list[str]:
    cells = values[[*_CELL, "value"]].fillna("").itertuples(index=False)
    return [hashlib.blake2s("\0".join(cell).encode(), digest_size=6).hexdigest() for cell in cells]


def put_back(results: Results) -> Results:
    """Return each value to its row, if that is there. Of two for one cell, the last stands."""
    if KEPT not in results.layers and not results.meta.get(OWN_COLUMNS):
        return results
    values, layers = results[KEPT], dict(results.layers)
    with_values = set(values["layer"])
    for name, frame in _remade(results).items():
        declared = results.meta.get(OWN_COLUMNS, {}).get(name, {})
        if declared or name in with_values:
            its = values[values["layer"] == name]
            columns = dict.fromkeys([*declared, *its["column"]])
            known = _identities(name, frame).reset_index(names="at")
            if "inventory_id" in _KNOWN_BY.get(name, ()):
                its = its.assign(row=_among_namesakes(its, known))
            its = its.reset_index(names="cell").merge(known, on=["crossing_id", "row"])
            layers[name] = frame.copy()
            for column in columns:
                cells = its[its["column"] == column].drop_duplicates("at", keep="last")
                read = [json.loads(each) for each in cells["value"]]
                layers[name][column] = pd.Series(read, cells["at"], object).convert_dtypes()
            values = values.drop(its["cell"])
    layers[KEPT] = values.drop_duplicates(_CELL, keep="last").reset_index(drop=True)
    if values.empty:
        del layers[KEPT]
    return replace(results, layers=layers)


def _among_namesakes(values: pd.DataFrame, known: pd.DataFrame) -> list[str]:
    """The `row` of each value now. Namesakes are numbered in their order, which may change."""

    def as_entries(rows: pd.DataFrame) -> list[Row]:
        name = rows["row"].str.replace(r" \(\d+\)$", "", regex=True)
        names = rows["crossing_id"].fillna("") + " " + name
        return records(rows[["geometry"]].assign(inventory_id=names, source_row=rows["row"]))

    entries = Entries(as_entries(known))
    return [(entries.own(value) or value)["source_row"] for value in as_entries(values)]


def _remade(results: Results) -> dict[str, pd.DataFrame]:
    """The layers that a run writes anew. In the others, a row keeps its columns by itself."""
    layers = results.layers.items()
    return {name: frame for name, frame in layers if name != KEPT and not LAYERS[name].key}


def _identities(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """For each row: its `crossing_id`, what else tells it from others, and its first point."""
    layer = LAYERS[name]
    words = [f for f in layer.fields if layer.fields[f].kind == "text" and "reason" not in f]
    fields = list(_KNOWN_BY.get(name, words))
    xy = np.full((len(frame), 2), np.nan)
    if layer.geometry:
        points, owners = shapely.get_coordinates(np.asarray(frame["geometry"]), return_index=True)
        rows, first = np.unique(owners, return_index=True)
        xy[rows] = points[first]
    # A digitised crossing has no id yet, and a row's number in a file is not a lasting one.
    has_id = ~frame[fields].replace(r"^row \d+$", None, regex=True).isna().all(axis="columns")
    others = frame[[each for each in fields if each != "crossing_id"]].fillna("").to_numpy()
    texts = [
        " ".join([*row] if lasting and name in _KNOWN_BY else [*row, "{:.0f} {:.0f}".format(*at)])
        for row, at, lasting in zip(others, xy, has_id, strict=True)
    ]
    known = frame.reindex(columns=["crossing_id"] if "crossing_id" in fields else [])
    known = known.reindex(columns=["crossing_id"]).assign(row=texts).astype("string")
    repeat = known.groupby(["crossing_id", "row"], dropna=False).cumcount()
    known["row"] += repeat.map(lambda number: f" ({number + 1})" if number else "").astype("string")
    return known.assign(geometry=np.where(np.isnan(xy[:, 0]), None, shapely.points(xy)))
