"""The processor time that Linux's control groups allow, as a container's `--cpus` sets it."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path


def _folders(root: Path) -> Iterator[Path]:
    """Those of this process's groups and of the groups above them. In a container only the topmost may exist."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):  # version 2 names none
            below = Path(group.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / own for own in (below, *below.parents))


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """In cores. It is infinite if there is none."""
    quota = math.inf
    with contextlib.suppress(OSError, ValueError):
        for folder in _folders(root):
            for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
                with contextlib.suppress(OSError, ValueError):  # no limit is spelled "max", or -1 in version 1
                    allowed, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                    quota = min(quota, allowed / period if allowed > 0 else math.inf)
    return quota
