"""Photos that come with scikit-image, and need no download."""

from pathlib import Path

lazy from skimage.data import legacy_data_dir

PHOTO_SIZE = 640, 480  # that false boxes are counted on

_EVERYDAY = "brick.png", "coffee.png", "grass.png", "gravel.png", "motorcycle_left.png", "page.png", "rocket.jpg"


def sample_photo(name: str) -> Path:
    return Path(legacy_data_dir, name)


def everyday_photos() -> list[Path]:
    """Clutter and textures, without faces."""
    return [sample_photo(name) for name in _EVERYDAY]
