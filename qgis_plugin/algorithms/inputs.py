"""Parameters that take a layer of the project or any file, and the paths that they stand for.

QGIS's own parameters accept only what QGIS can draw. That rules out a folder of scans and an SBET
trajectory, and means opening each of a thousand tiles just to check the dialog.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterVectorLayer,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ..about import PluginError
from ..results.history import EXPORTED_TO

EXPORTS = "input"
"""Where layers that are not plain files are saved, inside the results folder."""
_FID = "exported_fid"  # A column named `fid` need not be a unique number.


class _Unopened:
    """Leaves the judging of a path to the program, which can say what is wrong with it."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return bool(_listed(value)) or super().checkValueIsAcceptable(None, context)

    def valueAsPythonString(self, value: Any, context: QgsProcessingContext) -> str:
        return repr(self.valueAsJsonObject(value, context))

    def valueAsJsonObject(self, value: Any, context: QgsProcessingContext) -> Any:
        found = [_resolved(each, context) for each in _listed(value)]
        names = [each if isinstance(each, str) else _lasting_name(each) for each in found]
        return names if isinstance(value, list) else next(iter(names), None)


class ScansParameter(_Unopened, QgsProcessingParameterMultipleLayers):
    """Point clouds and rasters: layers, files, folders or URLs."""

    def __init__(self, name: str, title: str, optional: bool = False) -> None:
        super().__init__(name, title, QgsProcessing.SourceType.TypeMapLayer, optional=optional)

    def createFileFilter(self) -> str:
        return "Scans (*.las *.laz *.tif *.tiff *.vrt);;All files (*)"


class VectorParameter(_Unopened, QgsProcessingParameterVectorLayer):
    """A vector layer, a table, or any file."""

    def __init__(self, name: str, title: str, optional: bool = False) -> None:
        super().__init__(name, title, [QgsProcessing.SourceType.TypeVector], optional=optional)


def scan_paths(value: Any, context: QgsProcessingContext) -> list[str]:
    """What the program is given for the value of a `ScansParameter`."""
    if isinstance(value, str) and not Path(value[:250]).exists():
        value = value.split(";")  # As typed in the batch dialog.
    scans = [_resolved(each, context) for each in _listed(value)]
    for layer in scans:
        if isinstance(layer, QgsVectorLayer) or not (isinstance(layer, str) or _file_of(layer)):
            raise PluginError(f"The layer {layer.name()} is not a point cloud or raster file.")
    return [absolute(scan if isinstance(scan, str) else _file_of(scan)) for scan in scans]


def lines_option(option: str, value: Any, context: QgsProcessingContext, out: Path) -> list[str]:
    """`--track` or `--roads`, with the lines as the project shows them."""
    layer = _vector(value, context)
    if not isinstance(layer, QgsVectorLayer):
        return [f"--{option}={absolute(layer)}"] if layer else []
    if layer.geometryType() != QgsWkbTypes.GeometryType.LineGeometry and _is_whole_file(layer):
        return [f"--{option}={_file_of(layer)}"]  # A trajectory, whose columns the program reads.
    # The project may have filtered the lines, edited them or given them their CRS.
    return [f"--{option}={_exported(layer, out / EXPORTS / f'{option}.gpkg', context)}"]


def inventory_options(value: Any, context: QgsProcessingContext, out: Path) -> list[str]:
    """`--inventory`: the file itself if possible, so that the corrected copy has its format."""
    layer = _vector(value, context)
    if not isinstance(layer, QgsVectorLayer):
        return [f"--inventory={absolute(layer)}"] if layer else []
    if not _is_whole_file(layer):
        return [f"--inventory={_exported(layer, out / EXPORTS / 'inventory.gpkg', context)}"]
    options = {"inventory": _file_of(layer), "inventory-layer": _parts(layer).get("layerName")}
    if layer.providerType() == "delimitedtext":
        query = QUrlQuery(QUrl(layer.source()))
        for axis in "xy":
            decoded = QUrl.ComponentFormattingOption.FullyDecoded
            options[f"{axis}-column"] = query.queryItemValue(f"{axis}Field", decoded)
    if layer.crs().isValid() and (
        options.get("x-column") or layer.crs() != layer.dataProvider().crs()
    ):
        options["inventory-crs"] = crs_text(layer.crs())
    return [f"--{name}={value}" for name, value in options.items() if value]


