import shapely

from gis_gradecross.sight.layout import route_at


def test_a_route_goes_on_where_the_next_stretch_follows_the_other_track():
    lines = [[(0, 0), (600, 0)], [(1200, 4), (600, 4)], [(-500, -4), (0, -4)], [(0, 40), (600, 40)]]
    route = route_at(shapely.Point(500, 2), shapely.STRtree(shapely.linestrings(lines)))
    assert route.bounds == (-500, 0, 1200, 0)
