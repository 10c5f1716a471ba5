"""`gradecross:field-check`."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterString,
)

from .base import Command
from .inputs import absolute


class FieldCheck(Command):
    """Attaches a crew's levels to a crossing, in place of any earlier ones. They are drawn over the
    lidar's profile in the report, and their verdict outranks the lidar's.

    Like any review, a field check is kept by every later run.
    """

    TITLE = "Attach a field check"
    FOLDER = "RESULTS"

    def name(self) -> str:
        return "field-check"

    def declare(self) -> None:
        self.add_results_folder("RESULTS")
        self.add(
            QgsProcessingParameterString("CROSSING", "Crossing"),
            "Its crossing_id, or its id in the database.",
        )
        self.add(
            QgsProcessingParameterFile("LEVELS", "Levels", optional=True),
            "Stations and elevations along the centreline, or a point file (PNEZD).",
        )
        self.add_text_option(
            "DATE", "Date of the levels", "YYYY-MM-DD. The default is today.", advanced=False
        )
        self.add_option(
            QgsProcessingParameterBoolean("WITHDRAW", "Withdraw the crossing's field check", False),
            "In place of levels: give the crossing the lidar's verdict back.",
            advanced=False,
        )
        self.add_text_option("UNIT", "Unit", "m, ft or us-ft, where the file states none.")
        self.add_option(
            QgsProcessingParameterCrs("CRS", "CRS of a point file", optional=True),
            "The default is the one that puts the points on the road.",
        )
        self.add_text_option("TRACK_STATION", "Station of the tracks", "Of a profile, if not 0.")
        self.add_text_option("REVIEWER", "Reviewer", "The default is your login name.")
        self.add_text_option("NOTE", "Note", "It is kept with the levels.")

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        crossing, levels = (
            self.parameterAsString(parameters, name, context) for name in ("CROSSING", "LEVELS")
        )
        file = [absolute(levels)] if levels else []
        return [str(self.folder), crossing.strip().lstrip("-"), *file]
