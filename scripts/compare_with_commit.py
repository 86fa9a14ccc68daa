"""Compare the checkout's boxes, scores and speed with those of an earlier commit, on the same photos.

It runs the models that the commit bundles and the 29 public OpenCV cascades, through `Detector` and
`CascadeClassifier`. Each side has a process of its own, and the two take turns, so that a change in the machine's pace
falls on both alike. The exit status is 1 if any box differs, or any score by more than its rounding.
Last, it compares the speed of each side's own default model.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from earlier_commit import detect, unpack, worker
from skimage.data import astronaut

import public_sets

PHOTOS = 40
TURNS = 7


def _detect_as_opencv(model: Path, images: list[np.ndarray]) -> list[np.ndarray]:
    import vj

    classifier = vj.CascadeClassifier(model)
    return [np.array(array) for image in images for array in classifier.detectMultiScale3(image, 1.1, 1)]


def _time_ratio(sides: list[ProcessPoolExecutor], model: Path | str, images: list[np.ndarray], threads: int) -> float:
    """The checkout's time over the commit's: the median of the turns."""
    seconds = [[side.submit(detect, model, images, threads).result()[1] for side in sides] for _ in range(TURNS)]
    return float(np.median([new / old for old, new in seconds]))


def _compare(sides: list[ProcessPoolExecutor], model: Path, photos: list[np.ndarray]) -> tuple[bool, list[float]]:
    old, new = (
        side.submit(detect, model, photos, 1).result()[0] + side.submit(_detect_as_opencv, model, photos[:8]).result()
        for side in sides
    )
    same = all(a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=0) for a, b in zip(old, new, strict=True))
    timed = photos if model.suffix == ".vj" else photos[:4]
    crops = [photo[40:104, 40:104] for photo in photos]
    ratios = [_time_ratio(sides, model, *case) for case in [(timed, 1), (timed, 2), (crops, 1)]]
    boxes = sum(len(scores) for scores in old[1 : 2 * len(photos) : 2])
    cells = "  ".join(f"{ratio:11.2f}" for ratio in ratios)
    print(f"{model.stem[:44]:44}  {boxes:6}  {'same' if same else 'DIFFERENT':9}  {cells}", flush=True)
    return same, ratios


def _compare_default_models(sides: list[ProcessPoolExecutor], paths: list[Path]) -> None:
    """In colour. The crop shows a face, so its windows run through every stage."""
    photos = [cv2.imread(str(path)) for path in paths]
    crop = cv2.resize(astronaut()[30:210, 135:315, ::-1], (64, 64), interpolation=cv2.INTER_AREA)
    ratios = [_time_ratio(sides, "face", *case) for case in [(photos, 1), (photos, 2), ([crop] * 300, 1)]]
    print(f"{"each side's own default model":63}  {'  '.join(f'{ratio:11.2f}' for ratio in ratios)}", flush=True)


def main() -> int:
    parser = public_sets.parser(__doc__)
    parser.add_argument("commit")
    options = parser.parse_args()
    paths = sorted((options.data / "fddb/originalPics").rglob("*.jpg"))
    paths = paths[:: len(paths) // PHOTOS][:PHOTOS]
    photos = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    cascades = sorted((options.data / "opencv").glob("*/*cascade*.xml"))
    assert len(cascades) == 29
    with tempfile.TemporaryDirectory() as folder:
        unpack(options.commit, Path(folder))
        models = [*sorted(Path(folder, "vj/models").glob("*.vj")), *cascades]
        print(f"{'time: the checkout over the commit':44}   boxes  results     one thread  two threads        64x64")
        with worker(Path(folder)) as old, worker(public_sets.ROOT) as new:
            same, ratios = zip(*(_compare([old, new], model, photos) for model in models), strict=True)
            _compare_default_models([old, new], paths)
    means = "  ".join(f"{mean:11.2f}" for mean in np.exp(np.log(ratios).mean(axis=0)))
    print(f"{'geometric mean of the others':63}  {means}\n{sum(same)} of {len(same)} models give the same results")
    return int(not all(same))


if __name__ == "__main__":
    sys.exit(main())
