from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely

from gis_gradecross.sight.approach import follow_approaches
from gis_gradecross.sight.columns import columns_of
from gis_gradecross.sight.scenery import Scenery

EYE_M = 0.75 + 70.3
SOUTH = shapely.LineString([(0, 0), (0, -200)])
BEND = shapely.LineString(
    [
        (0, 0),
        *((40 - 40 * np.cos(a), 35 + 40 * np.sin(a)) for a in np.linspace(0, 1.5, 20)),
        (120, 80),
    ]
)
TEE = [shapely.LineString([(0, 0), (0, 38), (x, 38)]) for x in (-150, 150)]


def _eye(line, land):
    place = (complex(*line["geometry"].coords[0]) - land.layout.place) / land.turn
    return shapely.Point(place.real, place.imag)


def _land(flat, *roads, heading=0.0):
    land = flat(2, half=(130, 100), heading=heading)
    land.roads = [SOUTH, *roads]
    return land


@pytest.mark.parametrize("heading", [0, 2.2])
def test_the_driver_is_round_a_bend_that_was_not_traced(flat, heading):
    land = _land(flat, BEND, heading=heading)
    line = land.look(road_kmh=50).lines["approach", 1, 1]
    assert _eye(line, land).distance(BEND.interpolate(EYE_M)) < 2


def test_at_a_junction_the_worse_arm_decides(flat):
    land = _land(flat, *TEE).top((-30, 12, -18, 24), 6)
    seen = land.look(road_kmh=50)
    line = seen.lines["approach", 1, -1]
    assert [row["approach"] for row in seen.approaches] == ["south", "north", "north"]
    assert _eye(line, land).distance(TEE[0].interpolate(EYE_M)) < 6
    assert (line["status"], line["reason_code"]) == ("blocked", "view_of_crossing_blocked")


def test_a_road_that_cannot_be_followed_is_never_clear(flat):
    land = _land(flat, shapely.LineString([(0, 0), (0, 32)]))
    lines = land.look(road_kmh=50).lines
    lost = lines["approach", 1, 1]
    assert (lost["status"], lost["reason_code"]) == ("not_observed", "view_road_lost")
    assert 28 < lost["eye_m"] < 48
    assert lines["approach", -1, 1]["status"] == "clear"
    assert (
        land.top((12, 10, 30, 20), 5).look(road_kmh=50).lines["approach", 1, 1]["status"]
        == "blocked"
    )


def test_a_mapped_road_leads_where_the_scan_shows_none(flat):
    land = _land(flat)
    land.roads = [shapely.LineString([(500, 0), (501, 0)])]
    mapped = shapely.get_coordinates(BEND.segmentize(1)) @ [1, 1j] + land.layout.place
    land.layout = replace(land.layout, mapped=mapped)
    line = land.look(road_kmh=50).lines["approach", 1, 1]
    assert _eye(line, land).distance(BEND.interpolate(EYE_M)) < 3


def test_in_a_terrain_model_a_road_is_known_by_its_ditches(flat):
    land = _land(flat)
    land.roads = [shapely.LineString([(500, 0), (501, 0)])]
    off_m = shapely.distance(shapely.points(land.x, land.y), BEND.union(SOUTH))
    land.z -= 0.5 * np.exp(-(((off_m - 4.5) / 0.9) ** 2)) + 0.02 * np.minimum(off_m, 3)
    line = land.look(road_kmh=50, bare=True).lines["approach", 1, 1]
    assert _eye(line, land).distance(BEND.interpolate(EYE_M)) < 2


def test_a_driver_cuts_a_hairpin_and_so_decides_farther_out(flat):
    arm = shapely.LineString([(0, 0), (0, 45), (90, 15)])
    land = _land(flat, arm, shapely.LineString([(0, 45), (-90, 75)])).top((22, 12, 34, 22), 6)
    eye = _eye(land.look(road_kmh=50).lines["approach", 1, 1], land)
    assert eye.distance(arm) < 3
    assert 3 < arm.project(eye) - EYE_M < 12


