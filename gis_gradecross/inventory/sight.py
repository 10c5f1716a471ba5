"""What a database says of sight lines and warning devices: the speeds, and the protection."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from gis_gradecross.core.countries import country_at
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row
from gis_gradecross.inventory.findings import finding
from gis_gradecross.inventory.scene import described, matched
from gis_gradecross.results.tables import Results
from gis_gradecross.sight.options import LIMITS, SightOptions
from gis_gradecross.sight.status import BLOCKED, PROTECTIONS, Requirement, SightConditions

SPEEDS = ("train_speed_kmh", "road_speed_kmh")
_PROTECTION_WORDS = {
    "gates": "gates",
    "lights": "lights without gates",
    "passive": "signs only",
    "none": "no gate, signal or crossbuck",
}


def sight_options(results: Results) -> dict[str, SightConditions]:
    """For each crossing, the highest speeds of its database rows, or else those of the run."""
    given, rows = SightOptions(**results.meta.get("sight", {})), described(results)
    # A database lists an unknown speed as 0, or as 999.
    listed = {
        name: rows[rows[name].between(*LIMITS[name][1:3])].groupby("crossing_id")[name].max()
        for name in SPEEDS
    }
    protections = rows.groupby("crossing_id")["protection"].agg(set)
    conditions, places = {}, results.crossings.geometry.to_crs(4326)
    for name, place in zip(results.crossings["crossing_id"], places, strict=True):
        speeds: Row = {speed: float(own[name]) for speed, own in listed.items() if name in own}
        own = SightConditions(replace(given, **speeds), country_at(place.x, place.y), tuple(speeds))
        for protection in protections.get(name, set()) & set(PROTECTIONS):
            own = own.protected_by(protection)
        conditions[name] = own
    return conditions


def with_listed_speeds(results: Results) -> Results:
    """Judge the measured sight lines again, by the rows that are matched now."""
    lines = results["sight_lines"]
    if lines.empty:
        return results
    conditions = sight_options(results)
    angles = results.crossings.set_index("crossing_id")["angle_deg"]
    seen = (
        results["warning_devices"]
        .dropna(subset="protection")
        .set_index("crossing_id")["protection"]
    )
    lines = lines[lines["crossing_id"].isin(list(conditions))]
    rows = []
    for line in pd.DataFrame(lines).astype(object).where(lines.notna(), None).to_dict("records"):
        name = line["crossing_id"]
        own = conditions[name].protected_by(seen.get(name))
        rows.append(line | Requirement(own, angles[name], line["further_tracks_m"]).judge(line))
    return results.with_layers(2, sight_lines=rows)


def sight_hazard(results: Results, factors: Mapping[str, float]) -> pd.Series:
    """By crossing id: the most hidden share of a required view, times its protection's factor.

    The protection is what the scan shows, or else what is listed.
    """
    lines = results["sight_lines"]
    lines = lines[lines["status"].isin([BLOCKED])]
    open_m = lines["hidden_from_m"].fillna(lines["available_m"])
    hidden = (1 - open_m / lines["required_m"]).groupby(lines["crossing_id"]).max()
    seen = results["warning_devices"].set_index("crossing_id")["protection"]
    listed = described(results).groupby("crossing_id")["protection"].first()
    protection = seen[seen.isin(list(_PROTECTION_WORDS))].combine_first(listed)
    return hidden * protection.map(factors).astype(float).reindex(hidden.index).fillna(1.0)


def device_findings(results: Results) -> Iterator[Row]:
    """Where a scan that could show the warning devices shows others than are listed."""
    seen = results["warning_devices"].set_index("crossing_id")["protection"]
    assets = results["assets"]
    gates = assets.loc[assets["kind"].isin(["gate"]), "crossing_id"].value_counts()
    places = results.crossings.set_index("crossing_id").geometry
    rows = results["inventory"]
    for row in rows[matched(rows)].dropna(subset="protection").itertuples():
        found, count = seen.get(row.crossing_id), gates.get(row.crossing_id, 0)
        if found not in _PROTECTION_WORDS:
            continue
        listed, measured = _PROTECTION_WORDS[row.protection], _PROTECTION_WORDS[found]
        if found == row.protection == "gates" and pd.notna(row.gate_arms) and count < row.gate_arms:
            listed, measured = f"{row.gate_arms} gates", f"{count} of them"
        if listed != measured:
            words = {"listed": listed, "measured": measured}
            place = {"geometry": places[row.crossing_id]}
            yield finding("warning_devices", Reason("devices_differ", words), row, **words | place)
