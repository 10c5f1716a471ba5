"""What QGIS loads."""

from __future__ import annotations

from qgis.core import QgsApplication

from .algorithms.provider import Provider


class Plugin:
    """`qgis_process` calls only `initProcessing`, and has no window."""

    def __init__(self) -> None:
        self.provider: Provider | None = None
        self.window = None

    def initProcessing(self) -> None:
        if self.provider is None:
            provider = Provider()
            if not QgsApplication.processingRegistry().addProvider(provider):
                raise RuntimeError("Another copy of the gradecross plugin is already loaded.")
            self.provider = provider

    def initGui(self) -> None:
        from .window import Window

        self.initProcessing()
        self.window = Window(self.provider)

    def unload(self) -> None:
        if self.window is not None:
            self.window.close()
            self.window = None
        if self.provider and QgsApplication.processingRegistry().removeProvider(self.provider):
            self.provider = None
