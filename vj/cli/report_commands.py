"""`vj evaluate`, `vj inspect` and `vj boost`. Each returns the exit status."""

import json
from pathlib import Path
from typing import Any

import vj
from vj.cascade.model_files import DEFAULT_MODEL
from vj.cli.messages import tell
from vj.evaluation.scan_effort import measure_effort
from vj.files.example_photos import sample_photo
from vj.files.images.reading import to_pixels
from vj.files.images.writing import read_visible, write_image
from vj.files.output_names import check_format
from vj.files.overwrite_checks import check_pictures
from vj.reports.model_pictures import effort_heat_map, model_pictures
from vj.reports.model_summary import effort_summary, model_summary
from vj.reports.pages import as_text, check_page, save_page
lazy from vj.reports.study_report import StudyReport
lazy from vj.tabular.study import run_study


def _show(result: Any, format: str, report: str | None) -> int:
    print(json.dumps(result.to_dict(), indent=1) if format == "json" else result, flush=True)
    if report is not None:
        result.save(report)
        tell(f"Saved the report as {report}")
    return 0


def evaluate(format: str = "table", models: list[str] | None = None, report: str | None = None, **options: Any) -> int:
    if report is not None:
        check_page(report)
    return _show(vj.evaluate(models or DEFAULT_MODEL, progress=True, **options), format, report)


def inspect(
    model: str, overwrite: bool, image: str | None = None, draw: str | None = None, report: str | None = None
) -> int:
    cascade = vj.load(model)
    photo = image or sample_photo("astronaut.png")
    if image is not None and draw is None and report is None:
        draw = f"{Path(image).stem}-effort.png"
    if report is not None:
        check_page(report)
    if draw is not None:
        check_format(draw, video=False)
        check_pictures([draw], [model, photo], overwrite)
    items = list(model_summary(model, cascade))
    if draw is not None or report is not None:
        effort = measure_effort(cascade, to_pixels(read_visible(photo)))
        items += effort_summary(effort, image or "a sample photo")
        if draw is not None:
            write_image(draw, effort_heat_map(effort))
            tell(f"Saved the picture as {draw}")
        if report is not None:
            save_page(report, f"The cascade {model}", [*model_pictures(cascade, effort), *items])
            tell(f"Saved the report as {report}")
    print(as_text(items))
    return 0


def boost(table: str, format: str = "table", report: str | None = None, **options: Any) -> int:
    if report is not None:
        check_page(report)
    return _show(StudyReport(table, run_study(table, **options)), format, report)
