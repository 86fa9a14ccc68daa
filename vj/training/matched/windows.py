"""The windows that a cascade leaves in variations of the photos, each matched to the labelled object that it shows."""

import functools
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role
from vj.dataset.backgrounds import Scene, is_background
from vj.dataset.loading import Subset
from vj.detection.box_overlap import clipped, in_shape_of, pairwise_iou
from vj.detection.pipeline import Pipeline, make_classifiers
from vj.runtime.progress import Progress
from vj.runtime.threads import parallel_map
from vj.scan.box_regression import target_offsets
from vj.scan.section_runners import SectionClassifier
from vj.scan.windows import boxes_and_sums, poses_of, windows_at_boxes, windows_at_poses
from vj.training.augmentation.positive_views import poses_near
from vj.training.augmentation.scene_variations import augment_scene
from vj.training.recipes.plans import MatchedPlan

_NEAR_IOU = 0.3  # from which a window is matched to an object
_LEAST_VISIBLE = 0.5  # of an object that a variation cuts; with less it is ignored
_WINDOWS_ON_AN_OBJECT = 12  # at most, in one variation
_BACKGROUND_WINDOWS = 48  # likewise
_BACKGROUND_FOR_AN_OBJECT = 4  # and so many more
_WITH_OBJECTS = 0.7  # the least share of the variations that are of photos with objects
_SCENES_AT_ONCE = 32
_SCENE_COST = 50_000  # pixels that could be scanned in the time that it takes to set up a scene
_PIXELS_FOR_A_SAMPLE = 30_000  # after so many, the search makes do with fewer samples


class MatchedWindows(NamedTuple):
    patches: np.ndarray  # uint8 (n, bytes)
    ious: np.ndarray  # float64 (n, classes): with the best object of each class
    offsets: np.ndarray  # float64 (n, offsets): towards the best object of all


def _scene_weights(subset: Subset) -> np.ndarray:
    """A photo that shows a rare class is drawn more often."""
    photos = np.zeros(len(subset.positives.class_counts()))
    classes = [np.unique(scene.classes) for scene in subset.scenes]
    for its_classes in classes:
        photos[its_classes] += 1
    weights = np.array([np.sqrt(photos.max() / photos[its_classes]).max(initial=0) for its_classes in classes])
    if without := np.count_nonzero(weights == 0):
        weights[weights == 0] = min(1, weights.sum() * (1 / _WITH_OBJECTS - 1) / without)
    return weights / weights.sum()


def _some_of_each(groups: np.ndarray, limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The indices of a random choice of up to so many members of each group."""
    order = np.lexsort((rng.random(len(groups)), groups))
    ranks = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return order[ranks < limits[groups[order]]]


def _match_in_scene(
    pipeline: Pipeline, classifier: SectionClassifier, plan: MatchedPlan, task: tuple[Scene, np.random.Generator]
) -> MatchedWindows:
    scene, rng = task
    cascade, window = pipeline.cascade, classifier.scanned_box
    picture, whole_boxes = augment_scene(scene, plan.scene_augmentation, rng)
    labelled = clipped(whole_boxes, picture.size)
    is_object = labelled[:, 2:].prod(axis=1) >= _LEAST_VISIBLE * whole_boxes[:, 2:].prod(axis=1)
    is_object[scene.objects :] = False
    objects, classes = labelled[is_object], scene.classes[is_object[: scene.objects]]

    pyramid = pipeline.pyramid(picture.size, cascade.smallest_scale(picture.size))
    octaves = picture.to_octaves(min(picture.size).bit_length())
    candidates = pipeline.scanner.scan(octaves, pyramid)
    found = pipeline.refine(octaves, pyramid.boxes(candidates, window), pipeline.scanner.sums(candidates))
    is_scorer = plan.section.role == Role.CLASS_SCORER
    # A scorer is also shown the objects themselves, so that it meets every class, whatever the scan has missed.
    own = windows_at_boxes(objects if is_scorer else in_shape_of(objects, window), np.zeros(len(objects)), window)
    poses = np.hstack([poses_of(found), poses_of(own)])
    windows = windows_at_poses(np.hstack([poses[:, : len(found)], poses_near(poses, plan.jitter, rng)]))

    boxes = clipped(boxes_and_sums(windows, window)[0], picture.size)
    ious = pairwise_iou(boxes, objects)
    fits = ious if is_scorer else np.maximum(ious, pairwise_iou(boxes, in_shape_of(objects, window)))
    matches = np.column_stack([fits, np.full(len(boxes), _NEAR_IOU)]).argmax(axis=1)  # the last is the background
    usable = np.flatnonzero((matches < len(objects)) | is_background(boxes, labelled[~is_object]))
    background = _BACKGROUND_WINDOWS + _BACKGROUND_FOR_AN_OBJECT * len(objects) if is_scorer else 0
    limits = np.append(np.full(len(objects), _WINDOWS_ON_AN_OBJECT), background)
    chosen = usable[_some_of_each(matches[usable], limits, rng)]

    class_ious = np.zeros((len(chosen), max(len(cascade.classes), 1)))
    np.maximum.at(class_ious.T, classes, ious[chosen].T)
    x, y, width, height = np.vstack([objects, [0, 0, 1, 1]])[matches[chosen]].T
    centres, pixel_sizes = x + width / 2 + 1j * (y + height / 2), np.array([width / window[0], height / window[1]])
    offsets = target_offsets(poses_of(windows[chosen]), centres, pixel_sizes, plan.section.regression_ranges, window)
    return MatchedWindows(classifier.cut(octaves, windows[chosen]), class_ious, offsets.T)


def match_windows(
    subset: Subset,
    cascade: Cascade,
    plan: MatchedPlan,
    count: int,
    rng: np.random.Generator,
    threads: int,
    progress: Progress,
) -> MatchedWindows:
    """Up to `count` windows that reach the cascade's last section, which is the plan's and has no stages yet."""
    match = functools.partial(_match_in_scene, Pipeline(cascade), make_classifiers(cascade)[-1], plan)
    scenes, weights = subset.scenes, _scene_weights(subset)
    columns = max(len(cascade.classes), 1), np.count_nonzero(plan.section.regression_ranges)
    patches = np.empty((count, plan.section.patch_format.size), np.uint8)
    result = MatchedWindows(patches, *(np.empty((count, width)) for width in columns))
    found = cost = 0
    while found < count and cost < count * _PIXELS_FOR_A_SAMPLE:
        drawn = [scenes[index] for index in rng.choice(len(scenes), _SCENES_AT_ONCE, p=weights)]
        for part in parallel_map(match, list(zip(drawn, rng.spawn(len(drawn)), strict=True)), threads):
            taken = min(len(part.patches), count - found)
            for whole, own in zip(result, part, strict=True):
                whole[found : found + taken] = own[:taken]
            found += taken
            progress.advance(taken)
        cost += sum(scene.pixels + _SCENE_COST for scene in drawn)
    return MatchedWindows(*(whole[:found] for whole in result))
