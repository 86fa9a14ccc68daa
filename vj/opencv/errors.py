"""The error of OpenCV's class and functions, which programs catch under either library's name."""

import functools
from collections.abc import Callable

import cv2

from vj.errors import Error


class OpenCVError(Error, cv2.error):
    """Both a `vj.Error` and a `cv2.error`, with the attributes of the second."""

    def __init__(self, message: str = "", function: str = "") -> None:
        super().__init__(message)
        self.code = cv2.Error.StsAssert
        self.msg = self.err = str(self)
        self.func = function
        self.file = ""
        self.line = 0


def fails_as_opencv[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make the function's errors an `OpenCVError`."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except Error as error:
            raise OpenCVError(str(error), function.__name__) from None

    return call
