import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gis_gradecross.core.errors import InputError
from gis_gradecross.read.tables import column_key, open_table, read_table, to_numbers

NAN = np.nan


def names_a_height(cells):
    return "height" in map(column_key, cells)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id,Height\n007,1.5\nAllée,2\n",
        "id;Height \r\n007;1,5\r\nAllée;2\r\n",
        "id,Height\r007,1.5\rAllée,2",
        'sep=,\n"id","Height"\n"007","1,5"\n"Allée","2"\n',
        "Survey of height, May; 2020\n\nid\tHeight\n\n007\t1.5\n\t\n  \nAllée\t2\n\n",
        "id|Height\n007|1.5|\nid|Height\nAllée|2|\n",
        "id   Height\n007  1.5\n  Allée  2 \n",
    ],
)
def test_text_reads_the_same_however_it_is_saved(tmp_path, text, encoding):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    table = read_table(path, names_a_height)
    assert list(table["id"]) == ["007", "Allée"]
    assert list(to_numbers(table["Height"])) == [1.5, 2]


def test_utf8_that_could_pass_for_windows_text(tmp_path):
    (tmp_path / "t.csv").write_text("id,height\n" + "US 87,−96.728338\n" * 20, encoding="utf-8")
    assert set(to_numbers(read_table(tmp_path / "t.csv", names_a_height)["height"])) == {-96.728338}


def test_the_index_is_the_row_number_in_text_and_in_a_later_sheet(tmp_path):
    rows = pd.DataFrame(
        [["Title", None], [None, None], ["id", "Height"], [None, None], ["07", 1.5]]
    )
    rows.to_csv(tmp_path / "t.csv", header=False, index=False)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        rows.head(1).to_excel(book, sheet_name="Notes", header=False, index=False)
        rows.to_excel(book, sheet_name="Data", header=False, index=False)
    for name in ("t.csv", "t.xlsx"):
        table = read_table(tmp_path / name, names_a_height)
        assert table.to_dict("index") == {5: {"id": "07", "Height": "1.5"}}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", None, "No such file"),
        ("t.csv", b"", "names a height"),
        ("t.csv", b"a,b\n1,2\n", "names a height"),
        ("t.csv", b"id,height\n1,2\n2,2,5\n", "row 3 has more cells"),
        ("t.csv", b'id,height\n"1,2\n2,2\n', "damaged"),
        ("t.csv", bytes(range(256)), "not text"),
        ("t.xlsx", b"id,height\n", "damaged"),
    ],
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_table(tmp_path / name, names_a_height, expected="a height")


@pytest.mark.parametrize(
    ("cells", "counts", "numbers"),
    [
        (["1.5", "", "-", "n/a", " −2 ", "inf", "1e3"], False, [1.5, NAN, NAN, NAN, -2, NAN, 1e3]),
        (["15,737", "15,733"], False, [15.737, 15.733]),
        (["54,759", "54.76", "9,3996"], False, [54.759, 54.76, 9.3996]),
        (["1,234", "998.5", "1,002.25"], False, [1234, 998.5, 1002.25]),
        (["1.234,5", "2.000", "7,25"], False, [1234.5, 2000, 7.25]),
        (["564.000,375", "998,125"], False, [564000.375, 998.125]),
        (["564,000.375", "998.125"], False, [564000.375, 998.125]),
        (["6 070 137,808", "1\u202f000", "1'000", "1 2"], False, [6070137.808, 1000, 1000, NAN]),
        (["7,000", "45"], True, [7000, 45]),
        (["7.000", "1.250", "45"], True, [7000, 1250, 45]),
        (["7.000", "45"], True, [7000, 45]),
        (["28,86", "0,125"], True, [28.86, 0.125]),
        ([], False, []),
    ],
)
def test_numbers_in_any_spelling(cells, counts, numbers):
    read = to_numbers(pd.Series(cells, dtype=object), counts=counts)
    np.testing.assert_array_equal(read, numbers)


@given(st.lists(st.floats(-1e7, 1e7), min_size=1), st.integers(0, 8))
def test_a_decimal_comma_changes_nothing(values, decimals):
    texts = pd.Series([f"{value:.{decimals}f}" for value in values])
    assert to_numbers(texts.str.replace(".", ",")).equals(to_numbers(texts))


def test_a_nul_in_one_cell_moves_no_other():
    np.testing.assert_array_equal(to_numbers(pd.Series(["1", "a\0b", "3"])), [1, np.nan, 3])


def test_column_key():
    assert column_key(" Mnémo type_IF (km/h)") == "mnemotypeifkmh"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("odd", ['"two\nlines"', '12" pipe', '"a ""b"""', "plain"])
def test_a_few_rows_read_alone_equal_those_of_the_whole_table(tmp_path, end, odd):
    rows = [
        '"A\ntitle"',
        "",
        "note,height",
        *(f"{odd if n % 7 == 0 else n},{n}" for n in range(100)),
    ]
    (tmp_path / "t.csv").write_text(end.join(rows), newline="")
    table = open_table(tmp_path / "t.csv", names_a_height, "a height")
    assert table.numbers_or_cells(["height"])["height"][53] == 49
    wanted = pd.Index([4, 5, 53, 103])
    pd.testing.assert_frame_equal(
        table.cells(table.header, wanted), table.cells(table.header).loc[wanted]
    )
