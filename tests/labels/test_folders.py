import json

import pytest

import vj
from vj.dataset.findings import Findings
from vj.dataset.sources import list_images
from vj.labels.reading import read_labels

from label_files import BOX, YOLO, boxes, coco, headings, splits, table, voc, write

OTHER_BOX = [100, 50, 40, 30]


def test_the_fuller_of_two_descriptions_counts_and_the_lists_outrank_a_files_name(tmp_path):
    texts = {
        f"set/Annotations/{name}.xml": voc(kind) for name, kind in zip("abc", ["red", "white", "red"], strict=True)
    }
    lists = {"Train": "a", "Validation": "b", "test": "c", "trainval": "a\nb", "red_test": "a -1", "red_train": "c 1"}
    texts |= {f"set/ImageSets/Main/{name}.txt": text for name, text in lists.items()}
    texts |= {"set/ImageSets/Segmentation/train.txt": "c", "test.csv": table("a.jpg", "b.jpg", "c.jpg")}
    write(tmp_path, "set/JPEGImages/a.jpg set/JPEGImages/b.jpg set/JPEGImages/c.jpg", texts)
    for source in ("", "set", "set/JPEGImages", "set/Annotations"):
        labels = read_labels(tmp_path / source)
        assert (labels.format, labels.classes, boxes(labels)) == ("VOC", ("red", "white"), [BOX] * 3)
        assert splits(labels) == {"a": "train", "b": "valid", "c": "test"}
    assert read_labels(tmp_path).findings == [
        ("Passed over, because other label files have the same boxes", str(tmp_path / "test.csv"))
    ]


def test_tables_that_are_passed_over_still_give_their_split_and_find_the_images_next_door(tmp_path):
    texts = {"annotations/a.xml": voc("cat"), "annotations/b.xml": voc("cat"), "data/all.csv": table("a.jpg", "b.jpg")}
    texts |= {"data/train_labels.csv": table("a.jpg"), "data/test_labels.csv": table("b.jpg")}
    write(tmp_path, "images/a.jpg images/b.jpg", texts)
    for source in ("", "images", "data"):
        assert splits(read_labels(tmp_path / source)) == {"a": "train", "b": "test"}
    assert [image.path for image in read_labels(tmp_path / "data/test_labels.csv").images] == [
        tmp_path / "images/b.jpg"
    ]


def test_the_public_sets_have_their_owners_classes_and_splits(public):
    cells, raccoons = (read_labels(public / "objects" / name) for name in ("bccd", "raccoon"))
    counts = [[list(splits(own).values()).count(split) for split in ("train", "test")] for own in (cells, raccoons)]
    assert (cells.classes, counts) == (("Platelets", "RBC", "WBC"), [[205, 72], [160, 40]])


@pytest.mark.parametrize(
    "other",
    [
        {"labels/a.txt": YOLO},
        {"found.csv": table("a.jpg", box=[19, 9, 41, 31])},
        {"found.csv": table("a.jpg", box=OTHER_BOX, confidence=0.8)},
        {"found.json": coco("a.jpg", bbox=OTHER_BOX, score=0.8)},
        {"found.json": coco("gone.jpg")},
        {"sizes.csv": "image,width,height\na.jpg,200,100", "all.txt": "a.jpg", "README.md": "a.jpg 1 2 3 4 5"},
        {"captions.json": '{"images": [{"file_name": "a.jpg"}], "annotations": [{"caption": "a box"}]}'},
        {"train.record": b"\0\1a.jpg", "m.vj.faults.txt": "a.jpg: the box 1, 2, 3, 4"},
    ],
)
def test_copies_detections_and_other_files_beside_the_labels_add_nothing(tmp_path, other):
    labels = read_labels(write(tmp_path, "a.jpg", {"labels.csv": table("a.jpg", label="cat"), **other}))
    assert (boxes(labels), labels.classes, labels.files) == ([BOX], ("cat",), (tmp_path / "labels.csv",))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("old.csv", table("a.jpg", box=OTHER_BOX), "disagree"),
        ("old.csv", table("a.jpg") + "a.jpg,100,50,40,30", "disagree"),
        ("old.csv", table("a.jpg") + "b.jpg", "disagree"),
        ("a.xml", voc("dog"), "disagree.*calls it"),
        ("more.csv", table("c.jpg", label="cat"), "two sets of labels"),
        ("test.csv", table("a.jpg", "c.jpg"), "two sets of labels"),
    ],
)
def test_two_label_files_are_never_merged_unasked(tmp_path, name, text, message):
    write(tmp_path, "a.jpg b.jpg c.jpg", {"labels.csv": table("a.jpg", "b.jpg", label="cat"), name: text})
    with pytest.raises(vj.Error, match=message) as error:
        read_labels(tmp_path)
    assert all(own in str(error.value) for own in (name, "labels.csv"))
    assert boxes(read_labels(tmp_path / "labels.csv")) == [BOX] * 2


