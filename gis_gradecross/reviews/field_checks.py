"""Results as their field checks leave them: a crew's verdict outranks the lidar's."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd

from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import DANGEROUS, UNKNOWN, worst_first, worst_verdict
from gis_gradecross.results.tables import Results, conform, records
from gis_gradecross.reviews.applying import nearby_crossings
from gis_gradecross.reviews.decisions import places
from gis_gradecross.reviews.field_verdicts import (
    OUTRANKS,
    SAID,
    FieldVerdict,
    LidarCrossing,
    remarking,
)
from gis_gradecross.reviews.levels import RoadLine

_OF_ITS_CROSSING_M = 25.0
_OF_THE_LIDARS_PATHS = ("centreline_needed_m", "movement")
_REPLACED = (
    "verdict",
    "margin_m",
    "uncertainty_m",
    "needed_clearance_m",
    "vehicles_grounded",
    *_OF_THE_LIDARS_PATHS,
    "field_checked",
    *SAID,
)


def apply_field_checks(results: Results) -> Results:
    """Judge the levels that are new, and restore the lidar's verdicts where any were withdrawn."""
    if not {"field_checks", "field_verdicts"} & results.layers.keys():
        return results
    checks = standing_checks(results)
    ids = {name: ",".join(row["check_id"] for row in rows) for name, rows in checks.items()}
    done = results["field_verdicts"]
    current = done["check_ids"].eq(done["crossing_id"].map(ids)).fillna(False).astype(bool)
    for row in records(done[~current]):
        results = _replacing(results, row["crossing_id"], **_set_aside(row))
    verdicts = records(done[current])
    for name in sorted(checks.keys() - set(done["crossing_id"][current])):
        results, verdict = _checked(results, name, checks[name])
        verdicts.append(verdict | {"crossing_id": name, "check_ids": ids[name]})
    return results.with_layers(field_verdicts=verdicts)


def as_by_lidar(crossing: Row, field_verdicts: list[Row]) -> Row:
    """A row of `crossings` as it was before its field check, if it has one."""
    return crossing | (_set_aside(field_verdicts[0])["crossing"] if field_verdicts else {})


def _set_aside(field_verdict: Row) -> Row:
    """The lidar's `crossing` and `clearances`, as `_checked` stored them."""
    return dict(json.loads(field_verdict["set_aside"]))


def standing_checks(results: Results) -> dict[str, list[Row]]:
    """By crossing, the lines of the last check that was attached there and not withdrawn."""
    layer = results["field_checks"]
    rows = records(layer[~layer["withdrawn"].isin([True]) & (layer.length > 0)])
    rows = [row for row in rows if row["start_station_m"] is not None]
    at = np.array([RoadLine.of(row).place_at(np.zeros(1))[0] for row in rows], complex)
    by_place = {n: name for n, name, _ in reversed([*nearby_crossings(at, results)])}
    known = dict(zip(results.crossings["crossing_id"], places(results.crossings), strict=True))
    found = defaultdict(list)
    for number, row in enumerate(rows):
        is_own = abs(known.get(row["crossing_id"], np.inf) - at[number]) <= _OF_ITS_CROSSING_M
        if name := row["crossing_id"] if is_own else by_place.get(number):
            found[name].append(row)
    last = {name: max(row["reviewed_at"] or "" for row in own) for name, own in found.items()}
    return {n: [r for r in own if (r["reviewed_at"] or "") == last[n]] for n, own in found.items()}


def on_levels(lidars: Row, results: Results, name: str, checks: list[Row], vehicle: Vehicle) -> Row:
    """The lidar's row for a route's vehicle, or the field check's where that outranks it."""
    field = FieldVerdict.of(LidarCrossing.of(results, name), checks, vehicle)
    remark = field.against({"margin_m": None, "uncertainty_m": None} | lidars)
    # Levels cannot say that the route keeps to the road, or that the vehicle can make its turn.
    settles = lidars["verdict"] != UNKNOWN or field.figures["verdict"] == DANGEROUS
    if remark.code != OUTRANKS or not (settles or not field.lidar.paths):
        return lidars
    storage = {key: lidars.get(key) for key in ("storage_m", "waits_on_track")}
    return remarking(min(field.clearances(), key=worst_first), remark) | storage


def _checked(results: Results, name: str, checks: list[Row]) -> tuple[Results, Row]:
    """The results with one more crossing judged on its levels, and its row of `field_verdicts`."""
    lidar, layer = LidarCrossing.of(results, name), results["clearances"]
    crossing = {field: lidar.row[field] for field in _REPLACED}
    clearances = records(layer[layer["crossing_id"].isin([name])])
    set_aside = json.dumps(
        {"crossing": crossing, "clearances": clearances}, default=np.generic.item
    )
    parts, agreement = defaultdict(list), {}
    for row in clearances:
        parts[row["vehicle"]].append(row)
    vehicles = [Vehicle.of(row) for row in records(results["vehicles"])] or Settings.vehicles
    for vehicle in vehicles:
        field = FieldVerdict.of(lidar, checks, vehicle)
        decides = vehicle.name == (lidar.row["vehicle"] or Settings.vehicle)
        worst = min(parts[vehicle.name], key=worst_first, default={"verdict": UNKNOWN})
        remark = field.against(lidar.row if decides else worst)
        outranks = remark.code == OUTRANKS
        if outranks:
            parts[vehicle.name] = [_rounded(remarking(row, remark)) for row in field.clearances()]
        if decides:
            crews = dict.fromkeys(_OF_THE_LIDARS_PATHS) | _rounded(field.figures)
            crossing = remarking(crossing | crews if outranks else crossing, remark)
            crossing["field_checked"], agreement = outranks, _rounded(field.agreement())
    grounded = (
        v for v, own in parts.items() if worst_verdict(row["verdict"] for row in own) == DANGEROUS
    )
    crossing["vehicles_grounded"] = ", ".join(grounded)
    results = _replacing(results, name, crossing, [row for own in parts.values() for row in own])
    return results, agreement | {"set_aside": set_aside}


def _rounded(row: Row) -> Row:
    return {name: round(v, 4) if isinstance(v, float) else v for name, v in row.items()}


def _replacing(results: Results, name: str, crossing: Row, clearances: list[Row]) -> Results:
    crossings, others = results.crossings.copy(), results["clearances"]
    for field, value in crossing.items():
        crossings.loc[crossings["crossing_id"].isin([name]), field] = value
    own = conform("clearances", [row | {"crossing_id": name} for row in clearances], results.crs)
    others = others[~others["crossing_id"].isin([name])]
    return results.with_layers(crossings=crossings, clearances=pd.concat([others, own]))
