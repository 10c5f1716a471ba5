"""How fast a national database is read and matched, and how often matching is right.

python -m benchmarks.inventory [speed|accuracy]
"""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.reconciling import reconcile_results
from gis_gradecross.results.tables import Results
from gis_gradecross.simulation.database import (
    Damage,
    damaged_database,
    score,
    surveyed_line,
    with_mapped_roads,
)

NATIONAL_ROWS = 440_000
REPEATS = 3
# The matcher's constants were chosen while looking at seeds below 100.
SEEDS = range(1000, 1040)
NOTHING_ELSE = ["MilePost", "MainTrk", "XAngle", "Street"]


@dataclass(frozen=True)
class Case:
    damage: Damage = field(default_factory=Damage)
    left_out: Sequence[str] = ()
    crowded: bool = False
    roads: bool = False


CASES = {
    "mileposts, tracks and angles": Case(),
    "the same, every row misplaced": Case(Damage(misplaced=1)),
    "the same, mileposts 40 m off": Case(Damage(milepost_error_m=40)),
    "tracks and angles": Case(left_out=["MilePost"]),
    "the same, most offsets small": Case(Damage(offset_power=3), ["MilePost"]),
    "positions alone": Case(left_out=NOTHING_ELSE),
    "crowded: mileposts, tracks and angles": Case(crowded=True),
    "crowded: road names, tracks and angles": Case(left_out=["MilePost"], crowded=True, roads=True),
    "crowded: positions alone": Case(left_out=NOTHING_ELSE, crowded=True),
}


def reconciled(results: Results, path: Path) -> Results:
    return reconcile_results(results, read_inventory(path))


def cpu_seconds(job: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(REPEATS))


def national(local: pd.DataFrame, other_columns: int) -> pd.DataFrame:
    """The local rows among others spread over the United States, with columns that we ignore."""
    rng = np.random.default_rng(0)
    count = NATIONAL_ROWS - len(local)
    rest = local.sample(count, replace=True, random_state=0).assign(
        CrossingID=[f"{number:06}A" for number in range(count)],
        Latitude=rng.uniform(33, 48, count).round(7),
        Longitude=rng.uniform(-122, -72, count).round(7),
        MilePost=[f"{mile:08.3f}" for mile in rng.uniform(0, 500, count)],
    )
    table = pd.concat([rest, local], ignore_index=True)
    choices = (["Yes", "No", ""], [0, 1, 2, 14])
    others = {f"other{n}": rng.choice(choices[n % 2], len(table)) for n in range(other_columns)}
    return table.join(pd.DataFrame(others))


def speed(path: Path) -> None:
    print("columns  crossings  pandas s  read and match s  ratio")
    for other_columns, crossings in ((0, 100), (0, 2000), (84, 100)):
        results, line = surveyed_line(crossings)
        table = national(
            damaged_database(results.crossings, line, results.crs, Damage())[0], other_columns
        )
        table.to_csv(path, index=False)
        theirs = cpu_seconds(partial(pd.read_csv, path))
        ours = cpu_seconds(partial(reconciled, results, path))
        print(f"{table.shape[1]:7} {crossings:10} {theirs:9.2f} {ours:17.2f} {ours / theirs:6.2f}")


def accuracy(path: Path) -> None:
    totals = dict.fromkeys(CASES, 0)
    for seed in SEEDS:
        for name, case in CASES.items():
            results, line = surveyed_line(80, seed, crowded=case.crowded)
            table, truth = damaged_database(results.crossings, line, results.crs, case.damage, seed)
            if case.roads:
                results = with_mapped_roads(results, table, truth, seed)
            table.drop(columns=list(case.left_out)).to_csv(path, index=False)
            totals[name] += score(reconciled(results, path), truth)
    table = pd.DataFrame(totals).T
    rows = table[["right", "ambiguous", "wrong"]].sum(axis="columns")
    table["right %"] = (100 * table["right"] / rows).round(1)
    table["or ambiguous %"] = (100 - 100 * table["wrong"] / rows).round(1)
    table["corrected %"] = (100 * table["corrected"] / table["misplaced"]).round(1)
    print(table.assign(rows=rows).to_string())


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in (speed, accuracy):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch, "database.csv"))
