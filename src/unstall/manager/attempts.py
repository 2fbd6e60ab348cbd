"""Makes changes that do not depend on each other, so that one which fails holds up no other."""

import random
from collections import deque
from collections.abc import Callable, Iterable

from unstall.model.errors import UnstallError

_MOST_FAILURES = 10  # beyond which the fault is hardly a node's, and more requests would be a storm


def try_all(changes: Iterable[Callable[[], object]]) -> None:
    """Raises the first failure. The order is kept until then."""
    waiting, failures = deque(changes), list[UnstallError]()
    while waiting and len(failures) < _MOST_FAILURES:
        try:
            waiting.popleft()()
        except UnstallError as error:
            if not failures:  # so that the same few cannot keep the rest waiting each time
                waiting = deque(random.sample(list(waiting), len(waiting)))
            failures.append(error)
    if failures:
        raise failures[0]
