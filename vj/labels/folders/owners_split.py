"""The split of each labelled image, from all that its set says of it."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from vj.files.text import filled_lines, read_start
from vj.labels.export_splits import SPLITS, SplitNames
from vj.labels.format_detection import MIT_CMU
from vj.labels.image_finder import ImageFinder
from vj.labels.label_sets import Finding, LabelSet, image_key

# What may say an image's split. The first of these that says anything counts.
_STATED, _LISTED, _HELD_OUT_FOLDER, _FILE_NAME, _WITH_VALIDATION, _FOLDER = range(6)

_Claim = tuple[str, int, str]  # an image's key, what says it, and the split


def _is_of_another_task(path: Path) -> bool:
    """VOC has other splits for segmentation and actions, and a list for each class with a mark after each name."""
    return path.parent.parent.name.lower() == "imagesets" and (path.parent.name.lower() != "main" or "_" in path.stem)


def _listed(files: Iterable[Path], images: list[Path], names: SplitNames) -> Iterator[_Claim]:
    finder = ImageFinder(lambda: images)
    for path in files:
        if path.suffix.lower() != ".txt" or _is_of_another_task(path) or not (split := names.of_name(path, path.stem)):
            continue
        rank = _WITH_VALIDATION if "trainval" in path.stem.lower() else _LISTED
        for _, line in filled_lines(path) if path.is_file() and read_start(path) else ():
            with contextlib.suppress(ValueError):  # a list may name images that have no labels
                yield image_key(finder.search(line, path, any_folder=True)), rank, split


def _named(labels: LabelSet, names: SplitNames) -> Iterator[_Claim]:
    of_label_file = functools.cache(lambda file: names.of_label_file(file, labels.format.one_file_each))
    for path, annotations in labels.by_image.items():
        key = image_key(path)
        yield from ((key, _STATED, split) for split in {item.split for item in annotations})
        yield key, _FILE_NAME, of_label_file(annotations[0].file)
        split = names.of_folder(path.parent)  # a `train` folder is often split further by lists
        yield key, _FOLDER if split == "train" else _HELD_OUT_FOLDER, split


def owners_split(
    sets: list[LabelSet], files: Iterable[Path], names: SplitNames
) -> tuple[dict[str, str], list[Finding]]:
    """The split of each image that has one, by its `image_key`. Some of the `files` may list a split's images."""
    images = {image_key(path): path for labels in sets for path in labels.by_image}
    claims: dict[str, dict[int, set[str]]] = defaultdict(dict)
    for source in (_listed(files, list(images.values()), names), *(_named(labels, names) for labels in sets)):
        for key, rank, split in source:
            if split:
                claims[key].setdefault(rank, set()).add(split)
    splits = {}
    findings = []
    for key, by_rank in claims.items():
        splits[key], *others = sorted(by_rank[min(by_rank)], key=SPLITS.index)
        findings += [(f"Taken as {splits[key]}, though listed as {other} too", str(images[key])) for other in others]
    # Beside a part that is held out, the rest is what training takes. MIT+CMU's `test` is one of three test sets.
    if splits and "train" not in splits.values() and sets[0].format is not MIT_CMU:
        splits = dict.fromkeys(images, "train") | splits
    return splits, findings
