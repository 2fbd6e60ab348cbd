"""Sends requests, and keeps account of what they gave and what they did not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import structs

from unstall.kube.background import in_threads
from unstall.kube.client import Client, Response
from unstall.kube.errors import ApiError
from unstall.kube.transport import CONNECTIONS
from unstall.model import kinds
from unstall.model.errors import ClusterError
from unstall.model.event import Event
from unstall.model.logs import ContainerLog
from unstall.model.meta import Ref, Resource
from unstall.model.node import KubeletEvidence
from unstall.model.phrasing import join_names
from unstall.model.snapshot import Coverage, Need, Snapshot, Unread
from unstall.sources.cluster.discovery import Discovery
from unstall.sources.cluster.query import Found, Query
from unstall.sources.interning import PodInterner
from unstall.sources.snapshot_builder import SnapshotBuilder

T = TypeVar("T")
U = TypeVar("U")
_Outcome = Response[list[Found]] | ClusterError

# Up to this many objects, or namespaces, are asked for one by one. More take one wider list.
FEW = 8
_MOST_BY_NAME = 6 * FEW  # objects whose events are asked for one by one, in all
# One list of all pods would spare requests, but can be gigabytes from a struggling API server.
MOST_NODES_LISTED = 20
# Each takes a request, on a healthy cluster too.
MOST_SECRETS = 100
# How many listings may run beside the one that the caller waits for.
_MOST_AHEAD = 3


class Reader:
    """Sends queries, and gathers their answers and failures into a snapshot.

    Requests run in threads, but only the caller's thread stores their answers.
    """

    def __init__(self, client: Client, interner: PodInterner | None = None) -> None:
        self.client = client
        self.discovery = Discovery(client)
        self._interner = interner
        self.objects: dict[Ref, Resource] = {}
        self.events: dict[Event, None] = {}  # ordered, and two queries may return one event
        self.extras: list[KubeletEvidence | ContainerLog] = []
        self.lost: ClusterError | None = None  # why the server no longer answers
        self._started: dict[Query, Future[_Outcome]] = {}
        self._answered: set[Query] = set()
        self._fetched: set[Need] = set()
        self._scopes_listed: Counter[Query] = Counter()  # namespaces, by their kind's whole listing
        self._failed_listings: dict[str, dict[str, str]] = defaultdict(dict)  # why, by namespace
        self._events_asked = 0
        self._refusals: dict[Query, ClusterError] = {}
        self._coverage: set[Coverage] = set()
        self._absent: set[Ref] = set()
        self._unread: dict[str, Unread] = {}
        self._harmless_because = ""
        self._times: dict[str, datetime] = {}  # of the first answer about each kind

    def start(self, queries: Iterable[Query]) -> None:
        """Send queries ahead, a few at a time. Their answers count once they are asked for."""
        asked = list(queries)
        self._started |= zip(asked, in_threads(self._send, asked, _MOST_AHEAD), strict=True)

    def require(self, *queries: Query) -> list[Resource]:
        """Return the objects that the queries find. The first failure is raised."""
        found = []
        for query, outcome in zip(queries, concurrently(self._run, queries), strict=True):
            if isinstance(outcome, ClusterError):
                raise outcome
            found += self._store(query, outcome)
        return found

    @contextmanager
    def optional(self, because: str) -> Iterator[None]:
        """Mark whatever cannot be read within this block as harmless to a verdict."""
        outer, self._harmless_because = self._harmless_because, because
        try:
            yield
        finally:
            self._harmless_because = outer

    def attempt(self, what: str, queries: Iterable[Query]) -> list[Query]:
        """Run the queries that have no answer yet, and return those that failed."""
        asked = [query for query in dict.fromkeys(queries) if not self.has_answered(query)]
        failed = []
        for query, outcome in zip(asked, concurrently(self._run, asked), strict=True):
            if not isinstance(outcome, ClusterError):
                self._store(query, outcome)
            elif not _only_absent(query, outcome):
                self.missed(what, str(outcome))
                failed.append(query)
            elif query.name:
                self._absent.add(Ref(query.kind, query.namespace, query.name))
        return failed

    def list_all(self, queries: Sequence[Query]) -> dict[Query, ClusterError]:
        """Run listings, and return why some failed. A custom kind that is not served is empty."""
        failed = {}
        for query, outcome in zip(queries, concurrently(self._run, queries), strict=True):
            if not isinstance(outcome, ClusterError):
                self._store(query, outcome)
            elif _only_absent(query, outcome) or self._lacks_group(query, outcome):
                self._coverage.add(Coverage(query.kind))
            else:
                failed[query] = outcome
        return failed

    def fetch(self, needs: Collection[Need]) -> bool:
        """Read what the rules ask for, in as few requests as will do. False if none is new.

        Of the nodes whose pods are needed, those that are asked for most often come first.
        """
        alike: dict[Need, list[Need]] = defaultdict(list)
        for need, _ in Counter(needs).most_common():
            if need not in self._fetched:
                blank = Ref(need.ref.kind, name="*" if need.ref.name else "")
                alike[structs.replace(need, ref=blank, node="")].append(need)
        self._fetched.update(needs)
        lone = (some[0] for like, some in alike.items() if len(some) == 1 and not like.ref.name)
        listings = (Query(n.ref.kind, n.ref.namespace) for n in lone if not (n.node or n.events))
        self.start(query for query in listings if self._is_next(query))
        # Listings go first, as they may answer the rest.
        for like in sorted(alike, key=lambda each: (each.events, bool(each.ref.name))):
            refs = [need.ref for need in alike[like]]
            if like.metadata_only:
                self._list_metadata(like.what, refs)
                continue
            if like.ref.kind == "Secret":
                self._get_secrets(like.what, refs)
                continue
            kind = kinds.KINDS[like.ref.kind]
            if like.events:
                self.events_about(like.what, refs)
            elif like.ref.name:
                self.get_named(like.what, kind, refs, prove_absence=like.prove_absence)
            else:
                self._list(
                    like.what, [Query(kind.name, n.ref.namespace, node=n.node) for n in alike[like]]
                )
        return bool(alike)

    def _is_next(self, listing: Query) -> bool:
        """Whether `_list` is about to send this very query."""
        is_known = self.has_answered(listing) or listing in self._refusals
        return not is_known and self._scopes_listed[Query(listing.kind)] < FEW

    def _list(self, what: str, queries: Sequence[Query]) -> None:
        """List a kind in some namespaces or on some nodes. Past a few namespaces, list them all."""
        everywhere = Query(queries[0].kind)
        self._scopes_listed[everywhere] += sum(not query.node for query in queries)
        if not queries[0].node and self._scopes_listed[everywhere] > FEW:
            self.list_all([] if self.has_answered(everywhere) else [everywhere])
        some = [query for query in queries[:MOST_NODES_LISTED] if not self.has_answered(query)]
        for query, error in self.list_all(some).items():
            self._missed_in(what, query.namespace, str(error))
        if len(queries) > MOST_NODES_LISTED and not self.has_answered(everywhere):
            scopes = "nodes" if queries[0].node else "namespaces"
            why = f"only {MOST_NODES_LISTED} of {len(queries)} {scopes} were read; -A reads all"
            self.missed(what, why)

    def _missed_in(self, what: str, namespace: str, why: str) -> None:
        """Note a listing that failed. Its first reason is kept, with every further namespace."""
        reasons = self._failed_listings[what]
        reasons.setdefault(namespace, why)
        first, *others = reasons
        if also := join_names(filter(None, others)):
            self._unread[what] = structs.replace(
                self._unread[what], why=f"{reasons[first]}; also in {also}"
            )
        self.missed(what, why)

    def _get_secrets(self, what: str, refs: Sequence[Ref]) -> None:
        """Learn whether these Secrets exist, each by its name."""
        named = (ref for ref in refs if ref.namespace and _is_valid(ref))
        queries = [Query(r.kind, r.namespace, r.name, discovered=kinds.SECRETS) for r in named]
        if len(self.attempt(what, queries[:FEW])) < FEW:  # or else the right is lacking
            self.attempt(what, queries[FEW:MOST_SECRETS])
        if len(queries) > MOST_SECRETS:
            self.missed(what, f"only {MOST_SECRETS} of {len(queries)} were sought; -n seeks fewer")

    def _list_metadata(self, what: str, refs: Sequence[Ref]) -> None:
        """List the metadata of a resource that discovery knows, in the namespaces of `refs`."""
        try:
            kind = None if self.lost else self.discovery.find(refs[0].kind, refs[0].group)
        except ClusterError as error:
            self.missed(what, str(error))
            return
        if kind:
            queries = (Query.of(kind, scope) for scope in _scopes(ref.namespace for ref in refs))
            self.attempt(what, (replace(query, metadata_only=True) for query in queries))

    def get_named(
        self, what: str, kind: kinds.Kind, refs: Iterable[Ref], *, prove_absence: bool
    ) -> None:
        """Read these objects of one kind. To prove that one is absent, list the kind."""
        wanted = sorted(ref for ref in set(refs) if ref not in self.objects and _is_valid(ref))
        if len(wanted) <= FEW:
            failed = self.attempt(what, (Query.of(kind, ref.namespace, ref.name) for ref in wanted))
            refused = {query.namespace for query in failed}
            absent = (ref for ref in wanted if prove_absence and ref not in self.objects)
            wanted = [ref for ref in absent if ref.namespace not in refused]
        self.attempt(
            what, (Query.of(kind, scope) for scope in _scopes(r.namespace for r in wanted))
        )

    def events_about(self, what: str, refs: Collection[Ref]) -> None:
        """Read the events about these objects, one by one or, for many, in a wider list."""
        queries = {Query("Event", _event_namespace(ref), about=ref) for ref in refs}
        queries = {query for query in queries if not self.has_answered(query)}
        # A long chain asks for a few in each round.
        self._events_asked += len(queries)
        if len(queries) > FEW or self._events_asked > _MOST_BY_NAME:
            every_kind = {ref.kind for ref in refs}
            # Most events are about pods, so only other kinds are worth selecting.
            about = None if "Pod" in every_kind or len(every_kind) > 1 else Ref(*every_kind)
            scopes = _scopes(query.namespace for query in queries)
            queries = {Query("Event", scope, about=about) for scope in scopes}
        self.attempt(what, sorted(queries, key=repr))

    def missed(self, what: str, why: str, *, harmless_because: str = "") -> None:
        """Note that something could not be read. The first reason for each `what` is kept."""
        unread = Unread(what, why, harmless_because or self._harmless_because)
        earlier = self._unread.get(what)
        if earlier is None or (unread.needed and not earlier.needed):
            self._unread[what] = unread

    def has_answered(self, query: Query) -> bool:
        """Whether this query has been answered, or a listing that includes it."""
        return query in self._answered or any(
            Coverage(query.kind, namespace, node) in self._coverage
            for namespace in ("", query.namespace)
            for node in ("", query.node)
        )

    def snapshot(self) -> Snapshot:
        """Return all that has been read so far."""
        builder = SnapshotBuilder()
        events = filter(self._has_subject, self.events)
        coverage, unread = self._coverage, self._unread.values()
        for items in (self.objects.values(), events, self.extras, coverage, unread):
            for item in items:
                builder.add(item)
        return replace(builder.snapshot(self.now), live=True, absent=frozenset(self._absent))

    @property
    def now(self) -> datetime:
        """When the pods were read. A later moment would make them look stuck."""
        first = next(iter(self._times.values()), datetime.now(UTC))
        return self._times.get("Pod", first)

    def _run(self, query: Query) -> _Outcome:
        started = self._started.pop(query, None)
        outcome = self._refusals.get(query) or (started.result() if started else self._send(query))
        if isinstance(outcome, ApiError) and outcome.code == 403:
            self._refusals[query] = outcome
        return outcome

    def _send(self, query: Query) -> _Outcome:
        """Send one query. Once the server is lost, no request waits to find that out again."""
        try:
            return self.lost or query.run(self.client, self._interner)
        except ApiError as error:
            return error
        except ClusterError as error:
            self.lost = error
            return error

    def _lacks_group(self, query: Query, error: ClusterError) -> bool:
        """Whether a 403 hides that the API group does not exist, which anyone may ask."""
        kind = query.api
        if kind.custom and isinstance(error, ApiError) and error.code == 403 and not self.lost:
            try:
                self.client.get(f"/apis/{kind.group}")
            except ApiError as answer:
                return answer.code == 404
            except ClusterError as failure:
                self.lost = failure
        return False

    def _store(self, query: Query, answer: Response[list[Found]]) -> list[Resource]:
        self._times.setdefault(query.kind, answer.time)
        self._answered.add(query)
        if query.coverage:
            self._coverage.add(query.coverage)
        resources = []
        for found in answer.content:
            if isinstance(found, Event):
                self.events[found] = None
            else:
                # The first sight of an object is the one that `now` and its events belong to.
                resources.append(self.objects.setdefault(found.ref, found))
        return resources

    def _has_subject(self, event: Event) -> bool:
        """Whether an event is worth keeping: not about a pod that is neither read nor gone."""
        about = event.about
        return (
            about.kind != "Pod"
            or about in self.objects
            or self.has_answered(Query("Pod", about.namespace))
        )


def concurrently(call: Callable[[T], U], inputs: Sequence[T]) -> list[U]:
    """Return `call`'s result for each input, in order. One that hangs does not hold up our exit."""
    if len(inputs) <= 1:
        return [call(each) for each in inputs]
    return [each.result() for each in in_threads(call, inputs, CONNECTIONS)]


def _only_absent(query: Query, error: ClusterError) -> bool:
    return isinstance(error, ApiError) and (
        error.no_such_object or (error.no_such_kind and query.api.custom)
    )


def _is_valid(ref: Ref) -> bool:
    return kinds.is_name(ref.name) and (not ref.namespace or kinds.is_name(ref.namespace))


def _scopes(namespaces: Iterable[str]) -> list[str]:
    distinct = sorted(set(namespaces))
    return distinct if len(distinct) <= FEW else [""]


def _event_namespace(ref: Ref) -> str:
    return ref.namespace or "default"  # where client-go records events about nodes
