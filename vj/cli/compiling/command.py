"""`vj compile`, which returns the exit status."""

import importlib.util

from vj.cli.compiling.processes import run_job
from vj.errors import printable
from vj.runtime.compiling.cache_folders import HOST
from vj.runtime.compiling.targets import baseline_settings
from vj.runtime.progress import progress_bar
from vj.runtime.threads import ordered_map, thread_count

_DETECTING = "ferns", "trees"
_TRAINING = "training_on_crops", "training_on_scenes"


def compile(everything: bool, cpu: str | None = None) -> int:
    settings = baseline_settings(cpu, HOST) if cpu else {}
    folder = run_job("record", settings)
    phases = [[*_DETECTING]]
    if everything:  # these come second, so that they find the kernels of detecting in the cache
        phases.append([*_TRAINING, *(["tables"] if importlib.util.find_spec("sklearn") else [])])
    with progress_bar("compiling", sum(map(len, phases)), "jobs") as bar:
        for jobs in phases:
            for _ in ordered_map(lambda job: run_job(job, settings), jobs, thread_count(None)):
                bar.update()
    work = "everything" if everything else "detecting"
    processor = f"{cpu} and later processors" if cpu else "this processor"
    print(f"Compiled the kernels for {work}, for {processor}, into {printable(folder)}")
    return 0
