import numpy as np
import pytest
from scipy import ndimage

from gis_gradecross.terrain.filters import sampled


@pytest.mark.parametrize("shape", [(1, 7), (9, 1), (40, 30)])
def test_sampling_agrees_with_scipy_on_the_grid_and_beyond_it(shape):
    rng = np.random.default_rng(0)
    grid, (row, column) = rng.random(shape), rng.uniform(-3, 45, (2, 500))
    expected = ndimage.map_coordinates(grid, [row, column], order=1, mode="nearest")
    assert sampled(grid, row, column) == pytest.approx(expected)
