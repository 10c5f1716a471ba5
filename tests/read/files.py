"""Small scans and tracks, written in the forms that users bring."""

import geopandas as gpd
import laspy
import lazrs
import numpy as np
import rasterio
import shapely
from pyproj import CRS
from rasterio.transform import from_origin
from scipy import ndimage
from shapely import LineString

from gis_gradecross.read.crs import WGS84, Overrides, convert, working_crs
from gis_gradecross.read.las_checks import laszip_record
from gis_gradecross.read.scans import open_scan

UTM = "EPSG:32617"
WEST, SOUTH = 600_000.0, 4_200_000.0


def write_las(path, x, y, z, *, crs=UTM, scale=0.001, gps_time=None, standard_time=True, **fields):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales = np.array([scale, scale, 0.001])
    header.offsets = np.array([np.floor(np.median(x)), np.floor(np.median(y)), 0])
    header.global_encoding.gps_time_type = laspy.header.GpsTimeType(int(standard_time))
    if crs:
        header.add_crs(CRS(crs))
    las = laspy.LasData(header)
    las.x, las.y, las.z = x, y, z
    if gps_time is not None:
        las.gps_time = np.broadcast_to(gps_time, len(x))
    for name, values in fields.items():
        las[name] = values
    path.parent.mkdir(parents=True, exist_ok=True)
    las.write(path)
    return path


def with_uneven_chunks(path, cuts):
    """Compress a LAZ file of format 6 again, as a COPC file is, but without its index."""
    records, packing = laspy.read(path).points.array, lazrs.LazVlr.new_for_compression(6, 0, True)
    with path.open("r+b") as file:
        header = laspy.LasHeader.read_from(file)
        file.seek(0)
        start = file.read(header.offset_to_point_data)
        file.seek(0)
        file.write(start.replace(laszip_record(header), packing.record_data()))
        file.truncate()
        compressor = lazrs.LasZipCompressor(file, packing)
        compressor.compress_chunks([chunk.tobytes() for chunk in np.split(records, cuts)])
        compressor.done()
    return path


def write_tif(path, values, *, cell=1.0, west=WEST, south=SOUTH, crs=UTM, nodata=None, **band):
    rows, columns = values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(
        path,
        "w",
        "GTiff",
        width=columns,
        height=rows,
        count=1,
        dtype=values.dtype,
        crs=crs,
        transform=from_origin(west, south + rows * cell, cell, cell),
        nodata=nodata,
        tiled=True,
    ) as raster:
        raster.write(values, 1)
        for name, value in band.items():
            setattr(raster, name, (value,))
    return path


def write_track(path, *lines, crs=UTM):
    """Lines of points that are given from `WEST` and `SOUTH`."""
    shapes = [LineString(np.add(line, [WEST, SOUTH])) for line in lines]
    gpd.GeoSeries(shapes, crs=UTM).to_crs(crs).to_file(path)
    return path


def plain(count=20_000, *, size=(200, 100), west=WEST, seed=0):
    """Random points of level ground, 100 m up."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, size, (count, 2)).T
    return west + x, SOUTH + y, random.normal(100, 0.005, count)


def country(rows=128, columns=384, *, level=16.0, hills=1.0, seed=0):
    """Rolling ground on 1 m cells, to the centimetre, with an embankment along its middle."""
    random = np.random.default_rng(seed)
    z = level + random.normal(0, 0.02, (rows, columns))
    for size in 2, 6, 20:
        waves = ndimage.gaussian_filter(random.normal(size=z.shape), size)
        z += waves / waves.std() * hills * size / 50
    bank = np.clip(7 - abs(np.arange(rows) - rows / 2), 0, 3) / 4
    return (z + bank[:, None]).round(2).astype("f4")


def write_vrt(path, *members, band=""):
    """A mosaic of 1 m cells over members of one size, as gdalbuildvrt writes it."""
    with rasterio.open(members[0]) as first:
        (rows, columns), north = first.shape, first.bounds.top
    rectangle = f'xOff="0" yOff="0" xSize="{columns}" ySize="{rows}"'
    sources = "".join(
        f'<SimpleSource><SourceFilename relativeToVRT="1">{member.name}</SourceFilename>'
        f"<SrcRect {rectangle}/><DstRect {rectangle}/></SimpleSource>"
        for member in members
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{columns}" rasterYSize="{rows}"><SRS>{UTM}</SRS>'
        f"<GeoTransform>{WEST},1,0,{north},0,-1</GeoTransform>"
        f'<VRTRasterBand dataType="Float32" band="1">{band}{sources}</VRTRasterBand></VRTDataset>'
    )
    return path


def opened(path, crs=None, z_unit=None):
    return open_scan(str(path), Overrides.parse(crs, z_unit))


def pieces(scan, box=None):
    return scan.pieces(np.array([box or shapely.box(*scan.bounds)]))


def own_crs(scan):
    return working_crs(scan.frame.crs, *convert(scan.frame.crs, WGS84, *scan.bounds[:2]))


def read(scan, field, crs=None):
    wkt = CRS(crs or own_crs(scan)).to_wkt()
    batches = [batch for piece in pieces(scan) for batch in scan.points(piece, wkt)]
    return np.concatenate([getattr(batch, field) for batch in batches])
