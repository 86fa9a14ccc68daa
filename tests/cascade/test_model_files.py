import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from plain_ferns import random_fern_section, random_landmarks

import vj
from vj.cascade import vj_file
from vj.cascade.cascade import Cascade
from vj.cascade.model import Scoring, SizePrior
from vj.cascade.xml import stock_files
from vj.cascade.xml import writer as xml_writer

from helpers import share_accepted, texture
from random_models import random_section

OLD_LAYOUT = """<?xml version="1.0"?>
<!-- A licence -- with dashes, and \xa9 in Latin-1 -->
<opencv_storage><small type_id="opencv-haar-classifier"><size>8 6</size><stages><_><trees><_>
<_><feature><rects><_>0 0 8 6 -1.</_><_>4 0 4 6 2.</_></rects><tilted>0</tilted></feature>
   <threshold>1e-002</threshold><left_val>-1.</left_val><right_node>1</right_node></_>
<_><feature><rects><_>3 0 4 2 -1.</_><_>3 0 2 2 2.</_></rects><tilted>1</tilted></feature>
   <threshold>0.</threshold><left_val>.Nan</left_val><right_val>0.25</right_val></_>
</_></trees><stage_threshold>0.5</stage_threshold><parent>-1</parent><next>-1</next></_></stages></small></opencv_storage>
"""


def cascade_of(kind="tilted", cumulative=False):
    section = random_section(np.random.default_rng(0), kind=kind, cumulative=cumulative, stages=3)
    return Cascade((section,), scoring=Scoring(3.0, 2.0, 0.6, SizePrior()), recipe={"name": "a --> b"})


def loaded(tmp_path, content, name="model.xml"):
    (tmp_path / name).write_bytes(content)
    return vj.load(tmp_path / name)


@pytest.mark.parametrize("name", ["model.vj", "model.XML"])
@pytest.mark.parametrize(("kind", "cumulative"), [("haar", True), ("tilted", False), ("lbp", False)])
def test_a_saved_model_loads_whole(tmp_path, name, kind, cumulative):
    cascade = cascade_of(kind, cumulative)
    cascade.save(tmp_path / "new" / name)
    assert vj_file.encode(vj.load(tmp_path / "new" / name)) == vj_file.encode(cascade)
    assert [path.name for path in (tmp_path / "new").iterdir()] == [name]


def test_the_old_layout_is_read_and_a_nan_leaf_passes_its_stage(tmp_path):
    [section] = loaded(tmp_path, OLD_LAYOUT.encode("latin-1")).sections
    assert (section.window, section.trees.children.tolist()) == ((8, 6), [[0, 1], [0, 0]])
    assert section.features.planes.tolist() == [0, 1]
    assert section.trees.branch_votes[1, 0] > section.stage_thresholds[0] == np.float32(0.5) - np.float32(1e-5)


def test_xml_from_a_windows_editor_loads(tmp_path):
    content = b"\xef\xbb\xbf\r\n" + xml_writer.encode(cascade_of()).replace(b"\n", b"\r\n")
    assert vj_file.encode(loaded(tmp_path, content, "cascade.txt")) == vj_file.encode(cascade_of())


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"(?s)</stages>.*", "", "cut short"),
        (r"(?s)<opencv_storage>.*", "<svg><g/></svg>", "not an OpenCV cascade"),
        ("HAAR", "HOG", "features are HOG"),
        (r"<internalNodes>0 -1 \d+", "<internalNodes>0 -1 9999", "feature 9999 is out of range"),
        (r"<internalNodes>0 -1", "<internalNodes>0 -7", "leaf 7 is out of range"),
        (r"<internalNodes>1 0", "<internalNodes>9 0", "node 9 is out of range"),
        (r"(<internalNodes>1 0 \S+ \S+) -1", r"\1 1", "loops"),
        (r"<rects><_>\d+", "<rects><_>99", "outside the 12x10 window"),
        (r"<rects><_>\d+", "<rects><_>-1", "outside the 12x10 window"),
        (r" -1\.</_>", " 1e9</_>", "weight is too large"),
        ("<width>12", "<width>100000", "side of the window"),
        ("<width>12</width>", "", "<width> is missing"),
        (r"<stageThreshold>[^<]*", "<stageThreshold>1e99", "not all finite"),
        (r'"step": 2', '"step": 7', "step"),
    ],
)
def test_a_broken_xml_file_is_refused_with_its_name_and_the_cause(tmp_path, pattern, replacement, message):
    text, count = re.subn(pattern, replacement, xml_writer.encode(cascade_of()).decode(), count=1)
    assert count == 1
    with pytest.raises(vj.Error, match=rf"model\.xml: .*{message}"):
        loaded(tmp_path, text.encode())


