"""The few pieces of SVG that the drawings need. Their look is set by `templates/drawing.css`."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from gis_gradecross.core.types import Array
from gis_gradecross.store.styles import Symbol

PX_PER_MM = 96 / 25.4

# QGIS marker names, as paths within ±1.
_MARKERS = {
    "circle": "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0Z",
    "square": "M-1-1H1V1H-1Z",
    "diamond": "M0-1L1 0L0 1L-1 0Z",
    "equilateral_triangle": "M0-.85L.92 .75H-.92Z",
    "cross_fill": "M-1-.2H-.2V-1H.2V-.2H1V.2H.2V1H-.2V.2H-1Z",
}


def drawing(width: float, height: float, title: str, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="drawing" viewBox="0 0 {width} {height}" '
        f'role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )


def line(kind: str, *runs: Array | Sequence[Sequence[float]], closed: bool = False) -> str:
    """One path through each run of x, y points."""
    steps = (
        "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in _pairs(run)) + "Z" * closed for run in runs
    )
    return f'<path class="{escape(kind)}" d="{"".join(steps)}"/>'


def _pairs(run: Array | Sequence[Sequence[float]]) -> Sequence[Sequence[float]]:
    """Python's own floats are formatted several times as fast as NumPy's."""
    return run.tolist() if isinstance(run, np.ndarray) else run


def circle(kind: str, x: float, y: float, radius: float) -> str:
    return f'<circle class="{kind}" cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"/>'


def text(kind: str, x: float, y: float, words: str) -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y:.0f}">{escape(words)}</text>'


def round_step(at_least: float) -> float:
    """The next number of the series 1, 2, 5, 10, 20, ..."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= at_least)


def scale_bar(px_per_m: float, unit: tuple[str, float], height: float) -> str:
    """In the bottom left corner of a drawing."""
    symbol, size_m = unit
    count = round_step(35 / px_per_m / size_m)
    right, y, label = 14 + count * size_m * px_per_m, height - 12, f"{count:,g} {symbol}"
    plate_px = right + 4 + 6.6 * len(label)
    return (
        f'<rect class="plate" x="6" y="{y - 13}" width="{plate_px:.0f}" height="19" rx="3"/>'
        + line("mark", [(14, y - 6), (14, y - 1), (right, y - 1), (right, y - 6)])
        + text("", right + 5, y, label)
    )


def north_arrow(clockwise_deg: float, width: float) -> str:
    """In the top right corner of a drawing."""
    return (
        f'<g transform="translate({width - 21} 21) rotate({clockwise_deg:.0f})">'
        + circle("plate", 0, 0, 15)
        + line("solid", [(0, -12), (4, -1), (0, -3), (-4, -1)], closed=True)
        + text("middle", 0, 11, "N")
        + "</g>"
    )


def placed(picture: str, x: float, y: float, side: float) -> str:
    """A swatch within another drawing, centred on x, y."""
    box = f'x="{x - side / 2:.1f}" y="{y - side / 2:.1f}" width="{side}" height="{side}"'
    return re.sub("xmlns.*?(?= viewBox)", box, picture)


def swatch(symbol: Symbol) -> str:
    """A symbol of a style, as a picture of its own for markers and legends."""
    stroke_px = symbol.stroke_mm * PX_PER_MM
    if symbol.shape:
        radius = symbol.size_mm * PX_PER_MM / 2
        outline, side = _MARKERS[symbol.shape], math.ceil(2 * radius + stroke_px + 1)
    else:
        is_line = symbol.fill.endswith("00")
        outline, radius, side = "M-1 0H1" if is_line else "M-1-.6H1V.6H-1Z", 9, 20
    dashes = f' stroke-dasharray="{4 / radius:.2f}"' * symbol.dashed
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}" '
        f'viewBox="{-side / 2} {-side / 2} {side} {side}"><path d="{outline}" '
        f'transform="scale({radius:.2f})" fill="{symbol.fill}" stroke="{symbol.stroke}" '
        f'stroke-width="{stroke_px / radius:.3f}" stroke-linejoin="round"{dashes}/></svg>'
    )
