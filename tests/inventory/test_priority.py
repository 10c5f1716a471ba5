import pytest

from gis_gradecross.inventory.reconciling import reconcile_results

STATIONS = [500, 1000, 1500, 2000]


def falling(results):
    priority = results.crossings["priority"]
    return priority.is_monotonic_decreasing and priority.is_unique


def test_without_a_database_the_margin_decides(line):
    verdicts = ["dangerous", "dangerous", "unknown", "clear"]
    results = line.results(STATIONS, margin_m=[-0.3, -0.05, 0.2, 0.05], verdict=verdicts)
    ranked = reconcile_results(results, None)
    assert falling(ranked)
    assert ranked.layers.keys() == results.layers.keys()


@pytest.mark.parametrize(
    "exposure",
    [
        {"Aadt": [9000, 900, 90, 0]},
        {"DayThru": [60, 6, 1, 0]},
        {"WdCode": [3, 7, 8, 8], "Aadt": [9, 9, 9, 8]},
    ],
)
def test_equal_humps_rank_by_exposure(line, exposure):
    assert falling(line.reconcile(line.results(STATIONS), line.table(STATIONS, **exposure)))


def test_the_documented_example(line):
    results = line.results([500], margin_m=-0.1, verdict="dangerous")
    got = line.reconcile(results, line.table([500], Aadt=2000, DayThru=20, Gates=2))
    assert got.crossings["priority"][0] == pytest.approx(63.1, abs=0.05)
