"""Reads Nodes, and changes only our own taints, conditions and annotations on them."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from unstall.kube import retry
from unstall.kube.client import Client
from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import Body, TypedClient, decode_json
from unstall.model.errors import UnstallError
from unstall.model.ipam import Versioned
from unstall.model.kinds import KINDS
from unstall.model.masking import mask
from unstall.model.meta import Condition, Quantity, Record, Timestamp, find_condition
from unstall.model.node import NodeInfo, NodeSpec, Taint

KIND = KINDS["Node"]

_ATTEMPTS = 8  # of one change, while others keep changing the node
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_log = logging.getLogger(__name__)


class _LiveNodeMeta(Record):
    name: str
    uid: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    creation_timestamp: Timestamp | None = None
    deletion_timestamp: Timestamp | None = None


class _LiveNodeStatus(Record):
    allocatable: dict[str, Quantity] = {}
    conditions: tuple[Condition, ...] = ()
    node_info: NodeInfo = NodeInfo()


class LiveNode(Record):
    """A Node, as far as a remedy acts on it."""

    metadata: _LiveNodeMeta
    spec: NodeSpec = NodeSpec()
    status: _LiveNodeStatus = _LiveNodeStatus()

    @property
    def name(self) -> str:
        """Its `metadata.name`."""
        return self.metadata.name

    @property
    def is_ready(self) -> bool:
        """Whether its Ready condition is True."""
        return self.holds("Ready")

    def holds(self, type_: str) -> bool:
        """Whether the condition of this type is True."""
        held = self.condition(type_)
        return held is not None and held.status == "True"

    def condition(self, type_: str) -> Condition | None:
        """Return its condition of this type, if it has one."""
        return find_condition(self.status.conditions, type_)

    def has_taint(self, key: str) -> bool:
        """Whether any taint has this key."""
        return any(taint.key == key for taint in self.spec.taints)


NodePredicate = Callable[[LiveNode], object]
TaintPredicate = Callable[[Taint], bool]


class DesiredCondition(NamedTuple):
    """What a condition should say. A changing figure in the message costs a write each time."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str

    def is_on(self, node: LiveNode) -> bool:
        """Whether the node's condition says this already."""
        held = node.condition(self.type)
        if held is None:
            return False
        return (held.type, held.status, held.reason, held.message) == self.masked()

    def masked(self) -> "DesiredCondition":
        """Return it as it is written, and so as it is read back."""
        return self._replace(message=mask(self.message))


class _RawTaints(Record):
    taints: list[dict[str, Any]] = []  # whole, since they are written back


class _NodeTaints(Record):
    metadata: Versioned
    spec: _RawTaints = _RawTaints()


def informer(
    client: Client, wake: Callable[[], None], name: str = "", *, labels: str = ""
) -> Informer[LiveNode]:
    """Return an informer of one node, or of all that match `labels`. Each change calls `wake`."""
    fields = f"metadata.name={name}" if name else ""
    return Informer(
        client, KIND, LiveNode, fields=fields, labels=labels, on_change=lambda *_: wake()
    )


