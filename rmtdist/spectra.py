"""Eigenvalues of the population covariance Σ, largest first."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmtdist.errors import InputError

Array = NDArray[np.floating]


def power_law(d: int, alpha: float = 1.0, floor: float = 0.001) -> Array:
    """λₖ = k^−alpha + floor for k = 1…d, scaled so that λ₁ = 1."""
    if not (alpha >= 0 and floor >= 0):
        raise InputError(f"alpha and floor must be at least 0, not {alpha} and {floor}.")
    return (np.arange(1.0, d + 1) ** -float(alpha) + floor) / (1 + floor)


def identity(d: int) -> Array:
    """All eigenvalues equal to 1."""
    return np.ones(d)


def spiked(d: int, spike: float = 10.0, spikes: int = 1) -> Array:
    """``spikes`` eigenvalues equal to ``spike``, and the rest equal to 1."""
    if not 0 <= spikes <= d:
        raise InputError(f"spikes={spikes} does not fit in d={d}. Use at most {d} spikes.")
    return np.where(np.arange(d) < spikes, float(spike), 1.0)


def as_spectrum(eigenvalues: ArrayLike) -> Array:
    """The eigenvalues as a float vector in the order given, or an InputError."""
    values = np.asarray(eigenvalues, dtype=float)
    if values.ndim != 1 or not values.size:
        raise InputError(f"Eigenvalues must form a non-empty vector, not shape {values.shape}.")
    if not np.isfinite(values).all():
        raise InputError("The eigenvalues hold NaN or infinity. Give finite numbers.")
    if values.min() < 0:
        raise InputError(
            f"Eigenvalue {values.argmin()} (from 0) is negative ({values.min():g}), which no "
            "covariance has. If that is round-off, set it to 0."
        )
    if not values.any():
        raise InputError("All eigenvalues are 0. At least one must be positive.")
    return values
