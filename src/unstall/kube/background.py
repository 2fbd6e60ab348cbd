"""Runs a call that may block for long, so that its caller can keep a deadline."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from unstall.model.errors import ClusterError

T = TypeVar("T")
U = TypeVar("U")

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 2.0


def in_background(call: Callable[[], T]) -> Future[T]:
    """Run a call in a daemon thread, which, unlike an executor's, does not delay the exit."""
    return in_threads(lambda _: call(), [None], 1)[0]


def in_threads(call: Callable[[U], T], inputs: Sequence[U], threads: int) -> list[Future[T]]:
    """Run a call on each input, in order, in at most so many daemon threads."""
    futures: list[Future[T]] = [Future() for _ in inputs]
    pending = iter(range(len(inputs)))  # shared by the threads

    def run() -> None:
        for index in pending:
            try:
                futures[index].set_result(call(inputs[index]))
            except Exception as error:
                futures[index].set_exception(error)

    for _ in inputs[:threads]:
        threading.Thread(target=run, daemon=True).start()
    return futures


def unless_stopped(call: Callable[[], T], stopped: Callable[[], bool]) -> T:
    """Return the result of a call to the cluster. Once `stopped`, it has only a moment to end."""
    future = in_background(call)
    while not (future.done() or stopped()):
        wait([future], _POLL_SECONDS)
    if not wait([future], _GRACE_SECONDS).done:
        raise ClusterError("stopped before the login had finished or the cluster had answered")
    return future.result()
