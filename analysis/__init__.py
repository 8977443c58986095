"""Stored samples against theory: distances, verdicts, figures and reports.

See docs/comparison.md. Nothing here imports Ray or Hydra, and pandas, SciPy and matplotlib are
imported only by the functions that need them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rmtdist.analysis import plots
    from rmtdist.analysis.comparison import compare
    from rmtdist.analysis.convergence import convergence_rates
    from rmtdist.analysis.inventory import status
    from rmtdist.analysis.reporting import report
    from rmtdist.analysis.samples import Comparison, compare_samples
    from rmtdist.analysis.summary import summarize

__all__ = [
    "Comparison",
    "compare",
    "compare_samples",
    "convergence_rates",
    "plots",
    "report",
    "status",
    "summarize",
]

_HOMES = {
    "Comparison": "samples",
    "compare": "comparison",
    "compare_samples": "samples",
    "convergence_rates": "convergence",
    "report": "reporting",
    "status": "inventory",
    "summarize": "summary",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("rmtdist.analysis.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'rmtdist.analysis' has no attribute {name!r}")
    return getattr(import_module(f"rmtdist.analysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