def selected_features(value: Any, context: QgsProcessingContext) -> QgsVectorLayer:
    """A copy of what is selected in the layer that is the value of a `VectorParameter`."""
    layer = _vector(value, context)
    if not isinstance(layer, QgsVectorLayer) or not layer.selectedFeatureCount():
        raise PluginError("Nothing is selected in the crossing database. Select some features.")
    return layer.materialize(QgsFeatureRequest().setFilterFids(layer.selectedFeatureIds()))


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    """A CRS that the user defined has an id that only their QGIS knows."""
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()


def _listed(value: Any) -> list[Any]:
    # A layer's truth would be whether it has features.
    values = value if isinstance(value, (list, tuple)) else [value]
    return [each for each in values if isinstance(each, QgsMapLayer) or each]


def _resolved(value: Any, context: QgsProcessingContext | None) -> QgsMapLayer | str:
    """A layer that is already loaded, or else text."""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    if isinstance(value, QgsProperty):
        value = value.valueAsString(context.expressionContext())[0]
    if isinstance(value, QgsMapLayer):
        return value
    layer = QgsProcessingUtils.mapLayerFromString(str(value), context, False)
    return str(value) if layer is None else layer


def _vector(value: Any, context: QgsProcessingContext) -> QgsVectorLayer | str | None:
    found = next((_resolved(each, context) for each in _listed(value)), None)
    # Such as `rail.gpkg|layername=tracks`, or a database.
    if isinstance(found, str) and any(sign in found for sign in ("|", "://", "dbname=")):
        layer = QgsProcessingUtils.mapLayerFromString(found, context)
        found = found if layer is None else layer
    if isinstance(found, QgsMapLayer) and not isinstance(found, QgsVectorLayer):
        raise PluginError(f"The layer {found.name()} is not a vector layer or a table.")
    return found


def _parts(layer: QgsMapLayer) -> dict[str, Any]:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())


def _file_of(layer: QgsMapLayer) -> str | None:
    return _parts(layer).get("path") or None


def _lasting_name(layer: QgsMapLayer) -> str:
    return layer.source() if layer.providerType() in ("ogr", "gdal", "pdal", "copc") else layer.id()


def _is_whole_file(layer: QgsVectorLayer) -> bool:
    on_disk = layer.providerType() in ("ogr", "delimitedtext") and Path(_file_of(layer)).exists()
    return on_disk and not (layer.subsetString() or layer.isModified() or layer.vectorJoins())


def absolute(path: str) -> str:
    """No name may pass for an option."""
    return (
        path
        if "://" in path or path.startswith("/vsi")
        else str(Path(path).expanduser().absolute())
    )


def _exported(layer: QgsVectorLayer, path: Path, context: QgsProcessingContext) -> Path:
    if _file_of(layer) and Path(_file_of(layer)) == path:
        if _is_whole_file(layer):
            return path
        path = path.with_name(f"{path.stem}-edited.gpkg")
    while path.exists() and not _is_export(path):
        path = path.with_name(f"{path.stem}-copy.gpkg")
    path.parent.mkdir(parents=True, exist_ok=True)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = [f"FID={_FID}"]
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), context.transformContext(), options
    )
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise PluginError(f"The layer {layer.name()} cannot be saved as {path}: {message}")
    layer.setCustomProperty(EXPORTED_TO, str(path.resolve()))
    return path


def _is_export(path: Path) -> bool:
    """Any other file is the user's own."""
    layer = QgsVectorLayer(str(path), "", "ogr")
    return layer.isValid() and layer.fields().names()[:1] == [_FID]
