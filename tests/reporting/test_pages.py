import base64
import gzip
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shapely

from benchmarks.sample_results import BELGIUM, TEXAS, sample_results
from gis_gradecross.commands.report import report
from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.core.measures import UNITS
from gis_gradecross.core.reasons import Reason
from gis_gradecross.inventory.priority import with_priority
from gis_gradecross.reporting import pages
from gis_gradecross.reporting.pages import write_pages
from gis_gradecross.results.tables import Results
from gis_gradecross.store.geopackage import read_results


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pdf"))


def text(path):
    return path.read_text("utf-8").replace("\xa0", " ")


def map_data(folder):
    return json.loads(re.search(r'id="data">(.*?)</script>', text(folder / "map.html"))[1])


def answer(folder, rank=1):
    """What the map says of a crossing: for its first vehicle, and for all."""
    packed = re.search(r'data-first="1">(.*?)</script>', text(folder / "map.html"))[1]
    whole = json.loads(gzip.decompress(base64.b64decode(packed)))[str(rank)]
    return [part.replace("\xa0", " ") for part in (*whole["byVehicle"][0], whole["html"])]


def sheet_ids(path):
    return re.findall(r'class="page sheet" id="(\w+)"', text(path))


def test_report_rebuilds_the_same_pages_from_the_folder_alone(copy):
    first = {page: page.read_bytes() for page in report(copy)}
    assert list(first) == [copy / "map.html", copy / "report.html"]
    for page in first:
        page.unlink()
    assert {page: page.read_bytes() for page in report(copy)} == first


def test_the_order_of_rows_changes_no_rank(tmp_path):
    results = sample_results(8)
    write_pages(tmp_path, results.with_layers(crossings=results.crossings[::-1]))
    assert sheet_ids(tmp_path / "report.html") == ["X1", "X5", "X2", "X6", "X3", "X7", "X0", "X4"]


def test_a_rejected_crossing_leaves_the_counts_the_ranking_and_the_map(tmp_path):
    results = sample_results(4)
    reviewed = results.crossings.assign(review=[None, "rejected", "accepted", None])
    write_pages(tmp_path, results.with_layers(crossings=reviewed))
    page, data = text(tmp_path / "report.html"), map_data(tmp_path)
    assert re.findall(r'class="number">(\d+)', page) == ["0", "1", "1", "1"]
    assert "Rejected in review" in page
    assert "X1" not in page
    assert [crossing["id"] for crossing in data["crossings"]] == ["X2", "X3", "X0"]
    drawn = {layer["title"]: len(layer["features"]) for layer in data["layers"]}
    assert "Where it touches" not in drawn
    assert (drawn["Correction"], drawn["Database position"]) == (3, 4)


def test_an_unknown_verdict_never_reads_as_clear(tmp_path):
    results = sample_results(1)  # what was seen of it clears
    write_pages(
        tmp_path, results.with_layers(crossings=results.crossings.assign(verdict="unknown"))
    )
    (entry,) = map_data(tmp_path)["crossings"]
    assert answer(tmp_path)[1] == "The scan stops 3 m down the north approach."
    assert entry["margins"][0] is None
    assert not re.search("Clears by [0-9]|would clear", text(tmp_path / "report.html"))


def test_a_caveat_in_the_reason_reaches_the_reader(tmp_path):
    results = sample_results(2)
    unseen = Reason("approach_unseen", {"approach": "north", "seen_m": 3, "length_m": 11})
    figures = {"vehicle": "low", "where": Reason("part_front"), "by_m": 0.15, "uncertainty_m": 0.02}
    reason = Reason("grounds", figures).remarking(Reason("may_be_worse", {"cause": unseen}))
    results = results.with_layers(crossings=results.crossings.assign(**reason.fields()))
    write_pages(tmp_path, results, units=UNITS["imperial"])
    for page in answer(tmp_path)[1], text(tmp_path / "report.html"):
        assert "It may be worse: the north approach was seen for 10 ft" in page


