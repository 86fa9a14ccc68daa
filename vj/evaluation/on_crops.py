"""Evaluation on crops, each of which is one window."""

from typing import Any

import numpy as np

from vj.cascade.cascade import Cascade
from vj.dataset.findings import Findings
from vj.dataset.positives import OVERSAMPLING
from vj.dataset.sources import ImageRecord, Sources, list_images
from vj.detection.box_overlap import pairwise_iou
from vj.detection.detector import Detector
from vj.detection.pipeline import cached_pipeline, classify_windows, make_classifiers, stack_octaves
from vj.errors import Error
from vj.evaluation.class_pairing import DetectorClasses, pair_classes
from vj.evaluation.curves import Curve
from vj.evaluation.evaluation_set import checked_split
from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.files.example_photos import PHOTO_SIZE, everyday_photos
from vj.files.images.pixels import Size, resize
from vj.files.images.reading import to_grey, to_pixels
from vj.rendering.cropping import crop_box
from vj.runtime.threads import chunks, parallel_map
from vj.scan.windows import windows_at_boxes

_WINDOWS_FROM_A_PHOTO = 100
_MAX_OBJECT_IOU = 0.1  # of such a window with a labelled object
_CROPS_AT_ONCE = 1024


def _random_windows(record: ImageRecord, image_size: Size, crop_size: Size, seed: int) -> np.ndarray:
    """Boxes of the crops' shape, from their size up to the whole photo, that avoid its labelled objects."""
    rng = np.random.default_rng(seed)
    largest = min(np.divide(image_size, crop_size))
    scales = largest * np.exp(rng.uniform(-np.log(max(largest, 1)), 0, (_WINDOWS_FROM_A_PHOTO, 1)))
    sizes = crop_size * scales
    windows = np.hstack([rng.random((_WINDOWS_FROM_A_PHOTO, 2)) * (image_size - sizes), sizes])
    if record.boxes is None:
        return windows
    return windows[pairwise_iou(windows, record.boxes).max(axis=1, initial=0) < _MAX_OBJECT_IOU]


def _load_crops(
    detector: Detector, records: list[ImageRecord], size: Size, tallest_negative: float | None
) -> tuple[list[LumaChroma], float]:
    """The crops at one size, and their median height before that.

    For negatives, give `tallest_negative`. A taller image is a photo, and gives random windows.
    """

    colour, true_colour = detector.cascade.sees_colour, detector.cascade.true_colour

    def cut(index: int) -> list[tuple[LumaChroma, int]]:
        record = records[index]
        pixels = to_pixels(record.picture) if colour else to_grey(record.picture)
        height, width = pixels.shape[:2]
        if tallest_negative is None and record.boxes is not None:
            boxes = record.boxes[: record.objects]
        elif tallest_negative is None or (record.boxes is None and height <= tallest_negative):
            boxes = np.array([[0, 0, width, height]])
        else:
            boxes = _random_windows(record, (width, height), size, seed=index)
        crops = (crop_box(pixels, box) for box in boxes)
        return [(to_luma_chroma(resize(crop, size), true_colour=true_colour), len(crop)) for crop in crops]

    pairs = [pair for of_an_image in parallel_map(cut, range(len(records)), detector.threads) for pair in of_an_image]
    if not pairs:
        raise Error(f"the {'negatives' if tallest_negative else 'positives'} hold no crops")
    crops, heights = zip(*pairs, strict=True)
    return list(crops), float(np.median(heights))


def _margins(cascade: Cascade, crops: LumaChroma, head_start: float, threads: int) -> np.ndarray:
    """By how much each crop of the stack passes the last stage; minus infinity if it is rejected."""
    classifiers = make_classifiers(cascade)
    whole_crop = windows_at_boxes(
        np.array([[0.0, 0, *crops.size]]), np.array([head_start]), cascade.sections[0].scanned_box
    )
    sums = np.full(len(crops.grey), -np.inf)

    def classify(span: slice) -> None:
        windows = whole_crop.repeat(span.stop - span.start)
        windows["picture"] = np.arange(len(windows))
        survivors = classify_windows(classifiers, stack_octaves(crops.pick(span), cascade), windows)
        sums[span][survivors["picture"]] = survivors["sum"]

    parallel_map(classify, chunks(len(sums), _CROPS_AT_ONCE), threads)
    return sums - cascade.sections[-1].stage_thresholds[-1]


