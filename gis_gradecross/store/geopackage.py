"""`gradecross.gpkg` in and out."""

import json
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from gis_gradecross import __version__
from gis_gradecross.core.errors import InputError, OutputError
from gis_gradecross.core.gdal_paths import keep_paths_literal
from gis_gradecross.results.migration import migrate, spared, stored_fields
from gis_gradecross.results.schema import FORMAT_VERSION, LAYERS
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.keeping import PEOPLES_LAYERS, with_peoples_work
from gis_gradecross.reviews.own_columns import KEPT, OWN_COLUMNS, own_columns, put_back
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.editing import (
    SIDE_FILES,
    EditedMeanwhileError,
    connect,
    drop_layer,
    editing,
    snapshot,
)
from gis_gradecross.store.inputs import located_from, relative_to
from gis_gradecross.store.own_columns import add_columns, own_types, read_columns
from gis_gradecross.store.styles import has_style, qml

GEOPACKAGE = "gradecross.gpkg"
META_TABLE = "gradecross_meta"
STYLE_TABLE = "layer_styles"

_EDITED_BY_PEOPLE = {"crossings": "crossing_id"} | PEOPLES_LAYERS
_OUR_STYLE = "gradecross"  # As a style's owner, which QGIS blanks when a person saves over it.
_ATTEMPTS = 3
_SYNCHRONOUS = "OGR_SQLITE_SYNCHRONOUS"

keep_paths_literal()


def write_results(folder: Path, results: Results) -> None:
    """Put the layers of `results` in the folder's GeoPackage, in place of those of earlier runs.

    What people put there stays: reviews, even ones made a moment ago, and their own layers,
    styles and columns. The file may be open in QGIS meanwhile.
    """
    path = folder / GEOPACKAGE
    if not path.exists():
        with replacing(path) as draft:
            made = draft.with_name(f"made-{GEOPACKAGE}")
            _write(made, folder, put_back(with_peoples_work(results)))
            shutil.copyfile(made, draft)  # SQLite lets no group write to a file that it creates.
            for ending in SIDE_FILES:  # Of a deleted file; SQLite would replay them into this one.
                Path(f"{path}{ending}").unlink(missing_ok=True)
        return
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with editing(path) as draft:
                _rewrite(draft, path, results)
            return
        except (DataSourceError, DataLayerError) as error:
            raise OutputError(
                f"{path}: cannot be written ({error}), and is as it was. Check the free space."
            ) from error
        except EditedMeanwhileError:
            if not attempts_left:
                raise


def _rewrite(draft: Path, path: Path, results: Results) -> None:
    stored = _read(draft, path, only=[*_EDITED_BY_PEOPLE, KEPT])
    results = put_back(with_peoples_work(results, stored))
    present = {name for name, _ in pyogrio.list_layers(draft)}
    for name in present - set(stored.meta["layers"]):
        if name.lower() in results.layers:
            raise OutputError(
                f"{path}: your layer `{name}` has the name of one of the results. Rename it in the "
                "QGIS browser, and run the command again."
            )
    for name in set(stored.meta["layers"]) - set(results.layers):
        drop_layer(draft, name)
    numbered = {
        name: _numbered_as_before(results[name], draft, name, key)
        for name, key in _EDITED_BY_PEOPLE.items()
        if name in present and name in results.layers
    }
    results = replace(results, layers={**results.layers, **numbered})
    styles = pyogrio.read_dataframe(draft, layer=STYLE_TABLE) if STYLE_TABLE in present else None
    _write(draft, path.parent, results, styles)


