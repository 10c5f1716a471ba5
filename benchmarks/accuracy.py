"""How well `inspect` finds and measures crossings, by default and with `--preset paper`.

    python -m benchmarks.accuracy [--km 15] [--seed 5000] [--data ../shared/data]

Every figure comes from running `inspect` on files. Simulated and real data are kept apart.
"""

import argparse
import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import gis_gradecross as gradecross
from gis_gradecross.detect.model import load_detector
from gis_gradecross.paper.windows import TILE_M, tile_strip, window_features
from gis_gradecross.simulation.exact import needed_on_any_movement_m
from gis_gradecross.simulation.scene import random_scene
from gis_gradecross.simulation.sensors import Sensor
from gis_gradecross.track.following import corridor_of
from gis_gradecross.training.lines import simulated_cells, simulated_stretch
from gis_gradecross.training.sets import steps_on_crossings

VIEWS: dict[str, dict[str, Any]] = {
    "rail vehicle": {"view": "mobile"},
    "airborne 8/m²": {"view": "airborne", "density_per_m2": 8},
    "airborne 2/m²": {"view": "airborne", "density_per_m2": 2, "intensity": False},
    "terrain 1 m": {"view": "terrain"},
}
OUTSIDE_VIEWS = dict(zip(VIEWS, ("mobile", "airborne_8", "airborne_2"), strict=False))
PRESETS = ("default", "paper")
FOUND_WITHIN_M = 10.0
WHEELBASE_M, CLEARANCE_M = 12.0, 0.127


def inspected(
    scans: Any, track: Path, settings: Any, model: Path | None = None
) -> gpd.GeoDataFrame:
    """The crossings, with the figures of the through road where it has its own.

    The truth is the through road's, though a simulated side street may need more.
    """
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        options = {"settings": settings, "model": model, "jobs": 1}
        results = gradecross.inspect(scans, track=track, out=out, **options)
    found = results.crossings.set_index("crossing_id")
    through = results["movements"].query("movement == 'through'").set_index("crossing_id")
    found["through_verdict"] = through["verdict"].reindex(found.index).fillna(found["verdict"])
    found.update(through[["needed_clearance_m", "uncertainty_m"]])
    return found.reset_index()


def paired(truth: gpd.GeoDataFrame, found: gpd.GeoDataFrame) -> pd.DataFrame:
    """A row for each true crossing and each false alarm."""
    near = found.sjoin_nearest(
        truth, max_distance=FOUND_WITHIN_M, distance_col="off_m", lsuffix=None, rsuffix="true"
    )
    near = near.sort_values("off_m").drop_duplicates("index_true")
    missed = truth.drop(near["index_true"])
    false = found.drop(near.index)
    outcomes = {"found": near, "missed": missed, "false": false}
    return pd.concat([pd.DataFrame(rows).assign(outcome=name) for name, rows in outcomes.items()])


def scored(folder: Path, view: str, presets: tuple[str, ...]) -> pd.DataFrame:
    """Inspect a folder that holds a scan, a track and `truth.json`."""
    facts = json.loads((folder / "truth.json").read_text("utf-8"))
    roads = pd.DataFrame(facts["roads"]).reindex(columns=["kind", "x", "y", "tracks", "needed_12m"])
    roads = roads[roads["kind"] == "crossing"]
    truth = gpd.GeoDataFrame(
        roads, geometry=gpd.points_from_xy(roads.x, roads.y), crs=facts["epsg"]
    )
    rows = []
    for preset in presets:
        settings = gradecross.load_settings(
            preset=preset, wheelbase=WHEELBASE_M, gauge=facts.get("gauge_m")
        )
        found = inspected(folder, next(folder.glob("track.*")), settings)
        pairs = paired(truth, found)
        length = pd.DataFrame({"outcome": ["line"], "km": [facts["length_m"] / 1000]})
        rows.append(pd.concat([pairs, length]).assign(view=view, preset=preset))
    return pd.concat(rows)


