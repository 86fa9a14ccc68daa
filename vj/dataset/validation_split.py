"""Which images are held back from learning, to set thresholds and to measure on."""

import hashlib
import os
import re
from collections.abc import Iterable

import numpy as np

_SHARE = 0.15
_MOST = 4000  # more would measure no better
_AUGMENTED = re.compile(r"(.*)\.rf\.[0-9a-zA-Z]+\.\w+")  # Roboflow's name for each copy that it makes


def digest(*arrays: np.ndarray) -> bytes:
    content = hashlib.sha256()
    for array in arrays:
        content.update(str(array.shape).encode())
        content.update(np.ascontiguousarray(array).data)
    return content.digest()[:12]


def family(name: str, grey: np.ndarray) -> bytes:
    """The same for an image, its copies, its mirror image, and the augmented copies that Roboflow makes of it."""
    if match := _AUGMENTED.fullmatch(os.path.basename(name)):
        return os.fsencode(match[1])
    return digest(grey.astype(np.uint16) + grey[:, ::-1] if grey.size < 1 << 18 else grey)


def choose_validation(families: Iterable[bytes], marked: set[bytes], seed: int) -> set[bytes]:
    """Those that the user's split has `marked`; or if those are too few, also some drawn at random."""
    distinct = set(families)
    own, others = distinct & marked, sorted(distinct - marked)
    wanted = max(min(round(_SHARE * len(distinct)), _MOST), min(len(distinct) - 1, 1))
    if not others:
        own, others = set(), sorted(distinct)
    if 3 * len(own) >= wanted:
        return own
    return own | {others[index] for index in np.random.default_rng(seed).permutation(len(others))[: wanted - len(own)]}
