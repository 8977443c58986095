"""Looking after a table as a whole: its lock, its damaged files, and setting it aside."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rmtdist.errors import InputError
from rmtdist.store import journal
from rmtdist.store.layout import PRIVATE, Layout, point_folder
from rmtdist.store.table import Table
from rmtdist.store.writer import writing_to


def check_writable(layout: Layout) -> None:
    """Refuse a store that plainly cannot be written or kept, without creating anything."""
    if "/runtime_resources/working_dir_files/" in layout.store.resolve().as_posix():
        raise InputError(
            f"store={layout.store} is inside Ray's copy of the working directory, which Ray "
            "deletes after the job. Give store= an absolute path."
        )
    for target in (layout.table, layout.private):
        nearest = next(p for p in (target, *target.absolute().parents) if os.path.lexists(p))
        if not nearest.is_dir():
            problem = "is not a folder"
        elif not os.access(nearest, os.W_OK | os.X_OK):
            problem = "is not writable"
        else:
            continue
        raise InputError(f"Cannot write the store: {nearest} {problem}. Choose another store=.")


@contextmanager
def locked(layout: Layout, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold the table's lock, waiting for any other sweep. A killed holder loses it at once."""
    lock = FileLock(layout.private / "lock")
    with writing_to(layout.store):
        layout.private.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
    try:
        if not layout.table.exists():  # the user removed the table to start afresh
            layout.journal.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def clear_damage(table: Table) -> None:
    """Move damaged files out of the table and forget deleted ones, so their rows are missing."""
    if not table.damaged:
        return
    with writing_to(table.layout.store):
        for damage in table.damaged:
            if damage.path.exists():
                name = f"{damage.path.parent.name}.{damage.path.stem}.damaged"
                damage.path.replace(table.layout.private / name)
        removed = {d.path.parent.name for d in table.damaged if not d.path.parent.exists()}
        gone = [k for k, p in table.by_key.items() if point_folder(p.params, k) in removed]
        files = [damage.path.relative_to(table.path).as_posix() for damage in table.damaged]
        journal.append(table.layout.journal, forgotten=files, points=gone)
    for key in gone:
        del table.by_key[key]
    table.damaged = []


def archive(layout: Layout) -> Path:
    """Move a table, whole, into a store of its own, and return that store."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    homes = (layout.store / PRIVATE / "_archive" / f"{stamp}-{n}" for n in itertools.count(1))
    new = Layout(next(home for home in homes if not home.exists()), layout.experiment)
    with writing_to(layout.store):
        new.private.mkdir(parents=True)
        layout.table.rename(new.table)
        with suppress(FileNotFoundError):
            layout.journal.rename(new.journal)
    return new.store
