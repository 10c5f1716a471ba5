import pytest
import shapely

from gis_gradecross.change.alignment import Offset
from gis_gradecross.change.clearance import RoadChange
from gis_gradecross.change.judgement import judge


def _rows(verdict="clear", view=(300, "unseen"), protection="gates", kinds=("gate", "gate")):
    line = {
        "case": "stopped",
        "looking": "left",
        "geometry": shapely.LineString([(0, 7), (view[0], 0)]),
        "available_m": view[0],
        "seen_m": view[0],
        "surely_hidden_m": view[0] if view[1] == "hedge" else None,
        "required_m": 250,
        "uncertainty_m": 2.0,
    }
    return {
        "crossings": [{"verdict": verdict, "uncertainty_m": 0.02}],
        "sight_lines": [line],
        "warning_devices": [{"protection": protection}],
        "assets": [{"kind": kind} for kind in kinds],
    }


@pytest.mark.parametrize(
    ("new", "road", "status"),
    [
        (_rows(), (0.01, 0.005), "unchanged"),
        (_rows("marginal"), (0.01, 0.005), "unchanged"),
        (_rows(), (0.04, 0.0), "worse"),
        (_rows(), (0.015, 0.06), "worse"),
        (_rows(), (-0.05, -0.06), "better"),
        (_rows(view=(80, "hedge")), (-0.05, -0.06), "worse"),
        (_rows(view=(80, "twig")), (0, 0), "unchanged"),
        (_rows(view=(240, "hedge")), (0, 0), "unchanged"),
        (_rows(view=(80, "unseen")), (0, 0), "unchanged"),
        (_rows(kinds=["gate"]), (0, 0), "worse"),
        (_rows(protection="passive", kinds=["crossbuck"] * 2), (0, 0), "worse"),
        (_rows(protection="not_observed", kinds=[]), (0, 0), "unchanged"),
        (_rows("unknown"), (0, 0), "not_surveyed"),
        (_rows("unknown"), (0.1, 0.1), "worse"),
    ],
)
def test_only_significant_and_observed_changes_count(new, road, status):
    assert judge(_rows(), new, RoadChange(*road), Offset())["status"] == status


def test_sight_lines_of_the_first_version_are_compared_only_with_their_like():
    old, also_old, new = _rows(), _rows(view=(80, "hedge")), _rows(view=(80, "hedge"))
    for rows in old, also_old:
        rows["sight_lines"][0]["uncertainty_m"] = None
    changes = [judge(old, later, RoadChange(0, 0), Offset()) for later in (also_old, new)]
    assert [change["sight_change_m"] for change in changes] == [-220, None]
