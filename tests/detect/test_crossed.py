import numpy as np
import pytest

from gis_gradecross.detect.crossed import crossed_tracks


@pytest.mark.parametrize(("rails_odds", "possible_m"), [(5, []), (-2, [-4.3, 4.3])])
def test_where_rails_hardly_show_a_further_track_is_possible(rails_odds, possible_m):
    t = np.arange(-20, 20.1, 0.25)
    on_road, beside_road = (np.where(abs(t) < 0.3, odds, -12.0) for odds in (4, rails_odds))
    likely, possible = crossed_tracks(t, on_road, beside_road, t[:0])
    assert likely == pytest.approx([0], abs=0.1)
    assert possible == pytest.approx(possible_m, abs=0.1)
