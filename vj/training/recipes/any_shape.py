"""The `accurate` recipe for objects that all come in labelled photos: several classes, and boxes of any shape.

All classes share a front and a middle section, with a window of one shape. Two box regressors then stretch each window
that is left onto its object, and a class scorer says what it shows.
"""

import math
from dataclasses import replace

import numpy as np

from vj.cascade.model import HeadStart, Model, Search, SizePrior, Suppression
from vj.cascade.sections import FernSection, RegressionRanges, Role, no_ferns
from vj.dataset.classes import least_quantile_of_a_class
from vj.dataset.loading import Dataset
from vj.dataset.positives import Positives
from vj.training.augmentation.positive_views import Augmentation
from vj.training.augmentation.scene_variations import SceneAugmentation
from vj.training.negative_mining import windows_in_a_pass
from vj.training.recipes.accurate import Planner, Stages, patch_window
from vj.training.recipes.plans import MatchedPlan, Plan, Recipe, SectionPlan
from vj.training.recipes.user_options import UserOptions

_TOO_SMALL = 0.02  # the share of a class's objects that may be below the smallest size that is scanned
_FRONT_WINDOWS_LEFT = 200  # of an average photo's background, at which the front is complete
_FRONT_SAMPLES = 12_000, 60_000  # at least and at most
_LEAST_MISSES = 0.013  # of a stage: objects that vary this much leave it nothing to reject otherwise
_MIDDLE = Stages((512, 1024, 1536), misses=0.012, false_alarm_rate=0.45, shrinkage=0.2)
_MIDDLE_SAMPLES = 24_000, 120_000
_MIDDLE_WINDOWS_LEFT = 15  # for each object: where objects crowd, rejecting more saves little time and loses some
_BLACK_CORNERS = 0.4
_GREYED = 0.1  # of the variations: so few that colour can tell classes apart
# An image has 64 times fewer windows of 8 times the size. That makes each 64 times as likely to show an object, and a
# sum is half the log odds. So large objects, which often vary the most, do not keep the front from being strict.
_HEAD_START = HeadStart(large=math.log(8), large_size=8)
_SIZE_PRIOR = SizePrior(weight=0.5, peer_weight=0.0)  # boxes of one size may be of different classes
_SUPPRESSION = Suppression(merge_iou=0.42, margin_offset=0.05, covered_share=0.9, same_class_iou=0.5, part_share=0.5)

_REGRESSORS = (  # the context and the ranges of each
    (1.7, RegressionRanges(x=0.45, y=0.45, log_scale=0.6, angle=0, log_stretch=0.6)),
    (1.3, RegressionRanges(x=0.35, y=0.35, log_scale=0.45, angle=0, log_stretch=0.4)),
)
_REGRESSOR_SIDE = 15  # cells
_REGRESSOR_FERNS = 256  # for each offset
_REGRESSOR_SAMPLES = 40_000
_SCORER_SIDE = 23
_SCORER_CONTEXT = 1.35
_SCORER_FERNS = 1024  # for each of a few classes
_SCORER_SAMPLES = 120_000
_FEW_CLASSES = 3
_USUAL_OBJECTS = 150, 3000  # the sizes above are for a set with about so many
_EFFORT = 0.2, 3.0  # the least and the most times that other sets get of them


def _effort(objects: int) -> float:
    usual = np.clip(objects, *_USUAL_OBJECTS)
    return float(np.clip(objects / usual, *_EFFORT))


def _smallest_of_any_class(values: np.ndarray, positives: Positives) -> float:
    return float(f"{least_quantile_of_a_class(values, positives.classes, _TOO_SMALL):.3g}")


