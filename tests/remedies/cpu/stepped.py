"""A keeper on a `Host`, which a test steps by its own clock."""

from contextlib import ExitStack, closing

import msgspec
from prometheus_client import CollectorRegistry

from unstall.manager.event_recorder import EventRecorder
from unstall.remedies.cpu import checkpoint
from unstall.remedies.cpu.agent import TICK
from unstall.remedies.cpu.pods import LivePod, by_node_uid
from unstall.remedies.cpu.reconciler import SETTLE, QuotaReconciler
from unstall.remedies.cpu.writer import QuotaWriter


def container(name, cpu, **fields):
    amounts = {"cpu": cpu, "memory": "32Mi"}
    return {"name": name, "resources": {"requests": amounts, "limits": amounts}, **fields}


def status(admitted, name, *, exit_code=None, **fields):
    state = {"running": {}} if exit_code is None else {"terminated": {"exitCode": exit_code}}
    return {"name": name, "containerID": f"any://{admitted.ids[name]}", "state": state, **fields}


class Stepped(ExitStack):
    def __init__(self, host, *, dry_run=False):
        super().__init__()
        self.host, self.now, self.registry = host, 0.0, CollectorRegistry()
        self.checkpoint = self.enter_context(
            checkpoint.open_checkpoint(host.state_dir, dry_run=dry_run)
        )
        writer = QuotaWriter(
            "node", EventRecorder(registry=self.registry), self.registry, dry_run=dry_run
        )
        self.reconciler = self.enter_context(
            closing(QuotaReconciler(host.settings, self.checkpoint, writer))
        )
        self._pods, self._by_uid = {}, {}

    def show(self, uid, *containers, annotations=None, status=None, **spec):
        """The API server now has this pod."""
        meta = {"name": "app", "namespace": "ns", "uid": uid, "annotations": annotations or {}}
        pod = {
            "metadata": meta,
            "spec": {"containers": containers, **spec},
            "status": {"qosClass": "Guaranteed", **(status or {})},
        }
        self._pods[uid] = msgspec.convert(pod, LivePod)
        self._by_uid = by_node_uid(self._pods.values())

    def hide(self, uid):
        del self._pods[uid]
        self._by_uid = by_node_uid(self._pods.values())

    def tick(self, seconds=TICK):
        self.now += seconds
        self.reconciler.reconcile(self._by_uid, self.now)

    def settle(self):
        for _ in range(3):
            self.tick(SETTLE)

    def writes(self, outcome):
        name = "unstall_cpu_quota_writes_total"
        return self.registry.get_sample_value(name, {"outcome": outcome})
