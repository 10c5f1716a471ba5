"""A route as one line in driving order, from any vector file, GPX and KML included."""

import warnings
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.read.crs import WGS84, is_map_crs
from gis_gradecross.read.vectors import line_parts

_STRAIGHT_M = 5000.0
"""A leg that is straight in degrees is not on the map, so it is cut into pieces this long."""
_DEGREE_M = 111_000.0
_ONE_ROUTE = (".gpx", ".kml", ".kmz")
"""Formats whose layers are all of the route."""


def read_route(path: Path, crs: CRS) -> Array:
    """Its vertices as x + iy in `crs`, which is assumed unless they are stated or degrees."""
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [name for name, kind in pyogrio.list_layers(path) if kind]
            frames = {
                name: pyogrio.read_dataframe(
                    path, layer=name, columns=[], force_2d=True, on_invalid="ignore"
                )
                for name in layers
            }
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path}: not a vector file that can be read. Give the route as a line in GPX, KML, "
            "GeoJSON, a GeoPackage or a shapefile."
        ) from error
    parts = {name: line_parts(frame.geometry.to_numpy())[0] for name, frame in frames.items()}
    lines = {name: found for name, found in parts.items() if len(found)}
    if not lines:
        raise InputError(
            f"{path}: holds no valid line. Give the route as a line, not as points, and with no "
            "segment of a single point."
        )
    # A planner's GPX holds the route twice: its turns as `routes`, and all of it as `tracks`.
    names = ["tracks"] if lines.keys() == {"routes", "tracks"} else list(lines)
    if len(names) > 1 and path.suffix.lower() not in (".kml", ".kmz"):
        raise InputError(
            f"{path}: has lines in several layers ({', '.join(names)}). Export the route's layer "
            "to a file of its own."
        )
    # A layer that has lost its only line counts too, such as the full track beside its turns.
    used = frames if path.suffix.lower() in _ONE_ROUTE else names
    if any(frames[name].geometry.isna().any() for name in used):
        raise InputError(
            f"{path}: a feature has no valid geometry, so part of the route may be missing. Mend "
            "or delete it."
        )
    line = _joined(np.concatenate([lines[name] for name in names]))
    own, x, y = frames[names[0]].crs, line.real, line.imag
    could_be_degrees = np.abs(x).max() <= 360 and np.abs(y).max() <= 90
    # GeoJSON in projected coordinates is common, and is reported as degrees.
    if not own or not is_map_crs(own) or (own.is_geographic and not could_be_degrees):
        own = CRS(WGS84) if could_be_degrees else None
    if own:
        step = _STRAIGHT_M / (_DEGREE_M if own.is_geographic else 1)
        x, y = shapely.get_coordinates(shapely.linestrings(x, y).segmentize(step)).T
        x, y = Transformer.from_crs(own, crs, always_xy=True).transform(x, y)
    if not (np.isfinite(x) & np.isfinite(y)).all():
        raise InputError(f"{path}: cannot be placed on the map of the results. Check its CRS.")
    line = x + 1j * y
    return line[np.r_[True, np.diff(line) != 0]]


def _joined(lines: Array) -> Array:
    """Pieces in the order of the file where that connects them, and else by their nearest ends."""
    waiting = [shapely.get_coordinates(line) @ [1, 1j] for line in lines]
    ends = np.array([piece[[0, -1]] for piece in waiting])
    left, route = list(range(1, len(waiting))), [waiting[0]]
    while left:
        # The first in the file wins a tie, as does carrying on over going before the start.
        apart = np.abs(ends[left] - np.array([route[-1][-1], route[0][0]])[:, None, None])
        before, which, end = np.unravel_index(apart.argmin(), apart.shape)
        piece = waiting[left.pop(which)]
        route.insert(0 if before else len(route), piece if before == end else piece[::-1])
    return np.concatenate(route)
