"""The values of many features on many patches, for training."""

import numpy as np

from vj.features.feature_types import FeatureType
from vj.features.patches import PatchFormat, integrate_block
from vj.features.rectangles import FeatureOffsets, Features, feature_offsets, feature_value
from vj.runtime.jit import kernel
from vj.runtime.vector_operations import LANES, aligned, round_up, store

_VALUES_IN_CACHE = 2**20
_MAX_PATCHES_AT_ONCE = 1024


@kernel
def _extract(
    patches: np.ndarray,
    starts: np.ndarray,
    patch: PatchFormat,
    offsets: FeatureOffsets,
    words: np.ndarray,
    table: np.ndarray,
    values: np.ndarray,
) -> None:
    count = len(offsets.forms)
    origin = 0
    for block in range(len(values)):
        factor, _ = integrate_block(patches, starts, block * LANES, patch, words, table, origin)
        for index in range(count):
            weights = offsets.weights[index, 0], offsets.weights[index, 1], offsets.weights[index, 2]
            value = feature_value(offsets.forms[index], table, origin, offsets.corners[index], weights)
            store(values, (block * count + index) * LANES, value * factor)


class FeatureExtractor:
    """Computes Haar or channel features with the detector's own arithmetic, so that both get the same bits."""

    def __init__(self, features: Features, patch: PatchFormat) -> None:
        self._patch = patch
        feature_type = FeatureType.CHANNELS if patch.channels else FeatureType.HAAR
        self._offsets = feature_offsets(features, feature_type, patch.layout)
        self.patches_at_once = round_up(min(1 + _VALUES_IN_CACHE // (1 + len(features.planes)), _MAX_PATCHES_AT_ONCE))

    def in_blocks(self, patches: np.ndarray) -> np.ndarray:
        """float32 (blocks, features, LANES). The last block is filled up with the last patch."""
        patch = self._patch
        padded_count = round_up(len(patches))
        starts = (np.minimum(np.arange(padded_count), len(patches) - 1) * patch.size).astype(np.int32)
        values = np.empty((padded_count // LANES, len(self._offsets.forms), LANES), np.float32)
        words = aligned(patch.size // 4 * LANES, np.int32)
        _extract(patches, starts, patch, self._offsets, words, aligned(patch.block, np.int32), values)
        return values

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """float32 (patches, features)."""
        return self.in_blocks(patches).transpose(0, 2, 1).reshape(round_up(len(patches)), -1)[: len(patches)]
