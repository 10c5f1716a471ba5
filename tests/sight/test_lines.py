from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gis_gradecross.sight.approach import Driver
from gis_gradecross.sight.endings import Targets, ending_of
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.scenery import Hits
from gis_gradecross.sight.status import Requirement, SightConditions

EYE_Y = 0.75 + 38.07
NORTH_EAST = ("approach", 1, 1)


def _behind(corner_x, corner_y):
    return corner_x * EYE_Y / (EYE_Y - corner_y)


def _statuses(seen):
    return {line["status"] for line in seen.lines.values()}


def test_open_land_is_clear(flat):
    seen = flat().look()
    assert (_statuses(seen), len(seen.lines), seen.obstructions) == ({"clear"}, 8, [])


@settings(max_examples=6, deadline=None, derandomize=True)
@given(heading=st.floats(0, 6.3), density=st.sampled_from([2, 8]), west=st.floats(10, 30))
def test_a_roof_is_solid_however_the_map_is_turned(flat, heading, density, west):
    seen = flat(density, heading=heading).top((west, 12, west + 12, 21), 6).look()
    line = seen.lines[NORTH_EAST]
    assert (line["status"], line["looking"]) == ("blocked", "left")
    assert line["available_m"] == pytest.approx(_behind(west, 12), abs=3)
    assert [line["status"] for line in seen.lines.values()].count("blocked") == 1
    (building,) = seen.obstructions
    assert building["height_m"] == pytest.approx(6, abs=0.3)
    assert building["geometry"].area == pytest.approx(12 * 9, rel=0.3)


@pytest.mark.parametrize(
    "build",
    [
        lambda land: land.top((20, 10, 50, 11.2), 2.2),
        lambda land: land.top((20, 10, 50, 12), 6),
        lambda land: land.top((20, 10, 50, 11), 4.5),
        lambda land: land.foliage((20, 10, 50, 12), 2.4, 3, 0.7),
        lambda land: land.foliage((20, 10, 50, 12), 0.2, 2.5, 0.7),
        lambda land: land.foliage((20, 10, 50, 20), 5, 12, 1.0),
        lambda land: land.top((20, 10, 80, 45), 7),
    ],
    ids=["hedge", "tall hedge", "thin hedge", "porous top", "scrub", "evergreens", "warehouse"],
)
def test_what_a_driver_cannot_see_through(flat, build):
    line = build(flat()).look().lines[NORTH_EAST]
    assert line["status"] == "blocked"
    assert line["available_m"] == pytest.approx(_behind(20, 10), abs=3)


def test_a_bank_blocks_even_in_a_bare_terrain_model(flat):
    land = flat(2)
    land.z += np.clip(2.5 - 0.5 * np.hypot(land.x - 30, land.y - 15), 0, None)
    seen = land.look(bare=True)
    assert seen.lines.pop(NORTH_EAST)["status"] == "blocked"
    assert _statuses(seen) == {"not_observed"}
    assert [row["kind"] for row in seen.obstructions] == ["ground"]


@pytest.mark.parametrize("density", [2, 8, 25])
def test_a_driver_sees_under_canopies_and_past_poles_wires_and_cars(flat, density):
    land = flat(density, half=(220, 45))
    land.foliage((10, 6, 40, 30), 3.5, 12, 0.75).foliage((-40, -20, -12, -4), 4, 9, 0.5)
    land.top((0.5, 14, 2.4, 18.5), 1.6).top((-3.4, -24, -1, -12), 3.5)
    if density > 2:  # In a sparser scan, a car off the road has no shape.
        land.top((-50, 9, -45.5, 10.8), 1.5)
    for x in range(-190, 200, 25):
        land.add(x + land.rng.normal(0, 0.07, 60), 3.2, np.linspace(0, 8, 60))
    along = np.arange(-200, 200, 0.2)
    land.add(along, 0, 5.5).add(along, 9, 7)
    if density > 2:  # In a sparser scan, a fence's wire cannot be told from the top of a wall.
        land.add(along[along > 5], -5, 1.15)
    assert _statuses(land.look()) == {"clear"}


def test_what_was_not_scanned_is_never_clear(flat):
    assert _statuses(flat(0.3).look()) == {"not_observed"}
    narrow = flat(half=(260, 20)).look().lines
    assert {(case, line["status"]) for (case, *_), line in narrow.items()} == {
        ("approach", "not_observed"),
        ("stopped", "clear"),
    }
    line = flat().without((20, 10, 30, 20)).look().lines[NORTH_EAST]
    assert line["status"] == "not_observed"
    assert line["available_m"] < _behind(30, 10)
    short = flat(half=(150, 50)).look().lines["stopped", 1, 1]
    assert (short["status"], short["available_m"]) == ("not_observed", pytest.approx(150, abs=8))


