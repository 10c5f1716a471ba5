"""Sight distance, assets and change against the simulator's truth, and the time that they take.

python -m benchmarks.sight FOLDER [--seeds 1400 1401 ...] [--only sight assets change]

Scans are simulated once, and kept in FOLDER.
"""

import argparse
import json
import shutil
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from gis_gradecross.commands import simulate as simulation
from gis_gradecross.commands.compare import compare
from gis_gradecross.commands.inspect import inspect
from gis_gradecross.results.tables import Results
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.simulation.roadside import QUADRANTS, Roadside, RoadsideSurvey, with_roadside
from gis_gradecross.simulation.scene import EPSG, random_scene
from gis_gradecross.simulation.sensors import Sensor

SENSORS = {
    "mobile": Sensor.typical("mobile", 150),
    "airborne_8": replace(Sensor.typical("airborne", 8), reach_m=(90, 90)),
    "airborne_2": replace(Sensor.typical("airborne", 2), reach_m=(90, 90)),
}
TRAIN_KMH = 40.0
ROAD_KMH = {"mobile": 30.0, "airborne": 50.0}
"""A scan from the track does not reach a faster driver."""
SANK_M, DATUM_M = (0.06, 0.0), 0.4
SECONDS: Counter[str] = Counter()


def scene_of(seed: int, length_m: float = 560.0, *, winding: bool = False) -> Roadside:
    """A crossing every 140 m."""
    scene = random_scene(seed, length_m, spacing_m=140, kinds=["crossing"])
    return with_roadside(scene, QUADRANTS + ("tree",) * winding, winding=winding)


def write_survey(folder: Path, scene: Roadside, sensor: Sensor) -> tuple[Path, Path]:
    """The scan and the track file."""
    scan, track = folder / "scan.laz", folder / "track.geojson"
    if not track.exists():
        folder.mkdir(parents=True, exist_ok=True)
        simulation._write_cloud(scan, RoadsideSurvey(scene, sensor))
        gpd.GeoSeries([scene.centreline(sensor.centreline_error_m)], crs=EPSG).to_file(track)
    return scan, track


def inspected(folder: Path, scene: Roadside, sensor: Sensor) -> Results:
    scan, track = write_survey(folder, scene, sensor)
    shutil.rmtree(folder / "out", ignore_errors=True)
    last = [time.process_time(), "planning"]

    def timed(stage: str, _: float) -> None:
        SECONDS[last[1]] += time.process_time() - last[0]
        last[:] = time.process_time(), stage

    sight = SightOptions(TRAIN_KMH, ROAD_KMH[sensor.view])
    return inspect(
        scan, out=folder / "out", track=track, sight=sight, jobs=1, keep_cache=False, progress=timed
    )


def sight_rows(lines: pd.DataFrame, truth: dict) -> list[dict]:
    """Each measured line with the true one of its quadrant; at a junction, of its arm."""
    rows = []
    for line in lines.to_dict("records"):
        eye = complex(*line["geometry"].coords[0])
        road = min(
            truth["roads"],
            key=lambda road: line["centre"].distance(shapely.Point(road["x"], road["y"])),
        )
        if line["centre"].distance(shapely.Point(road["x"], road["y"])) > 10:
            continue
        same = [
            t
            for t in road["sight_lines"]
            if (t["case"], t["looking"]) == (line["case"], line["looking"])
        ]
        true = min(same, key=lambda true: abs(complex(*true["eye"]) - eye))
        ended = (t for t in same if t["side"] == true["side"] and t["ends_at"] != "nothing")
        shortest_m = min((other["available_m"] for other in ended), default=np.inf)
        rows.append(
            {
                name: line[name]
                for name in ("case", "status", "ends_at", "available_m", "uncertainty_m")
            }
            | {
                "cause": true["ends_at"],
                "true_m": true["available_m"],
                "error_m": line["available_m"] - true["available_m"],
                "eye_off_m": abs(complex(*true["eye"]) - eye),
                "road_lost": bool(line["road_lost"]),
                "falsely_clear": line["status"] == "clear" and shortest_m < line["required_m"],
            }
        )
    return rows


def with_centres(results: Results) -> pd.DataFrame:
    lines, centres = results["sight_lines"], results.crossings.set_index("crossing_id").geometry
    return lines.assign(centre=centres[lines["crossing_id"]].to_numpy())


