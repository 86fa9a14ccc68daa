"""The `accurate` recipe: sections of ferns on colour and gradient channels, each looking closer at fewer windows.

The sizes here are for a large dataset. A smaller one gets fewer samples, and fewer and shallower ferns.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vj.boosting.driver import BoostingOptions
from vj.cascade.cascade import Cascade
from vj.cascade.model import HeadStart, Search, SizePrior, Suppression
from vj.cascade.sections import FernSection, Role, no_ferns
from vj.dataset.loading import Dataset
from vj.dataset.positives import CanvasFormat
from vj.dataset.window_size import MIN_TRAINING_SIDE
from vj.features.cells.channels import CELL
from vj.files.images.pixels import Size
from vj.training.augmentation.positive_views import Augmentation
from vj.training.learners.fern_learner import FernLearner
from vj.training.recipes.plans import Plan, Recipe, RegressorPlan, SectionPlan, StagePlan, ramp, sample_count
from vj.training.recipes.user_options import ROWS_FOR_A_TREE, UserOptions

_ENOUGH_IN_SCENES = 0.1  # the share of the objects from which their surroundings are worth learning
_WIDE_CANVAS = 3.0  # windows
_FRONT_SIDE = 14  # pixels, of a square with the area of the object as the front sees it
_PATCH_SIDE = 15  # cells: with their margin, the pixels of a row fill whole vectors
_FINE_PATCH_SIDE = 21  # for a few crops, whose samples are few enough to be this large
_MOST_SAMPLES = 180_000
_LEAST_FERN_SHARE = 0.25  # for the smallest datasets
_HEAD_START = HeadStart(smallest=-0.3, large=0.8, large_size=2.6, grey=1.0)
_TOP_K = 4  # in the finished cascade
_LARGEST_BOX = 4  # cells
_SMOOTHING = 4.0

_REGRESSOR_FERNS = 192  # for each offset


class Stages(NamedTuple):
    """Those of one section."""

    ferns: Sequence[int]  # in each
    misses: float  # the most for one stage
    false_alarm_rate: float  # that one stage aims for
    shrinkage: float


_FRONT = Stages((8, 6, 8, 12, 16, 20, 28, 36, 48, 64, 80), misses=0.03, false_alarm_rate=0.64, shrinkage=0.5)
_FIRST_FALSE_ALARM_RATE = 0.28
_MIDDLE = Stages((256, 640), misses=0.02, false_alarm_rate=0.56, shrinkage=0.2)
_CLOSE = Stages((768, 1024, 1024, 1024, 1024, 1024), misses=0.01, false_alarm_rate=0.72, shrinkage=0.1)


def accurate_canvas(options: UserOptions, window: Size, share_in_scenes: float) -> CanvasFormat:
    canvas = CanvasFormat(window, colour=True, true_colour=options.true_color, any_shape=share_in_scenes == 1)
    return canvas._replace(windows=_WIDE_CANVAS) if share_in_scenes >= _ENOUGH_IN_SCENES else canvas


def patch_window(window: Size, side: int) -> Size:
    """Cells in the shape of the window, with the area of a square of that `side`."""
    scale = side / math.sqrt(math.prod(window))
    width, height = (max(round(length * scale), 4) for length in window)
    return width, height


class Planner:
    """Every stage may miss the share `least_misses` of the views, however few objects there are."""

    def __init__(self, dataset: Dataset, options: UserOptions, least_misses: float = 0.0) -> None:
        self._least_misses = least_misses
        positives = dataset.training.positives
        self._dataset = dataset
        self._options = options
        self._window = positives.window
        self._plenty = sample_count(dataset, _MOST_SAMPLES) / _MOST_SAMPLES
        self._depth = options.depth or (6 if self._plenty > 0.25 else 4)
        # A threshold that is set on few objects passes fewer new ones than it promises, so it is set to miss fewer.
        self._miss_share = ramp(0.25, 1, max(math.log10(dataset.validation.positives.total / 100), 0) / 1.5)
        self.has_surroundings = positives.format.windows == _WIDE_CANVAS and bool(positives.in_scene.any())
        # A few crops hardly show their object behind anything, and give it no surroundings to be known by.
        few_crops = self._plenty <= 0.25 and not self.has_surroundings
        self._patch_side = _FINE_PATCH_SIDE if few_crops else _PATCH_SIDE
        self._augmentation = Augmentation(
            shift=math.sqrt(math.prod(self._window)) / 12,
            scale=0.14,
            roll=11 * math.sqrt(min(self._window) / max(self._window)),  # the ends of a long object move far
            mirror=options.mirror,
            max_blur=1.7,
            blurred=0.2,
            occluded=0.12,
            behind_bars=0.15 * few_crops,
            crowded=0.08 * self.has_surroundings,
            truncated=0.1,
            toned=0.35,
            noisy=0.1,
            in_scenes=0.7 * self.has_surroundings,
            alone=0.3,
            scene_weight=2.5,
            views_of_a_canvas=2,
        )

    def _fern_count(self, most: int) -> int:
        return round(most * max(self._plenty ** (2 / 3), _LEAST_FERN_SHARE))

    def learner(self, shrinkage: float, features: int, smoothing: float = _SMOOTHING, depth: int = 0) -> FernLearner:
        rows = min(ROWS_FOR_A_TREE, sample_count(self._dataset, _MOST_SAMPLES))
        boosting = BoostingOptions(self._options.variant, depth or self._depth, shrinkage, rows, features, smoothing)
        return FernLearner(boosting, 2 * features, rounds_for_a_pool=64, at_once=4, largest_box=_LARGEST_BOX)

    def _stage(self, ferns: int, misses: float, false_alarm_rate: float, learner: FernLearner) -> StagePlan:
        return StagePlan(self._options.targets(1 - misses, false_alarm_rate, ferns, ferns), learner)

    def _patch_section(self, context: float) -> FernSection:
        """Its window has the object's shape, and is `context` times as wide."""
        context = context if self.has_surroundings else min(context, 1.0)
        width, height = patch_window(self._window, self._patch_side)
        object_size = width / context, height / context
        return FernSection((width, height), object_size, no_ferns(self._depth), 1 / 256)

    def _misses(self, stages: Stages) -> float:
        return max(stages.misses * self._miss_share, self._least_misses)

    def _classifier(self, section: FernSection, stages: Stages, augmentation: Augmentation) -> SectionPlan:
        learner = self.learner(stages.shrinkage, features=768)
        rates = self._misses(stages), stages.false_alarm_rate
        plans = [self._stage(self._fern_count(ferns), *rates, learner) for ferns in stages.ferns]
        samples = sample_count(self._dataset, _MOST_SAMPLES)
        return SectionPlan(section, plans, augmentation, samples, 0, max_passes=ramp(4, 1, 4 * self._plenty))

    @functools.cached_property
    def front_section(self) -> FernSection:
        window = self._window
        shrink = max(1.0, min(math.sqrt(math.prod(window)) / _FRONT_SIDE, min(window) / MIN_TRAINING_SIDE, 3))
        across, down = (round(side / shrink) / CELL for side in window)
        margin = 3 if self.has_surroundings else 1
        cells = math.ceil(across) + 2 * margin, math.ceil(down) + 2 * margin
        return FernSection(cells, (across, down), no_ferns(self._options.depth or 4), 1 / 64)

    def front(self) -> SectionPlan:
        """Its first ferns run on every window, so they are chosen with the most care."""
        section = self.front_section
        misses = self._misses(_FRONT)
        stages = []
        for index, ferns in enumerate(_FRONT.ferns):
            shrinkage, rounds_for_a_pool, at_once = (0.8, 2, 1) if ferns <= 16 else (_FRONT.shrinkage, 6, 2)
            boosting = self.learner(shrinkage, features=2048, depth=section.ferns.depth).options
            learner = FernLearner(boosting, 3072, rounds_for_a_pool, at_once, _LARGEST_BOX, margin=1)
            if index:
                stages.append(self._stage(ferns, misses, _FRONT.false_alarm_rate, learner))
            else:  # it must be free to drop the views in which nothing of the object is left
                stages.append(self._stage(ferns, _FRONT.misses, _FIRST_FALSE_ALARM_RATE, learner))
        augmentation = self._augmentation._replace(
            shift=self._window[1] / section.object_size[1] / 2, scale=0.12, blurred=0.15, occluded=0.08, crop_weight=0.5
        )
        augmentation = augmentation._replace(roll=0.8 * augmentation.roll)
        samples = sample_count(self._dataset, 80_000)
        return SectionPlan(section, stages, augmentation, samples, final_pass_rate=3e-3, max_passes=2)

    def middle(self, stages: Stages = _MIDDLE) -> SectionPlan:
        section = replace(self._patch_section(1.4), inherited_share=0.5, top_k=4)
        return self._classifier(section, stages, self._augmentation._replace(crop_weight=0.6))

    def box_regressor(self) -> RegressorPlan:
        """It learns mostly from objects with real surroundings, because a crop's edge gives its place away."""
        section = replace(self._patch_section(1.4), role=Role.BOX_REGRESSOR, cumulative=False, top_k=5)
        usual = self._augmentation
        augmentation = usual._replace(shift=1.4 * usual.shift, scale=0.22, roll=1.2 * usual.roll)
        if self.has_surroundings:
            augmentation = augmentation._replace(in_scenes=0, alone=1, crop_weight=0.1)
        learner = self.learner(0.3, features=384, smoothing=20)._replace(rounds_for_a_pool=32, at_once=2)
        ferns = max(self._fern_count(_REGRESSOR_FERNS), 64)
        return RegressorPlan(section, ferns, learner, augmentation, sample_count(self._dataset, 150_000))

    def close_view(self) -> SectionPlan:
        """The window is centred and upright by now, so these ferns only have to tell objects from background."""
        section = replace(self._patch_section(0.95), inherited_share=0.25)
        return self._classifier(section, _CLOSE, self._augmentation)


def _finish(cascade: Cascade, mirrors: bool) -> Cascade:
    """Mining wants every hard window that a scene has. Detection spends its time on those that may be objects."""
    return replace(
        cascade,
        sections=tuple(replace(section, top_k=min(section.top_k, _TOP_K)) for section in cascade.sections),
        search=replace(cascade.search, largest_box=2.0, mirrors=mirrors),
        head_start=_HEAD_START,
    )


def accurate_recipe(dataset: Dataset, options: UserOptions) -> Recipe:
    planner = Planner(dataset, options)
    front = planner.front()
    sections: list[Plan] = [
        front,
        planner.middle(),
        planner.box_regressor(),
        planner.close_view(),
    ]
    first_scale = dataset.training.positives.window[1] / front.section.scanned_box[1]
    search = Search(scale_factor=1.3, first_scale=first_scale, border=0.4)
    finish = functools.partial(_finish, mirrors=options.mirror)
    return Recipe(search, sections, Suppression(margin_offset=0.15), finish, SizePrior(weight=1.0))