def simulated_and_scored(view: str, seed: int, presets: tuple[str, ...]) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        gradecross.simulate_survey(folder, seed=seed, length_m=1000, **VIEWS[view])
        rows = scored(Path(folder), view, presets).assign(seed=seed)
    vehicle = gradecross.load_settings(wheelbase=WHEELBASE_M).deciding_vehicle
    exact_m = {
        n: needed_on_any_movement_m(site.road, [vehicle])[0]
        for n, site in enumerate(random_scene(seed, 1000).sites)
        if site.kind == "crossing"
    }
    return rows.assign(exact_m=rows["index_true"].map(exact_m))


def figures(rows: pd.DataFrame) -> dict[str, str]:
    count, km = rows["outcome"].value_counts(), rows["km"].sum()
    found = rows[rows["outcome"] == "found"]
    crossings = len(found) + count.get("missed", 0)
    needed_m = found["needed_clearance_m"].astype(float)
    error_m = (needed_m - found["needed_12m"]).abs()
    exact_error_m = (needed_m - found.get("exact_m", np.nan)).abs().quantile(0.95)
    verdict, grounds = found["verdict"], found["needed_12m"] > CLEARANCE_M
    bounded = (verdict != "unknown") & found["uncertainty_m"].notna()
    covered = (error_m <= found["uncertainty_m"])[bounded]
    same_tracks = found["tracks"].astype(float) == found["tracks_true"]
    return {
        "crossings found": f"{len(found)} of {crossings}",
        "false alarms": f"{count.get('false', 0)} in {km:g} km",
        "position, 95%": f"{found['off_m'].quantile(0.95):.2f} m",
        "needed clearance, 95% error": f"{100 * error_m.quantile(0.95):.1f} cm",
        "the same, against a wide vehicle": "-"
        if pd.isna(exact_error_m)
        else f"{100 * exact_error_m:.1f} cm",
        "error within `uncertainty_m`": f"{covered.mean():.0%}" if len(covered) else "-",
        "tracks counted rightly": f"{same_tracks.mean():.0%}"
        if found["tracks"].notna().any()
        else "-",
        "`clear` or `dangerous`": f"{verdict.isin(['clear', 'dangerous']).mean():.0%}",
        "false `clear`": str((grounds & (verdict == "clear")).sum()),
        "false `dangerous`": str((~grounds & (found["through_verdict"] == "dangerous")).sum()),
    }


def print_markdown(title: str, table: pd.DataFrame) -> None:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1), *table.reset_index().to_numpy()]
    print(
        f"\n{title}\n",
        *("| " + " | ".join(map(str, row)) + " |" for row in rows),
        sep="\n",
        flush=True,
    )


def print_figures(title: str, rows: pd.DataFrame) -> None:
    for preset, own in rows.groupby("preset"):
        views = own.reset_index(drop=True).groupby("view", sort=False)
        print_markdown(
            f"{title}: {preset}", pd.DataFrame({view: figures(part) for view, part in views})
        )


def paper_step_errors(seed: int) -> np.ndarray:
    """Wrong steps and all steps: over a whole line, and within 38 m of its crossings."""
    scene, detector = random_scene(seed, 1000), load_detector()
    sensor = Sensor.typical("mobile")
    cells = simulated_cells(scene, sensor, gradecross.Settings(preset="paper"))
    corridor = corridor_of(simulated_stretch(scene, sensor), cells, detector.tracks)
    window_m, s = detector.paper_window_m, corridor.stations(TILE_M)
    called = detector.paper_steps(window_features(tile_strip(corridor, window_m[0]), window_m)) > 0
    wrong = called != steps_on_crossings(scene, corridor, s)
    # The published 907 steps were those around six crossings: about 76 m each.
    along = scene.line.frame.locate(*corridor.frame.xy(s, 0.0))[0]
    near = np.any([np.abs(along - site.s) < 38 for site in scene.crossings] or [s < 0], axis=0)
    scanned = (along > 0) & (along < 1000)
    return np.array([wrong[scanned].sum(), scanned.sum(), wrong[near].sum(), near.sum()])


