"""Run by QGIS's own Python: print as JSON how each layer of an output folder is styled."""

import json
import sys
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRenderContext,
    QgsVectorLayer,
)


def describe_vector(layer):
    described = {"loaded": layer.loadDefaultStyle()[1], "fields": [], "undrawn": 0}
    if layer.isSpatial():
        renderer, context = layer.renderer().clone(), QgsRenderContext()
        renderer.startRender(context, layer.fields())
        # QGIS asks the file only for the features that the renderer's filter lets through.
        features = layer.getFeatures(renderer.filter(layer.fields()) or "true")
        drawn = sum(renderer.willRenderFeature(feature, context) for feature in features)
        described["undrawn"] = layer.featureCount() - drawn
        described["fields"] = sorted(renderer.usedAttributes(context))
        described["colours"] = [symbol.color().name() for symbol in renderer.symbols(context)]
        renderer.stopRender(context)
    return described


def describe(folder):
    package = str(folder / "gradecross.gpkg")
    vectors = {
        part.name(): describe_vector(QgsVectorLayer(part.uri(), part.name()))
        for part in QgsProviderRegistry.instance().querySublayers(package)
    }
    rasters = {}
    for name in ("height/X1.tif", "height/corridor.vrt", "contact/X1.tif"):
        layer = QgsRasterLayer(str(folder / name))
        rasters[name] = layer.renderer().type()
    return {"vectors": vectors, "rasters": rasters}


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    print(json.dumps(describe(Path(sys.argv[1]))))