def test_no_speed_is_assumed(flat):
    land = flat(2).top((20, 12, 32, 21), 6)
    for speeds in (None, None), (None, 30):
        seen = land.look(*speeds)
        line = seen.lines[NORTH_EAST]
        assert (_statuses(seen), line["required_m"]) == ({"not_judged"}, None)
        assert line["road_speed_kmh"] == speeds[1]
        assert line["allowed_train_speed_kmh"] == pytest.approx(_behind(20, 12) / 2.14, abs=2)
        assert len(seen.obstructions) == 1


def test_without_a_road_speed_the_view_gives_the_fastest_that_it_is_enough_for(flat):
    seen = flat(2, half=(260, 150)).top((10, 45, 60, 60), 6).look(60, None)
    line, open_line = seen.lines[NORTH_EAST], seen.lines["approach", -1, 1]
    assert (line["status"], line["road_speed_kmh"]) == ("not_judged", None)
    assert (line["allowed_road_speed_kmh"], open_line["allowed_road_speed_kmh"]) == (30, 80)
    assert seen.lines["stopped", 1, 1]["required_m"] == pytest.approx(287, abs=1)


@pytest.mark.parametrize("as_surface", [False, True])
def test_a_small_tree_hides_a_moment_and_a_row_of_them_the_view(flat, as_surface):
    land = flat().foliage((20, 15, 23.5, 18.5), 0.8, 4, 0.9)
    for x in range(-50, -19, 5):
        land.foliage((x, 15, x + 3.5, 18.5), 0.8, 4, 0.9)
    lines = land.look(as_surface=as_surface).lines
    assert (lines[NORTH_EAST]["status"], lines["approach", 1, -1]["status"]) == ("clear", "blocked")
    hidden_m = _behind(23.5, 18.5) - _behind(20, 15)
    assert lines[NORTH_EAST]["longest_hidden_m"] == pytest.approx(hidden_m, abs=4)


def test_in_a_surface_model_a_crown_over_the_road_hangs_above_the_driver(flat):
    one = flat(half=(260, 70)).foliage((-5, 33, 7, 45), 7, 12, 1.0).look(as_surface=True)
    assert _statuses(one) == {"clear"}
    wood = flat().foliage((-40, 15, 40, 45), 7, 12, 0.97).look(as_surface=True).lines[NORTH_EAST]
    assert wood["status"] == "blocked"
    assert wood["available_m"] > 1


def test_a_line_through_a_thinly_scanned_crown_is_stopped(flat):
    land = flat(2)
    land.z += np.clip(np.abs(land.x) - 6, 0, 4) * -1 * (land.y > 6)
    assert (
        land.foliage((20, 10, 32, 22), -0.5, 6, 0.6).look().lines[NORTH_EAST]["status"] == "blocked"
    )


@settings(max_examples=6, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), density=st.sampled_from([1.5, 3, 8]), south=st.floats(3.5, 6))
def test_at_a_grazing_angle_the_view_errs_short(flat, seed, density, south):
    land = flat(density, half=(220, 15), heading=seed, seed=seed).top((40, south, 70, south + 2), 3)
    line, eye_y = land.look().lines["stopped", 1, 1], 0.75 + 6.9
    true_m = 40 * eye_y / (eye_y - south)
    assert true_m - 3 * line["uncertainty_m"] < line["available_m"] < true_m + 5


def test_clear_needs_the_uncertainty_to_spare(flat):
    line = flat(2).top((40, 20, 52, 30), 6).look().lines[NORTH_EAST]
    m_per_kmh = line["required_m"] / 40

    def status(required_m):
        conditions = SightConditions(SightOptions(required_m / m_per_kmh, 30))
        return Requirement(conditions, 90, 0).judge(line)["status"]

    by = np.array([-1.2, -0.5, 0.5, 1.2]) * line["uncertainty_m"] + line["available_m"]
    assert list(map(status, by)) == ["clear", "not_observed", "not_observed", "blocked"]


@pytest.mark.parametrize(
    ("country", "protection", "statuses"),
    [
        ("CA", "gates", ("not_required", "not_required")),
        ("CA", "lights", ("not_required", "blocked")),
        ("CA", None, ("blocked", "blocked")),
        ("US", "gates", ("blocked", "blocked")),
    ],
)
def test_canada_does_not_ask_for_every_view(flat, country, protection, statuses):
    lines = flat(2).top((20, 4, 32, 21), 6).look(country=country, protection=protection).lines
    assert (lines[NORTH_EAST]["status"], lines["stopped", 1, 1]["status"]) == statuses


