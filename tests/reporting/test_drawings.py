import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.sample_results import sample_results
from gis_gradecross.core.measures import UNITS
from gis_gradecross.reporting import relief
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.reporting.side_view import WIDE_PX, draw_side_views
from gis_gradecross.reporting.triangles import triangles_figure
from gis_gradecross.store.geopackage import read_results
from gis_gradecross.store.styles import raster_bands


def points(svg, kind):
    paths = ElementTree.fromstring(svg).findall(f".//*[@class='{kind}']")
    return [np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", p.get("d")), float) for p in paths]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.webp)).convert("RGBA"))


def side_view(crossing):
    return draw_side_views(crossing, [crossing.deciding], UNITS["metric"], WIDE_PX)[
        crossing.deciding.vehicle
    ]


@given(clearance_m=st.floats(0.05, 0.5), heading=st.sampled_from([1, -1]))
def test_the_drawn_vehicle_cuts_the_road_by_what_it_lacks(clearance_m, heading):
    crossing = Survey(sample_results(2)).crossings[0]
    vehicle, pose = crossing.survey.vehicles["low-clearance"], crossing.deciding.clearance
    vehicle["clearance_m"] = clearance_m
    pose["front_axle_m"] *= heading
    pose["rear_axle_m"] *= heading
    svg = side_view(crossing)
    (body,), (road,) = points(svg, "body"), points(svg, "road")
    px_per_m = np.ptp(road[:, 1]) / 1.5  # The road falls 5% for 30 m.
    depth_m = (body[:2, 1].mean() - road[:, 1].min()) / px_per_m
    assert depth_m == pytest.approx(pose["needed_m"] - clearance_m, abs=0.006)


@pytest.mark.parametrize("heading", [1, -1])
def test_a_tail_is_drawn_behind_the_rear_axle(heading):
    results = sample_results(1)
    (crossing,) = Survey(
        results.with_layers(crossings=results.crossings.assign(vehicle="school-bus"))
    ).crossings
    crossing.deciding.clearance["front_axle_m"] *= heading
    crossing.deciding.clearance["rear_axle_m"] *= heading
    tail, rear, _, front = points(side_view(crossing), "body")[0][:4, 0]
    assert np.sign(front - rear) == heading
    assert (rear - tail) / (front - rear) == pytest.approx(13 / 23, abs=0.02)


def test_a_long_regrade_stays_on_the_drawing():
    crossing = Survey(sample_results(2)).crossings[0]
    crossing.rows("regrades")[0].update(
        start_station_m=-90, geometry=shapely.LineString([(0, 0, 7), (0, 89, 10)])
    )
    fill = points(side_view(crossing), "regrades")[0]
    assert len(fill) == 2 and (fill > 0).all() and (fill < (WIDE_PX, 170)).all()


def test_relief_is_lit_from_the_north_west_and_clear_where_there_is_no_data():
    rows, columns = np.mgrid[:21, :21]
    hill = -0.2 * np.hypot(rows - 10, columns - 10)
    hill[0, 20] = np.nan
    grey, alpha = relief.shade(hill, 1.0).transpose(2, 0, 1)
    assert grey[5, 5] > relief.FLAT_GREY > grey[15, 15]
    assert np.argwhere(alpha == 0).tolist() == [[0, 20]]


def test_corridor_tiles_cover_the_track_and_shrink_to_their_budget(folder, monkeypatch):
    track = Survey(read_results(folder)).track(surveyed=True).geometry.to_numpy()
    for budget in (1e6, 2e4):
        monkeypatch.setattr(relief, "CORRIDOR_PIXELS", budget)
        tiles = relief.corridor_relief(folder / "height/corridor.vrt", track)
        covered = shapely.union_all([shapely.box(t.west, t.south, t.east, t.north) for t in tiles])
        assert covered.buffer(5).contains(track).all()
        assert sum(pixels(tile)[..., 0].size for tile in tiles) < 1.3 * budget


def test_contact_takes_the_colours_of_its_style_and_is_clear_off_the_road(folder):
    drawn, bands = (
        pixels(relief.contact_picture(folder / "contact/X1.tif")),
        raster_bands("contact"),
    )
    assert "#" + bytes(drawn[60, 60]).hex() == bands[-1].colour
    assert "#" + bytes(drawn[0, 60]).hex() == bands[0].colour
    assert drawn[60, 0, 3] == 0


def test_a_status_that_someone_typed_is_no_markup_in_the_triangles():
    results, status = sample_results(1), '"/><script/><path class="'
    x, y = results.crossings.geometry[0].coords[0]
    view = {"crossing_id": "X0", "approach": "south", "looking": "left", "available_m": 50}
    view |= {"status": status, "geometry": shapely.LineString([(x, y - 9), (x - 50, y)])}
    views = [view | {"case": case} for case in ("approach", "stopped")]
    (crossing,) = Survey(results.with_layers(sight_lines=views)).crossings
    drawn = ElementTree.fromstring(triangles_figure(crossing, UNITS["metric"]).svg)
    assert f"view_{status}" in {each.get("class") for each in drawn.iter()}
