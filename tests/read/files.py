"""Small scans and tracks, written in the forms that users bring."""

import geopandas as gpd
import laspy
import numpy as np
import rasterio
from pyproj import CRS
from rasterio.transform import from_origin
from shapely import LineString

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
