"""Small pictures of the rasters: shaded relief, and the colours of the contact style."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rasterio
import shapely
from PIL import Image
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window
from scipy.ndimage import uniform_filter

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.types import Array
from gis_gradecross.store.rasters import CONTACT, HEIGHT
from gis_gradecross.store.styles import raster_bands

CROSSING_CELL_M = 0.5
CORRIDOR_CELL_M = 1.0  # the finest; a longer corridor is drawn coarser
CORRIDOR_REACH_M = 60.0
CORRIDOR_PIXELS = 7e6  # at most about 5 MB of page
TILE_PIXELS = 256
FLAT_GREY = 210  # light, so that lines and markers stand out
RELIEF_CONTRAST = 300  # grey levels per unit of slope towards the light

Drawn = TypeVar("Drawn")


@dataclass(frozen=True)
class Picture:
    """An image whose rows run south and whose columns run east, in the CRS of the results."""

    west: float
    south: float
    east: float
    north: float
    webp: bytes
    side_px: int
    """The longer of its two."""

    @property
    def uri(self) -> str:
        return "data:image/webp;base64," + base64.b64encode(self.webp).decode()

    def at_most(self, side_px: int) -> "Picture":
        """The same view in no more than `side_px` pixels each way."""
        if self.side_px <= side_px:
            return self
        image = Image.open(io.BytesIO(self.webp))
        image.thumbnail((side_px, side_px))
        return replace(self, webp=_webp(image), side_px=side_px)


Pictures = tuple[Picture | None, Picture | None]
"""A crossing's relief, and its contact raster."""


def pictures_of(folder: Path, crossing_id: str) -> Pictures:
    """A crossing's relief and its contact picture, from the folder that holds the rasters."""
    name = f"{crossing_id}.tif"
    return crossing_relief(folder / HEIGHT / name), contact_picture(folder / CONTACT / name)


def crossing_relief(path: Path) -> Picture | None:
    """The shaded relief of one crossing's height raster."""

    def draw(raster: DatasetReader) -> Picture | None:
        step = max(1, round(CROSSING_CELL_M / raster.res[0]))
        return _relief(raster, Window(0, 0, raster.width, raster.height), step)

    return _drawn(path, draw)


def corridor_relief(path: Path, track: Array) -> list[Picture]:
    """Shaded tiles along `track`, an array of lines. Together they keep to a fixed size."""

    def draw(raster: DatasetReader) -> list[Picture]:
        area_m2 = shapely.length(track).sum() * 2 * CORRIDOR_REACH_M
        cell_m = max(CORRIDOR_CELL_M, math.sqrt(area_m2 / CORRIDOR_PIXELS))
        step = max(1, round(cell_m / raster.res[0]))
        tiles = (_relief(raster, window, step) for window in _windows(raster, track, step))
        return [tile for tile in tiles if tile]

    return _drawn(path, draw) or []


def contact_picture(path: Path) -> Picture | None:
    """A contact raster in the colours of its style."""

    def draw(raster: DatasetReader) -> Picture:
        bands = raster_bands("contact")
        # NaN sorts after infinity, and so takes the transparent last colour.
        classes = np.searchsorted([band.upper for band in bands], _cells(raster))
        colours = bytes.fromhex("".join(band.colour[1:] for band in bands) + "00000000")
        image = Image.fromarray(np.frombuffer(colours, np.uint8).reshape(-1, 4)[classes])
        west, south, east, north = raster.bounds
        return Picture(west, south, east, north, _webp(image, lossless=True), max(image.size))

    return _drawn(path, draw)


def _drawn(path: Path, draw: Callable[[DatasetReader], Drawn]) -> Drawn | None:
    """A backdrop is no reason to go without the pages: a damaged raster is named and left out."""
    if not path.is_file():
        return None
    try:
        # Listing a folder of thousands of rasters takes far longer than reading one of them.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), rasterio.open(path) as raster:
            return draw(raster)
    except RasterioError:
        message = f"{path}: cannot be read, so the pages go without it. Run inspect again."
        warnings.warn(message, GradecrossWarning, stacklevel=2)
        return None


def _cells(raster: DatasetReader, **options: Any) -> Array:
    """With NaN for no data. A masked read would decode everything twice."""
    cells = raster.read(1, **options)
    return np.where(cells == raster.nodata, np.nan, cells)


def _windows(raster: DatasetReader, track: Array, step: int) -> Iterator[Window]:
    """The squares of the raster that come near the track. They overlap, to hide the seams."""
    side = TILE_PIXELS * step
    xy = shapely.get_coordinates(shapely.segmentize(track, CORRIDOR_REACH_M))
    reach = CORRIDOR_REACH_M * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    x, y = (xy[:, None] + reach).reshape(-1, 2).T
    column, row = (x - raster.bounds.left) / raster.res[0], (raster.bounds.top - y) / raster.res[1]
    for left, top in np.unique(np.column_stack([column, row]) // side, axis=0).astype(int) * side:
        width = min(side + 2 * step, raster.width - left) // step * step
        height = min(side + 2 * step, raster.height - top) // step * step
        if min(left, top) >= 0 and min(width, height) > 0:
            yield Window(left, top, width, height)


def _relief(raster: DatasetReader, window: Window, step: int) -> Picture | None:
    shape = (window.height // step, window.width // step)
    if min(shape) < 2:
        return None
    heights = _cells(raster, window=window, out_shape=shape, resampling=Resampling.average)
    seen = np.isfinite(heights)
    rows, columns = np.flatnonzero(seen.any(axis=1)), np.flatnonzero(seen.any(axis=0))
    if min(len(rows), len(columns)) < 2:
        return None
    heights = heights[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    left, top = window.col_off + columns[0] * step, window.row_off + rows[0] * step
    window = Window(left, top, heights.shape[1] * step, heights.shape[0] * step)
    image = Image.fromarray(shade(_close_gaps(heights), raster.res[0] * step))
    west, south, east, north = raster.window_bounds(window)
    return Picture(west, south, east, north, _webp(image), max(image.size))


def shade(heights_m: Array, cell_m: float) -> Array:
    """Grey and alpha of the ground lit from the north-west; transparent where there is no data."""
    southward, eastward = np.gradient(heights_m, cell_m)
    facing = (southward + eastward) / np.sqrt(2 * (1 + southward**2 + eastward**2))
    # Lit slopes have less room above the grey of flat ground than shaded ones have below it.
    room = np.where(facing > 0, np.float32(255 - FLAT_GREY), np.float32(FLAT_GREY - 70))
    grey = np.nan_to_num(FLAT_GREY + room * np.tanh(facing * RELIEF_CONTRAST / room), nan=FLAT_GREY)
    return np.dstack([grey.astype(np.uint8), np.isfinite(heights_m) * np.uint8(255)])


def _close_gaps(heights_m: Array) -> Array:
    """Sparse scans leave pinholes, which would read as noise. Wider gaps stay visible."""
    seen = np.isfinite(heights_m)
    if seen.all():
        return heights_m
    share = uniform_filter(seen.astype(np.float32), 5)
    mean = uniform_filter(np.where(seen, heights_m, 0), 5) / np.where(share > 0.1, share, np.nan)
    return np.where(seen, heights_m, mean)


def _webp(image: Image.Image, *, lossless: bool = False) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", lossless=lossless, quality=90, method=int(lossless))
    return buffer.getvalue()
