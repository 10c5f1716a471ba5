"""The simulated inputs of `speed.py`. Each is made once, and gives its scans and its track."""

import shutil
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import geopandas as gpd
import laspy
import numpy as np
import pandas as pd
import rasterio
import shapely
from pyproj import CRS
from rasterio.windows import Window

from gis_gradecross.commands.simulate import SPEED_M_PER_S, START_GPS_TIME_S, simulate_survey
from gis_gradecross.core.types import Array
from gis_gradecross.simulation.roadside import Roadside, RoadsideSurvey, with_roadside
from gis_gradecross.simulation.scene import EPSG, random_scene
from gis_gradecross.simulation.sensors import SWATH_M, Sensor
from gis_gradecross.terrain.points import Kind, Points

COPIES = 10
COPY_APART_M = 12_000
TILE_M = 1000
TILE_DENSITY_PER_M2 = 8
_CHUNKS_PER_FILE = 9
_FLIGHT_STRIP_M = 500

Inputs = tuple[Path, Path]


def dense_line(work: Path) -> Inputs:
    """6 km from a rail vehicle in one file, with its trajectory, and a site every 400 m."""
    folder = work / "dense"
    if not (folder / "track.csv").exists():
        kinds = ["crossing", "crossing", "platform"]
        scene = with_roadside(random_scene(1, 6000, spacing_m=400, kinds=kinds))
        survey = RoadsideSurvey(scene, Sensor.typical("mobile", 560))
        _write_cloud(folder / "scan.laz", survey.chunks(), 6)
        s = np.arange(0, scene.line.length_m, 0.5)
        x, y = scene.line.frame.xy(s, 0.0)
        driven = pd.DataFrame({"time": START_GPS_TIME_S + s / SPEED_M_PER_S, "x": x, "y": y})
        driven.to_csv(folder / "track.csv", index=False, float_format="%.3f")
    return folder, folder / "track.csv"


def other_line(work: Path) -> Inputs:
    """Never tuned to: 4 km of double track with winding roads, and a mapped line.

    It comes in four files with colour, in the order of a profile scanner.
    """
    folder = work / "other"
    if not (folder / "track.gpkg").exists():
        scene = with_roadside(random_scene(77, 4000, spacing_m=250, tracks=2), winding=True)
        survey = RoadsideSurvey(scene, Sensor.typical("mobile", 750))
        chunks = (_in_profiles(scene, *chunk) for chunk in survey.chunks())
        for number in range(4):
            _write_cloud(folder / f"{number}.laz", islice(chunks, _CHUNKS_PER_FILE), 7)
        _write_track(folder, scene)
    return folder, folder / "track.gpkg"


def _in_profiles(scene: Roadside, s: Array, points: Points) -> tuple[Array, Points]:
    t = scene.line.frame.locate(points.x, points.y)[1]
    order = np.argsort(np.floor(s / 0.05) * 1000 + t)
    return s, points.take(order)


def airborne_tiles(work: Path) -> Inputs:
    """The whole 1 km² tiles that 5 km of line touch, classified, with a site every 500 m."""
    folder = work / "tiles"
    if not (folder / "track.gpkg").exists():
        scene = with_roadside(random_scene(3, 5000, spacing_m=500))
        sensor = replace(Sensor.typical("airborne", TILE_DENSITY_PER_M2), has_classes=True)
        line = _joined(points for _, points in RoadsideSurvey(scene, sensor).chunks())
        homes = np.c_[line.x, line.y] // TILE_M * TILE_M
        for west, south in np.unique(homes, axis=0):
            own = line.take((homes == (west, south)).all(axis=1))
            tile = _joined([own, _countryside(scene, west, south)])
            _write_cloud(folder / f"{west:.0f}_{south:.0f}.laz", _as_flown(tile), 6)
        _write_track(folder, scene)
    return folder, folder / "track.gpkg"


def _countryside(scene: Roadside, west: float, south: float) -> Points:
    """Fields and woods, wherever the simulated line does not reach."""
    rng, line = np.random.default_rng([int(west), int(south)]), scene.line
    x, y = rng.uniform(0, TILE_M, (2, TILE_DENSITY_PER_M2 * TILE_M**2)) + np.c_[[west, south]]
    swath = scene.centreline().buffer(SWATH_M, cap_style="flat")
    shapely.prepare(swath)
    outside = ~shapely.contains_xy(swath, x, y)
    x, y = x[outside], y[outside]
    z = line.level_m(line.frame.locate(x, y)[0]) + line.noise(x / 60, y / 60) / 3
    is_tree = (line.noise(x / 150, y / 150) > 0.5) & (rng.random(len(x)) < 0.6)
    z += rng.normal(0, 0.04, len(x)) + is_tree * rng.uniform(4, 20, len(x))
    kind = np.where(is_tree, Kind.UNKNOWN, Kind.GROUND).astype(np.uint8)
    return Points(x, y, z, rng.integers(70, 220, len(x), np.uint16), kind, np.zeros(len(x), "u2"))


