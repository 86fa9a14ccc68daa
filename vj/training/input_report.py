"""What training says of its input before it starts: the files, the classes and splits, and the faults."""

import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from vj.dataset.findings import Findings
from vj.dataset.sources import SourceContent
from vj.errors import listed, printable
from vj.files.output_seals import add_seal, is_sealed
from vj.labels.export_splits import SPLITS
from vj.labels.labelled_images import Labels
from vj.runtime.atomic_writes import replacing
from vj.runtime.progress import Progress

_LISTED = 8  # sources, or files of one source
_CONVENTIONS = {"VOC": "VOC's corners are read as edges, counted from 0: the width is xmax - xmin."}


class InputReport(NamedTuple):
    """What `vj.train(..., check=True)` returns. Printed, it says what was read."""

    objects: dict[str, dict[str, int]]  # of the positives, by class and then by split; "" stands for none
    faults: dict[str, list[str]]  # the files or boxes under each heading, all of them
    lines: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.lines, *(f"{heading}: {len(names):,}" for heading, names in self.faults.items())])


class _Tally:
    """The images and objects of labelled sources, by split. An image that two sources give counts in both."""

    def __init__(self, sources: list[Labels]) -> None:
        self.images: Counter[str] = Counter()
        self.ignored: Counter[str] = Counter()
        self.objects: dict[str, Counter[str]] = defaultdict(Counter)
        self.images_with: dict[str, Counter[str]] = defaultdict(Counter)
        self.objects |= {name: Counter() for labels in sources for name in labels.classes}
        for image in (image for labels in sources for image in labels.images):
            self.images[image.split] += 1
            self.ignored[image.split] += int(image.ignored.sum())
            names = Counter(name for name, ignored in zip(image.classes, image.ignored, strict=True) if not ignored)
            for name, count in names.items():
                self.objects[name][image.split] += count
                self.images_with[name][image.split] += 1

    def table(self) -> list[str]:
        splits = [split for split in (*SPLITS, "") if self.images[split]]
        rows = [["", *(split or ("all" if len(splits) == 1 else "no split") for split in splits)]]
        rows.append(["images", *(f"{self.images[split]:,}" for split in splits)])
        for name, counts in self.objects.items():
            cells = (f"{counts[split]:,} in {self.images_with[name][split]:,}" for split in splits)
            rows.append([f"class {name}" if name else "objects", *cells])
        if self.ignored.total():
            rows.append(["ignored boxes", *(f"{self.ignored[split]:,}" for split in splits)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return [
            f"  {name:{first}}" + "".join(map(lambda cell, width: f"   {cell:>{width}}", cells, widths, strict=True))
            for name, *cells in rows
        ]


def object_counts(sources: list[SourceContent]) -> dict[str, dict[str, int]]:
    objects = _Tally([source.labels for source in sources if source.labels]).objects
    if crops := [record.split for source in sources if not source.labels for record in source.records]:
        objects[""].update(crops)
    return {name: dict(counts) for name, counts in objects.items()}


def _files(labels: Labels) -> str:
    """Files that share a folder and an ending are counted, if they are many."""
    groups = defaultdict(list)
    here = Path.cwd()
    for path in labels.files:
        path = path.relative_to(here) if path.is_relative_to(here) else path
        groups[os.path.dirname(path) or ".", path.suffix].append(str(path))
    names = []
    for (folder, suffix), paths in groups.items():
        names += paths if len(paths) <= _LISTED // 2 else [f"{len(paths):,} {suffix} files in {folder}"]
    return listed(names)


def describe_sources(sources: list[SourceContent], role: str) -> list[str]:
    """A line for each source, and a table of the objects of each class, in so many images, for each split."""
    lines = []
    single = [own for own in sources if not own.labels and [record.name for record in own.records] == [own.name]]
    if len(single) > 1:  # as from a wildcard, or a list of arrays
        lines.append(f"{role}: single images without labels ({len(single):,})")
        names = {own.name for own in single}
        sources = [own for own in sources if own.name not in names]
    for name, records, labels in sources[:_LISTED]:
        content = (
            f"{labels.format} labels in {_files(labels)}" if labels else f"images without labels ({len(records):,})"
        )
        lines.append(f"{role} from {name}: {content}")
    if rest := sources[_LISTED:]:
        lines.append(f"{role} from {len(rest):,} more sources: {sum(len(own.records) for own in rest):,} images")
    if not (labelled := [source.labels for source in sources if source.labels]):
        return lines
    tally = _Tally(labelled)
    lines += tally.table()
    others: Counter[str] = Counter()
    for each in labelled:
        others.update({name: count for name, count in each.all_classes.items() if name not in each.classes})
    if others:
        lines.append(f"  Not chosen, and so background: {', '.join(f'{name} ({n:,})' for name, n in others.items())}")
    return lines + [f"  {text}" for name, text in _CONVENTIONS.items() if any(name in own.format for own in labelled)]


def report_findings(findings: Findings, fault_list: Path | None, progress: Progress) -> None:
    """Print the first of each kind, and save them all. An earlier run's list goes if there is nothing to list."""
    lines = findings.lines(whole=True)
    progress.say(*findings.lines())
    if fault_list is None:
        if lines != findings.lines():
            progress.say("With --output, the full list is saved beside the model.")
    elif lines:
        with replacing(fault_list) as draft:
            draft.write_text("".join(f"{printable(line)}\n" for line in lines), encoding="utf-8")
            add_seal(draft)
        progress.say(f"The full list is in {fault_list}.")
    elif is_sealed(fault_list):
        fault_list.unlink()
