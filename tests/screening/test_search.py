import numpy as np
import pytest
import shapely

from gis_gradecross import screen
from gis_gradecross.screening.search import without_overlaps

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


def test_a_lane_beside_a_row_in_a_field_makes_no_crossing(shared_data, tmp_path):
    listed, essen = tmp_path / "listed.csv", shared_data / "rail" / "essen"
    listed.write_text("id,latitude,longitude\nField,51.45376811,4.45665721\n")
    results = screen(essen / "dtm_south.tif", inventory=listed, out=tmp_path / "out", jobs=1)
    assert results.crossings.empty
    assert results["track"].length.sum() < 250
