"""The two recipes: which sections a cascade has, and how each is trained."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vj.boosting.adaboost import VARIANTS, Boosting
from vj.cascade.model import Search, Section
from vj.dataset.image_checks import SMALLEST_SIDE
from vj.dataset.loading import Dataset
from vj.dataset.positives import Size
from vj.errors import Error, number, whole_number
from vj.features.channel_pool import channel_pool
from vj.features.haar import haar_pool
from vj.training.augmentation.positives import Jitter
from vj.training.section_trainer import Plan
from vj.training.stage_boosting import Targets

MOST_STAGES = 100
MOST_DEPTH = 8

_SAFETY = 0.85  # times the misses that the user allows: a threshold loses more on objects that it was not set on
_ROWS = 16_000  # samples, drawn by weight, that choose each tree


class Choices(NamedTuple):
    """What the user asks of the stages. None leaves it to the recipe."""

    stages: int | None
    hit_rate: float | None
    false_alarm_rate: float | None
    variant: str
    depth: int | None
    mirror: bool

    @staticmethod
    def checked(
        stages: int | None,
        hit_rate: float | None,
        false_alarm_rate: float | None,
        variant: str,
        depth: int | None,
        mirror: bool,
    ) -> "Choices":
        if not isinstance(variant, str) or variant not in VARIANTS:
            raise Error(f"the variant must be one of {', '.join(VARIANTS)}, not {variant!r}")
        return Choices(
            None if stages is None else whole_number("stages", stages, 1, MOST_STAGES),
            None if hit_rate is None else number("hit_rate", hit_rate, 0.5, 1),
            None if false_alarm_rate is None else number("false_alarm_rate", false_alarm_rate, 0.001, 0.99),
            variant,
            None if depth is None else whole_number("depth", depth, 1, MOST_DEPTH),
            bool(mirror),
        )

    def boosting(self, depth: int, shrinkage: float, features: int) -> Boosting:
        return Boosting(self.variant, self.depth or depth, shrinkage, _ROWS, features)

    def targets(self, hit_rate: float, false_alarm_rate: float, fewest: float, most: float) -> Targets:
        """A recipe's targets, unless the user has others; those may take any number of trees."""
        if not self.hit_rate and not self.false_alarm_rate:
            return Targets(hit_rate, false_alarm_rate, round(fewest), round(most))
        hit_rate = 1 - _SAFETY * (1 - self.hit_rate) if self.hit_rate else hit_rate
        return Targets(hit_rate, self.false_alarm_rate or false_alarm_rate, 1, round(max(most, 500)), patience=80)


class Recipe(NamedTuple):
    search: Search
    plans: list[Plan]


def _samples(dataset: Dataset, most: int, each: int = 12) -> int:
    """Views of each class for a stage. Past a few dozen of each object, more teach nothing new."""
    return int(np.clip(each * len(dataset.training.positives.canvases), 3000, most))


def _ramp(first: float, last: float, share: float) -> float:
    return first + (last - first) * min(share, 1)


def _scaled(window: Size, side: float) -> Size:
    """The window's shape at the area of a square of `side`."""
    width, height = (max(round(own * side / math.sqrt(math.prod(window))), 4) for own in window)
    return width, height


