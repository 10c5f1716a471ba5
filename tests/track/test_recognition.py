from dataclasses import replace

import numpy as np
import pytest
import shapely

from gis_gradecross.core.settings import Settings
from gis_gradecross.core.units import FOOT_M
from gis_gradecross.simulation import lookalikes
from gis_gradecross.simulation.scene import random_scene
from gis_gradecross.simulation.sensors import Sensor
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.cells import Cells, ground_cells
from gis_gradecross.terrain.points import Points
from gis_gradecross.track.recognition import recognise
from gis_gradecross.training.lines import simulated_cells

LENGTH_M = 400
SCENE = random_scene(21, LENGTH_M, spacing_m=400, kinds=["crossing"], tracks=1)


def scanned(shape=None, railway_to_m=LENGTH_M, scale=1.0):
    """A straight track along y = 0. Beyond `railway_to_m` there is only open land."""
    rng = np.random.default_rng(1)
    s, t = rng.uniform((0, -45), (LENGTH_M, 65), (int(LENGTH_M * 110 * 1.2), 2)).T
    ground = SCENE.line.surface(s, t + 150 * (s > railway_to_m))
    if shape:
        shape(rng, ground, t)
    nothing = np.zeros(len(s), np.uint8)
    z = (ground.z + rng.normal(0, 0.025, len(s))) * scale
    keys = pack(Points(s, t, z, nothing, nothing + 1, nothing))
    return Cells.join([ground_cells(Block.of(name, [keys[name]]), Settings()) for name in keys])


def line_at(y_m):
    return shapely.LineString([(0, y_m), (LENGTH_M, y_m)])


@pytest.fixture(scope="module")
def plain():
    return scanned()


def test_a_line_that_is_on_its_track_is_left_alone(plain):
    railway = recognise(line := line_at(2), plain)
    assert railway.line is line
    assert railway.is_seen.all()
    assert railway.score > 2


@pytest.mark.parametrize("ends_m", [(12, 12), (-24, -24), (25, 25), (20, -5)])
def test_a_misplaced_line_finds_its_track(plain, ends_m):
    railway = recognise(shapely.LineString([(0, ends_m[0]), (LENGTH_M, ends_m[1])]), plain)
    assert railway.is_seen.all()
    assert np.abs(shapely.get_coordinates(railway.line)[:, 1]).max() < 2.5


def test_a_track_beyond_reach_is_not_taken(plain):
    railway = recognise(line_at(40), plain)
    assert not railway.is_seen.any()
    assert railway.score < -2


@pytest.mark.parametrize("beside", ["road", "dyke", "ditch"])
def test_a_line_drawn_on_something_beside_the_railway_finds_the_railway(beside):
    def shape(rng, ground, t):
        before = replace(ground)
        if beside == "road":
            lookalikes.lay_road(rng, ground, t - 20, SCENE.line.noise, 3.0)
        else:
            lay = lookalikes.lay_dyke if beside == "dyke" else lookalikes.dig_ditch
            lay(rng, ground, t - 20, SCENE.line.noise)
        ground.z = np.where(t < 8, before.z, ground.z)

    railway = recognise(line_at(20), scanned(shape))
    assert railway.is_seen.all()
    assert np.abs(railway.places.imag).max() < 2.5


def test_the_railway_ends_where_it_does():
    railway = recognise(line_at(0), scanned(railway_to_m=200))
    assert railway.places.real[railway.is_seen].max() == pytest.approx(200, abs=25)
    assert railway.is_seen[railway.places.real < 175].all()


def test_a_listed_crossing_vouches_for_a_street_but_not_for_a_field():
    def street(rng, ground, t):
        gardens_m = 0.15 + 0.06 * SCENE.line.noise(ground.s / 6, t / 6)
        ground.z = 100 + 0.004 * ground.s + np.where(abs(t) < 5, 0.1 - 0.02 * abs(t), gardens_m)

    def field(rng, ground, t):
        ground.z = 100 + 0.02 * SCENE.line.noise(ground.s / 20, t / 20)

    listed = [shapely.Point(200, 5)]
    paved, level = (scanned(shape, railway_to_m=0) for shape in (street, field))
    assert not recognise(line_at(0), paved).is_seen.any()
    assert recognise(line_at(0), paved, vouched=listed).is_seen[15:40].all()
    assert not recognise(line_at(0), level, vouched=listed).is_seen.any()


def test_the_bed_shows_the_unit_of_height(plain):
    true = recognise(line_at(0), plain)
    assert max(np.nanmean(true.too_tall), np.nanmean(true.too_flat)) < -3
    assert np.nanmean(recognise(line_at(0), scanned(scale=1 / FOOT_M)).too_tall) > 3
    assert np.nanmean(recognise(line_at(0), scanned(scale=FOOT_M), in_feet=True).too_flat) > 0


def test_no_ground_is_no_railway(plain):
    assert not recognise(line_at(500), plain).is_seen.any()


def test_a_line_beside_a_double_track_is_not_moved_from_one_to_the_other():
    scene = random_scene(611, 560, spacing_m=140, kinds=["crossing"])
    sensor = Sensor.typical("airborne", 2)
    line = scene.centreline(sensor.centreline_error_m)
    assert len(scene.line.track_t) == 2
    found = recognise(line, simulated_cells(scene, sensor, Settings())).line
    assert found is line
