"""The commands and their options. This imports nothing heavy, so that help is instant."""

import argparse
import functools
import glob
import os
import re
from collections.abc import Callable
from typing import Any, NoReturn

from vj import __version__
from vj.errors import printable, without_secrets
from vj.runtime.compiling.targets import BASELINES


class _Once(argparse.Action):
    """Stores a value, and refuses a second one, which argparse would put in the first one's place without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if option_string and getattr(namespace, self.dest) not in (None, values):
            parser.error(f"{option_string} is given twice, and takes one value")
        setattr(namespace, self.dest, values)


def _adder(parser: Any) -> Callable[..., object]:
    """The parser's or group's `add_argument`, with `_Once`. So options have their defaults in the commands."""
    return functools.partial(parser.add_argument, action=_Once)


def _expanded(names: list[str]) -> list[str]:
    """With the wildcards filled in, which the shells of Windows leave to the program. Brackets are no wildcards."""
    expanded = []
    for name in names:
        is_pattern = ("*" in name or "?" in name) and not os.path.lexists(name)
        expanded += sorted(glob.glob(name.replace("[", "[[]"))) or [name] if is_pattern else [name]
    return expanded


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if re.match(r"unrecognized arguments:.* --hide\b", message):
            message = "there is no --hide; list the boxes with --format csv, check them, and cover them with `vj hide`"
        self.exit(2, f"{self.prog}: {printable(without_secrets(message))} (see {self.prog} --help)\n")


def _size(text: str) -> int | tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*(?:[xX×,]\s*(\d+)\s*)?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size in pixels, such as 24 or 40x16")
    return (int(match[1]), int(match[2])) if match[2] else int(match[1])


def _angles(text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of degrees, such as -40,40") from None


def _add_threads(parser: argparse.ArgumentParser) -> None:
    _adder(parser)("--threads", type=int, metavar="N", help="default: all cores; the result is the same")


def _add_overwrite(parser: argparse.ArgumentParser) -> None:
    text = "replace pictures and videos that vj did not write, but never an input"
    _adder(parser)("--overwrite", action="store_true", help=text)


_MODEL = "a bundled model's name, or a .vj or .xml file"


def _add_detector(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("--threshold", type=float, metavar="T", help="least score, from 0 to 1 (default: the model's own)")
    add("--min-size", type=_size, metavar="N", help="least height in pixels, or WxH (default: the model's window)")
    add("--max-size", type=_size, metavar="N", help="greatest height in pixels, or WxH")
    add("--angles", type=_angles, metavar="A,B", help="tilts to scan besides upright, in degrees anticlockwise: -40,40")
    _add_threads(parser)


def _add_detection(parser: argparse.ArgumentParser) -> None:
    _adder(parser)("--model", metavar="M", help=f"{_MODEL} (default: face)")
    _add_detector(parser)
    _adder(parser)("--no-track", dest="track", action="store_false", help="scan each frame of a video on its own")
    _adder(parser)("--landmarks", action="store_true", help="list each object's tilt and landmarks too")
    _adder(parser)("--largest", action="store_true", help="keep only the largest object of each image or frame")


def _add_detect(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("inputs", nargs="+", metavar="INPUT", help="an image, a video, or a folder to search for both")
    _add_detection(parser)
    add("--format", choices=["table", "csv", "jsonl", "coco", "yolo"], help="default: table")
    add("--output", metavar="FOLDER", help="where --format yolo saves its data set (default: vj-labels)")
    add("--draw", metavar="OUTPUT", help="save copies with boxes and landmarks: a file for one input, else a folder")
    add("--crops", metavar="FOLDER", help="save each face as a picture")
    add("--crop-size", type=_size, metavar="N", help="make each crop N pixels a side, or WxH, without squeezing it")
    add("--margin", type=float, metavar="F", help="add this share of the box on each side of a crop, such as 0.3")
    add("--align", action="store_true", help="turn each crop upright; a face goes on ArcFace's template of 112 pixels")
    _add_overwrite(parser)
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster to scan the images; it must see the same files")


def _add_hide(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("inputs", nargs="+", metavar="INPUT", help="an image, a video, or a folder to search for both")
    add("--boxes", required=True, metavar="LABELS", help="what to cover: CSV, JSON lines, COCO, VOC or YOLO")
    add("--output", required=True, metavar="OUTPUT", help="a file for one input, else a new or empty folder")
    add("--style", choices=["fill", "blur", "pixelate"], help="default: fill, with plain grey")
    add("--class", dest="class_name", metavar="NAME", help="cover only this class (default: all)")
    _add_overwrite(parser)
    _add_threads(parser)


def _add_webcam(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("device", nargs="?", default="0", metavar="DEVICE", help="a camera's number (default: 0), a stream or a video")
    _add_detection(parser)
    add("--size", type=_size, metavar="WxH", help="the greatest size of a frame (default for a camera: 640x480)")
    add("--format", choices=["table", "csv", "jsonl"], help="print the detections (default without a window: table)")
    add("--draw", metavar="VIDEO", help="record the frames with their boxes and landmarks")
    _add_overwrite(parser)
    add("--no-window", dest="window", action="store_false", help="only print or record")


def _add_report(parser: argparse.ArgumentParser, content: str) -> None:
    _adder(parser)("--report", metavar="FILE.html", help=f"save a page with {content}")


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("labels", nargs="?", metavar="LABELS", help="a file or folder: CSV, COCO, VOC, YOLO, FDDB, WIDER FACE, MIT+CMU")
    add("--model", dest="models", action="append", metavar="M", help=f"{_MODEL}; repeat it to compare (default: face)")
    add("--detections", dest="models", action="append", metavar="CSV", help="another tool's boxes and scores")
    add("--positives", nargs="+", action="extend", metavar="SOURCE", help="crops of the object, in place of LABELS")
    add("--negatives", nargs="+", action="extend", metavar="SOURCE", help="crops or photos without it")
    add("--images", metavar="FOLDER", help="where the pictures of LABELS are, if not where the labels say")
    _add_class(parser)
    add("--split", choices=["test", "valid", "train", "all"], help="default: the first of these that the labels have")
    add("--iou", type=float, metavar="R", help="the least intersection over union of a hit (default: 0.5)")
    add("--false-positives", type=float, action="append", metavar="N", help="a budget for the whole set; repeat it")
    _add_detector(parser)
    add("--format", choices=["table", "json"], help="default: table")
    _add_report(parser, "curves, and the worst misses and false boxes")


def _add_inspect(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("model", metavar="MODEL", help=_MODEL)
    add("image", nargs="?", metavar="IMAGE", help="a picture on which to show where the cascade spends its effort")
    add("--draw", metavar="OUTPUT", help="where to save that (default: IMAGE's name and -effort.png, in this folder)")
    _add_overwrite(parser)
    _add_report(parser, "the first features, and the windows that survive each stage")


def _add_class(parser: argparse.ArgumentParser) -> None:
    _adder(parser)("--class", dest="class_name", metavar="NAME", help="only this one of the labels' classes")


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    sources: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "SOURCE"}
    add("--positives", **sources, required=True, help="crops (folder, .vec), or labels (CSV, COCO, VOC, YOLO, ...)")
    add("--negatives", **sources, help="photos or crops without the object (folder, bg list); optional with labels")
    add("--images", metavar="FOLDER", help="where the positives' pictures are, if not where their labels say")
    add("--output", metavar="MODEL", help="the model to write: .vj, or .xml for OpenCV; needed unless you --check")
    add("--check", action="store_true", help="read and check the input, say what it holds, and stop")
    _add_overwrite(parser)
    add(
        "--class", dest="class_name", action="append", metavar="NAME", help="a class to learn; repeat it (default: all)"
    )
    add("--recipe", metavar="R", help="accurate (the default), or classic (the default for .xml)")
    add("--window", type=_size, metavar="WxH", help="default: the positives' shape, at about 24x24 pixels")
    add("--no-mirror", dest="mirror", action="store_false", help="do not learn mirror images: for text and the like")
    add("--no-true-color", dest="true_color", action="store_false", help="do not tell red from blue: RGB is then BGR")
    add("--seed", type=int, metavar="N", help="the same seed and input give the same model (default: 0)")
    _add_threads(parser)
    add = _adder(parser.add_argument_group("stages", "By default the recipe sets these, stage by stage."))
    add("--stages", type=int, metavar="N", help="the most stages")
    add("--hit-rate", type=float, metavar="R", help="the least share of positives that a stage keeps")
    add("--false-alarm-rate", type=float, metavar="R", help="the greatest share of negatives that it passes")
    add("--variant", choices=["discrete", "real", "gentle"], help="of AdaBoost (default: real)")
    add("--depth", type=int, metavar="N", help="of the trees; 1 for stumps")


def _add_boost(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("table", metavar="TABLE", help="CSV or LIBSVM text, with a label in each row")
    add("--label", metavar="COLUMN", help="the labels' heading, or number from 1 (default: the one that looks like it)")
    add("--rounds", dest="n_estimators", type=int, metavar="N", help="default: 300")
    add("--variant", dest="algorithm", choices=["discrete", "real", "gentle"], help="default: discrete")
    add("--depth", dest="max_depth", type=int, metavar="N", help="of the trees (default: 1, for stumps)")
    add("--splits", type=int, metavar="N", help="how many times to test on a random fifth (default: 1)")
    add("--seed", type=int, metavar="N", help="of the first split (default: 0)")
    add("--compare", action="store_true", help="add an SVM, logistic regression, bagging and a random forest")
    _add_threads(parser)
    add("--format", choices=["table", "json"], help="default: table")
    _add_report(parser, "the errors against their bounds, and the margins")


def _add_demo(parser: argparse.ArgumentParser) -> None:
    _adder(parser)("--draw", metavar="OUTPUT", help="default: vj-demo.png")
    _add_overwrite(parser)


def _add_convert(parser: argparse.ArgumentParser) -> None:
    _adder(parser)("model", metavar="MODEL", help=_MODEL)
    _adder(parser)("output", metavar="OUTPUT", help="the file to write: .xml for OpenCV, or .vj")


def _add_compile(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser)
    add("--all", dest="everything", action="store_true", help="also those for training, evaluating and tables")
    add("--cpu", choices=BASELINES, help="the oldest kind of processor that is to use them (default: this one)")


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="vj", description="Detect faces and other objects with Viola-Jones cascades, and train them.")
    parser.add_argument("--version", action="version", version=f"vj {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module, add_options, summary in [
        ("demo", "detect_commands", _add_demo, "find the face in a sample photo, and save the picture"),
        ("detect", "detect_commands", _add_detect, "find faces or other objects in images and videos"),
        ("hide", "hide_command", _add_hide, "copy images and videos with the boxes of a list covered"),
        ("webcam", "detect_commands", _add_webcam, "show a camera or a stream with its faces; q ends it"),
        ("train", "model_commands", _add_train, "train a cascade from examples"),
        ("evaluate", "report_commands", _add_evaluate, "measure detection rates on labelled images or on crops"),
        ("inspect", "report_commands", _add_inspect, "show what a cascade is made of, and what it has learned"),
        ("boost", "report_commands", _add_boost, "run AdaBoost on a table of numbers, with its bounds and margins"),
        ("convert", "model_commands", _add_convert, "write a model as OpenCV's XML, or as .vj"),
        ("compile", "compiling.command", _add_compile, "compile the kernels for detecting now, and keep them"),
        ("fetch-cascades", "model_commands", lambda _: None, "copy OpenCV 4's stock cascades from its wheel, with pip"),
    ]:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(module=module)
        add_options(command)
    options = parser.parse_args(words)
    if options.command == "train" and options.output is None and not options.check:
        commands.choices["train"].error("the following arguments are required: --output (or --check)")
    for name in ("inputs", "positives", "negatives"):
        if names := getattr(options, name, None):
            setattr(options, name, _expanded(names))
    return options
