"""Tables as people save them: delimited text and spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array

SPREADSHEET_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
SEPARATORS = ",;\t| "
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits is taken.
HEADER_WITHIN_ROWS = 100
HEADER_WITHIN_CHARACTERS = 100_000

_FIGURE = re.compile(r"[-+−]?[\d.,+]+['’]?")
_TOTAL = r"(?i)\s*(grand |sub-?)?totals?( crossings)?[\W\d]*"

IsHeader = Callable[[list[str]], bool]


@dataclass
class Table:
    """The rows below a header, parsed on demand: a cell that is never asked for costs little.

    Rows go by their number in the file. A `sheet` of a spreadsheet is held as delimited text too.
    """

    path: Path
    sheet: str | None
    encoding: str
    separator: str
    header_row: int
    header: list[str]
    utf8: bytes = field(repr=False)
    _row_count: int = 0

    def cells(self, columns: list[str], rows: pd.Index | None = None) -> pd.DataFrame:
        """Text, "" where empty."""
        # A stray quote, or an old Mac's line ends, would make the rows' starts wrong.
        if rows is None or len(self._starts) != self._row_count + 1:
            return self._body(columns, object).loc[slice(None) if rows is None else rows]
        places = rows - self.header_row
        chosen = b"".join(self.utf8[self._starts[at - 1] : self._starts[at]] for at in places)
        return self._parse(chosen, columns, object).set_axis(rows)[columns]

    def numbers_or_cells(self, columns: list[str]) -> pd.DataFrame:
        """Floats if these columns hold nothing but plain numbers and blanks, which is quicker."""
        with suppress(ValueError):
            return self._body(columns, float)
        return self.cells(columns)

    @cached_property
    def _starts(self) -> Array:
        """Where each row starts, and the last one ends."""
        data = np.frombuffer(self.utf8, np.uint8)
        ends, quotes = (np.flatnonzero(data == ord(mark)) for mark in '\n"')
        return np.r_[0, ends[np.searchsorted(quotes, ends) % 2 == 0] + 1]

    def _body(self, columns: list[str], dtype: type) -> pd.DataFrame:
        with _explained(self.path):
            rows = self._parse(self.utf8, columns, dtype)
        rows.index += self.header_row + 1
        self._row_count = len(rows)
        slipped = rows.index[rows.pop("").notna() if dtype is float else rows.pop("") != ""]
        if len(slipped):
            raise InputError(
                f"{self.path}: row {slipped[0]} has more cells than the header. Put quotes round "
                f"any cell that contains {self.separator!r}."
            )
        return rows[columns]

    def _parse(self, rows: bytes, columns: list[str], dtype: type) -> pd.DataFrame:
        # One column more than the header has, with no name, catches rows whose cells have slipped.
        names = [*self.header, ""]
        return pd.read_csv(
            io.BytesIO(self.separator.join("_" * len(names)).encode() + b"\n" + rows),
            sep=self.separator,
            header=0,
            names=names,
            usecols=[*columns, ""],
            index_col=False,
            dtype=dtype,
            na_filter=dtype is float,
            skip_blank_lines=False,
            skipinitialspace=True,
        )


def column_key(name: object) -> str:
    """A name without case, accents, spaces or punctuation: `Libellé IF ` gives `libelleif`."""
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", str(name)).casefold())


def read_table(
    path: str | Path,
    is_header: IsHeader,
    *,
    expected: str = "the columns",
    unnamed: Sequence[str] = (),
) -> pd.DataFrame:
    """Read the rows below the first row that `is_header` accepts, without the empty ones.

    Cells are text, "" where empty, and the index is the row's number in the file. `expected`
    completes the message "none of the first rows names ..." for a file without such a header.
    If such a file begins with numbers, its columns are taken to be the `unnamed`, if any.
    """
    table = open_table(Path(path), is_header, expected, unnamed)
    return without_idle_rows(table.cells(table.header), table)


def open_table(
    path: Path, is_header: IsHeader, expected: str, unnamed: Sequence[str] = ()
) -> Table:
    """Find the table that `read_table` would read."""
    with _explained(path):
        for sheet, encoding, text in _texts(path):
            if headers := [each for sep in SEPARATORS for each in _header(text, sep, is_header)]:
                # Spaces come last, as they split a title into words that may pass for a header.
                sep, row, names, end = max(headers, key=lambda h: (h[0] != " ", len(h[2])))
                return Table(path, sheet, encoding, sep, row, names, f"{text[end:]}\n".encode())
            for sep in ";\t|, " if unnamed else "":  # A comma may be a decimal mark.
                first: list[str] = next(split_rows(text.strip().splitlines()[:1], sep), [])
                cells = [cell.strip() for cell in first if cell.strip()]
                if 1 < len(cells) <= len(unnamed) and all(map(_FIGURE.fullmatch, cells[:2])):
                    return Table(path, sheet, encoding, sep, 0, [*unnamed], f"{text}\n".encode())
    raise InputError(f"{path}: none of the first {HEADER_WITHIN_ROWS} rows names {expected}.")


def without_idle_rows(columns: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Some columns of a table, less the rows that are wholly empty, repeat the header or sum up."""
    first = columns.iloc[:, :2]
    is_suspect = (first.isna() | first.isin(["", first.columns[0]])).any(axis="columns")
    idle = columns.index[is_suspect].union(columns.index[~is_suspect][-1:])  # Sums come last.
    if len(idle):
        cells = table.cells(table.header, idle)
        labels = cells.iloc[:, :2].sum(axis="columns")
        is_total = labels.astype(str).str.fullmatch(_TOTAL)
        idle = idle[((cells == "") | (cells == table.header)).all(axis="columns") | is_total]
    return columns.drop(idle) if len(idle) else columns


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from error
    except (CalamineError, csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path}: is damaged or is not a table ({str(error).strip()}). Save it again as CSV."
        ) from error