def test_a_copy_may_lack_a_whole_class_and_ignored_boxes(tmp_path):
    full = table("a.jpg", label="cat", ignore=0) + "a.jpg,100,50,40,30,dog,0\na.jpg,0,0,9,9,cat,1"
    labels = read_labels(write(tmp_path, "a.jpg", {"all.csv": full, "cats.dat": "a.jpg 1 20 10 40 30"}))
    assert labels.images[0].classes == ("cat", "dog", "cat")


def test_detections_alone_are_labels_only_by_name(tmp_path):
    write(tmp_path, "a.jpg", {"found.csv": table("a.jpg", conf=0.8)})
    with pytest.raises(vj.Error, match=r"found\.csv: its boxes have scores"):
        read_labels(tmp_path)
    assert boxes(read_labels(tmp_path / "found.csv")) == [BOX]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["test_tubes", "beakers"], ["", ""]),
        (["model_train", "test_tubes"], ["", ""]),
        (["cars_train", "cars_test"], ["train", "test"]),
        (["TrainImages", "val2017"], ["train", "valid"]),
        (["train/test_tubes", "Testing/images"], ["train", "test"]),
    ],
)
def test_a_folder_is_a_split_only_if_its_name_says_nothing_else(tmp_path, folders, expected):
    for folder, name in zip(folders, "ab", strict=True):
        write(tmp_path / folder, f"{name}.jpg", {"_annotations.coco.json": coco(f"{name}.jpg")})
    assert list(map(splits(read_labels(tmp_path)).get, "ab")) == expected


def test_a_named_file_has_only_its_own_images_and_splits(tmp_path):
    rows = table("a.jpg", split="val") + "b.jpg,20,10,40,30,"
    write(tmp_path, "a.jpg b.jpg c.jpg", {"test_tubes.csv": rows, "test.txt": "b.jpg", "c.xml": voc("cat")})
    labels = read_labels(tmp_path / "test_tubes.csv")
    assert (splits(labels), labels.unlabelled) == ({"a": "valid", "b": "train"}, [])


def test_an_image_in_two_splits_is_never_tested_on_and_is_listed(tmp_path):
    labels = read_labels(
        write(tmp_path, "a.jpg b.jpg", {"train.csv": table("a.jpg"), "test.csv": table("a.jpg", "b.jpg")})
    )
    assert splits(labels) == {"a": "train", "b": "test"}
    assert ("Taken as train, though listed as test too", str(tmp_path / "a.jpg")) in labels.findings


