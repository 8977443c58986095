"""Composing ``conf/``, a study and a machine profile with Hydra, once for a whole grid."""

import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rmtdist.cli.overrides import Written
from rmtdist.errors import InputError, suggest

_FOLDERS = {"sweep": ("rmtdist.sweeps", ""), "machine": ("rmtdist.conf", "machine")}


def options(group: str) -> dict[str, Path]:
    """The named studies (``sweep``) or machine profiles (``machine``)."""
    package, folder = _FOLDERS[group]
    return {path.stem: path for path in sorted(Path(str(files(package)), folder).glob("*.yaml"))}


def summary(path: Path) -> str:
    """The first sentence of a config's opening comment."""
    lines = path.read_text(encoding="utf-8").splitlines()
    comment = " ".join(line[1:].strip() for line in lines if line.startswith("#"))
    return re.split(r"\. (?=[A-Z])| Cost:", comment)[0].rstrip(".")


def _locate(group: str, choice: str, beside: Path) -> Path:
    known = options(group)
    if choice in known:
        return known[choice]
    for folder in (beside, beside / "sweeps"):
        for suffix in ("", ".yaml", ".yml"):
            if (path := folder / Path(choice + suffix).expanduser()).is_file():
                return path
    advice = "Check the path." if choice.endswith((".yaml", ".yml")) else suggest(choice, known)
    raise InputError(f"{group}={choice}: there is no such name or file. {advice}")


def _load(path: Path) -> DictConfig:
    try:
        with path.open("rb") as file:
            node = OmegaConf.load(file)
    except (yaml.YAMLError, OSError, OmegaConfBaseException) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(node, DictConfig):
        raise InputError(f"{path} must hold `key: value` lines, not a list.")
    if not node:
        raise InputError(f"{path} is empty. Write `key: value` lines, as --cfg job prints them.")
    return node


def _composed(chosen: Mapping[str, Path]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The composed config, and the ``hydra.sweeper.params`` that a study may set instead."""
    store = ConfigStore.instance()
    for group, path in chosen.items():
        node = _load(path)
        if "defaults" in node:  # it builds on other configs of its group
            siblings = {sibling.stem: sibling for sibling in path.parent.glob("*.y*ml")}
            mentioned = str(node["defaults"])
            for name, other in {**options(group), **siblings}.items():
                if name in mentioned:
                    store.store(name, _load(other), group, package="_global_")
        store.store("_chosen_", node, group, package="_global_")
    try:
        with initialize_config_module("rmtdist.conf", version_base="1.3"):
            config = compose("config", [f"{g}=_chosen_" for g in chosen], return_hydra_config=True)
    except (HydraException, OmegaConfBaseException) as error:
        names = " and ".join(map(str, chosen.values()))
        raise InputError(f"Cannot compose {names}: {str(error).splitlines()[0]}") from None
    swept = {key: Written(str(text)) for key, text in (config.hydra.sweeper.params or {}).items()}
    job = _plain(config)
    del job["hydra"]
    return job, {key.lstrip("+"): value for key, value in swept.items()}


def _plain(config: DictConfig) -> Any:
    """As dicts and lists, with interpolations and ``???`` left for later."""
    return OmegaConf.to_container(config)


def _flat(config: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(config)
    if isinstance(flat.get("ray"), dict):
        flat |= {f"ray.{key}": value for key, value in flat.pop("ray").items()}
    return flat


def configs(
    study: str | None, machine: str | None, within: tuple[Path, ...] = ()
) -> Iterator[dict[str, Any]]:
    """One flat config for each grid of the study."""
    chosen = {}
    if study is not None:
        chosen["sweep"] = _locate("sweep", study, within[-1].parent if within else Path())
        if chosen["sweep"].resolve() in within:
            raise InputError(f"{chosen['sweep']} lists itself among its parts. Remove that part.")
    if machine is not None:
        chosen["machine"] = _locate("machine", machine, Path())
    job, swept = _composed(chosen)
    parts = job.pop("parts", None) or [{}]
    shared = {**_flat(job), **swept}
    for part in parts if isinstance(parts, list) else [parts]:
        if isinstance(part, dict):
            yield {**shared, **_flat(part)}
        else:
            own = {
                key: shared[key] for key in _flat(_plain(_load(chosen["sweep"]))) if key in shared
            }
            for config in configs(str(part), machine, (*within, chosen["sweep"].resolve())):
                yield {**config, **own}
