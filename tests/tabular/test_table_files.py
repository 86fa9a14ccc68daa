import json
from pathlib import Path

import numpy as np
import pytest

import vj
from vj.tabular.table_files import read_number_table

CLEAN = "size,mass,kind\n1.5,0,1\n-2,?,-1\n0,4,1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, label=None):
        (tmp_path / "table.txt").write_bytes(text.encode())
        return read_number_table(tmp_path / "table.txt", label)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.split("\n", 1)[1],
        "\ufeffMy table\n\n" + CLEAN.replace("\n", "\r\n\r\n").replace("?", ""),
        CLEAN.replace(",", ";").replace(".", ",").replace("?", "NA"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("kind\n", "kind\n-,-,-\n"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("\n", ",\n"),
        ",size,mass,kind\n0,1.5,0,1.0\n1,-2,,-1.0\n2,0,4,1.0\n",
        "Class,a,b\n+1,1.5,0\n-1,-2,NaN\n1,0,4\n",
        "# LIBSVM\n+1 1:1.5 \r\n-1 1:-2 2:nan # odd\r\n\r\n1 2:4",
    ],
)
def test_tables_as_people_save_them_give_the_same_numbers(read, text):
    values, labels, *_ = read(text)
    assert np.array_equal(values, [[1.5, 0], [-2, np.nan], [0, 4]], equal_nan=True)
    assert labels.tolist() == ["1", "-1", "1"]


def test_the_label_is_the_column_of_text_unless_another_is_named(read):
    assert read("A,1,2\nB,3,4\n").labels.tolist() == ["A", "B"]
    assert read(CLEAN, "SIZE").features == read(CLEAN, "1").features == ["mass", "kind"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-1", "1"), "kind holds only one class"),
        (CLEAN.replace("4", "inf"), "line 4: mass is 'inf'"),
        (CLEAN.replace("4", "four"), "line 4: mass is 'four'"),
        (CLEAN.replace("0,4", "4"), "line 4: the row has 2 cells"),
        (CLEAN.replace("0,4", "0,4,4"), "line 4: the row has 4 cells"),
        (CLEAN.replace("-1", ""), "line 3: the label, kind, is missing"),
        ("1 1:2\n2 1:3\n1 1:3 1:4\n", "line 3"),
        ("1 1:2\n\n2 1:inf\n1 1:3\n", "line 3.*not finite"),
        ("cat 1:2\ndog 1:3\n", "line 1: .*all in plain numbers"),
        ("1 1:2\n2 99999999999:3\n", "line 2"),
        ("", "several rows"),
    ],
)
def test_a_bad_table_is_named_with_row_and_column(read, text, message):
    with pytest.raises(vj.Error, match=message):
        read(text)


def test_a_file_with_decimal_commas_has_points_for_thousands(read):
    assert read("a;b;label\n1,5;1.200;x\n2,288;1.300,5;y\n").values.tolist() == [[1.5, 1200], [2.288, 1300.5]]


@pytest.mark.parametrize("label", ["−é", "Zoë", "人", "Ã©"])
def test_utf_8_is_never_taken_for_another_encoding(read, label):
    assert read(f"a,label\n\u22121,{label}\n2,b\n").labels[0] == label


def test_libsvm_text_of_too_many_cells_is_refused(read):
    with pytest.raises(vj.Error, match="limit of 268,435,456 cells"):
        read("".join(f"{row % 2} {row}:1\n" for row in range(2**14 + 1)))


def incomes(cells, delimiter=";", other="7"):
    rows = [["age", "income", "label"], *([other, f'"{cell}"', str(row % 2)] for row, cell in enumerate(cells))]
    return "\n".join(map(delimiter.join, rows))


