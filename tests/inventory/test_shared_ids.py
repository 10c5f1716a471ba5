"""Two counties that each number their entries from 1, merged."""

import pandas as pd
import pytest

from gis_gradecross import export, merge, read_results, reconcile
from gis_gradecross.core.measures import UNITS
from gis_gradecross.inventory.scene import described
from gis_gradecross.reporting import database, map_items
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.results.merging import merge_layers
from gis_gradecross.store.geopackage import write_results
from tests.inventory.conftest import Line


class County(Line):
    def __init__(self, folder, left):
        super().__init__(folder)
        self.left = left

    def point(self, place):
        return super().point((place, self.left))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Entry 1 is measured in both, 2 only in `b`, and 3 in neither; 4 is gone in both."""
    folder = tmp_path_factory.mktemp("state")
    for name, left, verdict, second in ("a", 0, "dangerous", 2300), ("b", 9000, "clear", 1000):
        line = County(folder, left)
        fields = {"verdict": verdict, "vehicle": "low-clearance"}
        write_results(folder / name, line.results([500, 1000], unsurveyed=[(2000, 3000)], **fields))
        streets = [f"{name}{number}" for number in "1234"]
        table = line.table([500, second, 2700, 1500], CrossingID=[*"1234"], Street=streets)
        table.to_csv(folder / f"{name}.csv", index=False)
        results = reconcile(folder / name, inventory=folder / f"{name}.csv")
        noted = results["inventory"].assign(crew=streets)
        results = results.with_layers(inventory=noted)
        (folder / name / "gradecross.gpkg").unlink()
        write_results(folder / name, results)
    merge([folder / "a", folder / "b"], out=folder / "state")
    return folder / "state"


def test_an_entry_gives_its_traffic_to_no_crossing_of_its_namesake(state):
    results = read_results(state)
    screening = results["screening"]
    own = screening["crossing_id"].mask(screening["road_name"] == "a2")
    results = results.with_layers(screening=screening.assign(crossing_id=own))
    assert sorted(described(results)["road_name"]) == ["a1", "b1", "b2"]


def test_the_workbook_has_every_entry_under_its_own_road(state):
    (path,) = export(state, formats="xlsx")
    book = pd.read_excel(path, None, engine="openpyxl")
    assert {"a3", "a4", "b3", "b4"} <= set(book["No verdict"]["Road"])
    assert sorted(book["Findings"]["Road"].dropna()) == ["a4", "b4"]


def test_the_pages_tell_namesakes_apart(state):
    survey, units = Survey(read_results(state)), UNITS["metric"]
    assert {"4 a4", "4 b4"} <= {row[0].text for row in database.findings(survey, units).rows}
    ids = [item["id"] for item in map_items.other_items(survey, units)]
    assert len(ids) == len(set(ids))


def test_a_persons_value_stays_with_its_own_entry(state):
    entries = read_results(state)["inventory"]
    assert list(entries["crew"].fillna("")) == list(entries["road_name"])


def test_an_entry_is_never_given_the_verdict_of_its_namesake(state):
    verdicts = read_results(state)["screening"].set_index("road_name")["verdict"].dropna()
    assert verdicts.to_dict() == {"a1": "dangerous", "b1": "clear", "b2": "clear"}


@pytest.mark.parametrize(("road", "kept"), [("Elm St", ["Mill Rd", "Elm St"]), (None, ["Mill Rd"])])
def test_an_entry_across_the_county_line_is_not_lost_behind_its_namesake(line, road, kept):
    counties = [
        line.reconcile(line.results([500]), line.table([500], Street="Mill Rd")),
        line.reconcile(line.results([], unsurveyed=[(0, 3000)]), line.table([700], Street=road)),
    ]
    assert merge_layers(counties, {"X500": 0})["inventory"]["road_name"].tolist() == kept
