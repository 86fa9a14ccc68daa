"""The `accurate` recipe. Each of its four sections looks closer at fewer windows than the one before."""

import math
from collections.abc import Callable

import numpy as np

from vj.boosting.driver import BoostingOptions
from vj.cascade.model import Search
from vj.cascade.sections import Role, Section
from vj.dataset.loading import Dataset
from vj.dataset.window_size import MIN_TRAINING_SIDE
from vj.features.channel_pool import channel_pool
from vj.features.feature_types import FeatureType
from vj.features.haar import haar_pool
from vj.features.rectangles import Features
from vj.files.images.pixels import Size
from vj.training.augmentation.positive_views import Augmentation
from vj.training.recipes.plans import Recipe, RegressorPlan, SectionPlan, StagePlan, ramp, sample_count
from vj.training.recipes.user_options import UserOptions

_FRONT_SIDE = 16  # pixels, of a square with the area of the front's window


def _scaled(window: Size, side: float) -> Size:
    """The window's shape at the area of a square of `side`."""
    width, height = (max(round(length * side / math.sqrt(math.prod(window))), 4) for length in window)
    return width, height


def _hit_rate_slack(dataset: Dataset) -> float:
    """What is added to the hit rates. A threshold that is set on few objects passes fewer new ones than it promises."""
    plenty = max(math.log10(len(dataset.validation.positives.canvases) / 100), 0) / 1.5  # 1 from about 3,000 on
    return ramp(0.035, 0, plenty)


def _roll(window: Size) -> float:
    """Degrees of tilt. The ends of a long object move far when it tilts, so it gets less."""
    return 10 * math.sqrt(min(window) / max(window))


def _front(dataset: Dataset, options: UserOptions) -> SectionPlan:
    """Haar stumps on a small window, and last a stage of small trees."""
    window = dataset.training.positives.window
    shrink = max(1.0, min(math.sqrt(math.prod(window)) / _FRONT_SIDE, min(window) / MIN_TRAINING_SIDE, 3))
    small_window = round(window[0] / shrink), round(window[1] / shrink)
    slack = _hit_rate_slack(dataset)
    stages = []
    for stage in range(6):
        trees = 5 * 1.4**stage
        targets = options.targets(ramp(0.94, 0.96, stage / 5) + slack, 0.4 + 2 * slack, trees, 2 * trees)
        stages.append(StagePlan(targets, options.boosting(depth=1, shrinkage=ramp(0.9, 0.7, stage / 5), features=1024)))
    targets = options.targets(0.985 + slack / 3, 0.4, min_trees=60, max_trees=110)
    stages.append(StagePlan(targets, options.boosting(depth=2, shrinkage=0.4, features=1024)))
    augmentation = Augmentation(
        shift=1.4,
        roll=_roll(window),
        mirror=options.mirror,
        max_blur=1.3,
        blurred=0.15,
        truncated=0.05,
        toned=0.2,
        scene_weight=1.5,
    )
    return SectionPlan(
        Section(small_window, FeatureType.HAAR, Role.CLASSIFIER, contrast_floor=4.0),
        stages,
        lambda rng: haar_pool(small_window, count=8192, seed=rng),
        augmentation,
        sample_count(dataset, 40_000),
        final_pass_rate=4e-3,
        max_passes=2,
    )


def _channel_pools(section: Section) -> Callable[[np.random.Generator], Features]:
    return lambda rng: channel_pool(section.window, 4096, rng)


def _middle(dataset: Dataset, options: UserOptions, augmentation: Augmentation) -> SectionPlan:
    """Small trees on coarse gradient channels."""
    section = Section(_scaled(dataset.training.positives.window, 12), FeatureType.CHANNELS, Role.CLASSIFIER)
    stages = []
    for stage in range(3):
        trees = 24 * 1.6**stage
        targets = options.targets(0.985 + _hit_rate_slack(dataset) / 3, 0.52, trees, 1.5 * trees)
        stages.append(StagePlan(targets, options.boosting(depth=3, shrinkage=0.4, features=512)))
    samples = sample_count(dataset, 60_000)
    pools = _channel_pools(section)
    return SectionPlan(section, stages, pools, augmentation, samples, final_pass_rate=3e-4, max_passes=6)


def _box_regressor(dataset: Dataset, augmentation: Augmentation) -> RegressorPlan:
    """It learns from objects with real surroundings if there are enough, because a crop's edge gives its place away."""
    window = _scaled(dataset.training.positives.window, 14)
    section = Section(window, FeatureType.CHANNELS, Role.BOX_REGRESSOR, cumulative=False, context=1.2, top_k=4)

    boosting = BoostingOptions("real", depth=3, shrinkage=0.6, features=512)
    enough_in_scenes = min(subset.positives.in_scene.mean() for subset in dataset) > 0.1
    augmentation = augmentation._replace(shift=3, scale=0.2, crop_weight=0.0 if enough_in_scenes else 1.0)
    samples = sample_count(dataset, 80_000)
    return RegressorPlan(section, 60, boosting, _channel_pools(section), augmentation, samples)


def _back(dataset: Dataset, options: UserOptions, augmentation: Augmentation) -> SectionPlan:
    """Deep trees on fine gradient channels, for windows that are already centred and upright."""
    window = _scaled(dataset.training.positives.window, 22)
    section = Section(window, FeatureType.CHANNELS, Role.CLASSIFIER, context=0.9, inherited_share=0.5)
    stages = []
    for stage in range(6):
        trees = 40 * 1.6**stage
        targets = options.targets(0.985, 0.45, trees, 1.5 * trees)
        stages.append(StagePlan(targets, options.boosting(depth=5, shrinkage=0.3, features=512)))
    augmentation = augmentation._replace(scene_weight=1.3)
    samples = sample_count(dataset, 130_000)
    pools = _channel_pools(section)
    return SectionPlan(section, stages, pools, augmentation, samples, final_pass_rate=0, max_passes=6)


def accurate_recipe(dataset: Dataset, options: UserOptions) -> Recipe:
    window = dataset.training.positives.window
    augmentation = Augmentation(
        shift=1.8,
        scale=0.12,
        roll=1.1 * _roll(window),
        mirror=options.mirror,
        max_blur=1.3,
        blurred=0.2,
        occluded=0.06,
        truncated=0.07,
        toned=0.3,
        noisy=0.1,
        scene_weight=1.5,
    )
    front = _front(dataset, options)
    sections: list[SectionPlan | RegressorPlan] = [
        front,
        _middle(dataset, options, augmentation),
        _box_regressor(dataset, augmentation),
        _back(dataset, options, augmentation),
    ]
    return Recipe(Search(first_scale=window[1] / front.section.window[1], border=0.4), sections)
