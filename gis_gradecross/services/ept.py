"""Entwine Point Tiles: an octree of LAZ files, on disk or behind a URL."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import laspy
import numpy as np
import shapely
from laspy import DecompressionSelection as Layer
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.core.urls import is_url
from gis_gradecross.read.crs import Overrides
from gis_gradecross.read.las import USED, PointCloud
from gis_gradecross.read.las_checks import check_record_counts, room_for_points
from gis_gradecross.read.locations import file_stamp, shown
from gis_gradecross.read.scan import Piece, Scan, check_height_step, reading
from gis_gradecross.services.client import (
    Client,
    ServiceError,
    beside,
    json_with,
    loaded,
    read_document,
    version_of,
)
from gis_gradecross.services.octree import Nodes, convert_node, group_nodes
from gis_gradecross.terrain.points import Points

T = TypeVar("T")

_BYTES_PER_POINT = 7
_WITHHELD_FLAG = 4
_DEEPEST = 40


class Node(NamedTuple):
    """`key` is its depth and place, `D-X-Y-Z`. `points` is -1 if it begins a page of its own."""

    key: str
    stamp: str
    problem: str
    points: int

    @property
    def file(self) -> str:
        return f"ept-data/{self.key}.laz"


@dataclass(frozen=True)
class Ept(PointCloud):
    """A piece is a list of nodes."""

    cube: tuple[float, float, float]
    """The west, south and side of the top node."""
    client: Client = field(repr=False)

    @property
    def is_mosaic(self) -> bool:
        return True

    def check_content(self, areas: Array) -> None:
        """Its content is judged once it has been fetched."""

    def pieces(self, areas: Array) -> list[Piece]:
        tree, pages = shapely.STRtree(areas), {"0-0-0-0"}
        nodes: dict[str, Node] = {}
        while pages:
            found = [node for page in self.client.each(self._page, sorted(pages)) for node in page]
            near = np.unique(tree.query(self._boxes(found), "intersects")[0])
            found = [found[n] for n in near]
            pages = {node.key for node in found if node.points < 0 and node.key not in nodes}
            nodes |= {node.key: node for node in found if node.points >= 0 or node.key in pages}
        wanted = [self._stamped(node) for node in nodes.values() if node.points > 0]
        return group_nodes(wanted, self._boxes(wanted), areas, self.frame.crs)

    def _page(self, key: str) -> list[Node]:
        """A page that cannot be read fails only the areas under it, when they are read."""

        def parse(content: bytes) -> list[Node]:
            page = json_with(key)(content)
            if not all(map(_is_entry, page.items())) or page[key] < 0:
                raise ValueError("it is not a page of an EPT hierarchy")
            return [Node(key, "", "", count) for key, count in page.items()]

        try:
            return self._fetched(f"ept-hierarchy/{key}.json", parse)
        except ServiceError as error:
            return [Node(key, "", str(error), 1)]

    def _boxes(self, nodes: list[Node]) -> Array:
        keys = [node.key for node in nodes]
        depth, column, row, _ = np.array([key.split("-") for key in keys], int).reshape(-1, 4).T
        west, south, side = self.cube[0], self.cube[1], self.cube[2] / 2.0**depth
        west, south = west + column * side, south + row * side
        return shapely.box(west, south, west + side, south + side)

    def _stamped(self, node: Node) -> Node:
        if is_url(self.location):
            return node
        return node._replace(stamp=file_stamp(beside(self.location, node.file)))

    def _key(self, file: str) -> tuple[str, ...]:
        return self.name, self.stamp, file

    def _fetched(self, file: str, parse: Callable[[bytes], T]) -> T:
        location = beside(self.location, file)
        if not is_url(location):
            return read_document(location, parse, self.client)
        return self.client.kept(
            self._key(file), parse, lambda keep: self.client.ask(location, keep)
        )

    def bytes_to_fetch(self, piece: Piece) -> int:
        if not is_url(self.location):
            return 0
        cache = self.client.cache
        points = (node.points for node in piece.parts if self._key(node.file) not in cache)
        return sum(points) * _BYTES_PER_POINT

    def _records(
        self, piece: Piece, layers: Layer, batch: int
    ) -> Iterator[tuple[laspy.LasHeader, laspy.PackedPointRecord]]:
        """Only the first batch of the deepest node, which is all that dating a piece takes."""
        node = max(piece.parts, key=lambda node: int(node.key.split("-")[0]))
        yield self._fetched(node.file, lambda content: _decode(content, layers, batch))

    def _read(self, piece: Piece) -> Iterator[Points]:
        assert isinstance(piece, Nodes)

        def fetch(node: Node) -> Any:
            if node.problem:
                raise InputError(node.problem)
            return self._fetched(node.file, lambda content: _decode(content, USED))

        for header, record in self.client.each(fetch, piece.parts):
            points, usable = self._decoded(header, record)
            if "ClassFlags" in record.array.dtype.names:
                usable &= record.array["ClassFlags"] & _WITHHELD_FLAG == 0
            yield piece.wanted(points if usable.all() else points.take(usable))

    def _in_metres(self, points: Points, crs: str, scale: float | None) -> Points:
        if scale is None:
            x, y = convert_node(self.frame.crs, crs, points.x, points.y)
            points, scale = replace(points, x=x, y=y), 1
        return super()._in_metres(points, crs, scale)

    def surveyed_on(self, piece: Piece) -> date | None:
        """A node's points come from all over a survey, so its catalogue's date is the better."""
        return Scan.surveyed_on(self, piece) or super().surveyed_on(piece)


def _is_entry(entry: tuple[str, Any]) -> bool:
    numbers = entry[0].split("-")
    is_key = len(numbers) == 4 and all(each.isdecimal() and len(each) < 15 for each in numbers)
    return is_key and int(numbers[0]) < _DEEPEST and isinstance(entry[1], int)


def _decode(
    content: bytes, layers: Layer, count: int = -1
) -> tuple[laspy.LasHeader, laspy.PackedPointRecord]:
    try:
        with reading("node"):
            check_record_counts("node", file := io.BytesIO(content), len(content))
            header = laspy.LasHeader.read_from(file)
            if not 0 < header.point_count <= room_for_points("node", file, len(content), header):
                raise InputError("cut short")
            file.seek(0)
            backend = laspy.LazBackend.Lazrs
            reader = laspy.open(file, laz_backend=backend, decompression_selection=layers)
            record = reader.read_points(count)
    except InputError:
        raise ValueError("it is damaged, or is not a LAZ file") from None
    # Entwine does not carry over the flag that says which clock the times are on.
    header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    return header, record


def open_ept(location: str, overrides: Overrides, client: Client, crs: CRS | None) -> Ept:
    """Read an `ept.json`. `crs` is for one that states none."""
    name, parse = shown(location), json_with("bounds", "dataType", "schema")
    if is_url(location):
        about, version = client.ask(
            location, lambda reply: (parse(reply.content), version_of(reply)), loaded
        )
    else:
        about, version = read_document(location, parse, client), file_stamp(location)
    kind = about["dataType"], about.get("hierarchyType", "json")
    if kind != ("laszip", "json"):
        cause = "only an EPT of laszip with a json hierarchy can be read, not one of {} with {}"
        raise ServiceError(location, cause.format(*kind))
    with reading(name):
        frame = overrides.frame(name, _stated_crs(about.get("srs") or {}) or crs, None)
        step = next(axis.get("scale", 0) for axis in about["schema"] if axis["name"] == "Z")
        check_height_step(name, step * frame.z_unit_m)
        cube = about["bounds"]
        west, south, low, east, north, high = map(float, about.get("boundsConforming") or cube)
        return Ept(
            name,
            location if is_url(location) else os.path.realpath(location),
            f"{version} {hashlib.sha256(repr(about).encode()).hexdigest()}",
            frame,
            (west, south, east, north),
            survey=Path(name).parent.name or None,
            written=None,
            cell_m=None,
            size=0,
            z_range=(low, high),
            cube=(float(cube[0]), float(cube[1]), float(cube[3] - cube[0])),
            client=client,
        )


def _stated_crs(srs: dict[str, str]) -> CRS | None:
    if srs.get("horizontal"):
        codes = "+".join(str(srs[part]) for part in ("horizontal", "vertical") if srs.get(part))
        by_code = CRS(f"{srs.get('authority', 'EPSG')}:{codes}")
        if by_code.is_compound or not srs.get("wkt"):
            return by_code
    return CRS(srs["wkt"]) if srs.get("wkt") else None
