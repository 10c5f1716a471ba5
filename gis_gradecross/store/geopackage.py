"""`gradecross.gpkg` in and out."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from gis_gradecross import __version__
from gis_gradecross.errors import InputError
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.results import Results
from gis_gradecross.store.schema import FORMAT_VERSION, LAYERS
from gis_gradecross.store.styles import STYLE_TABLE, style_table

GEOPACKAGE = "gradecross.gpkg"
META_TABLE = "gradecross_meta"


def write_results(folder: Path, results: Results) -> None:
    """Write every layer of `results`, replacing the folder's GeoPackage."""
    meta = {**results.meta, "format_version": FORMAT_VERSION, "software_version": __version__}
    values = [json.dumps(value, default=str) for value in meta.values()]
    with replacing(folder / GEOPACKAGE) as draft:
        for name, frame in results.layers.items():
            _write_layer(draft, name, frame, LAYERS[name].geometry)
        _write_layer(draft, META_TABLE, pd.DataFrame({"key": list(meta), "value": values}), None)
        _write_layer(draft, STYLE_TABLE, style_table(results.layers), None)


def _write_layer(path: Path, name: str, frame: pd.DataFrame, geometry: str | None) -> None:
    # Older GDAL, and so older QGIS, warns about GeoPackage 1.4.
    pyogrio.write_dataframe(
        frame, path, layer=name, geometry_type=geometry, dataset_options={"VERSION": "1.3"}
    )


def read_results(folder: str | Path) -> Results:
    """Read the results in an output folder."""
    path = Path(folder, GEOPACKAGE)
    try:
        stored = pyogrio.read_dataframe(path, layer=META_TABLE)
        names = [name for name, _ in pyogrio.list_layers(path) if name in LAYERS]
        layers = {name: pyogrio.read_dataframe(path, layer=name) for name in names}
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path}: no gradecross results here. Give the --out folder of `gradecross inspect`."
        ) from error
    meta = dict(zip(stored["key"], map(json.loads, stored["value"]), strict=True))
    if meta["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: written by gradecross {meta['software_version']}, in a newer format than "
            f"{__version__} reads. Upgrade gradecross."
        )
    crs = CRS(next(frame.crs for name, frame in layers.items() if LAYERS[name].geometry))
    return replace(Results(crs, {}, {}).with_layers(**layers), meta=meta)
