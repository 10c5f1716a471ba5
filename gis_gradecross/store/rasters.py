"""The rasters of the output folder: Cloud Optimized GeoTIFFs, and the VRT over the corridor."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.errors import RasterioIOError
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.types import Raster
from gis_gradecross.terrain.cells import BlockAt
from gis_gradecross.terrain.heights import Grids, heights_around

HEIGHT = "height"
CONTACT = "contact"
DIFFERENCE = "difference"
CORRIDOR = "corridor"
NODATA = -9999.0

_SOFTWARE = "gradecross"
_NO_OVERVIEW_CELLS = 512


@dataclass(frozen=True)
class Tile:
    """A GeoTIFF of the corridor."""

    path: Path
    west: int
    north: int
    width_m: int
    height_m: int


def read_raster(path: Path, crs: CRS) -> Raster | None:
    """One of a crossing's rasters in some CRS; None if it is not there."""
    with (
        suppress(RasterioIOError),
        rasterio.open(path) as file,
        WarpedVRT(file, crs=crs.to_wkt(), resampling=Resampling.bilinear) as warped,
    ):
        values = warped.read(1, masked=True).filled(np.nan)
        return Raster(values, warped.bounds.left, warped.bounds.top, warped.res[0])
    return None


def write_cog(path: Path, raster: Raster, crs: str) -> None:
    """Write a raster of metres."""
    rows, columns = raster.values.shape
    # Through memory, because GDAL reports a full disk only on stderr.
    with rasterio.Env(COG_TMP_COMPRESSION="NONE"), rasterio.MemoryFile() as memory:
        with memory.open(
            driver="COG",
            width=columns,
            height=rows,
            count=1,
            dtype="float32",
            crs=crs,
            transform=from_origin(raster.west, raster.north, raster.cell_m, raster.cell_m),
            nodata=NODATA,
            compress="deflate",
            level=1,
            predictor="yes",
            blocksize=256,
            sparse_ok=True,
            overviews="auto" if max(rows, columns) > _NO_OVERVIEW_CELLS else "none",
            overview_resampling="average",
        ) as file:
            file.write(np.where(np.isnan(raster.values), NODATA, raster.values), 1)
            file.units = ("metre",)
            file.update_tags(TIFFTAG_SOFTWARE=_SOFTWARE)
        path.write_bytes(memory.read())


def is_our_raster(path: Path) -> bool:
    """Whether a file is the corridor's VRT, or a GeoTIFF that `write_cog` made."""
    if path.suffix == ".tif":
        with suppress(RasterioIOError), rasterio.open(path, driver="GTiff") as raster:
            return raster.tags().get("TIFFTAG_SOFTWARE") == _SOFTWARE
    return path.parts[-2:] == (HEIGHT, f"{CORRIDOR}.vrt")


def add_crossing_rasters(folder: Path, rasters: Mapping[str, Path]) -> None:
    """Copy in each crossing's rasters, from the folder in which they were made, by its id."""
    for crossing_id, made_in in rasters.items():
        for kind in HEIGHT, CONTACT:
            if (source := made_in / f"{kind}.tif").exists():
                (folder / kind).mkdir(exist_ok=True)
                shutil.copyfile(source, folder / kind / f"{crossing_id}.tif")


def add_corridor(folder: Path, tiles: Sequence[Tile], cell_m: float, crs: str) -> None:
    """Copy in the tiles of the corridor, and write the VRT that joins them."""
    (folder / HEIGHT / CORRIDOR).mkdir(parents=True, exist_ok=True)
    west, north = min(tile.west for tile in tiles), max(tile.north for tile in tiles)
    east = max(tile.west + tile.width_m for tile in tiles)
    south = min(tile.north - tile.height_m for tile in tiles)

    def cells(length_m: float) -> str:
        return str(round(length_m / cell_m))

    vrt = Element("VRTDataset", rasterXSize=cells(east - west), rasterYSize=cells(north - south))
    SubElement(vrt, "SRS").text = crs
    SubElement(vrt, "GeoTransform").text = f"{west}, {cell_m}, 0, {north}, 0, {-cell_m}"
    band = SubElement(vrt, "VRTRasterBand", dataType="Float32", band="1")
    SubElement(band, "NoDataValue").text = str(NODATA)
    SubElement(band, "UnitType").text = "metre"
    for tile in tiles:
        name = f"{CORRIDOR}/{tile.west}_{tile.north}.tif"
        shutil.copyfile(tile.path, folder / HEIGHT / name)
        width, height = cells(tile.width_m), cells(tile.height_m)
        source = SubElement(band, "SimpleSource")
        SubElement(source, "SourceFilename", relativeToVRT="1").text = name
        SubElement(source, "SourceBand").text = "1"
        SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=width, ySize=height)
        across, down = cells(tile.west - west), cells(north - tile.north)
        SubElement(source, "DstRect", xOff=across, yOff=down, xSize=width, ySize=height)
    indent(vrt)
    ElementTree(vrt).write(folder / HEIGHT / f"{CORRIDOR}.vrt", encoding="utf-8")


def write_crossing_rasters(
    folder: Path, crossing: Crossing, block_at: BlockAt, grids: Grids
) -> None:
    """Make a folder with the heights around a crossing, and where a vehicle would touch."""
    folder.mkdir()
    around = heights_around(float(crossing.x), float(crossing.y), block_at, grids)
    write_cog(folder / f"{HEIGHT}.tif", around, grids.crs)
    if crossing.contact is not None:
        write_cog(folder / f"{CONTACT}.tif", crossing.contact, grids.crs)
