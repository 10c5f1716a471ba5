import json
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pyproj import CRS
from typer.testing import CliRunner

import gis_gradecross.cli.route  # noqa: F401
from gis_gradecross import InputError, OutputError, Results, Settings, load_settings, route
from gis_gradecross.cli.app import app
from gis_gradecross.store.geopackage import read_results, write_results
from tests.safety.roads import CENTRE, checked, fork, hump, layout, level, tee

UTM = CRS(32617)
ROADS = {"FORK": (0, fork()), "HUMP": (200, layout(hump(0.04))), "TEE": (400, tee(level, 8))}
"""With how far east each lies. The track is surveyed to 600 m, and known to 800 m."""
BRANCH = 3j + 60 * np.exp(1j * np.radians(50))


def line(*places):
    points = CENTRE + np.array(places)
    return shapely.LineString(np.c_[points.real, points.imag])


def point(place):
    return shapely.Point((CENTRE + place).real, (CENTRE + place).imag)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    settings = Settings(vehicles=Settings().vehicles[:2])
    layers = {"crossings": [], "vehicles": [vehicle.fields() for vehicle in settings.vehicles]}
    for name, (east_m, road) in ROADS.items():
        fields, details, _ = checked(road, settings)
        fields |= {"geometry": point(0), "inventory_id": name[0], "tracks": 1, "road_width_m": 7}
        for layer in "crossings", "surfaces", "profiles":
            for row in details.get(layer, [fields]):
                moved = shapely.affinity.translate(row["geometry"], east_m)
                layers.setdefault(layer, []).append(row | {"crossing_id": name, "geometry": moved})
    layers["track"] = [
        {"surveyed": True, "geometry": line(-100, 600)},
        {"surveyed": False, "geometry": line(600, 800)},
    ]
    listed = {"road_name": "<b>Mill</b> Road", "emergency_phone": "555-0100"}
    layers["inventory"] = [
        {"inventory_id": "H", "crossing_id": "HUMP", "geometry": point(205), **listed},
        {"inventory_id": "UNSEEN", "geometry": point(720 + 10j)},
        {"inventory_id": "ELSEWHERE", "geometry": point(-70 + 500j)},
    ]
    path = tmp_path_factory.mktemp("results")
    write_results(path, Results(UTM, {}, {}).with_layers(**layers))
    return path


@pytest.fixture
def drive(folder, tmp_path):
    def run(*places, results=folder, **options):
        gpd.GeoSeries([line(*places)], crs=UTM).to_crs(4326).to_file(tmp_path / "route.geojson")
        return route(results, tmp_path / "route.geojson", **options)

    return run


def said(result, *fields):
    return [tuple(row[field] for field in fields) for row in result.crossings]


@pytest.mark.parametrize("aside", [0, 5, -5 + 3j])
def test_a_crossing_is_judged_on_the_movement_that_the_route_makes(drive, aside):
    straight, turning = (drive(*(aside + np.array([-80j, 3j, end]))) for end in (80j, BRANCH))
    assert (straight.verdict, said(straight, "movement")) == ("go", [("through",)])
    assert (turning.verdict, said(turning, "heading")) == ("no_go", [("north-east",)])


def test_crossings_come_in_driving_order_and_as_often_as_they_are_passed(drive):
    result = drive(200 + 80j, 200 - 80j, -80j, 80j, -80j)
    assert said(result, "crossing_id", "verdict", "distance_m", "heading") == [
        ("HUMP", "dangerous", 80, "south"),
        ("FORK", "clear", 440, "north"),
        ("FORK", "clear", 600, "south"),
    ]
    assert result.crossings[0]["margin_m"] == pytest.approx(0.127 - 0.04 * 10.973 / 2, abs=0.002)
    assert said(result, "inventory_id", "emergency_phone")[0] == ("H", "555-0100")
    assert (result.length_m, result.outside_survey_m) == pytest.approx((680, 380), abs=1)


def test_a_vehicle_that_the_results_never_heard_of_is_judged(drive):
    short = load_settings(wheelbase=4, clearance=0.1)
    result = drive(200 - 80j, 200 + 80j, settings=short)
    assert (result.verdict, said(result, "margin_m")) == ("go", [(pytest.approx(0.02, abs=0.002),)])


@pytest.mark.parametrize(
    ("places", "options", "cause", "entry"),
    [
        ((100 - 80j, 100 + 80j), {}, "route_no_crossing", None),
        ((700 - 80j, 700 + 80j), {}, "route_unsurveyed", "UNSEEN"),
        ((-80j, 80j, -100 + 520j), {}, "route_listed", "ELSEWHERE"),
        ((-80j, 4j, -80 + 4j), {}, "route_strays", "F"),
        ((400 - 80j, 400 + 80j), {}, "road_ends", "T"),
        (
            (-80j, 80j),
            {"settings": load_settings(wheelbase="45m", clearance=1)},
            "approach_unseen",
            "F",
        ),
        (
            (400 - 80j, 400 + 8j, 480 + 8j),
            {"vehicle": "example-heavy-haul-rig"},
            "cannot_turn",
            "T",
        ),
    ],
)
def test_what_was_not_measured_is_never_go(drive, places, options, cause, entry):
    result = drive(*places, **options)
    last = result.crossings[-1]
    assert (result.verdict, last["verdict"], last["inventory_id"]) == ("unknown", "unknown", entry)
    assert json.loads(last["reason_figures"])["cause"]["reason_code"] == cause


