"""People's own columns in a GeoPackage. SQL keeps their types and values; pandas would not."""

import re
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

import pandas as pd

_TYPE_OF_KIND = {"b": "BOOLEAN", "i": "INTEGER", "u": "INTEGER", "f": "REAL"}
_OF_THE_SPATIAL_INDEX = ("ST_IsEmpty", "ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")


def own_types(copy: Path, ours: Mapping[str, Collection[str]]) -> dict[str, dict[str, str]]:
    """By layer, the SQL type of each column that is not among `ours`."""
    query = "SELECT name, type FROM pragma_table_info(?) WHERE NOT pk AND name != 'geom'"
    with closing(sqlite3.connect(copy)) as file:
        return {
            layer: {name: kind for name, kind in file.execute(query, [layer]) if name not in fields}
            for layer, fields in ours.items()
        }


def read_columns(copy: Path, layer: str, names: Collection[str]) -> pd.DataFrame:
    """Some columns of a layer, in the order of its features. Binary values come as hex."""
    with closing(sqlite3.connect(copy)) as file:
        query = f"SELECT {', '.join(map(quoted, names))} FROM {layer} ORDER BY rowid"
        rows = [
            [v.hex() if isinstance(v, bytes) else v for v in row] for row in file.execute(query)
        ]
        return pd.DataFrame(rows, columns=list(names), dtype=object).convert_dtypes()


def add_columns(draft: Path, layer: str, table: pd.DataFrame, types: Mapping[str, str]) -> None:
    """Add the columns of a table, whose index is the feature number, to a layer."""
    with closing(sqlite3.connect(draft)) as file, file:
        # Its triggers must find these, but call them only when a geometry changes.
        for name in _OF_THE_SPATIAL_INDEX:
            file.create_function(name, 1, lambda _: None)
        added = set()
        for name, column in table.items():
            if name.lower() not in added:  # To SQLite, `Notes` and `notes` are one column.
                kind = _checked(types.get(name) or _TYPE_OF_KIND.get(column.dtype.kind, "TEXT"))
                file.execute(f"ALTER TABLE {layer} ADD COLUMN {quoted(name)} {kind}")
                added.add(name.lower())
            values = column.dropna()
            if types.get(name, "").startswith("BLOB"):
                values = values.map(bytes.fromhex)
            file.executemany(
                f"UPDATE {layer} SET {quoted(name)} = ? WHERE rowid = ?",
                zip(values.tolist(), values.index.tolist(), strict=True),
            )


def _checked(kind: str) -> str:
    """The file may come from anyone, and a type cannot be quoted."""
    return kind if re.fullmatch(r"\w+(\(\d+\))?", kind) else "TEXT"


def quoted(name: str) -> str:
    """The name of a table or a column, for SQL."""
    return '"{}"'.format(name.replace('"', '""'))
