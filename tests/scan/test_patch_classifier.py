import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vj.boosting.trees import Trees
from vj.cascade.sections import TreeSection
from vj.features.feature_extractor import FeatureExtractor
from vj.features.feature_types import FeatureType
from vj.features.patches import pack
from vj.scan.trees.compiled_section import compile_section
from vj.scan.trees.patch_classifier import PatchClassifier

from helpers import texture
from random_models import random_channel_features, random_section, reference_sums

seeds = st.integers(0, 2**32)
kinds = st.sampled_from(["haar", "tilted", "lbp"])


@given(seeds, kinds, st.tuples(st.integers(6, 37), st.integers(6, 20)), st.booleans(), st.integers(1, 700))
def test_patches_get_the_sums_that_the_reference_gives(seed, kind, window, cumulative, count):
    rng = np.random.default_rng(seed)
    section = random_section(rng, window, kind, cumulative, stages=12)
    crops = texture(rng, count * window[1], window[0]).reshape(count, *window[::-1])
    sums = PatchClassifier(section, section.window).classify(pack(crops, section.patch_format), np.zeros(count), 2)
    assert (sums == reference_sums(section, crops)).all()


@given(seeds, st.integers(1, 100))
def test_deep_trees_on_channels_are_traversed_to_the_right_leaves(seed, count):
    rng = np.random.default_rng(seed)
    section = TreeSection((7, 5), FeatureType.CHANNELS)
    patch = section.patch_format
    children = np.tile([[node + 1, node + 2] if node < 15 else [0, 0] for node in range(31)], (20, 1)).astype(np.int32)
    pool = random_channel_features((7, 5), len(children), rng)
    patches = pack(texture(rng, count * patch.height, patch.width).reshape(count, patch.height, -1), patch)
    values = FeatureExtractor(pool, patch)(patches)
    votes = np.float32(rng.integers(-99, 99, children.shape) * (children == 0) / 64)
    thresholds = np.median(values, axis=0)
    expected = np.zeros(count)
    for sample, tree in np.ndindex(count, 20):
        node = 31 * tree
        while ahead := children[node, side := int(values[sample, node] >= thresholds[node])]:
            node += ahead
        expected[sample] += votes[node, side]
    section = section.with_stage(Trees.binary(thresholds, children, votes, np.full(20, 31, np.int32)), pool, 0)
    assert compile_section(section, [patch.layout]).traverses
    sums = PatchClassifier(section, section.window).classify(patches, np.zeros(count))
    assert (sums == np.where(expected < 0, -np.inf, expected)).all()
