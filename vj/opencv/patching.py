"""`vj.patch_opencv`."""

import os
import sys
from types import ModuleType

import cv2

from vj.cascade.xml import stock_files
from vj.opencv import cascade_classifier
from vj.opencv.group_rectangles import groupRectangles


def patch_opencv() -> None:
    """Give the module `cv2` vj's cascade class and functions. Call it before you import code that needs them.

    OpenCV 5 then has `CascadeClassifier`, `CascadeClassifier_convert`, `groupRectangles` and the `CASCADE_*` flags
    again, and in OpenCV 4 they are replaced. If OpenCV's cascade files are installed anywhere that
    `vj.data.haarcascades` looks, `cv2.data.haarcascades` becomes their folder. It may be called more than once.
    """
    flags = {name: value for name, value in vars(cascade_classifier).items() if name.startswith("CASCADE_")}
    classifier = cascade_classifier.CascadeClassifier
    vars(cv2).update(
        flags,
        CascadeClassifier=classifier,
        CascadeClassifier_convert=classifier.convert,
        groupRectangles=groupRectangles,
    )
    data = vars(cv2).setdefault("data", ModuleType("cv2.data"))  # only OpenCV's wheels have this module
    sys.modules.setdefault("cv2.data", data)
    folder = stock_files.find_folder() or stock_files.download_folder()
    vars(data)["haarcascades"] = os.path.join(folder, "")
