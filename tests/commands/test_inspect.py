import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import laspy
import numpy as np
import pytest
import rasterio
from pyproj import Transformer

from gis_gradecross.batch import workers
from gis_gradecross.batch.cache import Task
from gis_gradecross.cli.summary import print_summary
from gis_gradecross.commands.inspect import inspect
from gis_gradecross.commands.simulate import simulate_survey
from gis_gradecross.core.errors import OutputError
from gis_gradecross.core.settings import load_settings
from gis_gradecross.core.units import US_FOOT_M
from gis_gradecross.publishing import files as publish
from gis_gradecross.store.folder import CACHE_FOLDER
from gis_gradecross.store.rasters import Tile, add_corridor
from tests.read.files import SOUTH, WEST, plain, write_las, write_tif, write_track

GRADECROSS = [sys.executable, "-m", "gis_gradecross"]
YEAR_S = 365 * 86400


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    return simulate_survey(
        folder, view="airborne", seed=3, length_m=320, spacing_m=140, kinds=["crossing"]
    )


@pytest.fixture(scope="module")
def reference(line):
    results = inspect(line.scan, track=line.track, out=line.scan.parent / "out", jobs=1)
    assert len(results.crossings) >= 2
    return results


@pytest.fixture(scope="module")
def tiles(line, reference, tmp_path_factory):
    """Four shuffled tiles, whose corner is on a crossing."""
    folder, las = tmp_path_factory.mktemp("tiles"), laspy.read(line.scan)
    corner = reference.crossings.geometry.iloc[0]
    quarter = 2 * (las.x > corner.x) + (las.y > corner.y)
    for number in range(4):
        chosen = np.random.default_rng(number).permutation(np.flatnonzero(quarter == number))
        las[chosen].write(folder / f"{number}.laz")
    return folder


@pytest.fixture
def ran(monkeypatch):
    """The names of the tasks that are run in this process."""
    names, run = [], Task.run
    monkeypatch.setattr(Task, "run", lambda task: (names.append(task.function.__name__), run(task)))
    return names


def assert_same(results, reference, tolerance_m=0.002):
    found, expected = (r.crossings.sort_values("crossing_id") for r in (results, reference))
    assert results.meta["unreadable"] == []
    assert found["verdict"].tolist() == expected["verdict"].tolist()
    np.testing.assert_allclose(
        found["needed_clearance_m"], expected["needed_clearance_m"], rtol=0, atol=tolerance_m
    )


