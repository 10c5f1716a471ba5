import os
import shutil
import struct
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
import shapely
from pyproj import CRS, Geod, Transformer

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.units import FOOT_M, US_FOOT_M
from gis_gradecross.read import las
from gis_gradecross.read.crs import WGS84, convert, unit_m
from gis_gradecross.read.scans import find_scans
from gis_gradecross.terrain.points import Kind
from tests.read.files import (
    SOUTH,
    UTM,
    WEST,
    country,
    opened,
    own_crs,
    pieces,
    plain,
    read,
    with_uneven_chunks,
    write_las,
    write_tif,
)


@pytest.mark.parametrize(
    ("name", "horizontal_m", "vertical_m", "longitude", "latitude", "count"),
    [
        ("certainty3d_usft.las", US_FOOT_M, US_FOOT_M, -118.78, 34.67, 10126),
        ("compound_xy_m_z_usft.copc.laz", 1, US_FOOT_M, -117.27, 49.34, 1065),
        ("compound_xy_m_z_usft.las", 1, US_FOOT_M, -123.07, 44.05, 829),
        ("epsg_says_m_units_key_says_usft.las", US_FOOT_M, US_FOOT_M, -91.15, 32.98, 6280),
        ("geographic_4326.las", 111_320, 1, -94.68, 31.04, 5380),
        ("international_feet_autzen.laz", FOOT_M, FOOT_M, -123.07, 44.05, 110000),
        ("las10_pf0.las", 1, 1, -93.35, 41.58, 1),
        ("las11_many_vlrs.las", US_FOOT_M, US_FOOT_M, -79.42, 26.63, 1),
        ("las12_pf2.las", 1, 1, -93.35, 41.58, 1),
        ("las14_evlr.laz", US_FOOT_M, US_FOOT_M, -106.07, 35.99, 1000),
        ("pf10_waveform.laz", 1, 1, -47.85, -15.82, 10750),
        ("user_defined_geokeys_feet.las", FOOT_M, FOOT_M, -119.6, 44.08, 5327),
        ("usft_geokeys_vertical.las", US_FOOT_M, US_FOOT_M, -106.25, 35.0, 23875),
        ("usft_wkt_and_geokeys_noise.las", US_FOOT_M, US_FOOT_M, -97.06, 41.45, 25383),
        ("withheld_pf6.las", 1, 1, -66.46, 18.33, 105),
    ],
)
def test_real_files_come_out_in_the_right_place_and_units(
    shared_data, name, horizontal_m, vertical_m, longitude, latitude, count
):
    scan = opened(shared_data / "las" / name)
    assert unit_m(scan.frame.crs) == pytest.approx(horizontal_m, rel=1e-8)
    assert scan.frame.z_unit_m == pytest.approx(vertical_m, rel=1e-8)
    x, y = read(scan, "x"), read(scan, "y")
    assert len(x) == count
    corner = convert(own_crs(scan).to_wkt(), WGS84, x.min(), y.min())
    assert corner == pytest.approx((longitude, latitude), abs=0.011)


@pytest.mark.parametrize(
    "name", ["crs_unparseable.las", "extra_bytes.las", "las13_pf4.las", "no_crs.las"]
)
def test_a_crs_is_never_guessed(shared_data, name):
    with pytest.raises(InputError, match=f"{name}.*--crs"):
        opened(shared_data / "las" / name)


def test_old_laszip_is_refused_by_name_and_quietly(shared_data, capfd):
    with pytest.raises(InputError, match=r"old_laszip.*LASzip 1"):
        pieces(opened(shared_data / "las/old_laszip_1_2r0.laz", "EPSG:2992"))
    assert capfd.readouterr().err == ""