def _write(
    path: Path, folder: Path, results: Results, stored_styles: pd.DataFrame | None = None
) -> None:
    versions = {"format_version": FORMAT_VERSION, "software_version": __version__}
    ours = {
        "layers": list(results.layers),
        "fields": {n: [*LAYERS[n].fields] for n in results.layers},
    }
    meta = relative_to(folder, results.meta) | versions | ours
    values = [json.dumps(value, default=str) for value in meta.values()]
    for name, frame in results.layers.items():
        own = own_columns(name, frame)
        _write_layer(path, name, frame.drop(columns=own) if own else frame, LAYERS[name].geometry)
        if own:
            table = frame[own].set_axis(frame.get("fid", range(1, len(frame) + 1)))
            add_columns(path, name, table, results.meta[OWN_COLUMNS].get(name, {}))
    _write_layer(path, META_TABLE, pd.DataFrame({"key": list(meta), "value": values}), None)
    styles = _style_table(results.layers)
    if stored_styles is not None:
        own = stored_styles[stored_styles["owner"] != _OUR_STYLE]
        restyled = own.loc[own["useAsDefault"].isin([True]), "f_table_name"]
        rows = [styles[~styles["f_table_name"].isin(restyled)], own]
        styles = pd.DataFrame([row for each in rows for row in each.to_dict("records")])
        styles["update_time"] = pd.to_datetime(styles["update_time"], utc=True)
    _write_layer(path, STYLE_TABLE, styles, None)


def _style_table(layer_names: Iterable[str]) -> pd.DataFrame:
    """The rows of the table in which QGIS looks for the default style of a GeoPackage layer."""
    return pd.DataFrame(
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": name,
            "f_geometry_column": "geom" if LAYERS[name].geometry else "",
            "styleName": name,
            "styleQML": qml(name),
            "styleSLD": "",
            "useAsDefault": True,
            "description": LAYERS[name].about,
            "owner": _OUR_STYLE,
            "ui": "",
            "update_time": pd.Timestamp(0, tz="UTC"),  # so that a style saved by the user is newer
        }
        for name in layer_names
        if has_style(name)
    )


def _numbered_as_before(frame: pd.DataFrame, draft: Path, name: str, key: str) -> pd.DataFrame:
    """QGIS saves pending edits by feature number, so a number must go on meaning the same row."""
    before = pyogrio.read_dataframe(draft, layer=name, columns=[key], fid_as_index=True)
    numbers = frame[key].map(dict(zip(before[key], before.index, strict=True))).astype(float)
    fresh = max(before.index, default=0) + numbers.isna().cumsum()
    return frame.assign(fid=numbers.fillna(fresh).astype("int64"))


def _write_layer(path: Path, name: str, frame: pd.DataFrame, geometry: str | None) -> None:
    # This is a draft, so nothing is gained by waiting for the disk after every layer.
    before = pyogrio.get_gdal_config_option(_SYNCHRONOUS)
    pyogrio.set_gdal_config_options({_SYNCHRONOUS: False})
    try:
        # Older GDAL, and so older QGIS, warns about GeoPackage 1.4.
        pyogrio.write_dataframe(
            frame, path, name, "GPKG", geometry_type=geometry, dataset_options={"VERSION": "1.3"}
        )
    finally:
        pyogrio.set_gdal_config_options({_SYNCHRONOUS: before})


def read_results(folder: str | Path) -> Results:
    """Read the results in an output folder."""
    return _read_in_use(Path(folder, GEOPACKAGE), LAYERS)


def read_reviewed(folder: Path) -> Results:
    """Only the layers that hold people's work, and the track."""
    return _read_in_use(folder / GEOPACKAGE, [*_EDITED_BY_PEOPLE, KEPT, "track"])


