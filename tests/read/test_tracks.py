import json
import os
import shutil

import geopandas as gpd
import numpy as np
import pytest
import shapely
from shapely import LineString, MultiLineString, Point

from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.read.tracks import ROADS, read_lines
from gis_gradecross.read.vectors import as_file

LINE = LineString([(600000.5, 4200000.25), (600010.5, 4200001.25), (600020.5, 4200003.25)])


@pytest.mark.parametrize(
    "text",
    [
        "time,x,y,z\n1,600000.5,4200000.25,9\n2,600010.5,4200001.25,9\n3,600020.5,4200003.25,9\n",
        "Run 4\n\nY;X;GPS Time\n4200003,25;600020,5;3\n4200000,25;600000,5;1\n;;\n"
        "4200001,25;600010,5;2\n0;0;4\n",
        "t Easting[m] Northing[m]\n1 600000.5 4200000.25\n2 600010.5 4200001.25\n"
        "3 600020.5 4200003.25\n",
    ],
)
def test_a_trajectory_is_read_in_order_of_time(tmp_path, text):
    (path := tmp_path / "track.csv").write_text(text)
    track = read_lines(path)
    assert (list(track.lines), track.crs, track.driven) == ([LINE], None, True)


def test_x_and_y_may_be_degrees(tmp_path):
    (path := tmp_path / "track.csv").write_text("time,x,y\n1,-80,38\n2,-80.001,38\n")
    assert read_lines(path).crs == "EPSG:4326"


def test_an_sbet_is_a_trajectory_in_degrees(tmp_path):
    records = np.zeros((2, 17))
    records[:, 1:3] = np.radians([[38, -80], [38.001, -80]])
    records.tofile(tmp_path / "sbet.out")
    track = read_lines(tmp_path / "sbet.out")
    np.testing.assert_allclose(shapely.get_coordinates(track.lines), [[-80, 38], [-80, 38.001]])


def test_the_rail_layer_is_found_and_only_its_live_lines_are_read(tmp_path):
    path, other = tmp_path / "map.gpkg", LineString([(0, 0), (9, 9)])
    gpd.GeoSeries([other], crs=32617).to_file(path, layer="rivers")
    shapes = [MultiLineString([shapely.force_3d(LINE)]), other, None, Point(1, 1)]
    tags = {"railway": ["rail", "abandoned", "rail", "rail"]}
    gpd.GeoDataFrame(tags, geometry=shapes, crs=32617).to_file(path, layer="railways")
    with pytest.warns(GradecrossWarning, match="1 of its features"):
        assert list(read_lines(path).lines) == [LINE]


def test_openstreetmap_gives_its_railways(shared_data):
    track = read_lines(shared_data / "inventories/de_osm_rail_erfurt_halle.osm.pbf")
    assert len(track.lines) > 100


def test_projected_coordinates_in_geojson_are_not_taken_for_degrees(tmp_path):
    (path := tmp_path / "track.geojson").write_text(shapely.to_geojson(LINE))
    assert read_lines(path).crs is None


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.geojson", "", "not a vector file"),
        ("t.geojson", shapely.to_geojson(Point(1, 2)), "no valid lines"),
        ("t.csv", "a,b\n1,2\n", "time,x,y,z"),
        ("t.csv", "time,x,y\n1,5,5\n2,5,5\n", "fewer than two"),
        ("t.out", "x" * 500, "not an SBET"),
    ],
)
def test_an_unusable_track_is_refused_by_name(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_lines(tmp_path / name)


NODES = {5_000_000_003: (4.1, 51.1), 26: (4.2, 51.2), 1_300_000_002: (4.3, 51.4)}
RAIL = '<tag k="railway" v="rail"/>'
PLACED = [{"lon": lon, "lat": lat} for lon, lat in NODES.values()]


def as_json(*elements, **more):
    return json.dumps({"version": 0.6, "elements": elements} | more)


def as_xml(way, rest=""):
    return f'<?xml version="1.0"?><osm version="0.6"><way id="1">{way}{RAIL}</way>{rest}</osm>'


@pytest.mark.parametrize(
    "text",
    [
        as_xml(
            "".join(f'<nd ref="{name}"/>' for name in [*NODES, 404]),
            "".join(f'<node id="{name}" lon="{x}" lat="{y}"/>' for name, (x, y) in NODES.items()),
        ),
        as_xml("".join(f'<nd ref="1" lon="{x}" lat="{y}"/>' for x, y in NODES.values())),
        as_json({"type": "way", "id": 1, "geometry": PLACED, "tags": {"railway": "rail"}}),
        as_json(
            {"type": "way", "id": 1, "nodes": [*NODES], "tags": {"railway": "rail"}},
            {"type": "way", "id": 2, "nodes": [*NODES][:2], "tags": {"railway": "razed"}},
            *({"type": "node", "id": name} | at for name, at in zip(NODES, PLACED, strict=True)),
        ),
    ],
)
def test_every_overpass_export_gives_the_same_line(tmp_path, text):
    (tmp_path / "interpreter").write_text(text)
    assert list(read_lines(tmp_path / "interpreter").lines) == [LineString(NODES.values())]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_xml('<nd ref="1"/><nd ref="2"/>'), "out geom"),
        (as_xml("")[:-9], "cut short"),
        (as_json(remark="runtime error: Query timed out"), "cut short"),
    ],
)
def test_an_incomplete_overpass_export_is_refused(tmp_path, text, cause):
    (tmp_path / "export.osm").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_lines(tmp_path / "export.osm")


