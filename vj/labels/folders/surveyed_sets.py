"""Reading the label files that the survey of a folder has found."""

import os

from vj.errors import Error
from vj.labels.export_splits import SplitNames
from vj.labels.folders.survey import Survey
from vj.labels.folders.unread_formats import MOVE_IT
from vj.labels.format_detection import CSV, JSON_LINES, YOLO
from vj.labels.formats import ultralytics
from vj.labels.label_sets import Finding, LabelSet, image_key, read_sets

PLAIN_TABLE = "boxes.csv"  # as the manual calls the list of detections that a user then corrects


def follow_data_sets(found: Survey, splits: SplitNames, findings: list[Finding]) -> list[LabelSet]:
    """What a folder's YAML files name. `found` keeps only the other YOLO files that belong with those."""
    sets = []
    for path, settings in found.data_sets.items():
        try:
            annotations, its_findings = ultralytics.read_data_set(path, settings)
        except Error as error:
            if not found.labels:
                raise
            findings.append(("Not followed", str(error)))
            continue
        sets.append(LabelSet.of(YOLO, path, annotations))
        findings += its_findings
    if sets:
        followed = {image_key(file) for labels in sets for file in {item.file for item in labels.annotations}}
        folders = set(map(os.path.dirname, followed))
        for path in found.labels.pop(YOLO, []):
            if image_key(path.parent) not in folders and splits.of_folder(path.parent) != "test":
                findings.append((f"Left out, because {sets[0].source.name} does not name their images", str(path)))
            elif image_key(path) not in followed:
                found.labels[YOLO].append(path)
    return sets


def read_other_sets(found: Survey, findings: list[Finding], has_others: bool = False) -> list[LabelSet]:
    """Detections count only where there is nothing else, and then not those of any table."""
    files = found.labels
    if files or has_others:
        heading = "Passed over, because boxes with scores are detections"
        findings += [(heading, str(path)) for paths in found.detections.values() for path in paths]
    else:
        files = found.detections
        for path in [*files.get(CSV, []), *files.get(JSON_LINES, [])]:
            if path.name != PLAIN_TABLE:
                raise Error(f"{path}: its boxes have scores, as detections do; name it to use it as labels{MOVE_IT}")
    return [labels for label_format, paths in files.items() for labels in read_sets(label_format, paths)]
