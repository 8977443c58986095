"""Imhof's inversion for Σ aᵢGᵢ, Gᵢ ~ χ²(mᵢ), on a line through the saddle point.

Imhof (Biometrika 48, 1961) integrates on the imaginary axis, where a small probability is the
difference of two halves. Moving the line to the saddle point leaves an integrand that hardly
oscillates, and gives small probabilities to full relative precision.
"""

import numpy as np

_NEGLIGIBLE = 1e-14
_AGREEMENT = 1e-12
_SERIES_RADIUS, _SERIES_TERMS = 0.4, 36
_CHUNK = 1 << 16
_NUDGE = 1e-20  # stands in for a zero, at which the density's integral may diverge


def log_inversion(a: np.ndarray, m: np.ndarray, density: bool) -> np.ndarray:
    """For each row of ``a``, with M(r) = Π (1 + r aᵢ)^(−mᵢ/2), the logarithm of an integral.

    That is ∫ M(r)/r dr/2πi = P(Σ aᵢGᵢ ≤ 0), or with ``density`` ∫ M(r) dr/2πi. Each row needs a
    negative entry, and is cheapest when Σ mᵢaᵢ ≥ 0, so that this is the smaller tail.
    """
    scale = -a.min(axis=1, keepdims=True)
    a = np.where(a == 0, _NUDGE, a / scale)
    saddle = _saddle(a, m)
    log_peak = np.log1p(saddle * a) @ (-m / 2)
    # On the line r = saddle·(1 + iy), M is its peak times Π (1 + iy·tilted)^(−m/2).
    tilted = saddle * a / (1 + saddle * a)
    if density:
        return log_peak + np.log(_line_integral(tilted, m / 2) * (saddle / scale)[:, 0])
    with_pole = np.hstack([tilted, np.ones_like(saddle)])
    return log_peak + np.log(_line_integral(with_pole, np.append(m / 2, 1.0)))


def _saddle(a: np.ndarray, m: np.ndarray) -> np.ndarray:
    """Where M(r)/r is least on (0, 1), by bisection in logit r. Any r near it serves."""
    logit = np.zeros((len(a), 1))
    for step in 16.0 * 0.5 ** np.arange(18):
        product = a / (1 + np.exp(-logit))
        falling = (product / (1 + product)) @ m > -2
        logit += np.where(falling, step, -step)[:, np.newaxis]
    return 1 / (1 + np.exp(-logit))


def _line_integral(b: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """(1/π) ∫₀^∞ Re Π (1 + iybᵢ)^(−powerᵢ) dy for each row of ``b``."""
    width = (b * b @ powers) ** -0.5
    b = b * width[:, np.newaxis]  # y is now in units of the peak's width
    reach = _reach(b, powers)
    kinds = np.minimum(np.log2(reach).astype(int), 12)  # rows of like reach share their nodes
    result = np.empty(len(b))
    for kind in set(kinds):
        rows = kinds == kind
        result[rows] = _trapezoid(b[rows], powers, reach[rows].max())
    return result * width / np.pi


def _reach(b: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """For each row, a y beyond which the integrand adds nothing."""
    squares, y = b * b, 8.0
    reach, alive = np.empty(len(b)), np.ones(len(b), bool)
    while alive.any() and y < 1e60:
        reach[alive] = y
        alive[alive] = np.log1p(y * y * squares[alive]) @ powers < 2 * np.log(y / _NEGLIGIBLE)
        y *= max(1.25, y**0.25 / 2)
    return reach


def _trapezoid(b: np.ndarray, powers: np.ndarray, reach: float) -> np.ndarray:
    """With y = ½ sinh v the rule converges geometrically. Halve the step until results agree."""
    integrand = _Product(b, powers, reach)
    end, step = np.arcsinh(2 * reach), 0.25

    def total(v: np.ndarray) -> np.ndarray:
        return integrand.sum(np.sinh(v) / 2, np.cosh(v) / 2)

    estimate = step * (0.25 + total(np.arange(step, end, step)))
    for _ in range(20):
        previous = estimate
        estimate = (previous + step * total(np.arange(step / 2, end, step))) / 2
        step /= 2
        if (abs(estimate - previous) <= _AGREEMENT * np.sqrt(powers.sum()) * estimate).all():
            return estimate
    raise ArithmeticError("Imhof's integral did not converge. Please report these weights.")


class _Product:
    """Re Π (1 + iybᵢ)^(−powerᵢ) for y ≤ ``reach``.

    About a centre c, 1 + iyb = (1 + iyc)(1 + (b − c)w) with w = iy/(1 + iyc). Where many b lie
    near their median, their second factors are merged into one power series in w, so that the cost
    of a node does not grow with the number of weights.
    """

    def __init__(self, b: np.ndarray, powers: np.ndarray, reach: float) -> None:
        self._centre = np.median(b, axis=1, keepdims=True)
        self._largest_w = 1 / np.hypot(1 / reach, self._centre)
        offsets = (b - self._centre) * self._largest_w
        near = abs(offsets).max(axis=0) < _SERIES_RADIUS
        near &= near.sum() > _SERIES_TERMS
        self._b = np.hstack([b[:, ~near], self._centre])[:, :, np.newaxis]
        self._powers = np.append(powers[~near], powers[near].sum())
        self._series = []
        offsets, term = -offsets[:, near], powers[near]
        for order in range(1, _SERIES_TERMS + 1 if near.any() else 0):
            term = term * offsets
            self._series.append(term.sum(axis=1, keepdims=True) / order)

    def sum(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        pieces = 1 + len(y) * self._b.size // _CHUNK
        parts = zip(np.array_split(y, pieces), np.array_split(weights, pieces), strict=True)
        return np.sum([self._at(nodes) @ weight for nodes, weight in parts], axis=0)

    def _at(self, y: np.ndarray) -> np.ndarray:
        w = 1j * y / (1 + 1j * y * self._centre) / self._largest_w
        merged = np.zeros_like(w)
        for coefficient in self._series[::-1]:
            merged = (merged + coefficient) * w
        tangent = self._b * y
        phase = merged.imag - self._powers @ np.arctan(tangent)
        return np.exp(merged.real - self._powers @ np.log1p(tangent**2) / 2) * np.cos(phase)