@pytest.mark.parametrize("delimiter", ";,\t")
@pytest.mark.parametrize("cell", ["1.712", "-12.500", "1,712", "123,456", "$1,712"])
def test_a_mark_that_may_set_off_thousands_or_decimals_is_named(read, delimiter, cell):
    with pytest.raises(vj.Error, match=r"line 3: income is .*could be thousands or decimals; write"):
        read(incomes(["$858" if "$" in cell else "858", cell], delimiter))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (incomes(["858", "1.712", "1.7120"]), [858, 1.712, 1.712]),
        (incomes(["858", "1.712", "0.082"]), [858, 1.712, 0.082]),
        (incomes(["2", "1.712"], other="0.5"), [2, 1.712]),
        (incomes(["2", "1,712"], other="0,5"), [2, 1.712]),
        (incomes(["2.288", "1.712", "0"], ","), [2.288, 1.712, 0]),
        (incomes(["858", "1.712", "1.234.567"]), [858, 1712, 1234567]),
        (incomes(["858", "1.712"], other="1.234.567"), [858, 1712]),
        (incomes(["858", "1,712", "-1,234.5", "12,34,567"], ","), [858, 1712, -1234.5, 1234567]),
        (incomes(["858", "1.712", "1.234,5"], ","), [858, 1712, 1234.5]),
        (incomes(["1 712", "1\u202f712", "1'712.5"]), [1712, 1712, 1712.5]),
        (incomes(["$858", "-$1,712.50", "-"], ","), [858, -1712.5, np.nan]),
        (incomes(["8%", "12.5 %"]), [8, 12.5]),
    ],
)
def test_other_cells_say_what_a_mark_means(read, text, expected):
    assert np.array_equal(read(text).values[:, 1], expected, equal_nan=True)


def test_cells_that_contradict_each_other_are_refused(read):
    with pytest.raises(vj.Error, match="thousands or decimals"):
        read(incomes(["858", "1.712"], other="0.5"))
    with pytest.raises(vj.Error, match=r"both '0\.5' and '8%'"):
        read(incomes(["0.5", "8%"]))


def test_spellings_of_one_label_are_one_class(read):
    labels = ["BUYER", "buyer", "buyer", "new café", "new café", "New\xa0 cafe\u0301"]
    table = read("a,kind\n" + "".join(f"1,{label}\n" for label in labels))
    assert table.labels.tolist() == ["buyer"] * 3 + ["new café"] * 3
    assert "'BUYER' as 'buyer'" in table.notes[0]


@pytest.mark.parametrize("classes", ["xy", "01"])
@pytest.mark.parametrize("label", ["kind", None])
@pytest.mark.parametrize(
    ("heading", "cells"),
    [("Remarks", ["ok", "bad"] * 2), ("who", ["Al", "Bo", "Cy", "Di"]), ("seen", ["", "2026-01-02", "", ""])],
)
def test_a_column_of_text_is_left_out_by_name_and_not_taken_for_the_label(read, classes, label, heading, cells):
    rows = (f"{row + 5},{classes[row % 2]},{cell}\n" for row, cell in enumerate(cells))
    table = read(f"size,kind,{heading}\n{''.join(rows)}", label)
    assert (table.label, table.features, table.values.tolist()) == ("kind", ["size"], [[5], [6], [7], [8]])
    assert table.notes[0].startswith(f"Left out, as text and not numbers: {heading} (")


def test_two_columns_that_could_be_the_label_or_none_of_numbers_are_errors(read):
    with pytest.raises(vj.Error, match="any of sex, kind may be the label"):
        read("a,sex,kind\n1,f,x\n2,m,y\n3,f,y\n")
    with pytest.raises(vj.Error, match="no column beside the label, a, holds numbers"):
        read("a,b\n1,x\n2,y\n", "a")


def test_boost_says_what_it_read(run):
    kinds = ["buyer", "other"] * 5 + ["BUYER", "buyer."]
    Path("a.csv").write_text("a,kind,by\n" + "".join(f"{row},{kind},me\n" for row, kind in enumerate(kinds)))
    text = run("boost", "a.csv", "--rounds", 2)[1]
    assert (
        "The rows are 1 of 'buyer.', 5 of 'other', 6 of 'buyer'. Left out, as text and not numbers: by ('me')." in text
    )
    assert len(json.loads(run("boost", "a.csv", "--rounds", 2, "--format", "json")[1])["notes"]) == 2
