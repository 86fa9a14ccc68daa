"""A process that runs the job that its argument names."""

import sys
import tempfile
import warnings
from pathlib import Path

from vj.cli.compiling import sample_jobs
from vj.errors import Error
from vj.runtime.atomic_writes import stoppable

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        with stoppable(), tempfile.TemporaryDirectory() as folder:
            getattr(sample_jobs, sys.argv[1])(Path(folder))
    except Error as error:
        sys.exit(str(error))
