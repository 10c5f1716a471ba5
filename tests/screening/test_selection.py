import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Proj

from gis_gradecross import GradecrossWarning, InputError
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.screening.selection import Selection
from gis_gradecross.screening.windows import shared_crs

LIST = """Crossing ID,State Name,County Name,County Code,Latitude,Longitude
024326J,MISSOURI,ST. LOUIS,29189,38.6,-90.4
725401E,MISSOURI,DE KALB,29063,39.9,-94.4
725402L,ALABAMA,DEKALB,1049,34.4,-85.8
"""


def parse(state=None, county=None, crossings=(), extent=None, at=()):
    return Selection.parse(state, county, crossings, extent, at)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"state": "Missouri"}, [0, 1]),
        ({"state": "mo", "county": "Saint Louis County"}, [0]),
        ({"state": "AL", "county": "De Kalb"}, [2]),
        ({"county": "01049"}, [2]),
        ({"crossings": ["24326j", "725-402 L"]}, [0, 2]),
        ({"extent": "-95,38,-94,40"}, [1]),
        ({"extent": np.array([-95, 38, -94, 40])}, [1]),
        ({"state": 29, "county": 29063}, [1]),
    ],
)
def test_entries_are_chosen_as_people_type_them(tmp_path, options, rows):
    (tmp_path / "list.csv").write_text(LIST)
    assert parse(**options).chosen(read_inventory(tmp_path / "list.csv")).tolist() == rows


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("725403T,,,,38.7,-90.4", {"state": "MO"}),
        ("725403T,MISSOURI,,,38.7,-90.4", {"state": "MO", "county": "St Louis"}),
        ("725403T,MISSOURI,ST. LOUIS,,38.7,-90.4", {"county": "29189"}),
    ],
)
def test_an_entry_that_does_not_say_where_it_is_is_not_dropped_in_silence(tmp_path, row, options):
    (tmp_path / "list.csv").write_text(LIST + row)
    with pytest.warns(GradecrossWarning, match="725403T"):
        assert 3 not in parse(**options).chosen(read_inventory(tmp_path / "list.csv"))


@pytest.mark.parametrize(
    "at", ["38.5,-84.25", " 38.5, -84.25", "38.5° N 84.25° W", (38.5, -84.25), [(38.5, -84.25)]]
)
def test_a_place_in_its_usual_forms(at):
    assert parse(at=at).places == ((38.5, -84.25),)


@pytest.mark.parametrize(
    "options", [{"at": "-104.9,39.7"}, {"at": "here"}, {"state": "XX"}, {"extent": "1,2,0,3"}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        parse(**options)


@given(st.floats(-160, 150), st.floats(25, 60), st.floats(0, 14))
def test_one_map_is_true_to_scale_across_a_state_whatever_lies_far_away(west, south, width):
    state = np.column_stack([np.linspace(west, west + width, 9), np.linspace(south, south + 8, 9)])
    crs, is_true = shared_crs(np.vstack([state, [west + 45, 0]]), "EPSG:3857")
    assert is_true.tolist() == [True] * 9 + [False]
    assert np.allclose(Proj(crs).get_factors(*state.T).parallel_scale, 1, atol=0.005)


def test_of_two_places_a_world_apart_the_first_gets_the_map():
    _, is_true = shared_crs(np.array([[-84.7, 38.0], [151.0, -33.0]]), None)
    assert is_true.tolist() == [True, False]