def test_every_vehicle_that_is_not_clear_is_named_and_has_a_list_of_its_crossings(tmp_path):
    results = sample_results(3)
    rows = results["clearances"]
    bus = rows["vehicle"].isin(["school-bus"]) & rows["crossing_id"].isin(["X0"])
    rows.loc[bus, ["margin_m", "verdict"]] = -0.015, "marginal"
    rows.loc[rows["vehicle"].isin(["lowboy"]), "verdict"] = "unknown"
    write_pages(tmp_path, results)
    page = text(tmp_path / "report.html")
    for words in answer(tmp_path, 3)[-1], page:
        assert "Too close to call: school bus." in words and "Not known: lowboy" in words
    assert "−1.5 ± 2.0 cm" in answer(tmp_path, 3)[-1]
    assert 'href="#vehicle-school-bus"' in page
    its_table = page.split('id="vehicle-school-bus"')[1].split("</section>")[0]
    assert 'href="#X0">000000A Station Road 0 (−1.5 ± 2.0 cm)' in its_table


def test_a_rank_is_explained_by_the_traffic_that_was_used_or_assumed(tmp_path):
    results = sample_results(2)
    listed = results["inventory"].assign(
        vehicles_per_day=[None, 12_000], protection=[None, "gates"]
    )
    write_pages(tmp_path, with_priority(results.with_layers(inventory=listed)))
    cells = re.findall(r"<td[^>]*>([^<]*)</td>", answer(tmp_path)[-1].split("Why rank 1")[1])
    hazard, vehicles, trains, protection, weight, priority = cells[1:12:2]
    assert (vehicles, trains, protection) == ("12,000", "10 (assumed)", "Gates")
    assert float(priority) == pytest.approx(float(hazard.split()[0]) * float(weight), abs=1)


@pytest.mark.parametrize(
    ("place", "all_rules", "shown"),
    [(BELGIUM, False, []), (TEXAS, False, ["US"]), (TEXAS, True, ["Canada", "US"])],
)
def test_only_the_rules_of_the_country_are_shown_in_its_units(tmp_path, place, all_rules, shown):
    write_pages(tmp_path, sample_results(2, place), all_rules=all_rules)
    page = re.sub(
        r"<style>.*?</style>|<script>.*?</script>|<[^>]*>",
        " ",
        text(tmp_path / "report.html"),
        flags=re.DOTALL,
    )
    assert sorted(set(re.findall(r"\b(US|Canada)[:,] ", page))) == shown
    foreign = r"\d (in|ft|mi)\b|yd" if place == BELGIUM else r"\d [ck]?m\b|m²"
    assert not re.findall(foreign + r"|−0\.0 | --\w", page)


def test_crossings_with_nothing_but_a_position_get_a_sheet(tmp_path):
    rows = [{"crossing_id": "A", "geometry": shapely.Point(600_000, 5_600_000)}]
    write_pages(
        tmp_path, Results(sample_results(0).crs, {}, {}).with_layers(crossings=rows), pdf=True
    )
    assert sheet_ids(tmp_path / "report.html") == ["A"]
    assert not re.search(r"\b(None|nan|NA)\b", text(tmp_path / "report.html"))


def test_skipped_and_sparse_inputs_are_said_on_both_pages_and_folders_are_not(tmp_path):
    results = sample_results(1)
    path = "/home/someone/b.laz"
    meta = {
        "unreadable": [f"{path}: cut short."],
        "inputs": {"scans": ["C:\\someone\\a.laz", path]},
    }
    sparse = Reason("too_sparse", {"density_per_m2": 0.4, "needed_per_m2": 1}).fields()
    seen, unseen = results["track"].to_dict("records")
    results = results.with_layers(track=[seen | sparse, unseen])
    write_pages(tmp_path, Results(results.crs, results.layers, meta))
    for name in ("map.html", "report.html"):
        assert "1 part of the input could not be used" in text(tmp_path / name)
        assert "Along 0.45 km of the surveyed track there can be no verdict" in text(
            tmp_path / name
        )
        assert "someone" not in text(tmp_path / name)
    assert "b.laz: cut short" in text(tmp_path / "report.html")