def test_only_the_copc_nodes_in_an_area_are_read(shared_data):
    scan = opened(shared_data / "las/compound_xy_m_z_usft.copc.laz")
    west, south = scan.bounds[:2]
    corner = shapely.box(west, south, west + 600, south + 900)
    batches = [b for piece in pieces(scan, corner) for b in scan.points(piece, scan.frame.crs)]
    assert sum(map(len, batches)) < 1065 / 2
    inside = shapely.contains_xy(corner, read(scan, "x"), read(scan, "y")).sum()
    assert sum(shapely.contains_xy(corner, b.x, b.y).sum() for b in batches) == inside > 0


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_pieces_hold_every_point_once(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(las, "PIECE_POINTS", 50_000)
    x, y, z = plain(120_000)
    scan = opened(write_las(tmp_path / f"a.{suffix}", x, y, z))
    sizes = [piece.points for piece in pieces(scan)]
    assert sizes[:5] == [50_000, *[12_500] * 4]
    np.testing.assert_allclose(read(scan, "x"), x, rtol=0, atol=0.00051)


def test_pieces_hold_every_point_once_where_chunks_differ_in_size(tmp_path, monkeypatch):
    monkeypatch.setattr(las, "PIECE_POINTS", 400)
    x, y, z = plain(1500)
    scan = opened(with_uneven_chunks(write_las(tmp_path / "a.laz", x, y, z), [70, 500, 1100]))
    assert len(pieces(scan)) > 4
    np.testing.assert_allclose(read(scan, "x"), x, rtol=0, atol=0.00051)


def test_noise_and_withheld_points_are_dropped_and_classes_kept(tmp_path):
    classes, withheld = [2, 7, 18, 6, 17, 2, 11], np.array([0, 0, 0, 0, 0, 1, 0], bool)
    path = write_las(tmp_path / "a.laz", *plain(7), classification=classes, withheld=withheld)
    assert read(opened(path), "kind").tolist() == [
        *(Kind.GROUND, Kind.OBJECT, Kind.UNKNOWN, Kind.DOUBTFUL)
    ]


@pytest.mark.parametrize(
    ("crs", "z_unit", "factor"),
    [
        ("EPSG:2284", None, US_FOOT_M),
        ("EPSG:2284+5703", None, 1),
        ("EPSG:32617+6360", None, US_FOOT_M),
        ("EPSG:2284", "m", 1),
        ("EPSG:3857", None, 1),
        ("EPSG:4326", "ft", FOOT_M),
    ],
)
def test_one_scene_is_the_same_in_every_crs_and_unit(tmp_path, crs, z_unit, factor):
    x, y, z = plain(500)
    moved = Transformer.from_crs(UTM, CRS(crs).to_2d(), always_xy=True).transform(x, y)
    scale = 1e-8 if crs == "EPSG:4326" else 0.001
    scan = opened(
        write_las(tmp_path / "a.las", *moved, z / factor, crs=crs, scale=scale), None, z_unit
    )
    np.testing.assert_allclose(read(scan, "z"), z, rtol=0, atol=0.001)
    np.testing.assert_allclose(read(scan, "x", UTM), x, rtol=0, atol=0.002)
    true_m = Geod(ellps="WGS84").line_length(*convert(UTM, WGS84, x, y))
    own_m = np.hypot(np.diff(read(scan, "x")), np.diff(read(scan, "y"))).sum()
    assert own_m == pytest.approx(true_m, rel=0.001)


def test_the_crs_option_outranks_the_file(tmp_path):
    scan = opened(write_las(tmp_path / "a.las", *plain(9)), "EPSG:32618+6360")
    assert (own_crs(scan).to_epsg(), scan.frame.z_unit_m) == (32618, pytest.approx(US_FOOT_M))


@pytest.mark.parametrize(
    ("seconds", "standard", "expected"),
    [
        (4.3e8, True, date(2025, 4, 29)),
        (300_000, False, None),
        (300_000, True, None),
        (1.43e9, True, None),
    ],
)
def test_the_survey_date_comes_from_standard_gps_time_only(tmp_path, seconds, standard, expected):
    scan = opened(
        write_las(tmp_path / "a.laz", *plain(9), gps_time=seconds, standard_time=standard)
    )
    assert scan.surveyed_on(pieces(scan)[0]) == expected


def patched(offset, layout, *values):
    return lambda data: (
        data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout) :]
    )


@pytest.mark.parametrize("suffix", ["las", "laz"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"<html>Not found</html>", "not a LAS"),
        (lambda data: data[:200], "cut short|truncated"),
        (lambda data: data[:-3000], "truncated"),
        (patched(247, "<Q", 0), "empty"),
        (patched(247, "<Q", 10**15), "truncated"),
        (patched(100, "<I", 4 * 10**9), "truncated"),
        (patched(179, "<d", 1e300), "impossible bounds"),
        (patched(155, "<d", 5e5), "outside the bounds"),
        (patched(179, "<d", np.nan), "impossible bounds"),
        (patched(147, "<d", 1.0), "too coarse"),
    ],
)
def test_a_damaged_cloud_is_refused_by_name(tmp_path, suffix, damage, cause):
    path = write_las(tmp_path / f"bad.{suffix}", *plain(2000))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"bad\.{suffix}: .*({cause})"):
        read(opened(path), "z")


