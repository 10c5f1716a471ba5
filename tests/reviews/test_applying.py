import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyproj import CRS
from shapely import LineString, Point, box

from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.applying import apply_reviews
from gis_gradecross.reviews.decisions import reviewed_places
from tests.reviews.reviewing import review

EAST, NORTH = 500_000, 3_400_000


def at(station, left=0):
    return Point(EAST + station, NORTH + left)


def found(stations, reviews=()):
    """Clear crossings on roads 6 m wide, named after their stations unless given as a dict."""
    named = stations if isinstance(stations, dict) else {f"X{s}": s for s in stations}
    measured = {"confidence": 0.9, "verdict": "clear", "needed_clearance_m": 0.05}
    return Results(CRS(32614), {}, {}).with_layers(
        crossings=[{"crossing_id": n, "geometry": at(s), **measured} for n, s in named.items()],
        road_surfaces=[
            {"crossing_id": n, "geometry": box(*at(s - 3, -30).coords[0], *at(s + 3, 30).coords[0])}
            for n, s in named.items()
        ],
        track=[{"geometry": LineString([at(0), at(1000)])}],
        reviews=reviews,
    )


def state(results):
    """Station, verdict and review of each crossing, along the line."""
    rows = results.crossings.fillna({"review": ""}).itertuples()
    return sorted((round(row.geometry.x - EAST), row.verdict, row.review) for row in rows)


@pytest.mark.parametrize(("name", "station"), [("X100", 104), ("renamed", 104)])
def test_a_rejection_follows_a_crossing_that_shifts(name, station):
    results = apply_reviews(
        found({name: station}, [review("rejected", at(100), crossing_id="X100")])
    )
    assert state(results) == [(station, "clear", "rejected")]
    assert results["reviews"]["crossing_id"].tolist() == [name]


def test_a_rejection_never_passes_to_a_neighbour_and_waits_for_its_own_crossing():
    gone = apply_reviews(found([107], [review("rejected", at(100), crossing_id="X100")]))
    assert state(gone) == [(107, "clear", "")]
    back = apply_reviews(found({"X107": 107, "new": 101}, gone["reviews"]))
    assert state(back) == [(101, "clear", "rejected"), (107, "clear", "")]


def test_an_added_crossing_is_unknown_until_measured_and_borrows_no_neighbours_verdict():
    added = apply_reviews(found([100], [review("added", at(112))]))
    assert state(added) == [(100, "clear", ""), (112, "unknown", "added")]
    measured = apply_reviews(found([100, 113], added["reviews"]))
    assert state(measured) == [(100, "clear", ""), (113, "clear", "added")]
    withdrawn = added["reviews"].assign(decision=None)
    assert state(apply_reviews(added.with_layers(reviews=withdrawn))) == [(100, "clear", "")]


def test_a_click_on_the_road_but_off_its_middle_is_the_same_crossing():
    assert state(apply_reviews(found([100], [review("added", at(101, 9))]))) == [
        (100, "clear", "added")
    ]


def test_an_accepted_crossing_that_a_run_cannot_measure_is_still_listed_if_on_this_line():
    reviews = [review("accepted", at(300), crossing_id="X300"), review("accepted", at(300, 900))]
    results = apply_reviews(found([], reviews))
    assert state(results) == [(300, "unknown", "accepted")]
    assert len(results["reviews"]) == 2


def test_a_crossing_keeps_its_verdict_only_while_it_is_moved_within_its_road():
    def moved(station):
        return apply_reviews(
            found([100], [review("moved", at(station), start=at(100), crossing_id="X100")])
        )

    assert state(moved(103)) == [(103, "clear", "moved")]
    assert state(moved(130)) == [(130, "unknown", "moved")]
    assert moved(130).crossings["needed_clearance_m"].isna().all()
    assert moved(130)["road_surfaces"].empty


def test_a_crossing_that_is_dragged_off_its_road_leaves_its_verdict():
    results = found([100])
    dragged = results.with_layers(crossings=results.crossings.assign(geometry=[at(130)]))
    assert state(typed(dragged, "moved")) == [(130, "unknown", "moved")]


