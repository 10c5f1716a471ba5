"""What the analysis of a stretch gives back: rows for the layers, still without ids."""

from dataclasses import dataclass, field
from typing import Any

from gis_gradecross.terrain.raster import Raster

Row = dict[str, Any]


@dataclass(frozen=True)
class Crossing:
    """One crossing, in the CRS of the results."""

    x: float
    y: float
    fields: Row
    """Its row of `crossings`."""
    details: dict[str, list[Row]]
    """Its rows of the other layers, by layer."""
    contact: Raster | None = None
    """How far the road rises above the deciding vehicle's underside, at worst."""


@dataclass(frozen=True)
class Findings:
    """Of one stretch. A crossing near a cut may also be in the findings of the next."""

    track: list[Row]
    crossings: list[Crossing] = field(default_factory=list)
    candidates: list[Row] = field(default_factory=list)
