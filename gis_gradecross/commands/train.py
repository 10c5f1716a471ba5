"""`train`: a detector from simulated lines, or an existing one taught from real ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from gis_gradecross.batch.job import Job
from gis_gradecross.batch.plan import Plan, make_plan
from gis_gradecross.batch.surveys import cells_of, joined, surveys_in
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.mount import Mount
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array
from gis_gradecross.detect.model import Detector, load_detector
from gis_gradecross.read.crs import Overrides
from gis_gradecross.reviews.decisions import reviewed_places
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.geopackage import read_results
from gis_gradecross.terrain.blocks import blocks_under
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.training.lines import Labels, TrainingLine
from gis_gradecross.training.stages import SCENES, adapt, from_simulation

_SCENES = (12, 5000)
_SEEDS = 10_000


@dataclass(frozen=True)
class Trained:
    """A detector, and what is known of its fitting."""

    detector: Detector
    path: Path
    summary: str
    window_errors: dict[tuple[float, float], float] = field(default_factory=dict)
    """With a search: the share of held-out steps misjudged with each W and H, in metres."""


def train(
    out: str | Path = "detector.npz",
    *,
    seed: int = 0,
    scenes: int | None = None,
    search_window: bool = False,
    labelled: Sequence[str | Path] = (),
    reviews: Sequence[str | Path] = (),
    model: str | Path | None = None,
    crs: str | CRS | None = None,
    z_unit: str | None = None,
    jobs: int | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Trained:
    """Fit a detector and write it to `out`.

    Real lines come from `labelled` folders (scans, `track.*` and `labels.*`) and from output
    folders with `reviews`. They are taught to `model`, or to the shipped detector. With `scenes`,
    or with no real line, a new detector is first built from that many simulated lines (600), and
    `search_window` then also searches for the published classifier's W and H. An option that
    would have no effect is refused.
    """
    advance = progress or (lambda stage, done: None)
    if (
        not _SCENES[0] <= (SCENES if scenes is None else scenes) <= _SCENES[1]
        or not 0 <= seed < _SEEDS
    ):
        raise InputError(
            f"Give {_SCENES[0]} to {_SCENES[1]} scenes, and a seed from 0 to {_SEEDS - 1}."
        )
    if Path(out).is_dir():
        raise InputError(f"{out}: is a folder. Give --out a file name, such as detector.npz.")
    is_fresh = bool(scenes) or not (labelled or reviews)
    for option, is_ignored, why in (
        ("--model", model and is_fresh, "is taught only --labelled or --reviews, without --scenes"),
        ("--search-window", search_window and not is_fresh, "needs simulated lines: add --scenes"),
        ("--crs", crs and not labelled, "applies only to --labelled scans"),
        ("--z-unit", z_unit and not labelled, "applies only to --labelled scans"),
    ):
        if is_ignored:
            raise InputError(f"{option} would have no effect, as it {why}.")
    errors: dict[tuple[float, float], float] = {}
    summary = ""
    with replacing(Path(out)) as draft:
        advance("reading real lines", 0.0)
        overrides = Overrides.parse(crs, z_unit)
        lines = [line for folder in labelled for line in _labelled_lines(folder, overrides)]
        lines += [line for folder in reviews for line in _reviewed_lines(folder)]
        if is_fresh:
            detector, summary, errors = from_simulation(
                seed, scenes or SCENES, search_window, jobs, advance
            )
        else:
            detector = load_detector(model)
        if labelled or reviews:
            advance("learning from real lines", 0.98)
            detector, learnt = adapt(detector, lines, seed)
            real = [f"labels of {Path(folder).resolve().name}" for folder in labelled]
            real += [f"reviews of {Path(folder).resolve().name}" for folder in reviews]
            detector = replace(detector, seed=seed, sources=(*detector.sources, *real))
            summary = f"{summary} {learnt}".strip()
        with draft.open("wb") as file:
            detector.save(file)
    advance("done", 1.0)
    return Trained(detector, Path(out), summary, errors)


def _labelled_lines(folder: str | Path, overrides: Overrides) -> list[TrainingLine]:
    """The lines of a folder in which every crossing is labelled."""
    track, labels = (_only(Path(folder), name) for name in ("track", "labels"))
    try:
        places = pyogrio.read_dataframe(labels).rename(columns=str.lower)
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{labels}: not a vector file that can be read.") from error
    if "kind" not in places or getattr(places, "crs", None) is None:
        raise InputError(f"{labels}: needs points with a CRS and a `kind`, such as `crossing`.")
    plan = make_plan([folder], track, None, overrides, other_inputs=[labels])
    centres = places.to_crs(plan.crs).centroid
    xy = (centres.x + 1j * centres.y).to_numpy()
    kind = places["kind"].astype(str).str.strip().str.lower().to_numpy()
    crossing, doubtful = kind == "crossing", kind == "doubtful"
    return list(_lines(plan, Labels(xy[crossing], xy[~crossing & ~doubtful], xy[doubtful])))


def _only(folder: Path, name: str) -> Path:
    beside_shapes = {".dbf", ".shx", ".prj", ".cpg", ".qml", ".qix"}
    found = [path for path in folder.glob(f"{name}.*") if path.suffix.lower() not in beside_shapes]
    if len(found) != 1:
        raise InputError(f"{folder}: needs one file named {name}.*, such as {name}.geojson.")
    return found[0]


def _reviewed_lines(folder: str | Path) -> list[TrainingLine]:
    results = read_results(folder)
    crossings, others = reviewed_places(results)
    if not len(crossings) + len(others):
        raise InputError(
            f"{folder}: holds no reviews. Accept, reject or add crossings in QGIS first."
        )
    inputs, stated = results.meta["inputs"], results.meta["stated"]
    overrides = Overrides.parse(stated["crs"], stated["z_unit"])
    mount = results.meta["settings"]["mount"]
    plan = make_plan(inputs["scans"], inputs.get("track"), None, overrides, Mount(**mount))
    return list(_lines(plan, Labels(crossings, others, crossings[:0], complete=False)))


def _lines(plan: Plan, labels: Labels) -> Iterator[TrainingLine]:
    settings = Settings()
    with TemporaryDirectory() as cache, Workers(jobs=1) as workers:
        job = Job(plan, settings, Path(cache), workers)
        job.decode(lambda done: None)
        if not plan.stretches:
            job.find_track(lambda done: None)
        if job.problems:
            raise InputError(next(iter(job.problems.values())))
        for stretch in job.plan.stretches:
            ids = [name for name in blocks_under(stretch.corridor) if name in job.blocks]
            if ids and (
                labels.complete or _any_within(stretch.corridor, labels.crossings, labels.others)
            ):
                found = ((name, surveys_in(name, job.blocks[name])) for name in ids)
                cells = [cells_of(joined(name, each), each, settings) for name, each in found]
                yield TrainingLine(stretch, Cells.join(cells), labels)


def _any_within(area: shapely.Polygon, *groups: Array) -> bool:
    places = np.concatenate(groups)
    return bool(shapely.contains_xy(area, places.real, places.imag).any())
