from collections import Counter

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from gis_gradecross.commands.inventory import check_inventory
from gis_gradecross.core.errors import InputError
from gis_gradecross.inventory.checks import check_letter
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.store.geopackage import write_results
from gis_gradecross.store.sheets import write_crossings_csv


def saved(folder, text, name="db.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("name", "counts", "problems"),
    [
        ("us_fra_api_montgomery_tx.geojson", (239, 204, 69, 23), {"missing": 35}),
        ("us_fra_ntad_jefferson_tx.geojson", (378, 378, 0, 35), {"outlier": 1}),
        ("us_fra_ntad_texas.csv", (14940, 14940, 0, 1898), {"duplicate_position": 195}),
        ("us_fra_old_gcis.csv", (4, 4, 0, 0), {}),
        ("us_fra_ids_chicago_area.csv", (591, 591, 0, 0), {}),
        ("ca_tc_inventory_2023_en_excerpt.csv", (25, 24, 0, 0), {"missing": 1}),
        (
            "fr_sncf_passages_a_niveau.csv",
            (12104, 12104, 0, 0),
            {"duplicate_id": 28, "duplicate_position": 6},
        ),
        ("de_db_bahnuebergaenge.csv", (13435, 13435, 0, 0), {"duplicate_position": 83}),
        ("de_osm_rail_erfurt_halle.osm.pbf", (123, 123, 0, 0), {}),
        ("de_osm_rail_cologne.osm", (11, 11, 0, 0), {}),
    ],
)
def test_published_databases(shared_data, name, counts, problems):
    got = check_inventory(shared_data / "inventories" / name)
    assert (got.rows, got.located, got.closed, got.grade_separated) == counts
    assert Counter(problem.kind for problem in got.problems) == problems


@pytest.mark.parametrize(
    "text",
    [
        "CrossingID,Latitude,Longitude,Street,MaxTtSpd,HwySpeed,MainTrk,YardTrk,OthrTrk,Aadt,"
        "DayThru,NghtThru,Gates,Low_Grnd,XAngle,ReasonID,MilePost\n"
        "024326J,30.5,-95.25,Elm,50,25,1,1,1,001200,4,2,2,1,2,16,0093.240",
        "Crossing ID;Latitude;Longitude;Street;Maximum Timetable Speed;Highway Speed Limit;"
        "Number Of Main Tracks;Annual Average Daily Traffic Count;Total Daylight Thru Trains;"
        "WdCode;Low Ground Clearance Signs;Smallest Crossing Angle;Crossing Closed;"
        "Railroad Milepost Number \n"
        "024326J;30,5;-95,25;Elm;50;25;2;1.200;6;All other Gates;Yes;30-59;Yes;93,24",
        "CROSSING,EDATE,LATITUDE,LONGITUD,HIGHWAY,MAXTTSPD,HWYSPEED,MAINTRK,OTHRTRK,AADT,TOTALSWT,"
        "WDCODE,HUMPSIGN,XANGLE,REASON,MILEPOST\n"
        "024326J,999999,305000000,-952500000,Elm,50,25,1,1,1200,6,8,1,2.0,3,009324",
    ],
)
def test_fra_spellings_read_alike(tmp_path, text):
    inventory = read_inventory(saved(tmp_path, text))
    assert inventory.degrees.tolist() == [[-95.25, 30.5]]
    expected = {
        "inventory_id": "024326J",
        "road_name": "Elm",
        "train_speed_kmh": 80.4672,
        "road_speed_kmh": 40.2336,
        "tracks": 2,
        "vehicles_per_day": 1200,
        "trains_per_day": 6,
        "protection": "gates",
        "low_clearance_sign": True,
        "min_angle_deg": 30,
        "closed": True,
        "milepost_m": 93.24 * 1609.344,
    }
    assert inventory.attributes(fields=expected).iloc[0].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("lng,lat\n-99,30.7328890", {}),
        ("Y,X\n30.7328890,-99", {}),
        ("Latitude (WGS84),Longitude (WGS84)\n30°43'58.400N,99°00'00W", {}),
        ("name,WKT\na,POINT (-99 30.7328890)", {}),
        ('name,Geo Point\na,"30.7328890, -99"', {}),
        ("name;Geo Point\na;30,7328890, -99,0", {}),
        ("name;Geo Point\na;30.7328890, \N{MINUS SIGN}99", {}),
        ("name;Geo Point\na;30 43 58.400 N 99 00 00 W", {}),
        ("name;Geo Point\na;N30°43'58.400 W99°00'00", {}),
        ("Easting;Northing\n500 000,0;3 400 000,0", {"crs": "EPSG:32614"}),
        ("Title\nr,h\n500000,3400000", {"x_column": "R", "y_column": "h", "crs": "EPSG:32614"}),
    ],
)
def test_any_recognisable_coordinates(tmp_path, text, options):
    inventory = read_inventory(saved(tmp_path, text), InventoryOptions(**options))
    np.testing.assert_allclose(inventory.degrees, [[-99, 30.7328890]], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b\n1,2", {}, "--x-column"),
        ("x,y\n500000,3400000", {}, "--inventory-crs"),
        ("lat,lon\n30,-99", {"crs": "EPSG:32614"}, "look like degrees"),
        ("lat,lon\n30,-99", {"crs": "nonsense"}, "not a known CRS"),
        ("lat,lon\n30,-99", {"id_column": "key"}, "no column 'key'"),
        ("lat,lon\n30,-99", {"x_column": "e", "y_column": "n"}, "'e' and 'n'"),
    ],
)
def test_what_cannot_be_known_is_asked_for(tmp_path, text, options, cause):
    with pytest.raises(InputError, match=f"db.csv.*{cause}"):
        read_inventory(saved(tmp_path, text), InventoryOptions(**options))


