"""From what a user names as scans, catalogues included, to the headers of those that are wanted."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.core.urls import is_url
from gis_gradecross.read.crs import WGS84, Overrides, reproject, unit_m
from gis_gradecross.read.scan import Scan, reading
from gis_gradecross.read.scans import (
    CLOUD_SUFFIXES,
    EPT,
    RASTER_SUFFIXES,
    LeftOut,
    find_scans,
    open_scan,
)
from gis_gradecross.read.sidecars import Sidecars, possible_day
from gis_gradecross.read.tracks import Lines
from gis_gradecross.services.client import Client, ServiceError
from gis_gradecross.services.clouds import open_remote_cloud
from gis_gradecross.services.ept import open_ept
from gis_gradecross.services.items import Item, boxes_around
from gis_gradecross.services.rasters import open_remote_elevation
from gis_gradecross.services.stac import Catalogue

_NEAR_TRACK_M = 200.0
_STEP_DEG = 0.001
_LARGEST_SEARCH_KM2 = 50

Areas = Callable[[], Array | None]
"""Gives polygons in degrees, or None for everywhere. It is called only for a catalogue."""


def areas_along(rails: Lines) -> Array | None:
    """The ground along a track, if it is known where that is."""
    if rails.crs is None:
        return None
    lines = shapely.segmentize(reproject(rails.lines, rails.crs, WGS84), _STEP_DEG)
    steps = np.unique(np.rint(shapely.get_coordinates(lines) / _STEP_DEG), axis=0)
    return boxes_around(steps * _STEP_DEG, _NEAR_TRACK_M)


def list_items(
    names: Iterable[str], areas: Areas, client: Client, left_out: LeftOut, *, surface: bool = False
) -> list[Item]:
    """Each scan, and those of each catalogue that reach into some areas."""
    items: dict[str, Item] = {}
    for name in names:
        with left_out.noting(name):
            found = (
                Catalogue(name, areas(), client).items(surface=surface)
                if _is_catalogue(name, client)
                else None
            )
            items |= {item.location: item for item in ([Item(name)] if found is None else found)}
    return list(items.values())


def open_items(
    items: Sequence[Item], overrides: Overrides, client: Client, left_out: LeftOut
) -> dict[Item, Scan]:
    """The headers, with what the catalogues say. What cannot be opened is noted in `left_out`."""

    def attempt(item: Item) -> Scan | None:
        with left_out.noting(item.location):
            scan, day = _open(item, overrides, client), possible_day(item.surveyed_on)
            period, survey = (day, day) if day else scan.period, item.survey or scan.survey
            return replace(scan, period=period, survey=survey, credit=item.credit)
        return None

    each = client.each if any(is_url(item.location) for item in items) else map
    return {item: scan for item, scan in zip(items, each(attempt, items), strict=True) if scan}


def open_surfaces(
    given: Sequence[str | Path],
    areas: Areas,
    overrides: Overrides,
    client: Client,
    left_out: LeftOut | None = None,
) -> list[Scan]:
    """The headers of surface models. Every one must open, unless it can be noted in `left_out`."""
    must_open, left_out = left_out is None, left_out or LeftOut()
    items = list_items(find_scans(given) if given else [], areas, client, left_out, surface=True)
    scans = open_items(items, overrides, client, left_out)
    if must_open and left_out.causes:
        raise InputError(left_out.causes[0])
    return list(scans.values())


def check_searchable(scans: Sequence[Scan]) -> None:
    """With no track, all of every scan is read. That must not download a whole state."""
    remote = [scan for scan in scans if is_url(scan.location)]
    area_km2 = sum(shapely.box(*s.bounds).area * unit_m(s.frame.crs) ** 2 for s in remote) / 1e6
    if area_km2 > _LARGEST_SEARCH_KM2:
        raise InputError(
            f"{remote[0].name}: with no track, all {area_km2:,.0f} km² would be downloaded (the "
            f"limit is {_LARGEST_SEARCH_KM2} km²). Give --track, or use `gradecross screen`."
        )


def _path(name: str) -> str:
    return (name.split("?")[0] if is_url(name) else name).lower()


def _is_ept(name: str) -> bool:
    return Path(_path(name)).name == EPT


def _is_catalogue(name: str, client: Client) -> bool:
    path = _path(name)
    if _is_ept(name) or path.endswith(CLOUD_SUFFIXES + RASTER_SUFFIXES):
        return False
    if path.endswith((".json", ".geojson", ".vpc")) or not is_url(name):
        return path.endswith((".json", ".geojson", ".vpc"))
    # An endpoint has no suffix, and nor has many a download link.
    return bool(re.search(r"/(search|items)/?$", path)) or _start(name, client).startswith(b"{")


def _start(url: str, client: Client) -> bytes:
    return client.ask(url, bytes.lstrip, lambda reply: next(reply.iter_content(256), b""))


def _open(item: Item, overrides: Overrides, client: Client) -> Scan:
    name, path = item.location, _path(item.location)
    with reading(name):
        sidecars = Sidecars(CRS(item.crs) if item.crs else None)
    overrides = replace(overrides, z_unit_m=overrides.z_unit_m or item.z_unit_m)
    if _is_ept(name):
        return open_ept(name, overrides, client, sidecars.crs)
    if not is_url(name):
        if "://" in name:
            raise ServiceError(name, "only files and HTTP addresses can be read")
        return open_scan(name, overrides)
    if path.endswith(CLOUD_SUFFIXES) or (
        not path.endswith(RASTER_SUFFIXES) and _start(name, client).startswith(b"LASF")
    ):
        return open_remote_cloud(name, overrides, client, sidecars)
    return open_remote_elevation(name, overrides, client, sidecars)
