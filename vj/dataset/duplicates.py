"""Recognising copies of an image: exact ones, and the variants that must stay on one side of the validation split."""

import hashlib
import os
import re

import numpy as np

_ROBOFLOW_COPY = re.compile(r"(.*)\.rf\.[0-9a-zA-Z]+\.\w+")  # Roboflow's name for each augmented copy that it makes
_LARGEST_MIRRORED = 1 << 18  # pixels: people mirror crops, and hardly ever whole photos


def digest(*arrays: np.ndarray) -> bytes:
    content = hashlib.sha256()
    for array in arrays:
        content.update(str(array.shape).encode())
        content.update(np.ascontiguousarray(array).data)
    return content.digest()[:12]


def duplicate_group_of(name: str, grey: np.ndarray) -> bytes:
    """The same for an image, its copies, its mirror image, and the augmented copies that Roboflow makes of it."""
    if match := _ROBOFLOW_COPY.fullmatch(os.path.basename(name)):
        return os.fsencode(match[1])
    if grey.size >= _LARGEST_MIRRORED:
        return digest(grey)
    return digest(grey.astype(np.uint16) + grey[:, ::-1])  # an image plus its mirror image is the same for both
