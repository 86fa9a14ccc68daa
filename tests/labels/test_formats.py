import json
import re

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import vj
from vj.dataset.vec_files import read_vec
from vj.labels.reading import read_labels
from vj.tabular.table_files import read_number_table

from helpers import share_accepted, write_vec

NAME = "café 1.jpg"
CAT = [20, 10, 40, 30]
VOC = """<annotation><filename>stale.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>cat</name><bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object>
<object><name>dog</name><bndbox><xmin>90</xmin><ymin>10</ymin><xmax>99</xmax><ymax>40</ymax></bndbox></object>
</annotation>"""
COCO = {
    "images": [{"id": 7, "file_name": NAME, "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "segmentation": [[20, 10, 60, 20, 30, 40]]},
        {"image_id": 7, "category_id": 2, "bbox": [90, 10, 9, 30]},
    ],
}
DLIB = f"""<?xml version='1.0' encoding='ISO-8859-1'?><?xml-stylesheet type='text/xsl' href='a.xsl'?>
<dataset><images><image file='images/{NAME}'>
<box top='10' left='20' width='40' height='30'><label>cat</label></box>
<box top='10' left='90' width='9' height='30'><label>dog</label></box></image></images></dataset>"""
CVAT = f"""<annotations><version>1.1</version><image id="0" name="{NAME}" width="200" height="100">
<box label="cat" xtl="20.00" ytl="10.00" xbr="60.00" ybr="40.00"/><polygon label="dog" points="90,10;99,10;95,40"/>
</image></annotations>"""
LABELME = {
    "shapes": [
        {"label": "cat", "points": [[60, 40], [20, 10]], "shape_type": "rectangle"},
        {"label": "dog", "points": [[90, 10], [99, 10], [95, 40]]},
    ],
    "imagePath": "stale.jpg",
    "imageWidth": 200,
    "imageHeight": 100,
}
EXPORTS = {
    "csv": {"labels.csv": f"filename,class,xmin,ymin,xmax,ymax\n{NAME},cat,20,10,60,40\n{NAME},dog,90,10,99,40\n"},
    "coco": {"annotations/instances.json": json.dumps(COCO, ensure_ascii=False, indent=1)},
    "voc": {"Annotations/café 1.xml": VOC},
    "yolo": {"labels/café 1.txt": "1 0.2 0.25 0.2 0.3\n0 0.5 0.5 0.1 0.1\n", "data.yaml": "names: [dog, cat]\n"},
    "polygons": {"images/café 1.txt": "0 .1 .1 .3 .2 .15 .4\n1 .5 .5 .1 .1\n", "images/classes.txt": "cat\ndog\n"},
    "info": {"info.dat": f"images\\{NAME} 1 20 10 40 30\n"},
    "keras": {"_annotations.txt": f"{NAME} 20,10,60,40,1 90,10,99,40,0\n", "_classes.txt": "dog\ncat\n"},
    "retinanet": {"_annotations.csv": f"\n{NAME},20,10,60,40,cat\n{NAME},90,10,99,40,dog\n"},
    "dlib": {"faces.xml": DLIB},
    "cvat": {"annotations.xml": CVAT},
    "labelme": {"images/café 1.json": json.dumps(LABELME, ensure_ascii=False)},
    "wider": {"wider_face_val_bbx_gt.txt": f"images/{NAME}\n1\n20 10 40 30 0 0 0 0 0 0 \n"},
}


def export(folder, kind, encoding="utf-8", newline="\n", sideways=False):
    for name, text in {**EXPORTS[kind], "images/notes.md": "Not an image."}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding, newline=newline)
    exif = Image.Exif()
    exif[0x0112] = 6 if sideways else 1
    Image.new("L", (200, 100)).save(folder / "images" / NAME, exif=exif)
    Image.new("L", (200, 100)).save(folder / "images/unlabelled.png")
    return folder


def cat_in(kind):
    """The class to choose, if the format has classes."""
    return None if kind in ("info", "wider") else "Cat"


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_root_of_each_export_gives_the_same_box(tmp_path, kind, saved):
    labels = read_labels(export(tmp_path, kind, *saved), cat_in(kind))
    [image] = labels.images
    assert (image.path.name, image.boxes.round(6).tolist()) == (NAME, [CAT])
    assert [path.name for path in labels.unlabelled] == ["unlabelled.png"]


@pytest.mark.parametrize("kind", list(filter(cat_in, EXPORTS)))
def test_all_classes_are_read_unless_some_are_chosen_and_an_unknown_one_is_an_error(tmp_path, kind):
    labels = read_labels(export(tmp_path, kind))
    order = ("dog", "cat") if kind in ("yolo", "keras") else ("cat", "dog")
    assert (labels.classes, labels.images[0].classes) == (order, ("cat", "dog"))
    assert read_labels(tmp_path, ["DOG", "cat"]).images[0].classes == ("cat", "dog")
    with pytest.raises(vj.Error, match="no class 'cow', only cat, dog"):
        read_labels(tmp_path, ["cat", "cow"])


