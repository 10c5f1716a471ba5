"""The findings of many stretches, as one set of layers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict

import numpy as np
import shapely
from pyproj import CRS, Transformer

from gis_gradecross.findings import Crossing, Findings, Row
from gis_gradecross.settings import Settings
from gis_gradecross.store.results import Results

INHERIT_M = 10.0
_SAME_PLACE_M = 5.0
_DETAIL_LAYERS = (
    "intersection_points",
    "road_surfaces",
    "danger_lines",
    "failure_points",
    "profiles",
    "clearances",
    "rule_checks",
    "regrades",
)


def tabulate(
    findings: Sequence[Findings],
    crs: CRS,
    settings: Settings,
    *,
    earlier: Results | None,
    survey_date_at: Callable[[float, float], str | None],
) -> tuple[Results, dict[str, Crossing]]:
    """The layers, and each crossing by its id. Ids are inherited from `earlier` results."""
    crossings = _distinct([crossing for each in findings for crossing in each.crossings])
    by_id = dict(sorted(zip(crossing_ids(crossings, crs, earlier), crossings, strict=True)))
    layers: dict[str, list[Row]] = {name: [] for name in ("crossings", *_DETAIL_LAYERS)}
    for crossing_id, crossing in by_id.items():
        place = {
            "survey_date": survey_date_at(crossing.x, crossing.y),
            "geometry": shapely.Point(crossing.x, crossing.y),
        }
        for name, rows in {"crossings": [crossing.fields | place], **crossing.details}.items():
            layers.setdefault(name, []).extend({"crossing_id": crossing_id} | row for row in rows)
    layers["track"] = [row for each in findings for row in each.track]
    layers["candidates"] = _distinct_candidates(findings, crossings)
    layers["vehicles"] = [asdict(vehicle) for vehicle in settings.vehicles]
    results = Results(crs, {}, {}).with_layers(**layers)
    # Digits beyond a tenth of a millimetre are noise.
    return results.with_layers(**{n: f.round(4) for n, f in results.layers.items()}), by_id


def _points(crossings: Sequence[Crossing]) -> np.ndarray:
    return shapely.points(np.reshape([(c.x, c.y) for c in crossings], (-1, 2)))


def _first_of_each(points: np.ndarray, areas: np.ndarray) -> list[int]:
    """Indices of the points that lie in the area of no earlier point that is kept."""
    covering = defaultdict(set)
    for area, point in shapely.STRtree(points).query(areas, "intersects").T:
        covering[point].add(area)
    kept: set[int] = set()
    for n in range(len(points)):
        if not covering[n] & kept:
            kept.add(n)
    return sorted(kept)


def _distinct(crossings: list[Crossing]) -> list[Crossing]:
    """One crossing can be found from two stretches, or from two of its tracks."""
    crossings = sorted(
        crossings,
        key=lambda c: (
            -round(c.fields["confidence"], 1),
            -c.fields.get("tracks", 1),
            -c.fields["confidence"],
            c.x,
        ),
    )
    points = _points(crossings)
    areas = shapely.buffer(points, _SAME_PLACE_M)
    for n, crossing in enumerate(crossings):
        bed_m = (
            2.5
            * crossing.fields.get("tracks", 1)
            / np.sin(np.radians(crossing.fields.get("angle_deg", 90)))
        )
        for surface in crossing.details.get("road_surfaces", []):
            areas[n] |= surface["geometry"].buffer(1) & points[n].buffer(bed_m + _SAME_PLACE_M)
    return [crossings[n] for n in _first_of_each(points, areas)]


def _distinct_candidates(findings: Sequence[Findings], crossings: list[Crossing]) -> list[Row]:
    rows = sorted(
        (row for each in findings for row in each.candidates),
        key=lambda row: (-row["confidence"], row["geometry"].x),
    )
    points = np.array([*_points(crossings), *(row["geometry"] for row in rows)], object)
    kept = _first_of_each(points, shapely.buffer(points, _SAME_PLACE_M))
    return [rows[n - len(crossings)] for n in kept if n >= len(crossings)]


def crossing_ids(crossings: Sequence[Crossing], crs: CRS, earlier: Results | None) -> list[str]:
    """The id of the nearest earlier crossing, or else the latitude and longitude to about 10 m."""
    points = _points(crossings)
    ids: dict[int, str] = {}
    if earlier is not None:
        before = earlier.crossings.to_crs(crs)
        new, old = before.sindex.query(points, "dwithin", distance=INHERIT_M)
        apart_m = shapely.distance(points[new], before.geometry.to_numpy()[old])
        inherited = set()
        for pair in np.argsort(apart_m):
            if new[pair] not in ids and old[pair] not in inherited:
                ids[new[pair]] = before["crossing_id"].iloc[old[pair]]
                inherited.add(old[pair])
    taken = set(ids.values())
    to_degrees = Transformer.from_crs(crs, 4326, always_xy=True)
    for n, crossing in enumerate(crossings):
        if n not in ids:
            longitude, latitude = to_degrees.transform(crossing.x, crossing.y)
            name = (
                f"{'NS'[latitude < 0]}{abs(latitude) * 1e4:06.0f}"
                f"{'EW'[longitude < 0]}{abs(longitude) * 1e4:07.0f}"
            )
            while name in taken:
                name += "b"
            taken.add(name)
            ids[n] = name
    return [ids[n] for n in range(len(crossings))]
