"""Running the detector of an earlier commit, in a process of its own."""

import multiprocessing
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from public_sets import ROOT

_models = {}  # of a worker process, by path


def unpack(commit: str, folder: Path) -> None:
    archive = folder / "commit.tar"
    subprocess.run(["git", "archive", "-o", archive, commit, "vj"], cwd=ROOT, check=True)
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")


def _import_from(folder: str) -> None:
    sys.path.insert(0, folder)
    import vj

    assert Path(vj.__file__).is_relative_to(folder)


def worker(folder: Path) -> ProcessPoolExecutor:
    """Its `vj` is the one in that folder."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _import_from, (str(folder),))


def detect(model: Path | str, images: list[np.ndarray], threads: int) -> tuple[list[np.ndarray], float]:
    """Runs in a worker: every array of every result, and the seconds that `Detector` took."""
    import vj

    cascade = _models[model] = _models.get(model) or vj.load(model)
    detector = vj.Detector(cascade, threshold=0, threads=threads)
    started = time.perf_counter()
    results = [detector.detect(image) for image in images]
    seconds = time.perf_counter() - started
    return [array for result in results for array in (result.boxes, result.scores)], seconds
