"""Screen the real lines from a misplaced list: with a shifted track file, and with none.

    python -m benchmarks.screen_lines DATA WORK [--seeds 3] [--land SCAN ...]

DATA holds a folder for each line, with its scans, `track.geojson` and `labels.geojson`. The scans
of `--land` have no railway.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import laspy
import numpy as np
import pandas as pd
import rasterio
import shapely

from gis_gradecross import screen

ENTRY_OFF_M = 40.0
TRACK_OFF_M = 12.0
FIELD_M = 120.0
AWAY_M = 90.0
RIGHT_PLACE_M = 10.0
RANDOM_ENTRIES = 25
CROSSING = "at a crossing"

Entries = dict[str, np.ndarray]
"""Points, by the kind of place."""


def scanned_places(scans: list[Path], random: np.random.Generator) -> gpd.GeoSeries:
    """Places at random among all that have a height: in fields, in towns and on roads."""
    found = []
    for scan in scans:
        if scan.suffix == ".tif":
            with rasterio.open(scan) as raster:
                cells = random.choice(np.argwhere(raster.read_masks(1)), 2000)
                xy, crs = raster.xy(*cells.T), raster.crs
        else:
            las = laspy.read(scan)
            xy, crs = random.choice(las.xyz, 2000)[:, :2].T, las.header.parse_crs()
        found.append(gpd.GeoSeries.from_xy(*xy, crs=crs).to_crs(4326))
    return pd.concat(found).sample(frac=1, random_state=random)


def outcomes(
    scans: list[Path], entries: Entries, crs: object, track: gpd.GeoSeries | None, out: Path
) -> Iterator[tuple[str, str, shapely.Point | None]]:
    """For each entry: its kind, its outcome, and the crossing that it was given."""
    listed = gpd.GeoDataFrame(geometry=np.concatenate(list(entries.values())), crs=crs)
    results = screen(scans, inventory=listed, track=track, out=out, overwrite=True, jobs=1)
    found = results.crossings.to_crs(crs).set_index("crossing_id").geometry
    kinds = [kind for kind, points in entries.items() for _ in points]
    for kind, row in zip(kinds, results["screening"].itertuples(), strict=True):
        yield kind, row.outcome, found[row.crossing_id] if row.outcome == "measured" else None


def line_outcomes(
    folder: Path, work: Path, seed: int, with_track: bool
) -> Iterator[tuple[str, str]]:
    """Of a line's crossings, of an entry in a field beside each, and of some at random."""
    track = gpd.read_file(folder / "track.geojson").geometry
    crs, random = track.estimate_utm_crs(), np.random.default_rng(seed)
    track, labels = track.to_crs(crs), gpd.read_file(folder / "labels.geojson").to_crs(crs)
    true = labels.query("kind == 'crossing'").geometry.to_numpy()
    rails = shapely.line_merge(track.union_all())
    chords = (shapely.get_coordinates(rails & p.buffer(20))[[0, -1]] for p in true)
    along = np.array([np.diff(chord @ [1, 1j])[0] for chord in chords], complex)
    aside = 1j * np.sign(along) * random.choice([-1, 1])
    at = shapely.get_coordinates(true) @ [1, 1j]
    off = (
        ENTRY_OFF_M * np.sqrt(random.random(len(at))) * np.exp(2j * np.pi * random.random(len(at)))
    )
    entries = {
        kind: shapely.points(places.real, places.imag)
        for kind, places in [(CROSSING, at + off), ("in a field", at + FIELD_M * aside)]
    }
    scans = [*sorted(folder.glob("dtm*.tif")), *folder.glob("*.laz")]
    places = scanned_places(scans, random).to_crs(crs)
    away_m = places.distance(rails)
    is_plain = (away_m < ENTRY_OFF_M) & ~(places.distance(labels.union_all()) < FIELD_M)
    entries["by plain track"] = places[is_plain].to_numpy()[: RANDOM_ENTRIES // 5]
    if not with_track:
        entries["away from the line"] = places[away_m > AWAY_M].to_numpy()[:RANDOM_ENTRIES]
    shift = TRACK_OFF_M * (aside[0] if len(aside) else 1 + 0j)
    given = track.translate(shift.real, shift.imag) if with_track else None
    if not any(map(len, entries.values())):
        return
    for number, (kind, outcome, found) in enumerate(
        outcomes(scans, entries, crs, given, work / folder.name)
    ):
        is_wrong = kind == CROSSING and found and found.distance(true[number]) > RIGHT_PLACE_M
        yield kind, "measured in the wrong place" if is_wrong else outcome


def land_outcomes(scan: Path, work: Path, seed: int) -> Iterator[tuple[str, str]]:
    """Of entries at random in a scan without a railway."""
    places = scanned_places([scan], np.random.default_rng(seed)).to_numpy()[: RANDOM_ENTRIES // 5]
    for kind, outcome, _ in outcomes([scan], {"on other land": places}, 4326, None, work / "land"):
        yield kind, outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a scratch folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--land", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for title, with_track in (f"Track {TRACK_OFF_M:g} m off", True), ("No track", False):
        counts: dict[str, Counter] = defaultdict(Counter)
        for seed in range(options.seeds):
            lines, land = sorted(options.data.iterdir()), [] if with_track else options.land
            runs = [line_outcomes(line, options.work, seed, with_track) for line in lines]
            runs += [land_outcomes(scan, options.work, seed) for scan in land]
            for kind, outcome in (each for run in runs for each in run):
                counts[kind][outcome] += 1
        for kind, own in counts.items():
            tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(own.items()))
            print(f"{title}, {kind}: {tally}", flush=True)


if __name__ == "__main__":
    main()
