import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def test_without_a_train_speed_the_view_gives_the_speed_that_it_allows(flat):
    seen = flat().top((20, 12, 32, 21), 6).look(train_kmh=None)
    line = seen.lines[NORTH_EAST]
    assert line["required_m"] is None
    assert line["allowed_train_speed_kmh"] == pytest.approx(_behind(20, 12) / 2.14, abs=1.5)
    assert "clear" not in _statuses(seen)
