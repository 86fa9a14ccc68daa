import pytest

import vj
from vj.labels.reading import read_labels

from label_files import write

CLEAN = "image,x,y,width,height,ignore\nsub/café 1.png,1.5,2,30,40,0\nsub/café 1.png,-5,6,20,20,1\nb.png,,,,,\n"
EXPECTED = [("café 1.png", [[1.5, 2, 30, 40], [-5, 6, 20, 20]], [False, True]), ("b.png", [], [])]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/café 1.png", "b.png"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "boxes.csv").write_bytes(text.encode(encoding))
        return [
            (each.path.name, each.boxes.tolist(), each.ignored.tolist())
            for each in read_labels(tmp_path / "boxes.csv").images
        ]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_give_the_same_boxes(read, encoding):
    assert read(CLEAN, encoding) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("\n", "\n\n,,,\n"),
        "My faces, January\n\n" + CLEAN.replace("b.png,,,,,", "b.png"),
        CLEAN.replace("image,x,y,width,height", "File Name,Left,TOP,W,Height (px)").replace(",0\n", ",FALSE\n"),
        "filename,width,height,xmin,ymin,xmax,ymax,difficult\n"
        "sub/café 1.png,640,480,1.5,2,31.5,42,0\nsub/café 1.png,640,480,-5,6,15,26,1.0\nb.png,640,480,,,,,",
    ],
)
def test_tables_as_people_save_them_give_the_same_boxes(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width", "size", "no header"),
        ("ignore", "X", "line 1: there is more than one x"),
        ("30,40", "thirty,40", "line 2: width is 'thirty'"),
        ("30,40", ",40", "line 2: width is ''"),
        ("30,40", "0.3,0.4", "line 2: .*in pixels"),
        ("1.5", "1,5", "line 2: 7 cells"),
        ("1.5", '"1,500"', "line 2: .*thousands or decimals"),
        ("20,1", "20,maybe", "line 3: ignore"),
        ("b.png", "c.png", r"line 4: there is no image .*c\.png"),
    ],
)
def test_a_bad_table_is_named_with_line_and_cause(read, old, new, message):
    with pytest.raises(vj.Error, match=rf"boxes\.csv.*{message}"):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("remark", ["scan 1,2 left", "1,2"])
def test_only_number_cells_say_how_numbers_are_written(read, remark):
    text = f"image\tx\ty\twidth\theight\tnote\nb.png\t10.125\t2\t30\t40\t{remark}\n"
    assert read(text) == [("b.png", [[10.125, 2, 30, 40]], [False])]


@pytest.mark.parametrize(
    ("headings", "cells", "classes", "note"),
    [
        ("cell_type,annotator", ["RBC,Jo", "WBC,Al"], ("RBC", "WBC"), "taken from the column 'cell_type'"),
        ("animal,notes", ["dog,blurred", "cat,"], ("cat", "dog"), "taken from the column 'animal'"),
        ("class_id", ["1", "0"], ("0", "1"), "taken from the column 'class_id'"),
        ("label,weather", ["cat,sun", "cat,rain"], ("cat",), ""),
        ("notes", ["blurred", "dark"], (), "if 'notes' holds classes"),
        ("animal,weather", ["dog,sun", "cat,rain"], (), "if 'animal', 'weather' holds classes"),
        ("class", ["Caf\u00e9", '" cafe\u0301 "', "Caf\u00e9", "CAF\u00c9"], ("Caf\u00e9",), ""),
    ],
)
def test_the_column_of_classes_is_found_or_the_doubt_is_named(tmp_path, headings, cells, classes, note):
    rows = [f"image,x,y,width,height,{headings}", *(f"a.jpg,1,2,30,40,{own}" for own in cells)]
    labels = read_labels(write(tmp_path, "a.jpg", {"all.csv": "\n".join(rows)}))
    assert (labels.classes, set(labels.images[0].classes)) == (classes, set(classes or [""]))
    assert [note in heading for heading, _ in labels.findings] == [True] * bool(note)
