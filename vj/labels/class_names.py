"""The classes of annotations: one spelling for each, their order, and choosing among them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from vj.errors import Error, listed
from vj.labels.annotations import Annotation, class_key

ClassChoice = str | Sequence[str] | None  # None stands for all

_LIKE_A_FORMULA = re.compile(r"['\s]*[-=+@]")  # also after apostrophes, so that adding one can be undone


def to_cell(name: str) -> str:
    """For a table, with an apostrophe before what a spreadsheet would take for a formula.

    >>> to_cell("+ve"), from_cell(to_cell("+ve"))
    ("'+ve", '+ve')
    """
    return f"'{name}" if _LIKE_A_FORMULA.match(name) else name


def from_cell(cell: str) -> str:
    return cell.removeprefix("'") if _LIKE_A_FORMULA.match(cell) else cell


def chosen_names(choice: ClassChoice) -> list[str]:
    if choice is None:
        return []
    names = list(map(str, choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]))
    if not names or not all(map(class_key, names)):
        raise Error(f"class_name must be a class's name or a list of them, not {choice!r}")
    return names


def check_classes(wanted: Iterable[str], present: Iterable[str], source: object) -> None:
    names = sorted({class_key(name): name for name in present if class_key(name)}.values())
    keys = set(map(class_key, names))
    for name in wanted:
        if class_key(name) not in keys:
            others = f"only {listed(names)}" if names else "nor any other: its objects have no classes, so drop --class"
            raise Error(f"{source}: there is no class {name!r}, {others}")


def with_boxes_of(annotations: list[Annotation], wanted: Sequence[str]) -> list[Annotation]:
    """Other classes' objects become background. Annotations without a class belong to any."""
    if not wanted:
        return annotations
    keys = {"", *map(class_key, wanted)}
    return [item if class_key(item.label) in keys else item._replace(box=None) for item in annotations]


class Spellings:
    """One for each class: the commonest in the first source that has it."""

    def __init__(self) -> None:
        self._by_key: dict[str, str] = {}

    def add(self, labels: Iterable[str]) -> dict[str, str]:
        """The spelling for each of a source's labels."""
        return {
            label: self._by_key.setdefault(class_key(label), unicodedata.normalize("NFC", label.strip()))
            for label, _ in Counter(labels).most_common()
        }


def classes_in_order(objects: Iterable[Annotation]) -> tuple[str, ...]:
    """Those that the labels list come first, in that order. The others are sorted."""
    places: dict[str, float] = {}
    for item in objects:
        if item.label and places.get(item.label, math.inf) == math.inf:
            places[item.label] = math.inf if item.class_index is None else item.class_index
    return tuple(sorted(places, key=lambda name: (places[name], name)))
