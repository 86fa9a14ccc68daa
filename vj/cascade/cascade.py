"""`vj.Cascade` and `vj.load`: a model together with the means to save and load it."""

import copy
import functools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from vj.cascade.model import Model
from vj.cascade.model_files import BUNDLED, DEFAULT_MODEL, LARGEST_FILE, decode_model, locate_model, write_model
from vj.cascade.sections import Role
from vj.files.paths import PathLike, read_bytes

FILES_KEPT = 32
_CLOCK_TICK = 3  # seconds: more than any file system takes to give a second change another time


@dataclass(frozen=True, eq=False, repr=False)
class Cascade(Model):
    """A detector's model, from `vj.train` or `vj.load`.

    `recipe` and `figures` record how it was trained, and how it did on the validation set.
    """

    name: str = "cascade"  # in reports and label files: that of the file that it was loaded from

    @property
    def class_names(self) -> tuple[str, ...]:
        """A model whose labels named no class has one that is named after its file. The bundled ones find faces."""
        return self.classes or ("face" if self.name in BUNDLED else os.path.splitext(self.name)[0],)

    def by_stage(self) -> Iterator[Cascade]:
        """The cascade as far as its first stage, its second, and so on. Box regression does not count as a stage."""
        for index, section in enumerate(self.sections):
            if section.role == Role.CLASSIFIER:
                for count in range(1, len(section.stage_sizes) + 1):
                    yield replace(
                        self, sections=(*self.sections[:index], section.first_stages(count)), landmarks=None, classes=()
                    )
            elif section.role == Role.CLASS_SCORER:
                yield replace(self, landmarks=None)

    def save(self, path: PathLike) -> None:
        """Write the model as `.vj`, or as `.xml` for OpenCV. It replaces only a model, and only when complete."""
        write_model(self, path)

    def _repr_html_(self) -> str:
        from vj.reports.model_page import cascade_for_notebook  # the one import from a higher layer

        return cascade_for_notebook(self)

    def __repr__(self) -> str:
        width, height = self.window
        size = f"{self.stage_count} stages, {self.weak_classifier_count} weak classifiers"
        return f"<Cascade: {width}x{height} window, {size}>"


@functools.lru_cache(FILES_KEPT)
def _with_content(content: bytes, name: str) -> Cascade:
    return Cascade(**vars(decode_model(content, name)), name=os.path.basename(name))


@functools.lru_cache(FILES_KEPT)
def _in_state(path: str, name: str, state: tuple[int, ...]) -> Cascade:
    return _with_content(read_bytes(path, LARGEST_FILE), name)


def _as_read(model: PathLike) -> Cascade:
    """The same object for as long as the file is unchanged. Only copies of it are handed out.

    A file's size and times show a change only once they lie in the past. Until then its content is compared.
    """
    path = os.fspath(locate_model(model))
    name = os.fspath(model)
    try:
        status = os.stat(path)
    except OSError, ValueError:
        status = None
    if status and max(status.st_mtime, status.st_ctime) < time.time() - _CLOCK_TICK:
        return _in_state(
            path, name, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )
    return _with_content(read_bytes(path, LARGEST_FILE), name)


_shared_copy = functools.lru_cache(FILES_KEPT)(copy.deepcopy)


def load_shared(model: PathLike) -> Cascade:
    """Like `load`, but one object for all detectors of an unchanged file, so that its scan is prepared only once."""
    return cast(Cascade, _shared_copy(_as_read(model)))


def load(model: PathLike = DEFAULT_MODEL) -> Cascade:
    """A bundled model by its name, a `.vj` file, or a cascade file of OpenCV's. Its stock files need no folder.

    A file that was loaded before, and has not changed, is not parsed again.

    >>> load("face-classic").window
    (24, 24)
    """
    return copy.deepcopy(_as_read(model))
