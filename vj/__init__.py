"""Viola–Jones cascades: train them, and detect faces and other objects with them.

>>> import vj
>>> from skimage.data import astronaut
>>> for x, y, width, height in vj.detect(astronaut(), color="rgb"):
...     print(80 < width < 130)
True
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vj import data as data
    from vj.boosting.estimator import AdaBoost as AdaBoost
    from vj.cascade.model import Cascade as Cascade
    from vj.cascade.storage import load as load
    from vj.detection.compat import CASCADE_DO_CANNY_PRUNING as CASCADE_DO_CANNY_PRUNING
    from vj.detection.compat import CASCADE_DO_ROUGH_SEARCH as CASCADE_DO_ROUGH_SEARCH
    from vj.detection.compat import CASCADE_FIND_BIGGEST_OBJECT as CASCADE_FIND_BIGGEST_OBJECT
    from vj.detection.compat import CASCADE_SCALE_IMAGE as CASCADE_SCALE_IMAGE
    from vj.detection.compat import CascadeClassifier as CascadeClassifier
    from vj.detection.compat import groupRectangles as groupRectangles
    from vj.detection.detections import Detections as Detections
    from vj.detection.detector import Detector as Detector
    from vj.detection.detector import detect as detect
    from vj.detection.tracking import track as track
    from vj.errors import Error as Error
    from vj.evaluation.evaluating import evaluate as evaluate
    from vj.features.haar import haar_features as haar_features
    from vj.features.haar import haar_pool as haar_pool
    from vj.features.integral import integral_image as integral_image
    from vj.files.images import read_image as read_image
    from vj.rendering.hiding import hide as hide
    from vj.training.trainer import train as train

__version__ = "0.1.0"

# Each name is imported on first use: `vj --help` needs no Numba, and detecting needs nothing of training.
_NAMES = {
    "boosting.estimator": "AdaBoost",
    "cascade.model": "Cascade",
    "cascade.storage": "load",
    "detection.compat": "CascadeClassifier groupRectangles CASCADE_DO_CANNY_PRUNING CASCADE_DO_ROUGH_SEARCH"
    " CASCADE_FIND_BIGGEST_OBJECT CASCADE_SCALE_IMAGE",
    "detection.detections": "Detections",
    "detection.detector": "Detector detect",
    "detection.tracking": "track",
    "errors": "Error",
    "evaluation.evaluating": "evaluate",
    "features.haar": "haar_features haar_pool",
    "features.integral": "integral_image",
    "files.images": "read_image",
    "rendering.hiding": "hide",
    "training.trainer": "train",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULES.keys() - {"AdaBoost"})  # it needs an extra, which `import *` must not


def __getattr__(name: str) -> object:
    if name == "data":
        return importlib.import_module("vj.data")
    if name not in _MODULES:
        raise AttributeError(f"module 'vj' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"vj.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_MODULES)
