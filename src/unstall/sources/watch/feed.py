"""Merges all the watches of one target into one stream of updates."""

import threading
from collections.abc import Callable, Collection, Set
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from time import monotonic
from typing import Self

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.model.errors import UsageError
from unstall.model.target import Target
from unstall.model.watch import Gap, Synced, Update, WatchDenied
from unstall.sources.cluster.plan import pods_refused, resolve, watches_for
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader
from unstall.sources.watch.clock import ArrivalClock
from unstall.sources.watch.queue import UpdateQueue
from unstall.sources.watch.watcher import Watcher

# A thread that is connecting or listing cannot be woken. It ends with that request, or with us.
_CLOSING_SECONDS = 0.2


class Feed:
    """The updates of a target. Entering it lists the primary kind, and starts a thread a kind.

    That raises UsageError if the target does not exist, and ClusterError if its pods cannot be
    listed and watched. From then on a fault of the cluster's is a `Gap` or a `WatchDenied`.
    """

    def __init__(
        self,
        connection: Connection,
        target: Target,
        *,
        queries_for: Callable[[Client, Target], list[Query]] = watches_for,
        urgent: Collection[str] = (),
    ) -> None:
        """Log in. A dead watch of an `urgent` kind is noticed within seconds, at some cost."""
        self._urgent = urgent
        self._queries_for = queries_for
        if target.is_generic or target.has_no_pods:
            raise UsageError(
                f"cannot follow {target.ref.type_and_name}; give its pods' labels with -l, "
                "or ask `unstall why` about it"
            )
        self._client = Client(connection)
        self.target = resolve(Reader(self._client), target)
        self._clock = ArrivalClock()
        self._queue = UpdateQueue()
        self._watchers: list[Watcher] = []
        self._threads: list[threading.Thread] = []
        self._awaited = {self.primary_kind}  # the kinds whose first listing has yet to be taken
        self._stopped = threading.Event()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(self._client)
            cleanup.callback(self._stop)
            self._start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def synced(self) -> bool:
        """Whether each kind's first listing, or its denial, has been taken."""
        return not self._awaited

    @property
    def awaited(self) -> Set[str]:
        """The kinds that keep it from being synced."""
        return self._awaited

    @property
    def answered(self) -> bool:
        """Whether the server has ever answered."""
        return self._client.answered

    @property
    def server(self) -> str:
        """The API server's address."""
        return self._client.server

    @property
    def primary_kind(self) -> str:
        """The kind that must be watched for the others to be of any use."""
        return "BundleDeployment" if self.target.is_fleet else "Pod"

    def now(self) -> datetime:
        """Return the time by the clock that stamps the updates."""
        return self._clock.now()

    def take(self, timeout: float) -> list[Update]:
        """Return all that has arrived, oldest first, waiting up to `timeout` for the first.

        After closing, it returns the rest and the gaps that were still open.
        """
        updates = self._queue.take(timeout)
        if self._awaited:
            self._awaited -= {
                each.kind for each in updates if isinstance(each, Synced | WatchDenied)
            }
        return updates

    def open_gaps(self) -> list[Gap]:
        """Return a gap for each kind that is out of date now. `take` gives one only as it ends."""
        now = self.now()
        return [gap for watcher in self._watchers if (gap := watcher.health.gap(now))]

    def heard_since(self, moment: datetime, kinds: Collection[str]) -> bool:
        """Whether the watches of these kinds work, and have been up to date since then."""
        healths = (each.health for each in self._watchers if each.query.kind in kinds)
        return all(not each.why and each.heard and each.heard >= moment for each in healths)

    def _start(self) -> None:
        queries = self._queries_for(self._client, self.target)
        self._awaited = {query.kind for query in queries}
        self._watchers = [
            Watcher(self._client, q, self._clock, self._queue, urgent=q.kind in self._urgent)
            for q in queries
        ]
        primary = self._watchers[0]
        try:
            self._clock.correct(primary.peek().time)
            self._spawn("clock", partial(self._clock.detect_pauses, self._stopped))
            primary.connect()
        except ApiError as error:
            raise pods_refused(primary.query, error) from None
        for watcher in self._watchers:
            self._spawn(watcher.query.kind, watcher.run)

    def _spawn(self, name: str, run: Callable[[], None]) -> None:
        thread = threading.Thread(target=run, name=f"watch {name}", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _stop(self) -> None:
        self._queue.close(self.open_gaps())
        self._stopped.set()
        for watcher in self._watchers:
            watcher.stop()
        deadline = monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - monotonic(), 0))