def print_sight(sight: pd.DataFrame) -> None:
    """A line whose road was lost says so, and is from a nearer eye than the truth."""
    judged = sight[~sight["road_lost"]]
    is_open, approach = judged["cause"] == "nothing", judged["case"] == "approach"
    mistaken = is_open & (judged["ends_at"] == "obstruction") & (judged["error_m"] < -3)
    right = (judged["error_m"].abs() <= 3) | is_open & ~mistaken
    unseen = ~is_open & ~right & (judged["ends_at"] == "unseen") & (judged["error_m"] < 0)
    is_solid = judged["cause"].isin(["hedge", "building"])
    counts = {
        "lines": sight["case"].notna(),
        "road lost": sight["road_lost"],
        "eye over 3 m off": judged["eye_off_m"] > 3,
        "obstructed": ~is_open,
        "over 5 m too long": ~is_open & (judged["error_m"] > 5),
        "falsely clear": sight["falsely_clear"],
        "clear": sight["status"] == "clear",
        "approach": approach,
        "  scan ends first": approach & unseen,
        "  within 3 m": approach & right,
        "  behind a hedge or building": approach & is_solid,
        "    of those within 3 m": approach & is_solid & right,
        "open": is_open,
        "  ended by mistake": mistaken,
    }
    table = pd.DataFrame(counts).fillna(False).astype(int).groupby(sight["sensor"]).sum().T
    print(table.assign(all=table.sum(axis="columns")))
    ended = judged[~is_open & (judged["ends_at"] == "obstruction")]
    print("Median error:", ended.groupby("case")["error_m"].median().round(1).to_dict())
    held = ended["error_m"].abs() <= ended["uncertainty_m"]
    print(f"The truth lies within the uncertainty of {held.mean():.0%}")


def asset_rows(results: Results, truth: dict) -> list[dict]:
    """Each true mast at a crossing that was found, and each reported one that matches none."""
    found = results["assets"]
    rows, matched = [], set()
    for true in truth["assets"]:
        place = shapely.Point(true["x"], true["y"])
        apart_m = found.distance(place)
        near = apart_m.idxmin() if len(found) and apart_m.min() <= 0.7 else None
        matched.add(near)
        if true["kind"] != "pole" and results.crossings.distance(place).min() < 30:
            rows.append({"true": true["kind"], "found": found["kind"].get(near, "missed")})
    return rows + [
        {"true": "nothing", "found": k} for n, k in found["kind"].items() if n not in matched
    ]


def change_rows(changes: pd.DataFrame, later: Roadside) -> list[dict]:
    rows = []
    for site in later.crossings:
        place = shapely.Point(later.line.frame.xy(site.s, later.line.track_t.mean()))
        for row in changes[changes.distance(place) < 10].to_dict("records"):
            rows.append(row | {"true_sank_m": later.sank_m[site.s]})
    return rows


def measure(folder: Path, seed: int, name: str, only: list[str]) -> dict[str, list[dict]]:
    scene, own = scene_of(seed, winding=True), folder / f"{seed}_{name}"
    results = inspected(own, scene, SENSORS[name])
    road_kmh = ROAD_KMH[SENSORS[name].view]
    if not (stored := folder / f"{seed}_{road_kmh:.0f}.json").exists():
        stored.write_text(json.dumps(scene.truth(road_kmh)))
    truth = json.loads(stored.read_text())
    rows = {"sight": sight_rows(with_centres(results), truth)}
    if name == "mobile":
        rows["assets"] = [
            row | {"of": len(results.crossings)} for row in asset_rows(results, truth)
        ]
    if "change" in only and name != "airborne_2":
        later, again = scene.revisited(SANK_M, DATUM_M), folder / f"{seed}_later"
        if name == "mobile":
            inspected(again, later, replace(SENSORS["airborne_8"], has_classes=True))
        changes = compare(own / "out", again / "out", out=own / "compared")["changes"]
        rows["change"] = change_rows(changes, later)
    return {
        kind: [row | {"seed": seed, "sensor": name} for row in some] for kind, some in rows.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1400, 1420))
    parser.add_argument("--only", nargs="+", default=["sight", "assets", "change"])
    given = parser.parse_args()
    names = ["mobile"] if given.only == ["assets"] else list(SENSORS)
    runs = [measure(given.folder, seed, name, given.only) for seed in given.seeds for name in names]
    tables = {k: pd.DataFrame([row for run in runs for row in run.get(k, [])]) for k in given.only}
    for kind, table in tables.items():
        table.to_csv(given.folder / f"{kind}.csv", index=False)
    if (sight := tables.get("sight")) is not None:
        print_sight(sight)
    if (assets := tables.get("assets")) is not None:
        print(f"Assets at {assets.groupby('seed')['of'].first().sum()} crossings")
        print(pd.crosstab(assets["true"], assets["found"]))
    if (change := tables.get("change")) is not None:
        print(pd.crosstab([change["sensor"], change["true_sank_m"]], change["status"]))
        print(f"Datum found: {change['datum_m'].min():.3f} to {change['datum_m'].max():.3f} m")
    added_s = SECONDS["checking sight"]
    print(f"Sight lines and assets add {added_s / (SECONDS.total() - added_s):.0%} to the CPU time")


if __name__ == "__main__":
    main()
