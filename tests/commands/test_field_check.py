import json

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

from benchmarks.sample_results import TEXAS, sample_results
from gis_gradecross import (
    GradecrossWarning,
    InputError,
    compare,
    field_check,
    read_results,
    report,
    route,
)
from gis_gradecross.core.units import FOOT_M, US_FOOT_M
from gis_gradecross.publishing.levels import place_levels
from gis_gradecross.read.points import read_points
from gis_gradecross.reviews.field_checks import apply_field_checks
from gis_gradecross.store.geopackage import write_results

EPSG, WEST, SOUTH = TEXAS
WHEELBASE_M = 36 * FOOT_M
CLEAR, DANGEROUS, UNKNOWN = "X0", "X1", "X3"
STATIONS_M = np.arange(-30, 30.1, 2.5)


@pytest.fixture(scope="module")
def lidar():
    """The roads run north, over humps with grades of 0.5% at X0 and 5% at X1."""
    results = sample_results(4, TEXAS)
    vehicles = results["vehicles"].query("name in ['low-clearance', 'school-bus']")
    clearances = results["clearances"][results["clearances"]["vehicle"].isin(vehicles["name"])]
    crossings = results.crossings.assign(survey_date="2024-05-01")
    return results.with_layers(crossings=crossings, vehicles=vehicles, clearances=clearances)


def profile_file(folder, grade, stations_m=STATIONS_M, unit="_m", size_m=1.0):
    table = {f"station{unit}": stations_m, f"elevation{unit}": 30 - grade * np.abs(stations_m)}
    (pd.DataFrame(table) / size_m).to_csv(folder / "levels.csv", index=False)
    return folder / "levels.csv"


def checked(results, name, path, day="2025-01-01", **options):
    options = dict.fromkeys(("unit", "crs", "track_station")) | options
    about = {"crossing_id": name, "uncertainty_m": 0.01, "levelled_on": day}
    lines = place_levels(path, results, name, **options)
    checks = [line | about | {"check_id": str(n)} for n, line in enumerate(lines)]
    results = apply_field_checks(results.with_layers(field_checks=checks))
    return results, results.crossings.set_index("crossing_id").loc[name]


def test_a_field_verdict_outranks_the_lidars_until_it_is_withdrawn(lidar, tmp_path):
    out = tmp_path / "out"
    write_results(out, lidar)
    with pytest.warns(GradecrossWarning, match="depart from the lidar"):
        field_check(out, "000000a", profile_file(tmp_path, 0.04), levelled_on="2025-01-01")
    fresh = lidar.with_layers(crossings=lidar.crossings.assign(road_name="Measured again"))
    write_results(out, fresh)
    report(out, units="metric")
    crossing = read_results(out).crossings.iloc[0]
    assert (crossing["verdict"], crossing["review"]) == ("dangerous", "accepted")
    assert crossing["needed_clearance_m"] == pytest.approx(0.04 * WHEELBASE_M / 2, abs=0.002)
    assert "field levels of 2025-01-01, which outranks the lidar's (clear)" in crossing["reason"]
    assert pd.read_csv(out / "signs.csv").set_index("crossing_id")["need"][CLEAR] == "needed"
    page = (out / "report.html").read_text("utf-8")
    assert 'class="field_checks"' in page
    assert "the lidar called 1 clear that the levels show to be dangerous" in page

    degrees = Transformer.from_crs(EPSG, 4326, always_xy=True).transform
    ends = [degrees(WEST, SOUTH + north) for north in (-100, 100)]
    (tmp_path / "way.geojson").write_text(json.dumps({"type": "LineString", "coordinates": ends}))
    assert route(out, tmp_path / "way.geojson", vehicle="lowboy").verdict == "no_go"

    after = field_check(out, CLEAR, withdraw=True)
    assert after.crossings["verdict"][0] == "clear"
    assert after["field_verdicts"].empty
    assert list(after["field_checks"]["withdrawn"]) == [True]
    ours, theirs = (
        each["clearances"].sort_values(["crossing_id", "vehicle"]) for each in (after, lidar)
    )
    assert list(ours["margin_m"]) == pytest.approx(list(theirs["margin_m"]))


