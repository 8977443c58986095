"""`rmtdist.run`: a sweep from Python."""

import signal
from collections.abc import Mapping
from typing import Any

from rmtdist.engine import driver
from rmtdist.engine.interrupts import Interrupted
from rmtdist.engine.outcome import RunResult
from rmtdist.engine.plan import make_plan
from rmtdist.engine.settings import Settings
from rmtdist.errors import InputError


def run(
    experiment: Any,
    grid: Mapping[str, Any] | None = None,
    *,
    seed: Any = 0,
    progress: bool = True,
    **keys: Any,
) -> RunResult:
    """Bring every point of ``grid`` up to ``realizations`` stored rows.

    ``experiment`` is a built-in's name, ``"module:function"`` or a function. In ``grid`` a list is
    swept, and ``"n/2"`` or ``lambda n: n // 2`` ties a parameter to others. ``keys`` are the
    command line's: ``realizations``, ``store``, ``executor``, ``workers``, ``ray_address``,
    ``precision``, ``absolute_precision``, ``dry_run``, ``fail_fast`` and ``on_change``.

    Only missing rows are computed. If some realization fails, the other points are finished
    and `SweepFailedError` is raised.
    """
    if not isinstance(grid, Mapping | None):
        raise InputError("The grid is a dict of parameters, such as {'n': [128, 512], 'd': 64}.")
    plan = make_plan(experiment, {"seed": seed, **(grid or {})}, Settings.checked(keys))
    if plan.settings.dry_run:
        result, lines = driver.preview(plan)
        print("\n".join(lines))
        return result
    try:
        result, _ = driver.execute(plan, quiet=not progress)
    except Interrupted as stop:
        if stop.number == signal.SIGTERM:
            raise SystemExit(128 + stop.number) from stop
        raise
    if result.failures:
        raise result.error()
    return result
