import csv

import pandas as pd
import pytest
from pyproj import CRS
from shapely import Point

from gis_gradecross.results.tables import Results
from gis_gradecross.store.sheets import write_crossings_csv, write_csv


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("=SUM(A1)", "'=SUM(A1)"),
        (" @cmd", "' @cmd"),
        ("-1+2", "'-1+2"),
        ("+A1", "'+A1"),
        ("-12", "-12"),
        ('O`Neil "C:\\2019", <b>\nAllée', 'O`Neil "C:\\2019", <b>\nAllée'),
        (None, ""),
    ],
)
def test_text_stays_text_and_numbers_stay_numbers(tmp_path, typed, written):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"name": [typed], "margin_m": [-0.25]}))
    assert rows_of(tmp_path / "t.csv") == [{"name": written, "margin_m": "-0.25"}]


def test_crossings_carry_their_wgs84_position(tmp_path):
    empty = Results(CRS(32614), {}, {})
    write_crossings_csv(tmp_path, empty)
    assert rows_of(tmp_path / "crossings.csv") == []
    crossing = {"crossing_id": "a", "tracks": 2, "geometry": Point(500_000, 0)}
    write_crossings_csv(tmp_path, empty.with_layers(crossings=[crossing]))
    (row,) = rows_of(tmp_path / "crossings.csv")
    assert (row["latitude"], row["longitude"], row["tracks"]) == ("0.0000000", "-99.0000000", "2")


def test_a_persons_heading_is_no_formula_and_their_latitude_may_be_text(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"=1+1": ["a"], "gps_latitude": ["=30 N"]}))
    assert rows_of(tmp_path / "t.csv") == [{"'=1+1": "a", "gps_latitude": "'=30 N"}]