def slope(rows=40, columns=300):
    return (100 + np.add.outer(np.arange(rows) * 0.013, np.arange(columns) * 0.007)).astype("f4")


def test_raster_cells_become_points_at_their_centres(tmp_path):
    values = slope()
    values[0, :2] = -1, np.nan
    scan = opened(write_tif(tmp_path / "a.tif", values, nodata=-1))
    x, y, z = (read(scan, axis) for axis in "xyz")
    assert (len(z), scan.cell_m) == (values.size - 2, 1)
    rows, columns = (SOUTH + 40 - y - 0.5).astype(int), (x - WEST - 0.5).astype(int)
    np.testing.assert_array_equal(z, values[rows, columns])


@pytest.mark.parametrize(
    ("store", "band"),
    [
        (lambda z: np.rint((z - 90) * 1000).astype("i2"), {"scales": 0.001, "offsets": 90.0}),
        (lambda z: z / FOOT_M, {"units": "ft"}),
        (lambda z: z / US_FOOT_M, {"units": "US survey foot"}),
        (lambda z: z / US_FOOT_M, {"crs": "EPSG:32617+6360"}),
    ],
)
def test_raster_heights_are_metres(tmp_path, store, band):
    z = read(opened(write_tif(tmp_path / "a.tif", store(slope()), **band)), "z")
    np.testing.assert_allclose(np.sort(z), np.sort(slope().ravel()), rtol=0, atol=5e-5)


def test_a_very_fine_raster_is_averaged(tmp_path):
    scan = opened(write_tif(tmp_path / "a.tif", slope(), cell=0.05))
    assert scan.cell_m == 0.25
    assert read(scan, "z")[0] == pytest.approx(slope()[:5, :5].mean())


@pytest.mark.parametrize(
    "values",
    [slope().astype("i2"), slope().round(), slope().round(1), (slope() / FOOT_M).round() * FOOT_M],
)
def test_heights_too_coarse_for_a_hump_are_refused(tmp_path, values):
    with pytest.raises(InputError, match="too coarse"):
        read(opened(write_tif(tmp_path / "a.tif", values)), "z")


def test_a_cloud_that_was_rounded_before_it_was_stored_is_refused(tmp_path):
    x, y, z = plain(5000)
    with pytest.raises(InputError, match="too coarse"):
        read(opened(write_las(tmp_path / "a.las", x, y, (z + (y - SOUTH) / 30).round(1))), "z")


def test_an_even_grade_is_not_taken_for_rounding(tmp_path):
    ramp = np.tile(100 + 0.06 * np.arange(50), (9, 1))
    assert len(read(opened(write_tif(tmp_path / "a.tif", ramp)), "z")) == ramp.size


def test_a_truncated_raster_is_refused_by_name(tmp_path):
    path = write_tif(tmp_path / "bad.tif", slope())
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"bad\.tif: cannot be read"):
        read(opened(path), "z")


