"""Tables as people save them: delimited text and spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError

from gis_gradecross.errors import InputError

SPREADSHEET_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEADER_WITHIN_ROWS = 100
HEADER_WITHIN_CHARACTERS = 100_000

IsHeader = Callable[[list[str]], bool]
Choose = Callable[[list[str]], Iterable[str]]


@dataclass(frozen=True)
class Table:
    """The cells below a header, and what it takes to find them in the file again.

    `cells` is text, "" where empty, indexed by row number as a spreadsheet shows it. `header`
    names every column of the file. A spreadsheet has a `sheet`; text has the other two.
    """

    cells: pd.DataFrame
    header: list[str]
    sheet: str = ""
    encoding: str = ""
    separator: str = ""


def column_key(name: object) -> str:
    """A name without case, accents, spaces or punctuation: `Libellé IF ` gives `libelleif`."""
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", str(name)).casefold())


def read_table(
    path: str | Path, is_header: IsHeader, *, expected: str = "the columns"
) -> pd.DataFrame:
    """Read the rows below the first row that `is_header` accepts, without the empty ones.

    Cells are text, "" where empty, and the index is the row's number in the file. `expected`
    completes the message "no row names ..." for a file without such a header.
    """
    return open_table(path, is_header, expected=expected).cells


def open_table(
    path: str | Path, is_header: IsHeader, *, expected: str, choose: Choose = list
) -> Table:
    """As `read_table`, for the first column and those that `choose` picks from the header."""
    path = Path(path)
    read = _read_spreadsheet if path.suffix.lower() in SPREADSHEET_SUFFIXES else _read_text
    try:
        table = read(path, is_header, choose)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from error
    except (CalamineError, csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path}: is damaged or is not a table ({str(error).strip()}). Save it again as CSV."
        ) from error
    if table is None:
        raise InputError(f"{path}: none of the first {HEADER_WITHIN_ROWS} rows names {expected}.")
    return table


def _read_spreadsheet(path: Path, is_header: IsHeader, choose: Choose) -> Table | None:
    with pd.ExcelFile(path, engine="calamine") as book:
        for name in book.sheet_names:
            sheet = pd.read_excel(book, name, header=None, dtype=str, na_filter=False).fillna("")
            if found := _find_header(sheet.head(HEADER_WITHIN_ROWS).to_numpy(), is_header):
                number, header = found
                body = sheet.iloc[number:, _positions(header, choose)]
                return Table(_labelled(body, header, number), header, sheet=str(name))
    return None


def _read_text(path: Path, is_header: IsHeader, choose: Choose) -> Table | None:
    decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=np.inf).best()
    if decoded is None:
        raise InputError(f"{path}: is not text that can be read. Save it as CSV in UTF-8.")
    text = str(decoded)
    top = text[:HEADER_WITHIN_CHARACTERS]
    # Spaces come last, because they split a title into words that may pass for a header.
    for separators in (SEPARATORS, " "):
        found = {sep: _find_header(split_rows(top, sep), is_header) for sep in separators}
        if headers := {sep: place for sep, place in found.items() if place}:
            break
    else:
        return None
    separator = max(headers, key=lambda sep: len(headers[sep][1]))
    number, header = headers[separator]

    # One column more than the header has catches rows whose cells have slipped.
    spare = len(header)
    numbered = separator.join(map(str, range(spare + 1)))
    body = pd.read_csv(
        io.BytesIO(f"{numbered}\n{text}".encode()),
        sep=separator,
        usecols=[*_positions(header, choose), spare],
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).iloc[number:]
    body.columns = body.columns.astype(int)
    slipped = body.index[body.pop(spare).to_numpy() != ""]
    if len(slipped):
        raise InputError(
            f"{path}: row {slipped[0] + 1} has more cells than the header. Put quotes round any "
            f"cell that contains {separator!r}."
        )
    cells = _labelled(body, header, number)
    return Table(cells, header, encoding=decoded.encoding, separator=separator)


def split_rows(text: str, separator: str) -> Iterable[list[str]]:
    """The cells of each row of delimited text."""
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _find_header(
    rows: Iterable[Sequence[str]], is_header: IsHeader
) -> tuple[int, list[str]] | None:
    """The header's row number, and a distinct name for each of its columns."""
    for number, row in enumerate(islice(rows, HEADER_WITHIN_ROWS), start=1):
        names = [cell.strip() for cell in row]
        if any(names) and is_header(names):
            return number, [
                name if name and name not in names[:place] else f"{name} (column {place + 1})"
                for place, name in enumerate(names)
            ]
    return None


def _positions(header: list[str], choose: Choose) -> list[int]:
    return sorted({0, *map(header.index, choose(header))})


def _labelled(body: pd.DataFrame, header: list[str], header_number: int) -> pd.DataFrame:
    """Name the columns, number the rows, and drop the empty ones and repeats of the header."""
    body = body.set_axis([header[place] for place in body.columns], axis="columns")
    body.index = pd.RangeIndex(len(body)) + header_number + 1
    idle = body[body.iloc[:, 0].isin(["", body.columns[0]])]
    idle = idle[((idle == "") | (idle == body.columns)).all(axis="columns")]
    return body.drop(idle.index) if len(idle) else body


def to_numbers(cells: pd.Series, *, counts: bool = False) -> pd.Series:
    """Read a column of numbers, with NaN for anything else, such as `-` or `n/a`.

    The decimal mark may be a point or a comma, and thousands may be grouped. `7,000` is seven
    unless other cells show that commas group thousands, or the column holds `counts`.
    """
    texts = cells.to_numpy(dtype=object, na_value="")
    try:
        numbers = np.where(texts == "", "nan", texts).astype(float)
    except ValueError:
        numbers = None
    if numbers is None or (counts and "." in "".join(map(str, texts))):
        codes, distinct = pd.factorize(texts)
        plain = _with_decimal_points([str(text) for text in distinct], counts)
        numbers = np.array([_number(text) for text in plain])[codes]
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), index=cells.index)


def _with_decimal_points(texts: list[str], counts: bool) -> list[str]:
    # The column is handled as one string, which is many times faster than cell by cell.
    column = "\0".join(["", *texts, ""]).replace("−", "-")
    column = re.sub(r"[\s'’](?<=\d.)(?=\d{3}\D)", "", column)  # 1 234 and 1'234
    for mark in ",.":
        if mark in column and _groups_thousands(column, mark, counts):
            column = column.replace(mark, "")
    return column.replace(",", ".").split("\0")[1:-1]


def _groups_thousands(column: str, mark: str, counts: bool) -> bool:
    # One cell such as 1,25 or 1234,567 or 0,125 or ,125 shows the mark to be decimal.
    if re.search(rf"[{mark}](?=\d)(?:(?!\d{{3}}\D)|(?<=\d{{4}}.)|(?<=\D0.)|(?<=\D.))", column):
        return False
    beside_decimal_points = mark == "," and re.search(r"\d\.\d", column)
    return bool(counts or beside_decimal_points or re.search(rf"[{mark}]\d{{3}}[.,]\d", column))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
