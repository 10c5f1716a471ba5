"""How the ground around a sighted road looks, as features for the classifier of paving.

Each place is compared with the road next to the rails, and is looked at across its own grain: the
direction in which its kerbs, verges and markings run.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.road.patch import COLUMN_M, ROW_M
from gis_gradecross.road.trace import Trace
from gis_gradecross.terrain.corridor import Corridor, squashed
from gis_gradecross.terrain.filters import binned, blurred, sampled
from gis_gradecross.terrain.strip import STRIP_REACH_M, Strip

_FINE_M = 0.5
"""Ground is gridded at this size, and classified at every second node."""
_HEIGHT_TAPS_M = np.array([-8, -6, -4.5, -3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5, 4.5, 6, 8])
_TEXTURE_TAPS_M = np.array([-7, -4, -2, -1, 0, 1, 2, 4, 7])
_ALONG_TAPS_M = np.array([-4.0, -2, 0, 2, 4])
_MARGIN = 20
"""In fine cells: more than the farthest tap."""


@dataclass(frozen=True)
class Sighting:
    """A first guess at a road where it crosses the tracks."""

    place: complex
    direction: complex
    """Of length 1, towards the track's left."""
    angle: float
    """From the track's direction to that, 0 to π."""
    width_m: float
    tracks_t: Array
    trace: Trace | None = None
    """A first trace of it, if one succeeded. That knew which way the road runs, which counts for
    much where the data say little, but it takes footways for road."""


@dataclass(frozen=True)
class Appearance:
    """Grids with a node every metre about a sighting: rows along its road, columns to its left."""

    places: Array
    features: Array
    of_shape: Array
    """By feature: it owes nothing to brightness."""
    height_m: Array
    """Above the bed's level."""
    seen: Array
    """0 where there is no ground nearby, up to 1."""
    from_track_m: Array
    """From the centre of the nearer outer track; negative between the two."""
    on_road: Array
    """The nodes of the sighted road that lie next to the track."""


def appearance_of(ground: Corridor, strip: Strip, sighting: Sighting, reach_m: float) -> Appearance:
    """Of the ground within `reach_m` of a sighting."""
    steps = np.arange(-np.ceil(reach_m), np.ceil(reach_m) + 1)
    v = np.broadcast_to(steps, (len(steps), len(steps)))
    places = sighting.place + sighting.direction * (steps[:, None] + 1j * v)
    s, t = (
        a.reshape(v.shape) for a in ground.frame.locate(places.real.ravel(), places.imag.ravel())
    )
    from_track_m = np.maximum(sighting.tracks_t[0] - t, t - sighting.tracks_t[-1])
    fine = _FineGrids.of(ground, strip, sighting, steps[-1])
    density = fine.density_per_m2[::2, ::2]
    seen = np.minimum(density / 0.2, 1)

    band = (np.abs(v) <= max(sighting.width_m / 2 - 1, 1)) & (from_track_m < 10)
    on_road = band & (from_track_m > 2.5) & (seen > 0.5)
    on_road, land = on_road if on_road.any() else band, (seen > 0.5) & (from_track_m > 5)
    textures = fine.roughness, fine.waviness, fine.brightness
    of_road, of_land = (
        np.array([np.median(grid[::2, ::2][chosen | ~chosen.any()]) for grid in textures])
        for chosen in (on_road, land)
    )
    roughness, waviness, brightness = (a - b for a, b in zip(textures, of_road, strict=True))

    across, grain = _grain(fine.height_m, fine.brightness)
    across = np.where(across.imag * v < 0, -across, across)  # Away from the road, if it can be.
    heights_m = _taps(fine.height_m, across, _HEIGHT_TAPS_M, _ALONG_TAPS_M)
    grades = np.diff(heights_m) / np.diff(_HEIGHT_TAPS_M).astype(np.float32)
    behind_m, here_m, ahead_m = np.moveaxis(
        _taps(fine.height_m, 1j * across, np.array([-3, 0, 3]), np.array([-1, 0, 1])), -1, 0
    )
    own = [
        squashed(np.abs(ahead_m - behind_m) / 6, 0.03),
        squashed(np.abs(ahead_m + behind_m - 2 * here_m), 0.02),
        squashed(np.hypot(*np.gradient(fine.height_m, _FINE_M))[::2, ::2], 0.03),
        roughness[::2, ::2],
        waviness[::2, ::2],
        squashed(brightness[::2, ::2], 0.2),
        squashed(np.abs(brightness[::2, ::2]), 0.2),
        np.log(fine.relief_m[::2, ::2] + 0.004),
        np.log(grain + 0.01),
        np.abs(across.imag),
        squashed(here_m, 0.5),
        squashed(strip.at(strip.anomaly_m, s, t) * (np.abs(t) < STRIP_REACH_M / 3), 0.05),
        np.clip(from_track_m, 0, 8),
        np.log(np.clip(density, 0.1, 100)),
        *_traced(sighting.trace, places),
    ]
    of_site = [
        *of_road[:2],
        *squashed(of_land - of_road, 0.3),
        ground.raster_cell_m is not None,
        fine.brightness.any(),
    ]
    along_m = _ALONG_TAPS_M[1:-1]
    features = [
        squashed(grades, 0.02),
        squashed(np.diff(grades), 0.015),
        _taps(roughness, across, _TEXTURE_TAPS_M, along_m),
        _taps(waviness, across, _TEXTURE_TAPS_M, along_m),
        squashed(_taps(brightness, across, _TEXTURE_TAPS_M, along_m), 0.2),
        np.stack(own, axis=-1),
        np.broadcast_to(np.array(of_site), (*v.shape, len(of_site))),
    ]
    joined = np.concatenate(features, -1, dtype=np.float32)
    # Those that a scan without intensity gives as 0: its taps, and two each of the rest.
    of_shape = [np.ones(each.shape[-1], bool) for each in features]
    of_shape[-3][:] = of_shape[-2][[5, 6]] = of_shape[-1][[4, 6]] = False
    return Appearance(places, joined, np.concatenate(of_shape), here_m, seen, from_track_m, on_road)


