"""OpenStreetMap ways as the Overpass API and editors write them, in XML or JSON.

GDAL needs sorted nodes before their ways, and reads neither `out geom` nor the JSON.
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import geopandas as gpd
import shapely

from gis_gradecross.core.errors import InputError
from gis_gradecross.read.crs import WGS84

Element = dict[str, Any]
"""A node, a way or a remark, in the form of the JSON."""

_XML, _JSON = rb"<osm[\s>]", rb'^\W*\{[^\[]*"elements"\s*:'


def is_overpass(path: Path) -> bool:
    """Whether a file is such an export, whatever it is called."""
    return path.is_file() and bool(re.search(b"|".join([_XML, _JSON]), _beginning(path)))


def _beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


def read_ways(path: Path, tag: str) -> gpd.GeoDataFrame:
    """The ways that have a tag, with it, their `name` and their `ref`."""
    nodes, ways = {}, {}
    try:
        for each in _from_xml(path) if re.search(_XML, _beginning(path)) else _from_json(path):
            if each["type"] == "node" and (position := _position(each)):
                nodes[each["id"]] = position
            elif each["type"] == "way" and tag in each.get("tags", {}):
                ways[each["id"]] = each
            elif each["type"] == "remark" and "error" in each["text"]:
                raise ValueError(each["text"])
        lines = [_line(way, nodes) for way in ways.values()]
    except (ElementTree.ParseError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: damaged or cut short ({error}). Export it again.") from error
    if lines and not any(lines):
        raise InputError(f"{path}: its ways have no positions. End the query with `out geom;`.")
    tags = {key: [way["tags"].get(key) for way in ways.values()] for key in (tag, "name", "ref")}
    return gpd.GeoDataFrame(tags, geometry=lines, crs=WGS84)


def _position(node: Element | None) -> tuple[float, float] | None:
    return (float(node["lon"]), float(node["lat"])) if node and "lon" in node else None


def _line(way: Element, nodes: dict[Any, tuple[float, float]]) -> shapely.Geometry | None:
    """Nodes beyond the export's edge break a way; joining across them would make track up."""
    positions = [_position(node) for node in way.get("geometry", [])]
    if not any(positions):
        positions = [nodes.get(name) for name in way.get("nodes", [])]
    runs = [list(run) for is_known, run in groupby(positions, bool) if is_known]
    return shapely.MultiLineString([run for run in runs if len(run) > 1]) or None


def _from_json(path: Path) -> list[Element]:
    export = json.loads(path.read_bytes())
    return [{"type": "remark", "text": export.get("remark", "")}, *export["elements"]]


def _from_xml(path: Path) -> Iterator[Element]:
    for _, each in ElementTree.iterparse(path):
        if each.tag in ("node", "way", "remark"):
            if each.get("action") != "delete":
                yield each.attrib | {
                    "type": each.tag,
                    "text": (each.text or "").strip(),
                    "tags": {tag.get("k"): tag.get("v") for tag in each.findall("tag")},
                    "nodes": [node.get("ref") for node in each.findall("nd")],
                    "geometry": [node.attrib for node in each.findall("nd")],
                }
            each.clear()
