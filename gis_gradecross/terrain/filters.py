"""Filters for grids, which work around their gaps."""

from collections.abc import Iterable
from functools import cache, partial

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array


def binned(row: Array, column: Array, shape: tuple[int, int], values: Array | None = None) -> Array:
    """Sum values, or count them, in the cells nearest to fractional indices."""
    return _summed(_nearest_cells(row, column, shape), shape, values)


def _nearest_cells(row: Array, column: Array, shape: tuple[int, int]) -> Array:
    """Flat indices; one past the last for what is off the grid."""
    row, column = np.rint(row).astype(np.intp), np.rint(column).astype(np.intp)
    # As unsigned, a negative index is huge.
    inside = (row.view(np.uintp) < shape[0]) & (column.view(np.uintp) < shape[1])
    return np.where(inside, row * shape[1] + column, shape[0] * shape[1])


def _summed(cell: Array, shape: tuple[int, int], values: Array | None) -> Array:
    return np.bincount(cell, values, shape[0] * shape[1] + 1)[:-1].reshape(shape).astype(np.float32)


class LocalMeans:
    """Gap-free grids of the weighted local mean of values at the same scattered places."""

    def __init__(self, row: Array, column: Array, shape: tuple[int, int], weights: Array) -> None:
        self._cell, self._shape, self._weights = _nearest_cells(row, column, shape), shape, weights
        self._weights_near = cache(partial(blurred, _summed(self._cell, shape, weights)))

    def __call__(self, values: Array, sigma_cells: Iterable[float]) -> Array:
        along, across = sigma_cells
        sums = blurred(_summed(self._cell, self._shape, values * self._weights), (along, across))
        return _mean_leaning_on_coarser(sums, self._weights_near((along, across)))


def blurred(grid: Array, sigma_cells: float | tuple[float, float]) -> Array:
    """Gaussian smoothing, with nothing beyond the edges."""
    return ndimage.gaussian_filter(grid, sigma_cells, mode="constant", truncate=2.5)


def extreme(of_two: np.ufunc, grid: Array, window: int) -> Array:
    """The least or greatest value in an odd square window. Five times as fast as SciPy."""
    (rows, columns), half = grid.shape, window // 2
    padded = np.empty((rows + window, columns + 2 * half), grid.dtype)
    inner = padded[:, half : half + columns]
    inner[:half], inner[half : half + rows], inner[half + rows :] = grid[0], grid, grid[-1]
    padded[:, :half], padded[:, half + columns :] = inner[:, :1], inner[:, -1:]
    flat, width, done = padded.ravel(), padded.shape[1], 1
    while done < window:
        step = min(done, window - done)
        for lag in step, step * width:
            flat = of_two(flat[:-lag], flat[lag:])
        done += step
    return flat[: rows * width].reshape(rows, width)[:, :columns]


def without_pits(lowest: Array) -> Array:
    """The lowest heights with each narrow pit raised to its rim. An empty cell is infinite."""
    known = np.where(np.isinf(lowest), -np.inf, lowest)
    return extreme(np.minimum, extreme(np.maximum, known, 3), 3)


def local_mean(sums: Array, weights: Array, sigma_cells: float | tuple[float, float]) -> Array:
    """The weighted mean near each cell. Across gaps it leans on ever coarser means."""
    return _mean_leaning_on_coarser(blurred(sums, sigma_cells), blurred(weights, sigma_cells))


def _mean_leaning_on_coarser(sums: Array, weights: Array) -> Array:
    lean = np.float32(0.004)
    rows, columns = sums.shape
    if weights.min() > 10 * lean or max(rows, columns) <= 2:
        return sums / np.maximum(weights, np.float32(1e-12))
    coarse = _mean_leaning_on_coarser(_halved(sums), _halved(weights))
    doubled = _doubled(_doubled(coarse.T).T)[:rows, :columns]
    shortfall = np.maximum(10 * lean - weights, 0) / 10
    return (sums + shortfall * doubled) / (weights + shortfall)


def _doubled(grid: Array) -> Array:
    """With twice the rows, each a third of the way to its neighbour."""
    step = np.diff(grid, axis=0) / 3
    doubled = grid.repeat(2, 0)
    doubled[1:-1:2] += step
    doubled[2::2] -= step
    return doubled


def _halved(grid: Array) -> Array:
    rows, columns = grid.shape
    even = np.zeros((rows + rows % 2, columns + columns % 2), grid.dtype)
    even[:rows, :columns] = grid
    return even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]


def sampled(grid: Array, row: Array, column: Array) -> Array:
    """Bilinear values at fractional indices, and the edge's beyond it. SciPy is slower."""
    rows, columns = grid.shape
    row, column = (
        np.clip(index, 0, length - 1, dtype=np.result_type(grid, np.float32))
        for index, length in ((row, rows), (column, columns))
    )
    return bilinear(grid, row, column)


def bilinear(grid: Array, row: Array, column: Array) -> Array:
    """The same, for indices that are known to lie on the grid."""
    below, left, columns, flat = np.floor(row), np.floor(column), grid.shape[1], grid.ravel()
    down, right = row - below, column - left
    node = below.astype(np.intp) * columns + left.astype(np.intp)
    low, next_low, high, next_high = (
        flat[min(jump, len(flat) - 1) :].take(node, mode="clip")
        for jump in (0, 1, columns, columns + 1)
    )
    low, high = low + right * (next_low - low), high + right * (next_high - high)
    return low + down * (high - low)


def peaks(values: Array, least: float, apart: float) -> Array:
    """Indices of the local maxima above `least`, highest first, no two closer than `apart`."""
    tops = np.flatnonzero((values > least) & (values == ndimage.maximum_filter1d(values, 3)))
    kept: list[int] = []
    for top in tops[np.argsort(-values[tops], kind="stable")]:
        if all(abs(top - other) >= apart for other in kept):
            kept.append(top)
    return np.array(kept, np.intp)
