import json

import pytest

import vj
from vj.labels.reading import read_labels

from label_files import BOX, boxes, coco, headings, splits, voc, write

TURNED = [25, 5, 30, 40]
ROTATION = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
PARTS = [[20, 10], [25, 10], [20, 15]], [[60, 40], [55, 40], [60, 35]]


def cvat(shape):
    return f'<annotations><image name="a.jpg" width="200" height="100">{shape}</image></annotations>'


def labelme(*shapes):
    return json.dumps({"shapes": [{"label": "cat", **shape} for shape in shapes], "imagePath": "a.jpg"})


@pytest.mark.parametrize(
    ("name", "text", "box"),
    [
        ("a.json", coco("a.jpg", attributes={"rotation": 90}), TURNED),
        ("a.xml", voc("cat", tail=ROTATION), TURNED),
        ("a.xml", voc("cat", box=[1, 1, 23, 23]), [1, 1, 23, 23]),
        ("a.txt", "0 0.2 0.25 0.2 0.3 0.15 0.2 2 0.25 0.2 2", BOX),
        ("all.xml", cvat('<box label="cat" xtl="20" ytl="10" xbr="60" ybr="40" rotation="270.00"/>'), TURNED),
        ("all.xml", cvat('<ellipse label="cat" cx="40" cy="25" rx="20" ry="15" rotation="90"/>'), TURNED),
        ("all.xml", cvat('<mask label="cat" rle="0, 1200" left="20" top="10" width="40" height="30"/>'), BOX),
        ("a.json", labelme({"shape_type": "circle", "points": [[40, 25], [43, 29]]}), [35, 20, 10, 10]),
        ("a.json", labelme(*({"group_id": 1, "points": part} for part in PARTS)), BOX),
    ],
)
def test_each_shape_gives_the_upright_box_around_it(tmp_path, name, text, box):
    assert boxes(read_labels(write(tmp_path, "a.jpg", {name: text}))) == [box]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.xml", cvat('<polyline label="cat" points="1,2;30,40"/>')),
        ("a.json", labelme({"shape_type": "line", "points": [[1, 2], [30, 40]]})),
    ],
)
def test_a_line_is_listed_and_gives_no_box(tmp_path, name, text):
    labels = read_labels(write(tmp_path, "a.jpg", {name: text}))
    assert (boxes(labels), "line' gives no box" in headings(labels)) == ([], True)


def test_an_unknown_shape_is_an_error(tmp_path):
    with pytest.raises(vj.Error, match="shape 1: shape_type is 'square'"):
        read_labels(write(tmp_path, "a.jpg", {"a.json": labelme({"shape_type": "square", "points": PARTS[0]})}))


def test_labels_that_are_all_crowds_say_so(tmp_path):
    with pytest.raises(vj.Error, match="no objects, because boxes with iscrowd"):
        read_labels(write(tmp_path, "a.jpg", {"all.json": coco("a.jpg", iscrowd=1)}))


def test_dlibs_parts_are_keypoints_and_its_ignored_boxes_are_ignored(tmp_path):
    box = "<box top='10' left='20' width='40' height='30' ignore='1'><part name='00' x='25' y='15'/></box>"
    text = f"<dataset><images><image file='a.jpg'>{box}</image></images></dataset>"
    [image] = read_labels(write(tmp_path, "a.jpg", {"all.xml": text})).images
    assert (image.ignored.tolist(), image.keypoints.points.tolist()) == ([True], [[[25.5, 15.5]]])


def test_a_cvat_project_keeps_its_subsets_order_of_classes_and_skeletons(tmp_path):
    points = '<points label="nose" points="20,10"/><points label="tail" points="60,40"/>'
    text = f"""<annotations><meta><project><labels><label><name>dog</name></label><label><name>cat</name></label>
    </labels></project></meta><image name="a.jpg" subset="Train"><skeleton label="cat">{points}</skeleton></image>
    <image name="a.jpg" subset="Test"><box label="dog" xtl="20" ytl="10" xbr="60" ybr="40"/></image></annotations>"""
    labels = read_labels(write(tmp_path, "images/Train/a.jpg images/Test/a.jpg", {"annotations.xml": text}))
    assert [(image.path.parent.name, image.split) for image in labels.images] == [("Train", "train"), ("Test", "test")]
    assert (labels.classes, boxes(labels), labels.images[0].keypoints.names) == (
        ("dog", "cat"),
        [BOX] * 2,
        ("nose", "tail"),
    )


def test_a_cvat_track_has_no_box_where_it_is_outside(tmp_path):
    shapes = "".join(f'<box frame="{n}" outside="{n}" xtl="20" ytl="10" xbr="60" ybr="40"/>' for n in (0, 1))
    text = f'<annotations><track id="0" label="cat">{shapes}</track></annotations>'
    labels = read_labels(write(tmp_path, "images/frame_000000.PNG images/frame_000001.PNG", {"annotations.xml": text}))
    assert (splits(labels), boxes(labels)) == ({"frame_000000": ""}, [BOX])


def test_a_table_without_a_header_must_hold_corners(tmp_path):
    with pytest.raises(vj.Error, match="line 1: the box 90, 10, 40, 30 must be xmin, ymin, xmax, ymax"):
        read_labels(write(tmp_path, "a.jpg", {"all.csv": "a.jpg,90,10,40,30,cat"}))


def test_json_lines_keep_their_classes(tmp_path):
    record = {"image": "a.jpg", "detections": [{"x": 20, "y": 10, "width": 40, "height": 30, "class": "cat"}]}
    labels = read_labels(write(tmp_path, "a.jpg", {"found.jsonl": json.dumps(record)}) / "found.jsonl")
    assert (boxes(labels), labels.classes) == ([BOX], ("cat",))
