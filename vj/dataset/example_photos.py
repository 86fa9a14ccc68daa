"""Photos that come with scikit-image, and need no download."""

from importlib import resources
from pathlib import Path

import numpy as np

from vj.files.images.reading import to_grey

PHOTO_SIZE = 640, 480  # that false boxes are counted on

_EVERYDAY = "brick.png", "coffee.png", "grass.png", "gravel.png", "motorcycle_left.png", "page.png", "rocket.jpg"


def sample_photo(name: str) -> Path:
    return Path(str(resources.files("skimage") / "data" / name))


def everyday_photos() -> list[np.ndarray]:
    """Grey clutter and textures, without faces."""
    return [to_grey(sample_photo(name)) for name in _EVERYDAY]