def assert_runs(cascade):
    """Kernels do not check bounds, so a model that was wrongly accepted crashes here, or gives NaN."""
    found = vj.detect(texture(np.random.default_rng(0), 50, 70), cascade, threshold=0)
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
    assert (found.boxes >= 0).all()


XML_FILES = {
    "tilted": xml_writer.encode(cascade_of()),
    "lbp": xml_writer.encode(cascade_of("lbp")),
    "old": OLD_LAYOUT.encode("latin-1"),
}
WORDS = [b"", *b"0 1 -1 2 7 40 -40 0.5 2147483648 1e38 1e308 nan .Inf x <_>".split()]


@pytest.mark.parametrize("kind", XML_FILES)
def test_a_mutated_xml_file_runs_or_is_refused(tmp_path, kind):
    def load_mutated(random):
        pieces = re.split(rb"(-?\d[\d.e+-]*|<_>.*?</_>(?=\n))", XML_FILES[kind])
        for _ in range(random.randint(1, 2)):
            pieces[random.randrange(1, len(pieces), 2)] = random.choice(WORDS)
        return loaded(tmp_path, b"".join(pieces))

    assert 0.1 < share_accepted(load_mutated, assert_runs, 4 * settings.default.max_examples) < 0.9


VJ_FILE = vj_file.encode(cascade_of())


FERNS = Cascade(tuple(random_fern_section(np.random.default_rng(0), depth=depth, stages=2) for depth in (3, 5)))
VJ_FILES = {
    "trees": VJ_FILE,
    "ferns": vj_file.encode(FERNS),
    "landmarks": vj_file.encode(replace(FERNS, landmarks=random_landmarks(np.random.default_rng(0), 3, 2))),
    "format 1": (Path(__file__).parent / "format-1.vj").read_bytes(),
}


def test_saved_ferns_load_whole(tmp_path, astronaut):
    FERNS.save(tmp_path / "model.vj")
    assert vj_file.encode(vj.load(tmp_path / "model.vj")) == VJ_FILES["ferns"]
    saved, original = (vj.detect(astronaut[:99], model, threshold=0) for model in (tmp_path / "model.vj", FERNS))
    assert saved.scores.tolist() == original.scores.tolist() != []


def test_saved_landmarks_load_whole_and_faulty_ones_are_refused(tmp_path):
    cascade = loaded(tmp_path, VJ_FILES["landmarks"])
    assert vj_file.encode(cascade) == VJ_FILES["landmarks"]
    landmarks = cascade.landmarks
    first, second = landmarks.steps
    for change, message in [
        ({"names": ("a", "a", "b")}, "name is faulty"),
        ({"names": ("a", "b")}, "mean shape"),
        ({"mirror_order": (0, 0, 1)}, "mirror order"),
        ({"steps": (first,)}, "a stage for each move"),
        ({"steps": (first, second._replace(anchors=second.anchors[:1]))}, "anchors"),
        ({"section": FERNS.sections[0]}, "malformed"),
    ]:
        with pytest.raises(vj.Error, match=message):
            loaded(tmp_path, vj_file.encode(replace(cascade, landmarks=replace(landmarks, **change))))


def rezipped(change, original=VJ_FILE):
    with zipfile.ZipFile(io.BytesIO(original)) as source:
        members = {name: bytearray(source.read(name)) for name in source.namelist()}
    change(members)
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, bytes(content))
    return output.getvalue()


@pytest.mark.parametrize("kind", VJ_FILES)
def test_a_mutated_vj_file_runs_or_is_refused(tmp_path, kind):
    def load_mutated(random):
        def change(members):
            content = members[random.choice(list(members))]
            content[-1 - random.randrange(min(len(content), 400))] = random.choice(b"\x00\x01\x02\x09\x7f\x80\xff-019")

        return loaded(tmp_path, rezipped(change, VJ_FILES[kind]), "model.vj")

    assert 0.1 < share_accepted(load_mutated, assert_runs, 8 * settings.default.max_examples) < 0.9


