import pytest

import vj
from vj.labels.reading import read_labels

from label_files import BOX, YOLO, boxes, headings, splits, write

SPLITS = {"a": "train", "b": "valid", "c": "test"}


def data_set(root, layout="images/{}"):
    for name, split in zip("abc", ["train", "val", "test"], strict=True):
        folder = layout.format(split)
        write(root, f"{folder}/{name}.jpg", {f"{folder.replace('images', 'labels')}/{name}.txt": YOLO})
    return root


def entries(pattern):
    return "".join(f"{split}: {pattern.format(split)}\n" for split in ("train", "val", "test"))


@pytest.mark.parametrize(
    ("place", "layout", "settings"),
    [
        ("own", "images/{}", entries("images/{}")),
        ("own", "images/{}", entries("[./images/{}/]")),
        ("sets/cats", "images/{}", "path: ../sets/cats\n" + entries("images/{}")),
        ("own/cats", "images/{}", "path: /content/drive/cats\n" + entries("images/{}")),
        ("datasets/cats", "images/{}", "path: cats\n" + entries("images/{}")),
        ("own", "images/{}", "path: ../datasets/renamed\n" + entries("images/{}")),
        ("own", "{}/images", entries("../{}/images")),
        ("own", "{}/images", entries("/kaggle/input/cats/{}/images")),
        ("own", "{}/images", entries("C:\\Users\\me\\cats\\{}\\images")),
        ("own", "{}", entries("{}")),
    ],
)
@pytest.mark.parametrize("source", ["own", "own/any.yml"])
def test_the_paths_are_followed_or_sought_beside_the_file(tmp_path, place, layout, settings, source):
    data_set(tmp_path / place, layout)
    write(
        tmp_path,
        "own/dogs/images/d.jpg",
        {"own/any.yml": f"{settings}names: {{0: cat}}", "own/dogs/labels/d.txt": YOLO},
    )
    labels = read_labels(tmp_path / source)
    assert (splits(labels), labels.classes, boxes(labels)) == (SPLITS, ("cat",), [BOX] * 3)


@pytest.mark.parametrize("line", ["./images/{}.jpg", "images/{}.jpg", "data/images/{}.jpg", "D:\\set\\images\\{}.jpg"])
def test_lists_of_images_give_the_splits(tmp_path, line):
    data_set(tmp_path, "images")
    lists = {f"{name}.txt": line.format(name) for name in "abc"}
    write(tmp_path, "", {"data.yaml": "train: a.txt\nval: b.txt\ntest: c.txt\nnames: [cat]", **lists})
    assert splits(read_labels(tmp_path / "data.yaml")) == splits(read_labels(tmp_path)) == SPLITS


def test_of_two_data_sets_only_the_named_one_is_read(tmp_path):
    for name in ("cat", "dog"):
        data_set(tmp_path / name)
        write(tmp_path, "", {f"{name}.yaml": f"path: {name}\ntrain: images/train\nval: images/train\nnames: [{name}]"})
    labels = read_labels(tmp_path / "dog.yaml")
    assert ([image.path for image in labels.images], labels.classes) == (
        [tmp_path / "dog/images/train/a.jpg"],
        ("dog",),
    )
    assert splits(labels) == {"a": "train"}
    with pytest.raises(vj.Error, match=r"cat\.yaml and .*dog\.yaml"):
        read_labels(tmp_path)


def test_roboflows_paths_do_not_lead_to_a_neighbour_and_a_missing_part_is_listed(tmp_path):
    write(tmp_path, "train/images/other.jpg", {"train/labels/other.txt": YOLO})
    texts = {"data.yaml": entries("../{}/images") + "names: [cat]\nroboflow: {version: 1}", "train/labels/a.txt": YOLO}
    labels = read_labels(write(tmp_path / "set", "train/images/a.jpg", texts) / "data.yaml")
    assert (splits(labels), "no images were found" in headings(labels)) == ({"a": "train"}, True)


@pytest.mark.parametrize(("without_labels", "counts"), [("d", [1, 0]), ("de", [1])])
def test_images_without_a_label_file_are_background_unless_most_are(tmp_path, without_labels, counts):
    pictures = " ".join(f"images/train/{name}.jpg" for name in without_labels)
    write(data_set(tmp_path), pictures, {"data.yaml": "train: images/train\nnc: 1"})
    labels = read_labels(tmp_path / "data.yaml")
    assert ([len(image.boxes) for image in labels.images], len(labels.findings)) == (counts, len(without_labels))


def test_a_folder_has_the_images_that_were_added_after_its_lists_were_written(tmp_path):
    texts = {"data.yaml": "train: train.txt\nval: val.txt\nnames: [cat]", "dataset/classes.txt": "cat"}
    texts |= {"train.txt": "./dataset/images/a.jpg\n./dataset/images/deleted.jpg", "val.txt": "./dataset/images/b.jpg"}
    labels = read_labels(write(data_set(tmp_path, "dataset/images"), "", texts))
    assert (splits(labels), labels.classes) == ({"a": "train", "b": "valid", "c": ""}, ("cat",))


def test_a_set_that_is_not_there_is_named(tmp_path):
    with pytest.raises(vj.Error, match=r"data\.yaml: found no images for 'train: lost/train'"):
        read_labels(write(data_set(tmp_path), "", {"data.yaml": "train: lost/train\nnames: [cat]"}) / "data.yaml")
