"""Experiments that each strain one part of the framework."""

import numpy as np

from rmtdist import experiment


@experiment
def empty(rng: np.random.Generator, *, k: int = 0) -> dict:
    return {"value": 1.0}


@experiment
def heavy(rng: np.random.Generator) -> dict:
    """About 10 ms of cache-resident linear algebra."""
    return {"value": np.linalg.eigvalsh(rng.standard_normal((12, 128, 128))).max()}


@experiment
def scalars(rng: np.random.Generator, size: int) -> dict:
    return {"value": rng.standard_normal(size)}


@experiment
def wide(rng: np.random.Generator, size: int) -> dict:
    return {"value": np.full((size, 1024), rng.random())}


scalars.block(lambda: 65536)
