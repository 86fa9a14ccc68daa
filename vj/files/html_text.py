"""Text and tables as HTML, in which a user's words stay words."""

import html
from collections.abc import Sequence

from vj.errors import printable

NO_FORMULAS = "tex2jax_ignore mathjax_ignore"  # in an element of these classes, a notebook leaves $ as it is


def escaped(text: str) -> str:
    return html.escape(printable(text))


def html_table(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the header."""
    header, *others = ([escaped(str(cell)) for cell in row] for row in rows)
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in others)
    return f"<table><tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table>"
