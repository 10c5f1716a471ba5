"""How well `inspect` maps and judges junctions, kerbs, medians and paved track, at 3 points/m².

    python -m benchmarks.layouts [--sites 6] [--seed 8000] [--data ../shared/data]

Flush and street track are given a list of their crossings, 6 m off. Each outside cloud is also
split at random into halves, whose figures are compared.
"""

import argparse
import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import laspy
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import gis_gradecross as gradecross
from benchmarks.accuracy import CLEARANCE_M, paired, print_markdown
from gis_gradecross.simulation.layouts import LAYOUTS

LISTED = ("flush", "street")
SPACING_M = 150


def truth_of(folder: Path) -> gpd.GeoDataFrame:
    facts = json.loads((folder / "truth.json").read_text("utf-8"))
    roads = pd.DataFrame(facts["roads"]).rename(columns={"needed_36ft": "needed"})
    points = gpd.points_from_xy(roads.x, roads.y, crs=facts["epsg"])
    return gpd.GeoDataFrame(roads[["needed", "width_m"]], geometry=points)


def inspected(scan: Path, folder: Path, layout: str) -> pd.DataFrame:
    """A row for each true crossing and each false alarm."""
    gauge = json.loads((folder / "truth.json").read_text("utf-8")).get("gauge_m")
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        found = gradecross.inspect(
            scan,
            track=folder / "track.geojson",
            inventory=folder / "listed.csv" if layout in LISTED else None,
            settings=gradecross.load_settings(gauge=gauge),
            out=out,
            jobs=1,
        ).crossings
    return paired(truth_of(folder), found).assign(layout=layout)


def simulated(layout: str, seed: int, sites: int) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        folder = Path(name)
        scan = gradecross.simulate_survey(
            folder,
            view="airborne",
            density_per_m2=3,
            seed=seed,
            length_m=SPACING_M * sites,
            spacing_m=SPACING_M,
            kinds=[layout],
        ).scan
        listed = truth_of(folder).translate(3.6, 4.8).to_crs(4326)
        pd.DataFrame({"latitude": listed.y, "longitude": listed.x}).to_csv(folder / "listed.csv")
        return inspected(scan, folder, layout)


def halves(folder: Path) -> pd.DataFrame:
    """The figures from two disjoint random halves of a cloud, side by side."""
    cloud, parts = laspy.read(folder / "scan.laz"), []
    is_first = np.random.default_rng(0).random(len(cloud.points)) < 0.5
    with TemporaryDirectory() as scratch:
        for chosen in is_first, ~is_first:
            laspy.LasData(cloud.header, cloud.points[chosen]).write(Path(scratch, "half.las"))
            rows = inspected(Path(scratch, "half.las"), folder, folder.name)
            parts.append(rows[rows["outcome"] == "found"].set_index("index_true"))
    return parts[0].join(parts[1].add_suffix("_other"), how="inner")


def within(error_m: pd.Series, bound_m: pd.Series) -> str:
    return f"{(error_m <= bound_m).sum()} of {error_m.notna().sum()}"


def figures(rows: pd.DataFrame) -> dict[str, str]:
    found = rows[rows["outcome"] == "found"]
    verdict, grounds = found["verdict"], found["needed"] > CLEARANCE_M
    error_m = (found["needed_clearance_m"].astype(float) - found["needed"]).abs()
    width_m = (found["road_width_m"] - found["width_m"]).abs()
    return {
        "found": f"{len(found)} of {(rows['outcome'] != 'false').sum()}",
        "false alarms": str((rows["outcome"] == "false").sum()),
        "width within 2 m": str((width_m <= 2).sum()),
        "worst error": f"{100 * error_m.max():.1f} cm",
        "within the bound": within(error_m, found["uncertainty_m"]),
        "decided": str(verdict.isin(["clear", "dangerous"]).sum()),
        "false `clear`": str((grounds & (verdict == "clear")).sum()),
        "false `dangerous`": str((~grounds & (verdict == "dangerous")).sum()),
    }


def print_figures(title: str, parts: list[pd.DataFrame]) -> None:
    rows = pd.concat(parts, ignore_index=True)
    table = {
        name: figures(own) for name, own in [*rows.groupby("layout", sort=False), ("all", rows)]
    }
    print_markdown(title, pd.DataFrame(table).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=6, help="of each layout, two to a line")
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    run = Parallel(options.jobs)
    if lines := [layout for layout in LAYOUTS for _ in range(options.sites // 2)]:
        tasks = (delayed(simulated)(name, options.seed + n, 2) for n, name in enumerate(lines))
        print_figures("Simulated here", run(tasks))
    if folders := sorted(options.data.glob("simulated/layouts/*/")):
        tasks = (delayed(inspected)(each / "scan.laz", each, each.name) for each in folders)
        print_figures("Simulated elsewhere", run(tasks))
        pairs = pd.concat(run(map(delayed(halves), folders)), ignore_index=True)
        apart_m = (pairs["needed_clearance_m"] - pairs["needed_clearance_m_other"]).abs()
        joint_m = np.hypot(pairs["uncertainty_m"], pairs["uncertainty_m_other"])
        print(f"\nHalves agree within their joint bound: {within(apart_m, joint_m)}")


if __name__ == "__main__":
    main()
