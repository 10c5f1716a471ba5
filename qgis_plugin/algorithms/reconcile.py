"""`gradecross:reconcile`."""

from __future__ import annotations

from qgis.core import QgsProcessingContext

from .base import Command
from .inputs import VectorParameter, inventory_options


class Reconcile(Command):
    """Matches existing results with a crossing database, without reading the scans again. It
    writes the corrections, a corrected copy of the database, the web map and the report.

    Your reviews are honoured: settled matches stand, and declined corrections are left out.
    The database itself is never changed.
    """

    TITLE = "Reconcile with a crossing database"
    FOLDER = "RESULTS"

    def declare(self) -> None:
        self.add_results_folder("RESULTS")
        add_inventory(self, optional=False)

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        inventory = inventory_options(parameters.get("INVENTORY"), context, self.folder)
        return [str(self.folder), *inventory]


def add_inventory(command: Command, *, optional: bool) -> None:
    """Add the parameters of a crossing database."""
    command.add(
        VectorParameter("INVENTORY", "Crossing database", optional),
        "A layer, a CSV file, a spreadsheet or an OpenStreetMap extract.",
    )
    command.add_text_option("ID_COLUMN", "Database's column of ids", "If it is not recognised.")
    command.add_text_option(
        "MATCH_DISTANCE", "Match distance", "How far a row may lie from its crossing: 250m."
    )
