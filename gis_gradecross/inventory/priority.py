"""One number to rank crossings by: grounding, sight and worsening, weighted by exposure."""

import numpy as np
import pandas as pd

from gis_gradecross.inventory.scene import described, rejected
from gis_gradecross.inventory.sight import sight_hazard
from gis_gradecross.results.tables import Results

MARGIN_SCALE_M = 0.05
UNDECIDED = 0.5
SIGHT_WEIGHT = 0.5
"""A view that is wholly hidden weighs as much as a vehicle that just touches."""
WORSENED = 0.15
# The factors of the New Hampshire hazard index.
PROTECTION_FACTORS = {"gates": 0.1, "lights": 0.6, "passive": 1.0}
ASSUMED = {"vehicles_per_day": 500.0, "trains_per_day": 10.0}
BUSIEST_INDEX = 1e7


def with_priority(results: Results) -> Results:
    """Set each crossing's `priority`, from 0 to 100. A rejected crossing has none."""
    crossings, terms = results.crossings, priority_terms(results)
    priority = 100 * terms["hazard"] * terms["weight"]
    return results.with_layers(
        crossings=crossings.assign(priority=priority.round(2).mask(rejected(crossings)))
    )


def priority_terms(results: Results) -> pd.DataFrame:
    """What each crossing's priority is made of. Traffic that is null was assumed."""
    crossings = results.crossings
    names, changes = crossings["crossing_id"], results["changes"]
    terms = _busiest_rows(described(results)).reindex(names).set_axis(crossings.index)
    grounding = _grounding(crossings)
    hidden = names.map(sight_hazard(results, PROTECTION_FACTORS)).astype(float).fillna(0.0)
    worse = names.isin(changes.loc[changes["status"].isin(["worse"]), "crossing_id"])
    exposure = (np.log1p(_hazard_index(terms)) / np.log1p(BUSIEST_INDEX)).clip(upper=1)
    return terms.assign(
        grounding=grounding,
        hidden=hidden,
        worse=worse,
        hazard=1 - (1 - grounding) * (1 - SIGHT_WEIGHT * hidden) * (1 - WORSENED * worse),
        weight=(1 + exposure) / 2,
    )


def _grounding(crossings: pd.DataFrame) -> pd.Series:
    """From 0 for a wide margin, through a half for none, to 1 for a deep grounding."""
    margin_m = crossings["margin_m"].fillna(0.0)
    hazard = (1 - margin_m / (margin_m.abs() + MARGIN_SCALE_M)) / 2
    # A good margin on the part of a road that was seen says nothing of the rest.
    return hazard.mask(crossings["verdict"].isin(["unknown"]), hazard.clip(lower=UNDECIDED))


def _busiest_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The traffic and protection of each matched crossing, by its id."""
    rows = rows.loc[_hazard_index(rows).sort_values(kind="stable").index]
    busiest = rows.drop_duplicates("crossing_id", keep="last").set_index("crossing_id")
    return pd.DataFrame(busiest[[*ASSUMED, "protection"]])


def _hazard_index(rows: pd.DataFrame) -> pd.Series:
    # Under one a day is listed as 0, which does not mean disused.
    traffic = rows[list(ASSUMED)].fillna(ASSUMED).clip(lower=0.5).prod(axis="columns")
    return traffic * rows["protection"].map(PROTECTION_FACTORS).astype(float).fillna(1.0)
