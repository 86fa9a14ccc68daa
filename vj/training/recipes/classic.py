"""The `classic` recipe: one section of Haar stumps, which OpenCV can run too."""

from vj.cascade.model import Search
from vj.cascade.sections import Role, Section
from vj.dataset.loading import Dataset
from vj.features.feature_types import FeatureType
from vj.features.haar import haar_pool
from vj.training.augmentation.positive_views import Augmentation
from vj.training.recipes.plans import Recipe, SectionPlan, StagePlan, ramp, sample_count
from vj.training.recipes.user_options import ROWS_FOR_A_TREE, UserOptions

_USUAL_STAGES = 16


def classic_recipe(dataset: Dataset, options: UserOptions) -> Recipe:
    """A stage's hit rate can be low, because it counts windows: a scan sees an object in many, and needs only one.

    The stages are few and short, because OpenCV works each one's sum out afresh.
    """
    window = dataset.training.positives.window
    samples = sample_count(dataset, 50_000, views_of_each=4)
    rows = min(ROWS_FOR_A_TREE, samples * 2 // 3)
    pool_size = 8192 if samples > 20_000 else 4096
    stages = []
    for stage in range(options.stages or _USUAL_STAGES):
        trees = min(6 * 1.35**stage, 450)
        targets = options.targets(ramp(0.935, 0.985, stage / 14), 0.5, trees, 1.2 * trees)
        boosting = options.boosting(depth=1, shrinkage=ramp(1, 0.35, stage / 14), features=pool_size // 8, rows=rows)
        stages.append(StagePlan(targets, boosting))
    plan = SectionPlan(
        Section(window, FeatureType.HAAR, Role.CLASSIFIER),
        stages,
        lambda rng: haar_pool(window, count=pool_size, seed=rng),
        Augmentation(mirror=options.mirror),
        samples,
        final_pass_rate=0 if options.stages else 3e-6,
        max_passes=8,
    )
    return Recipe(Search(), [plan])
