"""Ctrl-C and SIGTERM: stop at a moment of our choosing, with finished work on the disk."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(
            f"Stopped by {signal.Signals(number).name}. Finished work is stored; "
            "run the same command again to resume."
        )
        self.number = number


class Interrupts:
    """Raises `Interrupted` at once, or only notes the signal while it is `deferred`."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._deferred = False
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._before[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferred = True
        try:
            yield
        finally:
            self._deferred = False
        if self.received:
            raise Interrupted(self.received)

    def _handle(self, number: int, _frame: object) -> None:
        self.received = number
        if not self._deferred:
            raise Interrupted(number)
