"""Tracing, on paving maps that are drawn here. The track runs along y = 0 and the road north."""

import numpy as np
import pytest
import shapely
from scipy import ndimage
from shapely import LineString, Point, box

from gis_gradecross.road.appearance import Sighting
from gis_gradecross.road.paving import BED_M, PavingMap
from gis_gradecross.road.plan import plan_roads
from gis_gradecross.terrain.frame import Frame

TRACK = Frame(np.arange(-100.0, 101) + 0j)
THROUGH = box(-3.5, -60, 3.5, 60)


def road(width_m, *vertices):
    return LineString(vertices).buffer(width_m / 2, cap_style="flat")


def planned(
    *paved, unlike=(), fall=0.0, unseen=None, place=0j, angle=np.pi / 2, kerb_m=0.0, seed=0
):
    """`unlike` shows by its shape alone. East of the kerb, the ground has a `fall`."""
    sighting = Sighting(place, np.exp(1j * angle), angle, 6.0, np.zeros(1))
    steps = np.arange(-48, 48.1, 0.25)
    nodes = place + sighting.direction * (steps[:, None] + 1j * steps)
    noise = np.random.default_rng(seed).normal(0, 1, nodes[::4, ::4].shape)

    def odds_of(areas):
        inside = shapely.contains_xy(shapely.union_all(areas), nodes.real, nodes.imag)
        return ndimage.uniform_filter(12.0 * inside - 6, 5)[::4, ::4] + noise

    odds, by_shape = odds_of(paved), odds_of([*paved, *unlike])
    nodes = nodes[::4, ::4]
    seen = np.ones(odds.shape)
    if unseen:
        seen[shapely.contains_xy(unseen, nodes.real, nodes.imag)] = 0
    from_track_m, height_m = np.abs(nodes.imag), kerb_m * (np.abs(nodes.real) > 3.5)
    height_m = height_m - fall * np.maximum(nodes.real - 3.5, 0)
    sides = (np.minimum(each * seen, 4 * (from_track_m - BED_M)) for each in (odds, by_shape))
    return plan_roads(
        PavingMap(sighting, odds * seen, *sides, odds * seen, 0, height_m, seen, from_track_m),
        TRACK,
        30,
    )


def strays_m2(plan, *paved):
    return (plan.area - shapely.union_all(paved).buffer(0.5)).area


@pytest.mark.parametrize("width_m", [3, 7, 24, 39])
@pytest.mark.parametrize("angle_deg", [90, 60])
def test_a_straight_road_is_found_from_a_poor_first_guess(width_m, angle_deg):
    end = 70 * np.exp(1j * np.radians(angle_deg))
    paved = road(width_m, (-end.real, -end.imag), (end.real, end.imag))
    plan = planned(paved, place=width_m / 4 + 0j, angle=np.radians(angle_deg + 8))
    assert plan.width_m == pytest.approx(width_m, abs=0.4)
    assert plan.angle_deg == pytest.approx(angle_deg, abs=1.5)
    assert np.hypot(*plan.frame.xy(0.0, 0.0)) < 0.3
    assert plan.branches == ()
    assert plan.followed_m == np.inf


def test_a_fork_has_its_branch():
    branch = road(5, (0, 6), (40, 46))
    plan = planned(THROUGH, branch)
    (arm,) = plan.branches
    assert arm.width_m == pytest.approx(5, abs=0.5)
    assert abs(arm.centreline[0] - 6j) < 1.5
    assert branch.contains(Point(arm.centreline[-1].real, arm.centreline[-1].imag))
    assert strays_m2(plan, THROUGH, branch) < 3


@pytest.mark.parametrize("seed", range(3))
def test_the_stem_of_a_tee_ends_at_the_far_kerb_though_paving_lies_beyond_the_ditch(seed):
    paved = box(-3.5, -60, 3.5, 12), box(-60, 8, 60, 16)
    plan = planned(*paved, box(-15, 22, 15, 60), seed=seed)
    back, on = plan.approaches
    assert (back.ends, on.ends) == (False, True)
    assert on.centreline[-1].imag == pytest.approx(16, abs=1.2)
    assert sorted(np.sign(arm.centreline[-1].real) for arm in plan.branches) == [-1, 1]
    assert strays_m2(plan, *paved) < 5


