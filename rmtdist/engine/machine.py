"""What this process may use: its cores and memory, within affinity and container limits."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil


def _cgroup_limits(name: str) -> list[list[int]]:
    """The numeric settings of one cgroup v2 file, for this process's group and those above it."""
    limits = []
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition("::")[2])
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # absent, or "max"
                text = Path(f"/sys/fs/cgroup/{level}/{name}").read_text()
                limits.append([int(word) for word in text.split()])
    return limits


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [math.ceil(quota / period) for quota, period in _cgroup_limits("cpu.max")]
    return min([cores or 1, *quotas])


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *(size for (size,) in _cgroup_limits("memory.max"))])
