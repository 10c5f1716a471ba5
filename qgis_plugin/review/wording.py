"""Figures and findings in words."""

from __future__ import annotations

from typing import Iterator

from ..results.file import ResultsFile, Row
from .items import Crossing

NOT_MEASURED = "Placed in review. Choose Inspect again to measure it."

_INCH_M = 0.0254


def height(metres: float | None) -> str:
    """In both units, since a panel has no country."""
    return "" if metres is None else f"{metres * 100:.0f} cm ({metres / _INCH_M:.1f} in)"


def outcome(pose: Row) -> str:
    """How a vehicle fares, from its worst row of `clearances`."""
    if pose["verdict"] == "unknown" and pose["margin_m"] >= 0:
        return "Unknown: too little of the road was seen"
    verb = "grounds" if pose["margin_m"] < 0 else "clears"
    return f"{pose['verdict'].capitalize()}: {verb} by {height(abs(pose['margin_m']))}"


def _verdict(file: ResultsFile, crossing: Crossing) -> Iterator[str]:
    fields = crossing.fields
    yield fields["reason"] or ""
    if grounded := fields["vehicles_grounded"]:
        names = [name.strip() for name in grounded.split(",")]
        more = f" and {len(names) - 4} more" if len(names) > 4 else ""
        yield f"Would ground: {', '.join(names[:4])}{more}."


def _survey(file: ResultsFile, crossing: Crossing) -> Iterator[str]:
    fields = crossing.fields
    if fields["confidence"] is not None:
        yield (
            f"Detected with {fields['confidence']:.0%} confidence. "
            f"Survey date: {fields['survey_date'] or 'not known'}."
        )


def _findings(file: ResultsFile, crossing: Crossing) -> Iterator[str]:
    yield from (row["message"] for row in file.rows("findings", crossing_id=crossing.crossing_id))


SECTIONS = (_verdict, _survey, _findings)
"""Each gives lines about a measured crossing, from any layer that has a `crossing_id`."""


def describe(file: ResultsFile, crossing: Crossing) -> list[str]:
    """All that the panel says of a crossing."""
    if not crossing.is_measured:
        return [NOT_MEASURED]
    return [line for section in SECTIONS for line in section(file, crossing) if line]