@pytest.mark.parametrize(("unit", "size_m"), [("_m", 1), ("_ft", FOOT_M), ("", FOOT_M), ("", 1)])
def test_levels_are_aligned_and_their_difference_is_measured(lidar, tmp_path, unit, size_m):
    stations_m = np.linspace(-30, 30, 121)
    line = np.c_[
        0 * stations_m + WEST + 500,
        SOUTH + stations_m,
        9 - 0.05 * np.abs(stations_m) * np.where(stations_m > 0, 1, 0.6),
    ]
    line[np.abs(stations_m) > 10, 2] = np.interp(stations_m, [-10, 10], [8.7, 8.5])[
        np.abs(stations_m) > 10
    ]
    path = {
        "crossing_id": DANGEROUS,
        "offset_m": 0.0,
        "start_station_m": -30.0,
        "first_rail_m": -0.75,
        "last_rail_m": 0.75,
    }
    results = lidar.with_layers(profiles=[path | {"geometry": shapely.LineString(line)}])
    # The crew walked south, on its own datum, and put station 0 a metre off.
    table = {f"station{unit}": 1 - stations_m[::-2], f"elevation{unit}": line[::-2, 2] + 100}
    (pd.DataFrame(table) / size_m).to_csv(tmp_path / "levels.csv", index=False)
    results, _ = checked(results, DANGEROUS, tmp_path / "levels.csv")
    (agreement,) = results["field_verdicts"].itertuples()
    assert agreement.datum_m == pytest.approx(-100, abs=0.002)
    assert (agreement.height_rms_m, agreement.difference_m) == pytest.approx((0, 0), abs=0.002)


def point_file(folder, separator, size_m=US_FOOT_M, header=""):
    """The centreline and an edge of X1 in Texas Central, in feet, among shots that are not road."""
    shots = [(0.2, s, -0.05 * abs(s), "CL ROAD") for s in STATIONS_M]
    shots += [(3, s, -0.06 * abs(s), "EP") for s in STATIONS_M]
    shots += [(0.5, 4, 2.0, "GATE ARM"), (7, 6, -1.5, ""), (40, 40, 1.0, "BM1")]
    project = Transformer.from_crs(EPSG, 2277, always_xy=True).transform
    rows = []
    for number, (east, north, z, words) in enumerate(
        np.random.default_rng(0).permutation(np.array(shots, object))
    ):
        x, y = project(WEST + 500 + east, SOUTH + north)
        rows.append(
            separator.join(
                [str(number), f"{y:.3f}", f"{x:.3f}", f"{(200 + z) / size_m:.3f}", words]
            )
        )
    (folder / "points.txt").write_text(header + "\n".join(rows))
    return folder / "points.txt"


@pytest.mark.parametrize(
    ("separator", "header", "crs"),
    [
        (",", "", None),
        (" ", "", "EPSG:2277"),
        (",", "Point,Northing,Easting,Elevation,Code\n", "EPSG:2277"),
    ],
)
def test_a_point_file_is_judged_on_its_worst_line(lidar, tmp_path, separator, header, crs):
    results, crossing = checked(
        lidar, DANGEROUS, point_file(tmp_path, separator, header=header), crs=crs
    )
    assert len(results["field_checks"]) == 2
    assert crossing["needed_clearance_m"] == pytest.approx(0.06 * WHEELBASE_M / 2, abs=0.003)


def test_what_cannot_be_told_is_asked(lidar, tmp_path):
    with pytest.raises(InputError, match="Give --unit"):
        checked(lidar, DANGEROUS, point_file(tmp_path, ",", size_m=1), crs="EPSG:2277")
    with pytest.raises(InputError, match="no line of its points"):
        checked(lidar, CLEAR, point_file(tmp_path, ","), crs="EPSG:2277")
    with pytest.raises(InputError, match="states no unit"):
        checked(lidar, UNKNOWN, profile_file(tmp_path, 0.01, unit=""))