def _of_split(records: list[ImageRecord], split: str | None, role: str) -> tuple[list[ImageRecord], list[str]]:
    """The records to evaluate, and a note if they are not all. Plain images belong to no set, so they always count."""
    split = checked_split({record.split for record in records}, split, f"the {role}")
    if split == "all":
        return records, []
    kept = [record for record in records if record.split == split or (record.boxes is None and not record.split)]
    return kept, [f"The {role} are those of the {split} split; --split all takes all {len(records):,} images."]


def _choose_records(
    name: str, cascade: Cascade, sources: dict[str, Sources], class_name: str | None, split: str | None
) -> tuple[dict[str, list[ImageRecord]], list[str]]:
    """The positives and the negatives, by the rules for whole photos; and notes on that choice."""

    def listed(role: str) -> list[ImageRecord]:
        return list_images(sources[role], role, Findings(), class_name, cascade.window, test_split=True)

    records = {"positives": listed("positives")}
    notes = []
    labelled = [label for record in records["positives"] for label in record.classes if label]
    if labelled or class_name is not None:
        pairing = pair_classes(labelled, [DetectorClasses.of_model(name, cascade)], class_name, "the set of positives")
        notes += pairing.notes
        if class_name is None and pairing.is_chosen:
            [class_name] = pairing.names
            records["positives"] = listed("positives")
    if len(cascade.classes) > 1:
        notes.append(f"A crop passes as any class of {name}. Only labelled photos show whether it tells them apart.")
    records["negatives"] = listed("negatives")
    with_splits = [role for role in records if any(record.split for record in records[role])]
    for role in with_splits or ["positives"]:  # if neither has any, a split that is asked for is an error
        records[role], split_notes = _of_split(records[role], split, role)
        notes += split_notes
    return records, notes


def evaluate_crops(
    name: str, detector: Detector, positives: Sources, negatives: Sources, class_name: str | None, split: str | None
) -> dict[str, Any]:
    """The figures of one detector, as plain data."""
    cascade = detector.cascade
    threads = detector.threads
    oversampling = OVERSAMPLING if len(cascade.sections) > 1 else 1  # later sections see more detail than the first
    size = oversampling * cascade.window[0], oversampling * cascade.window[1]
    records, notes = _choose_records(name, cascade, {"positives": positives, "negatives": negatives}, class_name, split)
    objects, usual_height = _load_crops(detector, records["positives"], size, None)
    others, _ = _load_crops(detector, records["negatives"], size, max(2 * usual_height, 3 * cascade.window[1]))
    crops = LumaChroma.stack(objects + others)
    is_object = np.repeat([True, False], [len(objects), len(others)])

    smallest_side = cascade.search.smallest_side  # if there is one, the stages were trained with their head start
    head_start = cascade.head_start.at(usual_height / smallest_side, is_grey=False) if smallest_side else 0.0

    # A crop scores the number of stages that it passes, and less than one more for its margin in the last.
    scores = np.zeros(len(is_object))
    alive = np.arange(len(is_object))
    stages = []
    for number, shortened in enumerate(cascade.by_stage(), 1):
        margins = _margins(shortened, crops.pick(alive), head_start, threads)
        passed = np.isfinite(margins)
        alive, margins = alive[passed], margins[passed]
        scores[alive] = number
        hit_rate = float(is_object[alive].sum() / len(objects))
        false_alarm_rate = float((~is_object[alive]).sum() / len(others))
        stages.append({"stage": number, "hit_rate": hit_rate, "false_alarm_rate": false_alarm_rate})
    scores[alive] += margins / (1 + margins)
    order = np.argsort(-scores)
    curve = Curve.of(scores[order], is_object[order], ~is_object[order], len(objects))

    photos = list(map(detector.with_options(color="bgr").read, everyday_photos()))
    photo_count = sum(photo.grey.size for photo in photos) / np.prod(PHOTO_SIZE)  # as photos of the standard size
    false_boxes = sum(len(detector.detect_with_counts(photo)[0]) for photo in photos)
    return {
        "name": name,
        "notes": notes,
        "positives": len(objects),
        "negatives": len(others),
        "hit_rate": hit_rate,
        "false_alarm_rate": false_alarm_rate,
        "windows_per_photo": cached_pipeline(cascade).pyramid(PHOTO_SIZE).windows,
        "false_boxes_per_photo": float(false_boxes / photo_count),
        "stages": stages,
        "roc": {"false_alarm_rates": (curve.false_positives / len(others)).tolist(), "hit_rates": curve.rates.tolist()},
    }
