"""Where things are in a store.

A table's folder holds Parquet files and nothing else, so that any reader can take it whole.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
PRIVATE = "_rmtdist"
SEGMENT_NAME = re.compile(r"part-\d{12}\.parquet")


@dataclass(frozen=True)
class Layout:
    store: Path
    experiment: str

    @property
    def table(self) -> Path:
        return self.store / self.experiment

    @property
    def private(self) -> Path:
        """The journal, the lock, files being written and damaged files."""
        return self.store / PRIVATE / self.experiment

    @property
    def journal(self) -> Path:
        return self.private / "journal.jsonl"


def point_folder(params: Mapping[str, Any], key: str) -> str:
    """``point=d64_n128_…``: a label for people, then the key that makes it unique.

    It starts with a letter, so that no reader takes it for a number or a date.
    """
    numbers = [
        f"{name}{'_' * name[-1].isdigit()}{value:g}"
        for name, value in params.items()
        if type(value) in (int, float)
    ]
    label = re.sub(r"[^A-Za-z0-9._-]", "", "_".join(numbers))[:60]
    return f"point={label if label[:1].isalpha() else 'p' + label}_{key[:16]}"


def segment_name(first: int) -> str:
    return f"part-{first:012d}.parquet"


def segment_span(row_bytes: int) -> int:
    """How many realization numbers a file covers: a power of two that fills at most 16 MiB."""
    return 1 << min(20, max(0, ((16 << 20) // row_bytes).bit_length() - 1))
