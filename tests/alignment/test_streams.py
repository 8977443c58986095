"""Values recorded from the first release. If they change, stored rows cannot be extended."""

import numpy as np
import pytest

from rmtdist.experiments.capacity import capacity
from rmtdist.experiments.coverage import coverage
from rmtdist.experiments.trajectory_gap import trajectory_gap

# The first realization, and the first of the second block.
RECORDED = [
    (
        capacity,
        {"d": 64, "layers": 4, "distribution": "gaussian"},
        8192,
        {"surprisal": [4.27356294111, 3.27794148647]},
    ),
    (
        capacity,
        {"d": 64, "layers": 4, "distribution": "uniform"},
        8192,
        {"surprisal": [6.06319069358, 3.23462311836]},
    ),
    (
        capacity,
        {"d": 64, "layers": 4, "distribution": "rademacher"},
        8192,
        {"surprisal": [5.21789754842, 5.21165585487]},
    ),
    (
        coverage,
        {"d": 16, "scheme": "isotropic", "feedback_samples": 1000},
        8192,
        {"coverage": [0.0630848088007, 0.0574715461258]},
    ),
    (
        coverage,
        {"d": 16, "scheme": "rademacher", "feedback_samples": 1000},
        8192,
        {"coverage": [0.0604840789186, 0.0611485728829]},
    ),
    (
        coverage,
        {"d": 16, "scheme": "subspace", "feedback_samples": 1000},
        8192,
        {"coverage": [0.0013543461683, 0.0154018887454]},
    ),
    (
        coverage,
        {"d": 16, "scheme": "axis", "feedback_samples": 1000},
        8192,
        {"coverage": [0.328452800186, 1.89105854972e-05]},
    ),
    (
        coverage,
        {"d": 16, "scheme": "geometric_axis", "feedback_samples": 1000},
        8192,
        {"coverage": [0.0568045009028, 0.0618037845758]},
    ),
    (
        trajectory_gap,
        {"hidden": "16x16", "steps": 10},
        32,
        {
            "gap": [0.109867308903, 0.103844685582],
            "bridge_gap": [0.189965339398, 0.140514672341],
            "response_gap": [0.113685106846, 0.106386859417],
        },
    ),
]


@pytest.mark.parametrize(("experiment", "params", "second", "recorded"), RECORDED)
def test_the_random_stream_has_not_changed(experiment, params, second, recorded):
    drawn = experiment.sample(second + 1, **params)
    for name, values in recorded.items():
        np.testing.assert_allclose(drawn[name][[0, second]], values, rtol=1e-9)
