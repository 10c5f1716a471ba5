"""Steps in height where two surveys meet, as when their heights are on different datums.

A step shows as a rise between two neighbouring cells that those on either side do not share. Unlike
a kerb or a bank it is the same all along a seam: the border of two scans, or a line of the map's
grid, where tiles were joined before they came to us.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gis_gradecross.core.limits import SEAM_STEP_M, STRIP_STEP_M
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.filters import binned

_LEAST_BORDER_M = 20
_LEAST_LINE_M = 50
_AGREEING = 0.85
_KERBS_APART_M = 25


@dataclass(frozen=True)
class Seam:
    """A step, and the places along it as x + iy."""

    step_m: float
    places: Array


def find_seams(cells: Cells) -> list[Seam]:
    """The steps in some ground cells."""
    if not len(cells):
        return []
    corner = complex(np.floor(cells.x.min()), np.floor(cells.y.min()))
    row, column = (cells.y - corner.imag).astype(np.intp), (cells.x - corner.real).astype(np.intp)
    shape = (row.max() + 1, column.max() + 1)
    count = binned(row, column, shape)
    height_m = binned(row, column, shape, cells.z - cells.z[0]) / np.where(count, count, np.nan)
    cell = np.full(shape, -1)
    cell.put(row * shape[1] + column, np.arange(len(cells)))
    seams, source = [], cells.source.take(cell) if np.ptp(cells.source) else None
    for turn, east in (np.asarray, 1), (np.transpose, 1j):
        heights, index = turn(height_m), turn(cell)
        rise_m = np.diff(heights)
        excess_m = rise_m[:, 1:-1] - (rise_m[:, :-2] + rise_m[:, 2:]) / 2
        steps = list(_along_grid(excess_m))
        if source is not None:
            steps += _between_scans(excess_m, index, turn(source), cells)
        for step_m, along, across in steps:
            places = (across + 2) * east + (along + 0.5) * 1j / east
            seams.append(Seam(abs(step_m), corner + places))
    return seams


def _between_scans(
    excess_m: Array, index: Array, source: Array, cells: Cells
) -> Iterator[tuple[float, Array, Array]]:
    """The grid `index` has a cell of each square metre, or -1, and `source` has its scan."""
    before, after, differ = index[:, 1:-2], index[:, 2:-1], source[:, 1:-2] != source[:, 2:-1]
    along, across = np.nonzero(differ & (before >= 0) & (after >= 0))
    sides = np.c_[before[along, across], after[along, across]]
    pairs = cells.source[sides]
    rise_m = excess_m[along, across] * np.where(pairs[:, 0] < pairs[:, 1], 1, -1)
    pairs.sort(axis=1)
    for pair in np.unique(pairs, axis=0):
        chosen = (pairs == pair).all(axis=1)
        known_m = rise_m[chosen & np.isfinite(rise_m)]
        if len(known_m) < _LEAST_BORDER_M:
            continue
        step_m = float(np.median(known_m))
        error_m = 2 * np.median(np.abs(known_m - step_m)) / np.sqrt(len(known_m))
        own = sides[chosen]
        overlap = len(own) > 2 * (np.ptp(along[chosen]) + np.ptp(across[chosen]))
        are_strips = overlap or np.mean(np.ptp(cells.strip[own], axis=1) > 0) > 0.5
        least_m = STRIP_STEP_M if are_strips and not cells.raster_cell_m[own].any() else SEAM_STEP_M
        if abs(step_m) > max(least_m, 4 * error_m):
            yield step_m, along[chosen], across[chosen]


def _along_grid(excess_m: Array) -> Iterator[tuple[float, Array, Array]]:
    """A step is sheer, which halves and reverses its excess in the columns beside it. And it stands
    alone, whereas a kerb or the edge of a platform faces another."""
    known = np.isfinite(excess_m).sum(axis=0)
    up, down = ((side * excess_m > STRIP_STEP_M / 4).sum(axis=0) for side in (1, -1))
    lines = np.flatnonzero((np.maximum(up, down) > 0.7 * known) & (known >= _LEAST_LINE_M))
    if not len(lines):
        return
    steps_m = np.zeros(len(known) + 1)
    steps_m[lines] = np.nanmedian(excess_m[:, lines], axis=0)
    for line in lines[np.abs(steps_m[lines]) > STRIP_STEP_M]:
        step_m, apart = float(steps_m[line]), np.abs(lines - line)
        is_sheer = (np.abs(steps_m[[line - 1, line + 1]] / step_m + 0.5) < 0.15).all()
        others_m = np.abs(steps_m[lines[(apart > 1) & (apart <= _KERBS_APART_M)]])
        agreeing = (np.abs(excess_m[:, line] - step_m) < abs(step_m) / 2).sum() / known[line]
        if is_sheer and agreeing > _AGREEING and (others_m < 0.4 * abs(step_m)).all():
            yield step_m, np.arange(len(excess_m)), np.full(len(excess_m), line)
