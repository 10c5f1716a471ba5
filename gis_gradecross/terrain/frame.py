"""Coordinates that follow a curve: `s` along it, `t` square to it and positive to the left."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from gis_gradecross.core.types import Array

_GUESS_CELL_M = 6.0
_GUESS_STRIDE = 3
_FEW_PAIRS = 60_000


@dataclass(frozen=True)
class Frame:
    """A smooth curve with a vertex every metre. It runs on straight beyond its ends."""

    vertices: Array
    """Complex: x + iy."""
    start_m: float = 0.0
    """The `s` of the first vertex."""

    @classmethod
    def along(cls, x: Array, y: Array, *, smoothing_m: float = 0.0) -> "Frame":
        """The frame of a polyline, with its corners rounded over about `smoothing_m`."""
        vertices = _every_metre(x + 1j * y)
        if smoothing_m:
            pad = round(4 * smoothing_m)
            padded = np.pad(vertices - vertices[0], pad, mode="reflect", reflect_type="odd")
            once = ndimage.gaussian_filter1d(padded, smoothing_m)
            # Smoothing what was lost and adding it back keeps curves from being cut short.
            twice = once + ndimage.gaussian_filter1d(padded - once, smoothing_m)
            vertices = _every_metre(twice[pad:-pad] + vertices[0])
        return cls(vertices)

    @property
    def end_m(self) -> float:
        return self.start_m + len(self.vertices) - 1

    @cached_property
    def _directions(self) -> Array:
        steps = np.gradient(self.vertices)
        return steps / np.abs(steps)

    @cached_property
    def _curvatures(self) -> Array:
        turns = np.angle(self._directions[1:] / self._directions[:-1])
        return np.gradient(np.cumsum(np.append(0, turns)))

    @cached_property
    def _tree(self) -> KDTree:
        some = self.vertices[::_GUESS_STRIDE]
        return KDTree(np.c_[some.real, some.imag], balanced_tree=False)

    def _at(self, s: Array) -> tuple[Array, Array]:
        index = np.clip(s - self.start_m, 0, len(self.vertices) - 2).astype(np.intp)
        beyond = s - self.start_m - index
        place = self.vertices[index] + beyond * np.diff(self.vertices)[index]
        turn = np.clip(beyond, 0, 1) * np.diff(self._directions)[index]
        return place, self._directions[index] + turn

    def heading(self, s: Array | float) -> Array:
        """Radians anticlockwise from east."""
        return np.angle(self._at(np.asarray(s))[1])

    def xy(self, s: Array | float, t: Array | float) -> tuple[Array, Array]:
        """Map coordinates."""
        place, direction = self._at(np.asarray(s))
        point = place + 1j * direction * t
        return point.real, point.imag

    def locate(self, x: Array | float, y: Array | float) -> tuple[Array, Array]:
        """The `s` and `t` of map coordinates."""
        point = np.atleast_1d(x + 1j * y)
        index = self._nearby_vertex(point)
        conjugates = self._directions.conj()
        along = ((point - self.vertices[index]) * conjugates[index]).real
        index = np.clip(index + along + 0.5, 0, len(self.vertices) - 1).astype(np.intp)
        local = (point - self.vertices[index]) * conjugates[index]
        curvature = self._curvatures[index]
        far = np.flatnonzero(np.abs(local.real) > _GUESS_CELL_M)
        curvature[far] = 0
        # Far outside a sharp corner, the step may round it, to where the curve points at the place.
        far = far[(index[far] > 0) & (index[far] < len(self.vertices) - 1)]
        local[far] = 1j * np.copysign(np.abs(local[far]), local[far].imag)
        along = local.real / np.maximum(1 - curvature * local.imag, 0.3)
        return self.start_m + index + along, local.imag - curvature * along * local.real / 2

    def _nearby_vertex(self, point: Array) -> Array:
        """Search once for each coarse cell that holds points, not once for each point."""
        if len(point) * len(self.vertices) < _FEW_PAIRS:
            apart = point[:, None] - self.vertices[::_GUESS_STRIDE]
            return (apart.real**2 + apart.imag**2).argmin(axis=1) * _GUESS_STRIDE
        column = np.floor(point.real / _GUESS_CELL_M).astype(np.intp)
        row = np.floor(point.imag / _GUESS_CELL_M).astype(np.intp)
        west, south, rows = column.min(), row.min(), np.ptp(row) + 1
        label = (column - west) * rows + (row - south)
        nearest = np.bincount(label)
        used = np.flatnonzero(nearest)
        centres = (np.c_[used // rows + west, used % rows + south] + 0.5) * _GUESS_CELL_M
        nearest[used] = self._tree.query(centres)[1] * _GUESS_STRIDE
        return nearest[label]

    def line(self, start_m: float, end_m: float, step_m: float = 5.0) -> shapely.LineString:
        """A piece of the curve."""
        s = np.linspace(start_m, end_m, int(abs(end_m - start_m) / step_m) + 2)
        return shapely.LineString(np.column_stack(self.xy(s, 0.0)))


def _every_metre(points: Array) -> Array:
    length = np.r_[0, np.cumsum(np.abs(np.diff(points)))]
    s = np.arange(max(np.ceil(length[-1] - 1e-6), 1) + 1)
    last = points[-1] - points[np.searchsorted(length, length[-1]) - 1]
    overrun = np.maximum(s - length[-1], 0) * last / abs(last)
    return np.interp(s, length, points) + overrun
