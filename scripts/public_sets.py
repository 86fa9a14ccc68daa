"""Where the scripts find the public data sets. `data/README.md` says how to lay them out."""

import argparse
import os
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
VALIDATION_FACES = 8000


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    default = os.environ.get("VJ_DATA", ROOT / "data")
    result.add_argument("--data", type=Path, default=default, help="the sets' folder (default: $VJ_DATA, or data)")
    return result


def face_crops(data: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those that no bundled model has seen."""
    crops = sorted((data / "faces/images").iterdir())
    order = np.random.default_rng(0).permutation(len(crops))
    return [crops[i] for i in sorted(order[VALIDATION_FACES:])], [crops[i] for i in sorted(order[:VALIDATION_FACES])]
