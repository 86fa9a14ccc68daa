"""The options by which a user overrides a recipe."""

from typing import NamedTuple

from vj.boosting.driver import BoostingOptions
from vj.boosting.leaf_values import VARIANTS
from vj.errors import Error, number, whole_number
from vj.training.learners.stage_threshold import StageTargets

MAX_STAGES = 100
MAX_DEPTH = 8
ROWS_FOR_A_TREE = 16_000  # samples, drawn by weight, that choose each tree

_SAFETY = 0.85  # times the misses that the user allows: a threshold loses more on objects that it was not set on
_MAX_TREES = 500  # in a stage with the user's rates
_PATIENCE = 80


class UserOptions(NamedTuple):
    """None leaves an option to the recipe."""

    stages: int | None
    hit_rate: float | None
    false_alarm_rate: float | None
    variant: str
    depth: int | None
    mirror: bool
    true_color: bool = True

    def checked(self) -> UserOptions:
        stages, hit_rate, false_alarm_rate, variant, depth, mirror, true_color = self
        if not isinstance(variant, str) or variant not in VARIANTS:
            raise Error(f"the variant must be one of {', '.join(VARIANTS)}, not {variant!r}")
        return UserOptions(
            None if stages is None else whole_number("stages", stages, 1, MAX_STAGES),
            None if hit_rate is None else number("hit_rate", hit_rate, 0.5, 1),
            None if false_alarm_rate is None else number("false_alarm_rate", false_alarm_rate, 0.001, 0.99),
            variant,
            None if depth is None else whole_number("depth", depth, 1, MAX_DEPTH),
            bool(mirror),
            bool(true_color),
        )

    def boosting(self, depth: int, shrinkage: float, features: int, rows: int = ROWS_FOR_A_TREE) -> BoostingOptions:
        """A recipe's options for boosting, with the user's variant and depth."""
        return BoostingOptions(self.variant, self.depth or depth, shrinkage, rows, features)

    def targets(self, hit_rate: float, false_alarm_rate: float, min_trees: float, max_trees: float) -> StageTargets:
        """A recipe's targets, unless the user has others. A stage may take many more trees to meet those."""
        if not self.hit_rate and not self.false_alarm_rate:
            return StageTargets(hit_rate, false_alarm_rate, round(min_trees), round(max_trees))
        return StageTargets(
            hit_rate=1 - _SAFETY * (1 - self.hit_rate) if self.hit_rate else hit_rate,
            false_alarm_rate=self.false_alarm_rate or false_alarm_rate,
            min_trees=1,
            max_trees=round(max(max_trees, _MAX_TREES)),
            patience=_PATIENCE,
        )
