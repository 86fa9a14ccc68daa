"""Print what both bundled models and an LBP cascade find in a photo, for comparing one processor with another.

The first run puts the photo and the cascade into the folder that it is given, so the second needs no scikit-image.
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
lazy from skimage.data import astronaut, lbp_frontal_face_cascade_filename

import vj


def main(folder: Path) -> None:
    photo, cascade = folder / "photo.png", folder / "lbp.xml"
    if not photo.exists():
        head = astronaut()[:256, 100:356, ::-1]
        heads = [cv2.resize(head[:, :: (-1) ** turn], (side, side)) for turn, side in enumerate((200, 160, 130, 100))]
        cv2.imwrite(photo, np.hstack([np.pad(own, ((0, 200 - len(own)), (0, 0), (0, 0))) for own in heads]))
        shutil.copy(lbp_frontal_face_cascade_filename(), cascade)
    for model in ("face", "face-classic", cascade):
        found = vj.detect(photo, model, threshold=0)
        if len(found) < 4:
            raise SystemExit(f"{model} misses some of the four faces")
        for box, score, landmarks in zip(found, found.scores, found.landmarks, strict=True):
            print(model, *box, f"{score:.6f}", *(f"{value:.2f}" for value in landmarks.flat))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
