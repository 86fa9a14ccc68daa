"""Data sets with the clutter that they are downloaded with."""

import json

import pytest

import vj
from vj.dataset.findings import Findings
from vj.dataset.sources import list_images
from vj.labels.reading import read_label_files, read_labels

from label_files import BOX, YOLO, boxes, coco, headings, splits, voc, write

DOT = [120, 30, 0.5, 0.25]
PHOTOS = "images/a.jpg images/b.jpg images/c.jpg"
VOC_FILES = {f"annotations/{name}.xml": voc("cat") for name in "abc"}


def record_splits(source, role="positives"):
    return {record.picture.stem: record.split for record in list_images(source, role, Findings())}


@pytest.mark.parametrize("run", ["runs/detect/predict", "runs/detect/test", "yolov5/runs/val/exp2"])
@pytest.mark.parametrize("settings", [{}, {"data.yaml": "train: images\nnames: [cat]"}])
def test_a_trainers_runs_are_no_labels_unless_they_are_all_there_is(tmp_path, run, settings):
    write(tmp_path, f"{run}/a.jpg", {f"{run}/labels/a.txt": "0 0.5 0.5 0.1 0.1"})
    assert boxes(read_labels(tmp_path)) == [[90, 45, 20, 10]]
    labels = read_labels(write(tmp_path, "images/a.jpg", {"labels/a.txt": YOLO, **settings}))
    assert (boxes(labels), labels.unlabelled, "another detector" in headings(labels)) == ([BOX], [], True)
    assert {item.file for item in read_label_files(tmp_path, None, []).annotations} == {tmp_path / "labels/a.txt"}
    assert boxes(read_labels(tmp_path / run)) == [[90, 45, 20, 10]]


@pytest.mark.parametrize("source", ["", "images"])
@pytest.mark.parametrize(
    "other",
    [
        {"README.txt": "a.jpg and b.jpg have 200 by 100 pixels in 3 colours of 8 bits"},
        {"Makefile": "demo:\n\tcut a.jpg 1 2 3 4"},
        {"config.json": '{"max_box_per_image": 10, "example": "images/a.jpg"}'},
        {"found.json": json.dumps([{"image_id": f"{name}.jpg", "bbox": BOX, "score": 0.5} for name in "ab"])},
    ],
)
def test_a_repositorys_other_files_do_not_stop_its_labels(tmp_path, source, other):
    assert boxes(read_labels(write(tmp_path, PHOTOS, VOC_FILES | other) / source)) == [BOX] * 3


@pytest.mark.parametrize(
    "other", [{"own.json": json.dumps({"a.jpg": {"box": BOX}, "b.jpg": {"box": BOX}})}, {"own/a.txt": "cat 1 2 3 4"}]
)
def test_unknown_labels_still_stop_them(tmp_path, other):
    with pytest.raises(vj.Error, match="no format that vj reads"):
        read_labels(write(tmp_path, PHOTOS, VOC_FILES | other))


@pytest.mark.parametrize(
    ("name", "text", "is_harmless"),
    [
        ("README", "Each is 24 by 24, as a.jpg is, and made in 2019 or 2020", True),
        ("info.json", '{"files": ["a.jpg", "b.jpg"], "count": 2}', True),
        ("metadata.jsonl", '{"file_name": "a.jpg", "text": "a cat", "width": 200, "height": 100, "label": 1}', True),
        ("sizes.csv", "file,width,height,label\na.jpg,200,100,1", True),
        ("own.csv", "file,cx,cy,width,height\na.jpg,40,25,40,30", False),
        ("own.json", '{"a.jpg":[20,10,40,30]}', False),
        ("own.json", '[{"file":"a.jpg","x":20,"y":10,"width":40,"height":30}]', False),
        ("all.json", "// exported\n" + json.dumps(json.loads(coco("a.jpg")), indent=1), False),
        ("own.xml", "<all><one name='a.jpg'><l>20</l><t>10</t><r>60</r><b>40</b></one></all>", False),
    ],
)
def test_only_files_that_give_places_keep_pictures_from_being_crops(tmp_path, name, text, is_harmless):
    write(tmp_path, "a.jpg b.jpg", {name: text})
    if is_harmless:
        assert record_splits(tmp_path) == {"a": "", "b": ""}
    else:
        with pytest.raises(vj.Error, match="no format that vj reads"):
            record_splits(tmp_path)


def test_pictures_that_were_copied_into_train_and_test_count_once(tmp_path):
    for path in ("a", "b", "train/a", "test/b"):
        write(tmp_path, f"{path}.jpg", {f"{path}.xml": voc("cat")})
    labels = read_labels(tmp_path)
    assert (len(labels.images), splits(labels), labels.unlabelled) == (2, {"a": "train", "b": "test"}, [])
    assert record_splits(tmp_path) == {"a": "train"}


@pytest.mark.parametrize("source", ["", "images", "annotations"])
def test_a_set_that_holds_itself_again_is_read_once(tmp_path, source):
    for root in (tmp_path, tmp_path / "archive"):
        write(root, PHOTOS, VOC_FILES)
    assert boxes(read_labels(tmp_path / source)) == [BOX] * 3


