import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from vj.cascade.sections import FernSection, TreeSection, no_ferns
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.feature_types import FeatureType
from vj.features.patches import unpack
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.trees.patch_classifier import PatchClassifier
from vj.scan.windows import windows_at_poses

from helpers import texture

SHAPES = (200, 304), (100, 152), (100, 152)

seeds = st.integers(0, 2**32)


@given(seeds, st.sampled_from([1.0, 1.5]), st.sampled_from([0, 0, 0.4, -2.0]), st.floats(0.3, 5), st.integers(3, 12))
def test_a_later_section_sees_its_patch_at_each_pose(seed, context, tilt, zoom, cells):
    rng = np.random.default_rng(seed)
    section = TreeSection((cells, 6), FeatureType.CHANNELS, context=context)
    patch = section.patch_format
    image = cv2.GaussianBlur(texture(rng, 200, 304), (0, 0), 4)
    centre = complex(*rng.uniform(-5, 205, 2))
    right = zoom * np.exp(1j * tilt)
    pose = np.array([[centre], [right], [1j * right]])
    octaves = LumaChroma(image).to_octaves(3)
    [pixels] = unpack(PatchClassifier(section, (2 * cells, 12)).cut(octaves, windows_at_poses(pose)), patch)
    down, across = np.mgrid[: patch.height, : patch.width]
    places = centre - (0.5 + 0.5j) + context * right * (across - (patch.width - 1) / 2 + 1j * (down - 6.5))
    expected = map_coordinates(image.astype(float), [places.imag, places.real], order=1, mode="nearest")
    assert np.abs(pixels - expected).mean() < (0.4 if zoom * context < 2 else 2)


@given(seeds, st.sampled_from([0, 0.4, -2.0]), st.floats(0.3, 5))
def test_a_patch_of_cells_has_the_colour_that_lies_under_each_cell(seed, tilt, zoom):
    rng = np.random.default_rng(seed)
    section = FernSection((9, 6), (9, 6), no_ferns(4), 1.0)
    grey, *chroma = (np.array([cv2.GaussianBlur(texture(rng, *shape), (0, 0), 4) for _ in "ab"]) for shape in SHAPES)
    stack = LumaChroma(grey, tuple(chroma))
    centre = complex(*rng.uniform(-5, 205, 2))
    right = zoom * np.exp(1j * tilt)
    pose = np.array([[centre], [right], [1j * right]])
    [patch] = FernClassifier(section, (18, 12)).cut(stack.to_octaves(3), windows_at_poses(pose, pictures=1))
    down, across = np.mgrid[:6, :9]
    places = centre / 2 - (0.5 + 0.5j) + right * (across - 4 + 1j * (down - 2.5))
    for part, plane in zip(section.patch_format.parts[1:], stack.chroma, strict=True):
        expected = map_coordinates(plane[1].astype(float), [places.imag, places.real], order=1, mode="nearest")
        assert np.abs(patch[part.start :][:54] - expected.ravel()).mean() < (0.4 if zoom < 2 else zoom)  # octaves blur