def read_layers(
    folder: str | Path, names: Collection[str], *, crossing_ids: Collection[str] | None = None
) -> Results:
    """Our fields of a few layers, straight from the file, which is quick however large that is.

    With `crossing_ids`, a layer that has the field gives only the rows of those crossings.
    """
    path = Path(folder, GEOPACKAGE)
    quoted = ", ".join("'{}'".format(name.replace("'", "''")) for name in crossing_ids or [""])
    # GDAL's SQLite cannot see the locks of Python's, and would remove a log that a script has open.
    has_log = Path(f"{path}-wal").exists()
    with _reading(path), snapshot(path) if has_log else nullcontext(path) as file:
        meta, present, crs = _contents(file, path)
        layers = {}
        for name in set(names).intersection(present):
            fields = [*stored_fields(name, meta)]
            is_chosen = crossing_ids is not None and "crossing_id" in fields
            where = f"crossing_id IN ({quoted})" if is_chosen else None
            layers[name] = pyogrio.read_dataframe(file, layer=name, columns=fields, where=where)
    return replace(Results(crs, {}, {}).with_layers(**migrate(layers, meta)), meta=meta)


def read_meta(folder: Path) -> dict[str, Any] | None:
    """Only the metadata, as it is stored; None if the folder holds no results."""
    path = folder / GEOPACKAGE
    with suppress(_NoResultsError), _reading(path):
        return _stored_meta(path, path)
    return None


def _read_in_use(path: Path, only: Collection[str]) -> Results:
    with _reading(path), snapshot(path) as copy:
        return _read(copy, path, only)


class _NoResultsError(InputError):
    pass


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, PermissionError, DataLayerError) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Save your edits or close it in the program that "
            "has it open, and run the command again."
        ) from error
    except (sqlite3.DatabaseError, FileNotFoundError, NotADirectoryError) as error:
        raise _no_results(path) from error


def _no_results(path: Path) -> InputError:
    return _NoResultsError(
        f"{path}: no gradecross results here. Give the --out folder of `gradecross inspect`."
    )


def _stored_meta(copy: Path, path: Path) -> dict[str, Any]:
    with connect(copy) as file:
        if not file.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [META_TABLE]).fetchone():
            raise _no_results(path)
        rows = file.execute(f"SELECT key, value FROM {META_TABLE}")
        meta = {key: json.loads(value) for key, value in rows}
    if "format_version" not in meta:
        raise _no_results(path)
    if meta["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: written by gradecross {meta['software_version']}, in a newer format than "
            f"{__version__} reads. Upgrade gradecross."
        )
    return meta


def _contents(copy: Path, path: Path) -> tuple[dict[str, Any], list[str], CRS]:
    """The metadata, the layers that are ours, and their CRS."""
    meta = located_from(path.parent, _stored_meta(copy, path))
    meta.pop("files", None)
    try:
        kinds = dict(pyogrio.list_layers(copy))
        ours = [name for name in meta["layers"] if name in kinds and name in LAYERS]
        crs = pyogrio.read_info(copy, layer=next(name for name in ours if kinds[name]))["crs"]
    except (DataSourceError, DataLayerError, KeyError, StopIteration) as error:
        raise _no_results(path) from error
    return meta, ours, CRS(crs)


def _read(copy: Path, path: Path, only: Collection[str]) -> Results:
    """The layers that are asked for, and any to which a person has added a column."""
    meta, ours, crs = _contents(copy, path)
    layers, types = {}, dict(meta.get(OWN_COLUMNS, {}))
    for name, own in own_types(copy, {name: stored_fields(name, meta) for name in ours}).items():
        types[name] = {spared(name, column): kind for column, kind in own.items()}
        if own or name in only:
            layers[name] = _read_layer(copy, name, own)
    meta[OWN_COLUMNS] = {name: columns for name, columns in types.items() if columns}
    return replace(Results(crs, {}, {}).with_layers(**migrate(layers, meta)), meta=meta)


def _read_layer(copy: Path, name: str, own: Collection[str]) -> pd.DataFrame:
    frame = pyogrio.read_dataframe(copy, layer=name)
    if own:
        theirs = read_columns(copy, name, own).rename(columns=partial(spared, name))
        frame = frame.drop(columns=list(own), errors="ignore").join(theirs)
    if "crossing_id" in frame:  # Files are named after it, and anyone may have edited it.
        frame["crossing_id"] = frame["crossing_id"].replace(r"[/\\:]", "-", regex=True)
    return frame