def test_namesakes_in_two_folders_are_an_error_with_advice_that_works(tmp_path):
    write(tmp_path, "cats/a.jpg cats/b.jpg cats/c.jpg drawn/a.jpg", VOC_FILES)
    with pytest.raises(vj.Error, match=r"a could be .*--images FOLDER"):
        read_labels(tmp_path)
    assert boxes(read_labels(tmp_path, images=tmp_path / "cats")) == [BOX] * 3


def test_darknets_list_and_names_are_understood_but_cover_nothing(tmp_path):
    texts = {"obj/a.txt": YOLO, "pets.names": "cat\n", "train.txt": "build/data/obj/a.jpg\n"}
    labels = read_labels(write(tmp_path, "obj/a.jpg", texts) / "train.txt")
    assert (boxes(labels), labels.classes) == ([BOX], ("cat",))
    with pytest.raises(vj.Error, match="it lists images and no boxes"):
        read_label_files(tmp_path / "train.txt", None, ["a.jpg"])


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ({"bbox": [BOX], "categories": [3]}, BOX),
        ([{"bbox": BOX, "category": 3}], BOX),
        ({"id": [1], "bbox": [[100, 50, 140, 80]], "category": [3]}, [100, 50, 40, 30]),
    ],
)
@pytest.mark.parametrize("source", ["", "test/metadata.jsonl"])
def test_a_hugging_face_folder_is_read(tmp_path, objects, expected, source):
    rows = [{"file_name": "a.jpg", "objects": objects}, {"file_name": "b.jpg", "objects": {"bbox": []}}]
    write(tmp_path, "test/a.jpg test/b.jpg", {"test/metadata.jsonl": "\n".join(map(json.dumps, rows))})
    labels = read_labels(tmp_path / source)
    assert (boxes(labels), labels.classes, splits(labels)) == ([expected], ("3",), {"a": "test", "b": "test"})
    assert ("xmax" in headings(labels)) == (expected != BOX)


@pytest.mark.parametrize("texts", [{"all.json": coco("a.jpg", bbox=DOT)}, {"a.xml": voc("cat", box=DOT)}])
def test_a_stray_click_does_not_refuse_the_set(tmp_path, texts):
    assert read_labels(write(tmp_path, "a.jpg", texts)).images[0].ignored.tolist() == [True]


@pytest.mark.parametrize("source", ["", "yolov5/data/cats.yaml"])
def test_yolov5s_paths_start_from_its_own_folder(tmp_path, source):
    texts = {"set/labels/a.txt": YOLO, "yolov5/data/cats.yaml": "train: ../set/images\nnames: [cat]"}
    assert read_labels(write(tmp_path, "set/images/a.jpg", texts) / source).classes == ("cat",)


def test_two_yaml_files_that_name_a_class_differently_are_an_error(tmp_path):
    texts = {f"{name}.yaml": f"train: images\nnames: [{name}]" for name in ("data", "other")}
    with pytest.raises(vj.Error, match="name the YAML file to read"):
        read_labels(write(tmp_path, "images/a.jpg", {"labels/a.txt": YOLO, **texts}))


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ("", {}),
        ("all.txt", {"all.txt": "train/a.jpg\nvalid/b.jpg\ntest/c.jpg"}),
        ("", {"eyes.csv": "image,eye_x,eye_y\ntrain/a.jpg,5,6\nvalid/b.jpg,5,6\ntest/c.jpg,5,6"}),
        ("", {"eyes.csv": "image,eye_x,eye_y\ntrain/a.jpg,5,6"}),
    ],
)
@pytest.mark.parametrize("role", ["positives", "negatives"])
def test_the_test_split_of_crops_is_left_untouched(tmp_path, source, texts, role):
    write(tmp_path, "train/a.jpg valid/b.jpg test/c.jpg", texts)
    assert record_splits(tmp_path / source, role) == {"a": "train", "b": "valid"}
    assert list(record_splits(tmp_path / "test", role)) == ["c"]


def test_a_table_without_a_header_may_have_a_title_and_its_first_fault_is_named(tmp_path):
    rows = "a.jpg,20,10,60,40,cat\nb.jpg,20,10,60,40,cat\n"
    assert boxes(read_labels(write(tmp_path, "a.jpg b.jpg", {"all.csv": f"Our cats\n\n{rows}"}))) == [BOX] * 2
    with pytest.raises(vj.Error, match="line 1: xmin is 'n/a'"):
        read_labels(write(tmp_path, "", {"all.csv": rows.replace("20", "n/a", 1)}))


def test_a_table_of_keypoints_may_state_the_splits(tmp_path):
    write(tmp_path, "a.jpg b.jpg", {"eyes.csv": "image,eye_x,eye_y,split\na.jpg,5,6,train\nb.jpg,5,6,test"})
    assert record_splits(tmp_path / "eyes.csv") == {"a": "train"}
