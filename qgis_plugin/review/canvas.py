"""What the panel does on the map."""

from __future__ import annotations

from typing import Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsWkbTypes,
)
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QKeyEvent

_MARGIN_M = 45.0


class Canvas:
    """Takes and gives points in the CRS of the results, whatever that of the project."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        self.canvas, self.crs = canvas, QgsCoordinateReferenceSystem()
        self.tool = _PickTool(canvas)
        self.band = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.LineGeometry)
        self.band.setStrokeColor(QColor(0, 190, 255, 170))
        self.band.setWidth(4)

    def frame(self, *points: QgsPointXY) -> None:
        """Zoom to these points and the ground around them."""
        extent = QgsGeometry.fromMultiPointXY(list(points)).boundingBox().buffered(_MARGIN_M)
        try:
            self.canvas.setExtent(self._transform().transformBoundingBox(extent))
        except QgsCsException:  # The project's CRS does not reach the survey.
            return
        self.canvas.refresh()

    def highlight(self, line: QgsGeometry | None) -> None:
        self.band.reset(QgsWkbTypes.GeometryType.LineGeometry)
        if line is not None:
            self.band.setToGeometry(line, self.crs)

    def pick(self, then: Callable[[QgsPointXY | None], None]) -> None:
        """Wait for one click. Escape, a right click or another tool give None."""

        def picked(at: QgsPointXY | None) -> None:
            shown_in = self.canvas.mapSettings().destinationCrs()
            back = QgsCoordinateTransform(shown_in, self.crs, QgsProject.instance())
            try:
                at = None if at is None else back.transform(at)
            except QgsCsException:
                at = None
            then(at)

        self.tool.start(picked)

    def close(self) -> None:
        self.tool.finish(None)
        self.canvas.scene().removeItem(self.band)

    def _transform(self) -> QgsCoordinateTransform:
        shown_in = self.canvas.mapSettings().destinationCrs()
        return QgsCoordinateTransform(self.crs, shown_in, QgsProject.instance())


class _PickTool(QgsMapTool):
    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._then: Callable[[QgsPointXY | None], None] | None = None
        self._earlier: QgsMapTool | None = None

    def start(self, then: Callable[[QgsPointXY | None], None]) -> None:
        self.finish(None)
        self._earlier, self._then = self.canvas().mapTool(), then
        self.canvas().setMapTool(self)
        self.canvas().setFocus()

    def finish(self, at: QgsPointXY | None) -> None:
        then, self._then = self._then, None
        if then:
            self.canvas().unsetMapTool(self)
            if self._earlier is not None:
                self.canvas().setMapTool(self._earlier)
            then(at)

    def deactivate(self) -> None:
        then, self._then = self._then, None
        super().deactivate()
        if then:
            then(None)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        self.finish(event.mapPoint() if event.button() == Qt.MouseButton.LeftButton else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finish(None)
