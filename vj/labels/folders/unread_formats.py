"""Label files that vj cannot read. They must not be overlooked, or their photos would be learned as crops."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from vj.errors import Error
from vj.files.text import read_start, read_text
from vj.labels.annotations import name_key
from vj.labels.formats.lists.opencv import IMAGE_ENDING

TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".dat", ".lst", ".list", ".idl", ""}
TEXT_SUFFIXES |= {".yaml", ".yml", ".odgt", ".manifest", ".pts", ".ann", ".label", ".labels", ".info", ".gt"}
BINARY_FORMATS = {".tfrecord": "TFRecord", ".record": "TFRecord", ".mat": "MATLAB", ".parquet": "Parquet"}
BINARY_FORMATS |= {".xlsx": "Excel", ".xls": "Excel", ".ods": "OpenDocument"}
MOVE_IT = ", or move the file away if it is not needed"  # ends a piece of advice

_NUMBER = r"-?\d+(?:\.\d+)?"
_SIGNATURES = {  # patterns that the start of such a file has, all of them
    "Label Studio's JSON": [r"\A\s*[\[{]", r'"result"\s*:\s*\[|"rectanglelabels"'],
    "Label Studio's CSV": ['""rectanglelabels""'],
    "VIA's": [r"shape_attributes|_via_settings"],
    "FiftyOne's JSON": [r'"bounding_box"\s*:', r'"(labels|detections)"\s*:'],
    "Create ML's JSON": [r"\A\s*\[", r'"annotations"\s*:', r'"coordinates"\s*:'],
    "Supervisely's JSON": [r'"classTitle"\s*:'],
    "Datumaro's JSON": [r'"items"\s*:', r'"label_id"\s*:'],
    "Open Images' CSV": [r"\AImageID,.*LabelName"],
    "DOTA's": [rf"(?m)^(?:{_NUMBER} +){{8}}[^\W\d]\S* +\d *$"],
    "KITTI's": [rf"(?m)^[^\W\d]\S*(?: +{_NUMBER}){{14,15}} *$"],
}
_BOX_KEY = re.compile(
    r"""(?i)["<]\w{0,20}(box|rect|polygon|points|x_?min|x1|coordinates|region)\w{0,20}("\s*:|[\s>])"""
)
_SIZE = "(?i:(?:image_?|img_?)?(?:width|height)|(?:file_?)?size|bytes)"  # the name of a number that is no place
_LONGEST_NAME = 255
_EXAMINED_BYTES = 1 << 16


def format_name(path: Path) -> str:
    """That of a well-known format which vj does not read, if the file has one."""
    if (start := read_start(path)) is None:
        return f"{name}'s" if (name := BINARY_FORMATS.get(path.suffix.lower())) else ""
    return next((name for name, marks in _SIGNATURES.items() if all(re.search(mark, start) for mark in marks)), "")


def refusal(path: Path, advice: str = "") -> Error:
    if name := format_name(path):
        what = f"vj does not read labels in {name} format"
    elif (start := read_start(path)) is None:
        return Error(f"{path}: this is not text; save it as UTF-8{advice}")
    elif not start.strip():
        return Error(f"{path}: the file is empty; export the labels again{advice}")
    else:
        what = "it seems to label the images, but in no format that vj reads"
    return Error(f"{path}: {what}; export them as COCO, VOC, YOLO or CSV{advice}")


def _start_of(path: Path) -> str:
    """Also of text that cannot be read for its zero bytes, such as UTF-16 without its mark."""
    if (start := read_start(path)) is not None:
        return start
    with open(path, "rb") as file:
        return file.read(_EXAMINED_BYTES).replace(b"\0", b"").decode(errors="replace") if path.suffix else ""


def _names_in(text: str, shortest: int) -> Iterator[str]:
    """All that may be an image's name. A name may hold spaces, so each word may be its first."""
    for match in re.finditer(rf"{IMAGE_ENDING}(?![^\W\d_])", text):
        before = text[max(match.start() - _LONGEST_NAME, 0) : match.end()]
        name = re.split(r"""[\n\t"/\\<>=,;:|]""", before)[-1]
        yield from (name[word.start() :] for word in re.finditer(r"(?<![^\s'(\[])\S", name))
    yield from re.findall(rf'(?m)(?:^|["/])([^\s",;/]{{{shortest},80}})(?=[\s",;])', text)  # without their endings


def named_images(path: Path, images: Mapping[str, object]) -> Iterator[str]:
    """The keys of the `images` that a text file is named for or mentions."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return
    if name_key(path.stem) in images:
        yield name_key(path.stem)
        return
    text = _start_of(path)
    if re.search(f'{IMAGE_ENDING}|"(annotations|categories|licenses)"', text):  # else it is not worth reading on
        with contextlib.suppress(Error):
            text = read_text(path)
    shortest = 1 if format_name(path) else 4  # in any other file, a short word may be a name by chance
    yield from (key for key in map(name_key, _names_in(text, shortest)) if key in images)


def is_called_labels(path: Path) -> bool:
    """Whether its name alone makes it a label file, though it names no image: it may hold only ids, or be empty."""
    if path.suffix.lower() in (".json", ".xml") and "annotation" in path.stem.lower():
        return True
    is_empty = path.suffix.lower() in (".csv", ".json", ".xml") and not path.stat().st_size
    return is_empty and bool(re.search("(?i)label|annotation|boxes", path.stem))


def _most_numbers(lines: Iterable[str]) -> int:
    """In any one line, but for those that are part of a name."""
    rests = (re.sub(rf"^.{{0,{_LONGEST_NAME}}}?{IMAGE_ENDING}", "", line) for line in lines)
    return max((len(re.findall(rf"(?<![\w./\\:-]){_NUMBER}(?![\w./\\:-])", rest)) for rest in rests), default=0)


def _numbers_for_each_image(text: str) -> float:
    """In JSON, XML or YAML, but for sizes and for those that are part of a name."""
    text, names = re.subn(rf"\w{{0,{_LONGEST_NAME}}}{IMAGE_ENDING}", "", text)
    text = re.sub(rf"""\b{_SIZE}["'\s]*[:=>]["'\s]*\d+""", "", text)
    return len(re.findall(rf"(?<![\w./\\-]){_NUMBER}(?![\w./\\-])", text)) / max(names, 1)


def holds_results(path: Path) -> bool:
    """Whether it is a list of detections as COCO's evaluation takes them, which many trainers save."""
    first = re.match(r"\s*\[\s*\{[^{}]*", _start_of(path))
    return first is not None and all(f'"{key}"' in first[0] for key in ("image_id", "bbox", "score"))


def may_hold_labels(path: Path, beside_labels: bool) -> bool:
    """Whether a text file that names images may say where something is in them, unlike a list or a table of tags.

    Beside labels that vj reads, it must look as if it held boxes.
    """
    start = _start_of(path)
    if start.lstrip().startswith(("<", "{", "[")) or path.suffix.lower() in (".json", ".xml", ".yaml", ".yml"):
        return bool(_BOX_KEY.search(start)) or (not beside_labels and _numbers_for_each_image(start) >= 2)
    numbers = _most_numbers(start.splitlines())
    sizes = len(re.findall(rf"\b{_SIZE}\b", start.partition("\n")[0]))
    return numbers >= 4 if beside_labels else numbers - sizes >= 2
