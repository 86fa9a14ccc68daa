"""Train the bundled models. With the same data and libraries, they come out the same, bit for bit."""

import resource

import vj

import public_sets

RECIPES = {"face": "accurate", "face-classic": "classic"}


def main() -> None:
    parser = public_sets.parser(__doc__)
    parser.add_argument("model", choices=RECIPES)
    options = parser.parse_args()
    data = options.data
    crops, _ = public_sets.face_crops(options.data)
    cascade = vj.train(
        [*crops, data / "wild/boxes.csv", data / "scenes/boxes.csv"],
        [data / "scenes/boxes.csv", data / "backgrounds"],
        RECIPES[options.model],
        seed=0,
        window=24,
    )
    cascade.save(public_sets.ROOT / "vj/models" / f"{options.model}.vj")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
