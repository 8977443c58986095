"""Reading ``key=value`` words in Hydra's override grammar."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from rmtdist.cli.spacing import grammar_functions
from rmtdist.errors import InputError


@dataclass(frozen=True)
class Written:
    """A value as it was typed. How to read it depends on the type of its key."""

    text: str


def split(words: Iterable[str]) -> dict[str, Written]:
    """The words by key; Hydra's ``+`` and ``++`` are allowed but never needed."""
    overrides = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not equals or text.endswith(","):
            raise InputError(
                f"Cannot read {word!r}. Write key=value, with no spaces in a list: n=100,200."
            )
        overrides[key.lstrip("+")] = Written(text)
    return overrides


@cache
def _parser() -> OverridesParser:
    return OverridesParser(grammar_functions())


def values_of(key: str, text: str, textual: bool) -> list[Any]:
    """The values that ``key=text`` sweeps over.

    Text stays as it was typed (007 is not 7), and needs no quotes for spaces, accents or
    parentheses, which Hydra's grammar would refuse.
    """
    call = re.match(r"\s*(\w+)\(.*\)\s*$", text)
    is_call = call is not None and call[1] in _parser().functions.definitions
    if textual and not is_call and not text.startswith(("'", '"', "[", "${")):
        return [None if part == "null" else part for part in text.split(",")]
    try:
        override = _parser().parse_override(f"key={text}")
        if not override.is_sweep_override():
            value = override.value()
            return value if isinstance(value, list) else [value]
        return [getattr(value, "text", value) for value in override.sweep_iterator()]
    except HydraException as error:
        if not is_call:
            return [text]  # perhaps arithmetic such as round(n/3); its parameter will judge it
        reason = str(error).splitlines()[0].rpartition("': ")[2].rstrip(".")
        raise InputError(f"{key}={text} is not valid: {reason}.") from None
