"""Runs the agent: one node's journal, socket and reconciler, and the informers that wake it."""

import logging
import threading
from functools import partial
from pathlib import Path

from prometheus_client import CollectorRegistry

from unstall.ipam.agent.journal import Journal
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.prefetch import Prefetcher
from unstall.ipam.agent.reconciler import AddressReconciler
from unstall.ipam.cni.server import CniServer
from unstall.ipam.errors import UnavailableError
from unstall.ipam.metrics import AgentMetrics
from unstall.ipam.migration.presence import AgentReporter
from unstall.ipam.settings import BootClock, IpamSettings, uptime
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.epochs import Epoch
from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.model.ipam import EPOCH_BLOCK, AddressHolder
from unstall.model.kinds import KINDS
from unstall.model.node import Node

_LOCK_PAUSE, _BIND_PAUSE = 0.1, 0.02
_NODE_TIMEOUT = 2.0  # seconds that the first reconcile waits for the Node, for its UID
_log = logging.getLogger(__name__)


class IpamAgent:
    """The agent's `ipam` remedy. Several may share a `client`: each makes its own connections."""

    def __init__(
        self,
        client: Client,
        node: str,
        *,
        state_dir: Path,
        socket_path: Path,
        settings: IpamSettings,
        events: EventRecorder | None = None,
        registry: CollectorRegistry | None = None,
        boot_id: str = "",
        clock: BootClock = uptime,
    ) -> None:
        self._client, self._node, self._settings, self._clock = client, node, settings, clock
        self._state_dir, self._socket_path, self._boot_id = state_dir, socket_path, boot_id
        self._events = events or EventRecorder()
        self._metrics = AgentMetrics(registry, lambda: self.reconciler, clock)
        self._session: _AgentSession | None = None
        self._idle_because = "starting"

    @property
    def reconciler(self) -> AddressReconciler | None:
        """The reconciler, while the agent has the journal."""
        session = self._session
        return session.reconciler if session else None

    def readiness_error(self) -> str:
        session = self._session
        return session.readiness_error() if session else self._idle_because

    def run(self, stop: threading.Event) -> None:
        opened = self._await_journal(stop)
        if opened is None:
            return
        with self._client.clone() as client:
            warn = partial(self._events.warn, self._node)
            context = NodeContext(TypedClient(client), self._node, warn)
            self._session = session = _AgentSession(*opened, context, self._settings, self._clock)
            try:
                with run_workers(*session.workers):
                    session.server = CniServer(
                        session.reconciler.allocator,
                        self._socket_path,
                        state_dir=self._state_dir,
                        settings=self._settings,
                        clock=self._clock,
                        observe=self._metrics.observe,
                    )
                    session.server.serve(stop)
            finally:
                self._session, self._idle_because = None, "stopped"

    def _await_journal(self, stop: threading.Event) -> tuple[Journal, NodeAddressPool] | None:
        while not stop.is_set():
            try:
                return self._open()
            except UnavailableError as error:
                if self._idle_because != (why := f"waiting: {error}"):
                    _log.warning("waiting for the journal's lock", extra={"error": str(error)})
                self._idle_because = why
            stop.wait(_LOCK_PAUSE)
        return None

    def _open(self) -> tuple[Journal, NodeAddressPool]:
        boot_id, cooldown = self._boot_id or nodes.boot_id(), self._settings.cooldown
        journal = Journal(self._state_dir, counter=Path(f"{self._socket_path}.writes"))
        try:
            return journal, NodeAddressPool(
                journal, node=self._node, boot_id=boot_id, cooldown=cooldown, clock=self._clock
            )
        except BaseException:
            journal.close()
            raise


