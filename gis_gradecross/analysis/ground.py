"""Before any road is sought: where the track really is, and where its ground can be believed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from gis_gradecross.analysis.coverage import NO_DATA, Coverage, coverage_of
from gis_gradecross.analysis.height_unit import HeightUnit, check_units
from gis_gradecross.core.classifiers import Network
from gis_gradecross.core.limits import DETECTABLE_CELL_M, MAP_ERROR_M
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.corridor import CORRIDOR_M, Corridor
from gis_gradecross.terrain.seams import Seam, find_seams
from gis_gradecross.track.following import follow_rails, mapped_frame, rails_show
from gis_gradecross.track.recognition import Railway, recognise
from gis_gradecross.track.stretch import Stretch

_SEAM_M = 4.0
"""Ground this near to a step is left out. The gap is wider than any that a road's fit bridges."""


@dataclass(frozen=True)
class SurveyedGround:
    """The ground along the track that was found."""

    corridor: Corridor
    coverage: Coverage
    has_bed: Array
    """For each metre, whether a track bed or rails were seen, rather than inferred."""
    unit_odds: dict[int, Array]


def survey_ground(
    stretch: Stretch,
    cells: Cells,
    tracks: Network,
    units: Mapping[int, HeightUnit],
    reach_m: float = CORRIDOR_M,
) -> SurveyedGround | Reason:
    """Recognise and follow the track of a stretch, or say why there is nothing to follow."""
    is_usable = cells.is_ground & (cells.raster_cell_m <= DETECTABLE_CELL_M)
    if not len(usable := cells.take(is_usable)):
        return _why_none(cells)
    seams = find_seams(usable)
    usable = _without(usable, seams)
    railway: Railway | None = None
    given = Corridor.along(mapped_frame(stretch.line), usable, reach_m)
    if units or not stretch.driven:
        railway = recognise(
            stretch.line,
            given,
            0.0 if stretch.driven else MAP_ERROR_M,
            in_feet=any(unit.is_feet for unit in units.values()),
            vouched=_expected_crossings(stretch),
        )
    mapped = None if stretch.driven else railway
    if mapped and mapped.line is not stretch.line:
        given = Corridor.along(mapped_frame(mapped.line), usable, reach_m)
    corridor = follow_rails(given, tracks, driven=stretch.driven)
    if corridor is None:
        return _why_none(cells)
    odds, misread = check_units(corridor, railway, units) if railway else ({}, [])
    s = corridor.stations(1.0)
    is_railway, has_bed = None, np.ones(len(s), bool)
    if mapped:
        is_railway, has_bed = (
            mapped.along(corridor.frame, s, each) for each in (mapped.is_seen, mapped.shows)
        )
        if not has_bed.all():
            # A track that lies flush with the land may still show its rails.
            has_rails = rails_show(corridor, tracks, s)
            is_railway, has_bed = is_railway | has_rails, has_bed | has_rails
    coverage = coverage_of(corridor, cells.take(~is_usable), is_railway, seams, misread)
    return SurveyedGround(corridor, coverage, has_bed, odds)


def _expected_crossings(stretch: Stretch) -> list[shapely.Point]:
    met = shapely.get_coordinates(stretch.line & shapely.MultiLineString(list(stretch.roads)))
    return [*stretch.marked, *stretch.listed, *map(shapely.Point, met)]


def _why_none(cells: Cells) -> Reason:
    cell_m = cells.coarsest_raster_m or 0
    return Reason("track_too_coarse", {"cell_m": cell_m}) if cell_m > DETECTABLE_CELL_M else NO_DATA


def _without(cells: Cells, seams: list[Seam]) -> Cells:
    if not seams:
        return cells
    places = np.concatenate([seam.places for seam in seams])
    tree = KDTree(np.c_[places.real, places.imag])
    xy = np.c_[cells.x, cells.y]
    is_far = ((xy < tree.mins - _SEAM_M) | (xy > tree.maxes + _SEAM_M)).any(axis=1)
    is_far[~is_far] = np.isinf(tree.query(xy[~is_far], distance_upper_bound=_SEAM_M)[0])
    return cells.take(is_far)
