import pytest

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.settings import load_settings


def test_dimensions_make_a_custom_vehicle_beside_the_catalogue():
    settings = load_settings(wheelbase="38 FT", rear_overhang=3, rear_clearance="8in")
    vehicle = settings.deciding_vehicle
    assert (vehicle.name, len(settings.vehicles)) == ("custom", len(load_settings().vehicles) + 1)
    assert vehicle.wheelbase_m == pytest.approx(11.5824)
    lowest_m = {part: low.clearance_m for part, low in vehicle.chain[0].parts}
    assert lowest_m == pytest.approx({"wheelbase": 0.127, "rear": 0.2032})


def test_a_config_file_adds_and_changes_entries(tmp_path):
    config = tmp_path / "ours.toml"
    config.write_text(
        'vehicle = "float"\ngauge_m = 1.067\n'
        '[vehicles.float]\nwheelbase_m = 14\nclearance = "15cm"\n'
        '[vehicles.lowboy]\nclearance = "4in"\n'
        '[rules.ours]\nend = 10\nmax_height = "75mm"\n',
        "utf-8-sig",
    )
    settings = load_settings(config)
    lowboy = next(vehicle for vehicle in settings.vehicles if vehicle.name == "lowboy")
    assert (settings.deciding_vehicle.wheelbase_m, settings.gauge_m) == (14, 1.067)
    assert (lowboy.wheelbase_m, lowboy.clearance_m) == pytest.approx((11.5824, 0.1016))
    assert settings.rules[-1].max_height_m == 0.075


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clearance": "5"}, "write inches as 5in"),
        ({"wheelbase": "38"}, "write feet as 38ft"),
        ({"wheelbase": "-3"}, "Cannot read"),
        ({"rear_overhang": "3"}, "both a rear overhang and a rear clearance"),
        ({"vehicle": "tank"}, "lowboy"),
        ({"preset": "fast"}, "default or paper"),
        ({"gauge": "1435"}, "gauge_m"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(options, message):
    with pytest.raises(InputError, match=message):
        load_settings(**options)


@pytest.mark.parametrize(
    "text",
    [
        "guage_m = 1",
        "[vehicles.a]\nwheelbase = 9",
        "[[vehicles]]\nname = 'a'",
        "= 3",
        "canopy_m = 'x'",
    ],
)
def test_a_bad_config_file_is_refused(tmp_path, text):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError):
        load_settings(tmp_path / "bad.toml")


@pytest.mark.parametrize("typed", ["School bus", "school_bus", " SCHOOL-BUS "])
def test_a_vehicle_is_known_as_the_pages_spell_it(typed):
    assert load_settings(vehicle=typed).vehicle == "school-bus"
    assert load_settings(vehicle="Lowboy trailer").vehicle == "lowboy"
