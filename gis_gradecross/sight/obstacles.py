"""Which of the things that a line of sight meets would really hide a train, and their outlines."""

from collections.abc import Iterator

import numpy as np
import shapely
from rasterio import features
from rasterio.transform import Affine
from scipy import ndimage

from gis_gradecross.core.types import Array, Row
from gis_gradecross.sight.approach import Driver
from gis_gradecross.sight.layout import Layout
from gis_gradecross.sight.masks import DENSE_SPACING_M
from gis_gradecross.sight.scenery import Hits
from gis_gradecross.sight.solids import SAPLING_M, SHRUB_M, STANDING_M
from gis_gradecross.terrain.blocks import CELL_M

_SIDEWAYS_CLEAR_M = 1.3
"""Trains sweep this far outside the rails, so only wires, decks and trains are found there."""
_POST_M = 1.9
"""A driver sees past what is smaller than this, such as a mast with its gate's mechanism."""
_LEAST_M2, _MAST_CELLS, _TRUNK_M = 1.0, 4, 0.8
_SMALL_TREE_M = (4.2, 5.2)
"""A moving driver is soon past a thing of this size: of any shape, or round and leafy."""
_CLUMP_SPACINGS = 3.2
_BUSH_M2 = 0.9
_SCATTER_M = 2.5
_CROWN_M = 16.0
_VEHICLE_HEIGHT_M = 4.6
_VEHICLE_LENGTH_M = 25.0
_CAR_M = (3.5, 1.3, 1.1), (5.5, 2.3, 2.0)
"""The least and greatest length, width and height."""
_CAR_ROUGHNESS_M = 0.25
_SURE_CUT_M = 0.4
_SURE_LENGTH_M = 4.5
_SURE_AREA_M2 = 4.0
_OUTLINE_CELL_M = 0.5


def sort_hits(hits: Hits, layout: Layout, driver: Driver) -> tuple[Hits, Hits]:
    """The hits that end a view, and those on things so small that they hide only a moment of it.

    Neither has those on a wire, a stray return, a vehicle, or a crown over the road.
    """
    if len(hits):
        aside_m = np.abs(layout.track.locate(hits.place.real, hits.place.imag)[1])
        off_track = aside_m >= layout.rails_m / 2 + _SIDEWAYS_CLEAR_M
        hits = hits.take(off_track | (hits.height_m < STANDING_M))
    if not len(hits):
        return hits, hits
    from_middle_m = driver.approach.distance_m(hits.place, layout.road_width_m)
    stands, is_tall = hits.height_m >= STANDING_M, hits.height_m > _VEHICLE_HEIGHT_M
    on_road = stands & (from_middle_m < layout.road_width_m / 2)
    group = _groups(hits)
    count, length_m, width_m = _sizes(hits.place, group)
    spacing_m = np.median(hits.spacing_m)

    def share(chosen: Array) -> Array:
        return np.bincount(group, chosen) / count

    tall, height_m = share(is_tall), share(hits.height_m)
    vehicle = (
        (share(on_road) > 0.35) & (tall < 0.1) & (length_m < _VEHICLE_LENGTH_M) & (width_m < 6)
    )
    # On any other road a car is known by its shape: a smooth box of just that size.
    sizes = np.array([length_m, width_m, height_m]).T
    smooth = share((hits.height_m - height_m[group]) ** 2) < _CAR_ROUGHNESS_M**2
    vehicle |= smooth & ((sizes > _CAR_M[0]) & (sizes < _CAR_M[1])).all(axis=1)
    wire = (share(hits.is_thin) > 0.6) & (width_m < 0.3)
    # Traffic passes under what is over the road, and so under the rest of that one crown.
    crown = (share(is_tall & (from_middle_m < 1)) > 0) & (tall > 0.6) & (length_m < _CROWN_M)
    real = ~(vehicle | wire | crown | (share(on_road) > 0.7) | (count < 2))[group] & ~on_road
    # One return from something solid hides nothing for sure, but thin data shows a bush by a few.
    is_lone = (count < 2)[group] & stands & ~on_road & ~hits.is_thin
    small = (length_m <= _POST_M) & (width_m < 2 * CELL_M)
    small |= count * spacing_m**2 < _LEAST_M2
    if spacing_m > DENSE_SPACING_M and not driver.is_moving:
        # Thin data hardly hits a post, so a few returns may be all that shows of a bush.
        is_by_road = share(from_middle_m < layout.road_width_m) > 0
        small &= (count < np.where(is_by_road, _MAST_CELLS, 2)) | (length_m < _TRUNK_M)
    if driver.is_moving and (real & ~small[group] & (length_m < _SMALL_TREE_M[1])[group]).any():
        is_round = (width_m > 0.6 * length_m) & (length_m < _SMALL_TREE_M[1]) & ~smooth
        small |= (
            (is_round | (length_m < _SMALL_TREE_M[0]))
            & ((share(stands & ~hits.hangs) > 0.4) | (share(hits.height_m > SAPLING_M) == 0))
            & _is_alone(hits, group, real)
        )
    return hits.take(real & ~small[group]), hits.take(real & small[group] | is_lone)


def _is_alone(hits: Hits, group: Array, among: Array) -> Array:
    """By group: whether it stands clear of the others, and is not part of a row or a thicket."""
    alone = np.ones(group.max() + 1, bool)
    if among.any():
        clump = _groups(hits.take(among), _CLUMP_SPACINGS * np.median(hits.spacing_m))
        alone[group[among]] = (_sizes(hits.place[among], clump)[1] < _SMALL_TREE_M[-1])[clump]
    return alone