@dataclass(frozen=True)
class _FineGrids:
    height_m: Array
    """Above the bed's level."""
    roughness: Array
    """Log of the scatter of the ground about `height_m`."""
    waviness: Array
    """Log of the size of its bumps, a few metres long."""
    brightness: Array
    relief_m: Array
    density_per_m2: Array

    @classmethod
    def of(cls, ground: Corridor, strip: Strip, sighting: Sighting, reach_m: float) -> "_FineGrids":
        local = (ground.cells.x + 1j * ground.cells.y - sighting.place) / sighting.direction
        inside = np.maximum(np.abs(local.real), np.abs(local.imag)) < reach_m
        ground, local = ground.take(inside), local[inside]
        row, column = (local.real + reach_m) / _FINE_M, (local.imag + reach_m) / _FINE_M
        shape = (round(2 * reach_m / _FINE_M) + 1,) * 2
        means = ground.local_means(row, column, shape)

        def grid(values: Array, sigma_m: float) -> Array:
            if not values.any():
                return np.zeros(shape, np.float32)
            sigma = np.full(2, ground.blur_m(sigma_m) / _FINE_M)
            return means(values.astype(np.float32), sigma)

        z = ground.cells.z - strip.bed_level_m(ground.s)
        # On a slope, a mean of scattered points is noisy; a mean of their residuals is not.
        broad_m = grid(z, 1.5)
        height_m = broad_m + grid(z - sampled(broad_m, row, column), 0.5)
        scatter_m = np.minimum(np.abs(z - sampled(height_m, row, column)), 0.12)
        bumps_m = np.minimum(np.abs(height_m - ndimage.gaussian_filter(height_m, 2.5)), 0.1)
        return cls(
            height_m,
            np.log(grid(scatter_m, 0.8) + 0.001),
            np.log(ndimage.gaussian_filter(bumps_m, 1.5) + 0.001),
            grid(ground.cells.brightness, 0.45),
            grid(ground.cells.top_dz, 0.6),
            blurred(binned(row, column, shape, ground.cells.count), 2.0) / _FINE_M**2,
        )


def _traced(trace: Trace | None, places: Array) -> Array:
    """Whether the first trace looked at each place, its log-odds there, and the way to its edge."""
    if trace is None:
        return np.zeros((3, *places.shape))
    patch, road = trace.patch, trace.road
    u, v = patch.frame.locate(places.real.ravel(), places.imag.ravel())
    looked = (np.abs(u) <= patch.u[-1]) & (np.abs(v) <= patch.v[-1])
    odds = sampled(trace.odds, (u - patch.u[0]) / ROW_M, (v - patch.v[0]) / COLUMN_M)
    aside_m = np.abs(road.frame.locate(places.real.ravel(), places.imag.ravel())[1])
    inside = np.clip(squashed(road.width_m / 2 - aside_m, 0.5), -3, 3)
    return (looked * np.array([looked, odds, inside])).reshape(3, *places.shape)


def _grain(height_m: Array, brightness: Array) -> tuple[Array, Array]:
    """The direction across the lines in the ground, as row + i column, and their strength."""
    doubled = np.zeros(height_m[::2, ::2].shape, np.complex64)
    detail_m = height_m - ndimage.uniform_filter(height_m, 9)
    for grid, faint in ((detail_m, 0.02), (brightness, 0.2)):
        down, right = np.gradient(ndimage.uniform_filter(grid, 3)[::2, ::2] / faint)
        # Squaring makes opposite edges agree. A ditch must not outvote a kerb by much.
        doubled += (down + 1j * right) ** 2 / (1 + np.hypot(down, right)) ** 1.5
    doubled = ndimage.gaussian_filter(doubled, 3.0)
    return np.exp(0.5j * np.angle(doubled)), np.abs(doubled)


def _taps(grid: Array, across: Array, across_m: Array, along_m: Array) -> Array:
    """A fine grid at distances across the grain from each node, averaged along it."""
    padded = np.pad(grid, _MARGIN, mode="edge").astype(np.float32)
    turns = 64
    ways = np.exp(2j * np.pi * np.arange(turns) / turns)[:, None, None]
    offsets = np.round(ways * (across_m + 1j * along_m[:, None]) / _FINE_M)
    jumps = (offsets.real * len(padded) + offsets.imag).astype(np.intp)
    way = np.rint(np.angle(across) / (2 * np.pi) * turns).astype(np.intp) % turns
    nodes = np.arange(0, len(grid), 2) + _MARGIN
    home = (nodes[:, None] * len(padded) + nodes)[..., None]
    total = sum(padded.take(home + jumps[:, n][way]) for n in range(len(along_m)))
    return np.asarray(total) / len(along_m)
