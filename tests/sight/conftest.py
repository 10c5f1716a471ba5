"""A level crossing on flat land: the track runs east, the road north, and they meet at 0."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from gis_gradecross.sight.columns import columns_of
from gis_gradecross.sight.layout import Layout
from gis_gradecross.sight.lines import sight_lines
from gis_gradecross.sight.masts import assets_at
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.scenery import Scenery
from gis_gradecross.sight.status import SightConditions
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.points import Points

ORIGIN = 500_031 + 4_000_057j


class Flat:
    """Returns from the air. `heading` turns the whole place on the map."""

    def __init__(self, density=6, half=(260, 50), heading=0.0, seed=0):
        self.rng, self.turn = np.random.default_rng(seed), np.exp(1j * heading)
        count = int(4 * half[0] * half[1] * density)
        self.x, self.y = (self.rng.uniform(-side, side, count) for side in half)
        self.z = self.rng.normal(0, 0.02, count)
        track = Frame(ORIGIN + np.arange(-400.0, 401) * self.turn, -400)
        road = Frame(ORIGIN + np.arange(-30.0, 31) * self.turn * 1j, -30)
        self.layout = Layout(ORIGIN, track, road, 6.0, 90.0, 1.5, 0.0, None)
        self.roads = [shapely.LineString([(0, -300), (0, 300)])]
        """Dark against the grass, wherever they run."""

    def inside(self, west, south, east, north):
        return (self.x > west) & (self.x < east) & (self.y > south) & (self.y < north)

    def top(self, box, height_m):
        self.z[self.inside(*box)] += height_m
        return self

    def foliage(self, box, bottom_m, top_m, opacity):
        stopped = self.inside(*box) & (self.rng.random(len(self.z)) < opacity)
        self.z[stopped] = self.rng.uniform(bottom_m, top_m, stopped.sum())
        return self

    def add(self, x, y, z):
        x, y, z = np.broadcast_arrays(x, y, z)
        self.x, self.y, self.z = np.r_[self.x, x], np.r_[self.y, y], np.r_[self.z, z]
        return self

    def without(self, box):
        kept = ~self.inside(*box)
        self.x, self.y, self.z = self.x[kept], self.y[kept], self.z[kept]
        return self

    def block_at(self, highest_m=np.inf):
        place, zeros = ORIGIN + (self.x + 1j * self.y) * self.turn, np.zeros(len(self.z), "u1")
        paved = shapely.contains_xy(shapely.MultiLineString(self.roads).buffer(3), self.x, self.y)
        intensity = np.where(paved, 40, 120) * self.rng.uniform(0.7, 1.3, len(paved))
        z = np.minimum(self.z, highest_m) + 100
        keys = pack(Points(place.real, place.imag, z, intensity.astype("u2"), zeros, zeros))
        return lambda name: Block.of(name, [keys[name]] if name in keys else [])

    def look(self, train_kmh=40, road_kmh=30, bare=False, as_surface=False, **conditions):
        """`lines` are by case, then by the signs of the driver's y and of the x looked towards."""
        block_at, terrain_at = self.block_at(), as_surface and self.block_at(highest_m=0.05)

        def columns_at(name):
            block = block_at(name)
            if as_surface:
                return columns_of(terrain_at(name), bare=True, surface=block, surface_cell_m=0.5)
            return columns_of(block, bare=bare)

        known = SightConditions(SightOptions(train_kmh, road_kmh), **conditions)
        rows = sight_lines(self.layout, Scenery(cache(columns_at)), known, bare_terrain=bare)
        keys = [(side, way) for side, way, _ in self.layout.quadrants()] * 2
        lines = {(r["case"], *key): r for r, key in zip(rows["sight_lines"], keys, strict=True)}
        return SimpleNamespace(
            lines=lines, obstructions=rows["obstructions"], approaches=rows["approaches"]
        )

    def assets(self):
        return assets_at(self.layout, self.block_at())


@pytest.fixture(scope="session")
def flat():
    return Flat