def test_a_driver_on_a_narrow_embankment_is_on_top_of_it(flat):
    land = _land(flat, shapely.LineString([(0, 0), (0, 200)]))
    land.z -= np.clip((np.abs(land.x) - 3) * 2, 0, 3) * np.clip((land.y - 5) / 20, 0, 1)
    lines = land.look(road_kmh=40).lines
    assert {lines["approach", 1, way]["reason_code"] for way in (-1, 1)} == {"view_clear"}


def test_a_view_is_not_clear_if_a_faint_road_may_run_behind_something(flat):
    def judged(road):
        land = _land(flat).top((7, 52, 12, 62), 5)
        land.roads = [road]
        off_m = np.abs(land.x)
        land.z -= 0.5 * np.exp(-(((off_m - 4.5) / 0.9) ** 2)) + 0.02 * np.minimum(off_m, 3)
        line = land.look(road_kmh=50).lines["approach", 1, -1]
        return line["status"], line["road_lost"]

    assert judged(shapely.LineString([(0, -200), (0, 200)])) == ("clear", False)
    assert judged(shapely.LineString([(500, 0), (501, 0)])) == ("not_observed", False)


@pytest.mark.parametrize(
    ("side_roads", "status", "approaches"),
    [([], "clear", 2), ([0], "blocked", 3), ([-9], "not_observed", 2)],
    ids=["none", "plain", "with an unpaved mouth"],
)
def test_a_side_road_blocks_a_view_if_it_is_plain_and_else_leaves_a_doubt(
    flat, side_roads, status, approaches
):
    arms = [shapely.LineString([(x, 40), (-150, 40)]) for x in side_roads]
    land = _land(flat, shapely.LineString([(0, 0), (0, 200)]), *arms).top((-33, 29, -27, 35), 6)
    seen = land.look(train_kmh=15, road_kmh=50)
    assert (seen.lines["approach", 1, -1]["status"], len(seen.approaches)) == (status, approaches)


@pytest.mark.parametrize(("width_m", "status"), [(1, "clear"), (6, "not_observed")])
def test_a_faint_road_may_run_in_a_cutting_beside_it_but_not_in_a_ditch(flat, width_m, status):
    land = _land(flat)
    land.roads, off_m = [shapely.LineString([(500, 0), (501, 0)])], np.abs(land.x)
    land.z -= 0.5 * np.exp(-(((off_m - 4.5) / 0.9) ** 2)) + 0.02 * np.minimum(off_m, 3)
    land.top((-12 - width_m / 2, 66, -12 + width_m / 2, 76), -1.8)
    assert land.look(road_kmh=50).lines["approach", 1, 1]["status"] == status


def test_a_view_is_not_clear_unless_the_ground_under_the_eye_was_seen(flat):
    land = _land(flat, shapely.LineString([(0, 0), (0, 200)])).without((-2.1, 66, 2.1, 76))
    lines = land.look(road_kmh=50).lines
    assert [lines["approach", side, 1]["status"] for side in (1, -1)] == ["not_observed", "clear"]


def test_a_side_road_that_is_soon_lost_leaves_a_doubt(flat):
    roads = shapely.LineString([(0, 0), (0, 200)]), shapely.LineString([(0, 40), (-22, 40)])
    seen = _land(flat, *roads).top((-24, 29, -18, 35), 6).look(train_kmh=10, road_kmh=50)
    assert (seen.lines["approach", 1, -1]["status"], len(seen.approaches)) == ("not_observed", 2)


def test_a_side_road_that_hooks_round_to_run_beside_the_road_is_followed(flat):
    hook = shapely.LineString([(0, 22), (-8, 22), (-60, 200)])
    land = _land(flat, shapely.LineString([(0, 0), (0, 200)]), hook)
    block_at = land.block_at()
    ways = follow_approaches(land.layout, Scenery(cache(lambda n: columns_of(block_at(n)))), 80)
    ends = (way.place(80) - land.layout.place for way in ways)
    assert min(hook.distance(shapely.Point(end.real, end.imag)) for end in ends) < 2
