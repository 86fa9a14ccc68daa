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
