"""Print what both bundled models find in a photo, for comparing one processor with another.

The photo is made if it does not exist yet, so that the second run needs no scikit-image.
"""

import os
import sys

import cv2
import numpy as np
lazy from skimage.data import astronaut

import vj


def main(path: str) -> None:
    if not os.path.exists(path):
        faces = [cv2.resize(astronaut()[:256, 100:356, ::-1], (side, side))[:128] for side in (256, 190, 128)]
        cv2.imwrite(path, np.hstack([faces[0], faces[1][:, ::-1], faces[2]]))
    for model in ("face", "face-classic"):
        found = vj.detect(path, model, threshold=0)
        if len(found) < 2:
            raise SystemExit(f"{model} finds too few faces for a comparison")
        for box, score, landmarks in zip(found, found.scores, found.landmarks, strict=True):
            print(model, *box, f"{score:.6f}", *(f"{value:.2f}" for value in landmarks.flat))


if __name__ == "__main__":
    main(sys.argv[1])
