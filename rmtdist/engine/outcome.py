"""What a run reports back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rmtdist.errors import SweepFailedError
from rmtdist.store import Failure

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class RunResult:
    """Counts of realizations: found in the store, computed now, and still to do."""

    experiment: str
    store: Path
    points: int
    reused: int = 0
    computed: int = 0
    pending: int = 0
    seconds: float = 0.0
    executor: str = "in-process"
    failures: list[Failure] = field(default_factory=list)

    def summary(self) -> str:
        where = "on Ray" if self.executor == "ray" else self.executor
        return (
            f"{self.points:,} point{'s' * (self.points > 1)}, {self.computed:,} realizations "
            f"computed and {self.reused:,} reused in {self.seconds:.1f} s ({where}), "
            f"stored in {self.store / self.experiment}"
        )

    def error(self) -> SweepFailedError:
        first = self.failures[0]
        error = SweepFailedError(
            f"{len(self.failures)} of {self.points} points of {self.experiment} failed. "
            f"The first, at realization {first.realization}: {first.message}\n"
            f"Replay it with: {first.replay}"
        )
        error.result = self
        return error

    def load(self, **where: Any) -> "pd.DataFrame":
        """The experiment's table, as `rmtdist.load` gives it."""
        from rmtdist.store.frames import load

        return load(self.store, self.experiment, **where)