@pytest.mark.parametrize("kind", ["info", "wider"])
def test_a_class_cannot_be_chosen_from_labels_without_classes(tmp_path, kind):
    with pytest.raises(vj.Error, match="no class 'cat', nor any other"):
        read_labels(export(tmp_path, kind), "cat")


def test_boxes_drawn_on_the_stored_pixels_turn_with_the_photo(tmp_path):
    assert read_labels(export(tmp_path, "voc", sideways=True), "cat").images[0].boxes.tolist() == [[60, 20, 30, 40]]


def test_benchmarks_keep_their_ellipses_landmarks_and_invalid_marks(tmp_path):
    (tmp_path / "a.png").touch()
    for name, text, box, ignored in [
        ("fold-01-ellipseList.txt", "a\n1\n20 10 1.5707963268 50 60  1\n", [40, 40, 20, 40], False),
        ("groundtruth.txt", "# header\na.gif 10 10 30 10 20 20 12 40 20 40 28 40\n", [-5, -5, 50, 50], False),
        ("val_bbx_gt.txt", "a.png\n0\n0 0 0 0 0 0 0 0 0 0\na.png\n1\n1 2 3 4 2 0 0 1 0 0\n", [1, 2, 3, 4], True),
    ]:
        (tmp_path / name).write_text(text)
        [image] = read_labels(tmp_path / name).images
        assert (image.boxes.round(5).tolist(), image.ignored.tolist()) == ([box], [ignored])


JUNK = [b"", b"-", b"1e999", b"nan", b"\n", b"\0", b"\xff", b'"', b",", b"[", b"null", b"<", b" 0 ", b"9" * 20, b":"]


def mutate(path, random):
    """Half of the files only get another digit, which most of them survive."""
    content = path.read_bytes()
    if random.random() < 0.5 and (digits := [match.start() for match in re.finditer(rb"\d", content)]):
        at = random.choice(digits)
        path.write_bytes(content[:at] + b"%d" % random.randrange(10) + content[at + 1 :])
        return path
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(content) + 1)
        content = content[:start] + random.choice(JUNK) + content[start + random.randint(0, 9) :]
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("by_folder", [False, True])
def test_damaged_labels_give_finite_boxes_or_an_error(tmp_path_factory, by_folder):
    def read_mutated(random):
        kind = random.choice(list(EXPORTS))
        folder = export(tmp_path_factory.mktemp("export"), kind)
        path = mutate(folder / random.choice(list(EXPORTS[kind])), random)
        return read_labels(folder if by_folder else path, cat_in(kind))

    def check(labels):
        assert labels.images
        assert all(np.isfinite(image.boxes).all() for image in labels.images)

    assert 0.15 < share_accepted(read_mutated, check, 4 * settings.default.max_examples) < 0.9


def test_a_damaged_vec_file_gives_crops_or_an_error(tmp_path):
    def read_mutated(random):
        path = write_vec(tmp_path / "a.vec", np.ones((2, 4, 4)))
        content = bytearray(path.read_bytes())
        content[random.randrange(len(content))] = random.randrange(256)
        path.write_bytes(content[: random.choice([len(content), random.randrange(len(content))])])
        return read_vec(path, (4, 4))

    def check(crops):
        assert (crops.shape, crops.dtype) == ((2, 4, 4), np.uint8)
        assert (crops != 1).sum() <= 1

    assert 0.2 < share_accepted(read_mutated, check, 4 * settings.default.max_examples) < 0.8


@pytest.mark.parametrize("text", ["a,b,label\n1,2.5,x\n3,4,y\n5,6,x\n", "+1 1:2 3:.5\n-1 2:1\n-1 1:4\n"])
def test_a_damaged_table_gives_values_or_an_error(tmp_path, text):
    def read_mutated(random):
        (tmp_path / "table").write_text(text)
        return read_number_table(mutate(tmp_path / "table", random))

    def check(table):
        assert not np.isinf(table.values).any()
        assert table.values.shape == (len(table.labels), len(table.features))

    assert 0.15 < share_accepted(read_mutated, check, 4 * settings.default.max_examples) < 0.9


def test_label_studio_draws_on_the_upright_photo_though_it_writes_the_stored_size(tmp_path):
    export(tmp_path, "coco", sideways=True)
    (tmp_path / "annotations/instances.json").write_text(json.dumps(COCO | {"info": {"contributor": "Label Studio"}}))
    assert read_labels(tmp_path, "cat").images[0].boxes.tolist() == [CAT]
