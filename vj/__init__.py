"""Viola–Jones cascades: train them, and detect faces and other objects with them.

>>> import vj
>>> from skimage.data import astronaut
>>> for x, y, width, height in vj.detect(astronaut(), color="rgb"):
...     print(80 < width < 130)
True
"""

# Each name is imported on first use, so `vj --help` needs no Numba, and detecting needs nothing of training.
lazy from vj import data as data
lazy from vj import reference as reference
lazy from vj.cascade.cascade import Cascade, load
lazy from vj.detection.detections import Detections
lazy from vj.detection.detector import Detector, detect
lazy from vj.errors import Error
lazy from vj.features.haar import haar_features, haar_pool
lazy from vj.features.integral_images import integral_image
lazy from vj.files.images.reading import read_image
lazy from vj.opencv.cascade_classifier import (
    CASCADE_DO_CANNY_PRUNING,
    CASCADE_DO_ROUGH_SEARCH,
    CASCADE_FIND_BIGGEST_OBJECT,
    CASCADE_SCALE_IMAGE,
    CascadeClassifier,
)
lazy from vj.opencv.group_rectangles import groupRectangles
lazy from vj.opencv.patching import patch_opencv
lazy from vj.rendering.drawing import draw
lazy from vj.rendering.hiding import hide
lazy from vj.rendering.object_crops import crop
lazy from vj.reports.evaluate import evaluate
lazy from vj.tabular.estimator import AdaBoost as AdaBoost
lazy from vj.tracking.tracker import track
lazy from vj.training.train import train

__version__ = "0.1.0"

# `import *` must work without the extra that `AdaBoost` needs, and must not hide the user's own `data`.
__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "Cascade",
    "CascadeClassifier",
    "Detections",
    "Detector",
    "Error",
    "crop",
    "detect",
    "draw",
    "evaluate",
    "groupRectangles",
    "haar_features",
    "haar_pool",
    "hide",
    "integral_image",
    "load",
    "patch_opencv",
    "read_image",
    "track",
    "train",
]
