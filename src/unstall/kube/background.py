"""Runs a call that may block for long, so that its caller can keep a deadline."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from unstall.model.errors import ClusterError

T = TypeVar("T")

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 2.0


def in_background(call: Callable[[], T]) -> Future[T]:
    """Run a call in a daemon thread, which, unlike an executor's, does not delay the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def unless_stopped(call: Callable[[], T], stopped: Callable[[], bool]) -> T:
    """Return the result of a call to the cluster. Once `stopped`, it has only a moment to end."""
    future = in_background(call)
    while not (future.done() or stopped()):
        wait([future], _POLL_SECONDS)
    if not wait([future], _GRACE_SECONDS).done:
        raise ClusterError("stopped before the login had finished or the cluster had answered")
    return future.result()