def files_of(folder):
    paths = (
        path for path in folder.rglob("*") if path.is_file() and CACHE_FOLDER not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def command(*arguments):
    return subprocess.run([*GRADECROSS, *arguments], capture_output=True, text=True)


def test_the_output_folder(line, reference):
    out = line.scan.parent / "out"
    assert {"gradecross.gpkg", "crossings.csv", "map.html", "report.html"} <= files_of(out).keys()
    assert set(reference.crossings["survey_date"]) == {"2025-04-29"}
    for crossing in reference.crossings.itertuples():
        place = [crossing.geometry.coords[0]]
        with (
            rasterio.open(out / f"height/{crossing.crossing_id}.tif") as near,
            rasterio.open(out / "height/corridor.vrt") as corridor,
        ):
            assert (near.res, corridor.res) == ((0.25, 0.25), (0.5, 0.5))
            assert near.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert next(near.sample(place)) == pytest.approx(next(corridor.sample(place)), abs=0.2)


def test_the_corridor_raster_is_the_80th_percentile(tmp_path):
    random = np.random.default_rng(0)
    x, y, z = (
        random.integers(0, 4000, 6400) / 1000 + start for start in (WEST + 62, SOUTH - 2, 90)
    )
    z = 90 + (z - 90) / 10
    track = write_track(tmp_path / "t.gpkg", [(0, 0), (200, 0)])
    inspect(write_las(tmp_path / "a.las", x, y, z), track=track, out=tmp_path)
    with rasterio.open(tmp_path / "height/corridor.vrt") as corridor:
        for west, south in (
            np.mgrid[WEST + 62 : WEST + 66 : 0.5, SOUTH - 2 : SOUTH + 2 : 0.5].reshape(2, -1).T
        ):
            inside = (x >= west) & (x < west + 0.5) & (y >= south) & (y < south + 0.5)
            (height,) = next(corridor.sample([(west + 0.25, south + 0.25)]))
            assert height == pytest.approx(np.percentile(z[inside], 80), abs=0.0006)


def test_shuffled_tiles_on_two_workers_give_the_result_of_one_file(
    line, reference, tiles, tmp_path, monkeypatch, ran
):
    monkeypatch.setattr(workers, "WORKERS_WORTH_S", 0.001)
    assert_same(inspect(tiles, track=line.track, out=tmp_path, jobs=2), reference)
    assert ran == []


def test_a_real_scheduler_gives_the_same(line, reference, tiles, tmp_path):
    contact = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", contact, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        for role in ["scheduler", "--port", "0"], worker, worker:
            arguments = [sys.executable, "-m", "dask", *role, *common]
            process = stack.enter_context(subprocess.Popen(arguments, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        for _ in range(300):
            if contact.exists() and contact.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        results = inspect(tiles, track=line.track, out=tmp_path / "out", scheduler=address)
    assert_same(results, reference)


def test_tiles_may_differ_in_crs_and_units(line, reference, tiles, tmp_path):
    scans = shutil.copytree(tiles, tmp_path / "scans")
    las = laspy.read(scans / "0.laz")
    x, y = Transformer.from_crs(reference.crs, 2284, always_xy=True).transform(las.x, las.y)
    fields = {name: las[name] for name in ("intensity", "point_source_id", "gps_time")}
    write_las(scans / "0.laz", x, y, np.array(las.z) / US_FOOT_M, crs="EPSG:2284+6360", **fields)
    assert_same(inspect(scans, track=line.track, out=tmp_path / "out"), reference, 0.005)


def test_an_older_survey_of_the_same_ground_changes_nothing(line, reference, tmp_path):
    las = laspy.read(line.scan)
    las.z, las.gps_time = np.array(las.z) - 0.4, las.gps_time - 5 * YEAR_S
    las.write(tmp_path / "older.laz")
    results = inspect([tmp_path / "older.laz", line.scan], track=line.track, out=tmp_path / "out")
    assert_same(results, reference)
    assert set(results.crossings["survey_date"]) == {"2025-04-29"}


def test_a_killed_run_resumes(line, reference, tiles, tmp_path, ran):
    arguments = [*GRADECROSS, "inspect", tiles, "--track", line.track, "--out", tmp_path]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "gridding" in line)
        process.kill()
    assert files_of(tmp_path) == {".gradecross/lock": b""}
    assert_same(inspect(tiles, track=line.track, out=tmp_path), reference)
    assert "spill" not in ran


def test_a_change_redoes_only_what_it_affects(line, tiles, tmp_path, ran):
    scans = shutil.copytree(tiles, tmp_path / "scans")

    def tasks_run(**options):
        ran.clear()
        inspect(scans, track=line.track, out=tmp_path / "out", **options)
        return ran.count("spill"), "grid_tile" in ran, "judge_stretch" in ran

    assert tasks_run() == (4, True, True)
    assert tasks_run(survey_date=date(2020, 1, 1)) == (0, False, False)
    assert tasks_run(settings=load_settings(wheelbase=9)) == (0, False, True)
    before = (scans / "1.laz").stat()
    (scans / "1.laz").write_bytes((scans / "1.laz").read_bytes())
    os.utime(scans / "1.laz", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tasks_run() == (1, True, True)


def test_a_bad_tile_is_named_and_its_track_unsurveyed(line, reference, tiles, tmp_path):
    scans = shutil.copytree(tiles, tmp_path / "scans")
    bad = max(scans.iterdir(), key=lambda path: path.stat().st_size)
    bad.write_bytes(bad.read_bytes()[:50_000])
    done = command("inspect", scans, "--track", line.track, "--out", tmp_path / "out")
    assert (done.returncode, f"{bad}: truncated" in done.stderr) == (3, True)
    assert "km surveyed" in done.stdout
    assert " 0.00 km not surveyed" not in done.stdout


@pytest.mark.parametrize("fault", ["missing", "no CRS", "damaged inside", "no data near"])
def test_bad_input_gives_one_message_and_no_output(tmp_path, fault):
    scan, (x, y, z) = tmp_path / "scan.laz", plain()
    if fault == "no data near":
        y += np.where(y > SOUTH + 50, 500, -500)
    if fault != "missing":
        data = write_las(scan, x, y, z, crs=fault != "no CRS" and "EPSG:32617").read_bytes()
    if fault == "damaged inside":
        scan.write_bytes(data[:1900] + b"\xff" * 9000 + data[10_900:])
    track = write_track(tmp_path / "t.gpkg", [(0, 50), (200, 50)])
    done = command("inspect", scan, "--track", track, "--out", tmp_path / "out")
    messages = [text for text in done.stderr.splitlines() if "%" not in text[:4]]
    assert (done.returncode, done.stdout, len(messages)) == (2, "", 1)
    assert ("t.gpkg" if fault == "no data near" else "scan.laz") in messages[0]
    assert not (tmp_path / "out").exists()


def test_a_full_disk_harms_no_earlier_result(line, reference, tmp_path, monkeypatch):
    out = shutil.copytree(line.scan.parent / "out", tmp_path / "out")
    before = files_of(out)

    def fill_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(publish, "write_pages", fill_disk)
    with pytest.raises(OutputError, match="No space"):
        inspect(line.scan, track=line.track, out=out, settings=load_settings(wheelbase=9))
    assert files_of(out) == before


@pytest.fixture
def coarse(tmp_path):
    heights = np.random.default_rng(0).normal(100, 0.02, (1024, 1024)).astype("f4")
    raster = write_tif(tmp_path / "dtm.tif", heights, cell=3.0)
    return raster, write_track(tmp_path / "t.gpkg", [(100, 100), (300, 100)])


def test_a_second_run_leaves_no_stale_or_finer_raster(line, reference, coarse, tmp_path):
    out = shutil.copytree(line.scan.parent / "out", tmp_path / "out")
    before = {name for name in files_of(out) if name.endswith(".tif")}
    users_own = shutil.copy(coarse[0], out / "height/mine.tif")
    inspect(coarse[0], track=coarse[1], out=out, keep_cache=False, overwrite=True)
    assert users_own.exists()
    assert not {name.removesuffix(".tif") for name in before} & {n[:-4] for n in files_of(out)}
    assert not any((out / CACHE_FOLDER).iterdir())
    with rasterio.open(out / "height/corridor.vrt") as corridor:
        assert corridor.res == (4, 4)


def test_a_vrt_is_read_around_a_missing_member(tmp_path):
    heights = np.random.default_rng(0).normal(100, 0.02, (128, 128)).astype("f4")
    west, north = int(WEST), int(SOUTH) + 128
    members = [
        Tile(write_tif(tmp_path / "m.tif", heights), west + n, north, 128, 128) for n in (0, 3000)
    ]
    add_corridor(tmp_path, members, 1.0, "EPSG:32617")
    (tmp_path / f"height/corridor/{west + 3000}_{north}.tif").unlink()
    track = write_track(tmp_path / "t.gpkg", [(0, 64), (3128, 64)])
    results = inspect(tmp_path / "height/corridor.vrt", track=track, out=tmp_path / "out")
    (message,) = results.meta["unreadable"]
    assert f"{west + 3000}_{north}.tif" in message
    looked_at = results["track"].query("reason_code == 'track_no_railway'")  # It is a bare field.
    assert looked_at.length.sum() == pytest.approx(128, abs=10)


def test_sparse_scans_say_so(shared_data, tmp_path, capsys):
    place = shared_data / "rail/lamballe"
    print_summary(inspect(place, track=place / "track.geojson", out=tmp_path), tmp_path)
    assert (
        "can have no verdict, and crossings may be missed: the scan is too sparse"
        in capsys.readouterr().out
    )


def test_a_raster_behind_a_url_is_read_by_ranges(coarse, tmp_path):
    content, sent = coarse[0].read_bytes(), []

    class Ranges(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.answer(200, len(content))

        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            sent.append(len(part := content[first : last + 1]))
            self.answer(206, len(part), f"bytes {first}-{first + len(part) - 1}/{len(content)}")
            self.wfile.write(part)

        def answer(self, status, length, span=""):
            self.send_response(status)
            for header in ("Content-Length", length), ("Content-Range", span), ("ETag", "1"):
                self.send_header(*header)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}/dtm.tif?token=secret"
        done = command("inspect", url, "--track", coarse[1], "--out", tmp_path / "remote")
        server.shutdown()
    assert done.returncode == 0, done.stderr
    assert not any(b"secret" in data for data in files_of(tmp_path / "remote").values())
    assert sum(sent) < len(content) / 4
    inspect(coarse[0], track=coarse[1], out=tmp_path / "local")
    assert files_of(tmp_path / "remote/height") == files_of(tmp_path / "local/height")
