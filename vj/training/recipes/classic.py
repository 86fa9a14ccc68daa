"""The `classic` recipe: one section of stumps and small trees on Haar features, which OpenCV can run too."""

from vj.cascade.model import Search
from vj.cascade.sections import TreeSection
from vj.dataset.loading import Dataset
from vj.dataset.positives import CanvasFormat
from vj.features.feature_types import FeatureType
from vj.files.images.pixels import Size
from vj.training.augmentation.positive_views import Augmentation
from vj.training.learners.haar_learner import HaarLearner
from vj.training.recipes.plans import Recipe, SectionPlan, StagePlan, ramp, sample_count
from vj.training.recipes.user_options import ROWS_FOR_A_TREE, UserOptions

_USUAL_STAGES = 16
_SHORT_STAGE = 70  # stumps; most of a scan's time goes into stages below this, so theirs are chosen with more care
_FIRST_STAGE_OF_TREES = 9  # given a large dataset. Stumps level off on hard negatives, and few windows get this far.
_TREES_FOR_A_STUMP = 0.7


def classic_canvas(options: UserOptions, window: Size, share_in_scenes: float) -> CanvasFormat:
    return CanvasFormat(window)


def classic_recipe(dataset: Dataset, options: UserOptions) -> Recipe:
    """A stage's hit rate can be low, because it counts windows: a scan sees an object in many, and needs only one.

    The stages are few and short, because OpenCV works each one's sum out afresh.
    """
    window = dataset.training.positives.window
    samples = sample_count(dataset, 50_000, views_of_each=4)
    rows = min(ROWS_FOR_A_TREE, samples * 2 // 3)
    is_large = samples > 20_000
    pool_size = 16384 if is_large else 4096
    stages = []
    for stage in range(options.stages or _USUAL_STAGES):
        depth = 2 if is_large and stage >= _FIRST_STAGE_OF_TREES else 1
        trees = min(6 * 1.35**stage, 450) * (_TREES_FOR_A_STUMP if depth > 1 else 1)
        false_alarm_rate = 0.45 if is_large and stage < 6 else 0.5
        targets = options.targets(ramp(0.93, 0.99, stage / 14), false_alarm_rate, trees, 1.2 * trees)
        features = pool_size // (2 if is_large and trees < _SHORT_STAGE else 8)
        boosting = options.boosting(depth, shrinkage=ramp(1, 0.35, stage / 14), features=features, rows=rows)
        stages.append(StagePlan(targets, HaarLearner(boosting, pool_size)))
    plan = SectionPlan(
        TreeSection(window, FeatureType.HAAR),
        stages,
        Augmentation(mirror=options.mirror),
        samples,
        final_pass_rate=0 if options.stages else 3e-6,
        max_passes=8,
    )
    return Recipe(Search(scale_factor=1.18), [plan])
