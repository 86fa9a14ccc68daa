"""Train the bundled models. With the same data and libraries, they come out the same, bit for bit."""

import csv
import resource
import tempfile
from dataclasses import replace
from pathlib import Path

import vj

import public_sets

RECIPES = {"face": "accurate", "face-classic": "classic"}
FALSE_BOX_RATIO = 4


def for_any_photo(cascade: vj.Cascade) -> vj.Cascade:
    """Lower odds for every score and for the threshold.

    The scores were fitted on photos like those whose false boxes the cascade has learned to reject. A bundled model
    meets other photos, where a box of the same strength is false about `FALSE_BOX_RATIO` times as often.
    """
    scoring = cascade.scoring
    midpoint = scoring.midpoint * FALSE_BOX_RATIO ** (1 / scoring.slope)
    odds = scoring.threshold / (1 - scoring.threshold) / FALSE_BOX_RATIO
    threshold = min(round(odds / (1 + odds), 2), 0.5)  # a box that is more likely true than false is always reported
    scoring = replace(scoring, midpoint=round(midpoint, 4), threshold=threshold)
    return replace(cascade, scoring=scoring)


def write_keypoints(data: Path, crops: list[Path], path: Path) -> None:
    """The rows of `faces` for only these crops."""
    with open(data / "faces/attributes.csv", newline="") as file:
        header, *rows = csv.reader(file)
    by_name = {Path(row[0]).name: row[1:] for row in rows}
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *([crop.absolute(), *by_name[crop.name]] for crop in crops)])


def main() -> None:
    parser = public_sets.parser(__doc__)
    parser.add_argument("model", choices=RECIPES)
    options = parser.parse_args()
    data = options.data
    crops, _ = public_sets.face_crops(options.data)
    scenes = [data / "people/boxes.csv"]
    if options.model == "face":  # Haar features cannot learn masked faces without losing others
        scenes.append(data / "masks/boxes.csv")
    with tempfile.TemporaryDirectory() as folder:
        write_keypoints(data, crops, table := Path(folder, "crops.csv"))
        cascade = vj.train(
            [table, *scenes], data / "backgrounds", RECIPES[options.model], seed=0, window=24, true_color=False
        )
    for_any_photo(cascade).save(public_sets.ROOT / "vj/models" / f"{options.model}.vj")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
