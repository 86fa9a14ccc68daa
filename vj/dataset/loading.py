"""The user's examples in memory, split into those to learn from and those held back."""

import math
from typing import NamedTuple

import numpy as np

from vj.dataset.backgrounds import Scene, mosaics
from vj.dataset.findings import Findings
from vj.dataset.image_checks import Background, Objects, Reader, choose_window, object_sizes
from vj.dataset.positives import Positives, Size
from vj.dataset.sources import ImageRecord
from vj.dataset.validation_split import choose_validation, digest
from vj.errors import Error
from vj.training.progress import Progress

FEWEST_POSITIVES = 10

_MOSTLY_OBJECT = 0.3  # a labelled picture of which its objects take a greater share has little background to mine


class Subset(NamedTuple):
    """The examples on one side of the split."""

    positives: Positives
    photos: list[Scene]
    crop_mosaics: list[Scene]
    object_mosaics: list[Scene]  # shifted and rescaled views of the positives are negatives too
    crops: int  # negative ones


class Dataset(NamedTuple):
    training: Subset
    validation: Subset

    def overview(self) -> str:
        objects = [len(part.positives.canvases) for part in self]
        photos = [scene for part in self for scene in part.photos]
        crops, megapixels = sum(part.crops for part in self), sum(scene.pixels for scene in photos) / 1e6
        width, height = self.training.positives.window
        return (
            f"{sum(objects):,} positives ({objects[1]:,} held back), {crops:,} negative crops,"
            f" {len(photos):,} photos of {megapixels:.0f} megapixels; window {width}x{height}"
        )


def _require_enough(count: int) -> None:
    if count < FEWEST_POSITIVES:
        raise Error(f"the positives hold {count} distinct objects, and training needs at least {FEWEST_POSITIVES}")


def _to_mine(positives: list[ImageRecord], negatives: list[ImageRecord]) -> list[ImageRecord]:
    """The negatives and the labelled positives. An image that is both keeps the positives' labels."""
    crops = {record.identity for record in positives if record.boxes is None}
    for record in negatives:
        if record.boxes is None and record.identity in crops:
            raise Error(f"{record.name}: the image is among both the positives and the negatives")
    labelled = [record for record in positives if record.boxes is not None]
    if not negatives and not labelled:
        raise Error("training on crops needs negatives too: a folder of photos without the object")
    return list({record.identity: record for record in [*negatives, *labelled]}.values())


def _part(objects: list[Objects], backgrounds: list[Background], window: Size, seed: int) -> Subset:
    in_scene = [each.record.boxes is not None for each in objects for _ in each.canvases]
    own = Positives(np.array([canvas for each in objects for canvas in each.canvases]), np.array(in_scene), window)
    photos = [each.scene for each in backgrounds if not each.is_crop]
    crops, cores = [each for each in backgrounds if each.is_crop], own.cores()
    share = (0.05 * sum(scene.pixels for scene in photos) if photos else 10e6) / cores[0].size
    chosen = np.random.default_rng(seed).permutation(len(cores))[: math.ceil(share)]
    crop_mosaics = mosaics([each.scene.grey() for each in crops], [each.record.name for each in crops])
    return Subset(own, photos, crop_mosaics, mosaics(list(cores[chosen]), None), len(crops))


def load_dataset(
    positives: list[ImageRecord], negatives: list[ImageRecord], window: Size | None, seed: int,
    findings: Findings, threads: int, progress: Progress,
) -> tuple[Dataset, str]:  # fmt: skip
    """The dataset, and a fingerprint of all that went into it."""
    shown = [record for record in positives if record.boxes is None or record.objects]
    _require_enough(sum(1 if record.boxes is None else record.objects for record in shown))
    mined = _to_mine(positives, negatives)
    window = window or choose_window(object_sizes(shown))
    reader = Reader(window, findings, threads, progress)
    objects = reader.objects(shown)
    _require_enough(sum(len(each.canvases) for each in objects))

    # Background must be seen at the scale of the objects in it.
    boxed = object_sizes([record for record in shown if record.boxes is not None])
    backgrounds = reader.backgrounds(mined, float(np.median(boxed[:, 1])) / window[1] if len(boxed) else math.inf)
    roomy = [
        each
        for each in backgrounds
        if each.scene.boxes[: each.scene.objects, 2:].prod(axis=1).sum() <= _MOSTLY_OBJECT * each.scene.pixels
    ]
    backgrounds = roomy if negatives or 2 * len(roomy) > len(backgrounds) else backgrounds

    # An image that gives both positives and negatives goes where its positives go.
    everything: list[Objects | Background] = [*objects, *backgrounds]
    marked = {each.family for each in everything if each.record.split == "valid"}
    families = {each.family for each in objects}
    held = choose_validation(families, marked, seed)
    if not held:
        raise Error("the positives all come from one image; some must be held back, so training needs at least two")
    for kind in (False, True):
        others = [each.family for each in backgrounds if each.is_crop == kind and each.family not in families]
        held |= choose_validation(others, marked, seed)
    training, held_part = (
        _part(
            [each for each in objects if (each.family in held) == side],
            [each for each in backgrounds if (each.family in held) == side],
            window,
            seed,
        )
        for side in (False, True)
    )
    return Dataset(training, held_part), digest(np.frombuffer(b"".join(reader.digests), np.uint8)).hex()
