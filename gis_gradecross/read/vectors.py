"""Where a vector input's layers are: in a file, deep in a zip archive, or in memory."""

import hashlib
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from gis_gradecross.core.errors import InputError, OutputError
from gis_gradecross.core.gdal_paths import keep_paths_literal
from gis_gradecross.core.types import Array, File
from gis_gradecross.read.locations import gdal_name, is_zip, zip_members

Features: TypeAlias = File | gpd.GeoDataFrame | gpd.GeoSeries
"""A vector file, or its content."""

_VECTOR_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".gml", ".fgb", ".tab", ".gdb")

keep_paths_literal()


def list_layers(path: Path) -> dict[str, tuple[str, str | None]]:
    """By each layer's name, where GDAL finds it and the type of its geometry."""
    members = zip_members(path) if is_zip(path) else {}
    # A file geodatabase is a folder, so the folders count too.
    inside = {each for name in members for each in (Path(name), Path(name).parent)}
    sources = [
        gdal_name(str(path / each))
        for each in sorted(inside)
        if each.suffix.lower() in _VECTOR_SUFFIXES and not each.name.startswith(".")
    ]
    layers: dict[str, tuple[str, str | None]] = {}
    for source in sources or [str(path)]:
        for name, kind in pyogrio.list_layers(source):
            if layers.setdefault(name, (source, kind))[0] != source:
                raise InputError(f"{path}: holds two layers called {name}. Unpack the one to use.")
    return layers


def line_parts(geometries: Array) -> tuple[Array, Array]:
    """The line strings that have a length, even within collections, and the feature of each."""
    members, feature = shapely.get_parts(geometries, return_index=True)
    parts, member = shapely.get_parts(members, return_index=True)
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    is_line &= shapely.length(parts) != 0
    return parts[is_line], feature[member[is_line]]


def as_file(given: Features | None, folder: File, role: str) -> Any:
    """A frame is saved with the results, so that they can be made again and their database copied.

    Its folder is named by its content, so it never replaces another.
    """
    if given is None or isinstance(given, str | PathLike):
        return given
    if not isinstance(given, pd.DataFrame | gpd.GeoSeries):
        raise InputError(f"{role}: give a file or a GeoDataFrame, not a {type(given).__name__}.")
    frame = given.to_frame("geometry") if isinstance(given, gpd.GeoSeries) else given
    frame = frame.reset_index(drop=not any(frame.index.names) or _index_is_a_column(frame))
    is_layer = isinstance(frame, gpd.GeoDataFrame)
    content = (frame.crs, frame.to_wkb(hex=True)) if is_layer else (None, frame)
    digest = hashlib.sha256(f"{content[0]}{content[1].to_csv()}".encode()).hexdigest()[:12]
    path = Path(folder, "inputs", digest, role + (".gpkg" if is_layer else ".csv"))
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _save(frame, draft := path.with_stem(".draft"), role)
            draft.replace(path)
    except (OSError, DataSourceError, DataLayerError) as error:
        raise OutputError(f"{path}: the {role} cannot be saved there ({error}).") from error
    return path


def _save(frame: pd.DataFrame, path: Path, layer: str) -> None:
    if not isinstance(frame, gpd.GeoDataFrame):
        frame.to_csv(path, index=False)
        return
    others = frame.select_dtypes("geometry").columns.drop(frame.geometry.name)
    # A column called fid is the user's own, and need not be a feature's number.
    options = {"FID": "gradecross_fid"}
    pyogrio.write_dataframe(frame.drop(columns=others), path, layer, layer_options=options)


def _index_is_a_column(frame: pd.DataFrame) -> bool:
    return any(name in frame.columns for name in frame.index.names)