class _AgentSession:
    """The reconciler and informers that run for as long as the journal is open."""

    def __init__(
        self,
        journal: Journal,
        pool: NodeAddressPool,
        context: NodeContext,
        settings: IpamSettings,
        clock: BootClock,
    ) -> None:
        self._journal, self._pool, self._context = journal, pool, context
        self._loop = ReconcileLoop("keeper", self._reconcile, on_stop=self._close)
        self.reconciler = reconciler = AddressReconciler(
            pool, context, settings, clock, wake=self._loop.wake
        )
        self.server: CniServer | None = None
        self._timeouts = context.objects.client.timeouts
        self._changed_holders: dict[str, AddressHolder | None] = {}  # since the last reconcile
        client, name = context.objects.client, context.name
        self._node = Informer(
            client,
            KINDS["Node"],
            Node,
            fields=f"metadata.name={name}",
            on_change=lambda _, node: reconciler.on_node(node),
        )
        self._epoch = Informer(
            client,
            blocks.KIND,
            Epoch,
            fields=f"metadata.name={EPOCH_BLOCK}",
            stale=True,
            on_change=self._epoch_changed,
            on_disconnect=reconciler.request_resync,
        )
        self._epoch_has_changed = False
        # By name, since the server hands every holder's changes to each watch by label.
        self._holders = Informer(
            client,
            holders.KIND,
            AddressHolder,
            fields=None,
            stale=True,
            on_change=self._holder_changed,
            on_disconnect=reconciler.request_resync,
        )
        self._pods = Prefetcher(context.objects, name, reconciler.allocator.expect_pod, clock).pods
        self._informers = (self._holders, self._epoch, self._node, self._pods)
        reporter = AgentReporter(context.objects, settings.cni_bin_dir, self._ready_holder, clock)
        self.workers = (self._loop, ReconcileLoop("reporter", reporter.reconcile), *self._informers)

    def _ready_holder(self) -> str:
        return "" if self.readiness_error() else self._pool.identity.holder

    @property
    def _is_listening(self) -> bool:
        return self.server is not None and self.server.listening.is_set()

    def readiness_error(self) -> str:
        if not self._is_listening:
            return "the socket is not open"
        if (
            error := self._loop.last_error
            or self.reconciler.last_error
            or first_error(self._informers)
        ):
            return error
        if not (self._pool.is_confirmed and self.reconciler.grant_sync.holder):
            return "this node's grants are not confirmed yet"
        if not self.reconciler.recovery.is_settled:
            return "claims wait a few seconds for the other agents"
        if not all(each.is_current for each in self._informers):
            return "the watches have yet to start"
        return "" if self._context.node else f"the cluster has no node {self._context.name}"

    def _reconcile(self) -> float:
        if not self._is_listening:  # an agent that cannot have the socket must not become a holder
            return _BIND_PAUSE
        if self.reconciler.grant_sync.holder is None:
            self._node.attempted.wait(_NODE_TIMEOUT)
        # Told between its runs, the reconciler knows its own writes, and need not confirm them.
        for name in list(self._changed_holders):
            self.reconciler.on_holder(self._changed_holders.pop(name))
        if self._epoch_has_changed:
            self._epoch_has_changed = False
            self.reconciler.on_epoch(self._epoch.get(EPOCH_BLOCK))
        try:
            return self.reconciler.reconcile()
        except Exception:
            self.reconciler.request_resync()
            raise
        finally:
            if holder := self._pool.identity.holder:
                self._holders.select(f"metadata.name={holder}")
            self._renew_watches_after_timeout()

    def _renew_watches_after_timeout(self) -> None:
        """Restart the watches if a request timed out, since they too could hang for minutes."""
        before, self._timeouts = self._timeouts, self._context.objects.client.timeouts
        if self._timeouts != before:
            for informer in self._informers:
                informer.interrupt()

    def _close(self) -> None:
        """Unlock the journal after our last request, which could else undo a successor's claim."""
        with self._pool.lock:
            self._journal.close()

    def _epoch_changed(self, before: Epoch | None, after: Epoch | None) -> None:
        if not (
            before and after and (before.id, before.is_complete) == (after.id, after.is_complete)
        ):
            self._epoch_has_changed = True
            self._loop.wake()

    def _holder_changed(self, before: AddressHolder | None, after: AddressHolder | None) -> None:
        holder = after or before
        if holder and not (before and after and before.spec == after.spec):
            self._changed_holders[holder.name] = after
            self._loop.wake()
