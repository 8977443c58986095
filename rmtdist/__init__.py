"""Distributed Monte-Carlo parameter sweeps, stored in Parquet and tested against theory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rmtdist import analysis, laws, theory
    from rmtdist.authoring import (
        Bounds,
        Experiment,
        File,
        InputFile,
        Moments,
        Paired,
        PointMass,
        experiment,
    )
    from rmtdist.engine.api import run
    from rmtdist.store.frames import load

__version__ = "0.1.0"
__all__ = [
    "Bounds",
    "Experiment",
    "File",
    "InputFile",
    "Moments",
    "Paired",
    "PointMass",
    "analysis",
    "experiment",
    "laws",
    "load",
    "run",
    "theory",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'rmtdist' has no attribute {name!r}")
    if name in ("analysis", "laws", "theory"):
        return import_module(f"rmtdist.{name}")
    home = {"run": "engine.api", "load": "store.frames"}.get(name, "authoring")
    return getattr(import_module(f"rmtdist.{home}"), name)


def __dir__() -> list[str]:
    return __all__
