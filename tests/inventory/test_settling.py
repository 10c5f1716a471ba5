import pandas as pd
import pytest

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.files import write_inventory_files
from gis_gradecross.inventory.reconciling import reconcile_results
from gis_gradecross.reviews.applying import apply_reviews
from tests.reviews.reviewing import review

STATIONS = [500, 1000, 1060, 2000]
LISTED = [540, 1030, 2000]


@pytest.fixture(params=["reconcile", "report"])
def reviewed(request, line):
    """Apply reviews to matched results, with the database at hand or without it."""
    before = line.reconcile(line.results(STATIONS), line.table(LISTED))
    assert before["inventory"]["status"].tolist() == ["moved", "ambiguous", "confirmed"]

    def apply(*reviews):
        results = apply_reviews(before.with_layers(reviews=reviews))
        if request.param == "report":
            return reconcile_results(results, None)
        return line.reconcile(results, line.table(LISTED))

    return apply


def on_row(line, decision, name, station):
    listed = line.point(LISTED["ABC".index(name)])
    crossing = {"crossing_id": f"X{station}"} if station else {}
    place = line.point(station) if station else listed
    return review(decision, place, start=listed, inventory_id=name, **crossing)


def matches(results):
    return list(results["inventory"][["status", "crossing_id"]].fillna("").itertuples(False, None))


def test_a_settled_match_is_corrected_and_frees_the_other_crossing(line, reviewed):
    results = reviewed(on_row(line, "matched", "B", 1060))
    assert matches(results)[1] == ("moved", "X1060")
    assert results["corrections"]["offset_m"].tolist() == pytest.approx([40, 30], abs=0.1)
    assert results.crossings["inventory_id"].fillna("").tolist() == ["A", "", "B", "C"]
    assert results["findings"][["kind", "crossing_id"]].values.tolist() == [["unlisted", "X1000"]]


def test_a_row_can_be_said_to_have_no_crossing(line, reviewed):
    results = reviewed(on_row(line, "unmatched", "A", None))
    assert matches(results)[0] == ("not_found", "")
    assert results["corrections"].empty


def test_a_declined_correction_stays_out_of_the_list_and_the_corrected_database(line, reviewed):
    results = reviewed(on_row(line, "declined", "A", 500), on_row(line, "accepted", "B", 1000))
    assert matches(results)[:2] == [("moved", "X500"), ("moved", "X1000")]
    write_inventory_files(line.folder, results, read_inventory(line.folder / "db.csv"))
    assert pd.read_csv(line.folder / "corrections.csv")["inventory_id"].tolist() == ["B"]
    corrected = pd.read_csv(line.folder / "db_corrected.csv")["Longitude"].tolist()
    assert corrected == pytest.approx([line.degrees(s)[0] for s in (540, 1000, 2000)], abs=1e-6)


def test_a_crossing_given_to_one_row_is_taken_from_another(line, reviewed):
    results = reviewed(on_row(line, "matched", "B", 500))
    assert matches(results)[:2] == [("ambiguous", ""), ("moved", "X500")]


def test_an_accepted_correction_lapses_when_its_crossing_is_rejected(line, reviewed):
    rejection = review("rejected", line.point(500), crossing_id="X500")
    results = reviewed(on_row(line, "accepted", "A", 500), rejection)
    assert matches(results)[0] == ("ambiguous", "")
    assert results["corrections"].empty


def test_a_correction_follows_a_moved_crossing(line, reviewed):
    move = review("moved", line.point(520), start=line.point(500), crossing_id="X500")
    results = reviewed(on_row(line, "accepted", "A", 500), move)
    assert results["corrections"].length.tolist() == pytest.approx([20], abs=0.1)


def test_a_withdrawn_decision_no_longer_counts(line, reviewed):
    said = [on_row(line, "declined", "A", 500), on_row(line, "matched", "B", 1060)]
    withdrawn = reviewed(*said).with_layers(reviews=[row | {"decision": None} for row in said])
    results = reconcile_results(withdrawn, None)
    assert matches(results)[:2] == [("moved", "X500"), ("ambiguous", "")]
    assert results["corrections"]["inventory_id"].tolist() == ["A"]


def test_a_review_holds_for_the_corrected_row_but_not_for_a_namesake_elsewhere(line):
    results = line.results(STATIONS).with_layers(reviews=[on_row(line, "matched", "B", 1060)])
    corrected = line.reconcile(results, line.table([540, 1060]))
    assert corrected["inventory"]["review"].fillna("").tolist() == ["", "matched"]
    other = line.reconcile(results, line.table([540, 2000]))
    assert matches(other)[1] == ("confirmed", "X2000")


def test_a_row_with_no_id_is_known_by_its_position(line):
    table = line.table(LISTED).drop(columns="CrossingID")
    name = line.reconcile(line.results(STATIONS), table)["inventory"]["inventory_id"][1]
    said = on_row(line, "matched", "B", 1060) | {"inventory_id": name}
    results = line.reconcile(line.results(STATIONS).with_layers(reviews=[said]), table[1:])
    assert matches(results) == [("moved", "X1060"), ("confirmed", "X2000")]


def test_a_review_of_a_listed_entry_passes_over_its_namesake_with_no_position(line):
    table = line.table([1000, 0], CrossingID="A", Street=["Mill Rd", "Elm St"])
    table.loc[1, ["Longitude", "Latitude"]] = None
    said = review("matched", line.point(1000), inventory_id="A", crossing_id="X1000")
    results = line.reconcile(line.results(STATIONS).with_layers(reviews=[said]), table)
    assert results["inventory"]["road_name"].tolist() == ["Mill Rd"]
    assert results["unplaced"]["road_name"].tolist() == ["Elm St"]


def test_one_review_gives_no_crossing_to_two_namesakes_with_no_position(line):
    table = line.table([0, 0, 2000], CrossingID=[*"AAC"], Street=["Mill Rd", "Elm St", "Oak Av"])
    table.loc[:1, ["Longitude", "Latitude"]] = None
    said = review("matched", line.point(1000), inventory_id="A", crossing_id="X1000")
    with pytest.warns(GradecrossWarning, match="id A and no position"):
        results = line.reconcile(line.results(STATIONS).with_layers(reviews=[said]), table)
    assert results["unplaced"]["road_name"].tolist() == ["Mill Rd", "Elm St"]
