"""`vj.Cascade` and `vj.load`: a model together with the means to save and load it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vj.cascade.model import Model
from vj.cascade.model_files import BUNDLED, DEFAULT_MODEL, read_model, write_model
from vj.cascade.sections import Role
from vj.files.paths import PathLike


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


def load(model: PathLike = DEFAULT_MODEL) -> Cascade:
    """A bundled model by its name, a `.vj` file, or an XML file of OpenCV's. Its stock files need no folder.

    >>> load("face-classic").window
    (24, 24)
    """
    return Cascade(**vars(read_model(model)), name=os.path.basename(model))
