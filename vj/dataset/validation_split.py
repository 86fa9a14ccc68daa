"""Which images form the validation set. They are not learned from, but set the thresholds and give the figures."""

from collections.abc import Iterable

import numpy as np

from vj.dataset.image_checks import LoadedBackground, LoadedObjects
from vj.errors import Error

_SHARE = 0.15
_MOST = 4000  # more would measure no better


def _choose(families: Iterable[bytes], marked: set[bytes], seed: int) -> set[bytes]:
    """Those that the user's split has `marked`; and if those are too few, also some drawn at random."""
    distinct = set(families)
    given = distinct & marked
    others = sorted(distinct - marked)
    wanted = min(round(_SHARE * len(distinct)), _MOST)
    if len(distinct) > 1:
        wanted = max(wanted, 1)
    if not others:  # all are marked, and some must be left to learn from
        given = set()
        others = sorted(distinct)
    if 3 * len(given) >= wanted:
        return given
    drawn = np.random.default_rng(seed).permutation(len(others))[: wanted - len(given)]
    return given | {others[index] for index in drawn}


def validation_families(positives: list[LoadedObjects], negatives: list[LoadedBackground], seed: int) -> set[bytes]:
    """Positives, negative photos and negative crops are each split on their own.

    An image that gives both positives and negatives goes where its positives go.
    """
    images: list[LoadedObjects | LoadedBackground] = [*positives, *negatives]
    marked = {image.family for image in images if image.record.split == "valid"}
    with_objects = {image.family for image in positives}
    chosen = _choose(with_objects, marked, seed)
    if not chosen:
        raise Error("the positives all come from one image; training needs at least two, to keep one for validation")
    for is_crop in (False, True):
        families = {image.family for image in negatives if image.is_crop == is_crop}
        chosen |= _choose(families - with_objects, marked, seed)
    return chosen