def test_shapefiles_deep_in_a_zip_at_an_awkward_path_with_their_names(tmp_path):
    other = LineString([(0, 0), (9, 9)])
    (tmp_path / "all/data").mkdir(parents=True)
    gpd.GeoSeries([LINE], crs=32617).to_file(tmp_path / "all/data/rail.shp")
    names = {"FULLNAME": ["Main St", None], "ref": ["US 60", None]}
    shapes = [MultiLineString([other, LINE]), other]
    gpd.GeoDataFrame(names, geometry=shapes, crs=32617).to_file(tmp_path / "all/data/roads.shp")
    archive = shutil.make_archive(tmp_path / "Urgent!/a;b", "zip", tmp_path / "all")
    assert list(read_lines(archive).lines) == [LINE]
    assert list(read_lines(archive, ROADS).names) == ["Main St;US 60", "Main St;US 60", None]


@pytest.mark.parametrize("folder", ["Urgent!", "a;b", "what#" if os.name == "nt" else "what?#"])
def test_a_frame_is_read_as_a_file_is_wherever_it_is_kept(tmp_path, folder):
    frame = gpd.GeoDataFrame({"fid": ["x"], "nodes": [[1, 2]]}, geometry=[LINE], crs=32617)
    for given in frame, frame.geometry, frame.set_index("fid"):
        path = as_file(given, tmp_path / folder, "track")
        assert list(read_lines(path).lines) == [LINE]
        assert path == as_file(given.copy(), tmp_path / folder, "track")
    assert as_file(frame.to_crs(4326), tmp_path / folder, "track") != as_file(
        frame, tmp_path / folder, "track"
    )


@pytest.mark.parametrize(
    "rows",
    [
        [("2025-01-01T00:00:02Z", 2), ("2025-01-01T00:00:00Z", 0), ("2025-01-01 00:00:01.5Z", 1)],
        [(604_799, 0), (0, 1), (1, 2)],  # Through Saturday night.
        [(3, 2), (1, 0), ("n/a", 1)],
        [("noon", 0), ("later", 1), ("dusk", 2)],
    ],
)
def test_a_trajectory_follows_its_clock_of_any_kind(tmp_path, rows):
    text = "".join("{},{},{}\n".format(time, *LINE.coords[n]) for time, n in rows)
    (path := tmp_path / "track.csv").write_text(f"time,x,y\n{text}")
    assert list(read_lines(path).lines) == [LINE]


def test_a_centreline_names_the_vertex_that_it_lacks(tmp_path):
    (path := tmp_path / "track.csv").write_text("x,y\n600000,4200000\n#REF!,1\n600020,4200000\n")
    with pytest.warns(GradecrossWarning, match="no position, from row 3"):
        assert read_lines(path).lines[0].length == 20


@pytest.mark.parametrize("text", ['<osm><node id="1" lat="x" lon="1"/></osm>', '{"elements": [1]}'])
def test_a_spoilt_export_is_refused_by_name(tmp_path, text):
    (tmp_path / "export").write_text(text)
    with pytest.raises(InputError, match="export: damaged"):
        read_lines(tmp_path / "export")
