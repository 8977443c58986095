"""What a theory may predict, and the record that ties a theory to an observable."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmtdist.authoring.hooks import Hook


@dataclass(frozen=True)
class Moments:
    """A mean and perhaps a variance. ``gaussian`` claims a normal shape as well."""

    mean: ArrayLike
    variance: ArrayLike | None = None
    gaussian: bool = False


@dataclass(frozen=True)
class PointMass:
    """The observable takes one value. It is judged by mean and spread, not by KS."""

    value: ArrayLike


@dataclass(frozen=True)
class Paired:
    """Another observable of the same realizations is the prediction."""

    observable: str


@dataclass(frozen=True)
class Theory:
    """A prediction for one observable. A ``point`` has ``params``, ``seed`` and ``facts``."""

    observable: str
    name: str
    prediction: Hook
    exact: bool | Hook
    pooled: bool
    claim: str
    caveat: Hook | None

    def predict(self, point: Any) -> Any:
        """A law, `Moments`, `PointMass` or `Paired`; None where the theory does not apply."""
        prediction = self.prediction(point)
        if isinstance(prediction, Real | np.ndarray | list | tuple):
            return Moments(np.asarray(prediction, dtype=float))
        return prediction

    def is_exact(self, point: Any) -> bool:
        return bool(self.exact(point) if isinstance(self.exact, Hook) else self.exact)

    def caveat_at(self, point: Any) -> str | None:
        return self.caveat(point) if self.caveat else None