def test_a_downgrade_moves_the_driver_back_and_an_upgrade_slows_the_start(flat):
    land = flat(2)
    land.z += 0.05 * land.y
    lines = land.look().lines
    assert [lines["approach", side, 1]["grade_percent"] for side in (1, -1)] == [-5, 5]
    assert lines[NORTH_EAST]["eye_m"] > 39.5 > 37 > lines["approach", -1, 1]["eye_m"]
    assert lines["stopped", -1, 1]["required_m"] > 1.7 * lines["stopped", 1, 1]["required_m"]


@pytest.mark.parametrize(
    ("below_m", "status"), [(0.4, "clear"), (0.08, "not_observed"), (-0.3, "blocked")]
)
def test_a_line_that_all_but_touches_a_bank_is_not_clear(flat, below_m, status):
    land = flat(4)
    line_m = 1.35 - 0.3 * 15 / EYE_Y
    crest = np.clip(1 - np.hypot(np.maximum(np.abs(land.x - 30) - 8, 0), land.y - 15) / 8, 0, 0.7)
    land.z += (line_m - below_m) * crest / 0.7
    assert land.look().lines[NORTH_EAST]["status"] == status


def test_a_wire_does_not_make_the_hedge_beneath_it_a_tree(flat):
    land = flat(8).top((20, 10, 50, 11.6), 3.9)
    land.add(23.0, np.arange(-40, 40, 0.45), 7.5)
    assert land.look().lines[NORTH_EAST]["available_m"] == pytest.approx(_behind(20, 10), abs=2)


def test_in_thin_data_a_few_returns_from_a_bush_end_the_view_from_a_stop(flat):
    land = flat(2).without((19, 4, 21.5, 6.5)).add([19.6, 20.4, 20.9], [5.0, 5.7, 4.9], 2.1)
    assert land.look().lines["stopped", 1, 1]["status"] != "clear"
    assert flat(2).add(20.0, 5.3, 4.0).look().lines["stopped", 1, 1]["status"] == "clear"


def test_a_slim_bush_in_the_view_from_a_stop_rules_out_clear_and_a_pole_does_not(flat):
    bush = flat(density=10).foliage((14, 5.6, 15.7, 6.4), 0.6, 3, 0.9).look().lines["stopped", 1, 1]
    pole = flat(density=10).add(15, 6, np.linspace(0, 7, 30)).look().lines["stopped", 1, 1]

    assert (bush["status"], pole["status"]) == ("not_observed", "clear")


def test_a_view_is_not_clear_if_it_is_hidden_from_behind_a_track_that_may_be_there(flat):
    land = flat(4).top((20, 8.5, 50, 10), 3)
    assert land.look().lines["stopped", 1, 1]["status"] == "clear"
    land.layout = replace(land.layout, possible_tracks_m=[4.5])
    lines = land.look().lines
    assert [lines["stopped", side, 1]["status"] for side in (1, -1)] == ["not_observed", "clear"]


def test_scattered_returns_of_a_bush_in_thin_data_rule_out_clear_from_a_stop(flat):
    land = flat(density=2).add([60, 62], [3.9, 4.3], [1.9, 2.1])
    assert land.look().lines["stopped", 1, 1]["status"] == "not_observed"


def test_one_return_in_thin_data_may_be_a_slim_tree_to_a_driver_who_waits(flat):
    lines = flat(density=2).add(60, 3.9, 1.9).look().lines
    assert [lines[case, 1, 1]["status"] for case in ("stopped", "approach")] == [
        *("not_observed", "clear")
    ]


def test_a_near_miss_leaves_a_doubt_though_nothing_else_is_in_the_way():
    s = np.arange(0, 200, 0.5)
    targets, driver = Targets(s, s + 0j, np.ones(len(s))), Driver(None, 7j, 1.0, is_moving=False)
    place = np.array([100 + 4.3j, 101 + 4.3j])
    hedge = Hits(
        *(np.full(2, 190.0), np.full(2, 199.0), place, *np.full((3, 2), 3.0)),
        *(*np.zeros((2, 2), bool), np.full(2, 0.7)),
    )
    ending = ending_of(hedge, driver, targets)
    assert np.isinf(ending.hidden_m)
    assert 100 < ending.grazed_m < 190


@pytest.mark.parametrize(("bottom_m", "status"), [(3.2, "not_observed"), (5.5, "clear")])
def test_a_line_just_under_a_crown_is_not_clear(flat, bottom_m, status):
    land = flat(density=8)
    land.z[land.inside(8, 8, 40, 28)] -= 1.2  # So the line is 2.4 m above the ground.
    crown = land.inside(18, 12, 30, 24) & (land.rng.random(len(land.z)) < 0.4)
    land.z[crown] += land.rng.uniform(bottom_m, 9, crown.sum())
    assert land.look().lines["approach", 1, 1]["status"] == status
