"""The whole survey at a glance: its track and crossings, turned to lie across the page."""

import math

import numpy as np
import shapely

from gis_gradecross.core.measures import Units
from gis_gradecross.core.types import Array
from gis_gradecross.core.verdicts import worst_first
from gis_gradecross.reporting import svg
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.reporting.theme import layer_swatch

MARGIN_PX = 44
LEAST_HEIGHT_PX, MOST_HEIGHT_PX = 110, 320
LEAST_EXTENT_M = 100.0
SYMBOL_PX = 16
_CELL_PX = SYMBOL_PX / 2  # holds one symbol of a kind
NUMBERED = 12  # crossings, from the top of the ranking


def draw_overview(survey: Survey, units: Units, width_px: int) -> str | None:
    """An SVG; None when nothing was surveyed."""
    if not (shapes := survey.seen):
        return None
    xy = shapely.get_coordinates(shapes)
    centre = xy.mean(axis=0)
    east, north = np.linalg.eigh((xy - centre).T @ (xy - centre))[1][:, -1]
    turn = math.atan(north / east) if east else math.pi / 2
    # The longest extent runs across the page, on which y runs down.
    to_page = np.array([[math.cos(turn), math.sin(turn)], [math.sin(turn), -math.cos(turn)]])
    turned = (xy - centre) @ to_page
    extent_m = np.ptp(turned, axis=0)
    room_px = np.array([width_px, MOST_HEIGHT_PX]) - 2 * MARGIN_PX
    px_per_m = (room_px / np.maximum(extent_m, LEAST_EXTENT_M)).min()
    height_px = max(LEAST_HEIGHT_PX, round(extent_m[1] * px_per_m) + 2 * MARGIN_PX)
    middle = turned.min(axis=0) + extent_m / 2

    def to_px(xy: Array) -> Array:
        return ((xy - centre) @ to_page - middle) * px_per_m + (width_px / 2, height_px / 2)

    parts = [f'<rect class="no-data" width="{width_px}" height="{height_px}"/>']
    for kind, surveyed in (("unsurveyed", False), ("track", True)):
        lines = shapely.transform(survey.track(surveyed=surveyed).geometry.to_numpy(), to_px)
        shown = shapely.simplify(shapely.clip_by_rect(lines, 0, 0, width_px, height_px), 0.4)
        runs = (shapely.get_coordinates(run) for run in shapely.get_parts(shown))
        parts.append(svg.line(kind, *(run for run in runs if len(run))))
    if unjudged := [row["geometry"] for row in survey.without_verdict if row["geometry"]]:
        places_px = to_px(shapely.get_coordinates(unjudged))
        on_page = ((places_px > 0) & (places_px < (width_px, height_px))).all(axis=1)
        cells_px = np.unique(np.round(places_px[on_page] / _CELL_PX), axis=0) * _CELL_PX
        parts += [svg.placed(no_verdict_swatch(), x, y, SYMBOL_PX) for x, y in cells_px]
    parts += _markers(survey, to_px(shapely.get_coordinates([c.point for c in survey.crossings])))
    unit = units.large if width_px / px_per_m > 10 * units.large[1] else units.medium
    north_deg = math.degrees(turn) + survey.north_deg(*centre)
    parts += [svg.scale_bar(px_per_m, unit, height_px), svg.north_arrow(north_deg, width_px)]
    return svg.drawing(width_px, height_px, "The surveyed track and its crossings", parts)


def no_verdict_swatch() -> str:
    """For a listed crossing that was not measured."""
    return layer_swatch("screening", "no_data")


def _markers(survey: Survey, places_px: Array) -> list[str]:
    """Of crossings that would hide each other, the gravest is drawn."""
    placed = sorted(
        zip(survey.crossings, places_px, strict=True),
        key=lambda pair: worst_first(pair[0].row),
    )
    parts, taken, numbered_px = [], set(), np.empty((0, 2))
    for crossing, (x, y) in placed:
        if (cell := (x // _CELL_PX, y // _CELL_PX)) in taken:
            continue
        taken.add(cell)
        parts.append(svg.placed(layer_swatch("crossings", crossing.verdict), x, y, SYMBOL_PX))
        if crossing.rank <= NUMBERED and (np.hypot(*(numbered_px - (x, y)).T) > SYMBOL_PX).all():
            parts.append(svg.text("middle strong", x, y - 12, str(crossing.rank)))
            numbered_px = np.vstack([numbered_px, (x, y)])
    return parts[::-1]
