import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import laspy
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from gis_gradecross.commands.inspect import inspect
from gis_gradecross.commands.stream import stream
from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.sensors.packets import captured
from gis_gradecross.simulation.sensors import Sensor, SimulatedSurvey
from gis_gradecross.store.folder import CACHE_FOLDER
from gis_gradecross.store.geopackage import read_results
from tests.read.files import SOUTH, WEST, write_las


def assert_same_crossings(ours, theirs, within_m):
    ours, theirs = (
        each.crossings.iloc[each.crossings.geometry.x.argsort()] for each in (ours, theirs)
    )
    assert len(ours) == len(theirs) > 0
    assert shapely.distance(ours.geometry.array, theirs.geometry.array).max() < 0.5
    assert list(ours["needed_clearance_m"]) == pytest.approx(
        list(theirs["needed_clearance_m"]), abs=within_m
    )


def unsurveyed_m(results):
    track = results["track"]
    return track.length[~track["surveyed"].astype(bool)].sum()


def listening(drive, out):
    """A live run on a port of its own choosing, and that port."""
    config = out.parent / "config.toml"
    config.write_text("[mount]\nforward_m = 2.0\nright_m = 0.1\nup_m = 1.5\npitch_deg = -45\n")
    options = ["--track", drive.poses, "--config", config, "--out", out, "--wait", "0"]
    options += ["--silence", "5"] * (sys.platform == "win32")
    command = [sys.executable, "-m", "gis_gradecross", "stream", "udp://127.0.0.1:0", *options]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return run, int(run.stderr.readline().rsplit(":")[-1])


def stop(run, how):
    """Windows has no such signals between processes, so there the sensor's silence ends the run."""
    if sys.platform != "win32":
        run.send_signal(how)


