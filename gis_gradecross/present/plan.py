"""The plan of a crossing: relief, road, contact and danger lines."""

import math
from collections.abc import Iterator

import shapely

from gis_gradecross.arrays import Array
from gis_gradecross.present import svg
from gis_gradecross.present.measures import Units
from gis_gradecross.present.ranking import Crossing
from gis_gradecross.present.relief import Picture
from gis_gradecross.store.styles import raster_bands

WIDTH_PX, HEIGHT_PX = 340, 270
PX_PER_M = 4.0
# Bottom first. Each is drawn as `.<layer>` in drawing.css says.
PLAN_LAYERS = ("road_surfaces", "danger_lines", "failure_points")


def draw_plan(
    crossing: Crossing, relief: Picture | None, contact: Picture | None, units: Units
) -> str:
    """An SVG with grid north up."""
    centre = crossing.row["geometry"]

    def to_px(xy: Array) -> Array:
        return (xy - (centre.x, centre.y)) * (PX_PER_M, -PX_PER_M) + (WIDTH_PX / 2, HEIGHT_PX / 2)

    parts = [f'<rect class="no-data" width="{WIDTH_PX}" height="{HEIGHT_PX}"/>']
    for picture in filter(None, (relief, contact)):
        corners = shapely.points([(picture.west, picture.north), (picture.east, picture.south)])
        (left, top), (right, bottom) = to_px(shapely.get_coordinates(corners))
        parts.append(
            f'<image x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" '
            f'height="{bottom - top:.1f}" preserveAspectRatio="none" href="{picture.uri}"/>'
        )
    view = centre.buffer(WIDTH_PX / PX_PER_M / 2, cap_style="square")
    index = crossing.survey.track_index
    layers = {
        "track": shapely.clip_by_rect(index.geometries[index.query(view)], *view.bounds),
        **{name: [row["geometry"] for row in crossing.rows(name)] for name in PLAN_LAYERS},
        "profiles": [row["geometry"] for row in crossing.rows("profiles") if row["worst"]],
    }
    for name, shapes in layers.items():
        for shape in shapely.get_parts(shapely.simplify(shapes, 0.05)):
            parts.extend(_outline(name, shapely.transform(shape, to_px)))
    parts += [*_scale_bar(units), _north_arrow(crossing), *(_contact_key(units) if contact else [])]
    return svg.drawing(WIDTH_PX, HEIGHT_PX, "Plan of the crossing", parts)


def _outline(kind: str, shape: shapely.Geometry) -> Iterator[str]:
    if isinstance(shape, shapely.Point):
        yield svg.circle(kind, shape.x, shape.y, 2.2)
    elif isinstance(shape, shapely.Polygon):
        yield svg.line(kind, *map(shapely.get_coordinates, shapely.get_rings(shape)), closed=True)
    elif not shape.is_empty:
        yield svg.line(kind, shapely.get_coordinates(shape))


def _scale_bar(units: Units) -> list[str]:
    symbol, size_m = units.medium
    count = svg.round_step(10 / size_m)
    right, y = 14 + count * size_m * PX_PER_M, HEIGHT_PX - 12
    return [
        f'<rect class="plate" x="6" y="{y - 13}" width="{right + 30:.0f}" height="19" rx="3"/>',
        svg.line("mark", [(14, y - 6), (14, y - 1), (right, y - 1), (right, y - 6)]),
        svg.text("", right + 5, y, f"{count:g} {symbol}"),
    ]


def _contact_key(units: Units) -> list[str]:
    """The bands of the contact raster, from grounding on the left to clearing on the right."""
    bands, (symbol, size_m), band_px = raster_bands("contact")[::-1], units.small, 22
    left, top = WIDTH_PX - 12 - band_px * len(bands), HEIGHT_PX - 26
    parts = [
        f'<rect class="plate" x="{left - 6}" y="{top - 14}" width="{band_px * len(bands) + 12}" '
        'height="34" rx="3"/>',
        svg.text("", left, top - 4, f"Vehicle's margin, {symbol}"),
    ]
    for number, band in enumerate(bands):
        x = left + number * band_px
        parts.append(f'<rect x="{x}" y="{top}" width="{band_px}" height="6" fill="{band.colour}"/>')
        if number:
            label = str(round(-band.upper / size_m)).replace("-", "\N{MINUS SIGN}")
            parts.append(svg.text("middle", x, top + 16, label))
    return parts


def _north_arrow(crossing: Crossing) -> str:
    """True north, which can be degrees away from the top of a projected grid."""
    point, (latitude, longitude) = crossing.row["geometry"], crossing.latitude_longitude
    up_longitude, up_latitude = crossing.survey.to_wgs84.transform(point.x, point.y + 1)
    east = (up_longitude - longitude) * math.cos(math.radians(latitude))
    turn_deg = -math.degrees(math.atan2(east, up_latitude - latitude))
    return (
        f'<g transform="translate({WIDTH_PX - 21} 21) rotate({turn_deg:.0f})">'
        + svg.circle("plate", 0, 0, 15)
        + svg.line("solid", [(0, -12), (4, -1), (0, -3), (-4, -1)], closed=True)
        + svg.text("middle", 0, 10, "N")
        + "</g>"
    )
