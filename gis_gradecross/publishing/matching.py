"""Matching results with a database, and again later without being told which."""

import warnings
from contextlib import suppress
from dataclasses import asdict, replace

import geopandas as gpd

from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.inventory.database import Inventory, read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.reconciling import reconcile_results
from gis_gradecross.inventory.sight import sight_options
from gis_gradecross.results.tables import Results
from gis_gradecross.screening.outcomes import with_screening
from gis_gradecross.sight.status import SightConditions

_OPTIONS = "inventory_options"
_OF_THE_FILE = ["inventory_id", "source_row", "geometry"]


def match_with(results: Results, inventory: Inventory) -> Results:
    """Match, and record how the database was read."""
    meta = {**results.meta, _OPTIONS: asdict(inventory.options)}
    return reconcile_results(replace(results, meta=meta), inventory)


def match_again(results: Results) -> tuple[Results, Inventory | None]:
    """Bring stored matches in line with the reviews; and the database, if it is as it was."""
    path = results.meta.get("inputs", {}).get("inventory")
    if path and "inventory" in results.layers:
        summary = results.meta["inventory"]
        options = results.meta.get(_OPTIONS, {"reach_m": summary["reach_m"]})
        with (
            suppress(InputError),
            warnings.catch_warnings(action="ignore", category=GradecrossWarning),
        ):
            inventory = read_inventory(path, InventoryOptions(**options))
            again = match_with(results, inventory)
            if is_same(results["inventory"][_OF_THE_FILE], again["inventory"][_OF_THE_FILE]):
                return again, inventory
    return reconcile_results(results, None), None


def sight_conditions(results: Results, inventory: Inventory | None) -> dict[str, SightConditions]:
    """By crossing, from a first match. What is wrong with the database is said at the last one."""
    if inventory is not None:
        with warnings.catch_warnings(action="ignore", category=GradecrossWarning):
            # Screening gives a crossing the speeds of an entry whose match awaits a person.
            results = with_screening(reconcile_results(results, inventory))
    return sight_options(results)


def is_same(one: gpd.GeoDataFrame, other: gpd.GeoDataFrame) -> bool:
    """Whether two layers agree to a millimetre."""
    tables = [each.to_wkt(rounding_precision=3).round(3) for each in (one, other)]
    return bool(tables[0].equals(tables[1]))
