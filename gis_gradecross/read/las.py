"""LAS, LAZ and COPC point clouds, in pieces, decoding only the fields that are used."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from io import BufferedReader
from itertools import pairwise
from pathlib import Path
from typing import IO

import laspy
import numpy as np
import shapely
from laspy import DecompressionSelection as Layer
from laspy.copc import CopcReader, load_octree_for_query

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.read.clocks import ADJUSTMENT_S, WEEK_S
from gis_gradecross.read.crs import Overrides, pure_scale, unit_m
from gis_gradecross.read.derived import ABOVE_GROUND
from gis_gradecross.read.las_checks import check_record_counts, room_for_points
from gis_gradecross.read.las_crs import stated_crs
from gis_gradecross.read.las_records import (
    Records,
    batch_sizes,
    decode_chunk,
    has_uneven_chunks,
    read_records,
)
from gis_gradecross.read.locations import file_size, file_stamp, open_file
from gis_gradecross.read.scan import (
    NotTerrainError,
    Piece,
    Scan,
    Skipped,
    check_height_step,
    reading,
    rounding_of,
)
from gis_gradecross.read.sidecars import Sidecars, named_period, possible_day, read_sidecars
from gis_gradecross.terrain.blocks import BlockId, blocks_of
from gis_gradecross.terrain.points import Kind, Points

PIECE_POINTS = 2_000_000
BATCH_POINTS = 100_000
"""Few enough for the arithmetic on them to stay in the processor's cache."""

USED = (
    Layer.XY_RETURNS_CHANNEL
    | Layer.Z
    | Layer.CLASSIFICATION
    | Layer.FLAGS
    | Layer.INTENSITY
    | Layer.POINT_SOURCE_ID
)
_TIMED = USED | Layer.GPS_TIME
_TIME_SAMPLE = 200
_GUESS_STRIDE = 500

# Class 17 stays unknown: it is a bridge deck in LAS 1.4, and overlap in many older deliveries.
# So does 10, a rail in LAS 1.4 and a bridge in Norway. Class 11 is a road or a withheld point, and
# 65 and 66 are anything at all, or in France artefacts and made-up points.
_NOISE = 255
_KIND_OF_CLASS = np.full(256, Kind.UNKNOWN, np.uint8)
_KIND_OF_CLASS[[2, 8]] = Kind.GROUND
_KIND_OF_CLASS[[11, 65, 66]] = Kind.DOUBTFUL
_KIND_OF_CLASS[[4, 5, 6, 13, 14, 15]] = Kind.OBJECT
_KIND_OF_CLASS[[7, 18]] = _NOISE

_GPS_EPOCH = date(1980, 1, 6)
_ROUNDING_SAMPLE = 2000
_SAMPLES = 4
_AT_ZERO_M = 0.01
_FAR_OUTSIDE_M = 1000.0
_STRAYS_PER_BATCH = 100


