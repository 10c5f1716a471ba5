"""LAS, LAZ and COPC files behind a URL."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, cast

import laspy
from laspy import DecompressionSelection as Layer

from gis_gradecross.core.types import Array
from gis_gradecross.core.urls import without_secrets
from gis_gradecross.read.crs import Overrides
from gis_gradecross.read.las import Copc, PointCloud, cloud_from
from gis_gradecross.read.las_records import Records, decode_chunk
from gis_gradecross.read.scan import Piece, reading
from gis_gradecross.read.sidecars import Sidecars
from gis_gradecross.services.client import Client
from gis_gradecross.services.octree import Nodes, group_nodes
from gis_gradecross.services.ranges import RemoteFile, RemoteStream
from gis_gradecross.terrain.points import Points

_PLAIN_PAGE_BYTES = 2**20


@dataclass(frozen=True)
class RemoteCloud(PointCloud):
    """A plain file, which has no index: all of it is fetched."""

    file: RemoteFile

    def open_file(self) -> IO[bytes]:
        return cast(IO[bytes], RemoteStream(self.file, _PLAIN_PAGE_BYTES))

    def bytes_to_fetch(self, piece: Piece) -> int:
        return self.size if piece.parts == (0,) else 0


@dataclass(frozen=True)
class RemoteCopc(Copc):
    """Its nodes are fetched several at a time."""

    file: RemoteFile

    @property
    def is_mosaic(self) -> bool:
        return True

    def open_file(self) -> IO[bytes]:
        return cast(IO[bytes], RemoteStream(self.file))

    def check_content(self, areas: Array) -> None:
        """Its content is judged once it has been fetched."""

    def pieces(self, areas: Array) -> list[Piece]:
        nodes, boxes = self.nodes()
        return group_nodes(nodes, boxes, areas, self.frame.crs)

    def bytes_to_fetch(self, piece: Piece) -> int:
        cache = self.file.client.cache
        return sum(size for at, size, _ in piece.parts if self.file.key(at, size) not in cache)

    def _records(self, piece: Piece, layers: Layer, batch: int) -> Records:
        header = laspy.LasHeader.read_from(self.open_file())

        def fetch(node: tuple[int, int, int]) -> laspy.PackedPointRecord:
            offset, size, count = node
            return self.file.read(offset, size, partial(decode_chunk, header, count, layers))

        first, *others = piece.parts
        yield header, fetch(first)  # Dating a piece takes no more.
        yield from ((header, record) for record in self.file.client.each(fetch, others))

    def _read(self, piece: Piece) -> Iterator[Points]:
        assert isinstance(piece, Nodes)
        return map(piece.wanted, super()._read(piece))


def open_remote_cloud(
    url: str, overrides: Overrides, client: Client, sidecars: Sidecars
) -> PointCloud:
    """Read the header of a point cloud."""
    name, file = without_secrets(url), RemoteFile.at(url, client)
    with reading(name):
        stream = cast(IO[bytes], RemoteStream(file))
        scan = cloud_from(stream, file.size, name, url, file.stamp, overrides, sidecars)
    kind = RemoteCopc if isinstance(scan, Copc) else RemoteCloud
    return kind(**vars(scan), file=file)
