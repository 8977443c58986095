"""The store: partitioned Parquet tables, and the journal beside them. See docs/store.md."""

from rmtdist.store.journal import Failure
from rmtdist.store.table import Damage, StoredPoint, Table, open_store

__all__ = ["Damage", "Failure", "StoredPoint", "Table", "open_store"]
