"""What movements and `route` cost, in processor time: python -m benchmarks.movements FOLDER

A short simulated line is inspected. Its crossings are then copied, with all their rows, until the
results hold 5,000.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import gis_gradecross as gradecross
from gis_gradecross.analysis.measure import check_surface
from gis_gradecross.results.tables import records
from gis_gradecross.safety.kept import KeptSurface
from gis_gradecross.safety.surface import Surface
from gis_gradecross.store.geopackage import write_results

CROSSINGS = 5000
APART_M = 1500.0
COLUMNS = 40
ON_THE_ROUTE = 20


def time_checks(results: gradecross.Results) -> None:
    """Every vehicle of the catalogue, the rules, any regrade, and all the rows."""
    settings = gradecross.Settings()
    for row in records(results["surfaces"]):
        times_s = []
        for _ in range(5):
            kept, start = KeptSurface.of(row), time.process_time()
            fields, layers, _ = check_surface(kept, Surface(kept.layout, 1.0), settings)
            times_s.append(time.process_time() - start)
        print(
            f"{len(kept.layout.branches)} branches, {len(layers['movements'])} movements, "
            f"{fields['verdict']}: {np.median(times_s):.3f} s; {len(row['surface']) / 1e3:.0f} kB"
        )


def copied(results: gradecross.Results, copies: int) -> gradecross.Results:
    def spread(frame: pd.DataFrame) -> pd.DataFrame:
        copy = np.arange(copies).repeat(len(frame))
        frame = frame.iloc[np.tile(np.arange(len(frame)), copies)].reset_index(drop=True)
        if "crossing_id" in frame:
            frame["crossing_id"] += "-" + pd.Series(copy).astype(str)
        if "geometry" in frame and len(frame):
            shapes, has_z = frame.geometry.to_numpy(), bool(frame.has_z.any())
            xyz, row = shapely.get_coordinates(shapes, include_z=has_z, return_index=True)
            xyz[:, :2] += APART_M * np.transpose(np.divmod(copy[row], COLUMNS))
            frame["geometry"] = shapely.set_coordinates(shapes.copy(), xyz)
        return frame

    layers = {name: spread(frame) for name, frame in results.layers.items() if name != "vehicles"}
    return results.with_layers(**layers)


def time_route(folder: Path, results: gradecross.Results) -> None:
    if not (folder / "large").exists():
        (folder / "large").mkdir()
        write_results(folder / "large", copied(results, -(-CROSSINGS // len(results.crossings))))
    way = shapely.get_coordinates(results["movements"].geometry.iloc[-1])
    places = np.concatenate([way + np.array([0, n * APART_M]) for n in range(ON_THE_ROUTE)])
    gpd.GeoSeries([shapely.LineString(places)], crs=results.crs).to_file(folder / "route.gpkg")
    command = [sys.executable, "-m", "gis_gradecross", "route", folder / "large"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    answer = subprocess.run([*command, folder / "route.gpkg"], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size_mb = (folder / "large" / "gradecross.gpkg").stat().st_size / 1e6
    print(f"route, with start-up, on {size_mb:.0f} MB: {used_s:.2f} s")
    print(answer.stdout.decode().splitlines()[1])


if __name__ == "__main__":
    work = Path(sys.argv[1])
    if not (work / "small").exists():
        kinds = ["crossing", "crossing", "tee", "four_way", "four_way"]
        gradecross.simulate_survey(work, view="airborne", length_m=800, spacing_m=140, kinds=kinds)
        gradecross.inspect(
            work / "scan.laz", track=work / "track.geojson", out=work / "small", jobs=1
        )
    small = gradecross.read_results(work / "small")
    time_checks(small)
    time_route(work, small)
