from datetime import UTC, datetime

import pytest

from gis_gradecross.read.clocks import WEEK_S, clocks_from_gps, clocks_from_utc, leap_seconds


def utc(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


# A Thursday in GPS week 1880, when GPS time was 17 s ahead.
MOMENT = utc(2016, 1, 21, 8, 18, 2)
IN_WEEK = 4 * 86400 + 8 * 3600 + 18 * 60 + 2 + 17
GPS = 1880 * WEEK_S + IN_WEEK


def test_leap_seconds_change_at_midnight():
    assert leap_seconds(utc(2016, 12, 31, 23, 59, 59)) == 17
    assert leap_seconds(utc(2017, 1, 1)) == 18
    assert leap_seconds(utc(2011, 10, 28)) == 15


@pytest.mark.parametrize("pose_s", [IN_WEEK, GPS - 1e9, GPS, MOMENT, 18 * 60 + 2])
def test_each_way_of_counting_time_is_recognised(pose_s):
    (clock,) = clocks_from_utc(MOMENT, (pose_s - 300, pose_s + 9000), None, sure=True, live=False)
    assert clock(MOMENT) == pose_s


def test_a_run_goes_on_past_the_end_of_the_week():
    sunday = utc(2025, 5, 4, 0, 0, 10)
    (clock,) = clocks_from_utc(sunday, (WEEK_S - 500, WEEK_S + 500), None, sure=True, live=False)
    assert clock(sunday) == WEEK_S + 28


@pytest.mark.parametrize("pose_s", [GPS - 1e9, GPS])
def test_the_poses_tell_the_hour_and_the_leap_seconds_to_a_wrong_computer(pose_s):
    replayed = utc(2026, 7, 1, 22, 18, 2)
    span = pose_s - 100, pose_s + 100
    (clock,) = clocks_from_utc(replayed, span, None, sure=False, live=False)
    assert clock(replayed) == pose_s
    assert not clock.is_dated
    assert not clocks_from_utc(replayed, span, None, sure=True, live=False)


def test_an_unknown_hour_among_many_is_ambiguous_unless_the_run_is_live():
    wrong, span = MOMENT + 86400, (IN_WEEK - 8000, IN_WEEK + 1)
    assert len(clocks_from_utc(wrong, span, None, sure=False, live=False)) == 3
    (clock,) = clocks_from_utc(wrong, span, None, sure=False, live=True)
    assert clock(wrong) == IN_WEEK


@pytest.mark.parametrize("point_s", [IN_WEEK, GPS - 1e9])
@pytest.mark.parametrize("pose_s", [IN_WEEK, GPS - 1e9, GPS])
def test_a_point_cloud_and_its_poses_may_count_differently(point_s, pose_s):
    (clock,) = clocks_from_gps(point_s, (pose_s - 5, pose_s + 60))
    assert clock(point_s) == pose_s
    assert not clocks_from_gps(point_s + 7200, (pose_s - 5, pose_s + 60))