def real_line(folder: Path, model: Path | None, preset: str) -> dict[str, str]:
    gauge = "1067mm" if folder.name == "porirua" else None
    scans = [*folder.glob("dtm*.tif"), *folder.glob("*.laz")]
    settings = gradecross.load_settings(preset=preset, gauge=gauge)
    found = inspected(scans, folder / "track.geojson", settings, model)
    labels = gpd.read_file(folder / "labels.geojson").to_crs(found.crs)
    doubtful = labels[labels["kind"] == "doubtful"].buffer(25).union_all()
    rows = paired(labels[labels["kind"] == "crossing"], found[~found.intersects(doubtful)])
    count, hits = rows["outcome"].value_counts(), rows[rows["outcome"] == "found"]
    measured = "centreline_needed_m" if preset == "default" else "needed_clearance_m"
    error_m = (hits[measured].astype(float) - hits.get("needed_36ft_m", np.nan)).abs().max()
    return {
        "found": f"{len(hits)} of {len(hits) + count.get('missed', 0)}",
        "false alarms": str(count.get("false", 0)),
        "farthest from its label": f"{hits['off_m'].max():.1f} m" if len(hits) else "-",
        "worst clearance error": "-" if pd.isna(error_m) else f"{100 * error_m:.1f} cm",
        "verdicts": ", ".join(f"{n} {name}" for name, n in hits["verdict"].value_counts().items())
        or "-",
    }


def real_line_left_out(folder: Path, lines: list[Path], base: Path) -> dict[str, str]:
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        others = [line for line in lines if line != folder]
        return real_line(
            folder,
            gradecross.train(Path(scratch, "model.npz"), labelled=others, model=base).path,
            "default",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--km", type=int, default=15, help="of simulated line, for each view")
    parser.add_argument("--paper-km", type=int, default=5, help="of that, for the slower preset")
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument(
        "--base", type=Path, help="judge real lines by this simulation-only model; made if missing"
    )
    parser.add_argument("--rows", type=Path, help="write every simulated crossing to this CSV")
    parser.add_argument("--view", action="append", choices=VIEWS, help="only these, and no more")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    run = Parallel(options.jobs)

    if options.km:
        rows = pd.concat(
            run(
                delayed(simulated_and_scored)(
                    view, options.seed + n, PRESETS[: 1 + (n < options.paper_km)]
                )
                for view in options.view or VIEWS
                for n in range(options.km)
            )
        )
        print_figures("Simulated here", rows)
        if options.rows:
            rows.to_csv(options.rows, index=False)
    if options.view:
        return
    if options.paper_km:
        wrong = sum(
            run(delayed(paper_step_errors)(options.seed + n) for n in range(options.paper_km))
        )
        print(
            "\nPublished classifier: {} wrong of {} steps; {} of {} near crossings".format(*wrong)
        )
    if not options.data.is_dir():
        print(f"\nNo outside data in {options.data}.")
        return
    folders = {view: options.data / "simulated" / name for view, name in OUTSIDE_VIEWS.items()}
    presets = PRESETS[: 1 + bool(options.paper_km)]
    rows = pd.concat(
        run(delayed(scored)(folder, view, presets) for view, folder in folders.items())
    )
    print_figures("Simulated elsewhere", rows)
    lines = sorted(path.parent for path in options.data.glob("rail/*/labels.geojson"))
    base = options.base
    if base and not base.exists():
        gradecross.train(base)
    trials = {
        f"{preset}, {'simulation only' if base else 'shipped detector'}": [
            delayed(real_line)(line, base, preset) for line in lines
        ]
        for preset in presets
    }
    if base:  # The shipped detector has learnt from these lines.
        trials["default, taught the other lines"] = [
            delayed(real_line_left_out)(line, lines, base) for line in lines
        ]
    for title, tasks in trials.items():
        print_markdown(
            f"Real lines: {title}", pd.DataFrame(run(tasks), [line.name for line in lines])
        )


if __name__ == "__main__":
    main()
