from dataclasses import replace

import pytest
import rasterio
import shapely
from pyproj import CRS

from benchmarks.sample_results import TEXAS, sample_results, write_sample_rasters
from gis_gradecross import InputError, merge, read_results
from gis_gradecross.commands.merge import _with_shared_ids
from gis_gradecross.inventory.reconciling import reconcile_results
from gis_gradecross.results.merging import choose_sources, merge_layers
from gis_gradecross.results.merging_terms import check_alike, common_crs, merge_meta
from gis_gradecross.reviews.keeping import with_peoples_work
from gis_gradecross.store.geopackage import write_results
from tests.reviews.reviewing import opened, review

EPSG, WEST, SOUTH = TEXAS


def county(count, first=0, day="2024-05-01", **fields):
    """Crossings 500 m apart: clear, dangerous, marginal and unknown in turn, from `first`."""
    results = sample_results(count, (EPSG, WEST + 500 * first, SOUTH))
    ids = results["inventory"]["inventory_id"].map(lambda name: f"{int(name[:6]) + first:06}A")
    return results.with_layers(
        crossings=results.crossings.assign(survey_date=day, **fields),
        inventory=results["inventory"].assign(inventory_id=ids),
    )


def saved(folder, results):
    write_results(folder, results)
    write_sample_rasters(folder, results)
    return folder


def column(results, name):
    """From west to east."""
    crossings = results.crossings
    return list(crossings[name].astype(object).fillna("").iloc[crossings.geometry.x.argsort()])


def test_counties_in_two_crss_become_one_with_peoples_work(tmp_path):
    old = county(3, day="2020-05-01", owner=["a", "b", None])
    old = old.with_layers(reviews=[review("rejected", old.crossings.geometry[0], crossing_id="X0")])
    new = county(2, first=2, owner=["c", "d"])
    saved(tmp_path / "all/old", old)
    write_results(tmp_path / "all/new", new.to_crs(CRS(32615)))
    out = tmp_path / "all/state"
    merged = merge([tmp_path / "all"], out=out)

    assert column(merged, "verdict") == ["clear", "dangerous", "clear", "dangerous"]
    assert column(merged, "survey_date") == ["2020-05-01"] * 2 + ["2024-05-01"] * 2
    assert column(merged, "review") == ["rejected", "", "", ""]
    assert column(merged, "owner") == list("abcd")
    assert column(merged, "inventory_id") == ["", "000001A", "000002A", "000003A"]
    assert merged.crossings["crossing_id"].is_unique
    assert len(merged["clearances"]) == 4 * len(new["clearances"]) / 2
    assert merged["track"].length.sum() == pytest.approx(2000, abs=5)
    name = column(merged, "crossing_id")[1]
    with rasterio.open(out / f"height/{name}.tif") as raster:
        assert shapely.box(*raster.bounds).contains(column(merged, "geometry")[1])
    assert "Station Road 1" in (out / "report.html").read_text("utf-8")

    for folder, key, owner in ((tmp_path / "all/old", "X0", "county"), (out, name, "state")):
        connection = opened(folder / "gradecross.gpkg", wal=False)
        connection.execute("UPDATE crossings SET owner = ? WHERE crossing_id = ?", [owner, key])
        connection.close()
    merge([tmp_path / "all"], out=out)
    assert column(read_results(out), "owner") == ["county", "state", "c", "d"]


@pytest.mark.parametrize(
    ("reports", "stands"),
    [
        ([("2024", "clear"), ("2020", "dangerous")], 0),
        ([("2024", "clear"), (None, "dangerous")], 1),
        ([("2024", "clear"), ("2024", "marginal")], 1),
        ([("2024", "unknown"), ("2020", "dangerous")], 1),
        ([("2024", "unknown"), ("2020", "clear")], 0),
        ([("2024", "unknown"), (None, "clear")], 0),
        ([(None, "unknown"), ("2020", "clear")], 0),
        ([("2024", "unknown"), ("2024", "clear")], 1),
    ],
)
def test_the_newer_survey_stands_and_otherwise_never_the_kinder(reports, stands):
    sources = [county(1, day=day, verdict=verdict) for day, verdict in reports]
    assert choose_sources(sources) == ({"X0": stands}, [])
    assert choose_sources(sources[::-1]) == ({"X0": 1 - stands}, [])


def test_a_partial_look_that_saw_harm_does_not_yield_to_a_clear_one():
    partial = county(1, verdict="unknown", margin_m=-0.01)
    assert choose_sources([county(1), partial]) == ({"X0": 1}, [])


@pytest.mark.parametrize("unbroken", [True, False])
def test_a_crossing_goes_only_where_a_newer_survey_shows_plain_track(unbroken):
    new = county(2)
    new = new.with_layers(
        crossings=new.crossings[:1], track=new["track"].assign(bed_unbroken=unbroken)
    )
    assert choose_sources([new, county(2, day="2020-05-01")])[1] == ["X1"] * unbroken


def test_counties_that_number_their_entries_alike_keep_them_all():
    here, there = sample_results(2, TEXAS), sample_results(2, (EPSG, WEST, SOUTH + 9000))
    assert len(merge_layers([here, there, here], {})["inventory"]) == 4


def test_three_counties_that_share_an_id_keep_their_three_crossings():
    counties = [with_peoples_work(county(1, first)) for first in (0, 4, 8)]
    assert len(choose_sources(_with_shared_ids(counties))[0]) == 3


def test_different_vehicles_never_share_a_ranking():
    usual = county(1)
    longer = usual.with_layers(vehicles=usual["vehicles"].assign(wheelbase_m=20.0))
    for other, cause in ((county(1, vehicle="lowboy"), "deciding vehicle"), (longer, "size of")):
        with pytest.raises(InputError, match=cause):
            check_alike({"a": usual, "b": other})


def test_far_places_share_a_map_that_stretches_neither():
    far = (
        sample_results(1, (32617, 500_000, 4_500_000)),
        sample_results(1, (32611, 500_000, 4_000_000)),
    )
    crs = common_crs(far)
    for each in far:
        assert each.to_crs(crs)["track"].length.sum() == pytest.approx(500, rel=0.01)


def test_a_survey_is_not_merged_over(tmp_path):
    for name in "ab":
        write_results(tmp_path / name, county(1))
    for folders in ("a", "ab"):
        with pytest.raises(InputError, match="another --out"):
            merge([tmp_path / name for name in folders], out=tmp_path / "b")


def test_a_county_with_no_database_is_not_said_to_be_missing_from_one():
    counts = {"dialect": "FRA", "rows": 0, "without_position": 0, "reach_m": 250}
    both = county(2).with_layers(inventory=[])
    matched = replace(both.with_layers(crossings=both.crossings[:1]), meta={"inventory": counts})
    merged = replace(both, meta=merge_meta({"a": matched, "b": both}, []))
    assert list(reconcile_results(merged, None)["findings"]["crossing_id"]) == ["X0"]
