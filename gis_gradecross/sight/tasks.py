"""What there is to look at from each crossing, once the whole track and the speeds are known."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import shapely

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.types import Array, Row
from gis_gradecross.sight.layout import ROAD_REACH_M, Layout, layout_of, route_at
from gis_gradecross.sight.lines import sight_area, sight_lines
from gis_gradecross.sight.scenery import Scenery
from gis_gradecross.sight.status import SightConditions
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.track.network import chain

SIGHT_LAYERS = ("sight_lines", "approaches", "obstructions", "assets", "warning_devices")
_SPARE_M = 250.0
"""Whole blocks are read, and so reach past a crossing's area."""


@dataclass(frozen=True)
class SightTask:
    """One crossing, and the ground that its lines of sight can pass over."""

    crossing_id: str
    layout: Layout
    conditions: SightConditions
    area: shapely.Geometry

    def rows(
        self, scenery: Scenery, masts: Mapping[str, list[Row]], *, bare_terrain: bool
    ) -> dict[str, list[Row]]:
        """The crossing's rows of every layer of sight, given those of its masts."""
        seen = next((row["protection"] for row in masts.get("warning_devices", [])), None)
        conditions = self.conditions.protected_by(seen)
        lines = sight_lines(self.layout, scenery, conditions, bare_terrain=bare_terrain)
        return {
            name: [{"crossing_id": self.crossing_id} | row for row in rows]
            for name, rows in {**masts, **lines}.items()
        }


def plan_sight_tasks(
    track_lines: Array,
    road_lines: Array,
    rail_offset_m: float,
    crossings: Mapping[str, Crossing],
    conditions: Mapping[str, SightConditions],
) -> Iterator[SightTask]:
    """Each crossing whose road was traced, laid out along the whole track."""
    if not crossings:
        return
    routes = shapely.STRtree(chain(track_lines))
    roads = shapely.STRtree(road_lines)
    for crossing_id, crossing in crossings.items():
        point = shapely.Point(crossing.x, crossing.y)
        layout = layout_of(
            crossing,
            route_at(point, routes),
            list(roads.geometries[np.sort(roads.query(point, "dwithin", ROAD_REACH_M))]),
            rail_offset_m,
        )
        if layout:
            own = conditions[crossing_id]
            area = sight_area(layout, own)
            yield SightTask(crossing_id, _within(layout, area), own, area)


def _within(layout: Layout, area: shapely.Geometry) -> Layout:
    """With only the track that may be seen: a state's tasks are all in memory at once."""
    track, corners = layout.track, shapely.get_coordinates(area) @ [1, 1j]
    reach_m = np.abs(corners - layout.place).max() + _SPARE_M
    near = np.flatnonzero(np.abs(track.vertices - layout.place) < reach_m)
    vertices = track.vertices[near[0] : near[-1] + 1].copy()
    return replace(layout, track=Frame(vertices, track.start_m + int(near[0])))
