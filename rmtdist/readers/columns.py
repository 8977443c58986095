"""What the names in a table's header say about its columns."""

import re
from collections.abc import Sequence

_ROW_NUMBERS = re.compile(r"|unnamed: \d+|__index_level_\d+__")
_NOT_FEATURES = re.compile(r"labels?|targets?|class|id|index")


def feature_columns(names: Sequence[str]) -> list[int]:
    """The positions of the columns to read: all but the row numbers that pandas and R write."""
    plain = [name.strip().lower() for name in names]
    skip = len(plain) > 1 and _ROW_NUMBERS.fullmatch(plain[0]) and any(plain[1:])
    kept = list(range(1 if skip else 0, len(plain)))
    for position in kept:
        if len(kept) > 1 and _NOT_FEATURES.fullmatch(plain[position]):
            raise ValueError(
                f"column {names[position].strip()!r} does not look like a feature, and would "
                "distort the covariance. Remove it, or rename it if it is one."
            )
    return kept
