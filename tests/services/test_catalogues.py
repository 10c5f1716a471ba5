import json
from datetime import date

import numpy as np
import pytest
import shapely

from gis_gradecross import GradecrossWarning
from gis_gradecross.services.client import ServiceError
from gis_gradecross.services.fra import fetch_rail_network, fetch_rows
from gis_gradecross.services.stac import Catalogue
from gis_gradecross.services.usgs import Usgs
from tests.services.publishing import stac_item, write_usgs_index

HERE, FAR = shapely.box(-85, 38, -84.9, 38.1), shapely.box(10, 50, 11, 51)
AREAS = np.array([shapely.box(-84.96, 38.04, -84.95, 38.05)])


def test_every_page_of_each_us_service_is_read(server, client):
    server.rows = [{"crossingid": str(n), "statename": "OHIO" if n else "IOWA"} for n in range(6)]
    server.rail_lines = [
        shapely.LineString([(-85, 38.041 + n / 1000), (-84, 38.04)]) for n in range(5)
    ]
    server.tiles = [(f"{server.url}/Projects/KY_{2015 + n}/a.tif", HERE) for n in range(5)]
    write_usgs_index(server, [])
    assert fetch_rows(client, statename="OHIO") == server.rows[1:]
    assert list(fetch_rail_network(client, AREAS)) == server.rail_lines
    tiles = Usgs(client).terrain_models(AREAS[0].bounds)
    assert [tile.survey for tile in tiles] == [f"KY_{year}" for year in range(2019, 2014, -1)]


def test_a_terrain_tile_may_be_listed_twice(server, client):
    server.tiles = [(f"{server.url}/Projects/KY_2015/a.tif", HERE)] * 3
    write_usgs_index(server, [])
    assert len(Usgs(client).terrain_models(AREAS[0].bounds)) == 1


def test_a_service_that_repeats_a_page_does_not_hold_the_run(server, client):
    server.fault = lambda number, path: b'[{"crossingid": "1"}]'
    with pytest.raises(ServiceError, match="same page"):
        fetch_rows(client)


def test_surveys_are_ranked_by_when_they_were_flown(server, client):
    surveys = [("USGS_LPC_KY-North_2012_LAS_2021", HERE, ""), ("KY_B18", HERE, ""), ("X", FAR, "")]
    write_usgs_index(server, surveys)
    (server.folder / "WESM.csv").write_text("workunit,collect_end\nKY_North_2012,2019/03/04")
    found = Usgs(client).point_clouds(AREAS)
    assert [item.surveyed_on for item in found] == [date(2019, 3, 4), None]
    (server.folder / "WESM.csv").unlink()
    with pytest.warns(GradecrossWarning, match="year in its name"):
        assert Usgs(client).point_clouds(AREAS)[0].survey == "KY_B18"


def test_a_static_catalogue_is_read_only_where_it_is_near(server, client):
    def write(name, document):
        (server.folder / name).write_text(json.dumps(document))

    write("catalog.json", {"links": [{"rel": "child", "href": f"{n}.json"} for n in "ab"]})
    for name, area in ("a", HERE), ("b", FAR):
        about = {
            "title": f"Survey {name}",
            "license": "CC-BY-4.0",
            "providers": [{"name": "Mapping Agency", "roles": ["licensor"]}],
            "extent": {"spatial": {"bbox": [area.bounds]}},
            "links": [
                {"rel": "item", "href": f"{name}1.json"},
                {"rel": "child", "href": "catalog.json"},
            ],
        }
        write(f"{name}.json", about)
        assets = {"dsm": "top.tif", "hillshade-dtm": "shade.tif", "dtm": "ground.tif"}
        write(f"{name}1.json", stac_item(name, area, assets, datetime="2021-05-06T00:00:00Z"))
    (item,) = Catalogue(f"{server.url}/catalog.json", AREAS, client).items()
    assert (item.location, item.survey) == (f"{server.url}/ground.tif", "Survey a")
    assert (item.surveyed_on, item.credit) == (date(2021, 5, 6), "Mapping Agency, CC-BY-4.0")
    assert "b1.json" not in [path for path, *_ in server.sent]


def test_a_search_is_followed_to_its_last_page_or_fails(server, client):
    areas = [FAR, *[HERE] * 5]
    server.items = [stac_item(n, area, {"data": f"/{n}.copc.laz"}) for n, area in enumerate(areas)]
    (server.folder / "api").write_text(
        json.dumps({"links": [{"rel": "search", "href": "stac/search"}]})
    )
    for path in "api", "stac/search?collections=lidar":
        found = Catalogue(f"{server.url}/{path}", AREAS, client).items()
        assert [item.survey for item in found] == [1, 2, 3, 4, 5]
    second = server.asked + 2
    server.fault = lambda number, path: b'{"code": "ServerError"}' if number == second else None
    with pytest.raises(ServiceError, match="ServerError"):
        Catalogue(f"{server.url}/stac/search", AREAS, client).items()


def test_a_saved_page_of_a_search_is_followed_with_its_body(server, client, tmp_path):
    server.items = [stac_item(n, HERE, {"data": f"/{n}.copc.laz"}) for n in range(1, 6)]
    page = client.ask(f"{server.url}/stac/search", bytes, params={"bbox": "-85,38,-84,39"})
    (tmp_path / "saved.json").write_bytes(page)
    server.items.append(stac_item(6, FAR, {"data": "/6.copc.laz"}))
    found = Catalogue(str(tmp_path / "saved.json"), None, client).items()
    assert sorted(item.survey for item in found) == [1, 2, 3, 4, 5]


def test_recorded_replies_are_understood(server, client, shared_data):
    def replaying(name):
        content = (shared_data / "services" / name).read_bytes()
        server.fault = lambda number, path: None if path == "WESM.csv" else content

    write_usgs_index(server, [])
    replaying("tnm_products_two_tiles.json")
    tiles = Usgs(client).terrain_models(AREAS[0].bounds)
    assert {tile.survey for tile in tiles} == {"CA_Montecito_2018", "CA_SoCal_Wildfires_B4_2018"}
    replaying("ept_resources_trimmed.geojson")
    (survey,) = Usgs(client).point_clouds(np.array([shapely.box(-90.2, 41.3, -90.1, 41.4)]))
    assert survey.survey == "IL_HenryCo_2009"
    replaying("tnm_timeout_504.json")
    with pytest.raises(ServiceError, match="timed out"):
        Usgs(client).terrain_models(AREAS[0].bounds)
    for name, day in ("ept_stac_item_iowa", None), ("dem_item_mislabelled_feet", date(2015, 6, 7)):
        (item,) = Catalogue(str(shared_data / f"services/{name}.json"), None, client).items()
        assert item.surveyed_on == day
