import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vj import reference
from vj.boosting.trees import Trees
from vj.cascade.model import Search
from vj.cascade.sections import TreeSection
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.feature_extractor import FeatureExtractor
from vj.features.patches import UNNORMALISED, grey_format, pack
from vj.scan.pyramid import Shard, plan_pyramid
from vj.scan.resizing import cut_windows
from vj.scan.trees import compaction
from vj.scan.trees.scanner import TreeScanner
from vj.scan.trees.stage_order import fastest_order

from helpers import texture
from random_models import random_section, reference_sums

seeds = st.integers(0, 2**32)
kinds = st.sampled_from(["haar", "tilted", "lbp"])
windows = st.tuples(st.integers(6, 37), st.integers(6, 20))


def all_windows(image, pyramid, window):
    """Every window of every level, cut from OpenCV's resized images: their level, y and x; and their pixels."""
    places = []
    crops = []
    for index, level in enumerate(pyramid.levels):
        while image.shape[1] > level["source_width"]:
            even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2].astype(int)
            image = ((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) // 4).astype(np.uint8)
        resized = cv2.resize(image, (level["width"], level["height"]), interpolation=cv2.INTER_LINEAR_EXACT)
        with_border = np.pad(resized, [[-level["top"]] * 2, [-level["left"]] * 2], "edge")
        corners, pixels = reference.sliding_windows(with_border, window, level["step"])
        places += [(index, y + level["top"], x + level["left"]) for x, y in corners]
        crops.append(pixels)
    return np.array(places), np.concatenate(crops)


@settings(max_examples=25)
@given(seeds, kinds, windows, st.booleans(), st.sampled_from([1, 2]), st.sampled_from([(45, 330), (170, 50), (61, 59)]))
def test_the_scan_passes_the_windows_that_the_reference_passes(seed, kind, window, cumulative, step, shape):
    rng = np.random.default_rng(seed)
    section = random_section(rng, window, kind, cumulative, stages=10)
    image = texture(rng, *shape)
    image[:25, :30] //= 16  # too flat
    pyramid = plan_pyramid(shape[::-1], window, Search(scale_factor=1.7, step=step), 0.9)
    scanner = TreeScanner(section)
    source = LumaChroma(image).to_octaves(pyramid.octaves)
    candidates = scanner.scan(source, pyramid, threads=2)
    places, crops = all_windows(image, pyramid, window)
    sums = reference_sums(section, crops)
    passed = np.isfinite(sums)
    assert candidates[["level", "y", "x"]].tolist() == list(map(tuple, places[passed].tolist()))
    assert (scanner.sums(candidates) == sums[passed]).all()
    assert (cut_windows(source.pixels, pyramid.levels, candidates, window) == crops[passed]).all()


def test_training_and_detection_compute_a_feature_to_the_same_bit():
    """With its threshold at the trainer's value for a window, a stump sends it right; one bit higher, left."""
    rng = np.random.default_rng(0)
    image = texture(rng, 40, 60)
    section = random_section(rng, stages=1, deep=False)
    pyramid = plan_pyramid((60, 40), section.window, Search(), 1.3, 1.3)
    places, crops = all_windows(image, pyramid, section.window)
    patches = pack(crops, section.patch_format)
    for node in range(len(section.trees.sizes)):
        features = section.features.pick([node])
        chosen = rng.integers(len(crops))
        value = FeatureExtractor(features, section.patch_format)(patches)[chosen]
        for threshold, goes_right in [(value, True), (np.nextafter(value, np.float32(9)), False)]:
            stump = Trees.binary(threshold, np.int32([[0, 0]]), np.float32([[-1, 1]]), np.int32([1]))
            scanner = TreeScanner(TreeSection(section.window, contrast_floor=0).with_stage(stump, features, 0))
            candidates = scanner.scan(LumaChroma(image).to_octaves(pyramid.octaves), pyramid)
            assert (tuple(places[chosen]) in candidates[["level", "y", "x"]].tolist()) == goes_right


def test_no_candidate_is_lost_when_every_window_passes():
    image = np.random.default_rng(0).integers(0, 256, (700, 900), np.uint8)
    pyramid = plan_pyramid((900, 700), (8, 8), Search(scale_factor=3, border=0), largest=1)
    candidates = TreeScanner(TreeSection((8, 8))).scan(LumaChroma(image).to_octaves(1), pyramid, threads=3)
    assert len(np.unique(candidates)) == len(candidates) == pyramid.windows > 150_000


@given(st.integers(24, 900), st.integers(24, 900), st.integers(1, 6))
def test_the_shards_of_a_scan_make_up_the_whole(width, height, total):
    pyramid = plan_pyramid((width, height), (24, 24), Search())
    shards = [pyramid.shard(Shard(number, total)).bands for number in range(total)]
    assert np.array_equal(np.vstack(shards), pyramid.bands)


@given(st.integers(30, 400), st.integers(30, 400), st.integers(8, 30))
def test_the_pyramid_ends_at_the_largest_box(width, height, side):
    searches = Search(border=0.45), Search(border=0.45, largest_box=2)
    whole, limited = (plan_pyramid((width, height), (side, side), search).levels for search in searches)
    assert limited.tolist() == whole[2 * np.minimum(whole["width"], whole["height"]) >= side].tolist()


@pytest.mark.parametrize(("kind", "cumulative"), [("haar", True), ("tilted", False), ("lbp", False)])
def test_features_too_large_for_16_bits_are_exact_on_black_and_white(monkeypatch, kind, cumulative):
    """Compaction is made free, so that they are also gathered into blocks."""
    monkeypatch.setattr(compaction, "_RUN_COST", 0)
    monkeypatch.setattr(compaction, "_GATHER_COST", 0)
    rng = np.random.default_rng(0)
    window = 48, 45
    section = random_section(rng, window, kind, cumulative, stages=20)
    assert not section.features.fit_into_16_bits(section.feature_type).all()
    squares = np.kron(rng.integers(0, 2, (6, 14)), np.full((17, 19), 255)).astype(np.uint8)
    image = squares ^ (texture(rng, 102, 266) >> 6)
    pyramid = plan_pyramid((266, 102), window, Search(scale_factor=1.7))
    scanner = TreeScanner(section)
    candidates = scanner.scan(LumaChroma(image).to_octaves(pyramid.octaves), pyramid)
    places, crops = all_windows(image, pyramid, window)
    sums = reference_sums(section, crops)
    assert candidates[["level", "y", "x"]].tolist() == list(map(tuple, places[np.isfinite(sums)].tolist()))
    assert (scanner.sums(candidates) == sums[np.isfinite(sums)]).all()


@given(seeds, kinds.filter(lambda kind: kind != "lbp"))
def test_a_feature_fits_into_16_bits_if_no_pixels_can_make_it_overflow(seed, kind):
    section = random_section(np.random.default_rng(seed), (40, 36), kind, stages=4)
    features = section.features
    single_pixels = np.eye(40 * 36, dtype=np.uint8).reshape(-1, 36, 40)
    patch = grey_format((40, 36), UNNORMALISED, tilted=True)
    weights = FeatureExtractor(features, patch)(pack(single_pixels, patch))
    farthest = 255 * np.maximum(weights.clip(0).sum(axis=0), -weights.clip(max=0).sum(axis=0))
    assert (features.fit_into_16_bits(section.feature_type) == (farthest < 2**15)).all()


def test_the_stage_that_rejects_most_for_its_cost_runs_second():
    passes = np.random.default_rng(0).random((5, 4000)) < np.array([[0.5], [0.9], [0.5], [0.3], [0.01]])
    order = fastest_order(np.array([1, 1, 1, 4, 1]), lambda stages: np.flatnonzero(passes[stages].all(axis=0)))
    assert order == [0, 2, 3, 1, 4]
