"""What every source of video gives."""

from typing import NamedTuple

import numpy as np

from vj.errors import Error

USUAL_RATE = 30.0  # frames a second, for a source that does not say


class Frame(NamedTuple):
    number: int  # from 0
    time: float  # seconds from the start
    duration: float  # seconds
    pixels: np.ndarray  # BGR, upright
    pixel_aspect: float = 1.0  # how many times as wide as high each pixel is shown


class SourceFailed(Error):
    """A file is damaged, or a camera or stream has stopped. The frames that it did give are good, and worth keeping."""
