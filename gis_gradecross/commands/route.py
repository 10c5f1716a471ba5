"""`route`: whether a vehicle can take a route, from the results alone."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pyproj import Transformer

from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.sameness import Entries
from gis_gradecross.core.settings import Settings, vehicle_name
from gis_gradecross.core.types import File, Row
from gis_gradecross.core.verdicts import CLEAR, DANGEROUS
from gis_gradecross.read.routes import read_route
from gis_gradecross.results.tables import Results, records
from gis_gradecross.reviews.field_checks import on_levels, standing_checks
from gis_gradecross.routing.judging import judge_pass
from gis_gradecross.routing.passes import Pass, RouteLine, find_passes
from gis_gradecross.store.geopackage import read_layers

_SURVEY_M = 50.0
"""How far to each side of surveyed track the scans were read, at the least."""
_LISTED = ("inventory_id", "road_name", "railroad", "emergency_phone")
_FOR_LEVELS = ("crossings", "profiles", "movements", "field_checks")
_JUDGED = (
    *("verdict", "margin_m", "uncertainty_m", "needed_m", "reason", "reason_code"),
    *("reason_figures", "movement", "heading", "part", "unit", "side", "approach", "from_rail_m"),
    *("storage_m", "waits_on_track"),
)


@dataclass(frozen=True)
class RouteResult:
    """Lengths are in metres."""

    verdict: str
    """`go`, `no_go` or `unknown`."""
    reason: str
    reason_code: str
    reason_figures: str
    vehicle: str
    start: tuple[float, float]
    """The longitude and latitude at which the route starts."""
    length_m: float
    outside_survey_m: float
    """How much of the route lies where a railway could be without the results knowing of it."""
    crossings: list[dict[str, Any]]
    """Each place where it goes over a railway, in driving order. One that was not measured has no
    `crossing_id`."""


def route(
    folder: File,
    line: File,
    *,
    vehicle: str | None = None,
    settings: Settings | None = None,
    sheet: File | None = None,
    units: str | None = None,
) -> RouteResult:
    """Judge each crossing that a route passes, on the movement that the route makes there.

    Parameters
    ----------
    folder
        Results. The scans are not needed, and nothing in the folder is changed.
    line
        The route, in any vector format.
    vehicle
        The name of a vehicle of the results or of the catalogue; by default the one that decided.
    settings
        From `load_settings`, for a vehicle of your own: its deciding vehicle is judged.
    sheet
        An HTML file to write, for printing.
    units
        Of the sheet: `metric` or `imperial`. By default, those of the country.
    """
    results = read_layers(folder, ("crossings", "track", "inventory", "screening", "vehicles"))
    judged = _vehicle(results, vehicle, settings)
    way = RouteLine(read_route(Path(line), results.crs))
    crossings, track = (_near(way, results[name]) for name in ("crossings", "track"))
    passes = find_passes(way, crossings, track, _unmeasured_entries(way, results))
    to_degrees = Transformer.from_crs(results.crs, 4326, always_xy=True)
    rows = _judged(Path(folder), results, way, passes, judged)
    for row, each in zip(rows, passes, strict=True):
        row["longitude"], row["latitude"] = _degrees(to_degrees, each.place)
    surveyed = [row["geometry"] for row in track if row["surveyed"]]
    inside_m = way.length_within_m(surveyed, _SURVEY_M)
    verdict, reason = _verdict(rows, inside_m)
    result = RouteResult(
        verdict,
        **reason.fields(),
        vehicle=judged.name,
        start=_degrees(to_degrees, way.vertices[0]),
        length_m=round(way.length_m, 1),
        outside_survey_m=round(max(way.length_m - inside_m, 0), 1),
        crossings=rows,
    )
    if sheet:
        from gis_gradecross.reporting.route import write_route_sheet  # Slow to load.

        write_route_sheet(Path(sheet), vars(result), judged, Path(line).name, way.vertices, units)
    return result


def _vehicle(results: Results, name: str | None, settings: Settings | None) -> Vehicle:
    if settings:
        known, usual = {each.name: each for each in settings.vehicles}, settings.vehicle
    else:
        known = {each.name: each for each in Settings.vehicles}
        known |= {row["name"]: Vehicle.of(row) for row in records(results["vehicles"])}
        usual = results.meta.get("settings", {}).get("vehicle", Settings.vehicle)
    name = vehicle_name(name or usual, {key: vars(each) for key, each in known.items()})
    return Settings(vehicle=name, vehicles=tuple(known.values())).deciding_vehicle


def _near(way: RouteLine, layer: pd.DataFrame) -> list[Row]:
    return records(layer[way.is_near(layer.geometry.to_numpy())])


def _unmeasured_entries(way: RouteLine, results: Results) -> list[Row]:
    """`screening` also has those far from any data, and `inventory` knows more of the rest."""
    known = _near(way, results["inventory"])
    entries, listed = Entries(known), _near(way, results["screening"])
    others = [row for row in listed if row["outcome"] != "excluded" and not entries.own(row)]
    return [row for row in known + others if not (row["crossing_id"] or row["alternatives"])]


def _judged(
    folder: Path, results: Results, way: RouteLine, passes: list[Pass], vehicle: Vehicle
) -> list[Row]:
    ids = {each.crossing["crossing_id"] for each in passes if each.crossing}
    surfaces = _rows_of(folder, "surfaces", ids)
    profiles = _rows_of(folder, "profiles", ids - surfaces.keys())
    checked = {
        each.crossing["crossing_id"]
        for each in passes
        if each.crossing and each.crossing["field_checked"] is not None
    }
    levels = read_layers(folder, _FOR_LEVELS, crossing_ids=checked) if checked else results
    levelled = standing_checks(levels) if checked else {}
    inventory = results["inventory"]
    entries = _by_crossing(inventory[inventory["crossing_id"].isin(ids)])
    rows = []
    for each in passes:
        crossing = each.crossing or {}
        name = crossing.get("crossing_id")
        listed = [row for row in entries[name] if row["inventory_id"] == crossing["inventory_id"]]
        entry = each.entry or (listed[0] if listed else crossing)
        judged = judge_pass(way, each, vehicle, surfaces[name], profiles[name])
        if name in levelled and crossing["review"] != "rejected":
            judged = on_levels(judged, levels, name, levelled[name], vehicle)
        rows.append(
            {
                "crossing_id": name,
                **{field: judged.get(field) for field in _JUDGED},
                **{field: entry.get(field) for field in _LISTED},
                "distance_m": round(each.along_m, 1),
                "survey_date": crossing.get("survey_date"),
            }
        )
    return rows


def _degrees(to_degrees: Transformer, place: complex) -> tuple[float, float]:
    longitude, latitude = to_degrees.transform(place.real, place.imag)
    return round(longitude, 6), round(latitude, 6)


def _rows_of(folder: Path, layer: str, ids: set[str]) -> dict[str | None, list[Row]]:
    """Even to find none, a large layer would be searched through."""
    rows = read_layers(folder, [layer], crossing_ids=ids)[layer] if ids else pd.DataFrame()
    return _by_crossing(rows)


def _by_crossing(layer: pd.DataFrame) -> dict[str | None, list[Row]]:
    rows = defaultdict(list)
    for row in records(layer):
        rows[row["crossing_id"]].append(row)
    return rows


def _verdict(rows: list[Row], inside_m: float) -> tuple[str, Reason]:
    verdicts = [row["verdict"] for row in rows]
    figures = {"places": len(rows)}
    if grounds := verdicts.count(DANGEROUS):
        return "no_go", Reason("route_no_go", figures | {"count": grounds})
    if doubtful := len(rows) - verdicts.count(CLEAR):
        return "unknown", Reason("route_unknown", figures | {"count": doubtful})
    if rows:
        return "go", Reason("route_go", figures)
    return ("go", Reason("route_none")) if inside_m else ("unknown", Reason("route_outside"))
