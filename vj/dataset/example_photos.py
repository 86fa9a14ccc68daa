"""Photos that come with scikit-image, and need no download."""

from pathlib import Path

lazy from skimage.data import legacy_data_dir

from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma

PHOTO_SIZE = 640, 480  # that false boxes are counted on

_EVERYDAY = "brick.png", "coffee.png", "grass.png", "gravel.png", "motorcycle_left.png", "page.png", "rocket.jpg"


def sample_photo(name: str) -> Path:
    return Path(legacy_data_dir, name)


def everyday_photos() -> list[LumaChroma]:
    """Clutter and textures, without faces."""
    return [to_luma_chroma(sample_photo(name)) for name in _EVERYDAY]
