"""The content of a GeoPackage, in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from gis_gradecross.core.types import Row
from gis_gradecross.results.schema import DTYPES, LAYERS

Rows: TypeAlias = pd.DataFrame | Iterable[Mapping[str, Any]]

_DTYPES = {kind: pd.api.types.pandas_dtype(name) for kind, name in DTYPES.items()}


@dataclass(frozen=True)
class Results:
    """Layers by name, in a projected CRS in metres, and how they were made.

    `meta` holds JSON values: `settings`, `inputs` (paths by role) and `unreadable` (a message
    for each input that was skipped), and once stored `format_version` and `software_version`.
    """

    crs: CRS
    layers: Mapping[str, pd.DataFrame]
    meta: Mapping[str, Any]

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A layer; an empty one with the right columns if it does not apply to these results."""
        return self.layers[name] if name in self.layers else _empty(name, self.crs).copy()

    @property
    def crossings(self) -> gpd.GeoDataFrame:
        """One row per crossing."""
        return self["crossings"]

    def with_layers(self, decimals: int | None = None, /, **layers: Rows) -> "Results":
        """A copy in which these layers are added or replaced, and rounded to any `decimals`."""
        conformed = {name: conform(name, rows, self.crs) for name, rows in layers.items()}
        if decimals is not None:
            conformed = {name: frame.round(decimals) for name, frame in conformed.items()}
        return replace(self, layers={**self.layers, **conformed})

    def to_crs(self, crs: CRS) -> "Results":
        """The same results in another CRS."""
        if crs is self.crs or crs.is_exact_same(self.crs):
            return self
        layers = {
            name: frame.to_crs(crs) if LAYERS[name].geometry else frame
            for name, frame in self.layers.items()
        }
        return replace(self, crs=crs, layers=layers)


def conform(name: str, rows: Rows, crs: CRS) -> pd.DataFrame:
    """Give rows the layer's columns and types. Missing columns are null; extra ones are kept."""
    layer = LAYERS[name]
    frame = pd.DataFrame(rows).reset_index(drop=True)
    given = dict(frame.items())
    geometry = given.pop("geometry").to_numpy() if "geometry" in given else [None] * len(frame)
    # Column by column, as this is called some fifty times a run and `astype` is slow on a frame.
    columns = {}
    for column, field in layer.fields.items():
        dtype, values = _DTYPES[field.kind], given.pop(column, None)
        if values is None:
            columns[column] = pd.array([None] * len(frame), dtype)
        else:
            columns[column] = values.array if values.dtype == dtype else values.astype(dtype).array
    table = pd.DataFrame(columns | given, frame.index)
    if layer.geometry is None:
        return table
    return gpd.GeoDataFrame(table, geometry=gpd.array.from_shapely(geometry, crs), copy=False)


@lru_cache(64)
def _empty(name: str, crs: CRS) -> pd.DataFrame:
    return conform(name, [], crs)


def records(frame: pd.DataFrame) -> list[Row]:
    """A table's rows, with None for every kind of null."""
    cells = (values.to_numpy(object) for _, values in frame.items())
    columns = [np.where(pd.isna(values), None, values) for values in cells]
    names = list(frame.columns)
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]