@dataclass(frozen=True)
class PointCloud(Scan):
    """A LAS or LAZ file. A piece is a run of points: its first index."""

    size: int
    """Of the file, in bytes."""
    z_range: tuple[float, float]
    """In the file's unit; infinite if the header does not say."""
    is_layered: bool = field(default=False, kw_only=True)
    """It is on disk, and its x and y can be had in half the time of all that is used."""

    def open_file(self) -> IO[bytes]:
        """The file, for reading."""
        return open_file(self.location)

    def pieces(self, areas: Array) -> list[Piece]:
        count = self._checked_count()
        # The last pieces are small, so that no worker waits long for another to finish.
        small = PIECE_POINTS // 4 or 1
        tapered = (count - PIECE_POINTS) // small * small if count > PIECE_POINTS else count
        starts = [*range(0, tapered, PIECE_POINTS), *range(tapered, count, small)]
        return [Piece(end - start, (start,)) for start, end in pairwise([*starts, count])]

    def _checked_count(self) -> int:
        with reading(self.name), self.open_file() as file:
            header = laspy.LasHeader.read_from(file)
            count, room = header.point_count, room_for_points(self.name, file, self.size, header)
        if count > room:
            raise InputError(
                f"{self.name}: truncated; the header promises {count:,} points, which the file "
                "does not hold. Copy or download it again."
            )
        return count

    def _records(self, piece: Piece, layers: Layer, batch: int) -> Records:
        return read_records(self.open_file(), piece.parts[0], piece.points, layers, batch)

    def _read(self, piece: Piece) -> Iterator[Points]:
        any_usable = False
        for header, record in self._records(piece, USED, BATCH_POINTS):
            points, usable = self._decoded(header, record)
            if not any_usable and (any_usable := bool(usable.any())):
                # The header's scale may be finer than what was put into the file.
                step = rounding_of(points.z[:: 1 + len(points) // _ROUNDING_SAMPLE])
                if step and len(points) >= _ROUNDING_SAMPLE:
                    check_height_step(self.name, step * self.frame.z_unit_m)
            yield points if usable.all() else points.take(usable)
        if not (any_usable or any(len(points) for points in self._from(0))):
            raise InputError(
                f"{self.name}: all its points are marked as withheld or as noise. Export it again "
                "without those marks, or leave it out."
            )

    def points_in(
        self, piece: Piece, crs: str, is_needed: Callable[[BlockId], bool]
    ) -> Iterator[Points | Skipped]:
        """Points lie near those before them, so after a batch that was not needed, look first."""
        if not self.is_layered:
            yield from self.points(piece, crs)
            return
        first, end = piece.parts[0], piece.parts[0] + piece.points
        while first < end:
            sizes = batch_sizes(end - first, BATCH_POINTS)
            for points in self.points(Piece(end - first, (first,)), crs):
                yield points
                first += next(sizes)
                if len(points) and not _reaches(points, is_needed):
                    break
            for skipped in self._skimmed(first, end, crs) if first < end else ():
                if any(map(is_needed, skipped.blocks)):
                    break
                yield skipped
                first += skipped.points

    def _skimmed(self, first: int, end: int, crs: str) -> Iterator[Skipped]:
        rest = Piece(end - first, (first,))
        scale = pure_scale(self.frame.crs, crs, *self.bounds[2:])
        with reading(self.name):
            for header, record in self._records(rest, Layer.base(), BATCH_POINTS):
                x, y = self._coordinates(header, record, "XY")
                x, y = self._on_map(x, y, crs, scale)
                yield Skipped(first, len(x), frozenset(blocks_of(x, y)))
                first += len(x)

    def _from(self, start: int, batch: int = BATCH_POINTS) -> Iterator[Points]:
        """The usable points from an index on, in the order of the file."""
        rest = Piece(self._checked_count() - start, (start,))
        for header, record in PointCloud._records(self, rest, USED, batch):
            points, usable = self._decoded(header, record)
            yield points.take(usable)

    def check_content(self, areas: Array) -> None:
        if not self.z_range[0] <= _AT_ZERO_M <= self.z_range[1]:
            return
        count, heights = self._checked_count(), []
        for start in range(0, count, math.ceil(count / _SAMPLES)):
            with reading(self.name):
                points = next(self._from(start, BATCH_POINTS // 10))
            is_ground = points.kind == Kind.GROUND
            heights.append(points.z[is_ground] if is_ground.any() else points.z[points.z < 0.5])
        z_m = np.concatenate(heights) * self.frame.z_unit_m
        # No country is that level, and at sea level too.
        if len(z_m) > 100 and abs(np.median(z_m)) < _AT_ZERO_M and np.mean(abs(z_m) < 0.1) > 0.95:
            raise NotTerrainError(self.name, ABOVE_GROUND)

    def measured(self) -> "PointCloud":
        """The same, with the bounds of its points in place of those in its header."""
        whole, corners = Piece(self._checked_count(), (0,)), []
        with reading(self.name):
            for header, record in PointCloud._records(self, whole, Layer.base(), BATCH_POINTS):
                xy = np.column_stack([record["X"], record["Y"]]) * header.scales[:2]
                corners += [
                    xy.min(axis=0) + header.offsets[:2],
                    xy.max(axis=0) + header.offsets[:2],
                ]
        return replace(self, bounds=shapely.multipoints(corners).bounds)

    def _decoded(
        self, header: laspy.LasHeader, record: laspy.PackedPointRecord
    ) -> tuple[Points, Array]:
        raw = record.array
        kind = _KIND_OF_CLASS.take(np.asarray(record["classification"]))
        x, y, z = self._coordinates(header, record, "XYZ")
        points = Points(x, y, z, raw["intensity"], kind, raw["point_source_id"])
        usable = (kind != _NOISE) & (np.asarray(record["withheld"]) == 0)
        return points, usable

    def timed_points(self, crs: str) -> Iterator[tuple[Points, Array]]:
        """As `points`, for the whole file, with the GPS time of each."""
        whole = Piece(self._checked_count(), (0,))
        scale = pure_scale(self.frame.crs, crs, *self.bounds[2:])
        with reading(self.name):
            for header, record in PointCloud._records(self, whole, _TIMED, BATCH_POINTS):
                points, usable = self._decoded(header, record)
                points, times_s = self._in_metres(points, crs, scale), record.array["gps_time"]
                usable &= np.isfinite(points.x + points.y + times_s)
                yield (points, times_s) if usable.all() else (points.take(usable), times_s[usable])

    def sampled_times_s(self, samples: int) -> list[Array] | None:
        """The GPS times of a few points at even steps through the file, if it has any."""
        count, found = self._checked_count(), []
        for start in np.unique(np.linspace(0, count, samples, endpoint=False).astype(int)).tolist():
            some = Piece(min(_TIME_SAMPLE, count - start), (start,))
            with reading(self.name):
                _, record = next(PointCloud._records(self, some, _TIMED, some.points))
            if "gps_time" not in record.array.dtype.names:
                return None
            found.append(record.array["gps_time"])
        return found

    def _coordinates(
        self, header: laspy.LasHeader, record: laspy.PackedPointRecord, axes: str
    ) -> list[Array]:
        """Checked, since LAZ has no checksum: damage decodes to points all over the map."""
        scaling = zip(axes, header.scales, header.offsets, strict=False)
        coordinates = [record.array[axis] * scale + offset for axis, scale, offset in scaling]
        units_m = [unit_m(self.frame.crs)] * 2 + [self.frame.z_unit_m]
        ranges = self.bounds[::2], self.bounds[1::2], self.z_range
        for values, (low, high), unit in zip(coordinates, ranges, units_m, strict=False):
            low, high = low - _FAR_OUTSIDE_M / unit, high + _FAR_OUTSIDE_M / unit
            if (values.min() < low or values.max() > high) and np.sum(
                (values < low) | (values > high)
            ) > _STRAYS_PER_BATCH:
                raise InputError(
                    f"{self.name}: damaged; many of its points lie far outside the bounds in its "
                    "header. Copy it again, or mend the header with `pdal translate`."
                )
        return coordinates

    def surveyed_on(self, piece: Piece) -> date | None:
        return possible_day(self._gps_day(piece)) or super().surveyed_on(piece)

    def _gps_day(self, piece: Piece) -> date | None:
        with reading(self.name):
            header, record = next(self._records(piece, _TIMED, _TIME_SAMPLE))
        if "gps_time" not in record.array.dtype.names or not header.global_encoding.gps_time_type:
            return None
        adjusted_s = float(np.median(record["gps_time"]))
        # Seconds of the week are often flagged as adjusted standard time, which they are not.
        if 0 <= adjusted_s <= WEEK_S or not -5e8 < adjusted_s < 2e9:
            return None
        return _GPS_EPOCH + timedelta(seconds=adjusted_s + ADJUSTMENT_S)


@dataclass(frozen=True)
class Copc(PointCloud):
    """A cloud-optimized LAZ file. A piece is a list of nodes: offset, bytes and points."""

    def nodes(self) -> tuple[list[tuple[int, int, int]], Array]:
        """Those that hold points, and their boxes."""
        self._checked_count()
        with reading(self.name), CopcReader(self.open_file()) as reader:
            every = load_octree_for_query(reader.source, reader.copc_info, reader.root_page)
        nodes = [node for node in every if node.point_count]
        boxes = [shapely.box(*node.bounds.mins[:2], *node.bounds.maxs[:2]) for node in nodes]
        return [(n.offset, n.byte_size, n.point_count) for n in nodes], np.array(boxes, object)

    def pieces(self, areas: Array) -> list[Piece]:
        nodes, boxes = self.nodes()
        groups: dict[int, list[tuple[int, int, int]]] = {}
        total = 0
        for index in np.unique(shapely.STRtree(boxes).query(areas, "intersects")[1]):
            groups.setdefault(total // PIECE_POINTS, []).append(nodes[index])
            total += nodes[index][2]
        return [Piece(sum(node[2] for node in group), tuple(group)) for group in groups.values()]

    def _records(self, piece: Piece, layers: Layer, batch: int) -> Records:
        with self.open_file() as file:
            header = laspy.LasHeader.read_from(file)
            for offset, size, count in piece.parts:
                file.seek(offset)
                yield header, decode_chunk(header, count, layers, file.read(size))


def _reaches(points: Points, is_needed: Callable[[BlockId], bool]) -> bool:
    """Whether any lies in a needed block. A few points mostly show that it does."""
    return any(
        any(map(is_needed, blocks_of(points.x[::stride], points.y[::stride])))
        for stride in (_GUESS_STRIDE, 1)
    )


def open_point_cloud(path: Path, overrides: Overrides) -> PointCloud:
    """Read the header of a LAS, LAZ or COPC file."""
    name, size, location = str(path), file_size(path) or 0, str(path.resolve())
    with reading(name), open_file(path) as file:
        scan = cloud_from(
            file, size, name, location, file_stamp(path), overrides, read_sidecars(name)
        )
    west, south, east, north = scan.bounds
    # Some programs never fill in the bounds.
    return scan if (west or east) and (south or north) else scan.measured()


def cloud_from(
    file: IO[bytes],
    size: int,
    name: str,
    location: str,
    stamp: str,
    overrides: Overrides,
    sidecars: Sidecars,
) -> PointCloud:
    """The scan that an open file of this size is."""
    check_record_counts(name, file, size)
    header = laspy.LasHeader.read_from(file, read_evlrs=True)
    if not header.point_count:
        raise InputError(f"{name}: empty; it holds no points. Export it again, or leave it out.")
    frame = overrides.frame(name, *stated_crs(header, sidecars.crs))
    check_height_step(name, header.scales[2] * frame.z_unit_m)
    (west, south, low), (east, north, high) = header.mins.tolist(), header.maxs.tolist()
    kind = Copc if header.vlrs.get_by_id("copc") and header.are_points_compressed else PointCloud
    has_layers = header.are_points_compressed and header.point_format.id >= 6
    can_seek = kind is PointCloud and isinstance(file, BufferedReader)
    return kind(
        name,
        location,
        stamp + sidecars.stamp,
        frame,
        (west, south, east, north),
        possible_day(header.creation_date),
        cell_m=None,
        size=size,
        z_range=(low, high) if low or high else (-math.inf, math.inf),
        period=sidecars.period or named_period(name),
        is_layered=has_layers and can_seek and not has_uneven_chunks(header),
    )
