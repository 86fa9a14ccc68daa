"""`vj train` beside `opencv_traincascade`, which must be on the PATH: conda-forge has it in libopencv=3.4.9."""

import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import vj
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey

from benchmarks import duration, process, publish, timed
from public_sets import face_crops

TARGETS = 0.995, 0.5  # its defaults: the least hit rate and the greatest false-alarm rate of a stage


def run(data: Path) -> None:
    if not shutil.which("opencv_traincascade"):
        print("opencv_traincascade is not on the PATH, so that comparison is left as it is.")
        return
    learned, validation = face_crops(data)
    backgrounds = sorted((data / "backgrounds").absolute().rglob("*.jpg"))
    faces, tested = (
        np.array([resize(to_grey(path), (24, 24)) for path in own[:2000]]) for own in (learned, validation)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples = b"".join(b"\0" + face.astype("<i2").tobytes() for face in faces)
        (folder / "faces.vec").write_bytes(struct.pack("<iii", len(faces), 24 * 24, 0) + samples)
        (folder / "bg.txt").write_text("".join(f"{path}\n" for index, path in enumerate(backgrounds) if index % 7))
        words = "train --positives faces.vec --negatives bg.txt --output vj.xml --stages 5 --threads 2"
        words += " --hit-rate {} --false-alarm-rate {}".format(*TARGETS)
        ours = min(process(*words.split(), cwd=folder)[0] for _ in range(2))  # the first may compile
        words = "opencv_traincascade -data . -vec faces.vec -bg bg.txt -w 24 -h 24 -numStages 5 -numThreads 2"
        words += " -numPos 1940 -numNeg 2000 -minHitRate {} -maxFalseAlarmRate {}".format(*TARGETS)
        theirs = timed(lambda: subprocess.run(words.split(), cwd=folder, check=True, capture_output=True))
        models = {"`vj train`": folder / "vj.xml", "`opencv_traincascade` 3.4.9": folder / "cascade.xml"}
        results = vj.evaluate(models, positives=tested, negatives=backgrounds[::7]).results
    publish(
        "traincascade",
        ["", "time", "speed", "hit rate", "false-alarm rate"],
        (
            [
                own["name"],
                duration(time),
                f"{theirs / time:.0f}x",
                f"{own['hit_rate']:.1%}",
                f"{own['false_alarm_rate']:.1%}",
            ]
            for own, time in zip(results, (ours, theirs), strict=True)
        ),
    )