class NodeWriter:
    """Changes Nodes. Each method returns whether it did. A dry run only logs, once a change."""

    def __init__(self, client: Client, *, dry_run: bool = False) -> None:
        self._objects, self._dry_run = TypedClient(client), dry_run
        self._dry_run_logged: dict[tuple[str, str], str] = {}

    def taint(
        self, name: str, key: str, *, value: str = "", only_if: NodePredicate | None = None
    ) -> bool:
        """Add a NoSchedule taint, which evicts no pod, if `only_if` holds at that moment."""
        ours = {"key": key, "value": value, "effect": "NoSchedule"}
        return self._set_taint(name, key, [ours], lambda _taint: True, only_if)

    def untaint(
        self, name: str, key: str, *, is_ours: TaintPredicate = lambda _taint: True
    ) -> bool:
        """Remove the taints with this key that are ours. Others may use it with another effect."""
        return self._set_taint(name, key, [], is_ours, None)

    def set_condition(
        self, node: LiveNode, wanted: DesiredCondition, *, heartbeat: bool = False
    ) -> bool:
        """Write a condition, unless `node` shows it already and this is no `heartbeat`."""
        if wanted.is_on(node) and not heartbeat:
            return False
        if self._skip_dry_run(node.name, wanted.type, f"{wanted.status} ({wanted.reason})"):
            return False
        now, held = datetime.now(UTC).replace(microsecond=0), node.condition(wanted.type)
        since = held.last_transition_time if held and held.status == wanted.status else None
        times = {"lastHeartbeatTime": now, "lastTransitionTime": since or now}
        condition = wanted.masked()._asdict() | times
        self._objects.merge_status(KIND, node.name, {"conditions": [condition]})
        return True

    def remove_condition(self, node: LiveNode, type_: str) -> bool:
        """Remove a condition, if `node` has it."""
        if node.condition(type_) is None or self._skip_dry_run(node.name, type_, "removed"):
            return False
        removal = {"type": type_, "$patch": "delete"}
        self._objects.merge_status(KIND, node.name, {"conditions": [removal]})
        return True

    def annotate(self, node: LiveNode, wanted: Mapping[str, str | None]) -> bool:
        """Set the annotations that differ from `node`'s. None removes one."""
        held = node.metadata.annotations
        changes = {key: value for key, value in wanted.items() if held.get(key) != value}
        skipped = [self._skip_dry_run(node.name, k, v or "removed") for k, v in changes.items()]
        if not changes or any(skipped):
            return False
        self._objects.patch(KIND, Record, node.name, {"metadata": {"annotations": changes}})
        return True

    def unannotate(self, name: str, *keys: str, only_if: NodePredicate) -> bool:
        """Remove annotations together, if `only_if` holds at that moment."""
        if self._skip_dry_run(name, ", ".join(keys), "removed"):
            return False
        removal = {"metadata": {"annotations": dict.fromkeys(keys)}}
        return self._compare_and_swap(name, lambda _node: removal, only_if, f"annotation {keys[0]}")

    def _set_taint(
        self,
        name: str,
        key: str,
        ours: list[dict[str, Any]],
        counts: TaintPredicate,
        only_if: NodePredicate | None,
    ) -> bool:
        def change(node: _NodeTaints) -> Body | None:
            """The list can only be replaced whole."""
            others = [
                taint
                for taint in node.spec.taints
                if taint.get("key") != key or not counts(msgspec.convert(taint, Taint))
            ]
            is_done = (len(others) < len(node.spec.taints)) == bool(ours)
            return None if is_done else {"spec": {"taints": others + ours}}

        if self._skip_dry_run(name, key, "added" if ours else "removed"):
            return False
        return self._compare_and_swap(name, change, only_if, f"taint {key}")

    def _compare_and_swap(
        self,
        name: str,
        change: Callable[[_NodeTaints], Body | None],
        only_if: NodePredicate | None,
        what: str,
    ) -> bool:
        """Read the node and patch that version, again after each conflict."""

        def attempt() -> bool:
            raw = self._objects.get(KIND, msgspec.Raw, name)
            if raw is None or (only_if and not only_if(decode_json(raw, LiveNode))):
                return False
            node = decode_json(raw, _NodeTaints)
            if (body := change(node)) is None:
                return False
            self._objects.patch(KIND, Record, name, body, version=node.metadata.resource_version)
            return True

        why = f"node {name} keeps changing, so its {what} is as it was"
        return retry.on_conflict(attempt, attempts=_ATTEMPTS, failure=lambda: ConflictError(why))

    def _skip_dry_run(self, node: str, what: str, change: str) -> bool:
        if self._dry_run and self._dry_run_logged.get((node, what)) != change:
            self._dry_run_logged[node, what] = change
            _log.info("would change the node", extra={"node": node, "what": what, "to": change})
        return self._dry_run


def boot_id() -> str:
    """Return the kernel's ID of this boot, for records that a reboot makes void."""
    try:
        return _BOOT_ID.read_text().strip()
    except OSError as error:
        raise UnstallError(f"cannot read {_BOOT_ID}: {error.strerror}") from None
