"""Measure vj beside its peers, and write every table and chart of the manual. Keep the machine idle meanwhile.

It needs the `dev` extra and OpenCV 4, whose detector is the peer: OPENCV='4.14.*' scripts/environment dev
The suites `yunet`, `landmarks` and `objects` run only if they are named, because they belong on OpenCV 5.
"""

import importlib

import public_sets

SUITES = "faces", "cards", "opencv", "training", "traincascade", "video", "boosting", "speed"
ON_OPENCV_5 = "yunet", "landmarks", "objects"


def main() -> None:
    parser = public_sets.parser(__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES + ON_OPENCV_5)}")
    options = parser.parse_args()
    if unknown := set(options.suites) - {*SUITES, *ON_OPENCV_5}:
        parser.error(f"there is no suite {unknown.pop()}")
    for suite in options.suites or SUITES:
        importlib.import_module(f"benchmarks.{suite}").run(options.data)


if __name__ == "__main__":
    main()
