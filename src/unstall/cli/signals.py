"""Turns SIGINT and SIGTERM into a flag that a long-running command polls."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread


class StopSignals:
    """The signals received so far. Calling it says whether there has been any."""

    def __init__(self) -> None:
        self.numbers: list[int] = []

    def __call__(self) -> bool:
        return bool(self.numbers)


@contextmanager
def until_signalled() -> Iterator[StopSignals]:
    """Catch SIGINT and SIGTERM, so that the command can end cleanly. A second Ctrl-C aborts it."""
    received = StopSignals()

    def note(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in received.numbers:
            raise KeyboardInterrupt
        received.numbers.append(number)

    # Python lets only the main thread handle signals.
    handled = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {number: signal.signal(number, note) for number in handled}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