@pytest.mark.parametrize(("extra_rows", "dtype"), [(1, np.int32), (0, np.float32)])
def test_wrong_subsets_are_refused_even_where_they_are_not_used(tmp_path, extra_rows, dtype):
    nodes = len(cascade_of().sections[0].trees.thresholds)
    np.save(subsets := io.BytesIO(), np.zeros((nodes + extra_rows, 0), dtype))
    content = rezipped(lambda members: members.update({"0/subsets.npy": subsets.getvalue()}))
    with pytest.raises(vj.Error, match="subsets have the wrong type or shape"):
        loaded(tmp_path, content, "model.vj")


def test_a_model_from_a_later_release_asks_for_an_upgrade(tmp_path):
    content = rezipped(lambda members: members.update({"model.json": json.dumps({"format": 99}).encode()}))
    with pytest.raises(vj.Error, match=r"format 99.*upgrade"):
        loaded(tmp_path, content, "model.vj")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"hello", "not a vj model"), (VJ_FILE[:900], "damaged")],
)
def test_a_broken_vj_file_is_named(tmp_path, content, message):
    with pytest.raises(vj.Error, match=rf"model\.vj: .*{message}"):
        loaded(tmp_path, content, "model.vj")


def test_a_missing_model_is_named_with_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(stock_files, "find_folder", lambda: None)
    for model, message in [
        ("fcae", "face-classic"),
        ("cars.vj", "cars.vj: No such"),
        ("a/haarcascade_eye.xml", "vj fetch-cascades"),
    ]:
        with pytest.raises(vj.Error, match=message):
            vj.load(model)
    with pytest.raises(vj.Error, match="vj fetch-cascades"):
        _ = vj.data.haarcascades


def test_a_stock_cascade_needs_no_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(stock_files, "find_folder", lambda: tmp_path)
    cascade_of().save(tmp_path / "haarcascade_small.xml")
    assert (
        vj.load("haarcascade_small.xml").window
        == vj.load(vj.data.haarcascades + "haarcascade_small.xml").window
        == (12, 10)
    )


def test_what_xml_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    cascade_of().save(path := tmp_path / "model.xml")
    old = path.read_text()
    for cascade in [vj.load("face"), Cascade((replace(cascade_of().sections[0], contrast_floor=4.0),))]:
        with pytest.raises(vj.Error, match="classic recipe"):
            cascade.save(path)
    with pytest.raises(vj.Error, match=r"must end in \.vj"):
        cascade_of().save(tmp_path / "photo.jpg")
    assert [each.read_text() for each in tmp_path.iterdir()] == [old]


def test_the_keys_of_a_feature_may_come_in_any_order_or_without_tilted(tmp_path):
    content = xml_writer.encode(cascade_of())
    swapped = re.sub(rb"(<rects>.*?</rects>)(<tilted>1</tilted>)", rb"\2\n\1", content).replace(
        b"<tilted>0</tilted>", b""
    )
    assert swapped.count(b"</tilted>\n<rects>") == content.count(b"<tilted>1") > 0
    for variant in (swapped, content.replace(b".</_>", b".0e0</_>"), content.decode().encode("utf-16")):
        assert vj_file.encode(loaded(tmp_path, variant)) == vj_file.encode(cascade_of())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"</rects>", b"</rects><id>1</id>"),
        (b"<tilted>", b"<tilted >"),
        (b"<stages>", b'<stages note="a">'),
        (b"<internalNodes>", b"<internalNodes\n>"),
        (b"<stageType>", b"<notes><width>24</width><featureType>LBP</featureType></notes><stageType>"),
        (b"</opencv_storage>", b"<second><size>9 9</size><stages></stages></second></opencv_storage>"),
        (b"<leafValues>", b"<!-- votes --><leafValues>"),
    ],
)
@pytest.mark.parametrize("times", [1, -1], ids=["once", "everywhere"])
def test_xml_that_is_not_as_plain_as_opencvs_gives_the_same_model(tmp_path, old, new, times):
    content = xml_writer.encode(cascade_of())
    assert vj_file.encode(loaded(tmp_path, content.replace(old, new, times))) == vj_file.encode(cascade_of())
