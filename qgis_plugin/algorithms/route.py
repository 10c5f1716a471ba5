"""`gradecross:route`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingUtils,
)

from ..about import PluginError
from ..program.command import run_command
from .base import Command, as_processing_error
from .inputs import VectorParameter, lines_option
from .vehicles import add_own_vehicle, offer_vehicles


class Route(Command):
    """Tells whether a vehicle can take a route: go, no_go or unknown. Each crossing that the
    route passes is judged on the turn that it makes there, and listed on a sheet for the driver.

    The scans are not needed, and the results are not changed.
    """

    TITLE = "Check a route"
    FOLDER = "RESULTS"

    def initAlgorithm(self, configuration: dict | None = None) -> None:
        self._options = []
        self.add_results_folder("RESULTS")
        self.add(
            VectorParameter("ROUTE", "Route"),
            "A line drawn in the direction of travel: a layer, or a GPX or KML file.",
        )
        self.add_text_option(
            "VEHICLE",
            "Vehicle",
            "The default is the one that decided the results.",
            advanced=False,
        )
        offer_vehicles(self.parameterDefinition("VEHICLE"))
        add_own_vehicle(self)
        self.add_option(
            QgsProcessingParameterFile("CONFIG", "Settings file", optional=True),
            "Your own vehicles and rigs, as TOML.",
        )
        self.add_text_option("UNITS", "Units", "metric or imperial; by default, the country's.")
        self.add_more_options()
        self.add(
            QgsProcessingParameterFileDestination("SHEET", "Route sheet", "HTML files (*.html)"),
            "To print for the driver.",
        )
        self.add_output(QgsProcessingOutputString("VERDICT", "Verdict"))
        self.add_output(QgsProcessingOutputString("REASON", "Reason"))

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        self._sheet = self.parameterAsFileOutput(parameters, "SHEET", context)
        exports = Path(QgsProcessingUtils.generateTempFilename("route"))
        options = lines_option("route", parameters.get("ROUTE"), context, exports)
        if not options:
            raise PluginError("Choose the route.")
        line = options[0].partition("=")[2]
        return [str(self.folder), line, "--json", f"--sheet={self._sheet}"]

    def processAlgorithm(
        self, parameters: dict, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        feedback = feedback or QgsProcessingFeedback()
        with as_processing_error():
            if self._problem:
                raise self._problem
            lines = run_command(self._program(feedback), self._arguments, feedback)
        result = json.JSONDecoder().raw_decode("".join(lines[lines.index("{") :]))[0]
        tell = feedback.pushInfo if result["verdict"] == "go" else feedback.pushWarning
        tell(f"{result['verdict']}: {result['reason']}")
        return {"VERDICT": result["verdict"], "REASON": result["reason"], "SHEET": self._sheet}