def test_short_moves_do_not_walk_a_verdict_off_its_road():
    results, move = found([100]), review("moved", at(100), crossing_id="X100")
    for station in 104, 108, 112:
        results = apply_reviews(results.with_layers(reviews=[move | {"geometry": at(station)}]))
    assert state(results) == [(112, "unknown", "moved")]


@pytest.mark.parametrize("names", [("X100b", "X100"), ("X100", "other")])
def test_a_moved_crossing_is_not_reported_again_where_it_was(names):
    reviews = [review("moved", at(130), start=at(100), crossing_id="X100")]
    results = apply_reviews(found(dict(zip(names, (100, 131), strict=True)), reviews))
    assert state(results) == [(130, "clear", "moved")]
    assert results["road_surfaces"]["crossing_id"].tolist() == [names[1]]


def typed(results, *words):
    return apply_reviews(results.with_layers(crossings=results.crossings.assign(review=words)))


def test_decisions_can_be_typed_changed_and_cleared_in_the_crossings_layer():
    first = typed(found([100, 200, 300]), " Reject", "ACCEPTED", "ask the depot")
    assert [row[2] for row in state(first)] == ["rejected", "accepted", ""]
    second = typed(first, None, "rejected", None)
    assert [row[2] for row in state(second)] == ["", "rejected", ""]
    assert second["reviews"]["note"].dropna().tolist() == ["ask the depot"]
    assert len(second["reviews"]) == 3


def test_a_point_digitised_in_the_crossings_layer_is_an_added_crossing():
    results = found([100])
    rows = [*results.crossings.to_dict("records"), {"geometry": at(400)}]
    results = apply_reviews(results.with_layers(crossings=rows))
    assert state(results) == [(100, "clear", ""), (400, "unknown", "added")]
    assert results.crossings["crossing_id"].notna().all()


def test_a_later_version_of_a_review_wins_whatever_its_crs():
    first = review("rejected", at(100), crossing_id="X100")
    stored = found([100], [first | {"decision": "accepted", "reviewed_at": "2999"}])
    layers = {name: layer.to_crs(32615) for name, layer in stored.layers.items()}
    results = apply_reviews(found([100], [first]), Results(CRS(32615), layers, {}))
    assert state(results) == [(100, "clear", "accepted")]
    assert results["reviews"].distance(at(100)).tolist() == pytest.approx([0], abs=1e-3)


def test_the_places_for_training_leave_out_notes_and_database_rows():
    reviews = [
        review("accepted", at(100), crossing_id="X100"),
        review("rejected", at(200), crossing_id="X200"),
        review("moved", at(330), start=at(300), crossing_id="X300"),
        review("added", at(400)),
        review(None, at(500), note="look again"),
        review("accepted", at(600), inventory_id="A"),
    ]
    confirmed, rejected = reviewed_places(found([100, 200, 300], reviews))
    assert sorted(confirmed.real - EAST) == [100, 330, 400]
    assert list(rejected) == [complex(EAST + 200, NORTH)]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["accepted", "rejected", "moved", "added", None]),
            st.integers(80, 150),
            st.sampled_from([100, 112, 140, None]),
        ),
        max_size=4,
        unique_by=lambda said: said[2],
    )
)
@example([("rejected", 135, 100), ("moved", 80, 140)])
def test_no_review_is_lost_and_applying_them_again_changes_nothing(said):
    reviews = [
        review(decision, at(to), start=at(own or to), crossing_id=own and f"X{own}", note=str(n))
        for n, (decision, to, own) in enumerate(said)
    ]
    once = apply_reviews(found([100, 112, 140], reviews))
    assert sorted(once["reviews"]["note"]) == [str(n) for n in range(len(said))]
    assert once.crossings["crossing_id"].is_unique
    twice = apply_reviews(once)
    pd.testing.assert_frame_equal(
        *(r["reviews"].drop(columns="crossing_id") for r in (once, twice))
    )
    assert state(once) == state(twice)
