"""The code behind an experiment: the user's own modules, and a fingerprint of it all."""

import ast
import hashlib
import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

from rmtdist.authoring.definition import Experiment

_PACKAGE = Path(__file__).parents[1]
_NOT_SAMPLING = {"analysis", "cli", "conf", "sweeps"}


@dataclass(frozen=True)
class Source:
    path: str
    text: bytes


@cache
def _installed_roots() -> tuple[str, ...]:
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return tuple(f"{root}{os.sep}" for root in roots)


def _is_own(name: str, file: str | None) -> bool:
    """Whether a module is the user's, rather than Python's, rmtdist's or an installed one."""
    return (
        isinstance(file, str)
        and file.endswith(".py")
        and name.partition(".")[0] != "rmtdist"
        and not file.startswith(_installed_roots())
    )


def loaded_own_modules() -> list[str]:
    modules = list(sys.modules.items())
    return [n for n, m in modules if _is_own(n, getattr(m, "__dict__", {}).get("__file__"))]


def _locate(name: str, folder: str | None) -> str | None:
    """A module's file, found without running it. ``folder`` is searched first."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None)
    folders, spec = [folder, *sys.path] if folder else sys.path, None
    for part in name.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or ())
    return spec.origin if spec else None


@lru_cache(maxsize=256)
def _parsed(name: str, source: Source) -> tuple[frozenset[str], str]:
    """What a module imports, and a hash of its code without comments or layout."""
    tree = ast.parse(source.text)
    package = name if source.path.endswith("__init__.py") else name.rpartition(".")[0]
    imported = {name.rpartition(".")[0], *_imports(tree, package)}
    return frozenset(imported), hashlib.sha256(ast.dump(tree).encode()).hexdigest()


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def own_sources(roots: Iterable[str], folder: str | None = None) -> dict[str, Source]:
    """The user's modules among ``roots`` and all that they import, also inside functions."""
    found: dict[str, Source] = {}
    waiting, seen = list(roots), {""}
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            file = _locate(name, folder)
            if file and _is_own(name, file):
                with suppress(OSError, SyntaxError):
                    source = Source(file, Path(file).read_bytes())
                    waiting += _parsed(name, source)[0]
                    found[name] = source
    return found


@cache
def package_digest() -> str:
    """A hash of the part of rmtdist that workers run."""
    digest = hashlib.sha256()
    for folder in sorted(_PACKAGE.iterdir()):
        if folder.name not in _NOT_SAMPLING:
            for file in sorted(folder.rglob("*.py")) if folder.is_dir() else [folder]:
                digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def installed_distributions() -> dict[str, str]:
    """Each installed package's version, from the names of its metadata folder."""
    found: dict[str, str] = {}
    roots = _installed_roots()
    for folder in reversed(sys.path):
        if folder.startswith(roots) and f"{folder}{os.sep}" not in roots:
            continue  # copies that a package such as Ray bundles, and adds to the path
        with suppress(OSError):
            for entry in os.listdir(folder):  # noqa: PTH208 (a Path for each would cost more)
                if entry.endswith(".dist-info"):
                    name, _, version = entry.removesuffix(".dist-info").partition("-")
                    found[name.lower()] = version
    return dict(sorted(found.items()))


def libraries_used(experiment: Experiment) -> list[str]:
    """The installed packages that the user's modules import under their own names."""
    modules = own_sources([experiment.__module__]).items()
    imported = {name.partition(".")[0] for item in modules for name in _parsed(*item)[0]}
    return sorted(imported & installed_distributions().keys() - {"rmtdist"})


def fingerprint(experiment: Experiment) -> str | None:
    """A hash that changes with any edit but a comment's, and with any package's version.

    An equal hash spares most of the replay that checks stored rows; it never replaces it. None
    for a function that may depend on more than files: a closure, or one from a script or notebook.
    """
    function = inspect.unwrap(experiment)
    if experiment.__module__ == "__main__" or "<locals>" in function.__qualname__:
        return None
    return module_fingerprint(experiment.__module__)


def module_fingerprint(module: str, folder: str | None = None) -> str | None:
    """The same from the files alone, running none. None if the module cannot be found."""
    if _locate(module, folder) is None:
        return None
    digest = hashlib.sha256(repr((package_digest(), installed_distributions())).encode())
    for name, source in sorted(own_sources([module], folder).items()):
        digest.update(f"{name}:{_parsed(name, source)[1]}".encode())
    return digest.hexdigest()[:16]