def test_units_follow_the_country_unless_chosen(copy, tmp_path):
    assert "by 14.7 cm" in text(copy / "report.html")
    report(copy, units="Feet")
    assert "by 5.8 in" in text(copy / "report.html")
    write_pages(tmp_path, sample_results(2, TEXAS))
    assert "36.0 ft wheelbase, 5.0 in ground clearance" in text(tmp_path / "map.html")
    with pytest.raises(InputError, match="metric"):
        report(copy, units="cubits")


def test_the_map_puts_features_where_they_are(folder):
    listed = read_results(folder)["inventory"].to_crs(4326).geometry
    (layer,) = (x for x in map_data(folder)["layers"] if x["title"] == "Database position")
    drawn = np.array([feature[1][0] for feature in layer["features"]]) / 1e6
    np.testing.assert_allclose(drawn, np.column_stack([listed.y, listed.x]), atol=1e-6, rtol=0)


def test_a_long_report_is_split(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "SHEETS_PER_PART", 2)
    write_pages(tmp_path, sample_results(5), pdf=True)
    assert sheet_ids(tmp_path / "report-parts/part-3.html") == ["X4"]
    assert 'data-beside="report-parts/part-3.html#X4"' in text(tmp_path / "report.html")
    assert 'href="#X4">000004A Station Road 4' in text(tmp_path / "report-parts/part-3.html")
    assert (tmp_path / "report-parts/part-3.pdf").exists()


def test_a_damaged_raster_is_named_and_left_out(copy):
    (copy / "height/X1.tif").write_bytes((copy / "height/X1.tif").read_bytes()[:2000])
    with pytest.warns(GradecrossWarning, match="X1.tif"):
        report(copy)
    assert "X1" in sheet_ids(copy / "report.html")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_the_pdf_starts_a_page_for_each_crossing_with_names_as_typed(folder, hostile_names):
    output = subprocess.check_output(["pdftotext", folder / "report.pdf", "-"], text=True)
    sheets = [page for page in output.split("\f") if re.search(r"Rank \d of 8", page)]
    assert len(sheets) == 8
    assert output.count("Data and review") == 8
    titles = {page.splitlines()[0] for page in sheets}
    assert {" ".join(name.split()) for name in hostile_names.values()} <= titles


@pytest.mark.skipif(not shutil.which("ssconvert"), reason="Gnumeric is not installed")
def test_a_real_spreadsheet_shows_names_as_typed(folder, hostile_names, tmp_path):
    subprocess.run(["ssconvert", folder / "crossings.csv", tmp_path / "opened.xlsx"], check=True)
    opened = pd.read_excel(tmp_path / "opened.xlsx", index_col="crossing_id")
    assert opened["road_name"][list(hostile_names)].to_dict() == hostile_names


def test_the_command_prints_its_pages_and_refuses_a_folder_without_results(copy, tmp_path):
    command = [sys.executable, "-m", "gis_gradecross", "report"]
    done = subprocess.run([*command, copy, "--pdf"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == str(copy / "report.pdf")
    refused = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert refused.returncode == 2
    assert "no gradecross results here" in refused.stderr


def test_a_change_is_explained_in_the_readers_units(tmp_path):
    results = sample_results(1, TEXAS)
    change = {"crossing_id": "X0", "status": "worse", "geometry": results.crossings.geometry[0]}
    change |= Reason("needs_more", {"change_m": 0.0508}).fields()
    write_pages(tmp_path, results.with_layers(changes=[change]))
    for name, times in ("report.html", 2), ("map.html", 1):
        assert text(tmp_path / name).count(" 2.0 in more") == times