@pytest.mark.parametrize("first", ["1,n/a,3000,5,CL", "1,,3000,5,CL", "1,9000,3000,5..2,CL"])
def test_a_spoilt_point_is_named_and_never_dropped(tmp_path, first):
    (tmp_path / "p.csv").write_text(first + "\n2,9001,3001,5,CL" * 4)
    with pytest.raises(InputError, match="row 1 does not give"):
        read_points(tmp_path / "p.csv")


def test_levels_give_a_verdict_where_the_lidar_has_none(lidar, tmp_path):
    results, crossing = checked(lidar, UNKNOWN, profile_file(tmp_path, 0.01))
    assert (crossing["verdict"], crossing["field_checked"]) == ("clear", True)
    assert results["field_verdicts"]["difference_m"].isna().all()


@pytest.mark.filterwarnings("ignore:.*depart from the lidar")
@pytest.mark.parametrize(
    ("stations_m", "day", "verdict", "words"),
    [
        (STATIONS_M, "2025-01-01", "clear", "outranks"),
        (STATIONS_M, "2020-01-01", "dangerous", "the lidar is newer"),
        (np.arange(-5, 6), "2025-01-01", "dangerous", "too little of the road"),
    ],
)
def test_only_whole_and_recent_levels_clear_a_crossing(
    lidar, tmp_path, stations_m, day, verdict, words
):
    _, crossing = checked(lidar, DANGEROUS, profile_file(tmp_path, 0.01, stations_m), day)
    assert crossing["verdict"] == verdict
    assert words in crossing["reason"]


@pytest.mark.parametrize(("margin_m", "grade"), [(-0.08, 0.005), (0.07, 0.02)])
@pytest.mark.filterwarnings("ignore:.*depart from the lidar")
def test_levels_of_the_centreline_do_not_clear_a_worse_path(lidar, tmp_path, margin_m, grade):
    on_a_branch = lidar.crossings.assign(verdict="dangerous", margin_m=margin_m)
    _, crossing = checked(
        lidar.with_layers(crossings=on_a_branch), CLEAR, profile_file(tmp_path, grade)
    )
    assert (crossing["verdict"], crossing["field_checked"]) == ("dangerous", False)
    assert "not along the path that decides" in crossing["reason"]


def test_old_levels_do_not_clear_a_crossing_that_newer_lidar_cannot_judge(lidar, tmp_path):
    _, crossing = checked(lidar, UNKNOWN, profile_file(tmp_path, 0.01), "2020-01-01")
    assert (crossing["verdict"], crossing["field_checked"]) == ("unknown", False)
    _, crossing = checked(lidar, UNKNOWN, profile_file(tmp_path, 0.05), "2020-01-01")
    assert crossing["verdict"] == "dangerous"


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("SW RAIL", "dangerous"),
        ("TOR SW", "dangerous"),
        ("CL @ TIE", "dangerous"),
        ("CL ROAD AT GATE", "dangerous"),
        ("SW", "clear"),
        ("AT&T POLE", "clear"),
        ("SIGN AT ROAD", "clear"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*depart from the lidar")
def test_a_shot_goes_by_what_it_is_of_and_not_by_where_it_lies(lidar, tmp_path, words, verdict):
    """The one shot at the tracks stands 20 cm above a level road."""
    rows = [
        f"{n},{SOUTH + s},{WEST},{30 + 0.2 * (s == 0)},{'CL' if s else words}"
        for n, s in enumerate(STATIONS_M)
    ]
    (tmp_path / "shots.csv").write_text("\n".join(rows))
    assert checked(lidar, CLEAR, tmp_path / "shots.csv", unit="m")[1]["verdict"] == verdict


def test_a_crews_verdict_does_not_make_unfit_scans_comparable(lidar, tmp_path):
    unfit = lidar.with_layers(crossings=lidar.crossings.assign(verdict="unknown"))
    results, crossing = checked(unfit, CLEAR, profile_file(tmp_path, 0.005))
    assert crossing["verdict"] == "clear"
    for name in "old", "new":
        write_results(tmp_path / name, results)
    changes = compare(tmp_path / "old", tmp_path / "new", out=tmp_path / "out")["changes"]
    assert changes.set_index("crossing_id")["status"][CLEAR] == "not_surveyed"