def _search(positives: Positives, front: FernSection) -> Search:
    """It starts at the size of the smallest objects, in pixels and as a share of their image."""
    sides = positives.sizes * math.sqrt(math.prod(positives.window))
    side = _smallest_of_any_class(sides, positives)
    share = _smallest_of_any_class(sides / np.sqrt(positives.image_sizes.prod(axis=1)), positives)
    box = front.scanned_box
    first_scale = float(np.clip(side / math.sqrt(math.prod(box)), 1, positives.window[1] / box[1]))
    return Search(
        scale_factor=1.3, first_scale=first_scale, border=0.4, largest_box=1.5, smallest_side=side, smallest_share=share
    )


def _classifiers(dataset: Dataset, options: UserOptions, planner: Planner, search: Search) -> list[SectionPlan]:
    """The front and the middle, which tell any of the classes from background."""
    positives, photos = dataset.training.positives, dataset.training.photos
    windows = windows_in_a_pass(Model((planner.front_section,), search), photos) / len(photos)

    def adapted(plan: SectionPlan, samples: tuple[int, int], windows_left: float) -> SectionPlan:
        return plan._replace(
            stages=[stage._replace(targets=replace(stage.targets, keeps_a_margin=True)) for stage in plan.stages],
            augmentation=plan.augmentation._replace(greyed=_GREYED, crowded=0, truncated=0.03, occluded=0.06),
            samples=int(np.clip(samples[0] * positives.total / _USUAL_OBJECTS[1], *samples)),
            final_pass_rate=windows_left / windows,
            max_passes=2,
            scene_augmentation=SceneAugmentation(greyed=_GREYED, black_corners=_BLACK_CORNERS),
            any_shape=True,
        )

    return [
        adapted(planner.front(), _FRONT_SAMPLES, _FRONT_WINDOWS_LEFT),
        adapted(planner.middle(_MIDDLE), _MIDDLE_SAMPLES, _MIDDLE_WINDOWS_LEFT * max(positives.total / len(photos), 1)),
    ]


def any_shape_recipe(dataset: Dataset, options: UserOptions) -> Recipe:
    positives = dataset.training.positives
    planner = Planner(dataset, options, _LEAST_MISSES)
    search = _search(positives, planner.front_section)
    effort = _effort(positives.total)
    depth = options.depth or 6
    variations = SceneAugmentation(
        stretch=0.15,
        max_tilt=10,
        mirror=options.mirror,
        cropped=0.5,
        enlarged=0,
        black_corners=_BLACK_CORNERS,
        with_discs=0,
        greyed=_GREYED,
        turned=0,
    )

    def plan(role: Role, side: int, context: float, ferns: float, samples: int, jitter: float) -> MatchedPlan:
        width, height = patch_window(positives.window, side)
        section = FernSection((width, height), (width / context, height / context), no_ferns(depth), 1 / 256)
        section = replace(section, role=role, cumulative=False, top_k=6 if role == Role.CLASS_SCORER else 4)
        learner = planner.learner(shrinkage=0.13, features=768, smoothing=20, depth=depth)
        shift = jitter * math.sqrt(math.prod(planner.front_section.scanned_box)) / 4
        poses = Augmentation(shift=shift, scale=jitter, roll=0, stretch=jitter / 2, mirror=False)
        return MatchedPlan(section, round(ferns * effort**0.5), learner, variations, poses, round(samples * effort))

    sections: list[Plan] = [*_classifiers(dataset, options, planner, search)]
    for context, ranges in _REGRESSORS:
        regressor = plan(Role.BOX_REGRESSOR, _REGRESSOR_SIDE, context, _REGRESSOR_FERNS, _REGRESSOR_SAMPLES, 0.15)
        sections.append(regressor._replace(section=replace(regressor.section, regression_ranges=ranges)))
    ferns = _SCORER_FERNS * math.sqrt(_FEW_CLASSES / max(len(positives.class_names), _FEW_CLASSES))
    sections.append(plan(Role.CLASS_SCORER, _SCORER_SIDE, _SCORER_CONTEXT, ferns, _SCORER_SAMPLES, 0.2))
    return Recipe(search, sections, _SUPPRESSION, size_prior=_SIZE_PRIOR, head_start=_HEAD_START)
