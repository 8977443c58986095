"""Imports point down, and each heavy library stays in its place. See docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import rmtdist

PACKAGE = Path(rmtdist.__file__).parent
MATHEMATICS = {"errors", "units", "moments", "spectra", "samplers", "theory", "laws", "alignment"}
MAY_IMPORT = {
    **dict.fromkeys(MATHEMATICS, MATHEMATICS),
    "theory": MATHEMATICS - {"samplers"},
    "laws": MATHEMATICS - {"samplers"},
    "samplers": MATHEMATICS - {"laws"},
    "readers": {"errors"},
    "authoring": {"errors"},
    "experiments": MATHEMATICS | {"authoring", "readers"},
    "store": {"errors", "authoring"},
    "engine": MATHEMATICS | {"authoring", "store"},
    "analysis": MATHEMATICS | {"authoring", "store"},
    "cli": {"errors", "authoring", "engine", "analysis"},
    "sweep": {"cli"},
    "conf": set(),
    "sweeps": set(),
}
ONLY_IN = {
    "ray": ("engine/ray_relay.py",),
    "hydra": ("cli/",),
    "omegaconf": ("cli/",),
    "pyarrow": ("store/", "readers/", "analysis/"),
    "pandas": ("store/frames.py", "engine/outcome.py", "readers/", "analysis/", "experiments/"),
    "matplotlib": ("analysis/", "experiments/"),
}


def imports(file):
    """All that a file imports when it runs, also inside functions."""
    waiting = [ast.parse(file.read_bytes())]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)):
            waiting += ast.iter_child_nodes(node)


PARTS = sorted(p for p in PACKAGE.iterdir() if p.stem[0] not in "_." and p.name != "py.typed")


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.stem)
def test_imports_point_down(part):
    for file in part.rglob("*.py") if part.is_dir() else [part]:
        place = file.relative_to(PACKAGE).as_posix()
        for name in imports(file):
            top, below = [*name.split("."), None][:2]
            if top == "rmtdist" and below:
                assert below in {part.stem, *MAY_IMPORT[part.stem]}, f"{place} imports {name}"
            assert place.startswith(ONLY_IN.get(top, "")), f"{place} imports {name}"
            if part.stem == "experiments" and below == "authoring":
                assert name.rpartition(".")[2] in rmtdist.__all__, f"{name} is not public"
