"""A table's column of labels: which one it is, and the classes in it."""

from collections.abc import Sequence

from vj.errors import Error, listed
from vj.files.paths import PathLike
from vj.labels.class_names import Spellings
from vj.tabular.number_spelling import is_missing, is_number

_LABEL_HEADINGS = "label", "class", "target", "outcome", "y"
_REMARK_HEADINGS = {"remark", "remarks", "note", "notes", "comment", "comments"}
_EXAMINED_CELLS = 1000  # of a column

Column = Sequence[str]


def _sample(column: Column) -> list[str]:
    """Cells with a value, from all along the column, because a table may be sorted by it."""
    step = max(len(column) // _EXAMINED_CELLS, 1)
    return [cell for cell in column[::step] if not is_missing(cell)] or [
        cell for cell in column if not is_missing(cell)
    ]


def is_text(column: Column) -> bool:
    """A few words among numbers are mistakes, and do not make a column one of text."""
    cells = _sample(column)
    return 2 * sum(not is_number(cell) for cell in cells) > len(cells)


def _has_few_values(column: Column) -> bool:
    cells = _sample(column)
    return len(set(Spellings().add(cells).values())) <= max(2, min(len(cells) / 4, 100))


def _may_name_classes(heading: str, column: Column) -> bool:
    """Whether a column of text is neither remarks, which most rows lack, nor a name for each row."""
    cells = [cell for cell in column if cell]
    is_remarks = heading.casefold() in _REMARK_HEADINGS or 2 * len(cells) <= len(column)
    return not is_remarks and len(set(cells)) <= max(2, 0.9 * len(cells))


def named_column(path: PathLike, header: list[str], wanted: str) -> int:
    names = [name.casefold() for name in header]
    if wanted.casefold() in names:
        return names.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise Error(f"{path}: there is no column {wanted!r}; give a heading, or a number from 1 to {len(header)}")


def likely_label_column(path: PathLike, header: list[str], columns: list[Column]) -> int:
    """One that is named like a label; else the only text that looks like classes; else the last or first numbers."""
    names = [name.casefold() for name in header]
    for name in _LABEL_HEADINGS:
        if name in names and not (name == "y" and "x" in names):  # beside x, y is a coordinate
            return names.index(name)
    texts = [index for index, column in enumerate(columns) if is_text(column)]
    candidates = [index for index in texts if _may_name_classes(header[index], columns[index])]
    if len(candidates) > 1:
        varied = [index for index in candidates if len(set(columns[index])) > 1]
        candidates = varied or candidates
    if len(candidates) > 1:
        raise Error(
            f"{path}: any of {listed([header[at] for at in candidates])} may be the label; name it with --label"
        )
    numbers = [index for index in range(len(header)) if index not in texts]
    if likely := candidates or [index for index in numbers[-1:] + numbers[:1] if _has_few_values(columns[index])]:
        return likely[0]
    raise Error(f"{path}: neither the last column nor the first looks like classes; name the label's with --label")


def one_spelling_each(labels: list[str]) -> tuple[list[str], list[str]]:
    """The labels with each class in its usual spelling, and a note if any had another."""
    labels = [" ".join(label.split()) for label in labels]
    spellings = Spellings().add(labels)
    changes = [f"{label!r} as {usual!r}" for label, usual in spellings.items() if label != usual]
    notes = [f"Labels that differ only in letter case or encoding are one class: {listed(changes)}."] if changes else []
    return [spellings[label] for label in labels], notes
