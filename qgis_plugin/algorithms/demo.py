"""`gradecross:demo`."""

from __future__ import annotations

from qgis.core import QgsProcessingContext

from .base import Command


class Demo(Command):
    """Simulates a scan of a short railway line, and inspects it. It needs no input."""

    TITLE = "Run the demo"

    def declare(self) -> None:
        pass

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        return [f"--out={self.folder}"]
