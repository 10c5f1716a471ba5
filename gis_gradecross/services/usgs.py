"""USGS 3DEP: point clouds, and the 1 m terrain model for places that have none that is fit."""

import csv
import io
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import shapely
from shapely.geometry import shape

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.types import Array
from gis_gradecross.services.client import Client, ServiceError, json_with
from gis_gradecross.services.items import Box, Item

CREDIT = "U.S. Geological Survey, 3D Elevation Program (public domain)"

_TERRAIN_QUERY = {"datasets": "Digital Elevation Model (DEM) 1 meter", "prodFormats": "GeoTIFF"}
_PAGE_TILES = 100

Found = tuple[str, shapely.Geometry, str]
"""An address, an outline, and the name of the survey."""


class Usgs:
    """The surveys of the United States. Each list of items has the newest first."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def point_clouds(self, areas: Array) -> list[Item]:
        """Those whose outlines reach into some areas, in degrees."""
        surveys = self._client.latest(self._client.services.lidar_index, _surveys)
        tree = shapely.STRtree(areas)
        return self._newest_first(
            [
                (url, shapely.make_valid(outline), name)
                for url, outline, name in surveys
                if len(tree.query(outline))
            ]
        )

    def terrain_models(self, box: Box) -> list[Item]:
        """The tiles that reach into a box."""
        url = self._client.services.terrain_search
        query = _TERRAIN_QUERY | {"bbox": ",".join(map(str, box)), "max": _PAGE_TILES}
        tiles, last, total = list[Found](), None, 1
        while len(tiles) < total:
            page, total = self._client.ask(url, _tiles, params=query | {"offset": len(tiles)})
            if len(tiles) < total and page in ([], last):
                raise ServiceError(url, f"it sent only {len(tiles)} of its {total} tiles")
            tiles += (last := page)
        # Their heights are metres, even in the two thousand tiles that are labelled as feet.
        return [replace(item, z_unit_m=1.0) for item in self._newest_first([*dict.fromkeys(tiles)])]

    def _newest_first(self, found: list[Found]) -> list[Item]:
        items = [
            Item(url, outline, name, self._flown.get(_key(name)), CREDIT)
            for url, outline, name in found
        ]
        return sorted(items, key=lambda item: (_newness(item), item.survey), reverse=True)

    @cached_property
    def _flown(self) -> dict[str, date]:
        """The last day of flying of each work unit and project."""
        try:
            return self._client.latest(self._client.services.survey_dates, _last_days)
        except ServiceError as error:
            message = f"{error} The newest survey is told by the year in its name."
            warnings.warn(message, GradecrossWarning, stacklevel=2)
            return {}


def _surveys(content: bytes) -> list[Found]:
    features = json_with("features")(content)["features"]
    try:
        surveys = [
            (each["properties"]["url"], shape(each["geometry"]), each["properties"]["name"])
            for each in features
            if each["geometry"]
        ]
    except (KeyError, TypeError, shapely.errors.ShapelyError):
        raise ValueError("it is not an index of point clouds") from None
    return surveys


def _tiles(content: bytes) -> tuple[list[Found], int]:
    page: Any = json_with("items", "total")(content)
    tiles = []
    try:
        for tile in page["items"]:
            url, box = tile["downloadURL"], tile["boundingBox"]
            outline = shapely.box(box["minX"], box["minY"], box["maxX"], box["maxY"])
            project = re.search(r"/Projects/([^/]+)/|x\d+y\d+_([^/]+)\.tif", url)
            tiles.append((url, outline, project[1] or project[2] if project else tile["title"]))
    except (KeyError, TypeError):
        raise ValueError("it is not a list of terrain tiles") from None
    return tiles, int(page["total"])


def _last_days(content: bytes) -> dict[str, date]:
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig", "replace")))
    if not {"workunit", "collect_end"} <= set(rows.fieldnames or ()):
        raise ValueError("it is not the table of survey dates")
    units, projects = {}, dict[str, date]()
    for row in rows:
        with suppress(ValueError, TypeError):
            day = date.fromisoformat(row["collect_end"][:10].replace("/", "-"))
            units[_key(row["workunit"])] = day
            project = _key(row.get("project") or "")
            projects[project] = max(day, projects.get(project, day))
    return projects | units


def _key(name: str) -> str:
    """The index and the table of dates spell a survey's name in different ways."""
    return re.sub(r"^usgs_lpc_|_las_\d{4}$", "", name.lower().replace("-", "_"))


def _newness(item: Item) -> date:
    """Without a date, the year in the name: `2019`, or `B19` for a contract of that year."""
    name = _key(item.survey or "")
    years = [int(year) for year in re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)]
    years = years or [2000 + int(year) for year in re.findall(r"_[a-e](\d\d)$", name)]
    return item.surveyed_on or date(max(years, default=1), 1, 1)
