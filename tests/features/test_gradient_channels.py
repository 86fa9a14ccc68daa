import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vj import reference
from vj.features.feature_extractor import FeatureExtractor
from vj.features.gradient_channels import CHANNELS, ChannelScales
from vj.features.integral_images import FIRST_CHANNEL
from vj.features.patches import channel_format, pack

from helpers import texture
from random_models import random_channel_features


def slow_channels(patch):
    """(channels, rows, columns), from each gradient's angle."""
    patch = patch.astype(float)
    inner = patch[1:-1, 1:-1]
    right = patch[1:-1, 2:] - patch[1:-1, :-2]
    down = patch[2:, 1:-1] - patch[:-2, 1:-1]
    steps = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
    parts = np.zeros((8, *inner.shape))
    for y, x in np.ndindex(inner.shape):
        first = int(np.arctan2(down[y, x], right[y, x]) // (np.pi / 4)) % 8
        pair = [first, (first + 1) % 8]
        parts[pair, y, x] = np.linalg.solve(steps[pair].T, (right[y, x], down[y, x]))

    def cells(plane):
        return plane.reshape(*plane.shape[:-2], plane.shape[-2] // 2, 2, -1, 2).sum(axis=(-3, -1))

    deviation = np.sqrt(inner[::2, ::2].var() + 4)
    parts = cells(parts)
    magnitude = np.tensordot(np.hypot(*steps.T), parts, 1)
    scale = 256 / np.sqrt((magnitude + 8) * deviation)
    return np.array([cells(inner - inner[::2, ::2].mean()) * 64 / deviation, magnitude * scale, *(parts * scale)])


@given(st.integers(3, 9), st.integers(3, 9), st.integers(0, 2**32))
def test_channel_features_are_sums_of_normalised_gradient_parts(width, height, seed):
    rng = np.random.default_rng(seed)
    shape = channel_format((width, height), ChannelScales())
    patches = np.array([texture(rng, shape.height, shape.width) for _ in range(3)])
    pool = random_channel_features((width, height), 60, rng)
    channels = np.array([slow_channels(patch) for patch in patches])
    assert channels.shape[1:] == (CHANNELS, height, width)
    values = FeatureExtractor(pool, shape)(pack(patches, shape))
    for index, (rects, plane) in enumerate(zip(*pool, strict=True)):
        cells = np.trunc(channels[:, plane - FIRST_CHANNEL]).astype(int)
        expected = reference.weighted_sums(reference.integral_images(cells), rects)
        assert np.abs(values[:, index] - expected).max() <= 2  # float32 may round a cell the other way
