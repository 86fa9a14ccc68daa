"""`vj.data.haarcascades`, in place of `cv2.data.haarcascades`: the stock cascades' folder, ending in a separator."""

import os

from vj.cascade.xml import stock_files
from vj.errors import Error

haarcascades: str


def __getattr__(name: str) -> str:
    if name != "haarcascades":
        raise AttributeError(f"module 'vj.data' has no attribute {name!r}")
    if (folder := stock_files.find_folder()) is None:
        raise Error(f"OpenCV's cascade files are not installed; {stock_files.ADVICE}")
    return os.path.join(folder, "")
