"""`vj train`, `vj convert` and `vj fetch-cascades`. Each returns the exit status."""

from typing import Any

import vj
from vj.cascade.xml import stock_files
from vj.errors import printable
from vj.files.overwrite_checks import protect_inputs


def train(check: bool, output: str | None = None, **options: Any) -> int:
    if check:
        vj.train(output=output, check=True, **options)
        print("The input is fit for training. Nothing was trained.")
        return 0
    vj.train(output=output, **options)
    print(f"Saved the model as {printable(str(output))}")
    return 0


def convert(model: str, output: str) -> int:
    cascade = vj.load(model)
    protect_inputs([model], [output])
    cascade.save(output)
    print(f"Saved the model as {printable(output)}")
    return 0


def fetch_cascades() -> int:
    print(f"Saved OpenCV's cascades in {printable(str(stock_files.fetch()))}")
    return 0
