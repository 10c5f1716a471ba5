"""Build the recogniser of railways, or measure it on real places that it has not seen.

    python -m benchmarks.recogniser [--data ../shared/data] [--out FILE.npz]

With `--out` it learns from simulation and from every real place, and writes the network. Without,
it learns twice, each time without half of the places, and prints how it does on those.
"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import numpy as np
import pandas as pd
import shapely

from gis_gradecross.core.classifiers import Network
from gis_gradecross.core.limits import MAP_ERROR_M
from gis_gradecross.core.packing import from_bytes, to_bytes
from gis_gradecross.core.settings import Settings
from gis_gradecross.detect.model import load_detector
from gis_gradecross.read.crs import WGS84, Overrides, convert, reproject, working_crs
from gis_gradecross.read.scans import open_scan
from gis_gradecross.read.tracks import read_lines
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.cells import Cells, ground_cells
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.track import recognition
from gis_gradecross.track.following import RUN_ON_M, corridor_of
from gis_gradecross.track.network import cut
from gis_gradecross.track.stretch import Stretch
from gis_gradecross.training.fitting import fit_network
from gis_gradecross.training.sets import TrainingSet
from gis_gradecross.training.strips import RealLand, real_examples, simulated_strip

SIMULATED_STRIPS = {"simulation": 1200, "dense simulation": 200}
REAL_STRIPS = {
    "rail/essen/dtm_south.tif": 240,
    "rail/essen/dtm_north.tif": 150,
    "rail/porirua/dtm.tif": 360,
    "rail/angoulins/scan.laz": 150,
    "rail/lamballe/scan.laz": 150,
    "rail/versailles/scan.laz": 45,
    "roads/a58_motorway_dtm_1m.tif": 300,
    "roads/georgetown_ky_usft.laz": 120,
    "roads/delft_ahn3.laz": 150,
    "roads/france_village_lidarhd.laz": 30,
}
HALVES = (
    ["porirua", "angoulins", "versailles", "a58", "france"],
    ["essen", "lamballe", "georgetown", "delft"],
)
OFFSETS_M = {"on the track": 0, "12 m off": 12, "22 m off": 22, "60 m off": 60}
NO_LINES = np.empty(0, object)
UNSTATED_CRS = {"delft_ahn3.laz": "EPSG:28992"}


def read_land(path: Path) -> RealLand:
    """All the ground of a scan, and the rails that follow the track file beside it."""
    scan = open_scan(str(path), Overrides.parse(UNSTATED_CRS.get(path.name), None))
    crs = working_crs(scan.frame.crs, *convert(scan.frame.crs, WGS84, *scan.bounds[:2])).to_wkt()
    keys: dict = {}
    for piece in scan.pieces(np.array([shapely.box(*scan.bounds)])):
        for points in scan.points(piece, crs):
            for name, part in pack(points).items():
                keys.setdefault(name, []).append(part)
    blocks = (Block.of(name, parts) for name, parts in sorted(keys.items()))
    cells = Cells.join([ground_cells(block, Settings(), scan.cell_m or 0) for block in blocks])
    cells = cells.take(cells.is_ground)
    if not (track := path.with_name("track.geojson")).exists():
        return RealLand(cells, ())
    rails = read_lines(track)
    bounds = cells.x.min(), cells.y.min(), cells.x.max(), cells.y.max()
    (line,) = shapely.clip_by_rect(reproject(rails.lines, rails.crs, crs), *bounds)
    frame = corridor_of(Stretch(line, 0, line.length), cells, load_detector().tracks).frame
    return RealLand(cells, (Frame(frame.vertices[round(RUN_ON_M) : -round(RUN_ON_M)]),))


def build(data: Path, without: list[str], cache: Path) -> Network:
    """Fit the network. The examples from each place are kept in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    sets = []
    for name, strips in (SIMULATED_STRIPS | REAL_STRIPS).items():
        if any(word in name for word in without):
            continue
        if not (path := cache / name.replace("/", "_")).exists():
            seeds = range(first := crc32(name.encode()), first + strips)
            if name in REAL_STRIPS:
                examples = real_examples(read_land(data / name), seeds)
            else:
                dense = "dense" in name
                examples = TrainingSet.join([simulated_strip(seed, dense=dense) for seed in seeds])
            path.write_bytes(to_bytes(examples))
        sets += [from_bytes(path.read_bytes())] * (2 if name.startswith("roads") else 1)
    return fit_network(TrainingSet.join(sets), 0, hidden=(80, 32), epochs=12, decay=0.02)


def surveyed_share(land: RealLand, line: shapely.LineString) -> tuple[float, float]:
    """The metres of a line along which a railway is recognised, and its length."""
    west, south, east, north = line.buffer(45).bounds
    x, y = land.cells.x, land.cells.y
    near = land.cells.take(np.flatnonzero((x > west) & (x < east) & (y > south) & (y < north)))
    railway = recognition.recognise(line, near)
    places = shapely.points(railway.places.real, railway.places.imag)
    is_right = railway.is_seen
    if shapely.dwithin(tracks := tracks_of(land), line, MAP_ERROR_M):
        is_right = is_right & shapely.dwithin(tracks, places, 8)
    return float(is_right[3:-3].mean() * line.length), line.length


def tracks_of(land: RealLand) -> shapely.MultiLineString:
    return shapely.MultiLineString([track.line(0, track.end_m) for track in land.tracks])


def lines_to_try(land: RealLand) -> Iterator[tuple[str, shapely.LineString]]:
    """Stretches on and beside the track; or, where there is none, from edge to edge."""
    for stretch in cut(tracks_of(land).geoms, driven=False, tracks=NO_LINES, roads=NO_LINES):
        for case, offset_m in OFFSETS_M.items():
            for side in (-1, 1) if offset_m else (0,):
                yield case, stretch.line.offset_curve(side * offset_m)
    x, y = land.cells.x, land.cells.y
    for ends in np.random.default_rng(0).uniform(y.min(), y.max(), (0 if land.tracks else 8, 2)):
        yield "no railway", shapely.LineString(np.c_[[x.min(), x.max()], ends])


def measure(data: Path, cache: Path) -> pd.DataFrame:
    """The share of each case's length that is recognised, by place."""
    rows = []
    for without in HALVES:
        network = build(data, without, cache)
        with patch.object(recognition, "recogniser", return_value=network):
            for name in (name for name in REAL_STRIPS if any(word in name for word in without)):
                land = read_land(data / name)
                rows += [
                    (name, case, *surveyed_share(land, line)) for case, line in lines_to_try(land)
                ]
    table = pd.DataFrame(rows, columns=["place", "case", "found_m", "length_m"])
    sums = table.groupby(["place", "case"], sort=False).sum()
    return (100 * sums["found_m"] / sums["length_m"]).unstack().round()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path, default=Path("build/recogniser"))
    given = parser.parse_args()
    if given.out:
        np.savez_compressed(given.out, **asdict(build(given.data, [], given.cache)))
    else:
        print(measure(given.data, given.cache).to_string(na_rep="-"))
