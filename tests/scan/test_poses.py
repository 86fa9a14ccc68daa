import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from vj.cascade.sections import Section
from vj.features.feature_types import FeatureType
from vj.features.patches import unpack
from vj.features.warping import warp
from vj.scan.poses import poses_to_warps
from vj.scan.pyramid import make_octaves, octave_table

from helpers import texture

seeds = st.integers(0, 2**32)


@given(seeds, st.sampled_from([1.0, 1.5]), st.sampled_from([0, 0, 0.4, -2.0]), st.floats(0.3, 5), st.integers(3, 12))
def test_a_later_section_sees_its_patch_at_each_pose(seed, context, tilt, zoom, cells):
    rng = np.random.default_rng(seed)
    section = Section((cells, 6), FeatureType.CHANNELS, context=context)
    patch = section.patch_format
    image = cv2.GaussianBlur(texture(rng, 200, 304), (0, 0), 4)
    centre = complex(*rng.uniform(-5, 205, 2))
    right = zoom * np.exp(1j * tilt)
    pose = np.array([[centre], [right], [1j * right]])
    warps = poses_to_warps(pose, (2 * cells, 12), section, octave_table((304, 200), 3))
    [pixels] = unpack(warp(make_octaves(image, 3), warps, patch), patch)
    down, across = np.mgrid[: patch.height, : patch.width]
    places = centre - (0.5 + 0.5j) + context * right * (across - (patch.width - 1) / 2 + 1j * (down - 6.5))
    expected = map_coordinates(image.astype(float), [places.imag, places.real], order=1, mode="nearest")
    assert np.abs(pixels - expected).mean() < (0.4 if zoom * context < 2 else 2)
