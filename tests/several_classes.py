"""A stand-in for a model of several classes, which finds what a test tells it to."""

from dataclasses import replace

import numpy as np

import vj
from vj.cascade.sections import Role
from vj.detection import detector
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import Pipeline

STRONG = 1000.0  # a box's strength, which gives it a score near 1


def merged(*rows):
    """Each row is a box, its class's number, and perhaps its strength."""
    boxes = np.array([row[0] for row in rows], float).reshape(-1, 4)
    strengths = np.array([(*row, STRONG)[2] for row in rows], float)
    return MergedBoxes(boxes, np.ones(len(rows), np.int32), strengths, np.array([row[1] for row in rows], np.int32))


def model_of(names):
    """It passes the checks of a model, but its class scorer is only some stages of `face`."""
    face = vj.load("face")
    scorer = replace(face.sections[-1].first_stages(max(len(names), 1)), role=Role.CLASS_SCORER, cumulative=False)
    return replace(face, sections=(*face.sections[:-1], scorer), classes=tuple(names), name="mine.vj")


def model_finding(monkeypatch, names, *rows):
    """It finds these rows in any picture that is not black. Commands know it as `mine.vj`."""
    cascade = model_of(names)
    monkeypatch.setattr(Pipeline, "find", lambda _, picture, *__: merged(*rows if picture.grey.any() else []))
    for module, function in [(vj, "load"), (detector, "load_shared")]:
        load = getattr(module, function)
        monkeypatch.setattr(module, function, lambda name, load=load: cascade if name == "mine.vj" else load(name))
    return cascade
