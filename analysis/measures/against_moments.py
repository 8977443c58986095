"""A sample against a predicted mean and variance. The other comparisons build on this one."""

from functools import cached_property

import numpy as np

from rmtdist.analysis.measures.bands import QQ
from rmtdist.analysis.measures.pvalues import combine, student_p, student_quantile
from rmtdist.analysis.measures.sample import Array, Sample
from rmtdist.errors import InputError


class AgainstMoments:
    """Moments with standard errors. What the theory does not give is NaN.

    ``size`` is the size of the whole observable, which sets what counts as round-off.
    """

    def __init__(self, sample: Sample, mean: Array, variance: Array, size: float) -> None:
        self.sample = sample
        self.theory_mean = mean
        self.theory_variance = variance
        self.size = size

    def select(self, rows: Array) -> "AgainstMoments":
        """The same comparison for some of the rows."""
        moments = self.theory_mean[rows], self.theory_variance[rows]
        return type(self)(Sample(self.sample.values[rows]), *moments, self.size)

    @property
    def fewest(self) -> int:
        """The number of realizations that limits what can be inferred."""
        return self.sample.count

    @property
    def mean_error(self) -> Array:
        return self.sample.mean - self.theory_mean

    @property
    def _errors(self) -> Sample:
        """The sample whose noise is that of ``mean_error``."""
        return self.sample

    @property
    def mean_error_se(self) -> Array:
        return np.where(np.isnan(self.theory_mean), np.nan, self._errors.mean_se)

    @property
    def mean_error_low(self) -> Array:
        return self.mean_error - student_quantile(self.sample.count) * self.mean_error_se

    @property
    def mean_error_high(self) -> Array:
        return self.mean_error + student_quantile(self.sample.count) * self.mean_error_se

    @cached_property
    def constant(self) -> Array:
        """Where sample and theory are both a single value, so that all spread is round-off.

        A theory that says so itself is allowed the square root of round-off, which is what a
        matrix function or an iterative solver leaves.
        """
        spread, predicted = self.sample.std, np.sqrt(self.theory_variance)
        if_unstated = np.isnan(predicted) & (spread <= self._tolerance / 100)
        return if_unstated | ((predicted <= 1e-13 * self.size) & (spread <= self._tolerance))

    @property
    def _tolerance(self) -> float:
        """A predicted zero has no size of its own to be relative to."""
        all_zero = self.size < 1e-15 and not np.any(self.theory_mean)
        return 1e-13 if all_zero else 1e-7 * self.size

    @property
    def mean_z(self) -> Array:
        rounding = np.abs(self.mean_error) <= 1e-13 * (np.abs(self.theory_mean) + self.sample.std)
        z = np.where(rounding, 0.0, self.mean_error / self.mean_error_se)
        return np.where(self.constant, np.nan, z)

    def _mean_test(self) -> Array:
        return student_p(self.mean_z, self._errors.skewness, self.sample.count)

    @cached_property
    def mean_p(self) -> Array:
        agrees = np.where(
            np.isnan(self.mean_error), np.nan, abs(self.mean_error) <= self._tolerance
        )
        return np.where(self.constant, agrees, self._mean_test())

    @property
    def variance_ratio(self) -> Array:
        usable = (self.theory_variance > 0) & np.isfinite(self.theory_variance) & ~self.constant
        return np.where(usable, self.sample.variance / self.theory_variance, np.nan)

    @property
    def _log_variance_se(self) -> Array:
        return self.sample.variance_se / self.sample.variance

    @property
    def variance_ratio_low(self) -> Array:
        margin = student_quantile(self.sample.count) * self._log_variance_se
        return self.variance_ratio * np.exp(-margin)

    @property
    def variance_ratio_high(self) -> Array:
        margin = student_quantile(self.sample.count) * self._log_variance_se
        return self.variance_ratio * np.exp(margin)

    @property
    def variance_p(self) -> Array:
        sample = self.sample
        t = (sample.variance - self.theory_variance) / sample.variance_se
        p = student_p(t, sample.variance_skewness, sample.count)
        return np.where(self.constant, np.nan, np.where(self.theory_variance == 0, 0.0, p))

    @property
    def p_value(self) -> Array:
        """One p-value for all that the theory claims."""
        return combine(self.mean_p, self.variance_p)

    def qq(self, standardized: bool) -> QQ:
        raise InputError("A QQ plot needs a law with some spread, or a second sample.")


class AgainstLimitPoint(AgainstMoments):
    """A point mass that holds only in a limit: some spread is expected, so the mean is tested."""

    @property
    def p_value(self) -> Array:
        return self.mean_p
