"""`vj compile`, which returns the exit status."""

import importlib.util

from vj.cli.compiling.processes import run_jobs
from vj.cli.messages import tell
from vj.errors import printable
from vj.runtime.compiling.cache_folders import FILLING, HOST, folder_to_fill, record_target
from vj.runtime.compiling.targets import baseline


def compile(everything: bool, cpu: str | None = None) -> int:
    target = baseline(cpu, HOST) if cpu else HOST
    folder = folder_to_fill()
    settings = {FILLING: "1", "NUMBA_CPU_NAME": target.cpu, "NUMBA_CPU_FEATURES": target.features}
    tell("Compiling the kernels for detecting.")
    run_jobs(["ferns", "trees"], settings)
    if everything:  # these come second, so that they find the others in the cache
        tell("Compiling the kernels for training.")
        tables = ["tables"] if importlib.util.find_spec("sklearn") else []
        run_jobs(["training_on_crops", "training_on_scenes", *tables], settings)
    record_target(target)
    print(f"Filled {printable(str(folder))} for {f'{cpu} and later processors' if cpu else 'this processor'}")
    return 0
