"""The textbook loops, a realization a call: draw n samples, form C, then solve or diagonalise."""

import numpy as np


def covariance(rng: np.random.Generator, eigenvalues: np.ndarray, n: int) -> np.ndarray:
    samples = rng.standard_normal((n, len(eigenvalues))) * np.sqrt(eigenvalues)
    return samples.T @ samples / n


def denoiser_of(c: np.ndarray, sigma2: float) -> np.ndarray:
    identity = np.eye(len(c))
    return c @ np.linalg.solve(c + sigma2 * identity, identity)


def root_of(c: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(c)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def denoiser(
    rng: np.random.Generator,
    eigenvalues: np.ndarray,
    n: int,
    sigma2: float,
    x: np.ndarray | None = None,
) -> np.ndarray:
    """Mx; x is all ones unless given."""
    matrix = denoiser_of(covariance(rng, eigenvalues, n), sigma2)
    return matrix @ (np.ones(len(matrix)) if x is None else x)


def shrinkage(
    rng: np.random.Generator, eigenvalues: np.ndarray, n: int, sigma2: float
) -> tuple[np.ndarray, float, float]:
    matrix = denoiser_of(covariance(rng, eigenvalues, n), sigma2)
    diagonal = np.diag(matrix)
    return diagonal, diagonal.mean(), (matrix**2).sum() - diagonal @ diagonal


def sampling_map(rng: np.random.Generator, eigenvalues: np.ndarray, n: int) -> np.ndarray:
    return root_of(covariance(rng, eigenvalues, n)) @ np.ones(len(eigenvalues))


def sqrt_scaling(rng: np.random.Generator, eigenvalues: np.ndarray, n: int) -> np.ndarray:
    return np.diag(root_of(covariance(rng, eigenvalues, n)))


def split_consistency(
    rng: np.random.Generator, eigenvalues: np.ndarray, n: int, noise_seeds: int = 16
) -> tuple[float, float]:
    noise = rng.standard_normal((len(eigenvalues), noise_seeds))
    a, b = (root_of(covariance(rng, eigenvalues, n)) @ noise for _ in range(2))
    lengths = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    return ((a * b).sum(0) / lengths).mean(), (((a - b) ** 2).sum(0) / lengths).mean()


def eigenvalues(rng: np.random.Generator, spectrum: np.ndarray, n: int) -> np.ndarray:
    return np.linalg.eigvalsh(covariance(rng, spectrum, n))[::-1]


def scaling_mean(eigenvalues: np.ndarray, n: int, nodes: int = 8000) -> np.ndarray:
    """Result 5.1 on an even grid in u, with a bisection for κ at each node."""
    grid = np.linspace(0, 200, nodes)
    kept = np.empty((nodes, len(eigenvalues)))
    for row, u in zip(kept, grid, strict=True):
        low, high = u**2, u**2 + eigenvalues.sum() / n
        for _ in range(60):
            middle = (low + high) / 2
            excess = middle - u**2 - middle / n * np.sum(eigenvalues / (eigenvalues + middle))
            low, high = (low, middle) if excess > 0 else (middle, high)
        row[:] = eigenvalues / (eigenvalues + high)
    return 2 / np.pi * np.trapezoid(kept, grid, axis=0)