def test_folders_are_searched_but_not_earlier_results(tmp_path):
    for name in (
        "a.LAZ",
        "deep/b.tif",
        "notes.txt",
        "._a.laz",
        "out/gradecross.gpkg",
        "out/height/c.tif",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = find_scans([tmp_path, tmp_path / "a.LAZ", tmp_path / "deep/*.tif"])
    assert found == [str(tmp_path / "a.LAZ"), str(tmp_path / "deep/b.tif")]


@pytest.mark.parametrize(("unit", "per_metre"), [("cm", 100), ("mm", 1000)])
def test_whole_centimetres_are_asked_about_and_can_be_stated(tmp_path, unit, per_metre):
    path = write_tif(tmp_path / "a.tif", np.rint(country() * per_metre).astype("i4"))
    everywhere = np.array([shapely.box(*opened(path).bounds)])
    with pytest.raises(InputError, match=r"whole numbers.*--z-unit cm"):
        opened(path).check_content(everywhere)
    opened(path, None, unit).check_content(everywhere)
    with pytest.raises(InputError, match=r"whole numbers.*--z-unit cm"):
        read(opened(path), "z")
    z = read(opened(path, None, unit), "z")
    np.testing.assert_allclose(np.sort(z), np.sort(country().ravel()), atol=1e-4)


def test_a_cloud_that_is_all_withheld_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(las, "PIECE_POINTS", 50)
    withheld = np.ones(100, bool)
    with pytest.raises(InputError, match=r"a\.las: all its points are marked as withheld"):
        read(opened(write_las(tmp_path / "a.las", *plain(100), withheld=withheld)), "z")
    withheld[-1] = False
    assert (
        len(read(opened(write_las(tmp_path / "a.las", *plain(100), withheld=withheld)), "z")) == 1
    )


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_bounds_of_zero_are_measured(tmp_path, suffix):
    x, y, z = plain(2000)
    path = write_las(tmp_path / f"a.{suffix}", x, y, z + 1500)
    bounds = opened(path).bounds
    path.write_bytes(patched(179, "<6d", *[0] * 6)(path.read_bytes()))
    assert opened(path).bounds == pytest.approx(bounds, abs=1e-6)
    assert len(read(opened(path), "z")) == 2000


@pytest.mark.parametrize(
    ("crs", "datum"),
    [
        (UTM, None),
        (f"{UTM}+6360", "North American Vertical Datum 1988"),
        (f"{UTM}+7968", "National Geodetic Vertical Datum 1929"),
    ],
)
def test_the_vertical_datum_is_named(tmp_path, crs, datum):
    cloud = write_las(tmp_path / "a.las", *plain(9), crs=crs)
    raster = write_tif(tmp_path / "a.tif", slope(), crs=crs)
    assert {opened(path).frame.vertical_datum for path in (cloud, raster)} == {datum}
    assert not opened(cloud).frame.z_given
    assert opened(cloud, None, "m").frame.z_given


@pytest.mark.parametrize(
    ("name", "driver"),
    [("a.asc", "AAIGrid"), ("a.img", "HFA"), ("a.xyz", "XYZ"), ("a.bil", "EHdr")],
)
def test_other_grids_read_like_a_geotiff_loose_or_zipped(tmp_path, name, driver):
    tif = write_tif(tmp_path / "a.tif", country(40, 60))
    (tmp_path / "loose").mkdir()
    rasterio.shutil.copy(tif, tmp_path / "loose" / name, driver=driver)
    (tmp_path / "loose/a.prj").write_text(CRS(UTM).to_wkt("WKT1_ESRI"))
    shutil.make_archive(tmp_path / "zipped/tiles", "zip", tmp_path, "loose")
    for folder in "loose", "zipped":
        passed_over = {}
        (found,) = find_scans([tmp_path / folder], passed_over)
        assert not passed_over
        for axis in "xyz":
            np.testing.assert_allclose(
                read(opened(found), axis), read(opened(tif), axis), atol=1e-4
            )


def test_a_zipped_cloud_is_read_in_place(tmp_path):
    cloud = write_las(tmp_path / "loose/a.laz", *plain(2000), gps_time=4.3e8)
    (found,) = find_scans([shutil.make_archive(tmp_path / "tiles", "zip", cloud.parent)])
    np.testing.assert_array_equal(read(opened(found), "z"), read(opened(cloud), "z"))


def test_a_damaged_archive_is_refused_by_name(tmp_path):
    (tmp_path / "tiles.zip").write_bytes(b"PK\3\4 cut short")
    with pytest.raises(InputError, match=r"tiles\.zip: the archive is damaged"):
        opened(*find_scans([tmp_path]))


@pytest.mark.skipif(os.name == "nt", reason="Making a link takes a privilege there")
def test_linked_folders_are_followed_and_the_rest_is_named(tmp_path):
    write_tif(tmp_path / "elsewhere/b.tif", slope())
    top = write_tif(tmp_path / "top/a.tif", slope()).parent
    for name, target in ("linked", "elsewhere"), ("loop", "top"), ("gone", "nowhere"):
        (top / name).symlink_to(tmp_path / target)
    for name in "a.tfw", "a.tif.aux.xml", "c.e57", "d.7z", ".e.tif":
        (top / name).touch()
    passed_over = {}
    assert set(find_scans([top], passed_over)) == {str(top / "a.tif"), str(top / "linked/b.tif")}
    assert {Path(name).name: reason.code for name, reason in passed_over.items()} == {
        "c.e57": "not_a_scan",
        "d.7z": "packed_file",
        ".e.tif": "hidden_file",
        "gone": "broken_link",
    }
    assert find_scans(top.glob("a.*")) == [str(top / "a.tif")]
