import cv2
import numpy as np
import pytest

from vj.cascade.cascade import Cascade
from vj.cascade.sections import TreeSection
from vj.dataset.backgrounds import Scene
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.patches import unpack
from vj.runtime.progress import Progress
from vj.training.augmentation.positive_views import Augmentation
from vj.training.augmentation.scene_variations import SceneAugmentation, _scatter_discs, augment_scene
from vj.training.negative_mining import NegativeMiner
from vj.training.recipes.plans import SectionPlan


@pytest.mark.parametrize("amounts", [SceneAugmentation(), SceneAugmentation(cropped=1, smallest_crop=0.6, enlarged=0)])
@pytest.mark.parametrize("seed", range(25))
def test_boxes_follow_their_picture_through_every_variation(seed, amounts):
    picture = cv2.circle(np.zeros((160, 200), np.uint8), (130, 60), 25, 255, -1)
    scene = Scene(picture, (200, 160), np.array([[105.0, 35, 51, 51]]))
    varied, [(x, y, width, height)] = augment_scene(scene, amounts, np.random.default_rng(seed))
    rows, columns = np.indices(varied.grey.shape) + 0.5
    radii = np.hypot((columns - x) / width - 0.5, (rows - y) / height - 0.5)
    assert (varied.grey[radii < 0.35] > 90).all()
    assert (varied.grey[(radii > 0.6) & (radii < 0.7)] < 128).sum() >= 0.9 * ((radii > 0.6) & (radii < 0.7)).sum()


def test_discs_are_scattered_over_the_background_and_never_show_or_cover_an_object():
    picture = LumaChroma(np.full((160, 200), 20, np.uint8)).with_chroma()
    picture.chroma[0][20:40, 50:70] = 100
    picture.chroma[0][:, :10] = 1
    for seed in range(20):
        varied = _scatter_discs(picture, np.array([[100.0, 40, 40, 40]]), np.random.default_rng(seed))
        assert (varied.grey[40:80, 100:140] == 20).all()
        assert (varied.grey != 20).any()
        assert 300 < (varied.chroma[0] > 50).sum() <= 400


def test_no_negative_is_mined_from_an_object():
    picture = np.random.default_rng(0).integers(0, 100, (120, 120), np.uint8)
    picture[30:60, 30:60] += 155
    scene = Scene(picture, (120, 120), np.array([[30.0, 30, 30, 30]]))
    section = TreeSection((24, 24))
    plan = SectionPlan(section, [], Augmentation(), samples=20_000, final_pass_rate=0, max_passes=20)
    miner = NegativeMiner([scene], Cascade((section,)), plan, pass_rate=1, threads=1, progress=Progress(shown=False))
    negatives = miner.mine(20_000, np.random.default_rng(0))
    shares = (unpack(negatives.patches, section.patch_format) > 127).mean(axis=(1, 2))
    assert len(shares) > 15_000
    assert 0.3 < np.quantile(shares, 0.999) < 0.8
