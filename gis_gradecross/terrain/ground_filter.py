"""Which cells of a block are ground. A file's classes are a hint, which the shape must bear out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.terrain.blocks import BLOCK_CELLS, BLOCK_M, metre_of
from gis_gradecross.terrain.filters import extreme, without_pits
from gis_gradecross.terrain.points import Kind

_OPENINGS = ((3, 0.55), (5, 1.0), (9, 2.2), (21, 6.0))
"""Window in metres, and the height above which a thing narrower than that is not ground. An
embankment with 1:1.5 sides passes them all; cars, bushes and tree crowns do not."""
_PIT_M = 1.0
_COMPANY_REACH_M = 4
_COMPANY_HEIGHT_M = 0.5
_LEAST_COMPANY = 3
"""Square metres, its own included. Ground under trees has more at its height; a stray has not."""


def find_ground(cell: Array, z: Array, kind: Array) -> Array:
    """A progressive morphological filter on a one-metre grid."""
    metre = metre_of(cell)
    lowest = np.full((BLOCK_M, BLOCK_M), np.inf, np.float32)
    np.minimum.at(lowest.ravel(), metre, z := z.astype(np.float32))
    floor = without_pits(lowest) - _PIT_M
    # Left in, a few low strays would make all the ground around them look like a roof.
    pits = np.flatnonzero(lowest < floor)
    lowest.flat[pits[_is_alone(lowest, pits, lowest.flat[pits])]] = np.inf
    is_ground = (z >= floor.take(metre)) & (z <= _ceiling(lowest).take(metre))
    is_ground &= kind != Kind.OBJECT
    claimed = np.flatnonzero((kind == Kind.GROUND) & ~is_ground)
    is_ground[claimed] = ~_is_alone(lowest, metre[claimed], z[claimed])
    if (doubtful := kind == Kind.DOUBTFUL).any():
        is_ground &= ~doubtful | (
            _share_near(cell, doubtful) > _share_near(cell, kind == Kind.GROUND)
        )
    return is_ground


def _ceiling(lowest: Array) -> Array:
    ceiling = np.full_like(lowest, np.inf)
    for window, height_m in _OPENINGS:
        eroded = extreme(np.minimum, lowest, window)
        opened = extreme(np.maximum, np.where(np.isinf(eroded), -np.inf, eroded), window)
        ceiling = np.minimum(ceiling, opened + height_m)
    return ceiling


def _is_alone(lowest: Array, metre: Array, z: Array) -> Array:
    """Whether hardly anything near each of these places is at its height."""
    if not len(metre):
        return np.zeros(0, bool)
    padded = np.pad(lowest, _COMPANY_REACH_M, constant_values=np.inf)
    around = sliding_window_view(padded, (2 * _COMPANY_REACH_M + 1,) * 2)[np.divmod(metre, BLOCK_M)]
    return (abs(around - z[:, None, None]) < _COMPANY_HEIGHT_M).sum(axis=(1, 2)) < _LEAST_COMPANY


def _share_near(cell: Array, chosen: Array) -> Array:
    """For each cell, the share of those within a metre or so that are chosen."""
    grid = np.zeros((BLOCK_CELLS, BLOCK_CELLS), np.float32)
    grid.flat[cell[chosen]] = 1
    return ndimage.uniform_filter(grid, 7).flat[cell]
