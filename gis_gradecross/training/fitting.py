"""scikit-learn fits each classifier; only its arrays are kept."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from gis_gradecross.core.classifiers import Network, SupportVectors
from gis_gradecross.core.types import Array
from gis_gradecross.paper.windows import window_features
from gis_gradecross.training.sets import TrainingSet

_JITTER = 0.35
_JITTERED_COPIES = 3
_MOST_STEPS = 40_000
_STEP_PENALTY = 3.0
_MOST_PAPER_STEPS = 12_000
_PAPER_HEIGHT_UNIT_M = 0.15
"""LIBSVM's γ of 1/128 expects features of about unit size; a rail is about this high."""
SEARCHED_WINDOWS_M = tuple(product((1.0, 2.0, 3.0, 4.0), (2.0, 4.0, 8.0, 12.0)))


def _single(*arrays: Array | float) -> list[Array]:
    return [np.asarray(array, np.float32) for array in arrays]


def _standardised(features: Array) -> tuple[Array, Array, Array]:
    mean, scale = _single(
        features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float) + 1e-2
    )
    return (features - mean) / scale, mean, scale


def fit_network(
    examples: TrainingSet, seed: int, *, hidden: tuple[int, int], epochs: int, decay: float = 1e-3
) -> Network:
    """Adam, and then a few epochs at a tenth of its rate to settle."""
    rows, mean, scale = _standardised(examples.features)
    batch = int(np.clip(len(rows) // 50, min(32, len(rows)), 512))
    model = MLPClassifier(hidden, alpha=decay, batch_size=batch, random_state=seed, warm_start=True)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        for rate, count in ((2e-3, epochs), (2e-4, max(epochs // 4, 1))):
            model.set_params(learning_rate_init=rate, max_iter=count, n_iter_no_change=epochs)
            model.fit(rows, examples.truth)
    layers = [array for pair in zip(model.coefs_, model.intercepts_, strict=True) for array in pair]
    # Weights that have decayed to denormal numbers would slow every later run.
    return Network(mean, scale, *_single(*(np.where(np.abs(a) < 1e-8, 0, a) for a in layers)))


def fit_paving(examples: TrainingSet, seed: int) -> Network:
    """The classifier of carriageway."""
    return fit_network(examples, seed, hidden=(96, 32), epochs=14, decay=0.01)


def fit_committee(
    examples: TrainingSet, held_out: TrainingSet, seed: int, members: int = 5
) -> Network:
    """Several small networks as one, with its odds calibrated on rows that none of them saw."""
    # Real crossings stray from simulated ones in every feature a little; jitter allows for that.
    rng = np.random.default_rng(seed)
    rows = np.tile(examples.features, (_JITTERED_COPIES, 1))
    jitter = (
        _JITTER
        * examples.features[examples.truth].std(axis=0)
        * rng.standard_normal(rows.shape, np.float32)
    )
    examples = TrainingSet(rows + jitter, np.tile(examples.truth, _JITTERED_COPIES))
    each = [
        fit_network(examples, seed + n, hidden=(32, 12), epochs=30, decay=0.1)
        for n in range(members)
    ]
    committee = Network(
        each[0].mean,
        each[0].scale,
        np.hstack([network.weights_1 for network in each]),
        np.hstack([network.bias_1 for network in each]),
        linalg.block_diag(*(network.weights_2 for network in each)),
        np.hstack([network.bias_2 for network in each]),
        np.vstack([network.weights_3 for network in each]) / members,
        np.mean([network.bias_3 for network in each], axis=0),
    )
    platt = LogisticRegression().fit(committee(held_out.features)[:, None], held_out.truth)
    gain, shift = _single(platt.coef_[0, 0], platt.intercept_[0])
    return replace(
        committee, weights_3=committee.weights_3 * gain, bias_3=committee.bias_3 * gain + shift
    )


def fit_steps(examples: TrainingSet, seed: int) -> SupportVectors:
    """The default classifier of steps."""
    examples = examples.sample(
        np.random.default_rng(seed), np.ones(len(examples.truth)), _MOST_STEPS
    )
    rows, mean, scale = _standardised(examples.features)
    return _support_vectors(
        rows, examples.truth, mean, scale, penalty=_STEP_PENALTY, gamma=0.6 / rows.shape[1]
    )


def refit_steps(machine: SupportVectors, examples: TrainingSet) -> SupportVectors:
    """Add to what a machine knows. Its support vectors stand for all that it was fitted to."""
    rows = np.vstack([machine.vectors, (examples.features - machine.mean) / machine.scale])
    truth = np.r_[machine.coefficients > 0, examples.truth]
    return _support_vectors(
        rows, truth, machine.mean, machine.scale, penalty=_STEP_PENALTY, gamma=float(machine.gamma)
    )


def fit_paper_steps(
    strips: list[TrainingSet], window_m: tuple[float, float], seed: int
) -> SupportVectors:
    """The published classifier: LIBSVM's defaults, whose γ is one over the number of features."""
    examples = _windows(strips, window_m)
    examples = examples.sample(np.random.default_rng(seed), 1.0 + examples.truth, _MOST_PAPER_STEPS)
    count = examples.features.shape[1]
    mean, scale = _single(np.zeros(count), np.full(count, _PAPER_HEIGHT_UNIT_M))
    return _support_vectors(
        examples.features / scale, examples.truth, mean, scale, penalty=1.0, gamma=1 / count
    )


def search_paper_window(strips: list[TrainingSet], seed: int) -> dict[tuple[float, float], float]:
    """The share of steps misjudged with each W and H, on every third line, fitted to the rest."""
    fitted = [strip for n, strip in enumerate(strips) if n % 3]
    errors = {}
    for window_m in SEARCHED_WINDOWS_M:
        machine = fit_paper_steps(fitted, window_m, seed)
        tested = [_windows([strip], window_m) for strip in strips[::3]]
        wrong = [(machine(each.features) > 0) != each.truth for each in tested]
        errors[window_m] = float(np.concatenate(wrong).mean())
    return errors


def _windows(strips: list[TrainingSet], window_m: tuple[float, float]) -> TrainingSet:
    return TrainingSet.join(
        [TrainingSet(window_features(s.features, window_m), s.truth) for s in strips]
    )


def _support_vectors(
    rows: Array, truth: Array, mean: Array, scale: Array, *, penalty: float, gamma: float
) -> SupportVectors:
    model = SVC(C=penalty, gamma=gamma, cache_size=1000).fit(rows, truth)
    parts = _single(model.support_vectors_, model.dual_coef_[0], model.intercept_[0], gamma)
    return SupportVectors(mean, scale, *parts)
