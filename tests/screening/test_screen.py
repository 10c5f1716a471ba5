"""`screen` from end to end, on a simulated line behind replayed services."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from threading import Event

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyproj import Transformer
from typer.testing import CliRunner

from gis_gradecross import (
    InputError,
    Settings,
    inspect,
    read_results,
    report,
    screen,
    simulate_survey,
)
from gis_gradecross.cli.screen import app
from gis_gradecross.services import client as clients
from gis_gradecross.simulation.scene import EPSG
from tests.services.publishing import outline_of, write_ept, write_usgs_index
from tests.services.replay import Replay

pytestmark = pytest.mark.filterwarnings("ignore::gis_gradecross.GradecrossWarning")


@pytest.fixture(scope="module")
def served(line, tmp_path_factory):
    """A fit survey, and a newer one with a tenth of the points."""
    folder, las = tmp_path_factory.mktemp("served"), line.points()
    write_ept(folder / "VA_2019", las)
    write_ept(folder / "VA_2023", las[::10])
    return folder, outline_of(las)


@pytest.fixture
def usa(line, served, monkeypatch):
    monkeypatch.setattr(clients, "_FIRST_WAIT_S", 0.001)
    first, second = line.crossings
    with Replay(served[0]) as server:
        write_usgs_index(server, [("VA_2019", served[1], "2019/04/02")])
        server.rail_lines = line.mapped(12)
        server.rows = [
            line.entry("000001A", first + 3, street="=MAIN ST"),
            line.entry("000002B", second + 25 * line.aside + 30j * line.aside),
            line.entry("000003C", (first + second) / 2),
            line.entry("000004D", first + 5000),
            line.entry("000005E", None),
            line.entry("000006F", first + 40, crossingclosed="Yes"),
            line.entry("000007G", first + 9000, countyname="WARREN"),
        ]
        yield server


@pytest.fixture(scope="module")
def local(line, tmp_path_factory):
    return inspect(line.scan, track=line.track, out=tmp_path_factory.mktemp("local"), jobs=1)


def run(server, folder, *scans, **options):
    settings = Settings(services=server.services(cache_folder=str(folder / "downloads")))
    return screen(scans, out=folder / "out", settings=settings, jobs=1, **options)


def outcomes(results):
    return results["screening"]["outcome"].tolist()


def nodes_sent(server):
    return [path for path, *_ in server.sent if "ept-data" in path]


def test_a_county_needs_nothing_but_its_name(usa, local, tmp_path):
    usa.fault = lambda number, path: 503 if number % 7 == 0 else None
    config = usa.write_config(tmp_path / "config.toml", cache_folder="downloads")
    where = ["--state", "va", "--county", "Page County", "--jobs", "1"]
    done = CliRunner().invoke(
        app, ["screen", *where, f"--config={config}", f"--out={tmp_path}/out"]
    )
    assert done.exit_code == 0, done.output
    table = pd.read_csv(tmp_path / "out/screening.csv")
    expected = ["measured", "measured", "no_road", "no_data", "no_position", "excluded"]
    assert table["outcome"].tolist() == expected
    assert table["reason"].notna().all()
    assert table["road_name"][0] == "'=MAIN ST"
    assert np.allclose(
        sorted(table["needed_clearance_m"][:2]),
        sorted(local.crossings["needed_clearance_m"]),
        atol=0.01,
    )
    assert table.loc[0, ["survey_name", "survey_date"]].tolist() == ["VA_2019", "2019-04-02"]
    assert "Geological Survey" in table["survey_credit"][0]
    assert max(Counter(path for path, *_ in usa.sent if path.startswith("VA")).values()) == 1
    assert usa.url not in str(read_results(tmp_path / "out").meta)

    asked = usa.asked
    report(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/screening.csv"), table)
    assert usa.asked == asked


def test_a_run_that_is_killed_in_a_download_goes_on_from_where_it_was(usa, local, tmp_path):
    config = usa.write_config(tmp_path / "config.toml", cache_folder="downloads", connections=1)
    command = [sys.executable, "-m", "gis_gradecross", "screen", "--state=VA", "--county=Page"]
    command += [f"--config={config}", f"--out={tmp_path}/out", "--jobs=1"]
    stalled = Event()
    usa.fault = lambda *_: (stalled.set() or "stall") if len(nodes_sent(usa)) > 2 else None
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        assert stalled.wait(60)
        finished, cache = nodes_sent(usa), tmp_path / "downloads"
        wanted = [(usa.folder / path).read_bytes() for path in finished]
        for _ in range(600):  # A node is kept once it is decoded.
            kept = b"".join(path.read_bytes() for path in cache.glob("?" * 40 + ".download"))
            if all(content in kept for content in wanted):
                break
            time.sleep(0.05)
        process.kill()
    usa.fault = lambda *_: None
    results = run(usa, tmp_path, state="VA", county="Page")
    assert outcomes(results)[:3] == ["measured", "measured", "no_road"]
    assert set(results.crossings["crossing_id"]) == set(local.crossings["crossing_id"])
    assert len(finished) < len(nodes_sent(usa)) == len(set(nodes_sent(usa)))
    usa.sent.clear()
    run(usa, tmp_path, state="VA", county="Page")
    assert not nodes_sent(usa)


def test_an_unfit_survey_gives_way_and_a_failed_one_does_not(usa, served, tmp_path):
    write_usgs_index(usa, [(f"VA_{year}", served[1], f"{year}/04/02") for year in (2019, 2023)])
    usa.fault = lambda number, path: 404 if path.startswith("VA_2023/ept-data/1") else None
    results = run(usa, tmp_path, crossings="000-001a")
    assert outcomes(results) == ["failed"]
    assert results.crossings.empty
    assert "404" in results.meta["unreadable"][0]
    usa.fault = lambda number, path: None
    results = run(usa, tmp_path, crossings="000001A")
    (row,) = results["screening"].itertuples()
    assert (row.outcome, row.survey_name) == ("measured", "VA_2019")
    assert row.verdict != "unknown"
    assert not results.meta["unreadable"]
    assert "unlisted" not in results["findings"]["kind"].tolist()


def test_the_terrain_model_serves_where_no_cloud_does(usa, served, tmp_path):
    files = simulate_survey(
        tmp_path, view="terrain", seed=3, length_m=400, spacing_m=200, kinds=["crossing"], tracks=1
    )
    with rasterio.open(files.scan, "r+") as raster:
        raster.units = ["US survey foot"]
    name = "USGS_1M_17_x60y420_VA_Old_2015.tif"
    files.scan.replace(usa.folder / name)
    usa.tiles, usa.rail_lines = [(f"{usa.url}/{name}", served[1])], []
    write_usgs_index(usa, [])
    (row,) = run(usa, tmp_path, crossings=["000001A"])["screening"].itertuples()
    assert (row.outcome, row.survey_name) == ("measured", "VA_Old_2015")


@pytest.mark.parametrize("service", ["resources.geojson", "products", "VA_2019/ept.json"])
def test_an_error_with_status_200_is_failed_and_never_no_data(usa, served, tmp_path, service):
    if service == "products":
        write_usgs_index(usa, [])
    usa.fault = lambda number, path: b'{"error": "try later"}' if path == service else None
    results = run(usa, tmp_path, crossings="000001A")
    assert outcomes(results) == ["failed"]
    assert "try later" in results["screening"]["reason"][0]
    assert results.meta["unreadable"]
    assert (tmp_path / "out/report.html").exists()


def test_a_list_that_cannot_be_fetched_is_a_failed_service_and_no_bad_input(usa, tmp_path):
    config = usa.write_config(tmp_path / "config.toml", cache_folder="downloads")
    usa.fault = lambda number, path: 503
    options = ["--state=VA", f"--config={config}", f"--out={tmp_path}/out"]
    done = CliRunner().invoke(app, ["screen", *options])
    assert done.exit_code == 3
    assert re.search("Error: .*503.*again", done.output)


def test_a_surface_model_that_cannot_be_fetched_costs_no_hang_up_verdict(usa, tmp_path):
    files = simulate_survey(
        tmp_path, view="terrain", seed=3, length_m=400, spacing_m=200, kinds=["crossing"], tracks=1
    )
    config = usa.write_config(tmp_path / "config.toml", cache_folder="downloads")
    usa.fault = lambda number, path: 503 if path == "dsm.tif" else None
    options = [str(files.scan), f"--surface={usa.url}/dsm.tif", "--crossing=000001A"]
    options += ["--train-speed=30mph", f"--config={config}", f"--out={tmp_path}/out", "--jobs=1"]
    done = CliRunner().invoke(app, ["screen", *options])
    assert done.exit_code == 3, done.output
    results = read_results(tmp_path / "out")
    (row,) = results["screening"].itertuples()
    assert row.outcome == "measured"
    assert row.verdict != "unknown"
    assert "view_bare_terrain" in set(results["sight_lines"]["reason_code"])
    assert "clear" not in set(results["sight_lines"]["status"])
    (message,) = results.meta["unreadable"]
    assert re.search("dsm.tif.*503", message)


def test_a_list_without_any_position_has_its_outcomes(usa, tmp_path):
    usa.rows = [usa.rows[4], {"crossingid": "000008H", "crossingclosed": "Yes"}]
    results = run(usa, tmp_path, crossings="000005E,000008H,0008h")
    assert outcomes(results) == ["no_position", "excluded"]


def test_a_failure_stands_while_another_place_tries_its_next_survey(usa, tmp_path):
    usa.rows = [usa.rows[3], usa.rows[6]]
    one, other = (shapely.Point(float(r["longitude"]), float(r["latitude"])) for r in usa.rows)
    usa.rail_lines = [shapely.LineString([(p.x - 0.01, p.y), (p.x, p.y)]) for p in (one, other)]
    empty = [(name, other.buffer(0.001), "") for name in ("VA_2019", "VA_2023")]
    write_usgs_index(usa, [("VA_Gone", one.buffer(0.001), ""), *empty])
    assert outcomes(run(usa, tmp_path, state="VA")) == ["failed", "no_data"]


def test_a_missing_node_fails_the_neighbour_whose_ground_goes_with_it(usa, line, tmp_path):
    folder = shutil.copytree(usa.folder / "VA_2019", tmp_path / "ept")
    beside = line.crossings[0] + 150 * line.aside
    west, south, _, east, *_ = json.loads((folder / "ept.json").read_text())["bounds"]
    x, y = Transformer.from_crs(EPSG, 3857, always_xy=True).transform(beside.real, beside.imag)
    key = "5-{}-{}-0".format(*(int(32 * each / (east - west)) for each in (x - west, y - south)))
    page = folder / "ept-hierarchy/0-0-0-0.json"
    page.write_text(json.dumps(json.loads(page.read_text()) | {key: 5}))
    track = gpd.GeoSeries(line.mapped(0) + line.mapped(150), crs=4326)
    entries = pd.DataFrame([usa.rows[0], line.entry("000008H", beside)])
    results = run(usa, tmp_path, folder, track=track, inventory=entries)
    assert outcomes(results) == ["failed", "failed"]


def test_a_scan_and_places_need_no_track_and_no_service(usa, line, local, tmp_path):
    first, _ = line.crossings
    places = [line.entry("", p) for p in (first + 35 * line.aside, first + 2000)]
    at = [f"{place['latitude']}, {place['longitude']}" for place in places]
    results = run(usa, tmp_path, f"{usa.url}/VA_2019/ept.json", at=at)
    assert outcomes(results) == ["measured", "no_data"]
    assert results["screening"]["crossing_id"][0] in local.crossings["crossing_id"].tolist()
    assert all(path.startswith("VA_2019/") for path, *_ in usa.sent)
    assert results["sight_lines"].empty
    with pytest.raises(InputError, match="--overwrite"):
        run(usa, tmp_path, line.scan, at=at[1])


@pytest.mark.parametrize("turn_deg", [0, 12])
def test_a_crossing_on_a_spur_that_the_map_lacks_is_measured(usa, line, tmp_path, turn_deg):
    """The mapped track is a copy of the line, 45 m aside and with no road there."""
    first, second = line.crossings
    las = line.points()
    at, middle = las.xyz[:, :2] @ [1, 1j], (first + second) / 2

    def moved(places):
        return first + 45 * line.aside + (places - middle) * np.exp(1j * np.radians(turn_deg))

    own = shapely.get_coordinates(gpd.read_file(line.track).to_crs(EPSG).geometry) @ [1, 1j]
    spur, main = (shapely.LineString(np.c_[z.real, z.imag]) for z in (own, moved(own)))
    copied = np.flatnonzero(shapely.contains_xy(spur.buffer(22), at.real, at.imag))
    kept = np.flatnonzero(~shapely.contains_xy(main.buffer(22), at.real, at.imag))
    las, at = las[np.r_[kept, copied]], np.r_[at[kept], moved(at[copied])]
    las.x, las.y = at.real, at.imag
    las.write(tmp_path / "both.las")
    results = run(
        usa,
        tmp_path,
        tmp_path / "both.las",
        track=gpd.GeoSeries([main], crs=EPSG),
        inventory=pd.DataFrame([line.entry("000001A", first + 10 * line.aside)]),
    )
    assert outcomes(results) == ["measured"]
    found = results.crossings.set_index("crossing_id").loc[results["screening"]["crossing_id"][0]]
    assert found.geometry.distance(shapely.Point(first.real, first.imag)) < 3
    assert results["track"].query("surveyed").distance(main.centroid).min() < 10


def test_inspect_screens_the_entries_in_its_area(usa, line, tmp_path):
    pd.DataFrame(usa.rows).to_csv(tmp_path / "list.csv", index=False)
    results = inspect(
        f"{usa.url}/VA_2019/ept.json",
        track=line.track,
        inventory=tmp_path / "list.csv",
        out=tmp_path / "out",
        jobs=1,
    )
    table = pd.read_csv(tmp_path / "out/screening.csv", index_col="inventory_id")["outcome"]
    assert len(table) == len(results["screening"])
    assert table.drop("000005E", errors="ignore").to_dict() == {
        "000001A": "measured",
        "000002B": "measured",
        "000003C": "no_road",
        "000006F": "excluded",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say which crossings"),
        ({"state": "VA", "county": "Paige"}, "Did you mean PAGE"),
        ({"county": "Page"}, "give its state"),
        ({"crossings": "999999Z"}, "no such crossing"),
        ({"crossings": "000001A,999999Z"}, "999999Z: not in"),
    ],
)
def test_a_wrong_choice_is_named(usa, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(usa, tmp_path, **options)
