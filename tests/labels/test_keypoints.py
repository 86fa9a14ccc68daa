import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vj
from vj.labels.keypoints import mirror_order
from vj.labels.reading import read_labels

NAN = float("nan")


@pytest.fixture
def folder(tmp_path):
    Image.new("L", (200, 100)).save(tmp_path / "a.jpg")
    return tmp_path


def keypoints_in(source):
    [image] = read_labels(source).images
    return image.keypoints


def assert_points(keypoints, names, points):
    assert keypoints.names == names
    assert keypoints.points == pytest.approx(np.array(points, float), nan_ok=True)


@pytest.mark.parametrize(
    "columns",
    [
        "left_eye_x,left_eye_y",
        "Left Eye X,Left Eye Y",
        "leftEyeX,leftEyeY",
        "left-eye.x (px),left-eye.y (px)",
        "x_left_eye,y_left_eye",
    ],
)
def test_a_table_may_spell_a_keypoint_in_many_ways(folder, columns):
    rows = [
        "a.jpg,1,2,30,40,5.5,6",
        "a.jpg,2,2,30,40,,",
        "a.jpg,3,2,30,40,-1,-1",
        "a.jpg,4,2,30,40,NaN,NaN",
        "a.jpg,5,2,30,40",
    ]
    (folder / "t.csv").write_text("\n".join([f"image,x,y,width,height,{columns}", *rows]))
    assert_points(keypoints_in(folder), ("left_eye",), [[(5.5, 6)], *[[(NAN, NAN)]] * 4])


def test_other_pairs_of_columns_are_not_keypoints(folder):
    header = "image;bbox_x;bbox_y;width;height;image_x;image_y;name_x;name_y;lone_x;tip_x;tip_y;tip_visible"
    (folder / "t.csv").write_text(f"{header}\na.jpg;1;2;30;40;16;22;Jo;Al;3;7,5;8;1\na.jpg;2;2;30;40;1;2;J;A;3;0;0;0")
    assert_points(keypoints_in(folder), ("tip",), [[(7.5, 8)], [(NAN, NAN)]])


def test_the_corners_of_a_box_are_keypoints_only_beside_a_box(folder):
    (folder / "t.csv").write_text("image,x,y,width,height,center_x,center_y\na.jpg,1,2,30,40,5,6")
    assert_points(keypoints_in(folder), ("center",), [[(5, 6)]])
    (folder / "t.csv").write_text("image,start_x,start_y,end_x,end_y\na.jpg,1,2,30,40")
    with pytest.raises(vj.Error, match="found no header"):
        read_labels(folder / "t.csv")


@pytest.mark.parametrize("columns", ["face_x,face_y,face_width,face_height", "bbox_x1,bbox_y1,bbox_x2,bbox_y2"])
def test_a_table_with_boxes_under_other_headings_is_not_of_crops(folder, columns):
    (folder / "t.csv").write_text(f"image,{columns},nose_x,nose_y\na.jpg,1,2,30,40,5,6")
    with pytest.raises(vj.Error, match="found no header"):
        read_labels(folder / "t.csv")


def test_a_faulty_keypoint_is_named_and_costs_neither_the_box_nor_the_others(folder):
    (folder / "t.csv").write_text("image,x,y,width,height,tip_x,tip_y,end_x,end_y\na.jpg,1,2,30,40,5,,7,8")
    keypoints = keypoints_in(folder)
    assert_points(keypoints, ("tip", "end"), [[(NAN, NAN), (7, 8)]])
    assert keypoints.faults == (f"{folder / 't.csv'}, line 2: tip_y is '', not a number",)
    assert keypoints.faults[0] in str(vj.evaluate("face", folder))


def test_a_table_without_boxes_is_of_crops(folder):
    (folder / "t.csv").write_text("image,tip_x,tip_y\na.jpg,5,6")
    for source in (folder, folder / "t.csv"):
        [image] = read_labels(source).images
        assert (image.boxes.tolist(), image.keypoints.points.tolist()) == ([[0, 0, 200, 100]], [[[5, 6]]])
    (folder / "t.csv").write_text("image,tip_x,tip_y\na.jpg,5,6\ndeleted.jpg,1,1")
    assert keypoints_in(folder).points.tolist() == [[[5, 6]]]
    (folder / "t.csv").write_text("image,tip_x,tip_y\na.jpg,5,6\na.jpg,50,60")
    with pytest.raises(vj.Error, match="several rows of keypoints"):
        read_labels(folder)


