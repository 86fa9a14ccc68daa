"""What the suites of `benchmark.py` share: timing, inputs, and writing into the manual."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from vj.files.images.reading import read_image
from vj.labels.reading import read_labels
from vj.rendering.drawing import in_colour
from vj.reports.pages import Chart

from public_sets import ROOT

# A process's own peak. The figure that its parent gets would start from the parent's.
_MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
"""
COMMAND = "from vj.cli.main import program; sys.exit(program())"


def publish(name: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table, and put it between the marks of that name in the manual."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(f"\n{name}\n{table}", flush=True)
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = page.read_text(encoding="utf-8")
        marks = rf"(?s)(<!-- table: {name} -->\n).*?(<!-- end -->)"
        if re.search(marks, text):
            page.write_text(re.sub(marks, lambda match: match[1] + table + match[2], text), encoding="utf-8")


def chart(name: str, draw: Callable[..., object], panels: int = 1) -> None:
    (ROOT / f"docs/images/{name}.png").write_bytes(Chart(name, draw, panels).png())


def timed(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def race(*functions: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """The median time of each. They take turns, so that a change in the machine's pace falls on all alike."""
    times = [[timed(function) for function in functions]]
    while np.sum(times) < seconds:
        times.append([timed(function) for function in functions])
    return np.median(times[1:] or times, axis=0).tolist()


def process(*words: object, code: str = COMMAND, **options: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a `vj` command, or of other code, as a whole process. Linux only."""
    started = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED + code, *map(str, words)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def photos(folder: Path) -> list[Path]:
    return [each.path for each in read_labels(folder).images]


def read_bgr(path: Path) -> np.ndarray:
    return in_colour(read_image(path))


def collage(data: Path, width: int, height: int) -> np.ndarray:
    """A BGR picture of any size, as busy as photos are: rows of photos of people."""
    canvas = np.empty((height, width, 3), np.uint8)
    paths = sorted((data / "people/images").iterdir())
    for index, (y, x) in enumerate((y, x) for y in range(0, height, 360) for x in range(0, width, 480)):
        cell = canvas[y : y + 360, x : x + 480]
        cell[:] = cv2.resize(read_bgr(paths[index * 7 % len(paths)]), (480, 360))[: len(cell), : cell.shape[1]]
    return canvas
