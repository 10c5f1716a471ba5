"""Rail and road centrelines from any vector file, and a vehicle's trajectory."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.core.types import Array
from gis_gradecross.read.crs import WGS84, is_map_crs
from gis_gradecross.read.overpass import is_overpass, read_ways
from gis_gradecross.read.tables import read_table, to_numbers
from gis_gradecross.read.trajectories import (
    SBET_SUFFIXES,
    TABLE_SUFFIXES,
    TIME_COLUMN,
    are_degrees,
    find_column,
    in_order_of_time,
    position_columns,
    sbet_degrees,
)
from gis_gradecross.read.vectors import line_parts, list_layers

_WKT_COLUMN = r"wkt|geom|geometry|thegeom"
_NAME_COLUMN = r"name|ref|fullname|street|streetname|roadname|stname|nom|naam"
_OSM_VALUES = r"(light_)?rail|narrow_gauge|tram|primary|secondary|tertiary|residential|service"


@dataclass(frozen=True)
class Theme:
    """How to tell one kind of line from the others in a file, as OpenStreetMap tags them."""

    tag: str
    layer_names: str
    other_values: str


RAILS = Theme(
    "railway",
    r"rail|track",
    r"abandoned|razed|dismantled|proposed|platform.*|station|subway|monorail|miniature",
)
ROADS = Theme(
    "highway",
    r"road|street|highway",
    r"footway|path|steps|cycleway|bridleway|pedestrian|platform|corridor|proposed",
)


@dataclass(frozen=True)
class Lines:
    """The line strings of a file."""

    name: str
    lines: Array
    crs: str | None
    """None when the coordinates are to be read in the CRS of the scans."""
    driven: bool = False
    """There is one line, and its vertices are a vehicle's positions in order of time."""
    names: Array | None = None
    """For each line, its names and numbers joined by `;`, or None."""


def read_lines(path: str | Path, theme: Theme = RAILS) -> Lines:
    """Read centrelines or a trajectory."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() in SBET_SUFFIXES:
        return _trajectory(path, sbet_degrees(path), WGS84, driven=True)
    return _read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else _read_vector(path, theme)


def _read_vector(path: Path, theme: Theme) -> Lines:
    frame = read_ways(path, theme.tag) if is_overpass(path) else _read_layer(path, theme)
    if "other_tags" in frame:
        packed = frame["other_tags"].astype("string")
        for key in {theme.tag, "ref"} - set(frame):
            frame[key] = packed.str.extract(f'"{key}"=>"([^"]*)"')[0]
    tags = frame.get(theme.tag)
    if tags is not None and tags.astype("string").str.fullmatch(_OSM_VALUES, na=False).any():
        frame = frame[~tags.astype("string").str.fullmatch(theme.other_values, na=True)]
    stated = frame.crs is not None and is_map_crs(frame.crs)
    named = frame[_name_columns(list(frame))].astype("string").fillna("").to_numpy()
    names = np.array([";".join(filter(None, row)) or None for row in named], object)
    return _lines(path, frame.geometry.to_numpy(), frame.crs.to_wkt() if stated else None, names)


def _name_columns(columns: list[str]) -> list[str]:
    return [name for name in columns if find_column([name], _NAME_COLUMN)]


def _read_layer(path: Path, theme: Theme) -> gpd.GeoDataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = list_layers(path)
            layer = _choose_layer(path, theme, {name: kind for name, (_, kind) in layers.items()})
            source = layers[layer][0]
            columns = [theme.tag, "other_tags"]
            if theme == ROADS:
                columns += _name_columns(list(pyogrio.read_info(source, layer)["fields"]))
            return pyogrio.read_dataframe(
                source, layer, columns=columns, force_2d=True, on_invalid="ignore"
            )
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path}: not a vector file that can be read. Give lines as GeoJSON, a GeoPackage or "
            "a shapefile, or a trajectory as CSV with the columns time,x,y,z."
        ) from error


def _choose_layer(path: Path, theme: Theme, kinds: dict[str, str | None]) -> str:
    if {"lines", "multilinestrings", "other_relations"} <= kinds.keys():  # OpenStreetMap
        return "lines"
    names = [
        name
        for name, kind in kinds.items()
        if re.search("Line|Curve|Unknown|Collection", kind or "")
    ]
    names = names or [name for name, kind in kinds.items() if kind]
    fitting = [name for name in names if re.search(theme.layer_names, name, re.IGNORECASE)]
    for choice in (names, fitting):
        if len(choice) == 1:
            return str(choice[0])
    raise InputError(
        f"{path}: cannot tell which layer holds the {theme.tag} lines (there are: "
        f"{', '.join(names) or 'none'}). Export that layer to a file of its own."
    )


def _lines(
    path: Path,
    geometries: Array,
    crs: str | None,
    names: Array | None = None,
    *,
    driven: bool = False,
) -> Lines:
    lines, feature = line_parts(geometries)
    if not len(lines):
        raise InputError(f"{path}: holds no valid lines. Give centrelines, not points or polygons.")
    if not np.isfinite(shapely.get_coordinates(lines)).all():
        raise InputError(f"{path}: some coordinates are not numbers. Export the lines again.")
    if broken := shapely.is_missing(geometries).sum():
        message = f"{path}: {broken:,} of its features have no valid geometry, and are left out."
        warnings.warn(message, GradecrossWarning, stacklevel=2)
    # GeoJSON in projected coordinates is common, and is reported as degrees.
    if crs and CRS(crs).is_geographic and abs(shapely.total_bounds(lines)).max() > 360:
        crs = None
    names = None if names is None else names[feature]
    return Lines(str(path), lines, crs, driven, names)


def _read_table(path: Path) -> Lines:
    table = read_table(
        path,
        lambda names: bool(position_columns(names) or find_column(names, _WKT_COLUMN)),
        expected="the columns of a trajectory: time,x,y,z",
    )
    names = list(table.columns)
    if (found := position_columns(names)) is None:
        lines = shapely.from_wkt(table[find_column(names, _WKT_COLUMN)].to_numpy(), "ignore")
        return _lines(path, shapely.force_2d(lines), WGS84)
    columns, crs = found
    positions = pd.DataFrame({name: to_numbers(table[name]) for name in columns}).dropna()
    time = find_column(names, TIME_COLUMN)
    if time:
        positions = positions.loc[in_order_of_time(table[time][positions.index])]
    elif len(spoilt := table.index.difference(positions.index)) and len(positions) > 1:
        message = f"{path}: the line leaves out {len(spoilt):,} rows with no position, from row"
        warnings.warn(f"{message} {spoilt[0]} on.", GradecrossWarning, stacklevel=2)
    xy = positions.to_numpy()
    return _trajectory(path, xy, WGS84 if are_degrees(xy) else crs, driven=time is not None)


def _trajectory(path: Path, positions: Array, crs: str | None, *, driven: bool) -> Lines:
    positions = positions[positions.any(axis=1)]  # A receiver without a fix logs zeros.
    if len(positions) < 2 or not np.ptp(positions, axis=0).any():
        raise InputError(f"{path}: holds fewer than two positions written as plain numbers.")
    return _lines(path, np.array([shapely.linestrings(positions)]), crs, driven=driven)
