"""The ground around a supposed road, in that road's frame: `u` along it, `v` to its left."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.road.edges import roberts_cross
from gis_gradecross.terrain.corridor import Corridor, squashed, taps
from gis_gradecross.terrain.filters import binned, blurred, sampled
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.strip import STRIP_REACH_M, Strip

ROW_M = 1.0
COLUMN_M = 0.5
_WIDE = (-14, -10, -7, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 7, 10, 14)
_NEAR = (-8, -4, -2, -1, 0, 1, 2, 4, 8)
_FEW = (-5, -2, 0, 2, 5)


@dataclass(frozen=True)
class Patch:
    """Grids with a row for each `u` and a column for each `v`."""

    frame: Frame
    u: Array
    v: Array
    s: Array
    t: Array
    """Of each cell, in the track's frame."""
    height_m: Array
    """Above the bed's level."""
    seen: Array
    """0 where there is no ground nearby, up to 1."""
    features: Array
    """For the classifier of carriageway, along a third axis."""


def road_patch(
    site: Corridor, strip: Strip, frame: Frame, tracks_t: Array, reach_m: float, half_width_m: float
) -> Patch:
    """Grid the cells of a site along a frame whose `u` is 0 on the tracks."""
    u = np.arange(-reach_m, reach_m + 0.1, ROW_M)
    v = np.arange(-half_width_m, half_width_m + 0.1, COLUMN_M)
    shape = (len(u), len(v))
    s, t = (
        a.reshape(shape) for a in site.frame.locate(*np.reshape(frame.xy(u[:, None], v), (2, -1)))
    )
    along = site.following(frame)
    inside = (np.abs(along.s) < reach_m + 0.5) & (np.abs(along.t) < half_width_m + 0.25)
    z = (site.cells.z - strip.bed_level_m(site.s))[inside]
    along = along.take(inside)
    row, column = (along.s - u[0]) / ROW_M, (along.t - v[0]) / COLUMN_M
    means = along.local_means(row, column, shape)

    def grid(values: Array, along_m: float, across_m: float) -> Array:
        sigma = np.array([site.blur_m(along_m) / ROW_M, site.blur_m(across_m) / COLUMN_M])
        return means(values, sigma)

    def rest(heights: Array) -> Array:
        return z - sampled(heights, row, column)

    # On a slope, a mean of scattered points is noisy; a mean of their residuals is not.
    broad = grid(z, 1.5, 1.5)
    height_m = broad + grid(rest(broad), 0.8, 0.3)
    smooth = broad + grid(rest(broad), 2.0, 0.3)
    roughness = np.log(grid(np.minimum(np.abs(rest(height_m)), 0.12), 2.0, 0.4) + 0.002)
    bends = np.abs(ndimage.correlate1d(height_m, [-0.5, 0, 1, 0, -0.5], axis=0, mode="nearest"))
    waviness = np.log(ndimage.gaussian_filter1d(np.minimum(bends, 0.2), 2, axis=0) + 0.003)
    edges = np.log(roberts_cross(smooth) + 0.01)
    relief = np.log(grid(along.cells.top_dz.astype(np.float32), 1.5, 0.3) + 0.004)
    brightness = grid(along.cells.brightness.astype(np.float32), 1.5, 0.3)
    density = blurred(binned(row, column, shape, along.cells.count), (1.5, 1.5)) / ROW_M / COLUMN_M
    seen = np.minimum(blurred(binned(row, column, shape), (1.0, 1.5)) / 0.1, 1)

    outside_m = np.maximum(tracks_t[0] - t, t - tracks_t[-1])
    approach = (np.abs(v) <= 1) & (outside_m > 2.5) & (outside_m < 10)
    approach |= not approach.any()
    anomaly_m = strip.at(strip.anomaly_m, s, t) * (np.abs(t) < STRIP_REACH_M)
    context = [
        squashed(height_m, 0.2),
        squashed(np.gradient(smooth, ROW_M, axis=0), 0.05),
        squashed(np.abs(t), 3.0),
        np.clip(outside_m, 0, 25),
        np.log(np.clip(density, 0.1, 100)),
        seen,
        roughness,
        np.full(shape, site.raster_cell_m is not None),
        np.full(shape, brightness.any()),
    ]
    features = [
        squashed(taps(smooth, _WIDE) - smooth[..., None], 0.03),
        taps(roughness - np.median(roughness[approach]), _NEAR),
        taps(waviness, _NEAR),
        taps(edges, _FEW),
        taps(relief, _FEW),
        squashed(taps(brightness - np.median(brightness[approach]), _NEAR), 0.3),
        squashed(taps(brightness - np.median(brightness, axis=1, keepdims=True), _FEW), 0.3),
        squashed(taps(anomaly_m, _NEAR), 0.05),
        np.stack(context, axis=-1),
    ]
    return Patch(frame, u, v, s, t, height_m, seen, np.concatenate(features, -1, dtype=np.float32))
