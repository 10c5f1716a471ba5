"""Outcomes from made-up results: a track along y = 0, surveyed as far as x = 1000."""

import pytest
from pyproj import CRS
from shapely import LineString, Point

from gis_gradecross import Results
from gis_gradecross.core.reasons import Reason
from gis_gradecross.inventory.sight import sight_options
from gis_gradecross.screening.outcomes import with_screening

UNSURVEYED = {
    1000: Reason("track_no_data"),
    1400: Reason("track_resampled"),
    1800: Reason("track_no_railway", {"reach_m": 25}),
}


def results_with(**layers):
    track = [{"surveyed": True, "geometry": LineString([(0, 0), (1000, 0)])}]
    track += [
        {"surveyed": False, "geometry": LineString([(x, 0), (x + 400, 0)]), **why.fields()}
        for x, why in UNSURVEYED.items()
    ]
    crossings = [
        {"crossing_id": f"X{x}", "verdict": "clear", "confidence": 1, "geometry": Point(x, 0)}
        | Reason("as_written", {"text": "Clear."}).fields()
        for x in (100, 400, 450, 950)
    ]
    candidates = [{"confidence": 0.3, "geometry": Point(150, 0)}]
    return Results(CRS(32617), {}, {}).with_layers(
        track=track, crossings=crossings, candidates=candidates, **layers
    )


@pytest.mark.parametrize(
    ("place", "outcome", "crossing"),
    [
        ((70, 25), "measured", "X100"),
        ((403, 0), "measured", "X400"),
        ((425, 5), "ambiguous", None),
        ((148, 0), "ambiguous", None),  # It may be the faint one, which was not measured.
        ((700, 30), "no_road", None),
        ((100, 90), "no_track", None),
        ((1030, 0), "no_data", None),
        ((1600, 0), "unfit_data", None),
        ((2000, 0), "no_track", None),
    ],
)
def test_a_place_has_the_outcome_of_what_is_around_it(place, outcome, crossing):
    results = results_with(screening=[{"inventory_id": "A", "geometry": Point(place)}])
    results.meta["screened"] = {}
    once = with_screening(results)
    (row,) = once["screening"].fillna({"crossing_id": ""}).itertuples()
    assert (row.outcome, row.crossing_id or None) == (outcome, crossing)
    assert Reason.of(row._asdict()).code != "as_written"
    assert with_screening(once)["screening"].equals(once["screening"])


@pytest.mark.parametrize(
    ("place", "match", "outcome"),
    [
        ((250, 0), {"status": "moved", "crossing_id": "X100"}, "measured"),
        ((100, 120), {"status": "moved", "crossing_id": "X100"}, "no_track"),
        ((1100, 0), {"status": "moved", "crossing_id": "X950"}, "no_data"),
        ((1100, 0), {"status": "moved", "crossing_id": "X950", "review": "matched"}, "measured"),
        ((425, 0), {"status": "ambiguous", "alternatives": "X400,X450"}, "ambiguous"),
        ((700, 0), {"status": "ambiguous", "alternatives": "X950"}, "ambiguous"),
    ],
)
def test_an_entry_in_a_field_or_beyond_the_data_is_not_given_a_neighbour(place, match, outcome):
    entry = {"inventory_id": "A", "source_row": 1, "offset_m": 150, "geometry": Point(place)}
    results = with_screening(results_with(inventory=[entry | match]))
    assert results["screening"]["outcome"].tolist() == [outcome]


def test_an_entry_where_a_file_could_not_be_read_has_failed():
    entry = {"inventory_id": "A", "status": "not_surveyed", "geometry": Point(1200, 0)}
    results = results_with(inventory=[entry])
    results.meta["unreadable"] = ["b.laz: truncated."]
    (row,) = with_screening(results)["screening"].itertuples()
    assert row.outcome == "failed"
    assert "b.laz" in row.reason


def test_the_entry_beside_a_crossing_has_it_though_matching_prefers_one_in_a_field():
    entries = [
        {"inventory_id": "A", "status": "ambiguous", "geometry": Point(85, 10)},
        {
            "inventory_id": "B",
            "status": "moved",
            "crossing_id": "X100",
            "geometry": Point(100, 120),
        },
        {
            "inventory_id": "C",
            "status": "confirmed",
            "crossing_id": "X950",
            "geometry": Point(950, 1),
        },
        {"inventory_id": "D", "status": "not_found", "geometry": Point(900, 0)},
    ]
    results = results_with(inventory=[e | {"source_row": n} for n, e in enumerate(entries)])
    outcomes = with_screening(results)["screening"]["outcome"].tolist()
    assert outcomes == ["measured", "no_track", "measured", "no_road"]


def test_a_screened_crossing_goes_by_its_entry_though_the_match_awaits_a_person():
    entry = {"inventory_id": "A", "road_name": "Mill Rd", "source_row": 1, "geometry": Point(92, 4)}
    unsure = entry | {"status": "ambiguous", "alternatives": "X100,X400"}
    unsure |= {"vehicles_per_day": 20_000, "trains_per_day": 60, "train_speed_kmh": 97}
    results = results_with(inventory=[unsure], screening=[entry])
    results.meta["screened"] = {}
    results = with_screening(results)
    first, second = results.crossings.iloc[0], results.crossings.iloc[1]
    assert (first["inventory_id"], first["road_name"]) == ("A", "Mill Rd")
    assert first["priority"] > second["priority"]
    speeds = {name: each.options.train_speed_kmh for name, each in sight_options(results).items()}
    assert (speeds["X100"], speeds["X400"]) == (97, None)


@pytest.mark.parametrize(
    ("listed", "status", "outcomes"),
    [
        ({1: 100, 2: 1200}, "confirmed", ["measured", "no_data"]),
        ({1: 100, 2: None}, "confirmed", ["measured", "no_position"]),
        ({1: 100, 2: 200}, "excluded", ["excluded", "no_road"]),
        ({2: 1200}, "confirmed", ["no_data"]),  # Its namesake was not chosen.
        ({7: 1200, 8: 100}, "confirmed", ["no_data", "measured"]),  # The database was sorted since.
    ],
)
def test_a_row_does_not_take_the_outcome_of_another_with_its_id(listed, status, outcomes):
    entry = {"inventory_id": "A", "source_row": 1, "geometry": Point(100, 0)}
    rows = [entry | {"source_row": n, "geometry": x and Point(x, 0)} for n, x in listed.items()]
    entry |= {"status": status, "crossing_id": "X100", "offset_m": 0, "reason": "So it is."}
    results = results_with(inventory=[entry], screening=rows)
    results.meta["screened"] = {}
    assert with_screening(results)["screening"]["outcome"].tolist() == outcomes


def test_two_entries_of_merged_counties_in_the_same_row_do_not_both_take_one_crossing():
    entries = [
        {"inventory_id": name, "source_row": 2, "status": "not_found", "geometry": Point(x, 20)}
        | Reason("as_written", {"text": "Not found."}).fields()
        for name, x in (("A", 925), ("B", 975))
    ]
    outcomes = with_screening(results_with(inventory=entries))["screening"]["outcome"]
    assert outcomes.tolist() == ["ambiguous", "ambiguous"]
