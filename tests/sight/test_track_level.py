from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gis_gradecross.sight.columns import columns_of
from gis_gradecross.sight.scenery import Scenery
from gis_gradecross.sight.track_level import TrackLevel


@pytest.mark.parametrize(("grade", "rail_m"), [(0.0, 0.08), (0.02, 0.24), (-0.015, 0.15)])
def test_the_rails_follow_the_grade_at_the_level_of_the_road(flat, grade, rail_m):
    land = flat(half=(200, 20))
    land.z += grade * land.x
    land.top((80, -5, 100, 5), -4.0)  # Under a bridge.
    profile = np.array([-30.0, 30.0]), np.full(2, 100 + rail_m)
    block_at = land.block_at()
    scenery = Scenery(cache(lambda name: columns_of(block_at(name), bare=True)))
    s = np.linspace(-190, 190, 39)

    level = TrackLevel(replace(land.layout, profile=profile), scenery).level(s)

    assert level == pytest.approx(100 + rail_m + grade * s, abs=0.05)
