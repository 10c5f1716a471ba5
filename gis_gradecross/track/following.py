"""Finding tracks in cross-sections of the corridor, and following one."""

import numpy as np
import shapely
from scipy import ndimage

from gis_gradecross.core.classifiers import Network
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.corridor import Corridor, running_median, squashed, taps
from gis_gradecross.terrain.filters import LocalMeans
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.track.stretch import Stretch

SECTION_STEP_M = 8.0
BIN_M = 0.25
_SLAB_M = 4.0
_SLABS_PER_SECTION = 9
_CONTEXT_M = 6.0
RUN_ON_M = 20.0
_PLAIN_STATIONS = 25
_PLAIN_ODDS = 1.2


def section_features(corridor: Corridor, reach_m: float) -> tuple[Array, Array]:
    """Offsets within reach, and features for each of them at `stations(SECTION_STEP_M)`."""
    near = corridor.take(np.abs(corridor.t) < reach_m + _CONTEXT_M + 1)
    cells = near.cells
    offsets_m = np.arange(-reach_m - _CONTEXT_M, reach_m + _CONTEXT_M + 0.01, BIN_M)
    shape = (2 * len(near.stations(SECTION_STEP_M)) - 1, len(offsets_m))
    row = (near.s - near.frame.start_m) / _SLAB_M
    sigma = np.array([0.6, near.blur_m(0.13) / BIN_M])

    def means_at(t: Array) -> LocalMeans:
        return near.local_means(row, (t - offsets_m[0]) / BIN_M, shape)

    def section(values: Array, means: LocalMeans) -> Array:
        slabs = means(values, sigma)
        # The median passes over roads; the mean about it keeps a rail that few pulses hit.
        median = running_median(slabs, _SLABS_PER_SECTION)
        rest = ndimage.uniform_filter1d(np.clip(slabs - median, -0.08, 0.08), 7, axis=0)
        return (median + rest)[::2]

    height_m = cells.z - near.bed_level_m(near.s)
    ground = top = section(height_m, means := means_at(near.t))
    if cells.top_dz.any():
        turn = np.exp(-1j * near.frame.heading(near.stations(1.0))).astype(np.complex64)
        turn = turn.take((near.s - near.frame.start_m).astype(np.intp), mode="clip")
        top_t = near.t + cells.top_dy * turn.real + cells.top_dx * turn.imag
        top = section(height_m + cells.top_dz, means_at(top_t))
    brightness = np.zeros_like(ground)
    if cells.brightness.any():
        brightness = section(cells.brightness.astype(np.float32), means)
    inner = slice(round(_CONTEXT_M / BIN_M), -round(_CONTEXT_M / BIN_M))

    def relative(grid: Array, offsets: tuple[int, ...], reference: Array) -> Array:
        return taps(grid, offsets)[:, inner] - reference[:, inner, None]

    centre = ndimage.uniform_filter1d(ground, 5, axis=1)
    wide = (*range(-24, -10, 2), *range(-10, 11), *range(12, 25, 2))
    density = ndimage.uniform_filter1d(near.density_per_m2(SECTION_STEP_M, 4), 5)
    features = [
        squashed(relative(ground, wide, centre), 0.04),
        squashed(relative(top, tuple(range(-6, 7)), centre), 0.04),
        relative(brightness, tuple(range(-12, 13, 3)), brightness),
        sensor_features(density[:, None] + 0 * centre[:, inner], near.raster_cell_m),
    ]
    return offsets_m[inner], np.concatenate(features, axis=-1, dtype=np.float32)


def sensor_features(density_per_m2: Array, raster_cell_m: float | None) -> Array:
    """What a classifier needs to know of the data, to judge how much detail to expect."""
    is_raster = np.full_like(density_per_m2, raster_cell_m is not None)
    return np.stack([np.log(np.clip(density_per_m2, 0.3, 100)), is_raster], axis=-1)


def mapped_frame(line: shapely.LineString) -> Frame:
    """The frame of a centreline as given, run on so that a crossing at its end is whole."""
    frame = Frame.along(*shapely.get_coordinates(line).T, smoothing_m=8)
    x, y = frame.xy(np.arange(-RUN_ON_M, frame.end_m + RUN_ON_M), 0.0)
    return Frame(x + 1j * y)


def corridor_of(stretch: Stretch, cells: Cells, network: Network) -> Corridor | None:
    """The ground along the track nearest to a stretch's line, or None if next to none was seen."""
    return follow_rails(
        Corridor.along(mapped_frame(stretch.line), cells), network, driven=stretch.driven
    )


def follow_rails(corridor: Corridor, network: Network, *, driven: bool) -> Corridor | None:
    """The same, from the corridor of the line as it was given."""
    if (np.abs(corridor.t) < 6).sum() < 20:
        return None
    # A second look sees rails that the first one smeared.
    looks = [(1.5, 0.5)] if driven else [(7.0, 3.0), (3.5, 2.0)]
    near = corridor.take(np.abs(corridor.t) < sum(look[0] for look in looks) + _CONTEXT_M + 2)
    frame = corridor.frame
    for search_m, spread_m in looks:
        near = near if frame is near.frame else near.following(frame)
        offsets_m, features = section_features(near, search_m)
        evidence = np.clip(network(features), -4, 4)
        s = near.stations(SECTION_STEP_M)
        evidence[near.density_per_m2(SECTION_STEP_M, 6) == 0] = 0
        cost = 0.5 * (offsets_m / spread_m) ** 2 - evidence
        swerve = 0.5 * ((offsets_m[:, None] - offsets_m) / 0.2) ** 2
        t = ndimage.gaussian_filter1d(offsets_m[cheapest_path(cost, swerve)], 1.5, mode="nearest")
        frame = Frame.along(*frame.xy(s, t), smoothing_m=10)
    return corridor.following(frame)


def rails_show(corridor: Corridor, network: Network, s: Array) -> Array:
    """Whether rails were followed plainly around each of some places."""
    odds = np.clip(network(section_features(corridor, 0.5)[1]).max(axis=1), -4, 4)
    odds = ndimage.uniform_filter1d(odds, _PLAIN_STATIONS)
    return np.interp(s, corridor.stations(SECTION_STEP_M), odds) > _PLAIN_ODDS


def cheapest_path(cost: Array, change_cost: Array) -> Array:
    """The state at each step of a chain that has the least total cost (Viterbi's algorithm)."""
    total, came_from, states = cost[0], [], np.arange(cost.shape[1])
    for step_cost in cost[1:]:
        options = total + change_cost
        came_from.append(options.argmin(axis=1))
        total = options[states, came_from[-1]] + step_cost
    path = [int(total.argmin())]
    for previous in reversed(came_from):
        path.append(previous[path[-1]])
    return np.array(path[::-1])
