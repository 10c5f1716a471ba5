"""`gradecross:compare`."""

from __future__ import annotations

from qgis.core import QgsProcessingContext

from .base import Command
from .inputs import absolute


class Compare(Command):
    """Tells what changed between two surveys of a line: needed clearance, verdict, sight distance
    and warning devices. The surveys may differ in sensor, CRS and height datum.

    The results folder gets the new survey's results, with the layer Changes and a raster of the
    difference in height at each crossing. It may be the new survey's own folder.
    """

    TITLE = "Compare two surveys"

    def declare(self) -> None:
        self.add_results_folder("OLD", "Results of the earlier survey")
        self.add_results_folder("NEW", "Results of the later survey")

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        folders = (self.parameterAsString(parameters, name, context) for name in ("OLD", "NEW"))
        return [*map(absolute, folders), f"--out={self.folder}"]
