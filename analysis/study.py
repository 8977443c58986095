"""Stores and DataFrames in one form: points to read, and theories to ask."""

from dataclasses import dataclass, field
from typing import Any

from rmtdist.authoring import Experiment
from rmtdist.authoring.predictions import Theory
from rmtdist.store import Table


@dataclass
class Study:
    """One experiment. ``notes`` hold for all of its rows; ``warnings`` for none."""

    name: str
    parameters: list[str]
    observables: list[str]
    points: list[Any]
    experiment: Experiment | None
    table: Table | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    given: list[Theory] = field(default_factory=list)

    @property
    def theories(self) -> list[Theory]:
        return [*self.given, *(self.experiment.theories if self.experiment else ())]
