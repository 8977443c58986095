"""What an experiment's author uses. The built-in experiments use this and nothing more."""

from rmtdist.authoring.definition import Experiment, experiment
from rmtdist.authoring.files import File, InputFile
from rmtdist.authoring.parameters import Bounds
from rmtdist.authoring.predictions import Moments, Paired, PointMass

__all__ = [
    "Bounds",
    "Experiment",
    "File",
    "InputFile",
    "Moments",
    "Paired",
    "PointMass",
    "experiment",
]
