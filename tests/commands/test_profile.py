import json
import subprocess
import sys

import pytest

from gis_gradecross import load_settings, profile
from gis_gradecross.core.errors import GradecrossWarning, InputError

CREST_M = 4.968 * 0.0254


def checked(tmp_path, text, **options):
    (tmp_path / "road.csv").write_text(text, "utf-8")
    return profile(tmp_path / "road.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "station_m,elevation_m\n-30,99.31\n0,100\n30,99.31\n",
        "Station (ft),Elevation (ft)\n100,497.7\n0,500\n-100,497.7\n",
        "\ufeffMain St survey\n\nSTATION_M;ELEV_M;note\n-30;99,31;a\n;;\n0;100;b\n30;99,31;\n",
        "sta_ft\telev_ft\n-1+00\t497.7\n0+00\t500\n1+00\t497.7\n",
        "Distance (ft),Height (in)\n-100,-27.6\n0,0\n100,-27.6\n",
        "Station,Elevation\n-1+00.00',497.70'\n0+00.00',500.00'\n1+00.00',497.70'\n",
        "Chainage,Level\n-0+030.000m,99.310m\n0+000.000m,100.000m\n0+030.000m,99.310m\n",
        "x,y,z,station in feet\n5,1,97.7,-100\n6,2,100,0\n7,3,97.7,100\n",
    ],
)
def test_one_crest_however_it_is_typed(tmp_path, text):
    result = checked(tmp_path, text)
    assert result.needed_clearance_m == pytest.approx(CREST_M, abs=1e-4)
    assert result.verdict == "marginal"


def test_a_file_with_no_unit_is_refused_when_feet_would_be_dangerous(tmp_path):
    text = "station,elevation\n-60,-2\n-14,-0.8\n0,0\n14,-0.8\n60,-2\n"
    with pytest.raises(InputError, match="dangerous in feet"):
        checked(tmp_path, "station,elevation\n-90,-4\n-12,-0.3\n-3,0\n3,0\n12,-0.3\n90,-4\n")
    assert checked(tmp_path, text, unit="ft").verdict == "dangerous"
    with pytest.warns(GradecrossWarning, match="metres"):
        assert checked(tmp_path, "station,elevation\n-90,0\n0,0\n90,0\n").verdict == "clear"


@pytest.mark.parametrize(
    ("drops_in", "wheelbase_ft", "expected_in"),
    [((3, 3), 36, 1.46), ((6, 6), 25.4, 1.79), ((9, 9), 40, 5.01), ((45, 0), 36, 14.73)],
)
def test_a_flat_top_with_ramps(tmp_path, drops_in, wheelbase_ft, expected_in):
    text = f"station_ft,elevation_in\n-60,{-2 * drops_in[0]}\n-5,0\n5,0\n60,{-2 * drops_in[1]}\n"
    result = checked(tmp_path, text, settings=load_settings(wheelbase=f"{wheelbase_ft}ft"))
    assert result.needed_clearance_m / 0.0254 == pytest.approx(expected_in, abs=0.03)


def test_a_short_survey_is_not_clear(tmp_path):
    assert checked(tmp_path, "station_m,elevation_m\n-30,0\n0,0\n4,0\n").verdict == "unknown"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1\n10,1\n20,1", "run through the track"),
        ("-20,1\n0,one\n20,1", "row 3"),
        ("-20,1\n0,\n20,1", "row 3"),
        ("-20,100\n0,100\n1,1000\n20,100", "steeper"),
        ("-20,1\n20,1", "three stations"),
    ],
)
def test_bad_tables_name_their_fault(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, f"station_m,elevation_m\n{rows}\n")


def test_the_command_prints_json_for_a_real_hump(shared_data):
    command = [sys.executable, "-m", "gis_gradecross", "profile", "--json"]
    result = json.loads(
        subprocess.check_output([*command, shared_data / "rail/essen/profile_X2.csv"])
    )
    assert result["verdict"] == "dangerous"
    assert result["needed_clearance_m"] == pytest.approx(0.30, abs=0.04)
    assert {"lowboy", "school-bus"} <= {row["vehicle"] for row in result["vehicles"]}
    assert "fail" in {row["status"] for row in result["rules"]}


LANDXML = """<LandXML xmlns="http://www.landxml.org/schema/LandXML-1.2">
<Units><Metric linearUnit="meter"/></Units><Alignments><Alignment><Profile><ProfAlign>
<PVI>-60 98.2</PVI><ParaCurve length="60.">0 100</ParaCurve><PVI>60 98.2</PVI>
</ProfAlign></Profile></Alignment></Alignments></LandXML>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Station,Elevation,Curve Length\n-60,98.2,\n0,100,60\n60,98.2,\n"),
        ("a.csv", "PVI Station;PVI Elevation;K;Length\n-60;98,2;;-\n0;100;10;60\n60;98,2;;0\n"),
        ("a.txt", "-60 98.2\n0 100 60\n60 98.2\n"),
        ("a.txt", "-60,0 98,2\r\n0 100 60\r\n60 98,2"),
        ("a.xml", LANDXML),
    ],
)
def test_a_vertical_curve_rounds_its_crest(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    result = profile(tmp_path / name, unit="m")
    rise_m = 0.06 / 60 * (36 * 0.3048) ** 2 / 8
    assert (result.verdict, result.needed_clearance_m) == ("clear", pytest.approx(rise_m, abs=1e-4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("station_m,elevation_m,radius\n-60,98,\n0,100,900\n60,98,\n", "given by 'radius'"),
        ("station_m,elevation_m,lvc\n-60,98,\n0,100,200\n60,98,\n", "too close for their curves"),
        ("-60 5 98\n0 5 100\n60 5 98\n", "third column holds something else"),
        ("abscisse,cote\n-60,98\n0,100\n60,98\n", "names a station"),
        ("station,elevation\n-60',98\n0m,100\n60',98\n", "mixes units"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, text)


def test_a_track_away_from_station_zero_is_asked_about(tmp_path):
    text = "station_ft,elevation_ft\n-0+70,498\n0+50,498\n0+80,500\n1+10,498\n2+30,498\n"
    with pytest.raises(InputError, match=r"crest near 80\. .*--track-station"):
        checked(tmp_path, text)
    for station in "0+80", 80, "24.384m":
        result = checked(tmp_path, text, track_station=station)
        assert result.needed_clearance_m == pytest.approx(18 / 15 * 0.3048, abs=1e-3)
    assert checked(tmp_path, text, track_station=0).verdict == "clear"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('sta_ft,elev_ft\n"-1,200",500.0\n0,500.3\n50,499.5\n', "row 2 has '-1,200'.*thousands"),
        ("sta_m,elev_m,elev_m\n-30,9,9\n0,9,10\n30,9,9\n", "several columns called 'elev_m'"),
    ],
)
def test_a_table_that_can_be_read_in_two_ways_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        checked(tmp_path, text)
