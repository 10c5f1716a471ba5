import csv

import pytest

pytest.importorskip("pytest_qgis", reason="needs QGIS; .ci/qgis installs it and runs this")

from gradecross.results.file import ResultsFile
from gradecross.review.items import items_of
from osgeo import ogr
from qgis import processing
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
)
from qgis.PyQt.QtTest import QTest


@pytest.fixture
def entries(plugin, out, tmp_path):
    """The dock's page, and a function that reconciles and gives the corrections' statuses.

    TAKEN stands on a crossing, WEAK by a weak detection far from it, and LOST has no position.
    """
    file = ResultsFile(out)
    first, second = sorted(tuple(row["geometry"].asPoint()) for row in file.rows("crossings"))[:2]
    weak = [a + 0.5 * (a - b) for a, b in zip(first, second, strict=True)]
    dataset = ogr.Open(str(file.path), 1)
    candidates = dataset.GetLayerByName("candidates")
    feature = ogr.Feature(candidates.GetLayerDefn())
    feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POINT ({weak[0] + 2} {weak[1]})"))
    feature["confidence"] = 0.2
    candidates.CreateFeature(feature)
    del candidates, dataset

    wgs84 = QgsCoordinateReferenceSystem("EPSG:4326")
    degrees = QgsCoordinateTransform(file.crs(), wgs84, QgsProject.instance()).transform
    rows = [("TAKEN", *degrees(QgsPointXY(*first))), ("WEAK", *degrees(QgsPointXY(*weak)))]
    with (tmp_path / "db.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("id", "lon", "lat"), *rows, ("LOST", "", "")])

    def reconcile():
        inputs = {"RESULTS": str(out), "INVENTORY": str(tmp_path / "db.csv")}
        processing.run("gradecross:reconcile", inputs)
        return {row["inventory_id"]: row["status"] for row in file.rows("corrections")}

    reconcile()
    plugin.window.open_results(out)
    dock = plugin.window.dock
    dock.tabs.setCurrentWidget(dock.listings)
    return dock.listings, reconcile


def press(page, name, keys=""):
    (entry,) = (each for each in page.table.items if each.title == name)
    page.table.fill(page.table.items, entry.key)
    QTest.keyClicks(page.table.view, keys)


def test_a_weak_detection_is_offered_first_and_an_entry_with_no_position_is_matched(entries, out):
    page, reconcile = entries
    press(page, "WEAK")
    assert page.options.currentText() == "A possible crossing, not measured, 2 m away"
    press(page, "WEAK", "m")
    press(page, "LOST")
    assert page.chosen.held_by is None
    press(page, "LOST", "m")
    assert reconcile() == {"LOST": "accepted"}
    by_id = {row["inventory_id"]: row for row in ResultsFile(out).rows("crossings")}
    assert (by_id["WEAK"]["review"], by_id["LOST"]["review"]) == ("added", None)


def test_two_ids_get_one_position_only_when_that_is_accepted(entries):
    page, reconcile = entries
    press(page, "WEAK")
    page.options.setCurrentIndex(page.options.count() - 1)
    assert page.chosen.held_by == "TAKEN"
    assert not page.buttons["A"].isEnabled()
    press(page, "WEAK", "m")
    assert reconcile() == {"WEAK": "proposed"}
    press(page, "WEAK")
    assert (page.table.current.state, page.buttons["A"].text()) == (
        "proposed",
        "Correct both (A)",
    )
    press(page, "WEAK", "a")
    assert reconcile() == {"WEAK": "accepted"}


def namesake(road, east_m):
    """Entry 1 in row 2 of a county's file."""
    has_position = east_m is not None
    return dict.fromkeys(("crossing_id", "offset_m", "alternatives", "reason")) | {
        "inventory_id": "1",
        "source_row": 2,
        "road_name": road,
        "status": "not_found" if has_position else "no_position",
        "position_fault": None if has_position else "missing",
        "listed_longitude": east_m,
        "geometry": QgsGeometry.fromWkt(f"POINT ({east_m} 0)" if has_position else ""),
    }


def test_merged_namesakes_are_chosen_and_reviewed_apart(entries):
    page, _ = entries
    rows = [namesake("Main St", 0), namesake("Main St", 9000)]
    layers = {"crossings": [], "inventory": rows, "unplaced": [namesake("Elm St", None)]}
    listings = items_of(layers | {"reviews": []})[1]
    for entry in listings:
        page.table.fill(listings, entry.key)
        assert page.table.current is entry
    listings = items_of(layers | {"reviews": [listings[-1].unmatched()]})[1]
    assert [entry.decision for entry in listings] == [None, None, "unmatched"]
