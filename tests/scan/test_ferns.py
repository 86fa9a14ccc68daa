from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_ferns import channels_of, colour_texture, final_sums, patch_channels, random_fern_section, stage_sums

from vj.cascade.model import HeadStart, Search
from vj.cascade.sections import Role
from vj.features.colour.luma_chroma import to_luma_chroma
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.ferns.fern_scanner import FernScanner
from vj.scan.pyramid import plan_pyramid
from vj.scan.windows import windows_at_boxes, windows_at_poses

seeds = st.integers(0, 2**32)
windows = st.tuples(st.integers(5, 21), st.integers(5, 14))
depths = st.integers(1, 8)


@given(seeds, windows, depths, st.booleans(), st.integers(1, 140), st.booleans())
def test_patches_get_the_sums_that_plain_ferns_give(seed, window, depth, cumulative, count, harsh):
    rng = np.random.default_rng(seed)
    section = random_fern_section(rng, window, depth, cumulative)
    pixels = rng.choice(np.uint8([0, 255]), (90, 90, 3)) if harsh else colour_texture(rng, 90, 90)
    octaves = to_luma_chroma(pixels).to_octaves(1)
    poses = np.array([rng.integers(90, size=count) + 1j * rng.integers(90, size=count), [1] * count, [1j] * count])
    classifier = FernClassifier(section, section.scanned_box)
    regressor = FernClassifier(replace(section, role=Role.BOX_REGRESSOR), section.scanned_box)
    windows = windows_at_poses(poses)
    patches = classifier.cut(octaves, windows)
    channels = np.array([patch_channels(patch, section) for patch in patches])
    assert (regressor.stage_sums(patches, 2) == stage_sums(section, channels)).all()
    assert (classifier.classify(patches, np.zeros(count), 2) == final_sums(section, channels)).all()
    classifier.run(octaves, windows, 2)
    assert (windows["sum"] == final_sums(section, channels)).all()


@settings(max_examples=20)
@given(seeds, windows, depths, st.sampled_from([(20, 900), (330, 30), (62, 58), (270, 340)]), st.booleans())
def test_the_scan_passes_the_windows_that_plain_ferns_pass(seed, window, depth, shape, in_colour):
    """At the image's own size, where a level's pixels are the image's. The largest shapes take several tiles."""
    rng = np.random.default_rng(seed)
    window = window[0] // 2 * 2 + 2, window[1] // 2 * 2 + 2
    section = random_fern_section(rng, window, depth)
    picture = to_luma_chroma(colour_texture(rng, *shape), with_colour=in_colour)
    scanner = FernScanner(section)
    pyramid = plan_pyramid(picture.size, section.scanned_box, Search(border=0), 1, 1, scanner.band_rows)
    candidates = scanner.scan(picture.to_octaves(1), pyramid, threads=2)

    margins = (np.subtract(window, section.object_size) // 2).astype(int)[::-1, None].repeat(2, axis=1)
    chroma = [np.pad(plane, margins, "edge") for plane in picture.with_chroma().chroma]
    channels = channels_of(np.pad(picture.grey, 2 * margins + 1, "edge"), chroma, section.normalisation)
    grid = np.lib.stride_tricks.sliding_window_view(channels.astype(np.int16), window[::-1], (1, 2))
    sums = np.array([final_sums(section, row) for row in grid.transpose(1, 2, 0, 3, 4)])
    assert candidates[["y", "x"]].tolist() == list(map(tuple, (2 * np.argwhere(sums > -np.inf)).tolist()))
    assert (scanner.sums(candidates) == sums[sums > -np.inf]).all()


def test_a_scanned_window_has_the_sum_of_its_own_patch_on_every_level():
    """Training sees patches. A tile's pixels may be rounded differently, which changes a few answers."""
    rng = np.random.default_rng(0)
    section = random_fern_section(rng, stages=1)
    picture = to_luma_chroma(colour_texture(rng, 150, 170))
    scanner, classifier = FernScanner(section), FernClassifier(section, section.scanned_box)
    pyramid = plan_pyramid(picture.size, section.scanned_box, Search(first_scale=1.5))
    octaves = picture.to_octaves(pyramid.octaves)
    candidates = scanner.scan(octaves, pyramid)
    boxes = pyramid.boxes(candidates, section.scanned_box)
    patches = classifier.cut(octaves, windows_at_boxes(boxes, np.zeros(len(boxes)), section.scanned_box))
    same = classifier.classify(patches, np.zeros(len(patches))) == scanner.sums(candidates)
    assert len(set(candidates["level"])) > 10
    assert same.mean() > 0.98


def test_a_head_start_grows_with_the_size_and_is_added_to_each_windows_sum():
    rng = np.random.default_rng(0)
    section = replace(random_fern_section(rng), stage_thresholds=np.full(4, -100, np.float32))
    picture = to_luma_chroma(colour_texture(rng, 150, 170))
    scanner = FernScanner(section)

    def scan(head_start, is_grey=False):
        search = Search(scale_factor=2)
        pyramid = plan_pyramid(picture.size, section.scanned_box, search, 1, 8, head_start=head_start, is_grey=is_grey)
        return scanner.scan(picture.to_octaves(pyramid.octaves), pyramid)

    plain = scan(HeadStart())
    head_start = HeadStart(smallest=-1, large=0.5, large_size=4, grey=2)
    by_level = np.array([-1, -0.25, 0.5, 0.5])[plain["level"]]
    assert (scanner.sums(scan(head_start)) == scanner.sums(plain) + by_level).all()
    assert (scanner.sums(scan(head_start, is_grey=True)) == scanner.sums(plain) + by_level + 2).all()


@given(st.integers(0, 2**32), st.integers(1, 5), st.sampled_from([1, 5, 70]))
def test_a_class_scorer_gives_each_window_its_best_class_or_rejects_it(seed, classes, count):
    rng = np.random.default_rng(seed)
    section = random_fern_section(rng, cumulative=False, stages=classes)
    thresholds = rng.normal(0.5, 1, classes).astype(np.float32)
    section = replace(section, role=Role.CLASS_SCORER, stage_thresholds=thresholds)
    octaves = to_luma_chroma(colour_texture(rng, 90, 90)).to_octaves(3)
    windows = windows_at_boxes(rng.uniform(10, 40, (count, 4)), np.zeros(count), section.scanned_box)
    scorer = FernClassifier(section, section.scanned_box)
    sums = stage_sums(section, np.array([patch_channels(patch, section) for patch in scorer.cut(octaves, windows)]))
    scorer.run(octaves, windows)
    best = sums.argmax(axis=0)
    assert windows["class_index"].tolist() == best.tolist()
    assert windows["sum"].tolist() == np.where(sums.max(axis=0) >= thresholds[best], sums.max(axis=0), -np.inf).tolist()