def _as_flown(tile: Points) -> Iterator[tuple[Array, Points]]:
    """In strips from south to north, each swept from side to side."""
    for strip in np.unique(tile.x // _FLIGHT_STRIP_M):
        points = tile.take(tile.x // _FLIGHT_STRIP_M == strip)
        swept_m = np.floor(points.y % TILE_M * 3) * _FLIGHT_STRIP_M + points.x % _FLIGHT_STRIP_M
        order = np.argsort(swept_m)
        yield strip % 2 * TILE_M + swept_m[order] / (3 * _FLIGHT_STRIP_M), points.take(order)


def _joined(parts: Iterable[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _write_cloud(path: Path, chunks: Iterable[tuple[Array, Points]], point_format: int) -> None:
    """With noise in all 16 bits of the intensity, which is slow to decompress."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng, header = np.random.default_rng(0), laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = np.full(3, 0.001), np.array([600_000.0, 4_150_000.0, 0.0])
    header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    header.add_crs(CRS(EPSG))
    with laspy.open(path, "w", header=header) as writer:
        for s, points in chunks:
            record = laspy.ScaleAwarePointRecord.zeros(len(points), header=header)
            record.x, record.y, record.z = points.x, points.y, points.z
            record.intensity = np.minimum((points.intensity + rng.random(len(s))) * 128, 65535)
            record.point_source_id = points.strip
            record.classification = np.where(points.kind == Kind.GROUND, 2, 1)
            record.gps_time = START_GPS_TIME_S + s / SPEED_M_PER_S
            record.return_number[:] = record.number_of_returns[:] = 1
            for colour in {"red", "green", "blue"} & {*header.point_format.dimension_names}:
                record[colour] = record.intensity & 0xFF00
            writer.write_points(record)


def _write_track(folder: Path, scene: Roadside) -> None:
    gpd.GeoSeries([scene.centreline(2.5)], crs=EPSG).to_crs(4326).to_file(folder / "track.gpkg")


def long_line(work: Path) -> Inputs:
    """Ten copies of the dense line, side by side."""
    (scans, track), folder = dense_line(work), work / "long"
    if not (folder / "track.csv").exists():
        folder.mkdir(exist_ok=True)
        driven, runs = pd.read_csv(track), []
        for copy in range(COPIES):
            east_m = copy * COPY_APART_M
            _shift_east(shutil.copyfile(scans / "scan.laz", folder / f"{copy}.laz"), east_m)
            runs.append(driven.assign(x=driven.x + east_m, time=driven.time + copy * 1e3))
        pd.concat(runs).to_csv(folder / "track.csv", index=False)
    return folder, folder / "track.csv"


def _shift_east(path: Path, distance_m: float) -> None:
    with path.open("r+b") as file:
        for place in 155, 179, 187:  # The offset, maximum and minimum of x in a LAS header.
            file.seek(place)
            (value,) = struct.unpack("<d", file.read(8))
            file.seek(place)
            file.write(struct.pack("<d", value + distance_m))


def terrain_tiles(work: Path) -> Inputs:
    """Ten copies of 10 km of line, with a site every 500 m, as 1 m tiles of 1 km²."""
    folder = work / "terrain"
    if not (folder / "track.gpkg").exists():
        files = simulate_survey(
            work / "terrain-line", view="terrain", length_m=10_000, spacing_m=500
        )
        folder.mkdir(exist_ok=True)
        with rasterio.open(files.scan) as whole:
            line = gpd.read_file(files.track).to_crs(whole.crs).geometry
            for column in range(0, whole.width, TILE_M):
                for row in range(0, whole.height, TILE_M):
                    _write_copies(whole, Window(column, row, TILE_M, TILE_M), folder)
        lines = [line.translate(copy * COPY_APART_M) for copy in range(COPIES)]
        pd.concat(lines, ignore_index=True).to_file(folder / "track.gpkg")
    return folder, folder / "track.gpkg"


def _write_copies(whole: rasterio.DatasetReader, window: Window, folder: Path) -> None:
    heights = whole.read(1, window=window)
    if (heights == whole.nodata).all():
        return
    for copy in range(COPIES):
        place = rasterio.Affine.translation(copy * COPY_APART_M, 0) @ whole.window_transform(window)
        profile = {**whole.profile, "height": len(heights), "width": heights.shape[1]}
        path = folder / f"{copy}_{window.col_off}_{window.row_off}.tif"
        with rasterio.open(path, "w", **profile | {"transform": place}) as tile:
            tile.write(heights, 1)
