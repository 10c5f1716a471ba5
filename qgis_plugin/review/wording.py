"""Figures and findings in words."""

from __future__ import annotations

from collections import Counter
from typing import Iterator

from ..results.file import ResultsFile, Row
from .items import VERDICTS, CrossingItem

NOT_MEASURED = "Placed in review. Choose Inspect again to measure it."

_NOT_CLEAR = {"dangerous": "Would ground", "marginal": "Too close to call", "unknown": "Not known"}
_INCH_M = 0.0254
_MPH_KMH = 1.609344


def height(metres: float | None) -> str:
    """In both units, since a panel has no country."""
    return "" if metres is None else f"{metres * 100:.0f} cm ({metres / _INCH_M:.1f} in)"


def margin(row: Row) -> str:
    """With its bound, for a narrow column."""
    if row["margin_m"] is None:
        return ""
    bound = "" if row["uncertainty_m"] is None else f" ± {row['uncertainty_m'] * 100:.0f}"
    return f"{round(row['margin_m'] * 100):+d}{bound} cm"


def outcome(pose: Row) -> str:
    """How a vehicle fares, from its worst row of `clearances`."""
    if pose["verdict"] == "unknown" and pose["margin_m"] >= 0:
        return "Unknown: the data cannot show that it clears"
    verb = "grounds" if pose["margin_m"] < 0 else "clears"
    return f"{pose['verdict'].capitalize()}: {verb} by {height(abs(pose['margin_m']))}"


def contact(pose: Row | None) -> Iterator[str]:
    """The chosen vehicle's worst movement, and where it comes nearest to the road."""
    if pose and pose.get("movement"):
        way = "straight through" if pose["movement"] == "through" else f"turn {pose['movement']}"
        place = (
            f"{pose['from_rail_m']:.1f} m {pose['approach']} of the rail"
            if pose["from_rail_m"]
            else "between the rails"
        )
        yield f"Worst movement: {way}, driving {pose['heading']}. Worst place: {place}."


def _vehicles(file: ResultsFile, crossing: CrossingItem, vehicles: dict[str, Row]) -> Iterator[str]:
    """Every vehicle that is not sure to clear: one that went unnamed would read as safe."""
    ranks: dict[str, list[int]] = {name: [] for name in vehicles}
    for row in file.rows("clearances", crossing_id=crossing.crossing_id):
        ranks.setdefault(row["vehicle"], []).append(VERDICTS.index(row["verdict"]))
    verdicts = {
        name: VERDICTS[min(own, default=VERDICTS.index("unknown"))] for name, own in ranks.items()
    }
    for verdict, words in _NOT_CLEAR.items():
        if titles := [
            vehicles[name]["title"] or name for name in vehicles if verdicts[name] == verdict
        ]:
            named = "every vehicle" if len(titles) == len(vehicles) else "; ".join(titles)
            yield f"{words}: {named}."


def _field_check(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    for row in file.rows("field_verdicts", crossing_id=crossing.crossing_id):
        for source, whose in ("field", "Field check"), ("lidar", "The lidar alone"):
            needed = height(row[f"{source}_needed_m"])
            yield (
                f"{whose}: {row[f'{source}_verdict']}" + f", needing {needed}" * bool(needed) + "."
            )


def _corrections(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    for row in file.rows("corrections", crossing_id=crossing.crossing_id):
        if row.get("status") == "proposed":
            yield f"A correction of {row['inventory_id']} is proposed: decide it under Database."


def _survey(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    fields = crossing.fields
    if fields["confidence"] is not None:
        yield (
            f"Detected with {fields['confidence']:.0%} confidence. "
            f"Survey date: {fields['survey_date'] or 'not known'}."
        )


def _findings(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    yield from (row["message"] for row in file.rows("findings", crossing_id=crossing.crossing_id))


def _sight(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    lines = file.rows("sight_lines", crossing_id=crossing.crossing_id)
    counts = Counter(line["status"].replace("_", " ") for line in lines)
    words = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    blocked = (line["allowed_train_speed_kmh"] for line in lines if line["status"] == "blocked")
    if (kmh := min((each for each in blocked if each is not None), default=None)) is not None:
        words += f". The worst allows trains at {kmh:.0f} km/h ({kmh // _MPH_KMH:.0f} mph)"
    if lines:
        yield f"Sight lines: {words}."


def _devices(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    for row in file.rows("warning_devices", crossing_id=crossing.crossing_id):
        yield row["reason"]


def _change(file: ResultsFile, crossing: CrossingItem) -> Iterator[str]:
    for row in file.rows("changes", crossing_id=crossing.crossing_id):
        yield f"Since the earlier survey: {row['status'].replace('_', ' ')}. {row['reason']}"


SECTIONS = (_field_check, _corrections, _change, _sight, _devices, _survey, _findings)
"""Each gives lines about a measured crossing, from any layer that has a `crossing_id`."""


def describe(file: ResultsFile, crossing: CrossingItem, vehicles: dict[str, Row]) -> list[str]:
    """All that the panel says of a crossing."""
    if not crossing.is_measured:
        return [NOT_MEASURED]
    more = (line for section in SECTIONS for line in section(file, crossing))
    return list(
        filter(None, [crossing.fields["reason"], *_vehicles(file, crossing, vehicles), *more])
    )
