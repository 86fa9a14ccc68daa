import cv2
import numpy as np
import pytest

from vj.cascade.cascade import Cascade
from vj.cascade.model import Search
from vj.cascade.sections import Section
from vj.dataset.backgrounds import Scene
from vj.features.patches import unpack
from vj.runtime.progress import Progress
from vj.training.augmentation.scene_variations import augment_scene
from vj.training.negative_mining import NegativeMiner

from helpers import iou


@pytest.mark.parametrize("seed", range(25))
def test_boxes_follow_their_picture_through_every_variation(seed):
    picture = cv2.circle(np.zeros((160, 200), np.uint8), (130, 60), 25, 255, -1)
    scene = Scene(picture, (200, 160), np.array([[105.0, 35, 51, 51]]))
    varied, [box] = augment_scene(scene, np.random.default_rng(seed))
    assert iou(cv2.boundingRect((varied > varied.max() / 2).astype(np.uint8)), box) > 0.85


def test_no_negative_is_mined_from_an_object():
    picture = np.random.default_rng(0).integers(0, 100, (120, 120), np.uint8)
    picture[30:60, 30:60] += 155
    scene = Scene(picture, (120, 120), np.array([[30.0, 30, 30, 30]]))
    miner = NegativeMiner([scene], Search(), pass_rate=1, stage_size=20_000, threads=1, progress=Progress(shown=False))
    section = Section((24, 24))
    negatives = miner.mine(Cascade((section,)), 20_000, 20, np.random.default_rng(0))
    shares = (unpack(negatives.patches, section.patch_format) > 127).mean(axis=(1, 2))
    assert len(shares) > 15_000
    assert 0.3 < np.quantile(shares, 0.999) < 0.8
