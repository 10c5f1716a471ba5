"""A terrain model, made from simulated ground points as a mapping agency would make it."""

from collections.abc import Iterator

import numpy as np

from gis_gradecross.arrays import Array
from gis_gradecross.simulate.sensors import SWATH_M, Survey
from gis_gradecross.terrain.points import Points
from gis_gradecross.terrain.raster import binned, local_mean


def cell_centres(survey: Survey) -> Iterator[Points]:
    """The model's cells, a few hundred metres of line at a time."""
    cell_m = survey.sensor.cell_m or 1.0
    chunks = list(survey.chunks())
    for n, (s, _) in enumerate(chunks):
        around = chunks[max(n - 1, 0) : n + 2]
        end_m = chunks[n + 1][0][0] if n + 1 < len(chunks) else s[-1]
        near = [points.take((at > s[0] - 5) & (at < end_m + 5)) for at, points in around]
        x, y, z = (np.concatenate([getattr(p, axis) for p in near]) for axis in "xyz")
        x, y, z = _gridded(x, y, z, cell_m, survey.sensor.density_per_m2)
        along, aside = survey.scene.line.frame.locate(x, y)
        z = _patched_under_bridges(survey, x, y, z, along, aside)
        nothing = np.zeros(len(z), np.uint8)
        inside = (along >= s[0]) & (along < end_m) & (np.abs(aside) < SWATH_M)
        yield Points(x, y, z, nothing, nothing, nothing).take(inside)


def _gridded(
    x: Array, y: Array, z: Array, cell_m: float, density_per_m2: float
) -> tuple[Array, Array, Array]:
    west, south = np.floor(x.min()), np.floor(y.min())
    fine_m = cell_m / 3
    row, column = (y - south) / fine_m - 0.5, (x - west) / fine_m - 0.5
    shape = (int(row.max()) + 3, int(column.max()) + 3)
    base = z.mean()
    radius_m = max(0.45 / np.sqrt(density_per_m2), 0.25 * cell_m)
    fine = local_mean(
        binned(row, column, shape, z - base), binned(row, column, shape), radius_m / fine_m
    )
    heights = fine[1::3, 1::3]
    row, column = np.indices(heights.shape).reshape(2, -1)
    return west + (column + 0.5) * cell_m, south + (row + 0.5) * cell_m, base + heights.ravel()


def _patched_under_bridges(
    survey: Survey, x: Array, y: Array, z: Array, s: Array, t: Array
) -> Array:
    """Where a deck was taken out, the ground beneath it is a smooth guess, and often too high."""
    line = survey.scene.line
    for site in survey.scene.sites:
        if site.kind != "overbridge" or not site.road or survey.keeps_decks:
            continue
        rng = np.random.default_rng([survey.scene.seed, 3, int(site.s)])
        u, v = site.road.frame.locate(x, y)
        under = (np.abs(v) < site.road.width_m / 2 + 1) & (np.abs(s - site.s) < 60)
        under &= z < line.level_m(s) + 1
        guess = line.level_m(s) + rng.uniform(-0.3, 0.3) + 0.12 * line.noise(u / 12, v / 40)
        z = np.where(under, z + min(rng.uniform(0.3, 1.5), 1) * (guess - z), z)
    return z
