"""What the analysis of a stretch gives back: rows for the layers, still without ids."""

from dataclasses import dataclass, field

from gis_gradecross.core.types import Array, Raster, Row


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
    possible_tracks: tuple[complex, ...] = ()
    """Where the road may cross a further track, which was not counted."""

    @property
    def place(self) -> complex:
        return complex(self.x, self.y)

    @property
    def key(self) -> str:
        """Names its files until it has an id."""
        return f"{self.x:.3f}_{self.y:.3f}"


@dataclass(frozen=True)
class Findings:
    """Of one stretch. A crossing near a cut may also be in the findings of the next."""

    track: list[Row]
    crossings: list[Crossing] = field(default_factory=list)
    candidates: list[Row] = field(default_factory=list)
    unit_odds: dict[int, Array] = field(default_factory=dict)
    """By `Cells.source`, the log-odds along the track that a scan's unit of height is wrong."""
