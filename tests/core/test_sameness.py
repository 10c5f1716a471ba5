import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.sameness import Entries, drop_duplicates, is_news, pair_up
from gis_gradecross.core.verdicts import VERDICTS


def report(x, verdict, confidence=0.9, **fields):
    return Crossing(x, 0.0, {"verdict": verdict, "confidence": confidence, **fields}, {})


def told(crossings):
    return sorted((round(each.x, -1), each.fields["verdict"]) for each in crossings)


def test_the_worse_of_two_reports_stands_however_sure_the_other():
    assert told(drop_duplicates([report(0, "clear", 1.0), report(3, "dangerous", 0.6)])) == [
        (0, "dangerous")
    ]


def test_crossings_8_m_apart_are_two():
    clear, dangerous = report(0, "clear"), report(8, "dangerous")
    assert drop_duplicates([clear, dangerous]) == [clear, dangerous]
    assert is_news(dangerous, [clear]) and is_news(clear, [dangerous])


def test_a_report_from_another_track_on_the_same_road_is_the_same_crossing():
    road = {"road_surfaces": [{"geometry": shapely.box(-30, -3, 30, 3)}]}
    wide = Crossing(0.0, 0.0, {"verdict": "clear", "confidence": 0.9, "tracks": 3}, road)
    assert told(drop_duplicates([wide, report(9, "marginal")])) == [(10, "marginal")]


def test_a_partial_look_yields_to_a_whole_one_unless_it_saw_harm():
    whole = report(0, "clear")
    harmless = report(1, "unknown", margin_m=0.1, uncertainty_m=0.02)
    worrying = report(1, "unknown", margin_m=-0.01, uncertainty_m=0.02)
    assert drop_duplicates([harmless, whole]) == [whole]
    assert drop_duplicates([whole, worrying]) == [worrying]


@given(
    st.lists(
        st.builds(
            lambda place, off, *rest: report(10 * place + off, *rest),
            st.integers(0, 3),
            st.floats(-2, 2),
            st.sampled_from(VERDICTS),
            st.floats(0.5, 1),
        ),
        max_size=8,
    )
)
def test_reports_that_arrive_one_by_one_merge_as_they_do_all_at_once(reports):
    streamed = []
    for each in reports:
        streamed += [each] * is_news(each, streamed)
    at_once = told(drop_duplicates(reports))
    assert told(drop_duplicates(streamed)) == at_once == told(drop_duplicates(reports[::-1]))
    assert {each for each in told(reports) if each[1] == "dangerous"} <= set(at_once)


def test_each_old_crossing_pairs_once_with_the_nearest_new_one():
    new, old = (shapely.points(np.array(x, float), 0) for x in ([6, 1, 111], [0, 100]))
    assert pair_up(new, old) == {1: 0}


def entry(east_m, row=1, road="Mill Rd"):
    place = None if east_m is None else shapely.Point(east_m, 0)
    return {"inventory_id": "1", "source_row": row, "road_name": road, "geometry": place}


@pytest.mark.parametrize(
    ("row", "own"),
    [
        (entry(0), 0),
        (entry(100, road="Elm St"), 1),
        (entry(90), 0),  # It was corrected, to beside its namesake.
        (entry(0, row=7, road="MILL ROAD"), 0),  # The file was sorted and respelt.
        (entry(40, row=7), None),
        (entry(40, road="Oak Av"), None),
        (entry(9000), None),
        (entry(None, road="Ash Ln"), 2),
        (entry(None, road="Oak Av"), None),
    ],
)
def test_a_row_has_its_own_entry_and_never_a_namesake(row, own):
    entries = [entry(0), entry(100, road="Elm St"), entry(None, road="Ash Ln")]
    assert Entries(entries).own(row) == (None if own is None else entries[own])
