"""Positions out of a database's columns and geometry, and back into its columns."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.inventory.dialects import Position
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.sources import Source, SourceLayer
from gis_gradecross.read.tables import to_numbers
from gis_gradecross.store.sheets import DEGREE_DECIMALS

WGS84 = "EPSG:4326"
GEOMETRY = ""  # Stands for a layer's geometry, in place of a column's name.
LARGEST_DEGREES = 360
PROJECTED_DECIMALS = 3

_WHOLE = r"[-+−]?\d+"
_PAIRS = (
    re.compile(r"^\W*?([NS]\s*\d[^A-Z]*?)[\s,;]*([EW]\s*\d[^A-Z()]*)"),
    re.compile(r"^\W*(\d[^A-Z]*[NS])[\s,;]*(\d[^A-Z]*[EW])"),
    re.compile(rf"^[^.\d]*?({_WHOLE},\d+)[\s,;]+({_WHOLE},\d+)[^.\d]*$"),
    re.compile(rf"({_WHOLE}(?:\.\d+)?)[\s,;]+({_WHOLE}(?:\.\d+)?)"),
)
"""Two coordinates in a cell: with hemispheres before or after, with decimal commas, or plain."""
_PART = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = re.compile(
    rf"\s*([NSEW-]?)\s*({_PART})[°º:\s]*(?:({_PART})['′’:\s]*)?(?:({_PART})[\"″”'\s]*)?([NSEW]?)\s*",
    re.IGNORECASE,
)


def transform(xy: Array, source: object, target: object) -> Array:
    """Rows of x and y in another CRS. Longitude is always x, whatever order the CRS declares."""
    if source == target:
        return xy
    transformer = Transformer.from_crs(source, target, always_xy=True)
    return np.column_stack(transformer.transform(xy[:, 0].tolist(), xy[:, 1].tolist()))


def read_coordinates(source: Source, options: InventoryOptions) -> tuple[Array, list[Position]]:
    """Each row's longitude and latitude as listed, and every place where the file holds them.

    The first place that is filled counts. NaN means that none is; 0 that only zeros are.
    """
    given = _parse_crs(source, options.crs)
    places = list(source.dialect.positions)
    origin = source.origin
    if isinstance(origin, SourceLayer) and origin.geometry is not None:
        stated = origin.geometry.crs
        known = stated is not None and (stated.is_projected or stated.is_geographic)
        geometry = Position(GEOMETRY, GEOMETRY, stated.to_wkt() if known else None)
        places.insert(len(places) if options.x_column else 0, geometry)

    degrees = np.full((len(source.positions), 2), np.nan)
    vacant = np.ones(len(degrees), bool)
    settled: list[Position] = []
    for place in places:
        xy = read_place(source, place)
        extent = np.abs(xy[:, 0] * xy[:, 1])
        degrees[vacant & (extent == 0)] = 0
        filled = np.flatnonzero(extent > 0)
        if not len(filled):
            continue
        size = np.median(np.abs(xy[filled[:1000]]))
        if given and not settled and CRS(given).is_projected and size <= LARGEST_DEGREES:
            raise InputError(
                f"{source.path}: its coordinates look like degrees, which {given} is not in. "
                "Leave out --inventory-crs, or name other columns with --x-column and --y-column."
            )
        place = _settle(place, size, given)
        if place.crs is None:
            if settled:
                continue
            raise InputError(
                f"{source.path}: its coordinates are not degrees, and it does not say which CRS "
                "they are in. Give --inventory-crs, such as EPSG:26914."
            )
        settled.append(place)
        rows = filled[vacant[filled]]
        degrees[rows] = transform(xy.take(rows, axis=0) / place.scale, place.crs, WGS84)
        vacant[rows] = False
    return degrees, settled


def _parse_crs(source: Source, text: str | None) -> str | None:
    try:
        crs = CRS(text) if text else None
    except CRSError as error:
        raise InputError(
            f"{source.path}: {text!r} is not a known CRS. Give one such as EPSG:26914."
        ) from error
    if crs and not (crs.is_projected or crs.is_geographic):
        raise InputError(f"{source.path}: {text!r} is not a map CRS. Give one such as EPSG:26914.")
    return text


def _settle(place: Position, size: float, given: str | None) -> Position:
    """Decide a place's CRS and scale from the usual size of its numbers. The CRS may stay None."""
    in_degrees = size <= LARGEST_DEGREES
    scale = place.scale if 1 < size / place.scale <= LARGEST_DEGREES and not given else 1.0
    in_degrees |= scale > 1
    for crs in (given, place.crs, WGS84):
        if crs and CRS(crs).is_geographic == in_degrees:
            return replace(place, crs=crs, scale=scale)
    return replace(place, crs=None)


def read_place(source: Source, place: Position, rows: Array | slice = slice(None)) -> Array:
    """The numbers that these rows have in one place, as x and y."""
    if place.x == GEOMETRY:
        assert isinstance(source.origin, SourceLayer)
        centres = shapely.centroid(np.asarray(source.origin.geometry)[rows])
        return shapely.bounds(centres)[:, :2]
    cells = source.positions.iloc[rows]
    if not {place.x, place.y} <= set(cells):
        cells = source.origin.cells(list({place.x, place.y}), cells.index)
    if place.x != place.y:
        return np.column_stack([_coordinate(cells[name]) for name in (place.x, place.y)])
    text = cells[place.x].astype("string").fillna("")
    found = [match.groups() if match else ("", "") for match in map(_pair_in, text)]
    halves = pd.DataFrame(found, columns=[0, 1], dtype="string").replace(",", ".", regex=True)
    pairs = np.column_stack([_coordinate(halves[n]) for n in halves])
    is_wkt = text.str.contains("POINT", case=False).to_numpy(bool)
    return np.where(is_wkt[:, None], pairs, pairs[:, ::-1])


def _pair_in(cell: str) -> re.Match[str] | None:
    return next(filter(None, (form.search(cell) for form in _PAIRS)), None)


def _coordinate(cells: pd.Series) -> Array:
    if cells.dtype == float:
        return cells.to_numpy()
    numbers = to_numbers(cells).to_numpy(copy=True)
    unread = np.flatnonzero(np.isnan(numbers))
    numbers[unread] = [_sexagesimal(cell) for cell in cells.iloc[unread]]
    return numbers


def _sexagesimal(cell: str) -> float:
    """Read `51°27'10"N` or `W 95.43`."""
    match = _SEXAGESIMAL.fullmatch(cell)
    if not match:
        return np.nan
    before, *parts, after = match.groups("0")
    size = sum(float(part.replace(",", ".")) / 60**power for power, part in enumerate(parts))
    return -size if set((before + after).upper()) & set("SW-") else size


@cache
def is_geographic(crs: str) -> bool:
    return CRS(crs).is_geographic


def spell(place: Position, xy: Array, old: str) -> dict[str, str]:
    """The cells that put a row at `xy` in the place's CRS. `old` is a cell of `place.x`."""
    decimals = DEGREE_DECIMALS if is_geographic(place.crs) else PROJECTED_DECIMALS
    x, y = (f"{value * place.scale:.{decimals if place.scale == 1 else 0}f}" for value in xy)
    if place.x != place.y:
        return {place.x: x, place.y: y}
    if not (match := _pair_in(old)):
        return {}
    first, second = (x, y) if "POINT" in old.upper() else (y, x)
    between = old[match.end(1) : match.start(2)] or " "
    return {place.x: old[: match.start(1)] + first + between + second + old[match.end(2) :]}
