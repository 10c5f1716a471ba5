"""Check a crossing database, and match it with the results of an inspection."""

from pathlib import Path

from gis_gradecross.inventory.checks import InventoryCheck, check
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.store.geopackage import read_results
from gis_gradecross.store.results import Results


def check_inventory(path: str | Path, *, options: InventoryOptions | None = None) -> InventoryCheck:
    """Read a crossing database and list what is wrong with it.

    Parameters
    ----------
    path
        A CSV file, a spreadsheet, a GIS layer or an OpenStreetMap extract.
    options
        The columns, CRS and layer of a file that is not recognised.
    """
    return check(read_inventory(path, options))


def reconcile(
    folder: str | Path, *, inventory: str | Path, options: InventoryOptions | None = None
) -> Results:
    """Match existing results with a crossing database, and write the folder again.

    Parameters
    ----------
    folder
        The output folder of `inspect`. The scans are not needed.
    inventory
        The database, as for `check_inventory`. It is never changed.
    options
        As for `check_inventory`, and how far from its crossing a row may lie.

    Returns
    -------
    Results
        With the `inventory`, `corrections` and `findings` layers.
    """
    from gis_gradecross.publish import publish  # Checking a database needs none of its libraries.

    results = read_results(folder)
    return publish(Path(folder), results, read_inventory(inventory, options, out=Path(folder)))