def _classic(dataset: Dataset, choices: Choices) -> Recipe:
    """The paper's cascade.

    Hit rates are low for a stage, because they count windows: a scan sees an object in many, and needs one.
    Stages are few and short, because OpenCV works each one's sum out afresh.
    """
    window, samples = dataset.training.positives.window, _samples(dataset, 50_000, 4)
    rows, pool = min(_ROWS, samples * 2 // 3), 8192 if samples > 20_000 else 4096
    stages = [
        (
            choices.targets(_ramp(0.935, 0.985, stage / 14), 0.5, trees := min(6 * 1.35**stage, 450), 1.2 * trees),
            replace(choices.boosting(1, _ramp(1, 0.35, stage / 14), pool // 8), rows=rows),
        )
        for stage in range(choices.stages or 16)
    ]
    plan = Plan(
        Section(window),
        stages,
        lambda rng: haar_pool(window, count=pool, seed=rng),
        Jitter(mirror=choices.mirror),
        samples,
        rare_enough=0 if choices.stages else 3e-6,
        passes=8,
    )
    return Recipe(Search(), [plan])


def _on_channels(
    section: Section, stages: list[tuple[Targets, Boosting]], jitter: Jitter, samples: int, rare_enough: float = 0
) -> Plan:
    return Plan(section, stages, lambda rng: channel_pool(section.window, 4096, rng), jitter, samples, rare_enough, 6)


def _accurate(dataset: Dataset, choices: Choices) -> Recipe:
    """Each section looks closer at fewer windows: Haar stumps, coarse channels, steering, and fine channels."""
    window, mirror = dataset.training.positives.window, choices.mirror
    in_scenes = min(part.positives.in_scene.mean() for part in dataset) > 0.1
    shrink = max(1.0, min(math.sqrt(math.prod(window)) / 16, min(window) / SMALLEST_SIDE, 3))
    small = round(window[0] / shrink), round(window[1] / shrink)
    # Thresholds that are set on a few objects let fewer new ones through than they promise.
    plenty = max(math.log10(len(dataset.validation.positives.canvases) / 100), 0) / 1.5
    leeway, roll = _ramp(0.035, 0, plenty), 10 * math.sqrt(min(window) / max(window))
    front = Plan(
        Section(small, contrast_floor=4.0),
        [
            (
                choices.targets(
                    _ramp(0.94, 0.96, stage / 5) + leeway, 0.4 + 2 * leeway, trees := 5 * 1.4**stage, 2 * trees
                ),
                choices.boosting(1, _ramp(0.9, 0.7, stage / 5), 1024),
            )
            for stage in range(6)
        ]
        + [(choices.targets(0.985 + leeway / 3, 0.4, 60, 110), choices.boosting(2, 0.4, 1024))],
        lambda rng: haar_pool(small, count=8192, seed=rng),
        Jitter(shift=1.4, roll=roll, blurred=0.15, blur=1.3, cut=0.05, toned=0.2, in_scene=1.5, mirror=mirror),
        _samples(dataset, 40_000),
        rare_enough=4e-3,
        passes=2,
    )
    jitter = Jitter(
        shift=1.8,
        scale=0.12,
        roll=1.1 * roll,
        blurred=0.2,
        blur=1.3,
        covered=0.06,
        cut=0.07,
        toned=0.3,
        noisy=0.1,
        in_scene=1.5,
        mirror=mirror,
    )
    middle = _on_channels(
        Section(_scaled(window, 12), channels=True),
        [
            (
                choices.targets(0.985 + leeway / 3, 0.52, trees := 24 * 1.6**stage, 1.5 * trees),
                choices.boosting(3, 0.4, 512),
            )
            for stage in range(3)
        ],
        jitter,
        _samples(dataset, 60_000),
        rare_enough=3e-4,
    )
    steering = _on_channels(
        Section(_scaled(window, 14), carry=False, channels=True, view=1.2, steers=True, crowd=4),
        [(Targets(1, 1, 60, 60), Boosting("real", 3, 0.6, None, 512))],
        jitter._replace(shift=3, scale=0.2, crops=not in_scenes),
        _samples(dataset, 80_000),
    )
    back = _on_channels(
        Section(_scaled(window, 22), channels=True, view=0.9, inherit=0.5),
        [
            (choices.targets(0.985, 0.45, trees := 40 * 1.6**stage, 1.5 * trees), choices.boosting(5, 0.3, 512))
            for stage in range(6)
        ],
        jitter._replace(in_scene=1.3),
        _samples(dataset, 130_000),
    )
    return Recipe(Search(first_scale=window[1] / small[1], border=0.4), [front, middle, steering, back])


RECIPES: dict[str, Callable[[Dataset, Choices], Recipe]] = {"accurate": _accurate, "classic": _classic}
