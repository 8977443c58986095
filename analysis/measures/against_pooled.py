"""Dependent values, such as the eigenvalues of each matrix, pooled against one law.

Realizations are independent and the entries of one are not, so the null distribution comes from
giving random signs to whole realizations' deviations from the law.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rmtdist.analysis.measures import pvalues
from rmtdist.analysis.measures.against_law import LawDistances
from rmtdist.analysis.measures.bands import QQ, envelope
from rmtdist.analysis.measures.sample import Array, PooledSample

_DRAWS = 999
_MOST_GROUPS = 256
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 386)[1:-1])) / 2


@dataclass(frozen=True)
class _Resampled:
    """Fₙ − F at fixed points: ``noise`` has a draw a row of what a true law would give."""

    points: Array
    levels: Array
    noise: Array
    p: float

    @cached_property
    def suprema(self) -> Array:
        return np.abs(self.noise).max(axis=1)

    @property
    def area(self) -> float:
        return float(np.trapezoid(np.abs(self.noise).mean(axis=0), self.points))


class AgainstPooled(LawDistances):
    sample: PooledSample

    @cached_property
    def _groups(self) -> Array:
        """Sums of independent realizations are independent, and fewer to resample."""
        return self.sample.owners % _MOST_GROUPS

    @cached_property
    def _shares(self) -> Array:
        return np.bincount(self._groups) / self._length

    def _deviations(self, values: Array, points: Array, levels: Array) -> Array:
        """Each group's share of Fₙ − F at ``points``."""
        width = len(points) + 1
        cells = self._groups * width + np.searchsorted(points, values)
        counts = np.bincount(cells, minlength=len(self._shares) * width).reshape(-1, width)
        return counts.cumsum(axis=1)[:, :-1] / self._length - np.outer(self._shares, levels)

    def _resample(self, deviations: Array, points: Array, levels: Array) -> _Resampled:
        """The test keeps the theory's own error in the signed terms; the floor takes it out."""
        rng = np.random.default_rng([self.seed, self.sample.count])
        signs = 2.0 * rng.integers(2, size=(_DRAWS, len(deviations))) - 1
        total = deviations.sum(axis=0)
        flipped = signs @ deviations
        variance = (deviations**2).sum(axis=0).max()
        p = pvalues.resampled_p(np.abs(total).max(), np.abs(flipped).max(axis=1), variance)
        flipped -= np.outer(signs @ self._shares, total)
        return _Resampled(points, levels, flipped / np.sqrt(1 - self._shares @ self._shares), p)

    @cached_property
    def _raw(self) -> _Resampled:
        law = self.law
        points = law.centre + law.scale * law.shapes[0][1].quantile(_LEVELS)
        points = np.unique(law.snap(points[None, :]))
        before_atoms = np.nextafter(points[law.mass(points[None, :])[0] > 0], -np.inf)
        points = np.union1d(points, before_atoms)
        snapped = law.snap(points[None, :])
        levels = (law.cdf(snapped) - law.mass(snapped) * (points < snapped))[0]
        values = law.snap(self.sample.values)[0]
        return self._resample(self._deviations(values, points, levels), points, levels)

    @cached_property
    def _standardized(self) -> _Resampled:
        """Each group also moves the fitted mean and variance, and with them the whole curve."""
        points = self.law.shapes[0][1].quantile(_LEVELS)
        z = (self.sample.values[0] - self.sample.mean) / self.sample.std
        shift = np.bincount(self._groups, z) / self._length
        stretch = np.bincount(self._groups, z * z - 1) / (2 * self._length)
        density = np.gradient(_LEVELS) / np.maximum(np.gradient(points), 1e-12)
        refit = density * (shift[:, None] + np.outer(stretch - stretch.mean(), points))
        return self._resample(self._deviations(z, points, _LEVELS) + refit, points, _LEVELS)

    @property
    def _standardizable(self) -> bool:
        return bool(np.isfinite(self.standardized_ks[0]))

    @property
    def ks_p(self) -> Array:
        return np.array([self._raw.p])

    @property
    def ks_floor(self) -> float:
        return self._raw.suprema.mean()

    @property
    def ks_critical(self) -> float:
        return float(np.quantile(self._raw.suprema, 0.95))

    @property
    def wasserstein_floor(self) -> float:
        return self._raw.area

    @property
    def wasserstein2_floor(self) -> Array:
        raw, quantile = self._raw, self.law.shapes[0][1].quantile
        noise = np.array([np.interp(_LEVELS, raw.levels, draw) for draw in raw.noise[:50]])
        squares = np.trapezoid((quantile(_LEVELS + noise) - quantile(_LEVELS)) ** 2, _LEVELS)
        return self.law.scale * np.sqrt(squares).mean()

    @property
    def standardized_ks_p(self) -> float:
        return self._standardized.p if self._standardizable else np.nan

    @property
    def standardized_ks_floor(self) -> float:
        return self._standardized.suprema.mean() if self._standardizable else np.nan

    @property
    def matched_wasserstein_floor(self) -> Array:
        """With atoms, the raw floor: refitting two moments changes it little."""
        unit = self._standardized.area if self._standardizable else self._raw.area / self.law.scale
        return self._in_sample_units(unit)

    @property
    def variance_p(self) -> Array:
        t = (self.sample.variance - self.theory_variance) / self.sample.variance_se
        return pvalues.student_p(t, np.zeros(1), self.sample.count)

    @property
    def p_value(self) -> Array:
        return self.ks_p

    def qq(self, standardized: bool) -> QQ:
        shape = self._require_shape() if standardized else self.law.shapes[0][1]
        resampled = self._standardized if standardized else self._raw
        values = self.sample.standardized if standardized else self.law.snap(self.sample.sorted)
        levels = _LEVELS[np.minimum(_LEVELS, 1 - _LEVELS) * self._length >= 5][::3]
        below, above = (np.interp(levels, resampled.levels, b) for b in envelope(resampled.noise))
        step = 1 / self._length
        curves = shape.quantile(np.stack([levels, levels - above - step, levels - below + step]))
        theory, low, high = curves if standardized else self.law.centre + self.law.scale * curves
        return QQ(levels, theory, values[0, (levels * self._length).astype(int)], low, high)
