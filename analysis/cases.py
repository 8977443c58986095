"""Pairing each observable of a point with each theory that applies to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rmtdist.analysis.columns import MEASURES
from rmtdist.analysis.measures.sample import Array
from rmtdist.analysis.observed import Observed
from rmtdist.analysis.samples import Comparison
from rmtdist.analysis.study import Study
from rmtdist.authoring.predictions import Paired, Theory
from rmtdist.errors import InputError, StoreError, suggest


@dataclass
class Case:
    """One point, observable and theory. ``failed`` says that the theory raised an error."""

    observable: str
    theory: str | None
    comparison: Comparison
    indexes: Array | None
    notes: list[str]
    failed: bool = False


class PointCases:
    """A point's data and facts, each read once however many theories ask."""

    def __init__(self, study: Study, point: Any) -> None:
        self.study, self.point = study, point
        self.params, self.seed = point.params, point.seed
        self._current: tuple[str, Observed] | None = None

    @cached_property
    def facts(self) -> dict[str, Array]:
        return self.point.facts

    def _read(self, observable: str) -> Observed:
        return Observed(self.point.read(observable)[observable] if self.point.count else [])

    def observed(self, observable: str) -> Observed:
        if self._current is None or self._current[0] != observable:
            self._current = None  # frees the last one first
            self._current = observable, self._read(observable)
        return self._current[1]

    def cases(self, observable: str) -> Iterator[Case]:
        """A case for each theory that applies, or else one with the empirical summary.

        All measures are taken here, since an author's law may raise in any of them.
        """
        theories = [t for t in self.study.theories if t.observable == observable]
        found = False
        for theory in theories if self.point.count else ():
            self.observed(observable)
            try:
                case = self.case(theory)
                for name in MEASURES if case else ():
                    case.comparison.measure(name)  # type: ignore[union-attr]
            except (StoreError, MemoryError):
                raise
            except Exception as error:
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                case = self.empirical(observable)
                case.theory, case.failed = theory.name, True
                case.notes.append(f"The theory failed: {kind}{error}")
            if case:
                found = True
                yield case
        if not found:
            yield self.empirical(observable)

    def empirical(self, observable: str) -> Case:
        comparison = Comparison(self.observed(observable), None, exact=False)
        try:
            return Case(observable, None, comparison, self._indexes(observable, comparison), [])
        except Exception as error:
            note = f"Indexes count from 0, because the experiment's own failed: {error}"
            return Case(observable, None, comparison, np.arange(comparison.width), [note])

    def case(self, theory: Theory) -> Case | None:
        """None where the theory does not apply."""
        prediction = theory.predict(self)
        if prediction is None:
            return None
        if paired := isinstance(prediction, Paired):
            name, known = prediction.observable, self.study.observables
            if name not in known:
                raise InputError(f"There is no observable {name!r}. {suggest(name, known)}")
            prediction = self._read(name)
        observed, exact = self.observed(theory.observable), theory.is_exact(self)
        comparison = Comparison(
            observed, prediction, paired=paired, pooled=theory.pooled, exact=exact
        )
        caveat = theory.caveat_at(self)
        indexes = self._indexes(theory.observable, comparison)
        return Case(theory.observable, theory.name, comparison, indexes, [caveat] if caveat else [])

    def _indexes(self, observable: str, comparison: Comparison) -> Array | None:
        if comparison.scalar:
            return None
        experiment = self.study.experiment
        labels = experiment.indexes(observable, self) if experiment else None
        if labels is not None and labels.shape != (comparison.width,):
            raise InputError(f"{labels.size} indexes were given for {comparison.width} entries.")
        return np.arange(comparison.width) if labels is None else labels.astype(int)
