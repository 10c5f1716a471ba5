"""What a report says, apart from how it is laid out. The HTML and the PDF both draw these."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """Text with the symbol of a verdict (`tone`), or which leads to a crossing's sheet (`link`)."""

    text: str
    tone: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Table:
    """`align` has an `l` or an `r` for each column. A table with no rows shows only its note."""

    title: str
    rows: Sequence[Sequence[str | Cell]]
    columns: Sequence[str] = ()
    align: str = "lr"
    note: str = ""


@dataclass(frozen=True)
class Figure:
    """An SVG, and a key of (SVG swatch, label)."""

    title: str
    svg: str
    key: Sequence[tuple[str, str]] = ()
    note: str = ""


Block = Table | Figure


@dataclass(frozen=True)
class Sheet:
    """One crossing's page: blocks across the top, then two columns."""

    id: str
    title: str
    subtitle: str
    verdict: str
    headline: str
    explanation: str
    top: list[Block]
    left: list[Block]
    right: list[Block]
    footnote: str


@dataclass(frozen=True)
class Summary:
    """The opening pages, and the `appendix` that follows the sheets."""

    title: str
    subtitle: str
    lead: str
    alerts: list[str]
    counts: list[tuple[str, str, str]]
    """The verdict, the number of crossings that have it, and what it means."""
    overview: Sequence[Block]
    """Side by side."""
    blocks: Sequence[Block]
    appendix: Sequence[Block]
