import pytest
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.read.routes import read_route


def leg(coordinates):
    line = f"<LineString><coordinates>{coordinates}</coordinates></LineString>"
    return f"<Folder><Placemark>{line}</Placemark></Folder>"


def test_a_route_with_a_spoilt_leg_is_not_judged_on_the_rest(tmp_path):
    path = tmp_path / "haul.kml"
    kml = '<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{}</Document></kml>'
    path.write_text(kml.format(leg("-81,37 -81,37.01") + leg("-81,37.01 -81,37.02")))
    assert len(read_route(path, CRS(32617))) == 3
    path.write_text(kml.format(leg("-81,37 -81,37.01") + leg("-81,37.02")))
    with pytest.raises(InputError, match="part of the route may be missing"):
        read_route(path, CRS(32617))
