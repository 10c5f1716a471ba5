import geopandas as gpd
import numpy as np
import pytest
import shapely

from gis_gradecross import Settings, screen
from gis_gradecross.screening.search import find_railway, without_overlaps
from gis_gradecross.simulation.surface import Noise
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.cells import Cells, ground_cells
from gis_gradecross.terrain.points import Points

RADIUS_M = 500


def guessed(at_m):
    """Straight on from a place on a curve."""
    turn = np.exp(1j * at_m / RADIUS_M)
    ends = RADIUS_M * turn + 1j * turn * np.array([-300, 300])
    return shapely.LineString(np.c_[ends.real, ends.imag])


def test_guessed_lines_end_where_a_neighbour_knows_the_track_better():
    first, middle, last = without_overlaps([guessed(at_m) for at_m in (0, 200, 400)])
    assert [line.length for line in (first, middle, last)] == pytest.approx([437, 275, 437], abs=2)
    assert first.distance(middle) == middle.distance(last) == 0


def test_lines_of_one_place_or_of_other_railways_stay_whole():
    across = shapely.LineString([(RADIUS_M - 100, 250), (RADIUS_M + 500, 250)])
    assert {round(line.length) for line in without_overlaps([guessed(0), guessed(5), across])} == {
        600
    }
    assert without_overlaps([]) == []


def bed(across_m):
    """The section of a single track between ditches."""
    return np.interp(abs(across_m), [0, 1.8, 3, 4, 5.5, 7], [0.5, 0.5, 0, -0.3, -0.3, 0])


def terrain(height_m, half_m=280):
    """The cells of a 1 m terrain model about the origin, with heights by x + iy."""
    x, y = np.mgrid[-half_m:half_m, -half_m:half_m].reshape(2, -1) + 0.5
    at, random = x + 1j * y, np.random.default_rng(0)
    z = height_m(at) + random.normal(0, 0.012, len(x))
    none = np.zeros(len(x), np.uint8)
    blocks = pack(Points(x, y, z + 50, none, none + 1, none))
    return Cells.join([ground_cells(Block.of(n, [k]), Settings(), 1.0) for n, k in blocks.items()])


def bank(west_m, east_m):
    """Rough land, with a track bed along the x axis between two ends."""
    noise = Noise(np.random.default_rng(1))

    def height_m(at):
        is_on = (abs(at.imag) < 7) & (at.real > west_m) & (at.real < east_m)
        return np.where(is_on, bed(at.imag), 0.15 * noise(at.real / 6, at.imag / 6))

    return height_m


@pytest.mark.parametrize(
    ("ends_m", "data_m", "is_railway"),
    [
        ((-999, 999), 280, True),
        ((-30, 999), 280, True),  # A spur.
        ((-999, 999), 90, True),
        ((-90, 90), 280, False),
        ((-30, 999), 140, False),
    ],
)
def test_a_bank_is_a_railway_only_if_it_goes_on(ends_m, data_m, is_railway):
    line = find_railway(terrain(bank(*ends_m), data_m), 20j, 250)
    assert bool(line) == is_railway
    assert not line or line.distance(shapely.Point(50, 0)) < 1


def test_a_railway_is_followed_into_a_curve_that_starts_beyond_the_search():
    def straightened(at):
        turned = (at - 100 - 300j) * 1j
        return np.where(at.real < 100, at, 100 + 300 * np.angle(turned) + 1j * (300 - abs(turned)))

    line = find_railway(terrain(lambda at: bank(-999, 999)(straightened(at))), 20j, 250)
    assert line.length == pytest.approx(500, abs=5)
    assert abs(straightened(shapely.get_coordinates(line) @ [1, 1j]).imag).max() < 5


@pytest.mark.parametrize(
    ("scan", "epsg", "place"),
    [
        pytest.param("essen/dtm_south.tif", 31370, (156092.5, 238726.5), id="flood bank"),
        pytest.param("essen/dtm_south.tif", 31370, (155590.5, 238992.5), id="ramp of a bridge"),
        pytest.param("porirua/dtm.tif", 2193, (1754236.5, 5444595.5), id="street"),
    ],
)
def test_real_look_alikes_are_no_track(shared_data, tmp_path, scan, epsg, place):
    listed = gpd.GeoDataFrame(geometry=[shapely.Point(place)], crs=epsg)
    results = screen(shared_data / "rail" / scan, inventory=listed, out=tmp_path, jobs=1)
    assert results["screening"]["outcome"].tolist() == ["no_track"]
