"""Junctions, kerbs and listed crossings, from simulated points to a verdict."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

import gis_gradecross as gradecross
from gis_gradecross.detect.model import load_detector
from gis_gradecross.detect.sites import find_sites
from gis_gradecross.simulation.scene import random_scene
from gis_gradecross.simulation.sensors import Sensor
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.training.lines import simulated_cells, simulated_stretch

SENSOR = Sensor.typical("airborne", 3)


def crossings_on(scene, **known):
    corridor = Corridor.along(
        scene.line.frame, simulated_cells(scene, SENSOR, gradecross.Settings())
    )
    stretch = replace(simulated_stretch(scene, SENSOR), **known)
    span_m = (scene.sites[0].s - 55, scene.sites[-1].s + 55)
    sites, _ = find_sites(corridor, stretch, span_m, load_detector())
    return [site for site in sites if site.confidence >= 0.5]


def one(kind, seed):
    return random_scene(seed, 150, spacing_m=150, kinds=[kind], tracks=1)


def entries(scene, along_m):
    return tuple(shapely.Point(scene.line.frame.xy(site.s + along_m, 4.0)) for site in scene.sites)


@pytest.mark.parametrize(
    ("kind", "seed", "branches"),
    [
        ("fork", 9000, 1),
        ("tee", 9010, 2),
        ("four_way", 9022, 2),
        ("bend", 9040, 0),
        ("kerbs", 9050, 0),
        ("wide", 9061, 0),
        ("median", 9071, 0),
    ],
)
def test_the_area_is_the_carriageway_and_nothing_else(kind, seed, branches):
    scene = one(kind, seed)
    (site,), road = crossings_on(scene), scene.sites[0].road
    assert site.road.width_m == pytest.approx(road.width_m, abs=1.2)
    assert len(site.road.branches) == branches
    assert any(arm.ends for arm in site.road.approaches) == (kind == "tee")
    x, y = np.mgrid[-24:24:0.5, -24:24:0.5].reshape(2, -1) + np.array(site.xy)[:, None]
    near = np.hypot(x - site.xy[0], y - site.xy[1]) < 24
    mapped, paved = shapely.contains_xy(site.road.area, x, y)[near], road.covers(x, y)[near]
    assert (mapped & paved).sum() > 0.85 * (mapped | paved).sum()


def test_a_road_over_street_track_is_found_only_with_a_list_or_a_map():
    scene = one("street", 9090)
    road = scene.sites[0].road
    assert crossings_on(scene) == []
    mapped = (road.frame.line(-50, 50).offset_curve(2), scene.line.frame.line(0, 150))
    for known in {"listed": entries(scene, 6)}, {"listed": entries(scene, -35)}, {"roads": mapped}:
        (site,) = crossings_on(scene, **known)
        assert np.hypot(*np.subtract(site.xy, road.frame.xy(0.0, 0.0))) < 2.5
        assert site.road.width_m == pytest.approx(road.width_m, abs=1.2)


@pytest.mark.parametrize(("kind", "seed"), [("flush", 9038), ("flush", 9048), ("street", 9049)])
def test_where_a_track_goes_flush_with_the_land_is_no_crossing(kind, seed):
    scene = random_scene(seed, 300, spacing_m=150, kinds=[kind])
    found = crossings_on(scene, listed=entries(scene, 5))
    stations_m = sorted(scene.line.frame.locate(*site.xy)[0][0] for site in found)
    assert stations_m == pytest.approx([site.s for site in scene.sites], abs=3)


def test_a_list_alone_makes_no_crossing():
    kinds = ["removed", "overbridge", "underbridge", "dead_end", "turnout", "road_beside"]
    scene = random_scene(31, 480, spacing_m=80, kinds=kinds)
    assert crossings_on(scene, listed=entries(scene, 5)) == []


def test_inspect_measures_listed_street_track_and_the_steep_branch_of_a_fork(tmp_path):
    files = gradecross.simulate_survey(
        tmp_path,
        view="airborne",
        density_per_m2=3,
        seed=0,
        length_m=400,
        spacing_m=200,
        kinds=["street", "fork"],
        tracks=1,
    )
    truth = json.loads(files.truth.read_text())
    roads = pd.DataFrame(truth["roads"])
    to_degrees = Transformer.from_crs(truth["epsg"], 4326, always_xy=True)
    longitude, latitude = to_degrees.transform(roads.x + 4, roads.y + 4)
    pd.DataFrame({"latitude": latitude, "longitude": longitude}).to_csv(tmp_path / "list.csv")
    results = gradecross.inspect(
        files.scan, track=files.track, inventory=tmp_path / "list.csv", out=tmp_path / "out", jobs=1
    )
    assert results["inventory"]["crossing_id"].notna().all()
    assert len(results.crossings) == 2
    for road in roads.itertuples():
        found = results.crossings.iloc[
            results.crossings.distance(shapely.Point(road.x, road.y)).argmin()
        ]
        error_m = abs(found["needed_clearance_m"] - road.needed_36ft)
        assert error_m <= found["uncertainty_m"] < 0.06
    assert found["movement"] != "through"
    assert found["needed_clearance_m"] > found["centreline_needed_m"] + 0.03
