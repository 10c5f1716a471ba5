"""Sight lines, assets and `compare`, from files to files."""

import json
import shutil

import geopandas as gpd
import laspy
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from typer.testing import CliRunner

from benchmarks.sample_results import BELGIUM, SPACING_M, sample_results
from benchmarks.sight import SENSORS, asset_rows, scene_of, sight_rows, with_centres, write_survey
from gis_gradecross.cli import compare as _registers  # noqa: F401
from gis_gradecross.cli.app import app
from gis_gradecross.commands.compare import compare
from gis_gradecross.commands.inspect import inspect
from gis_gradecross.commands.reconcile import reconcile
from gis_gradecross.commands.simulate import simulate_survey
from gis_gradecross.core.errors import InputError
from gis_gradecross.inventory.priority import with_priority
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.simulation.scene import EPSG
from gis_gradecross.store.geopackage import read_results, write_results


@pytest.fixture(scope="module")
def scene():
    return scene_of(1, 280)


@pytest.fixture(scope="module")
def old(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    scan, track = write_survey(folder, scene, SENSORS["mobile"])
    inspect(scan, out=folder / "out", track=track, sight=SightOptions(60, 30), jobs=1)
    return folder / "out"


@pytest.fixture(scope="module")
def new(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    scan, track = write_survey(folder, scene.revisited([0.06, 0], 0.4), SENSORS["airborne_8"])
    inspect(scan, out=folder / "out", track=track, jobs=1)
    return folder / "out"


def test_sight_lines_and_masts_agree_with_the_exact_geometry(scene, old):
    results, truth = read_results(old), scene.truth()
    lines = pd.DataFrame(sight_rows(with_centres(results), truth))
    behind = lines[lines["cause"].isin(["hedge", "building"]) & (lines["case"] == "approach")]
    assert len(results["sight_lines"]) == 16
    assert len(behind) > 1
    assert behind["error_m"].abs().median() <= 1.5
    guards = [row for row in asset_rows(results, truth) if row["true"] in ("gate", "crossbuck")]
    assert guards
    assert all(row["found"] == row["true"] for row in guards)
    assert "Sight distance" in (old / "report.html").read_text("utf-8")


def test_a_database_gives_the_speeds_and_is_checked_against_the_masts(old, tmp_path):
    folder = shutil.copytree(old, tmp_path / "out")
    before = read_results(folder)
    places = before.crossings.to_crs(4326).geometry
    table = {"CrossingId": ["000001A", "000002B"], "Latitude": places.y, "Longitude": places.x}
    table |= {"MaxTtSpd": [60, 0], "HwySpeed": [50, 0], "Gates": [9, 9], "PosXing": 1}
    pd.DataFrame(table).to_csv(tmp_path / "listed.csv", index=False)
    after = reconcile(folder, inventory=tmp_path / "listed.csv")
    listed, unlisted = (lines for _, lines in after["sight_lines"].groupby("crossing_id"))
    assert listed["train_speed_kmh"].to_numpy() == pytest.approx(96.56, abs=0.01)
    assert listed.query("case == 'stopped'")["required_m"].min() > 465
    assert set(listed.query("case == 'approach'")["status"]) == {"not_observed"}
    assert set(unlisted["train_speed_kmh"]) == {60}
    assert (after["findings"]["kind"] == "warning_devices").sum() == 2


def test_hidden_views_raise_the_priority(old):
    results = read_results(old)
    without = with_priority(results.with_layers(sight_lines=[])).crossings["priority"]
    blocked = results["sight_lines"].query("status == 'blocked'")["crossing_id"]
    is_blocked = results.crossings["crossing_id"].isin(blocked)
    assert is_blocked.any()
    assert (results.crossings["priority"] > without).tolist() == is_blocked.tolist()


@pytest.mark.parametrize("tiled", [False, True])
def test_a_fast_road_is_followed_beyond_the_corridor(scene, new, tmp_path, tiled):
    """Flat land is added around the scan, in the same file or in one that the track misses."""
    track = gpd.read_file(new.parent / "track.geojson").geometry[0]
    cloud = laspy.read(new.parent / "scan.laz")
    west, south, east, north = track.buffer(170).bounds
    x, y = np.mgrid[west:east:0.9, south:north:0.9].reshape(2, -1)
    # Tiles that overlapped at different heights would be kept apart as two surveys.
    far = ~np.isin(x // 2 * 1e7 + y // 2, np.array(cloud.x) // 2 * 1e7 + np.array(cloud.y) // 2)
    more = laspy.ScaleAwarePointRecord.zeros(far.sum(), header=cloud.header)
    more.x, more.y, more.z = x[far], y[far], np.full(far.sum(), np.percentile(cloud.z, 5))
    # Without a barn, the added land could not be told from bare earth.
    more.z = more.z + 6 * ((np.abs(x[far] % 128 - 20) < 5) & (np.abs(y[far] % 128 - 20) < 5))
    more.gps_time[:] = cloud.gps_time[0]
    files = {"scan": [cloud.points], "around": [more]} if tiled else {"all": [cloud.points, more]}
    (tmp_path / "scans").mkdir()
    for name, records in files.items():
        with laspy.open(tmp_path / "scans" / f"{name}.las", "w", header=cloud.header) as file:
            for record in records:
                file.write_points(record)
    options = {"track": new.parent / "track.geojson", "sight": SightOptions(60, 80), "jobs": 1}
    roads = [site.road.frame.line(-200, 200) for site in scene.crossings]
    gpd.GeoSeries(roads, crs=EPSG).to_file(tmp_path / "roads.gpkg")
    options["roads"] = tmp_path / "roads.gpkg"
    lines = inspect(tmp_path / "scans", out=tmp_path / "out", **options)["sight_lines"]
    approach = lines[lines["case"] == "approach"]
    assert approach["eye_m"].median() > 125
    assert (approach.query("eye_m > 125")["seen_m"] > 10).all()


def test_compare_finds_the_sunken_crossing_through_another_datum_and_sensor(old, new, tmp_path):
    run = CliRunner().invoke(app, ["compare", str(old), str(new), "--out", str(tmp_path)])
    assert "1 worse, 1 unchanged" in run.output
    changes = read_results(tmp_path)["changes"].set_index("status")
    assert changes["sank_m"][["worse", "unchanged"]].tolist() == pytest.approx([0.06, 0], abs=0.012)
    assert changes["datum_m"].to_numpy() == pytest.approx(0.4, abs=0.03)
    with rasterio.open(tmp_path / "difference" / f"{changes['crossing_id'].iloc[0]}.tif") as file:
        assert np.ma.median(file.read(1, masked=True)) == pytest.approx(0, abs=0.01)
    assert "Changes since the earlier survey" in (tmp_path / "report.html").read_text("utf-8")
    same = compare(new, new, out=tmp_path)["changes"]
    assert same["status"].tolist() == ["unchanged"] * 2
    assert same["clearance_change_m"].abs().max() < 0.001


def test_a_missing_crossing_is_removed_only_where_the_track_was_surveyed(old, new, tmp_path):
    results = read_results(new)
    fewer = results.with_layers(crossings=results.crossings[:1])
    unseen = fewer.with_layers(track=results["track"].assign(surveyed=False))
    for name, edited in {"fewer": fewer, "unseen": unseen}.items():
        write_results(tmp_path / name, edited)
    for first, second, status in (
        (old, tmp_path / "fewer", "removed"),
        (tmp_path / "fewer", old, "new"),
        (old, tmp_path / "unseen", "not_surveyed"),
    ):
        assert status in set(compare(first, second, out=tmp_path / status)["changes"]["status"])


def test_compare_overwrites_no_survey(old, new):
    with pytest.raises(InputError, match="would be discarded"):
        compare(old, new, out=old)


def test_on_essen_houses_block_and_overhead_wires_do_not(shared_data, tmp_path):
    essen = shared_data / "rail/essen"
    options = {"track": essen / "track.geojson", "sight": SightOptions(100, 50), "jobs": 1}
    bare = inspect(essen / "dtm_south.tif", out=tmp_path, **options)
    assert "clear" not in set(bare["sight_lines"]["status"])
    assert set(bare["warning_devices"]["protection"]) == {"not_observed"}
    results = inspect(
        essen / "dtm_south.tif", surface=essen / "dsm_south.tif", out=tmp_path, **options
    )
    lines = results["sight_lines"].groupby("case")["available_m"]
    assert 0 < lines.min()["approach"] < lines.median()["approach"] < 20
    roads = gpd.read_file(essen / "roads.geojson").to_crs(results.crs).scale(2, 2).union_all()
    assert shapely.distance(shapely.get_point(results["sight_lines"].geometry, 0), roads).max() < 5
    assert lines.max()["stopped"] > 500
    assert results["obstructions"].distance(results["track"].union_all()).min() > 1


def test_simulate_gives_the_truth_of_a_later_survey(tmp_path):
    options = {"view": "airborne", "length_m": 100, "density_per_m2": 1, "kinds": ["crossing"]}
    files = [
        simulate_survey(tmp_path / name, roadside=True, **options, **more)
        for name, more in {"old": {}, "new": {"sank_m": [0.06], "datum_m": 0.4}}.items()
    ]
    before, after = (json.loads(f.truth.read_text())["roads"][0] for f in files)
    assert (before["sank_m"], after["sank_m"], len(after["sight_lines"])) == (0, 0.06, 8)
    assert after["needed_36ft"] != before["needed_36ft"]
    old_z, new_z = (np.median(laspy.read(f.scan).z) for f in files)
    assert new_z - old_z == pytest.approx(0.4, abs=0.06)


def test_compare_measures_a_crossing_that_has_figures_but_no_verdict(tmp_path):
    """X0 has become the hump of X1, and is now seen too thinly for any vehicle's verdict."""
    before = sample_results(1)
    steeper = sample_results(2, (BELGIUM[0], BELGIUM[1] - SPACING_M, BELGIUM[2]))
    humped = steeper["profiles"].query("crossing_id == 'X1'").assign(crossing_id="X0")
    now = before.with_layers(
        crossings=before.crossings.assign(verdict="unknown"),
        clearances=before["clearances"].assign(verdict="unknown"),
        profiles=humped,
    )
    for name, results in {"old": before, "new": now}.items():
        write_results(tmp_path / name, results)
    changes = compare(tmp_path / "old", tmp_path / "new", out=tmp_path / "out")["changes"]
    assert changes[["status", "verdict"]].values.tolist() == [["worse", "unknown"]]
    assert changes["clearance_change_m"][0] == pytest.approx(0.045 * 10.97 / 2, abs=0.02)