def test_a_four_way_junction_has_two_branches_and_their_corners():
    paved = (THROUGH | box(-60, 12, 60, 19)).buffer(6).buffer(-6)
    plan = planned(paved)
    assert len(plan.branches) == 2
    assert not any(arm.ends for arm in plan.approaches)
    assert plan.area.contains(Point(4.4, 11.1))
    assert strays_m2(plan, paved) < 5


def test_a_right_angled_bend_is_the_through_road():
    turn = [(12 - 12 * np.cos(a), 5 + 12 * np.sin(a)) for a in np.linspace(0, np.pi / 2, 12)]
    paved = road(6, (0, -60), *turn, (60, 17))
    plan = planned(paved)
    assert plan.branches == ()
    assert plan.approaches[1].centreline[-1].real > 18
    assert strays_m2(plan, paved) < 3


def test_a_median_lies_within_the_width_and_outside_the_area():
    plan = planned(box(-10, -60, -2, 60), box(2, -60, 10, 60), box(-10, -3, 10, 3), place=6 + 0j)
    assert plan.width_m == pytest.approx(20, abs=0.5)
    assert shapely.contains_xy(plan.area, [0, 0, 0, 6], [-15, 15, 0, 15]).tolist() == [0, 0, 1, 1]


def test_neither_a_yard_nor_a_street_along_the_track_widens_the_road():
    for beside in box(3, 4, 40, 45), box(-60, -6, 60, 6):
        plan = planned(THROUGH, beside)
        assert plan.width_m == pytest.approx(7, abs=0.7)
        assert plan.branches == ()


def test_a_road_that_stops_in_a_field_or_at_the_end_of_the_scan_is_lost_and_not_ended():
    stopped = planned(box(-3.5, -60, 3.5, 12))
    cut_off = planned(THROUGH, unseen=box(-60, 12, 60, 60))
    for plan in stopped, cut_off:
        assert not plan.approaches[1].ends
        assert plan.area.bounds[3] == pytest.approx(12, abs=1.5)
    assert stopped.followed_m == pytest.approx(12, abs=1.5)
    assert cut_off.followed_m == np.inf


@pytest.mark.parametrize(("kerb_m", "branches"), [(0, 1), (0.12, 0)])
def test_paving_beyond_a_short_gap_is_a_side_road_unless_a_kerb_parts_them(kerb_m, branches):
    assert len(planned(THROUGH, box(7, 10, 60, 16), kerb_m=kerb_m).branches) == branches


@pytest.mark.parametrize("seed", range(12))
def test_any_blotches_give_one_sound_area_that_holds_the_crossing(seed):
    rng = np.random.default_rng(seed)
    blots = shapely.buffer(
        shapely.points(rng.uniform(-45, 45, (60, 2))), rng.uniform(1, seed + 2, 60)
    )
    plan = planned(*blots[5:], unseen=shapely.union_all(blots[:5]), angle=rng.uniform(0.5, 2.6))
    assert plan.area.is_valid
    assert plan.area.geom_type == "Polygon"
    assert plan.area.dwithin(Point(plan.frame.xy(0.0, 0.0)), 0.5)


def test_a_side_road_that_is_only_glimpsed_is_kept():
    plan = planned(THROUGH, box(0, 10, 60, 16), unseen=box(14, -60, 60, 60))
    (arm,) = plan.branches
    assert not arm.ends
    assert arm.centreline[-1].real == pytest.approx(14, abs=2)


def test_a_side_road_that_is_paved_otherwise_is_found_by_its_shape():
    plan = planned(THROUGH, unlike=[road(5, (0, 6), (40, 46))], fall=0.1)
    (arm,) = plan.branches
    assert arm.width_m == pytest.approx(5, abs=0.5)
    assert plan.faint_ways == ()


def test_a_way_that_is_not_traced_matters_if_it_falls_away_near_the_rails():
    def faint_ways(joint_m, fall):
        plan = planned(THROUGH, unlike=[road(3, (0, joint_m), (40, joint_m + 20))], fall=fall)
        assert plan.branches == ()
        return plan.faint_ways

    (near,), (far,) = faint_ways(5, 0.1), faint_ways(16, 0.1)
    assert near.from_length_m <= 8 < far.from_length_m
    assert near.direction.real > 0
    assert faint_ways(5, 0.0) == ()


def test_neither_a_bank_nor_a_yard_is_a_faint_way():
    for unlike in [], [box(3, 3, 60, 60)]:
        assert planned(THROUGH, unlike=unlike, fall=0.1).faint_ways == ()