def first_bush_m(small: Hits, layout: Layout, driver: Driver) -> float:
    """The station of the first small things, off the road, that may be all that shows of foliage.

    A bush hides a train from a driver who waits; from one who moves, only a large crown does.
    """
    is_off_road = np.isinf(driver.approach.distance_m(small.place, layout.road_width_m))
    if not len(small := small.take(is_off_road & (small.hangs | (not driver.is_moving)))):
        return np.inf
    spacing_m = np.median(small.spacing_m)
    group = _groups(small, _SCATTER_M if driver.is_moving else _CLUMP_SPACINGS * spacing_m)
    count, length_m, width_m = _sizes(small.place, group)
    may_hide = (count * spacing_m**2 >= _BUSH_M2) & (count > 1) & (length_m > _TRUNK_M)
    if driver.is_moving:
        may_hide &= (length_m > _SMALL_TREE_M[0]) & (width_m > _TRUNK_M)
    elif spacing_m > DENSE_SPACING_M:  # Such data hardly hits a post, and a slim tree but once.
        may_hide |= np.bincount(group, small.height_m > SHRUB_M) == 0
    return float(small.station_m[may_hide[group]].min(initial=np.inf))


def longest_hidden_m(hits: Hits, within_m: float) -> float:
    """The longest stretch of track, up to a station, that things hide without a break."""
    hits = hits.take(hits.station_m < within_m)
    if not len(hits):
        return 0.0
    group = _groups(hits)
    start_m, end_m = np.full(group.max() + 1, np.inf), np.zeros(group.max() + 1)
    np.minimum.at(start_m, group, hits.station_m)
    np.maximum.at(end_m, group, np.minimum(hits.last_m, within_m))
    start_m, end_m = np.sort(start_m), np.maximum.accumulate(end_m[np.argsort(start_m)])
    after_break = np.r_[True, start_m[1:] > end_m[:-1] + 1]
    return float((end_m - np.maximum.accumulate(start_m * after_break)).max())


def surely_hidden_m(obstacles: Hits) -> float | None:
    """The station of the first obstacle that is too large and too high for any sensor to miss."""
    high = obstacles.take((obstacles.cut_m > _SURE_CUT_M) & np.isfinite(obstacles.station_m))
    if not len(high):
        return None
    group = _groups(high)
    count, length_m, _ = _sizes(high.place, group)
    spacing_m = np.median(high.spacing_m)
    sure = (length_m > _SURE_LENGTH_M) & (count * spacing_m**2 > _SURE_AREA_M2)
    return float(high.station_m[sure[group]].min()) if sure.any() else None


def _groups(hits: Hits, pitch_m: float | None = None) -> Array:
    """A number from 0 for each set of hits that touch."""
    pitch_m = pitch_m or np.clip(1.6 * np.median(hits.spacing_m), 0.8, 1.3)
    row, column = (np.floor(a / pitch_m).astype(int) for a in (hits.place.imag, hits.place.real))
    row, column = row - row.min(), column - column.min()
    mask = np.zeros((row.max() + 1, column.max() + 1), bool)
    mask[row, column] = True
    return ndimage.label(mask, np.ones((3, 3)))[0][row, column] - 1


def _sizes(place: Array, group: Array) -> tuple[Array, Array, Array]:
    """The count of each group, and the sides of the rectangle that has its spread."""
    count = np.bincount(group)

    def mean(values: Array) -> Array:
        return (np.bincount(group, values.real) + 1j * np.bincount(group, values.imag)) / count

    offset = place - mean(place)[group]
    total, unevenness = mean(np.abs(offset) ** 2).real, np.abs(mean(offset**2))
    return count, np.sqrt(6 * (total + unevenness)), np.sqrt(6 * np.abs(total - unevenness))


def outlines(hits: Hits) -> Iterator[Row]:
    """Rows of `obstructions`: the part of each obstacle that lies in a sight triangle."""
    if not len(hits):
        return
    group = _groups(hits)
    for members in np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1]):
        own = hits.take(members)
        is_bank = np.median(own.height_m) < 1.5 * STANDING_M
        cut_m = float(np.percentile(own.cut_m, 95))
        yield {
            "kind": "ground" if is_bank else "object",
            "height_m": max(float(np.percentile(own.height_m, 95)), cut_m),
            "cut_m": cut_m,
            "geometry": _outline(own.place),
        }


def _outline(place: Array) -> shapely.Polygon:
    if np.abs(place - place.mean()).max() < _SMALL_TREE_M[-1]:
        hull = shapely.multipoints(np.c_[place.real, place.imag]).convex_hull
        return hull.buffer(_OUTLINE_CELL_M / 2, quad_segs=1).simplify(0.2)
    row, column = (np.floor(a / _OUTLINE_CELL_M).astype(int) for a in (place.imag, place.real))
    south, west = row.min() - 3, column.min() - 3
    mask = np.zeros((row.max() - south + 4, column.max() - west + 4), np.uint8)
    mask[row - south, column - west] = 1
    # Grown until the cells of one group touch, and shrunk again as a shape.
    grown = ndimage.maximum_filter(mask, 5)
    to_map = Affine.scale(_OUTLINE_CELL_M) @ Affine.translation(west, south)
    shapes = [shape for shape, _ in features.shapes(grown, grown, transform=to_map)]
    whole = shapely.union_all([shapely.Polygon(shape["coordinates"][0]) for shape in shapes])
    if whole.convex_hull.area < 1.25 * whole.area:
        whole = whole.convex_hull
    shrunk = whole.simplify(0.4).buffer(-0.8, join_style="mitre")
    return next(
        shape
        for shape in (shrunk, whole, whole.convex_hull)
        if shape.geom_type == "Polygon" and not shape.is_empty
    )