UNREAD = {
    "DOTA": ("labelTxt/a.txt", "gsd:1\n20 10 60 10 60 40 20 40 cat 0"),
    "KITTI": ("label_2/a.txt", "Cat 0.00 0 -1.5 20 10 60 40 0 0 0 0 0 0 0"),
    "FiftyOne": ("labels.json", '{"labels": {"a": [{"bounding_box": [0.1, 0.1, 0.2, 0.3]}]}}'),
    "Label Studio": ("project.json", '[{"data": {"image": "/upload/1/a.jpg"}, "annotations": [{"result": []}]}]'),
    "VIA": ("via.json", '{"1": {"filename": "a.jpg", "regions": [{"shape_attributes": {}}]}}'),
    "Create ML": ("ml.json", '[{"image": "a.jpg", "annotations": [{"coordinates": {"x": 1}}]}]'),
    "no format": ("wheat.csv", 'image,bbox\na.jpg,"[20.0, 10.0, 40.0, 30.0]"'),
    "in no format": ("labels/a.txt", "cat 20 10 60 40"),
    "format that": ("own.json", json.dumps({"a.jpg": {"boxes": [BOX]}})),
}


@pytest.mark.parametrize("name", UNREAD)
@pytest.mark.parametrize(("source", "others"), [("", {}), ("images", {}), ("", {"boxes.csv": table("a.jpg")})])
def test_labels_that_cannot_be_read_are_refused_by_name(tmp_path, name, source, others):
    file, text = UNREAD[name]
    write(tmp_path, "images/a.jpg", {file: text, **others})
    with pytest.raises(vj.Error, match=f"{file}: .*{name}"):
        list_images(tmp_path / source, "positives", Findings())


@pytest.mark.parametrize("name", ["pos.txt", "annotations", "cats.info", "good.vec.lst"])
def test_opencvs_list_is_found_under_any_name_in_or_beside_the_folder(tmp_path, name):
    write(tmp_path, "pos/1.jpg neg/1.jpg", {name: "pos/1.jpg 1 20 10 40 30\n", "bg.txt": "neg/1.jpg\n"})
    for source in (tmp_path, tmp_path / "pos"):
        assert [record.boxes.tolist() for record in list_images(source, "positives", Findings())] == [[BOX]]
    for source in (tmp_path / "neg", tmp_path / "bg.txt"):
        assert [record.boxes for record in list_images(source, "negatives", Findings())] == [None]


def test_crops_stay_crops_beside_lists_tags_and_other_pictures_labels(tmp_path):
    texts = {"crops/all.txt": "1.jpg", "crops/tags.csv": "image,age\n1.jpg,30", "labels/1.txt": YOLO}
    write(tmp_path, "crops/1.jpg images/1.jpg", texts | {"broken.json": "{", "other.csv": table("gone.jpg")})
    assert [record.boxes for record in list_images(tmp_path / "crops", "positives", Findings())] == [None]


def test_labelled_photos_are_no_crops_when_a_list_or_a_wildcard_names_them(tmp_path):
    write(tmp_path, "obj/a.jpg obj/b.jpg", {"obj/a.txt": YOLO, "obj/b.txt": YOLO, "train.txt": "obj/a.jpg"})
    assert boxes(read_labels(tmp_path / "train.txt")) == [BOX]
    with pytest.raises(vj.Error, match=r"a\.txt labels photos that were given as crops"):
        list_images(tmp_path.glob("obj/*.jpg"), "positives", Findings())
    assert [record.objects for record in list_images(tmp_path.glob("obj/*"), "positives", Findings())] == [1, 1]


@pytest.mark.parametrize(
    "texts",
    [
        {"labels.csv": table("old/place/a.jpg")},
        {"result.json": coco("../../media/upload/1/1f2e3d4c-a.jpg")},
        {"a.xml": voc("cat")},
        {"obj_train_data/a.txt": YOLO},
        {
            "data.yaml": "train: train.txt\nnames: [cat]",
            "train.txt": "data/images/train/a.jpg",
            "labels/train/a.txt": YOLO,
        },
    ],
)
def test_the_user_may_say_where_the_images_are(tmp_path, texts):
    write(tmp_path, "my/own/a.jpg my/own/b.jpg")
    write(tmp_path / "far/away/export", "", texts)
    labels = read_labels(tmp_path / "far/away/export", images=tmp_path / "my")
    assert ([image.path for image in labels.images], boxes(labels)) == ([tmp_path / "my/own/a.jpg"], [BOX])
    assert labels.unlabelled == [tmp_path / "my/own/b.jpg"]


