"""The order in which a cascade's stages are run.

A window must pass them all, so where each stage has a sum of its own, the order does not change the result. The
stages that reject most for their cost should come first, and those are seldom the ones that were trained first.
"""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from vj.features.colour.octaves import Octaves, make_octaves

SAMPLE_SIDE = 384

_LEAVES = 300
_MOVABLE_STAGES = 16  # later ones are too long to be worth running early
_FEWEST_WINDOWS = 20  # from which a share that passes can be told


@functools.cache
def sample_picture() -> Octaves:
    """The "dead leaves" model of photos: plain shapes of all sizes that lie on one another, with some grain."""
    rng = np.random.default_rng(0)
    leaves = np.full((SAMPLE_SIDE, SAMPLE_SIDE), 128, np.uint8)
    for size in rng.permutation(np.geomspace(4, 150, _LEAVES)):
        centre, sides = rng.uniform(0, SAMPLE_SIDE, 2), size * rng.uniform(0.3, 1.5, 2)
        angle = rng.uniform(0, 180) if rng.random() < 0.5 else 0
        cv2.ellipse(leaves, (centre.tolist(), sides.tolist(), angle), (int(rng.integers(40, 220)),), cv2.FILLED)
    shading = cv2.resize(rng.normal(0, 15, (12, 12)), leaves.shape)
    pixels = cv2.GaussianBlur(leaves + shading + rng.normal(0, 10, leaves.shape), (0, 0), 1.5)
    return make_octaves([pixels.clip(0, 255).astype(np.uint8)], 1)


def fastest_order(costs: np.ndarray, passing: Callable[[list[int]], np.ndarray]) -> list[int]:
    """For stages of these `costs`. `passing` gives the numbers of the sample's windows that pass some of them.

    The first stays first, because OpenCV's skipping depends on it. The last stays last, because its sum is reported.
    """
    order = [0]
    movable = range(1, min(len(costs) - 1, _MOVABLE_STAGES))
    if len(movable) > 1:
        windows = passing(order)
        passes = {stage: np.isin(windows, passing([0, stage]), kind="table") for stage in movable}
        alive = np.ones(len(windows), bool)
        while passes and alive.sum() >= _FEWEST_WINDOWS:
            shares = {stage: (own[alive].sum() + 1) / (alive.sum() + 1) for stage, own in passes.items()}
            order.append(min(shares, key=lambda stage: np.log(shares[stage]) / costs[stage]))
            alive &= passes.pop(order[-1])
    return order + [stage for stage in range(len(costs)) if stage not in order]
