"""The text of `vj inspect`: what a cascade is made of, how it was trained, and what it costs."""

import contextlib
from collections.abc import Iterator

from vj.cascade.cascade import Cascade
from vj.cascade.model import Search
from vj.cascade.sections import Role, Section
from vj.evaluation.scan_effort import Effort
from vj.features.feature_types import FeatureType
from vj.reports.pages import Table

_NAMES = {
    FeatureType.HAAR: "Haar",
    FeatureType.LBP: "LBP",
    FeatureType.CHANNELS: "channels",
    FeatureType.CELLS: "ferns",
}


def section_name(section: Section) -> str:
    if section.role == Role.BOX_REGRESSOR:
        return "box regression"
    return "class scorer" if section.role == Role.CLASS_SCORER else _NAMES[section.feature_type]


def _as_text(value: object) -> str:
    return ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else str(value)


def _listed(title: str, facts: dict[str, object]) -> str:
    return (
        f"{title}: " + "; ".join(f"{key} {_as_text(value)}" for key, value in facts.items() if value is not None) + "."
    )


def _stage_table(cascade: Cascade) -> Table:
    stages = [(section_name(section), size) for section in cascade.sections for size in section.filtering_stages]
    header = ["stage", "features", "trees"]
    rows: list[list[object]] = [[number, *stage] for number, stage in enumerate(stages, 1)]
    with contextlib.suppress(KeyError, TypeError, ValueError):  # an imported cascade has no record of its rates
        rates = [
            [f"{stage['hit_rate']:.3f}", f"{stage['false_alarm_rate']:.3f}"] for stage in cascade.figures["stages"]
        ]
        rows = [[*row, *its_rates] for row, its_rates in zip(rows, rates, strict=True)]
        header += ["hit rate", "false-alarm rate"]
    return Table("Stages", [header, *rows])


def _smallest_size(search: Search) -> str | None:
    if not search.smallest_side:
        return None
    return f"{search.smallest_side:g} pixels, or {search.smallest_share:.1%} of the image's side if that is less"


def model_summary(name: str, cascade: Cascade) -> Iterator[str | Table]:
    sections = cascade.sections
    facts: dict[str, object] = {
        "classes": ", ".join(cascade.classes) or None,
        "window": "{}x{}".format(*cascade.window),
        "stages": cascade.stage_count,
        "weak classifiers": cascade.weak_classifier_count,
        "features": sum(section.feature_count for section in sections),
        "sections": ", ".join("{} {}x{}".format(section_name(section), *section.window) for section in sections),
        "landmarks": ", ".join(cascade.landmark_names) or None,
        "true colour": "yes" if cascade.true_colour else None,
        "smallest size": _smallest_size(cascade.search),
        "scale factor": cascade.search.scale_factor,
        "default threshold": cascade.scoring.threshold,
    }
    yield _listed(name, facts)
    for title, record in [("Recipe", cascade.recipe), ("On the validation set", cascade.figures)]:
        if shown := {key.replace("_", " "): value for key, value in record.items() if key not in ("stages", "mean")}:
            yield _listed(title, shown)
    yield _stage_table(cascade)


def effort_summary(effort: Effort, image_name: str) -> Iterator[str | Table]:
    yield f"On {image_name}, the mean window costs {effort.features_per_window:.1f} features."
    rows = [[stage, f"{share:.4%}"] for stage, share in enumerate(effort.survivors, 1)]
    yield Table("Windows that survive", [["after stage", "share"], *rows])
