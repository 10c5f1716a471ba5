"""`gradecross:install`."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingParameterString,
)

from ..program.installer import install
from .base import Algorithm, as_processing_error


class Install(Algorithm):
    """Installs the gradecross program, which does the analysis, in a private Python environment.
    Nothing is added to QGIS's own Python.

    The program comes with this plugin. Its libraries are downloaded from PyPI, or from the index
    that pip is set to use. That takes a few minutes.
    """

    TITLE = "Install the program"

    def initAlgorithm(self, configuration: dict | None = None) -> None:
        self.add(
            QgsProcessingParameterString("SOURCE", "Install from", optional=True),
            "A wheel, a source folder or a git URL, in place of the copy in this plugin.",
        )
        self.add_output(QgsProcessingOutputFile("PROGRAM", "Program"))

    def processAlgorithm(
        self, parameters: dict, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, str]:
        source = self.parameterAsString(parameters, "SOURCE", context).strip()
        with as_processing_error():
            return {"PROGRAM": str(install(source, feedback or QgsProcessingFeedback()))}