def send(payloads, port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for n, payload in enumerate(payloads):
            sender.sendto(payload, ("127.0.0.1", port))
            if n % 10 == 0:
                time.sleep(0.015 if sys.platform == "win32" else 0.003)  # Wine receives slowly.


def test_the_published_set_up_from_packet_to_verdict(drive, streamed):
    truth, first_s = drive.scene.truth()["roads"], pd.read_csv(drive.poses)["time"][0]
    assert len(streamed.lines) == len(truth) == 2
    for line, road, site in zip(streamed.lines, truth, drive.scene.sites, strict=True):
        assert np.hypot(line["x"] - road["x"], line["y"] - road["y"]) < 1
        assert line["needed_clearance_m"] == pytest.approx(road["needed_36ft"], abs=0.02)
        assert 0 < (line["time"] - first_s) * drive.speed - site.s < 90
        assert (line["crs"], line["survey_date"]) == ("EPSG:32617", "2025-04-28")
        assert (streamed.out / f"height/{line['crossing_id']}.tif").exists()
    stored = read_results(streamed.out).crossings
    assert sorted(line["crossing_id"] for line in streamed.lines) == list(stored["crossing_id"])
    assert streamed.lines[0].keys() == {*stored.columns, "x", "y", "crs", "time"} - {"geometry"}
    saved = (streamed.out / "crossings.jsonl").read_text().splitlines()
    assert list(map(json.loads, saved)) == streamed.lines
    assert unsurveyed_m(streamed.results) < 5
    with rasterio.open(streamed.out / "height/corridor.vrt") as corridor:
        ((height_m,),) = corridor.sample([(truth[0]["x"], truth[0]["y"])])
    assert height_m == pytest.approx(drive.scene.line.level_m(drive.scene.sites[0].s), abs=0.2)


def test_inspect_reads_a_capture_to_the_same_result(drive, streamed, tmp_path):
    options = {name: drive.options[name] for name in ("track", "settings")}
    results = inspect(drive.capture, out=tmp_path, jobs=1, **options)
    assert_same_crossings(streamed.results, results, 0.01)
    assert set(results.crossings["survey_date"]) == {"2025-04-28"}


def test_live_packets_give_the_result_of_the_file_and_ctrl_c_ends_well(drive, streamed, tmp_path):
    run, port = listening(drive, tmp_path / "out")
    with run:
        send([b"not a packet", *(payload for _, payload, _ in captured(drive.capture))], port)
        stop(run, signal.SIGINT)
        printed, said = run.communicate()
    lines = [json.loads(line) for line in printed.splitlines()]
    assert run.returncode == 0
    assert "leaked" not in said
    assert [line["crossing_id"] for line in lines] == [c["crossing_id"] for c in streamed.lines]
    assert_same_crossings(streamed.results, read_results(tmp_path / "out"), 0.001)
    assert (tmp_path / "out/map.html").exists()


def test_a_killed_live_run_has_its_crossing_on_disk_and_is_carried_on(drive, streamed, tmp_path):
    payloads, out = [payload for _, payload, _ in captured(drive.capture)], tmp_path / "out"
    run, port = listening(drive, out)
    with run:
        try:
            send(payloads[:8500], port)  # Then the sensor falls silent, 60 m past the crossing.
            first = json.loads(run.stdout.readline())
        finally:
            run.kill()
    assert list(read_results(out).crossings["crossing_id"]) == [first["crossing_id"]]
    shutil.rmtree(out / CACHE_FOLDER)
    run, port = listening(drive, out)
    with run:
        send(payloads[8500:], port)
        stop(run, signal.SIGTERM)
        assert len(run.communicate()[0].splitlines()) == 1
    assert_same_crossings(streamed.results, read_results(out), 0.01)
    assert len((out / "crossings.jsonl").read_text().splitlines()) == 2
    assert read_results(out)["track"].length.sum() == pytest.approx(243, abs=5)


def test_lost_packets_and_missing_poses_leave_unsurveyed_track(drive, streamed, tmp_path):
    poses, data = pd.read_csv(drive.poses), drive.capture.read_bytes()
    s = (poses["time"] - poses["time"][0]) * drive.speed
    poses[(s < 160) | (s > 200)].to_csv(tmp_path / "poses.csv", index=False)
    first, last = (24 + 1264 * int(at_m / drive.speed / 288e-6) for at_m in (110, 130))
    (tmp_path / "run.pcap").write_bytes(data[:first] + data[last:-700])
    options = drive.options | {"track": tmp_path / "poses.csv"}
    with pytest.warns(GradecrossWarning, match=r"no poses for (0.[89]|1.0) s"):
        results = stream(tmp_path / "run.pcap", out=tmp_path / "out", **options)
    assert list(results.crossings["crossing_id"]) == [streamed.lines[0]["crossing_id"]]
    assert 45 < unsurveyed_m(results) < 65


def test_a_replayed_scan_gives_the_crossings_of_inspect_in_time(shared_data, tmp_path):
    scan, track = (shared_data / "simulated/mobile" / name for name in ("scan.laz", "track.csv"))
    lines, poses = [], pd.read_csv(track)
    results = stream(scan, out=tmp_path / "a", track=track, on_crossing=lines.append)
    batch = inspect(scan, out=tmp_path / "b", track=track, jobs=1)
    assert_same_crossings(results, batch, 0.01)
    assert sorted(results["assets"]["kind"]) == sorted(batch["assets"]["kind"]) != []
    ours, theirs = (
        sorted(each["sight_lines"]["available_m"].fillna(0)) for each in (results, batch)
    )
    assert ours == pytest.approx(theirs, abs=10)
    assert max(ours) > 100
    assert len(lines) == 4
    for line in lines:
        x, y = (np.interp(line["time"], poses["time"], poses[axis]) for axis in "xy")
        assert np.hypot(x - line["x"], y - line["y"]) < 85


def test_stopping_on_a_crossing_and_shunting_over_it_report_it_once(drive, streamed, tmp_path):
    scene, site_m = drive.scene, drive.scene.sites[0].s
    way_m = [0, site_m, site_m, site_m + 25, site_m - 40, 150]
    knots_s = np.cumsum([1000, *np.maximum(abs(np.diff(way_m)), 5) / 5])
    chunks = list(
        SimulatedSurvey(scene, replace(Sensor.typical("mobile", 80), reach_m=(25, 25))).chunks()
    )
    s = np.concatenate([s for s, _ in chunks])
    x, y, z = (np.concatenate([getattr(points, axis) for _, points in chunks]) for axis in "xyz")
    time_s = np.arange(knots_s[0], knots_s[-1], 0.05)
    at_m = np.interp(time_s, knots_s, way_m)
    seen = s < 150
    first_passed_s = time_s[np.searchsorted(np.maximum.accumulate(at_m), s[seen].clip(0, 149))]
    write_las(tmp_path / "run.las", x[seen], y[seen], z[seen], gps_time=first_passed_s)
    poses = dict(zip("xy", scene.line.frame.xy(at_m, 0.0), strict=True))
    pd.DataFrame({"time": time_s, **poses}).to_csv(tmp_path / "poses.csv", index=False)
    lines, given = [], {"track": tmp_path / "poses.csv", "wait_s": 0}
    results = stream(tmp_path / "run.las", out=tmp_path / "out", on_crossing=lines.append, **given)
    (line,) = lines
    assert line["needed_clearance_m"] == pytest.approx(
        streamed.lines[0]["needed_clearance_m"], abs=0.02
    )
    assert results["track"].length.sum() == pytest.approx(150, abs=3)


def test_wrong_input_is_refused_and_leaves_nothing(drive, tmp_path):
    def refused(message, source=drive.capture, **options):
        with pytest.raises(InputError, match=message):
            stream(source, out=tmp_path / "out", **drive.options | options)
        assert not (tmp_path / "out").exists()

    settings, poses = drive.options["settings"], pd.read_csv(drive.poses)
    refused("slopes by 4[45]°", settings=replace(settings, mount=type(settings.mount)()))
    poses.assign(time=poses["time"] - 900).to_csv(tmp_path / "other.csv", index=False)
    refused("lies outside the poses", track=tmp_path / "other.csv")
    (tmp_path / "text.pcap").write_text("This is no capture at all, whatever its name says.")
    refused("cannot be read", tmp_path / "text.pcap")
    refused("cannot be streamed", drive.poses)
    refused("write the address", "udp://127.0.0.1:port")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        refused("cannot listen", f"udp:{taken.getsockname()[1]}")
    x, y, time_s = np.random.default_rng(0).uniform(0, 60, (3, 5000))
    tile = write_las(tmp_path / "tile.las", WEST + x, SOUTH + y, 0 * x, gps_time=time_s)
    refused("not in order of time", tile)
    laspy.convert(laspy.read(tile), point_format_id=0).write(tmp_path / "untimed.las")
    refused("no GPS times", tmp_path / "untimed.las")