def test_a_junction_ahead_is_warned_of_and_one_behind_is_not(drive):
    places = 400 - 80j, 400 + 8j, 480 + 8j
    there, back = drive(*places), drive(*places[::-1])
    assert (there.verdict, said(there, "movement", "waits_on_track")) == (
        "go",
        [("south / east", True)],
    )
    assert (back.verdict, said(back, "heading", "waits_on_track")) == ("go", [("south", None)])


def test_a_route_beside_the_railway_is_go_and_one_far_from_it_is_not(drive):
    beside = drive(300 + 8j, 780 + 30j)
    assert (beside.verdict, beside.crossings) == ("go", [])
    assert drive(5000j, 6000j).reason_code == "route_outside"


def test_results_without_surfaces_can_prove_danger_but_never_safety(drive, folder, tmp_path):
    results = read_results(folder)
    older = {name: layer for name, layer in results.layers.items() if name != "surfaces"}
    (tmp_path / "old").mkdir()
    write_results(tmp_path / "old", replace(results, layers=older))
    result = drive(-80j, 80j, 200 + 80j, 200 - 80j, results=tmp_path / "old")
    assert said(result, "verdict") == [("unknown",), ("dangerous",)]
    assert "inspected again" in result.crossings[0]["reason"]


@pytest.mark.parametrize(("name", "layer"), [("a.gpx", "routes"), ("a.kml", None), ("a.shp", None)])
def test_a_route_in_pieces_is_read_from_any_format(folder, tmp_path, name, layer):
    pieces = [line(-80j, 40j), line(200 + 80j, 200 - 80j), line(200 + 80j, 80j, 40j)]
    gpd.GeoSeries(pieces, crs=UTM).to_crs(4326).to_file(tmp_path / name, layer=layer)
    assert said(route(folder, tmp_path / name), "crossing_id") == [("FORK",), ("HUMP",)]


@pytest.mark.parametrize("crs", [4326, UTM])
def test_a_route_need_not_state_its_crs(folder, tmp_path, crs):
    (drawn,) = gpd.GeoSeries([line(-80j, 80j)], crs=UTM).to_crs(crs)
    (tmp_path / "a.csv").write_text(f'name,WKT\na,"{drawn.wkt}"\n')
    assert said(route(folder, tmp_path / "a.csv"), "crossing_id") == [("FORK",)]


@pytest.mark.parametrize(
    ("shapes", "message"), [([point(0)], "no valid line"), ([line(0, 9), None], "may be missing")]
)
def test_what_is_no_whole_route_is_refused(folder, tmp_path, shapes, message):
    gpd.GeoSeries(shapes, crs=UTM).to_file(tmp_path / "a.gpkg")
    with pytest.raises(InputError, match=message):
        route(folder, tmp_path / "a.gpkg")


def test_the_sheet_gives_the_emergency_number_and_replaces_only_a_sheet(drive, tmp_path):
    sheet = tmp_path / "sheet.html"
    for _ in range(2):
        drive(200 - 80j, 200 + 80j, sheet=sheet)
    page = sheet.read_text("utf-8")
    assert all(words in page for words in ("No go", "555-0100", "&lt;b&gt;Mill", "3.6\xa0in"))
    sheet.write_text("mine")
    with pytest.raises(OutputError, match="not a route sheet"):
        drive(200 - 80j, 200 + 80j, sheet=sheet)
    assert sheet.read_text() == "mine"


def test_the_command_prints_json_or_words_and_succeeds_whatever_the_verdict(
    drive, folder, tmp_path
):
    drive(200 - 80j, 200 + 80j)
    command = ["route", str(folder), str(tmp_path / "route.geojson")]
    words = CliRunner().invoke(app, [*command, "--vehicle", "Lowboy trailer", "--units", "metric"])
    assert (words.exit_code, words.output.splitlines()[0]) == (0, "No go for the lowboy vehicle.")
    assert "Emergency number: 555-0100" in words.output
    own = CliRunner().invoke(app, [*command, "--clearance", "12in", "--json"])
    assert json.loads(own.output)["verdict"] == "go"


@pytest.mark.parametrize("layer", ["inventory", "screening"])
def test_an_unmeasured_entry_is_not_lost_behind_its_namesake(drive, folder, tmp_path, layer):
    first = {"inventory_id": "1", "source_row": 1}
    layers = {"screening": [], "inventory": [first | {"crossing_id": "FORK", "geometry": point(0)}]}
    layers[layer].insert(0, first | {"geometry": point(700j)})
    write_results(tmp_path / "merged", read_results(folder).with_layers(**layers))
    result = drive(-80j, 800j, results=tmp_path / "merged")
    assert (result.verdict, said(result, "verdict")) == ("unknown", [("clear",), ("unknown",)])
