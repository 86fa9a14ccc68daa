"""Viola–Jones cascades: train them, and detect faces and other objects with them.

>>> import vj
>>> from skimage.data import astronaut
>>> for x, y, width, height in vj.detect(astronaut(), color="rgb"):
...     print(80 < width < 130)
True
"""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the public names. Each is imported on first use, so `vj --help` needs no Numba, and
# detecting needs nothing of training.
__getattr__, __dir__, _public_names = lazy_loader.attach_stub(__name__, __file__)

# `import *` must work without the extra that `AdaBoost` needs, and must not hide the user's own `data`.
__all__ = [name for name in _public_names if name not in ("AdaBoost", "data", "reference")]
