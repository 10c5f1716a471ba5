import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gis_gradecross.core.settings import Settings
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.cells import ground_cells
from gis_gradecross.terrain.filters import extreme
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.mu import fill_gaps, mu_grid
from gis_gradecross.terrain.points import Points

SEEDS = st.integers(0, 10_000)


def block_of(x, y, z):
    nothing = np.zeros(len(x), np.uint8)
    ((block_id, keys),) = pack(
        Points(*map(np.asarray, (x, y, z)), nothing, nothing, nothing)
    ).items()
    return Block.of(block_id, [keys])


@given(SEEDS, st.sampled_from([0.25, 0.5, 1.0]))
def test_mu_is_numpys_linear_80th_percentile(seed, cell_m):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 3, (2, 400))
    z = rng.uniform(100, 104, 400).round(3)
    grid = mu_grid(block_of(x + 640_000, y - 128, z), cell_m, Settings())
    expected = np.full_like(grid, np.nan)
    for row, column in set(zip(y // cell_m, x // cell_m, strict=True)):
        inside = (y // cell_m == row) & (x // cell_m == column)
        expected[int(row), int(column)] = np.percentile(z[inside], 80)
    np.testing.assert_allclose(grid, expected, atol=1e-4)


def test_canopy_is_dropped_and_a_mast_is_kept():
    under_tree, mast, only_leaves = [0, 0.1, 7, 8, 9, 9.5], np.arange(0, 10.1, 0.5), [6, 7]
    z = np.r_[under_tree, mast, only_leaves].astype(float)
    x = np.repeat([0.2, 0.7, 1.2], [len(under_tree), len(mast), len(only_leaves)])
    grid = mu_grid(block_of(x, 0 * x + 0.2, z), 0.5, Settings())
    np.testing.assert_allclose(grid[0, :3], [0.08, 8.0, np.nan], atol=1e-4)


def test_a_stray_return_far_below_leaves_no_hole():
    x, y = np.random.default_rng(0).uniform(0, 10, (2, 8000))
    grid = mu_grid(
        block_of(x, y, np.where(np.hypot(x - 5, y - 5).argmin() == np.arange(8000), -9.0, 0)),
        0.5,
        Settings(),
    )
    np.testing.assert_array_equal(grid[:20, :20], 0)


def test_gaps_are_filled_only_within_reach():
    filled = fill_gaps(np.array([[1, np.nan, np.nan, np.nan, np.nan, np.nan, 2]]), 2)
    np.testing.assert_equal(filled, [[1, 1, 1, np.nan, 2, 2, 2]])


def test_a_car_is_not_ground_and_an_embankment_is():
    x, y = np.random.default_rng(0).uniform(1, 41, (2, 20_000))
    z = np.clip(3 - (np.abs(x - 10) - 1.75) / 1.5, 0, 3)
    car = (np.abs(x - 30) < 0.9) & (np.abs(y - 20) < 2.2)
    cells = ground_cells(block_of(x, y, z + 1.4 * car), Settings())
    roof = (cells.x > 25) & (cells.z > 1)
    assert roof.sum() > 15
    assert not cells.is_ground[roof].any()
    assert cells.is_ground[np.abs(cells.x - 10) < 1.5].all()


@given(SEEDS)
def test_cells_do_not_depend_on_the_order_of_points(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 4, (3, 500))
    first, second = (
        ground_cells(block_of(*p), Settings()) for p in (points, rng.permutation(points, axis=1))
    )
    np.testing.assert_equal(vars(first), vars(second))


@given(SEEDS, st.floats(150, 5000))
def test_a_frame_locates_its_own_points(seed, radius_m):
    rng = np.random.default_rng(seed)
    arc = (
        5e5 + 4e6j + radius_m * np.exp(1j * (rng.uniform(0, 7) + np.arange(0, 400, 0.5) / radius_m))
    )
    frame = Frame.along(arc.real, arc.imag)
    s, t = rng.uniform(-20, 420, 200), rng.uniform(-45, 45, 200)
    inner = (s > 2) & (s < 397)
    found = np.array(frame.locate(*frame.xy(s, t)))
    np.testing.assert_allclose(found[:, inner], np.array([s, t])[:, inner], atol=0.02)


def test_smoothing_does_not_cut_a_curve_short():
    arc = 300 * np.exp(1j * np.arange(0, 500) / 300)
    frame = Frame.along(arc.real, arc.imag, smoothing_m=10)
    assert np.abs(frame.vertices[40:-40]) == pytest.approx(300, abs=0.01)


@pytest.mark.parametrize("window", [3, 5, 9, 21])
def test_the_extremes_of_a_window_are_those_of_scipy(window):
    grid = np.random.default_rng(window).random((17, 40))
    assert (extreme(np.minimum, grid, window) == ndimage.minimum_filter(grid, window)).all()
    assert (extreme(np.maximum, grid, window) == ndimage.maximum_filter(grid, window)).all()


@pytest.mark.parametrize("reach", [1, 2.5, 4, 12])
def test_gaps_far_from_the_edges_are_filled_from_the_nearest_cell(reach):
    rng, grid = np.random.default_rng(0), np.full((60, 50), np.nan)
    grid[rng.integers(20, 40, 30), rng.integers(0, 20, 30)] = rng.random(30)
    distance, nearest = ndimage.distance_transform_edt(np.isnan(grid), return_indices=True)
    expected = np.where(distance <= reach, grid[tuple(nearest)], np.nan)
    np.testing.assert_array_equal(fill_gaps(grid, reach), expected)


@given(st.floats(0.5, 2.8), st.floats(0, 6.3))
def test_no_place_far_outside_a_sharp_corner_lies_on_the_curve(turn, heading):
    bearing = heading + np.clip((np.arange(220) - 110) / 7, 0, turn)
    frame = Frame(np.cumsum(np.exp(1j * bearing)))
    place = frame.vertices[115] + 80 * np.exp(2j * np.pi * np.arange(2000) / 2000)
    s, t = frame.locate(place.real, place.imag)
    apart_m = np.abs(place[:, None] - frame.vertices).min(axis=1)
    beside = (s > 0) & (s < frame.end_m)
    assert (np.abs(t) > 0.75 * apart_m - 1)[beside].all()


@given(st.lists(st.integers(0, 256), min_size=4, max_size=4))
def test_a_part_of_a_block_holds_the_points_of_its_cells(edges):
    x, y = np.c_[np.random.default_rng(0).uniform(0, 128, (2, 3000)), [0, 0], [127.9, 127.9]]
    block, (columns, rows) = block_of(x, y, x), np.sort(np.reshape(edges, (2, 2)))
    row, column = np.divmod(block.cell, 256)
    inside = (column >= columns[0]) & (column < columns[1]) & (row >= rows[0]) & (row < rows[1])
    assert block.within(columns, rows).keys.tolist() == block.keys[inside].tolist()