def write_coco(path, size=(200, 100), **annotation):
    content = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": 3, "name": "fish", "keypoints": ["Head", "tail"]}],
        "annotations": [{"image_id": 1, "category_id": 3, "bbox": [1, 2, 30, 40], **annotation}],
    }
    path.write_text(json.dumps(content))


def test_cocos_file_of_keypoints_counts_alone_and_beside_that_of_the_boxes(folder):
    write_coco(folder / "person_keypoints_default.json", keypoints=[5, 6, 1, 0, 0, 0])
    assert_points(keypoints_in(folder), ("head", "tail"), [[(5, 6), (NAN, NAN)]])
    write_coco(folder / "instances_default.json")
    assert_points(keypoints_in(folder), ("head", "tail"), [[(5, 6), (NAN, NAN)]])
    write_coco(folder / "instances_default.json", keypoints=[5, 6, 1])
    assert "annotation 1: there are 1 keypoints, but 2 names" in keypoints_in(folder).faults[0]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_keypoints_on_stored_pixels_are_turned_with_the_photo(folder, orientation):
    stored = Image.new("L", (200, 100))
    stored.paste(255, (8, 16, 16, 24))
    exif = stored.getexif()
    exif[0x0112] = orientation
    stored.save(folder / "a.jpg", exif=exif)
    write_coco(folder / "a.json", keypoints=[12, 20, 2, 0, 0, 0])
    centre = np.argwhere(vj.read_image(folder / "a.jpg") > 127).mean(axis=0)[::-1] + 0.5
    assert keypoints_in(folder).points[0, 0].tolist() == centre.tolist()


@pytest.mark.parametrize(
    ("settings", "numbers", "names", "order"),
    [
        ("kpt_shape: [2, 3]\nflip_idx: [1, 0]", "0.1 0.2 2 0 0 0", ("point_0", "point_1"), (1, 0)),
        ("kpt_shape: [2, 2]\nkpt_names: {0: [head, tail]}", "0.1 0.2 0 0", ("head", "tail"), (0, 1)),
        ("kpt_shape: [3, 2]\nkpt_names: {fish: [head, tail]}", "0.1 0.2 0 0 0 0", ("head", "tail"), (0, 1)),
        ("", "0.1 0.2 2 0.5 0.5 0", ("point_0", "point_1"), (0, 1)),
    ],
)
def test_yolo_pose(folder, settings, numbers, names, order):
    (folder / "data.yaml").write_text(f"names: [fish]\n{settings}")
    (folder / "a.txt").write_text(f"0 0.5 0.5 0.4 0.4 {numbers}")
    keypoints = keypoints_in(folder)
    assert_points(keypoints, names, [[(20, 20), (NAN, NAN)]])
    assert mirror_order(keypoints.names, keypoints.partners) == order


@pytest.mark.parametrize(
    ("settings", "numbers", "message"),
    [
        ("kpt_shape: [3, 3]", "0.1 0.2 2", "3 numbers follow the box"),
        ("kpt_shape: [1, 3]", "20 20 2", "shares of the image's size"),
        ("kpt_shape: [2, 2]\nflip_idx: [1, 2]", "0.1 0.2 0.1 0.1", "flip_idx must list each"),
    ],
)
def test_faulty_yolo_pose_is_named(folder, settings, numbers, message):
    (folder / "data.yaml").write_text(f"names: [fish]\n{settings}")
    (folder / "a.txt").write_text(f"0 0.5 0.5 0.4 0.4 {numbers}")
    [fault] = keypoints_in(folder).faults
    assert ("a.txt, line 1: " in fault, message in fault) == (True, True)


@pytest.mark.parametrize(
    "pair",
    [
        ("lefteye", "righteye"),
        ("top_left", "top_right"),
        ("topleft", "topright"),
        ("l_ear", "r_ear"),
        ("tl", "tr"),
        ("lear", "rear"),
    ],
)
def test_names_say_which_keypoints_a_mirror_swaps(pair):
    assert mirror_order([*pair, "tail"], {}) == ((0, 1, 2) if pair[0] == "lear" else (1, 0, 2))


@given(st.lists(st.text("lr_tb1", min_size=1, max_size=3), unique=True), st.randoms())
def test_two_mirrors_restore_every_keypoint(names, random):
    order = mirror_order(names, {name: random.choice(names) for name in names[::2]})
    assert [order[other] for other in order] == list(range(len(names)))
