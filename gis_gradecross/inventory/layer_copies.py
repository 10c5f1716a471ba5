"""A copy of a GIS file in which only some positions differ.

GeoJSON, GeoPackage and OpenStreetMap files are edited as they are, because a round trip through
GDAL would change their types and drop their other content.
"""

import json
import re
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely

from gis_gradecross.inventory.osm import Edit, plan_edit
from gis_gradecross.inventory.sources import SourceLayer
from gis_gradecross.inventory.table_copies import Edits
from gis_gradecross.store.own_columns import quoted

Moves = dict[int, shapely.Geometry]
"""By row number, the new geometry."""

_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


def copy_layer(source: Path, target: Path, layer: SourceLayer, edits: Edits, moves: Moves) -> None:
    """Write the copy at `target`, with any files that belong beside it."""
    copy = _BY_SUFFIX.get((layer.driver, source.suffix.lower()), _copy_with_gdal)
    copy(source, target, layer, edits, moves)


def _like(column: Iterable[object], new: str) -> object:
    """As text, or as a number or an object, like the first value of its column."""
    old = next((value for value in column if value is not None), "")
    return new if isinstance(old, str) else json.loads(new)


def _copy_geojson(source: Path, target: Path, _: SourceLayer, edits: Edits, moves: Moves) -> None:
    content = json.loads(source.read_bytes())
    features = content.get("features", [content])
    for number, cells in edits.items():
        feature = features[number - 1]
        for name, new in cells.items():
            column = (each["properties"].get(name) for each in chain([feature], features))
            feature["properties"][name] = _like(column, new)
        if number in moves:
            feature["geometry"] = shapely.geometry.mapping(moves[number])
            feature.pop("bbox", None)
    target.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def _copy_geopackage(
    source: Path, target: Path, layer: SourceLayer, edits: Edits, moves: Moves
) -> None:
    info = pyogrio.read_info(source, layer=layer.name)
    # Edits that QGIS has not yet folded into the file are in the log beside it.
    for ending in ("", "-wal"):
        if Path(f"{source}{ending}").exists():
            shutil.copyfile(f"{source}{ending}", f"{target}{ending}")
    with closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA journal_mode = DELETE")
        # The triggers that keep the spatial index up to date call these.
        copy.create_function("ST_IsEmpty", 1, lambda blob: _from_blob(blob).is_empty)
        for place, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
            copy.create_function(name, 1, partial(_bound, place))
        table, key, geometry = (
            quoted(info[name]) for name in ("layer_name", "fid_column", "geometry_name")
        )
        for number, cells in edits.items():
            fid = int(layer.fids[number - 1])
            values: dict[str, object] = {quoted(name): new for name, new in cells.items()}
            if number in moves:
                query = "SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = ?"
                (srs,) = copy.execute(query, [layer.name]).fetchone()
                wkb = shapely.to_wkb(moves[number], flavor="iso")
                values[geometry] = struct.pack("<2sBBi", b"GP", 0, 1, srs) + wkb
            for column, value in values.items():
                copy.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", [value, fid])
        copy.commit()


def _from_blob(blob: bytes) -> shapely.Geometry:
    return shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])


def _bound(place: int, blob: bytes) -> float:
    return float(_from_blob(blob).bounds[place])


def _osm_edit(source: Path, layer: SourceLayer, moves: Moves) -> Edit:
    return plan_edit(source, {int(layer.fids[n - 1]): (to.x, to.y) for n, to in moves.items()})


def _copy_osm_xml(source: Path, target: Path, layer: SourceLayer, _: Edits, moves: Moves) -> None:
    edit = _osm_edit(source, layer, moves)

    def moved(node: re.Match[bytes]) -> bytes:
        tag = node[0]
        for name, degrees in zip((b"lon", b"lat"), edit.moves.get(int(node[1]), ()), strict=False):
            tag = re.sub(rb"(\s%b=.)[-+\d.eE]+" % name, rb"\g<1>%.7f" % degrees, tag)
        return tag

    def reordered(way: re.Match[bytes]) -> bytes:
        if (order := edit.ways.get(int(way[1]))) is None:
            return way[0]
        nodes = iter(order)
        return re.sub(rb"(<nd\s[^>]*?ref=.)-?\d+", lambda nd: nd[1] + b"%d" % next(nodes), way[0])

    content = re.sub(rb"<node[^>]*?\sid=.(-?\d+)[^>]*>", moved, source.read_bytes())
    target.write_bytes(
        re.sub(rb"(?s)<way[^>]*?\sid=.(-?\d+)[^>]*(?<!/)>.*?</way>", reordered, content)
    )


def _copy_osm_pbf(source: Path, target: Path, layer: SourceLayer, _: Edits, moves: Moves) -> None:
    import osmium  # GDAL only reads this format.

    edit = _osm_edit(source, layer, moves)
    objects = osmium.FileProcessor(source)
    with osmium.SimpleWriter(target, header=objects.header) as writer:
        for item in objects:
            if isinstance(item, osmium.osm.Node) and item.id in edit.moves:
                writer.add_node(item.replace(location=edit.moves[item.id]))
            elif isinstance(item, osmium.osm.Way) and item.id in edit.ways:
                writer.add_way(item.replace(nodes=edit.ways[item.id]))
            else:
                writer.add(item)


def _copy_with_gdal(
    source: Path, target: Path, layer: SourceLayer, edits: Edits, moves: Moves
) -> None:
    meta, _, geometry, values = pyogrio.raw.read(layer.location, layer=layer.name)
    columns: dict[str, Any] = dict(zip(meta["fields"], values, strict=True))
    for number, cells in edits.items():
        for name, new in cells.items():
            columns[name][number - 1] = _like(columns[name], new)
        if number in moves:
            geometry[number - 1] = shapely.to_wkb(moves[number])
    # A column of integers that has nulls is read as floats, and must not be written so.
    nulls = [np.isnan(column) if column.dtype.kind == "f" else None for column in values]
    with np.errstate(invalid="ignore"):
        typed = [
            column.astype(dtype) if column.dtype.kind == "f" else column
            for column, dtype in zip(values, meta["dtypes"], strict=True)
        ]
    pyogrio.raw.write(
        str(target),
        geometry,
        typed,
        meta["fields"],
        field_mask=nulls,
        layer=layer.name,
        driver=layer.driver,
        geometry_type=meta["geometry_type"],
        crs=meta["crs"],
    )


_BY_SUFFIX: dict[tuple[str, str], Callable[[Path, Path, SourceLayer, Edits, Moves], None]] = {
    ("GeoJSON", ".geojson"): _copy_geojson,
    ("GeoJSON", ".json"): _copy_geojson,
    ("GPKG", ".gpkg"): _copy_geopackage,
    ("OSM", ".osm"): _copy_osm_xml,
    ("OSM", ".pbf"): _copy_osm_pbf,
}
