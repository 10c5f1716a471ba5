"""What the algorithms share."""

from __future__ import annotations

import inspect
import shlex
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputFile,
    QgsProcessingOutputFolder,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtGui import QIcon

from ..about import ICON, NAME, PluginError
from ..program.command import run_command
from ..program.locate import find_program, mismatch, version_of
from ..results.file import GEOPACKAGE
from .inputs import absolute, crs_text


class Algorithm(QgsProcessingAlgorithm):
    """Its id is the class's name, and its help is the class's docstring."""

    TITLE = ""

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.TITLE

    def shortHelpString(self) -> str:
        paragraphs = inspect.cleandoc(type(self).__doc__).split("\n\n")
        return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def tags(self) -> list[str]:
        return ["railway", "crossing", "lidar", "hang-up"]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def createInstance(self) -> Algorithm:
        return type(self)()

    def add(
        self, parameter: QgsProcessingParameterDefinition, about: str, *, advanced: bool = False
    ) -> None:
        """Add a parameter, with its help."""
        parameter.setHelp(about)
        if advanced:
            flag = QgsProcessingParameterDefinition.Flag.FlagAdvanced
            parameter.setFlags(parameter.flags() | flag)
        if not self.addParameter(parameter):
            raise ValueError(f"{self.name()} has two parameters of one name")

    def add_output(self, output: QgsProcessingOutputDefinition) -> None:
        """Add an output that is not also a parameter."""
        if not self.addOutput(output):
            raise ValueError(f"{self.name()} has two outputs of one name")


class Command(Algorithm):
    """Runs the program's command of the same name, which writes one folder of results.

    A subclass has `declare`, for its parameters, and `arguments`, which turns them into options.
    """

    FOLDER = "OUTPUT"
    """The parameter that names the folder: this destination, or else an input."""

    def declare(self) -> None:
        raise NotImplementedError

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        """Called on the thread that owns the layers, once `self.folder` is set."""
        raise NotImplementedError

    def initAlgorithm(self, configuration: dict | None = None) -> None:
        self._options: list[str] = []
        self.declare()
        self.add_option(
            QgsProcessingParameterBoolean("OVERWRITE", "Overwrite other files and results", False),
            "Allow files that gradecross did not write, or the results of another area, to be "
            "replaced.",
        )
        self.add_more_options()
        self.add(
            QgsProcessingParameterBoolean("LOAD", "Open the results", True),
            "Add them to the project as a group, and show them in the review panel.",
        )
        if self.FOLDER == "OUTPUT":
            self.add(
                QgsProcessingParameterFolderDestination("OUTPUT", "Results folder"),
                "Give an earlier folder to keep its reviews, and to skip work that is done.",
            )
        else:
            self.add_output(QgsProcessingOutputFolder("OUTPUT", "Results folder"))
        self.add_output(QgsProcessingOutputFile("GEOPACKAGE", "GeoPackage"))
        self.add_output(QgsProcessingOutputVectorLayer("CROSSINGS", "Crossings"))
        # Not as HTML outputs, for which QGIS opens a panel that takes the room of ours.
        self.add_output(QgsProcessingOutputFile("REPORT", "Report"))
        self.add_output(QgsProcessingOutputFile("MAP", "Web map"))

    def add_more_options(self) -> None:
        """Add the parameter through which any other option can be given."""
        self.add(
            QgsProcessingParameterString("EXTRA", "More options", optional=True),
            f"As on the command line; see `gradecross {self.name()} --help`.",
            advanced=True,
        )

    def add_results_folder(self, name: str, title: str = "Results folder") -> None:
        """Add an input that is the folder of an earlier run."""
        folder = QgsProcessingParameterFile.Behavior.Folder
        self.add(QgsProcessingParameterFile(name, title, folder), f"It holds {GEOPACKAGE}.")

    def add_option(
        self, parameter: QgsProcessingParameterDefinition, about: str, *, advanced: bool = True
    ) -> None:
        """Add a parameter that is passed on as it is: `Z_UNIT` becomes `--z-unit`."""
        self.add(parameter, about, advanced=advanced)
        self._options.append(parameter.name())

    def add_text_option(self, name: str, title: str, about: str, *, advanced: bool = True) -> None:
        """As `add_option`, for text that may be left empty."""
        text = QgsProcessingParameterString(name, title, optional=True)
        self.add_option(text, about, advanced=advanced)

    def prepareAlgorithm(
        self, parameters: dict, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._signals = QgsApplication.processingRegistry().providerById(NAME)
        self.folder = Path(absolute(self.parameterAsString(parameters, self.FOLDER, context)))
        self._problem = None
        try:
            self._arguments = [self.name(), *self.arguments(parameters, context)]
            self._arguments += [*self._option_arguments(parameters, context)]
        except (PluginError, OSError) as error:
            self._problem = error  # Raised here, it would be logged but not reach the caller.
        return True

    def processAlgorithm(
        self, parameters: dict, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        feedback, load = feedback or QgsProcessingFeedback(), False
        with as_processing_error():
            if self._problem:
                raise self._problem
            # The window lets go of the rasters, which Windows would not let the program replace.
            self._signals.writing.emit(str(self.folder))
            try:
                run_command(self._program(feedback), self._arguments, feedback)
                load = self.parameterAsBoolean(parameters, "LOAD", context)
            finally:
                self._signals.written.emit(str(self.folder), load)
        return {
            "OUTPUT": str(self.folder),
            "GEOPACKAGE": str(self.folder / GEOPACKAGE),
            "CROSSINGS": f"{self.folder / GEOPACKAGE}|layername=crossings",
            "REPORT": str(self.folder / "report.html"),
            "MAP": str(self.folder / "map.html"),
        }

    def _program(self, feedback: QgsProcessingFeedback) -> Path:
        try:
            program = find_program()
        except PluginError as error:
            self._signals.program_unfit.emit(str(error))
            raise
        if warning := mismatch(program, version_of(program, feedback)):
            feedback.pushWarning(warning)
            self._signals.program_unfit.emit(warning)
        return program

    def _plain(
        self,
        kind: QgsProcessingParameterDefinition,
        parameters: dict,
        context: QgsProcessingContext,
    ) -> Any:
        """A parameter's value, as the command line takes it."""
        if kind.type() == "crs":
            crs = self.parameterAsCrs(parameters, kind.name(), context)
            return crs_text(crs) if crs.isValid() else None
        if kind.type() == "boolean":
            return self.parameterAsBoolean(parameters, kind.name(), context)
        return self.parameterAsString(parameters, kind.name(), context)

    def _option_arguments(self, parameters: dict, context: QgsProcessingContext) -> Iterator[str]:
        for name in self._options:
            option = f"--{name.lower().replace('_', '-')}"
            if value := self._plain(self.parameterDefinition(name), parameters, context):
                yield option if value is True else f"{option}={value}"
        extra = shlex.shlex(self.parameterAsString(parameters, "EXTRA", context), posix=True)
        extra.whitespace_split, extra.commenters, extra.escape = True, "", ""  # C:\scans\#1
        try:
            yield from extra
        except ValueError as error:
            raise PluginError(f"More options: {error}.") from error


@contextmanager
def as_processing_error() -> Iterator[None]:
    """Processing shows only its own exception without a traceback."""
    try:
        yield
    except (PluginError, OSError) as error:
        raise QgsProcessingException(str(error)) from None
