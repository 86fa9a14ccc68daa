"""Which of the labels' keypoints a cascade learns as its landmarks, and whether it learns their mirror images."""

from typing import NamedTuple

import numpy as np

from vj.cascade.landmarks import MAX_LANDMARKS, LandmarkModel
from vj.dataset.loading import Dataset
from vj.dataset.positives import Positives
from vj.errors import listed
from vj.labels.keypoints import mirror_order, without_partner
from vj.runtime.progress import Progress
from vj.training.landmarks.trainer import LandmarkTrainer
from vj.training.landmarks.views import labelled_shapes
from vj.training.recipes.landmarks import landmark_plans

_FEWEST_LABELS = 8  # of one keypoint in the training set
_FARTHEST = 1.0  # lengths of the box's longer side, from its centre
_CORNER = 0.04  # sides: keypoints that all lie so close together are not in pixels
_MIRROR_PENALTY = 1.3  # times the error: more shows that a mirror swaps some keypoints


class LearnedLandmarks(NamedTuple):
    model: LandmarkModel
    error: float  # the mean on views of the validation set, in sides


def _with_names(positives: Positives, names: tuple[str, ...]) -> Positives:
    """With only those keypoints, and without any that lie far from their box."""
    keypoints = positives.keypoints
    points = keypoints.named(names).copy()
    offsets = np.abs(points - np.divide(positives.format.size, 2)).max(axis=2)
    points[offsets > _FARTHEST * max(positives.format.object_size)] = np.nan
    return positives._replace(keypoints=keypoints._replace(names=names, points=points))


def _label_counts(positives: Positives) -> np.ndarray:
    return np.isfinite(positives.keypoints.points).all(axis=2).sum(axis=0)


def _lie_in_one_corner(positives: Positives) -> bool:
    shapes = labelled_shapes(positives)
    known = shapes[np.isfinite(shapes)]
    return bool(np.abs(known - known.mean()).mean() < _CORNER and max(known.mean().real, known.mean().imag) < -0.4)


def choose_landmarks(dataset: Dataset, can_learn: bool, progress: Progress) -> tuple[str, ...]:
    """The names of the keypoints to learn. It says which those are, and why any are left out."""
    names = tuple(dict.fromkeys(name for subset in dataset for name in subset.positives.keypoints.names))
    if not names:
        return ()
    counts = _label_counts(_with_names(dataset.training.positives, names))
    chosen = tuple(name for name, count in zip(names, counts, strict=True) if count >= _FEWEST_LABELS)
    training, validation = (_with_names(subset.positives, chosen) for subset in dataset)
    if not can_learn:
        problem = "only the accurate recipe learns landmarks"
    elif len(chosen) > MAX_LANDMARKS:
        problem = f"there are more than {MAX_LANDMARKS}"
    elif not chosen or not _label_counts(validation).any():
        problem = "too few objects have them on or near their box; they must be in the pixels of the image"
    elif _lie_in_one_corner(training):
        problem = "they all lie in one corner; they must be in the pixels of the image"
    else:
        objects = sum(int(np.isfinite(part.keypoints.points).any(axis=(1, 2)).sum()) for part in (training, validation))
        progress.say(f"{objects:,} positives have keypoints, to learn as landmarks: {listed(chosen)}")
        if rare := [name for name in names if name not in chosen]:
            progress.say(f"Left out, because fewer than {_FEWEST_LABELS} objects have them: {listed(rare)}")
        return chosen
    progress.say(f"The keypoints ({listed(names)}) are left out, because {problem}.")
    return ()


def learn_landmarks(
    dataset: Dataset, names: tuple[str, ...], mirror: bool, seed: int, threads: int, progress: Progress
) -> LearnedLandmarks | None:
    """None if the pictures say nothing about the keypoints.

    Where neither the label file nor the names say which keypoints a mirror swaps, it tries whether none does.
    """
    training, validation = (_with_names(subset.positives, names) for subset in dataset)
    trainer = LandmarkTrainer(training, validation, seed, threads, progress)
    section, plans = landmark_plans(training)

    def learned(order: tuple[int, ...]) -> LearnedLandmarks:
        return LearnedLandmarks(*trainer.train(names, order, section, plans))

    if mirror and (lone := without_partner(names, training.keypoints.partners)):
        progress.say(f"Mirror images are not learned, because these have no partner on the other side: {listed(lone)}")
        mirror = False
    order = mirror_order(names, training.keypoints.partners) if mirror else ()
    swaps = [f"{names[index]} with {names[other]}" for index, other in enumerate(order) if index < other]
    if swaps:
        progress.say(f"A mirror swaps {listed(swaps)}.")
    result = learned(order)
    if mirror and not swaps:
        progress.say("No keypoints are named as left and right of each other. Trying them without mirror images too.")
        unmirrored = learned(())
        if result.error > _MIRROR_PENALTY * unmirrored.error:
            progress.say("A mirror seems to swap some, so mirror images are not learned. Name them left and right.")
            result = unmirrored
        else:
            progress.say("Each keeps its name in a mirror.")
    if not result.model.steps:
        progress.say("The landmarks are left out, because nothing in the pictures shows where they are.")
        return None
    return result
