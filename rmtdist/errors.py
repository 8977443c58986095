"""The errors that rmtdist raises on purpose. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class RmtdistError(Exception):
    """An error that the command line prints without a traceback."""


class InputError(RmtdistError, ValueError):
    """Bad input, refused before any work."""


class StoreError(RmtdistError):
    """A store that cannot be read or written."""


class ChangedCodeError(RmtdistError):
    """Today's code does not give the rows that the store holds."""


class SweepFailedError(RmtdistError):
    """Some realizations failed. Unless ``fail_fast`` was set, the other points are stored."""

    result: Any  # what `rmtdist.run` would have returned, with its ``failures``


class ClusterError(RmtdistError):
    """Ray could not be started, joined or kept."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    names = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names.values())}."
