"""The raw records of a LAS or LAZ file, from any point on, with only some fields decoded."""

from collections.abc import Iterator
from typing import IO

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layer

from gis_gradecross.read.las_checks import laszip_record

_FIRST_BATCH_POINTS = 12_500

Records = Iterator[tuple[laspy.LasHeader, laspy.PackedPointRecord]]


def read_records(file: IO[bytes], first: int, count: int, layers: Layer, batch: int) -> Records:
    """A run of points, up to `batch` at a time; or by chunks, where those differ in size."""
    with laspy.open(
        file, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False, decompression_selection=layers
    ) as reader:
        if has_uneven_chunks(reader.header):
            yield from _by_chunk(file, reader.header, first, first + count, layers)
            return
        if first:
            reader.seek(first)
        for size in batch_sizes(count, batch):
            yield reader.header, reader.read_points(size)


def batch_sizes(count: int, most: int) -> Iterator[int]:
    """The first are small, so that a reader who finds nothing of use there has lost little."""
    done = 0
    while done < count:
        yield (size := min(max(done, _FIRST_BATCH_POINTS), most, count - done))
        done += size


def has_uneven_chunks(header: laspy.LasHeader) -> bool:
    """Among those, lazrs 0.8 seeks to the wrong point and says nothing."""
    is_laz = header.are_points_compressed
    return is_laz and lazrs.LazVlr(laszip_record(header)).uses_variable_size_chunks()


def _by_chunk(
    file: IO[bytes], header: laspy.LasHeader, first: int, end: int, layers: Layer
) -> Records:
    file.seek(header.offset_to_point_data)
    chunks = lazrs.read_chunk_table(file, lazrs.LazVlr(laszip_record(header)))
    start, offset = 0, header.offset_to_point_data + 8
    for count, size in chunks:
        if max(first, start) < min(end, start + count):
            file.seek(offset)
            record = decode_chunk(header, count, layers, file.read(size))
            yield header, record[max(first - start, 0) : end - start]
        start, offset = start + count, offset + size


def decode_chunk(
    header: laspy.LasHeader, count: int, layers: Layer, content: bytes
) -> laspy.PackedPointRecord:
    """The points of one chunk, such as a node of a COPC file."""
    decoded = np.zeros(count * header.point_format.size, np.uint8)
    lazrs.decompress_points_with_chunk_table(
        content, laszip_record(header), decoded, [(count, len(content))], layers.to_lazrs()
    )
    return laspy.PackedPointRecord.from_buffer(decoded, header.point_format)
