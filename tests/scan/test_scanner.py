import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from vj.cascade.model import Search, Section, Trees
from vj.features.channel_pool import channel_pool
from vj.features.patches import FeatureExtractor, pack, unpack
from vj.features.warping import warp
from vj.scan import pyramid
from vj.scan.patch_classifier import PatchClassifier
from vj.scan.poses import views_of
from vj.scan.pyramid import octave_table
from vj.scan.resizing import cut_windows
from vj.scan.scanner import Scanner

from helpers import judge, random_section, texture

seeds, kinds = st.integers(0, 2**32), st.sampled_from(["haar", "tilted", "lbp"])
windows = st.tuples(st.integers(6, 37), st.integers(6, 20))


def all_windows(image, levels, window):
    """Every window of every level, cut from OpenCV's resized images: their places, and their pixels."""
    places, crops, (width, height) = [], [], window
    for index, level in enumerate(levels.levels):
        while image.shape[1] > level["source_width"]:
            even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2].astype(int)
            image = ((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) // 4).astype(np.uint8)
        resized = np.pad(
            cv2.resize(image, (level["width"], level["height"]), interpolation=cv2.INTER_LINEAR_EXACT), 40, "edge"
        )
        for row, column in np.ndindex(level["rows"], level["columns"]):
            y, x = level["top"] + row * level["step"], level["left"] + column * level["step"]
            places.append((index, y, x))
            crops.append(resized[40 + y : 40 + y + height, 40 + x : 40 + x + width])
    return np.array(places), np.array(crops)


@settings(max_examples=25)
@given(seeds, kinds, windows, st.booleans(), st.sampled_from([1, 2]), st.sampled_from([(45, 330), (170, 50), (61, 59)]))
def test_the_scan_passes_the_windows_that_a_slow_cascade_passes(seed, kind, window, carry, step, shape):
    rng = np.random.default_rng(seed)
    section, image = random_section(rng, window, kind, carry, stages=10), texture(rng, *shape)
    image[:25, :30] //= 16  # too flat
    levels = pyramid.plan(shape[::-1], window, Search(scale_factor=1.7, step=step), 0.9)
    scanner, source = Scanner(section), pyramid.make_octaves(image, levels.octaves)
    hits = scanner.scan(source, levels, threads=2)
    places, crops = all_windows(image, levels, window)
    sums = judge(section, crops)
    passed = np.isfinite(sums)
    assert hits[["level", "y", "x"]].tolist() == list(map(tuple, places[passed].tolist()))
    assert (scanner.sums(hits) == sums[passed]).all()
    assert (cut_windows(source, levels.levels, hits, window) == crops[passed]).all()


@given(seeds, kinds, windows, st.booleans(), st.integers(1, 700))
def test_patches_are_judged_as_a_slow_cascade_judges_them(seed, kind, window, carry, count):
    rng = np.random.default_rng(seed)
    section = random_section(rng, window, kind, carry, stages=12)
    crops = texture(rng, count * window[1], window[0]).reshape(count, *window[::-1])
    assert (
        PatchClassifier(section)(pack(crops, section.shape).__getitem__, np.zeros(count), 2) == judge(section, crops)
    ).all()


def test_training_and_detection_compute_a_feature_to_the_same_bit():
    """With its threshold at the trainer's value for a window, a stump sends it right; one bit higher, left."""
    rng = np.random.default_rng(0)
    image, section = texture(rng, 40, 60), random_section(rng, stages=1, deep=False)
    levels = pyramid.plan((60, 40), section.window, Search(), 1.3, 1.3)
    places, crops = all_windows(image, levels, section.window)
    for node in range(len(section.trees.sizes)):
        features, chosen = section.trees.features.pick([node]), rng.integers(len(crops))
        value = FeatureExtractor(features, section.shape)(pack(crops, section.shape))[chosen]
        for threshold, goes_right in [(value, True), (np.nextafter(value, np.float32(9)), False)]:
            votes, sizes = np.float32([[-1, 1]]), np.int32([1])
            stump = type(section.trees)(
                features, threshold, np.zeros((1, 0), np.int32), np.int32([[0, 0]]), votes, sizes
            )
            scanner = Scanner(Section(section.window, contrast_floor=0).with_stage(stump, 0))
            hits = scanner.scan(pyramid.make_octaves(image, levels.octaves), levels)
            assert (tuple(places[chosen]) in hits[["level", "y", "x"]].tolist()) == goes_right


def test_no_hit_is_lost_when_every_window_passes():
    image, window = np.random.default_rng(0).integers(0, 256, (700, 900), np.uint8), (8, 8)
    levels = pyramid.plan((900, 700), window, Search(scale_factor=3, border=0), largest=1)
    hits = Scanner(Section(window)).scan(pyramid.make_octaves(image, 1), levels, threads=3)
    assert len(np.unique(hits)) == len(hits) == levels.windows > 150_000


@given(seeds, st.sampled_from([1.0, 1.5]), st.sampled_from([0, 0, 0.4, -2.0]), st.floats(0.3, 5), st.integers(3, 12))
def test_a_later_section_sees_its_view_of_each_frame(seed, view, tilt, zoom, cells):
    rng, section = np.random.default_rng(seed), Section((cells, 6), channels=True, view=view)
    image, shape = cv2.GaussianBlur(texture(rng, 200, 304), (0, 0), 4), section.shape
    centre, right = complex(*rng.uniform(-5, 205, 2)), zoom * np.exp(1j * tilt)
    views = views_of(np.array([[centre], [right], [1j * right]]), (2 * cells, 12), section, octave_table((304, 200), 3))
    [patch] = unpack(warp(pyramid.make_octaves(image, 3), views, shape), shape)
    down, across = np.mgrid[: shape.height, : shape.width]
    places = centre - (0.5 + 0.5j) + view * right * (across - (shape.width - 1) / 2 + 1j * (down - 6.5))
    expected = map_coordinates(image.astype(float), [places.imag, places.real], order=1, mode="nearest")
    assert np.abs(patch - expected).mean() < (0.4 if zoom * view < 2 else 2)


@given(seeds, st.integers(1, 100))
def test_deep_trees_on_channels_are_followed_to_the_right_leaves(seed, count):
    rng, section = np.random.default_rng(seed), Section((7, 5), channels=True)
    children = np.tile([[node + 1, node + 2] if node < 15 else [0, 0] for node in range(31)], (20, 1)).astype(np.int32)
    pool, shape = channel_pool((7, 5), len(children), rng), section.shape
    patches = pack(texture(rng, count * shape.height, shape.width).reshape(count, shape.height, -1), shape)
    values, votes = (
        FeatureExtractor(pool, shape)(patches),
        np.float32(rng.integers(-99, 99, children.shape) * (children == 0) / 64),
    )
    thresholds, sums = np.median(values, axis=0), np.zeros(count)
    for sample, root in np.ndindex(count, 20):
        node = 31 * root
        while ahead := children[node, side := int(values[sample, node] >= thresholds[node])]:
            node += ahead
        sums[sample] += votes[node, side]
    trees = Trees(pool, thresholds, children[:, :0], children, votes, np.full(20, 31, np.int32))
    assert (
        PatchClassifier(section.with_stage(trees, 0))(patches.__getitem__, np.zeros(count))
        == np.where(sums < 0, -np.inf, sums)
    ).all()


@given(st.integers(24, 900), st.integers(24, 900), st.integers(1, 6))
def test_the_parts_of_a_scan_are_the_whole(width, height, count):
    levels = pyramid.plan((width, height), (24, 24), Search())
    assert np.array_equal(np.vstack([levels.part(index, count).bands for index in range(count)]), levels.bands)
