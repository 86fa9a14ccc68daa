"""Reports as a list of items, printed as text or saved as one self-contained HTML page."""

import base64
import importlib.util
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from vj.errors import Error, optional, printable
from vj.files.html_text import NO_FORMULAS, escaped, html_table
from vj.files.overwrite_checks import check_same_kind
from vj.files.paths import PathLike, read_bytes
from vj.runtime.atomic_writes import write_bytes

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1080px; margin: 2em auto; padding: 0 1em }
h1, h2, p, figcaption { overflow-wrap: anywhere } h2 { font-size: 1.15em; margin-top: 1.8em } img { max-width: 100% }
table { border-collapse: collapse } td, th { padding: .25em .8em; border-bottom: 1px solid #ddd; text-align: right }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
figure { display: inline-block; vertical-align: top; margin: 0 8px 12px 0 }
figcaption { font-size: 11px; width: 0; min-width: 100% }
"""
_NOTEBOOK_STYLE = """
.vj figure { display: inline-block; vertical-align: top; margin: 0 8px 12px 0 }
.vj figcaption { font-size: 11px; width: 0; min-width: 100%; overflow-wrap: anywhere }
"""
# How `save_page` starts every report, by which one is known.
_START = re.compile(rb'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>[^<]*</title><style>\nbody { font')
_LARGEST_FILE = 256 << 20
_CHART = {"axes.grid": True, "grid.alpha": 0.3, "axes.spines.top": False}
_CHART |= {"axes.spines.right": False, "legend.frameon": False}


class Table(NamedTuple):
    title: str
    rows: Sequence[Sequence[object]]  # the first is the header

    def text(self) -> str:
        cells = [[printable(str(cell)) for cell in row] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [printable(self.title)]
        for name, *values in cells:
            lines.append("  ".join([name.ljust(widths[0]), *map(str.rjust, values, widths[1:], strict=False)]).rstrip())
        return "\n".join(lines)

    def html(self) -> str:
        return f"<h2>{escaped(self.title)}</h2>{html_table(self.rows)}"


class Chart(NamedTuple):
    title: str
    draw: Callable[..., object]  # given Matplotlib's axes, one for each panel
    panels: int = 1

    def png(self) -> bytes:
        with _matplotlib().rc_context(_CHART), warnings.catch_warnings(action="ignore"):  # of letters the font lacks
            figure = _matplotlib(".figure").Figure(figsize=(min(5.6 * self.panels, 11.2), 3.9), layout="constrained")
            self.draw(*figure.subplots(1, self.panels, squeeze=False)[0])
            content = io.BytesIO()
            figure.savefig(content, format="png", dpi=96, metadata={"Software": None})
        return content.getvalue()

    def html(self) -> str:
        return f"<h2>{escaped(self.title)}</h2>{_image(self.png(), 'png', self.title)}"


class Gallery(NamedTuple):
    title: str
    pictures: Sequence[tuple[np.ndarray, str]]  # BGR pixels and a caption

    def html(self) -> str:
        figures = (
            f"<figure>{_image(cv2.imencode('.jpg', pixels)[1].tobytes(), 'jpeg', '')}"
            f"<figcaption>{escaped(caption)}</figcaption></figure>"
            for pixels, caption in self.pictures
        )
        return f"<h2>{escaped(self.title)}</h2>{''.join(figures) or '<p>None.</p>'}"


PageItem = str | Table | Chart | Gallery


def _image(content: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escaped(description)}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'


def _matplotlib(module: str = "") -> Any:
    return optional(f"matplotlib{module}", "a report", "report")


def legend(axes: Any, names: Iterable[str]) -> None:
    """Name the lines. Matplotlib would leave out a name that starts with _, and take one with $ for a formula."""
    for text in axes.legend(axes.lines, [f" {printable(name)[-60:]}" for name in names], loc="best").get_texts():
        text.set_parse_math(False)


def percent_range(interval: Sequence[float], sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.1f}" for end in interval)


def with_interval(share: float, interval: Sequence[float]) -> str:
    return f"{share:.1%} ({percent_range(interval)})"


def as_text(items: Iterable[str | Table]) -> str:
    return "\n\n".join(printable(item) if isinstance(item, str) else item.text() for item in items)


def _is_report(path: PathLike) -> bool:
    return bool(_START.match(read_bytes(path, _LARGEST_FILE)))


def check_page(path: PathLike) -> None:
    """Fail if a report could not be saved there, or would replace anything but a report."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise Error(f"{path}: a report's file name must end in .html")
    _matplotlib()
    check_same_kind(path, "report", _is_report)


def _body(title: str, items: Iterable[PageItem]) -> str:
    parts = (f"<p>{escaped(item)}</p>" if isinstance(item, str) else item.html() for item in items)
    return "\n".join([f"<h1>{escaped(title)}</h1>", *parts])


def save_page(path: PathLike, title: str, items: Iterable[PageItem]) -> None:
    check_page(path)
    head = f'<meta charset="utf-8"><title>{escaped(title)}</title><style>{_STYLE}</style>'
    write_bytes(path, f'<!doctype html>\n<html lang="en">{head}{_body(title, items)}</html>\n'.encode())


def for_notebook(title: str, items: Iterable[PageItem]) -> str:
    """The page as a part of another, whose style it takes. Without Matplotlib, a note stands in place of each chart."""
    if not importlib.util.find_spec("matplotlib"):
        items = (f"{item.title}: this chart needs Matplotlib." if isinstance(item, Chart) else item for item in items)
    return f'<div class="vj {NO_FORMULAS}"><style>{_NOTEBOOK_STYLE}</style>{_body(title, items)}</div>'
