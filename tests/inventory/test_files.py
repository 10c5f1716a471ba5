import json
import os

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.inventory.corrected import corrected_name, write_corrected
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.files import write_inventory_files
from gis_gradecross.inventory.reconciling import reconcile_results

LISTED, MEASURED = [500, 1080, 1500], [500, 1000, 1500]


def corrected_copy(line, path):
    before = path.is_dir() or path.read_bytes()
    inventory = read_inventory(path)
    results = reconcile_results(line.results(MEASURED, survey_date="2024-05-01"), inventory)
    for _ in range(2):
        write_inventory_files(line.folder / "out", results, inventory)
    assert before == (path.is_dir() or path.read_bytes())
    copy = line.folder / "out" / corrected_name(path)
    expected = [line.degrees(station) for station in MEASURED]
    np.testing.assert_allclose(read_inventory(copy).degrees, expected, atol=2e-7, rtol=0)
    return copy


def test_the_list_of_corrections(line, tmp_path):
    line.table(LISTED, CrossingID=["A", "024326J", "C"]).to_csv(tmp_path / "db.csv", index=False)
    corrected_copy(line, tmp_path / "db.csv")
    (row,) = pd.read_csv(tmp_path / "out/corrections.csv", dtype=str).to_dict("records")
    old, new = ([f"{value:.7f}" for value in line.degrees(s)] for s in (1080, 1000))
    assert [row["old_longitude"], row["old_latitude"]] == old
    assert [row["longitude"], row["latitude"]] == new
    assert (row["inventory_id"], row["offset_m"], row["survey_date"]) == (
        "024326J",
        "80.0",
        "2024-05-01",
    )
    assert 0.9 < float(row["confidence"]) <= 0.95


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("header", "row", "mark"),
    [
        ("id,note,lat,lon\n", '007,"two\nlines, ""é""",{y},{x}\n', "."),
        (
            "Liste des passages\r\n\r\n;fid;Lng;Lat;note\r\n",
            ';1;{x};{y};12" à =A1\r\n;;;;\r\n',
            ",",
        ),
        ('"lat","lon","Geo Point"\r', '"{y}", "{x}","{y}, {x}"\r', "."),
        ("wkt\tid\n", "POINT ({x} {y})\té\n", "."),
    ],
)
def test_in_text_only_the_corrected_numbers_differ(line, tmp_path, header, row, mark, encoding):
    def content(stations):
        places = ([f"{v:.7f}".replace(".", mark) for v in line.degrees(s)] for s in stations)
        return (header + "".join(row.format(x=x, y=y) for x, y in places)).encode(encoding)

    (tmp_path / "db.csv").write_bytes(content(LISTED))
    assert corrected_copy(line, tmp_path / "db.csv").read_bytes() == content(MEASURED)


@pytest.mark.parametrize("cell", ["{y:.7f}N {west:.7f}W", "N {y:.7f}, W {west:.7f}"])
def test_a_pair_with_hemispheres_is_corrected(line, tmp_path, cell):
    cells = [cell.format(y=y, west=-x) for x, y in map(line.degrees, LISTED)]
    pd.DataFrame({"id": [*"ABC"], "coordinates": cells}).to_csv(tmp_path / "db.csv", index=False)
    copy = pd.read_csv(corrected_copy(line, tmp_path / "db.csv"))
    assert list(copy["coordinates"] == cells) == [True, False, True]


def test_a_file_with_swapped_columns_is_mended_in_every_row(line, tmp_path):
    table = line.table(LISTED).set_axis(["id", "lat", "lon"], axis="columns")
    table.to_csv(tmp_path / "db.csv", index=False)
    with pytest.warns(GradecrossWarning, match="swapped"):
        copy = corrected_copy(line, tmp_path / "db.csv")
    assert pd.read_csv(copy)[["lon", "lat"]].values.tolist() == [
        list(line.degrees(s)) for s in MEASURED
    ]


def test_a_mix_up_that_only_the_survey_reveals(line, tmp_path):
    table = line.table(LISTED).set_axis(["id", "lon", "lat"], axis="columns")
    table.assign(lon=-table["lon"]).to_csv(tmp_path / "db.csv", index=False)
    inventory = read_inventory(tmp_path / "db.csv")
    with pytest.warns(GradecrossWarning, match="wrong sign"):
        results = reconcile_results(line.results(MEASURED), inventory)
    write_inventory_files(tmp_path, results, inventory)
    assert pd.read_csv(tmp_path / "db_corrected.csv")["lon"].tolist() == [
        line.degrees(s)[0] for s in MEASURED
    ]


