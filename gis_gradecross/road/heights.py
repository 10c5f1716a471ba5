"""The model of a road's heights, and its robust fit.

On the through road, height is a profile along it, plus a few shapes across it (cross-fall, crown,
twist) whose sizes are profiles too. Side roads and corners are a sheet that may bend any way. Each
flight strip has an offset. The priors on bending loosen where the data show a bend, so that noise
is smoothed away and a sharp crest is not.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from gis_gradecross.core.types import Array
from gis_gradecross.road.trace import Road
from gis_gradecross.terrain.cells import Cells

_KNOT_M = 0.5
_SHAPE_KNOT_M = 2.0
_SHAPE_SIZE_M = np.array([0.5, 0.1, 0.04, 0.03])
_SHAPE_BEND_M = np.array([0.02, 0.01, 0.003, 0.004])
_LEAST_BEND_M = 0.0015
_FIRST_BEND_M = 0.006
_SHEET_KNOT_M = 1.25
_SHEET_BEND_M = (0.003, 0.06)
"""The least, and the first."""
_CREASE_KNOTS = ((0.4, 1.0), (1.0, 0.4), (0.7, 0.7))
_FREE_M = 100.0
_STRIP_OFFSET_M = 0.05
_OUTLIER_SCALES_M = (0.4, 0.15, 0.0, 0.0, 0.0)
"""Each pass sets aside what lies farther from the last fit; 0 means a few times the noise."""
_DRAWS = 48


class Part(Protocol):
    """A part of the model, which is linear in its coefficients."""

    size: int
    bends: sparse.csr_array
    """Combinations of them that are expected to be small."""

    def basis(self, places: Array) -> sparse.csr_array:
        """The height at each x + iy, for each coefficient."""

    def likely_m(self, bends_m: Array | None) -> Array:
        """The size to expect of each of `bends`, at first or given what the last fit made of it."""


class Ribbon:
    """The through road."""

    def __init__(self, road: Road, width_m: float) -> None:
        self._frame, self._half_m, self._shear = road.frame, width_m / 2, 1 / np.tan(road.angle)
        self._reach_m = np.ceil((road.reach_m + abs(self._shear) * self._half_m) / 2 + 1) * 2
        self._knots = round(2 * self._reach_m / _KNOT_M) + 1
        self._shape_knots = round(2 * self._reach_m / _SHAPE_KNOT_M) + 1
        self.size = self._knots + len(_SHAPE_SIZE_M) * self._shape_knots
        rails_m = (np.ptp(road.tracks_t) / 2 + 0.75) / np.sin(road.angle)
        from_rails_m = np.abs(np.linspace(-1, 1, self._knots)[1:-1]) * self._reach_m - rails_m
        self._near_rails = np.exp(-np.maximum(from_rails_m - 2, 0) / 4)
        shape = sparse.vstack([_second(self._shape_knots), sparse.eye_array(self._shape_knots)])
        blocks = [_second(self._knots), *[shape] * len(_SHAPE_SIZE_M)]
        self.bends = sparse.csr_array(sparse.block_diag(blocks))
        # A skewed, wide road twists more, as its grade turns from the track's line to its own.
        growth = self._half_m / 4 * (1 + abs(self._shear))
        sizes_m = np.c_[_SHAPE_BEND_M, _SHAPE_SIZE_M * np.sqrt(10)] * growth
        self._shapes_m = sizes_m.repeat([self._shape_knots - 2, self._shape_knots], axis=1).ravel()

    def basis(self, places: Array) -> sparse.csr_array:
        """Breaks of grade run parallel to the rails, so the profiles are sheared to match."""
        u, v = self._frame.locate(places.real, places.imag)
        along_m = np.clip(u + v * self._shear + self._reach_m, 0, 2 * self._reach_m - 1e-6)
        across = v / self._half_m
        q = np.clip(across, -1, 1)
        shapes = [across, q**2 - 1 / 3, np.abs(q) - q**2 - 1 / 6, q**3 - 0.6 * q]
        starts = self._knots + self._shape_knots * np.arange(len(shapes))
        terms = [(a, _SHAPE_KNOT_M, b) for a, b in zip(starts, shapes, strict=True)]
        columns, values = [], []
        for start, knot_m, shape in [(0, _KNOT_M, 1.0), *terms]:
            past, knot = np.modf(along_m / knot_m)
            columns += [start + knot, start + knot + 1]
            values += [(1 - past) * shape, past * shape]
        return _rows(np.array(values), np.array(columns), self.size)

    def likely_m(self, bends_m: Array | None) -> Array:
        profile_m = _FIRST_BEND_M * (0.5 + 1.5 * self._near_rails)
        if bends_m is not None:
            seen_m = np.abs(ndimage.gaussian_filter1d(bends_m[: self._knots - 2], 1.2))
            profile_m = _LEAST_BEND_M * (1 + 2 * self._near_rails) + 1.5 * seen_m
        return np.r_[profile_m, self._shapes_m]


class Sheet:
    """A thin plate under some places, with its knots in rows that run in a direction."""

    def __init__(self, places: Array, direction: complex) -> None:
        self._step = direction * _SHEET_KNOT_M
        local = (places - places[0]) / self._step
        self._origin = places[0] + self._step * complex(local.real.min() - 3, local.imag.min() - 3)
        row, column = self._indices(places)
        used = np.zeros((int(row.max()) + 5, int(column.max()) + 5), bool)
        used[np.rint(row).astype(int), np.rint(column).astype(int)] = True
        used = ndimage.maximum_filter(used, 3)
        self.size = int(used.sum())
        self._knot = np.where(used, used.cumsum().reshape(used.shape) - 1, -1)
        stencils = [
            ([(0, 0), (1, 0), (2, 0)], [1, -2, 1]),
            ([(0, 0), (0, 1), (0, 2)], [1, -2, 1]),
            ([(0, 0), (0, 1), (1, 0), (1, 1)], np.sqrt(2) * np.array([1, -1, -1, 1])),
        ]
        blocks, self._fits = [], []
        for offsets, weights in stencils:
            knots = np.array([np.roll(self._knot, (-a, -b), (0, 1)) for a, b in offsets])
            self._fits.append((knots >= 0).all(axis=0))
            knots = knots[:, self._fits[-1]]
            blocks.append(_rows(np.outer(weights, np.ones(knots.shape[1])), knots, self.size))
        self.bends = sparse.csr_array(sparse.vstack(blocks))

    def _indices(self, places: Array) -> tuple[Array, Array]:
        local = (places - self._origin) / self._step
        return local.real, local.imag

    def basis(self, places: Array) -> sparse.csr_array:
        """Bilinear; nothing where there are no knots."""
        (down, row), (right, column) = (
            np.modf(np.clip(index, 0, length - 1.001))
            for index, length in zip(self._indices(places), self._knot.shape, strict=True)
        )
        a, b = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]
        knots = self._knot[row.astype(int) + a, column.astype(int) + b]
        values = np.abs(1 - a - down) * np.abs(1 - b - right) * (knots >= 0)
        return _rows(values, np.maximum(knots, 0), self.size)

    def likely_m(self, bends_m: Array | None) -> Array:
        if bends_m is None:
            return np.full(self.bends.shape[0], _SHEET_BEND_M[1])
        fits = np.array(self._fits)
        grids_m = np.zeros(fits.shape)
        grids_m[fits] = bends_m
        # A crease runs square to the way in which it bends, and is told from noise by its length.
        creases_m = list(map(ndimage.gaussian_filter, grids_m, _CREASE_KNOTS))
        return _SHEET_BEND_M[0] + 4 * np.abs(creases_m)[fits]


def fit_heights(
    parts: Sequence[Part], basis: sparse.csr_array, cells: Cells, z: Array
) -> tuple[Array, Array, Array]:
    """The parts' coefficients, draws of their errors as columns, and which cells are road."""
    strips, strip = np.unique(cells.strip, return_inverse=True)
    design = sparse.hstack([basis, _rows(np.ones((1, len(z))), strip[None], len(strips))], "csr")
    bends = sparse.block_diag([*(part.bends for part in parts), sparse.eye_array(len(strips))])
    rows = sparse.vstack([design, bends, sparse.eye_array(design.shape[1])], "csr")
    columns = rows.T.tocsr()
    fixed_m = np.r_[np.full(len(strips), _STRIP_OFFSET_M), np.full(design.shape[1], _FREE_M)]
    ends = np.cumsum([part.size for part in parts])
    # A cell's median improves with its count, until only the road's own texture is left.
    worth = 1 / (0.1 + 0.9 / cells.count**0.9)
    first_m = np.concatenate([part.likely_m(None) for part in parts])
    likely_m, noise_m, trust = first_m, 0.4, np.ones(len(z))
    for scale_m in (*_OUTLIER_SCALES_M, None):
        weight = np.r_[trust * worth / noise_m**2, likely_m**-2.0, fixed_m**-2.0]
        weighted = sparse.csr_array(
            (columns.data * weight[columns.indices], columns.indices, columns.indptr), columns.shape
        )
        factor = splu(
            (weighted @ rows).tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
        )
        solution = factor.solve(weighted @ np.pad(z, (0, len(weight) - len(z))))
        if scale_m is None:
            break
        residual_m = z - design @ solution
        noise_m = max(
            1.55 * float(np.median(np.abs(residual_m * np.sqrt(worth))[trust > 0.1])), 0.004
        )
        limit_m = np.maximum(5 * noise_m / np.sqrt(worth), max(2 * scale_m, 0.06))
        trust = np.clip(1 - (residual_m / limit_m) ** 2, 1e-3, 1) ** 2
        if not scale_m:
            each = zip(parts, np.split(solution, ends), strict=False)
            likely_m = np.concatenate([part.likely_m(part.bends @ own) for part, own in each])
    # Solving again for nothing but noise, in the data and in the priors, draws from the posterior.
    noise = np.random.default_rng(0).standard_normal((len(weight), _DRAWS), np.float32)
    draws = factor.solve(columns @ (noise * np.sqrt(weight)[:, None]))
    return solution[: ends[-1]], draws[: ends[-1]], trust > 0.1


def _second(knots: int) -> sparse.dia_array:
    return sparse.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(knots - 2, knots))


def _rows(values: Array, columns: Array, size: int) -> sparse.csr_array:
    """A matrix with a row for each column of its entries."""
    count, rows = values.shape
    parts = values.ravel("F"), columns.ravel("F").astype(np.intp), np.arange(rows + 1) * count
    return sparse.csr_array(parts, shape=(rows, size))