def test_missing_images_are_an_error_that_names_the_option(tmp_path):
    with pytest.raises(vj.Error, match=r"there is no image a\.jpg; --images FOLDER"):
        read_labels(write(tmp_path, "", {"set/labels.csv": table("a.jpg")}) / "set/labels.csv")


@pytest.mark.parametrize(("picture", "label"), [("{}/img", "{}/ann"), ("images/{}", "labels/{}"), ("{}", "{}")])
def test_namesakes_get_the_labels_that_lie_nearest(tmp_path, picture, label):
    for clip in ("one", "two"):
        write(tmp_path, f"{picture.format(clip)}/0.jpg", {f"{label.format(clip)}/0.xml": voc(clip)})
    found = {image.path.parent: image.classes for image in read_labels(tmp_path).images}
    assert found == {tmp_path / picture.format(clip): (clip,) for clip in ("one", "two")}


def test_a_voc_file_of_another_name_finds_its_image_but_never_takes_anothers(tmp_path):
    write(tmp_path, "a.jpg", {"1.xml": voc("cat", head="<filename>a.jpg</filename>")})
    assert (boxes(labels := read_labels(tmp_path)), headings(labels)) == ([BOX], "")
    with pytest.raises(vj.Error, match=r"1\.xml: there is no image 1"):
        read_labels(write(tmp_path, "", {"a.xml": voc("dog")}))


def test_a_set_in_two_formats_with_copies_of_its_pictures_is_read_once(tmp_path):
    write(tmp_path / "voc", "a.jpg b.jpg", {"a.xml": voc("cat"), "b.xml": voc("cat")})
    write(tmp_path / "yolo", "train/a.jpg test/b.jpg", {"train/a.txt": YOLO, "test/b.txt": YOLO})
    labels = read_labels(tmp_path)
    assert (labels.format, len(labels.images), labels.unlabelled) == ("VOC", 2, [])
    assert splits(labels) == {"a": "train", "b": "test"}


def test_two_formats_for_different_images_go_together_only_as_splits(tmp_path):
    write(tmp_path, "train/a.jpg more/b.jpg", {"train/a.xml": voc("cat"), "more/all.json": coco("b.jpg")})
    with pytest.raises(vj.Error, match="two sets of labels"):
        read_labels(tmp_path)
    (tmp_path / "more").rename(tmp_path / "test")
    assert splits(read_labels(tmp_path)) == {"a": "train", "b": "test"}


def test_negatives_stay_plain_beside_their_detections_and_labels_of_namesakes(tmp_path):
    write(tmp_path, "pos/1.jpg neg/1.jpg", {"all.csv": table("1.jpg"), "neg/found.csv": table("1.jpg", score=0.5)})
    assert [record.boxes for record in list_images(tmp_path / "neg", "negatives", Findings())] == [None]
    with pytest.raises(vj.Error, match=r"1\.jpg could be"):
        list_images(tmp_path / "pos", "positives", Findings())
    assert boxes(read_labels(tmp_path / "all.csv", images=tmp_path / "pos")) == [BOX]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("all.csv", table("a.jpg").encode("utf-16-le"), "save it as UTF-8"),
        ("all.csv", table("a.jpg").replace("height", "tall"), "no format that vj reads"),
        ("labels.csv", "", "the file is empty"),
        ("annotations.json", '{"1": [1, 2, 3, 4]}', "no format that vj reads"),
        ("truth.mat", b"MATLAB\0", "MATLAB's format"),
        ("cats.yaml", "train: images\nnames:\n\t0: cat", "line 3"),
    ],
)
def test_photos_beside_a_damaged_label_file_are_not_taken_for_crops(tmp_path, name, content, message):
    with pytest.raises(vj.Error, match=f"{name}: .*{message}"):
        list_images(write(tmp_path, "a.jpg", {name: content}), "positives", Findings())