def _texts(path: Path) -> Iterator[tuple[str | None, str, str]]:
    """The name, the encoding and the text of each sheet; a text file is one sheet with no name."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        sheets = pd.read_excel(
            path, None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
        for name, sheet in sheets.items():
            yield name, "utf_8", sheet.to_csv(header=False, index=False)
    elif readings := from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=np.inf):
        decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding))
        yield None, decoded.encoding, str(decoded)
    else:
        raise InputError(f"{path}: is not text that can be read. Save it as CSV in UTF-8.")


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` that divides text into rows and cells just as the tables here do."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _header(
    text: str, separator: str, is_header: IsHeader
) -> list[tuple[str, int, list[str], int]]:
    """If there is one: the separator, its row, a distinct name for each column, and its end."""
    lines = io.StringIO(text[:HEADER_WITHIN_CHARACTERS], newline="")
    for number, row in enumerate(islice(split_rows(lines, separator), HEADER_WITHIN_ROWS), start=1):
        if any(names := [cell.strip() for cell in row]) and is_header(names):
            distinct = [
                name if name and name not in names[:place] else f"{name} (column {place + 1})"
                for place, name in enumerate(names)
            ]
            return [(separator, number, distinct, lines.tell())]
    return []


def to_numbers(cells: pd.Series, *, counts: bool = False) -> pd.Series:
    """Read a column of numbers, with NaN for anything else, such as `-` or `n/a`.

    The decimal mark may be a point or a comma, and thousands may be grouped. `7,000` is seven
    unless other cells show that commas group thousands, or the column holds `counts`.
    """
    # The column is handled as one string, which is many times faster than cell by cell.
    texts = (text.replace("\0", "") for text in cells.astype("string").fillna("").tolist())
    column = "\0".join(["", *texts, ""]).replace("−", "-")
    column = re.sub(r"[\s'’](?<=\d.)(?=\d{3}\D)", "", column)  # 1 234 and 1'234
    for mark in ",.":
        if mark in column and _groups_thousands(column, mark, counts):
            column = column.replace(mark, "")
    numbers = pd.to_numeric(
        [text.strip() for text in column.replace(",", ".").split("\0")[1:-1]], errors="coerce"
    )
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), index=cells.index)


def _groups_thousands(column: str, mark: str, counts: bool) -> bool:
    # One cell such as 1,25 or 1234,567 or 0,125 or ,125 shows the mark to be decimal.
    if re.search(rf"[{mark}](?=\d)(?:(?!\d{{3}}\D)|(?<=\d{{4}}.)|(?<=\D0.)|(?<=\D.))", column):
        return False
    other = "." if mark == "," else ","
    if re.search(rf"[{other}]\d{{3}}[{mark}]\d", column):  # As in 1.234,567
        return False
    beside_decimal_points = mark == "," and re.search(r"\d\.\d", column)
    return bool(counts or beside_decimal_points or re.search(rf"[{mark}]\d{{3}}[.,]\d", column))