@pytest.mark.parametrize(
    "last", ["Total,,30.5,-95.2", "Total,,,2", "TOTAL:,2,,", ",Grand total,,", "Totals (2),,,"]
)
def test_a_row_of_totals_is_no_entry_but_one_without_a_position_is(tmp_path, last):
    text = f"id,road,lat,lon\nA,Elm,30.5,-95.2\nB,Total Road,,\n{last}\n"
    assert read_inventory(saved(tmp_path, text)).attributes()["inventory_id"].tolist() == ["A", "B"]


def test_kilometre_posts(tmp_path):
    rows = "".join(f"48;2;{post}\n" for post in ("243+710", "173,1 + 13", "+2,5", "-"))
    posts = read_inventory(saved(tmp_path, f"lat;lon;PK\n{rows}")).attributes()["milepost_m"]
    np.testing.assert_allclose(posts, [243_710, 173_113, 2500, np.nan])


def test_every_kind_of_problem_is_reported_and_no_row_is_dropped(tmp_path):
    good = [(30 + n / 100, -95 - n / 100) for n in range(12)]
    bad = [("", ""), (0, 0), (-95.2, 30.2), (30.3, 95.3), (40, -105), (300, 500), good[0]]
    table = pd.DataFrame(good + bad, columns=["Latitude", "Longitude"])
    table["CrossingID"] = [f"{n:06}{check_letter(f'{n:06}')}" for n in range(len(table))]
    table.loc[1:3, "CrossingID"] = ["024326K", "24326J", table["CrossingID"][4]]
    table.to_csv(tmp_path / "db.csv", index=False)
    got = check_inventory(tmp_path / "db.csv")
    assert (got.rows, got.located) == (19, 16)
    assert sorted((problem.row, problem.kind) for problem in got.problems) == [
        (2, "duplicate_position"),
        (3, "check_letter"),
        (4, "check_letter"),
        (5, "duplicate_id"),
        (6, "duplicate_id"),
        (14, "missing"),
        (15, "zero"),
        (16, "swapped"),
        (17, "sign_flipped"),
        (18, "outlier"),
        (19, "out_of_range"),
        (20, "duplicate_position"),
    ]
    repaired = read_inventory(tmp_path / "db.csv").degrees[14:16]
    assert repaired.tolist() == [[-95.2, 30.2], [-95.3, 30.3]]


@pytest.mark.parametrize(
    ("row", "kind"), [("-87.8,41.9", "swapped"), ("41.9,87.8", "sign_flipped")]
)
def test_a_mix_up_of_the_whole_file_is_one_problem(tmp_path, row, kind):
    path = saved(tmp_path, f"CrossingID,Latitude,Longitude\n174010L,{row}")
    assert read_inventory(path).degrees.tolist() == [[-87.8, 41.9]]
    assert [(p.kind, p.row) for p in check_inventory(path).problems] == [(kind, None)]


def test_an_fra_column_name_does_not_move_a_file_to_america(tmp_path):
    path = saved(tmp_path, "crossing_id,latitude,longitude\nJR-17,35.7,139.7")
    assert read_inventory(path).degrees.tolist() == [[139.7, 35.7]]
    assert check_inventory(path).problems == []


