"""A stand-in for a model of several classes, which finds what a test tells it to."""

from dataclasses import replace

import numpy as np

import vj
from vj.detection import detector
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import Pipeline

STRONG = 1000.0  # a box's strength, which gives it a score near 1


def merged(*rows):
    """Each row is a box, its class's number, and perhaps its strength."""
    boxes = np.array([row[0] for row in rows], float).reshape(-1, 4)
    strengths = np.array([(*row, STRONG)[2] for row in rows], float)
    return MergedBoxes(boxes, np.ones(len(rows), np.int32), strengths, np.array([row[1] for row in rows], np.int32))


def model_finding(monkeypatch, names, *rows):
    """It finds these rows in any picture that is not black. Commands know it as `mine.vj`."""
    cascade = replace(vj.load("face"), classes=tuple(names), name="mine.vj")
    load = vj.load
    monkeypatch.setattr(Pipeline, "find", lambda _, picture, *__: merged(*rows if picture.grey.any() else []))
    for module in (vj, detector):
        monkeypatch.setattr(module, "load", lambda name: cascade if name == "mine.vj" else load(name))
    return cascade