def test_a_workbook_keeps_its_sheets_formulas_and_formats(line, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "=1+1"
    sheet = book.create_sheet("Data")
    for row in (
        ["Crossings"],
        [],
        ["id", "lon", "lat"],
        *(["007", *line.degrees(s)] for s in LISTED),
    ):
        sheet.append(row)
    sheet["B5"].number_format = "0.000"
    book.save(tmp_path / "db.xlsx")
    copy = openpyxl.load_workbook(corrected_copy(line, tmp_path / "db.xlsx"))
    assert copy.active["A1"].value == "=1+1"
    assert [cell.value for cell in copy["Data"][5]] == ["007", *line.degrees(1000)]
    assert copy["Data"]["B5"].number_format == "0.000"


def test_another_kind_of_spreadsheet_is_copied_as_a_workbook(line, tmp_path):
    pyogrio.write_dataframe(line.table(LISTED, Street="Elm"), tmp_path / "db.ods")
    copy = corrected_copy(line, tmp_path / "db.ods")
    assert list(pd.read_excel(copy, engine="openpyxl").iloc[1]) == ["B", *line.degrees(1000), "Elm"]


@pytest.mark.parametrize("name", ["db.gpkg", "db.shp", "db.geojson", "db.shp.zip", "db.gdb"])
@pytest.mark.parametrize("crs", [4326, 32614])
def test_a_layer_keeps_its_columns_and_types(line, tmp_path, name, crs):
    table = line.table(LISTED, fid=[3, 5, 8], gaps=pd.array([1, None, 3], "Int32"), é="ü")
    table["seen"] = pd.to_datetime(["2020-01-02", None, "2021-03-04"])
    points = gpd.points_from_xy(table["Longitude"], table["Latitude"], crs=4326)
    path = tmp_path / name
    driver = {"db.shp.zip": "ESRI Shapefile", "db.gdb": "OpenFileGDB"}.get(name)
    gpd.GeoDataFrame(table, geometry=points).to_crs(crs).to_file(path, driver=driver)
    copy = corrected_copy(line, path)
    assert list(pyogrio.read_info(copy)["dtypes"]) == list(pyogrio.read_info(path)["dtypes"])
    old, new = (pyogrio.read_dataframe(file, fid_as_index=True) for file in (path, copy))
    position = ["Longitude", "Latitude", "geometry"]
    pd.testing.assert_frame_equal(new.drop(columns=position), old.drop(columns=position))
    pd.testing.assert_frame_equal(new.iloc[[0, 2]], old.iloc[[0, 2]])
    assert tuple(new.iloc[1][["Longitude", "Latitude"]]) == line.degrees(1000)
    there = gpd.GeoSeries([line.point(1000).buffer(1)], crs=32614).to_crs(crs)
    assert len(pyogrio.read_dataframe(copy, bbox=tuple(there.total_bounds))) == 1


def test_geojson_keeps_nested_values_and_the_order_of_features(line, tmp_path):
    def content(stations):
        features = [
            {
                "type": "Feature",
                "id": 9000 - number,
                "properties": {"url": {"a": [1]}, "date": "1985-12-12T00:00:00.000"},
                "geometry": {"type": "Point", "coordinates": [*line.degrees(station), 12.5]},
            }
            for number, station in zip((1, 7, 4), stations, strict=True)
        ]
        return {"type": "FeatureCollection", "county": "Llano", "features": features}

    (tmp_path / "db.geojson").write_text(json.dumps(content(LISTED)), "utf-8-sig")
    assert json.loads(corrected_copy(line, tmp_path / "db.geojson").read_bytes()) == content(
        MEASURED
    )


def test_in_osm_xml_only_the_node_differs(line, tmp_path):
    def content(stations):
        node = (
            "<node id='{}' lon='{:.7f}' lat='{:.7f}'><tag k='railway' v='level_crossing'/></node>"
        )
        nodes = "\n".join(node.format(n + 1, *line.degrees(s)) for n, s in enumerate(stations))
        return f"<?xml version='1.0'?>\n<osm version='0.6'>\n{nodes}\n</osm>"

    (tmp_path / "db.osm").write_text(content(LISTED))
    assert corrected_copy(line, tmp_path / "db.osm").read_text() == content(MEASURED)


def test_every_published_database_can_be_corrected(shared_data, tmp_path):
    for path in (shared_data / "inventories").iterdir():
        inventory = read_inventory(path)
        place = np.flatnonzero(inventory.located)[-2:-1]
        expected = inventory.degrees.copy()
        expected[place] += 2e-6  # So little that no way of a map is bent.
        write_corrected(
            tmp_path, inventory, inventory.source.positions.index[place], expected[place]
        )
        copy = read_inventory(tmp_path / corrected_name(path))
        np.testing.assert_allclose(copy.degrees, expected, atol=1e-7, rtol=0, err_msg=path.name)
        pd.testing.assert_frame_equal(copy.attributes(), inventory.attributes())


def test_a_database_saved_again_meanwhile_is_not_copied_by_stale_row_numbers(line, tmp_path):
    line.table(LISTED).to_csv(tmp_path / "db.csv", index=False)
    inventory = read_inventory(tmp_path / "db.csv")
    results = reconcile_results(line.results(MEASURED), inventory)
    os.utime(tmp_path / "db.csv", (0, 0))
    with pytest.warns(GradecrossWarning, match="changed after it was read"):
        write_inventory_files(tmp_path / "out", results, inventory)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "corrections.csv",
        "findings.csv",
        "signs.csv",
    }
