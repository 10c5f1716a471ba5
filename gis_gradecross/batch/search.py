"""A worker's search for the railway near one listed place."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely

from gis_gradecross.analysis.fitness import unfitness
from gis_gradecross.batch.surveys import BlockIndex, cells_of, joined, surveys_in
from gis_gradecross.core.settings import Settings
from gis_gradecross.screening.search import find_railway
from gis_gradecross.screening.track import MISPLACED_M, WITHOUT_SCAN, WITHOUT_TRACK, Outcome, unfit
from gis_gradecross.terrain.blocks import BlockId
from gis_gradecross.terrain.cells import Cells

_SQUARE_M = 4.0
_UNDER_M = 20.0
"""With no ground this near, the place itself was not scanned."""


def search_place(
    folder: Path,
    place: complex,
    reach_m: float,
    known_wkb: bytes | None,
    blocks: Mapping[BlockId, BlockIndex],
    settings: Settings,
) -> shapely.LineString | Outcome:
    """A track that is not yet known, or the outcome of a place where none is found."""
    surveys = {name: surveys_in(name, index) for name, index in blocks.items()}
    cells = Cells.join(
        [cells_of(joined(name, own), own, settings) for name, own in surveys.items()]
    )
    if line := find_railway(cells, place, reach_m, shapely.from_wkb(known_wkb)):
        return line
    at = cells.x + 1j * cells.y - place
    near = cells.take(cells.is_ground & (abs(at) < MISPLACED_M))
    if not (abs(at) < _UNDER_M).any() or not len(near):
        return WITHOUT_SCAN
    squares = np.unique(near.x // _SQUARE_M + 1j * (near.y // _SQUARE_M), return_inverse=True)[1]
    density_per_m2 = float(np.median(np.bincount(squares, near.count))) / _SQUARE_M**2
    cause = unfitness(near, density_per_m2, settings)
    return unfit(cause) if cause else WITHOUT_TRACK
