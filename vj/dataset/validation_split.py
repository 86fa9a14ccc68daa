"""Which images form the validation set. They are not learned from, but set the thresholds and give the figures."""

from collections.abc import Iterable

import numpy as np

from vj.dataset.image_checks import LoadedBackground, LoadedObjects
from vj.errors import Error

_SHARE = 0.15
_MAX_IMAGES = 4000  # more would measure no better


def _choose(groups: Iterable[bytes], given_as_validation: set[bytes], seed: int) -> set[bytes]:
    """Those that the user's split has `given_as_validation`; and if those are too few, also some drawn at random."""
    distinct = set(groups)
    given = distinct & given_as_validation
    others = sorted(distinct - given_as_validation)
    wanted = min(round(_SHARE * len(distinct)), _MAX_IMAGES)
    if len(distinct) > 1:
        wanted = max(wanted, 1)
    if not others:  # all are marked, and some must be left to learn from
        given = set()
        others = sorted(distinct)
    if 3 * len(given) >= wanted:
        return given
    drawn = np.random.default_rng(seed).permutation(len(others))[: wanted - len(given)]
    return given | {others[index] for index in drawn}


def validation_groups(positives: list[LoadedObjects], negatives: list[LoadedBackground], seed: int) -> set[bytes]:
    """Positives, negative photos and negative crops are each split on their own.

    An image that gives both positives and negatives goes where its positives go.
    """
    images: list[LoadedObjects | LoadedBackground] = [*positives, *negatives]
    given_as_validation = {image.duplicate_group for image in images if image.record.split == "valid"}
    with_objects = {image.duplicate_group for image in positives}
    chosen = _choose(with_objects, given_as_validation, seed)
    if not chosen:
        raise Error("the positives all come from one image; training needs at least two, to keep one for validation")
    for is_crop in (False, True):
        groups = {image.duplicate_group for image in negatives if image.is_crop == is_crop}
        chosen |= _choose(groups - with_objects, given_as_validation, seed)
    return chosen
