"""The model holds every constant that decides its results."""

from dataclasses import fields, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

import vj
from vj.cascade.model import SizePrior, Suppression

from helpers import assert_finds_the_objects, draw_object

# Never write this file anew: it stands for those that users have.
FORMAT_1 = Path(__file__).parent / "format-1.vj"


def objects_on_a_wall():
    picture = data.camera()
    rng = np.random.default_rng(0)
    for place in [(20, 30, 30), (60, 35, 34), (300, 20, 55), (330, 300, 150)]:
        draw_object(picture, *place, rng)
    picture[350:450, 20:120] = np.rot90(picture[:100, 280:380])
    return picture


def test_a_stored_model_of_format_1_opens_whole():
    cascade = vj.load(FORMAT_1)
    assert [(section.feature_type, section.role) for section in cascade.sections] == [
        ("haar", "classifier"),
        ("channels", "classifier"),
        ("channels", "box regressor"),
        ("channels", "classifier"),
    ]
    assert (cascade.recipe["name"], cascade.figures["detection_rate"]) == ("accurate", 1)
    assert_finds_the_objects(cascade)


def test_format_1_gives_the_boxes_and_scores_of_the_first_release():
    """The figures are what release 0.1.0 gives. They change if the constants of format 1 do."""
    found = vj.detect(objects_on_a_wall(), FORMAT_1, threshold=0, angles=[90])
    assert found.boxes.tolist() == [
        [298, 17, 61, 60],
        [37, 372, 61, 61],
        [20, 29, 32, 32],
        [324, 297, 157, 157],
        [85, 235, 70, 69],
    ]
    assert found.scores == pytest.approx([0.806758309, 0.726783751, 0.712376288, 0.220819901, 0.113190735], rel=1e-6)


def variants(cascade):
    """The cascade with each of its constants changed in turn, by name."""
    prior = cascade.scoring.size_prior
    for field in fields(Suppression):
        if field.name.endswith("class_iou") or field.name.startswith("part_"):  # see `test_any_shape.py`
            continue
        value = 1.5 if field.name == "covered_share" else 0.95
        changed = replace(cascade.suppression, **{field.name: value})
        yield field.name, replace(cascade, suppression=changed)
    for field in fields(SizePrior):
        changed = replace(prior, **{field.name: getattr(prior, field.name) / 9})
        yield field.name, replace(cascade, scoring=replace(cascade.scoring, size_prior=changed))
    for name in ("smallest", "large", "large_size", "grey") if cascade.sees_colour else ():
        changed = replace(cascade.head_start, **{name: getattr(cascade.head_start, name) + 1})
        yield name, replace(cascade, head_start=changed)
    yield "mirrors", replace(cascade, search=replace(cascade.search, mirrors=not cascade.search.mirrors))
    first = cascade.sections[0]
    for group in ("normalisation" if cascade.sees_colour else "channel_scales", "regression_ranges"):
        for name, value in getattr(first, group)._asdict().items():
            if not value:  # an offset that the regressor lacks
                continue
            changed = {group: getattr(first, group)._replace(**{name: value / 2})}
            yield name, replace(cascade, sections=tuple(replace(section, **changed) for section in cascade.sections))


def assert_each_constant_counts_and_is_saved(cascade, picture, count, path):
    def scores(model):
        return vj.detect(picture, model, threshold=0, angles=[90]).scores.tolist()

    usual = scores(cascade)
    changed = dict(variants(cascade))
    assert len(changed) == count
    for name, variant in changed.items():
        variant.save(path)
        assert scores(path) == scores(variant) != usual, name


def test_each_constant_is_read_from_the_model_and_is_never_lost_in_saving(tmp_path, grey):
    crowd = np.hstack([cv2.resize(grey[:256, 130:320], None, fx=zoom, fy=zoom)[:90] for zoom in (0.4, 0.4, 0.45, 0.5)])
    crowd = np.hstack([crowd, np.rot90(crowd[:, :90])])
    assert_each_constant_counts_and_is_saved(vj.load("face"), crowd, 22, tmp_path / "model.vj")


def test_a_model_of_format_1_keeps_its_constants_in_format_2(tmp_path):
    assert_each_constant_counts_and_is_saved(vj.load(FORMAT_1), objects_on_a_wall(), 17, tmp_path / "model.vj")


def test_xml_refuses_constants_that_it_has_no_place_for(tmp_path):
    with pytest.raises(vj.Error, match="no place for"):
        replace(vj.load("face-classic"), suppression=Suppression(merge_iou=0.9)).save(tmp_path / "model.xml")
    assert not list(tmp_path.iterdir())