def test_the_layer_is_the_obvious_one_or_is_asked_for(tmp_path):
    path = tmp_path / "db.gpkg"
    points = gpd.GeoDataFrame(
        {"fid": [7, 9]}, geometry=gpd.points_from_xy([4, 5], [51, 52]), crs=4326
    )
    points.assign(geometry=points.shortest_line(points.geometry[0])).to_file(path, layer="rails")
    points.to_crs(31370).to_file(path, layer="first")
    inventory = read_inventory(path)
    assert list(inventory.attributes()["inventory_id"]) == ["7", "9"]
    np.testing.assert_allclose(inventory.degrees, [[4, 51], [5, 52]], atol=1e-6)
    points.head(1).to_file(path, layer="second")
    with pytest.raises(InputError, match=r"--inventory-layer.*first, second"):
        read_inventory(path)
    assert len(read_inventory(path, InventoryOptions(layer="Second"))) == 1


@pytest.mark.parametrize("name", ["gradecross.gpkg", "crossings.csv"])
def test_our_own_output_is_a_database_but_not_for_its_own_folder(line, tmp_path, name):
    results = line.results([500, 900], candidates=[100])
    write_results(tmp_path, results)
    write_crossings_csv(tmp_path, results)
    assert list(read_inventory(tmp_path / name).attributes()["inventory_id"]) == ["X500", "X900"]
    with pytest.raises(InputError, match="would overwrite"):
        read_inventory(tmp_path / name, out=tmp_path)


@pytest.mark.parametrize("name", ["db.geojson", "db.gpkg", "db.osm.pbf", "db.docx"])
def test_a_damaged_file_is_refused_by_name(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: is damaged"):
        read_inventory(saved(tmp_path, '{"type": "FeatureCollection", "features": [{"ty', name))


@pytest.mark.parametrize(
    "text",
    [
        "crossingid,latitude,longitude,crossingtype,railroadcode,countyname,railroadmilepostnumber,"
        "emergencytelephonenumber,schoolbusroute,schoolbusaveragecount\n"
        "024326J,30.5,-95.25,Public,BNSF,POLK,0085.920,8005550100,Yes,4",
        "CrossingID,Latitude,Longitude,TypeXing,Railroad,CountyNam,MilePost,PolCont,SchlBusChk,"
        "SchlBsCnt\n024326J,30.5,-95.25,3,BNSF,POLK,0085.920,8005550100,2,4",
        "id,lat,lon,Access,Railroad,County,Mile,Emergency phone,School buses\n"
        "1,30.5,-95.25,public road,BNSF,POLK,0085.920,8005550100,4",
    ],
)
def test_who_owns_and_uses_a_crossing_is_read(tmp_path, text):
    expected = {
        "access": "public",
        "railroad": "BNSF",
        "county": "POLK",
        "milepost": "0085.920",
        "emergency_phone": "8005550100",
        "school_bus_route": True,
        "school_buses": 4,
    }
    got = read_inventory(saved(tmp_path, text)).attributes(fields=expected)
    assert got.to_dict("records") == [expected]


def test_sncf_classes_mean_what_is_published(tmp_path):
    classes = ["00", "10", "17", "20", "21", "32", "41", "42", "44", "45", "46"]
    rows = [f"{n};CLASSE {code};2.{n:02};47.1" for n, code in enumerate(classes)]
    (tmp_path / "pn.csv").write_text("\n".join(["ID_IF;Mnémo type IF;Lng;Lat", *rows]), "utf-8")
    table = read_inventory(tmp_path / "pn.csv").attributes().set_axis(classes)
    assert not table["closed"].any()
    assert list(table.index[table["pedestrian"]]) == ["32", "45", "46"]
    assert table["protection"].dropna().to_dict() == {
        **dict.fromkeys(["10", "20", "41"], "passive"),
        **dict.fromkeys(["17", "42", "44"], "gates"),
        "21": "lights",
    }


def test_a_device_that_is_denied_is_not_listed(tmp_path):
    expected = {
        "Ungated": "",
        "Flashing lights, no gates": "lights",
        "Lights without barriers": "lights",
        "Lights, w/o gates": "lights",
        "Lights (gates: none)": "lights",
        "Crossbucks, no lights": "",
        "Crossbucks, no lights or gates": "",
        "Gates, no lights": "gates",
        "Two gates": "gates",
    }
    path = tmp_path / "db.csv"
    pd.DataFrame({"lat": 30, "lon": -95, "protection": [*expected]}).to_csv(path, index=False)
    assert list(read_inventory(path).attributes()["protection"].fillna("")) == [*expected.values()]


def test_a_crossing_for_both_people_and_vehicles_is_not_excluded(tmp_path):
    kinds = "Pedestrian", "Public footpath", "Pedestrian and vehicular", "Footpath & road"
    path = saved(tmp_path, "lat,lon,type\n" + "".join(f"30,-95,{kind}\n" for kind in kinds))
    assert list(read_inventory(path).attributes()["pedestrian"]) == [True, True, False, False]
