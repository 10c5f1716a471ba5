"""The order of training. Each part learns from what the parts before it really deliver."""

import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from gis_gradecross.core.errors import InputError
from gis_gradecross.detect.model import Detector
from gis_gradecross.paper.windows import WINDOW_M
from gis_gradecross.training import fitting
from gis_gradecross.training.lines import TrainingLine, simulated_line, town_line
from gis_gradecross.training.paving import paving_set
from gis_gradecross.training.sets import TrainingSet, corridor_sets, crossing_set, track_set

SCENES = 600
_SITES_PER_SCENE = 3
_HELD_OUT = 4
"""The last of this many shares of the scenes is seen by no part, and calibrates the confidence."""
_REAL_WEIGHT = 4
"""A real example counts as much as this many simulated ones."""


def from_simulation(
    seed: int,
    scenes: int,
    search_window: bool,
    jobs: int | None,
    advance: Callable[[str, float], None],
) -> tuple[Detector, str, dict[tuple[float, float], float]]:
    """A new detector, a sentence on its held-out errors, and the errors of the search, if any."""
    fitted = scenes - scenes // _HELD_OUT
    with (
        TemporaryDirectory() as folder,
        threadpool_limits(1),
        Parallel(jobs or -1, return_as="generator") as parallel,
    ):

        def gather(calls: list[Any], stage: str, shares: tuple[float, float]) -> list[Any]:
            sets = []
            for examples in _begin(parallel, calls):
                sets.append(examples)
                advance(stage, float(np.interp(len(sets), (0, len(calls)), shares)))
            return sets

        def each(count: int, stage: str, shares: tuple[float, float], *task: Any) -> list[Any]:
            calls = [delayed(_on_line)(folder, seed, n, *task) for n in range(count)]
            return gather(calls, stage, shares)

        sections = TrainingSet.join(each(fitted, "learning tracks", (0, 0.35), track_set))
        tracks = fitting.fit_network(sections, seed, hidden=(48, 24), epochs=20)
        by_line = each(fitted, "learning roads", (0.4, 0.55), corridor_sets, tracks)
        steps, crossed, road, strips = (
            [sets[part] for sets in by_line if part in sets]
            for part in ("steps", "crossed", "road", "paper_steps")
        )
        errors = fitting.search_paper_window(strips, seed) if search_window else {}
        window_m = min(errors, key=errors.__getitem__, default=WINDOW_M)
        detector = Detector(
            tracks=tracks,
            crossed=fitting.fit_network(
                TrainingSet.join(crossed), seed, hidden=(48, 24), epochs=16, decay=0.02
            ),
            steps=fitting.fit_steps(TrainingSet.join(steps), seed),
            road=fitting.fit_network(TrainingSet.join(road), seed, hidden=(64, 32), epochs=16),
            crossing=tracks,  # These two play no part in a first look, and are replaced below.
            paving=tracks,
            paper_steps=fitting.fit_paper_steps(strips, window_m, seed),
            paper_window_m=np.array(window_m),
            evidence=np.empty(0),
            evidence_truth=np.empty(0),
            seed=seed,
            sources=(f"{scenes} simulated scenes, from seed {seed}",),
        )
        calls = [delayed(paving_set)(seed, n, detector) for n in range(scenes * _SITES_PER_SCENE)]
        paving = TrainingSet.join(gather(calls, "learning junctions", (0.6, 0.75)))
        detector = replace(detector, paving=fitting.fit_paving(paving, seed))
        plain = each(scenes, "learning crossings", (0.77, 0.87), crossing_set, detector)
        calls = [delayed(_in_town)(seed, n, detector) for n in range(scenes // 2)]
        towns = gather(calls, "learning crossings", (0.87, 0.98))
        cuts = fitted, fitted // 2
        sites = TrainingSet.join(
            plain[: cuts[0]] + towns[: cuts[1]] + plain[cuts[0] :] + towns[cuts[1] :]
        )
        detector = replace(
            detector, evidence=sites.features.astype(np.float16), evidence_truth=sites.truth
        )
        detector = _with_committee(detector, [], seed)
    held_out = _remembered(detector)[1]
    called = detector.crossing(held_out.features) > 0
    summary = (
        "On simulated places that it was not fitted to, it misses "
        f"{(held_out.truth & ~called).sum()} of {held_out.truth.sum()} crossings and accepts "
        f"{(called & ~held_out.truth).sum()} of "
        f"{(~held_out.truth).sum()} look-alikes."
    )
    return detector, summary, errors


def _begin(parallel: Parallel, calls: Iterable[Any]) -> Iterable[Any]:
    """Workers that start meanwhile go on ignoring Ctrl-C, and so print no traceback at it."""
    if threading.current_thread() is not threading.main_thread():
        return parallel(calls)
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return parallel(calls)
    finally:
        signal.signal(signal.SIGINT, usual)


def _on_line(
    folder: str, seed: int, number: int, examples: Callable[..., Any], *arguments: Any
) -> Any:
    """Lines wait on disk between passes: together they would not fit in memory."""
    path = Path(folder, str(number))
    if not path.exists():
        path.write_bytes(pickle.dumps(simulated_line(seed, number)))
    with threadpool_limits(1):
        return examples(pickle.loads(path.read_bytes()), *arguments)


def _in_town(seed: int, number: int, detector: Detector) -> TrainingSet:
    return crossing_set(town_line(seed, number), detector)


def _remembered(detector: Detector) -> tuple[TrainingSet, TrainingSet]:
    """The evidence to fit to, and the evidence to calibrate on."""
    features, truth = detector.evidence.astype(np.float32), detector.evidence_truth
    cut = len(truth) - len(truth) // _HELD_OUT
    return TrainingSet(features[:cut], truth[:cut]), TrainingSet(features[cut:], truth[cut:])


def _with_committee(detector: Detector, real: list[TrainingSet], seed: int) -> Detector:
    fitted, held_out = _remembered(detector)
    fitted = TrainingSet.join([*real * _REAL_WEIGHT, fitted])
    kept = TrainingSet.join([*real, *_remembered(detector)])
    return replace(
        detector,
        crossing=fitting.fit_committee(fitted, held_out, seed),
        evidence=kept.features.astype(np.float16),
        evidence_truth=kept.truth,
    )


def adapt(detector: Detector, lines: Sequence[TrainingLine], seed: int) -> tuple[Detector, str]:
    """Teach a detector real lines, without its forgetting what it knew."""
    with threadpool_limits(1):
        by_line = [corridor_sets(line, detector.tracks) for line in lines]
        steps = TrainingSet.join([sets["steps"] for sets in by_line if sets])
        if len(steps.truth):
            detector = replace(detector, steps=fitting.refit_steps(detector.steps, steps))
        sites = TrainingSet.join([crossing_set(line, detector) for line in lines])
        if not len(sites.truth):
            raise InputError(
                "No label or review lies on scanned track. Check that they cover the same place."
            )
        wrong = [_misjudged(detector, sites)]
        detector = _with_committee(detector, [sites], seed)
        wrong.append(_misjudged(detector, sites))
    return detector, (
        f"Learnt from {sites.truth.sum()} real crossings and {(~sites.truth).sum()} other places, "
        f"of which {wrong[0]} were misjudged before and {wrong[1]} are now. Judge it on a line "
        "that it has not seen."
    )


def _misjudged(detector: Detector, sites: TrainingSet) -> int:
    return int(((detector.crossing(sites.features) > 0) != sites.truth).sum())
