"""The page about a cascade that a notebook shows. It has the content of `vj inspect --report`."""

from vj.cascade.cascade import Cascade
from vj.evaluation.scan_effort import measure_effort
from vj.files.example_photos import sample_photo
from vj.files.images.reading import read_image
from vj.reports.model_pictures import model_pictures
from vj.reports.model_summary import effort_summary, model_summary
from vj.reports.pages import for_notebook


def cascade_for_notebook(cascade: Cascade) -> str:
    effort = measure_effort(cascade, read_image(sample_photo("astronaut.png")))
    text = *model_summary(cascade.name, cascade), *effort_summary(effort, "a sample photo")
    return for_notebook(f"The cascade {cascade.name}", [*model_pictures(cascade, effort), *text])
