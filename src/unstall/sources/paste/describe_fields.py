"""Splits the output of `kubectl describe` into fields.

Pastes often lose their indentation, so a field is known by its key. Indentation only keeps the
user's own text, such as arguments and environment values, from being taken for fields.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from unstall.model.meta import (
    DEFAULT_CONTAINER,
    Annotations,
    Condition,
    ObjectMeta,
    OwnerReference,
    Quantity,
)
from unstall.model.remedies import KEEP_QUOTA
from unstall.sources import timestamps
from unstall.sources.parse import markup
from unstall.sources.paste import times
from unstall.sources.paste.paste import Paste
from unstall.sources.paste.times import DATE

HEADING = "heading"  # the key of a line that names a container or a volume


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.split(", "))


_FREE_FORM = _keys(
    "Annotations, Command, Args, Environment, Environment Variables, Environment Variables from, "
    "Metadata, Spec, Addresses, Lease, Non-terminated Pods, Allocated resources, Used By, "
    "Mounted By, Topology Spread Constraints, VolumeAttributes, Source, Node Affinity"
)
_MOUNT = r"/\S*+ from \S++ \(r[ow].*"
_RESOURCE = r"[a-z][\w./-]*+:\s++[\d.]++[A-Za-z]{0,2}"
_PAIR = r"[\w./-]++=\S*+"
_TAINT = (
    r"(?:[\w./=-]*+:No\w++|[\w./=-]*+:Prefer\w++|(?:\S++ )?op=Exists|[\w./-]++=\S++)(?: .{0,40})?"
)
_CONDITION = r"Type\s++Status.*|[-\s]++|[\w./-]++\s++(?:True|False|Unknown|<none>)(?:\s.*)?"
# The shape of each further line of a list.
_LISTS = {
    **dict.fromkeys(("Limits", "Requests", "Capacity", "Allocatable"), _RESOURCE),
    **dict.fromkeys(("Labels", "Node-Selectors"), _PAIR),
    **dict.fromkeys(("Tolerations", "Taints"), _TAINT),
    **dict.fromkeys(("Conditions", "Readiness Gates"), _CONDITION),
    **dict.fromkeys(("Mounts", "Volume Mounts"), _MOUNT),
    **dict.fromkeys(("Scheduling Gates", "SchedulingGates"), r"[a-z][\w./-]*+"),
}
# No sentence starts with these, so one of them is enough to open a describe.
_DISTINCTIVE = _keys(
    "Containers, Init Containers, Container ID, Restart Count, Exit Code, QoS Class, "
    "Node-Selectors, Tolerations, Taints, Readiness Gates, Controlled By, Allocatable"
)
_DISTINCTIVE_VALUES = {
    **dict.fromkeys(("State", "Last State"), r"Waiting|Running|Terminated"),
    **dict.fromkeys(("Liveness", "Readiness", "Startup"), r".* delay=\d.*"),
    "Status": r"Pending|Failed|Terminating.*",
    "Reason": r"[A-Z]++[a-z]++[A-Z]\w++|OOMKilled|Evicted",
}
_OTHERS = _keys(
    "Name, Namespace, Priority, Priority Class Name, PriorityClassName, Runtime Class Name, "
    "Service Account, Node, Host, Start Time, Termination Grace Period, Message, IP, IPs, "
    "Created By, Controllers, NominatedNodeName, SeccompProfile, Ephemeral Containers, Image, "
    "Image ID, Port, Ports, Host Port, Host Ports, Started, Finished, Signal, Ready, Volumes, "
    "Last Termination State, Type, ClaimName, SecretName, ReadOnly, Optional, ConfigMapName, "
    "Reference, PullPolicy, SchedulingGroup, PodGroupName, OS Image, "
    "Roles, Role, CreationTimestamp, Unschedulable, System Info, Kubelet Version, Architecture, "
    "Container Runtime Version, PodCIDR, PodCIDRs, ProviderID, StorageClass, Volume, Claim, "
    "Finalizers, Access Modes, VolumeMode, Reclaim Policy, Provisioner, VolumeBindingMode, "
    "IsDefaultClass, Selector, Replicas, StrategyType, Pods Status, Pod Template, NewReplicaSet, "
    "Desired Number of Nodes Scheduled, Current Number of Nodes Scheduled, Parallelism, "
    "Completions, Completed At, Pods Statuses, Schedule, Suspend, Volume Claims, Endpoints, "
    "API Version, Kind, Allocation, Device, Driver, Last Transition Time, "
    "Number of Nodes Scheduled with Available Pods, Min replicas, Concurrency Policy, "
    "Last Schedule Time, Active Jobs, Active Deadline Seconds, Backoff Limit"
)
_KNOWN = _FREE_FORM | _LISTS.keys() | _DISTINCTIVE | _DISTINCTIVE_VALUES.keys() | _OTHERS
_UNKNOWN_FIELD = r"(?!Error|ERROR)(?:[\w./-]++ ?){1,8}:(?:\s\s|\t|$)"
_NESTED_FIELD = r"(?!Error|ERROR)(?:[A-Z][\w./-]*+ ?){1,8}:\s"
_ENTRY = rf"{_UNKNOWN_FIELD}.*|{_MOUNT}|{_RESOURCE}|{_PAIR}|{_TAINT}"
_NETWORKS = "k8s.v1.cni.cncf.io/networks"
_CONDITION_ROW = (
    r"(?P<type>[\w./-]++)\s++(?P<status>True|False|Unknown)"
    rf"(?:\s++(?P<heartbeat>{DATE})\s++(?P<transition>{DATE}))?"
    r"(?:\s++(?P<reason>\S++)(?:\s++(?P<message>.*))?)?"
)
_PROBE_END = "] delay="
_LOOKAHEAD = 100  # lines; a termination message holds at most 80


@dataclass
class DescribeField:
    """One `Key: value` line, with the lines that belong below it."""

    key: str
    value: str
    indent: int = 0
    body: list[str] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)  # the indentation of each line of a nested body

    @property
    def items(self) -> list[str]:
        """The entries of a list, whose first one shares the key's line."""
        return [item for item in (self.value, *self.body) if item not in ("", "<none>")]


class FieldIndex:
    """Looks fields up by key, and parses the values that several kinds print alike.

    The first field of a key counts, because an object's own come before its parts'.
    """

    def __init__(self, fields: Sequence[DescribeField]) -> None:
        self._first = {each.key: each for each in reversed(fields)}
        self.keys = self._first.keys()

    def field(self, *keys: str) -> DescribeField:
        """Return the field of the first of these keys that is there, or else an empty one."""
        return next((self._first[key] for key in keys if key in self._first), DescribeField("", ""))

    def text(self, *keys: str) -> str:
        """Return that field's value, with "" for `<none>` and the like."""
        value = self.field(*keys).value
        return "" if value in ("<none>", "<unset>", "<nil>") else value

    def number(self, key: str, label: str = "") -> int | None:
        """Return the number that starts a value, or that precedes a label as in "3 desired"."""
        pattern = rf"(?<!\d)(\d{{1,9}}) {label}" if label else r"^(-?\d{1,9})(?!\d)"
        found = re.search(pattern, self.text(key))
        return int(found[1]) if found else None

    def message(self) -> str:
        """Return all the lines of `Message`."""
        message = self.field("Message")
        return "\n".join([message.value, *message.body]).strip()

    def pairs(self, key: str) -> dict[str, str]:
        """Return a list of `key=value` as a mapping."""
        items = (item for line in self.field(key).items for item in line.replace(",", " ").split())
        return dict(item.split("=", 1) for item in items if "=" in item)

    def quantities(self, key: str) -> dict[str, Quantity]:
        """Return the amount of each resource listed below a key such as `Limits`."""
        rows = (line.partition(":") for line in self.field(key).body)
        return {name: amount.strip() for name, _, amount in rows}

    def conditions(self) -> tuple[Condition, ...]:
        """Return the rows of the `Conditions` table."""
        rows = (re.fullmatch(_CONDITION_ROW, line) for line in self.field("Conditions").items)
        return tuple(
            Condition(
                type=row["type"],
                status=row["status"],
                reason=row["reason"] or "",
                message=row["message"] or "",
                last_transition_time=times.parse_date(row["transition"] or ""),
                last_heartbeat_time=times.parse_date(row["heartbeat"] or ""),
            )
            for row in rows
            if row
        )

    def meta(self, namespace: str, name: str) -> ObjectMeta:
        """Return the object's metadata."""
        kind, _, owner = self.text("Controlled By", "Controllers", "Created By").partition("/")
        deleted = None
        if lasts := re.match(r"Terminating(?: \((?:lasts|expires) (.*)\))?", self.text("Status")):
            deleted = times.parse_when(lasts[1] or "")[0] or timestamps.age_placeholder(0)
        return ObjectMeta(
            name=name,
            namespace=namespace,
            labels=self.pairs("Labels"),
            annotations=Annotations(
                networks=self._annotation(_NETWORKS),
                keep_cpu_quota=self._annotation(KEEP_QUOTA),
                default_container=self._annotation(DEFAULT_CONTAINER),
            ),
            owner_references=(OwnerReference(kind=kind, name=owner, controller=True),)
            if owner
            else (),
            finalizers=tuple(self.text("Finalizers").strip("[]").split()),
            creation_timestamp=times.parse_date(self.text("CreationTimestamp")),
            deletion_timestamp=deleted,
            deletion_grace_period_seconds=self.number("Termination Grace Period"),
        )

    def _annotation(self, key: str) -> str:
        """Return an annotation. A long one goes on lines of its own, up to the next."""
        value: list[str] = []
        for line in self.field("Annotations").items:
            if line.startswith((f"{key}:", f"{key}=")):
                value = [line[len(key) + 1 :]]
            elif value and re.match(r"[\w./-]++(?::(?: |$)|=)", line):
                break
            elif value:
                value.append(line)
        return " ".join(value).strip()


def opens(paste: Paste, index: int) -> bool:
    """Whether a describe, or a piece of one, starts at this line."""
    line = paste.line(index).strip()
    first = _field(paste, index)
    if first is None:
        # An entry of a list whose key was cut off. A bare "Word:" is a report's heading.
        entry = re.fullmatch(_ENTRY, line) is not None and not line.endswith(":")
        return entry and (line[0] == "/" or _next_field(paste, index + 1, within=30) is not None)
    if first.key in _DISTINCTIVE or first.key == HEADING:
        return True
    if first.key in _DISTINCTIVE_VALUES and re.fullmatch(
        _DISTINCTIVE_VALUES[first.key], first.value
    ):
        return True
    index += 1 if paste.line(index + 1) else 2
    if first.key in _LISTS and re.fullmatch(_LISTS[first.key], paste.line(index).strip()):
        return True
    if first.key in _FREE_FORM and paste.line(index)[:1].isspace():
        return _next_field(paste, index) is not None
    second = _field(paste, index)
    # A describe may be cut off after its first line, whose value is aligned with those below.
    alone = paste.line(index).startswith("Events:") or line.startswith("Name:   ")
    return second is not None or (first.key == "Name" and alone)


def read_fields(paste: Paste) -> list[DescribeField]:
    """Consume and return the fields of one object, as far as its events."""
    fields = [_field(paste, paste.at) or DescribeField("Mounts", "")]
    paste.at += 1
    _finish_value(paste, fields[0])
    resumes_at = 0
    while (line := paste.line(paste.at)) != markup.FENCE:
        last, found = fields[-1], _field(paste, paste.at)
        # The first line of a paste is the one most likely to have lost its indentation.
        nested = markup.indent(line) > last.indent and not (found and len(fields) == 1)
        if not line or markup.is_elision(line):
            paste.at += 1
        elif line.strip().startswith("Events:"):
            break
        elif (nested and last.key in _FREE_FORM) or (not found and _fits(last, line)):
            last.depths.append(markup.indent(line))
            last.body.append(paste.take().strip())
        elif found:
            if _starts_another(paste, found, fields):
                break
            paste.at += 1
            fields.append(found)
            _finish_value(paste, found)
        else:
            if resumes_at <= paste.at:
                resumes_at = _next_field(paste, paste.at) or 0
            if not _take_stray(paste, last, surrounded=resumes_at > paste.at):
                break
    return fields


def _field(paste: Paste, index: int) -> DescribeField | None:
    line = paste.line(index)
    key, colon, value = line.strip().partition(":")
    if not colon:
        return None
    if key in _KNOWN:
        return DescribeField(key, value.strip(), markup.indent(line))
    if not value and re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,62}", key):
        following = paste.line(index + 1) or paste.line(index + 2)
        if following.lstrip().startswith(("Container ID:", "Image:", "Type:", "State:")):
            return DescribeField(HEADING, key, markup.indent(line))
    return None


def _fits(last: DescribeField, line: str) -> bool:
    return last.key in _LISTS and re.fullmatch(_LISTS[last.key], line.strip()) is not None


def _starts_another(paste: Paste, found: DescribeField, fields: list[DescribeField]) -> bool:
    if found.key != "Name":
        return False
    following = _field(paste, paste.at + 1)
    if following and following.key in ("Namespace", "Roles", "Role", "Priority"):
        return True
    return found.indent <= fields[0].indent and fields[-1].key not in ("Type", "Volume Claims")


def _next_field(paste: Paste, start: int, *, within: int = _LOOKAHEAD) -> int | None:
    """Return the index of the line where the describe goes on, if that is before a blank one."""
    for index in range(start, start + within):
        line = paste.line(index)
        if line in ("", markup.FENCE):
            return None
        if (
            line[:200].lstrip().startswith("Events:")
            or line[:200].strip().partition(":")[0] in _KNOWN
        ):
            return index
    return None


def _take_stray(paste: Paste, last: DescribeField, *, surrounded: bool) -> bool:
    """Consume a line that has no key we know, or return False if the describe ends before it."""
    line = paste.line(paste.at)
    text, adjacent = line.strip(), paste.line(paste.at - 1) != ""
    if adjacent and surrounded and last.key in _FREE_FORM | {"Conditions"}:
        last.body.append(text)
    elif not (surrounded or (adjacent and line[0].isspace())):
        return False
    elif not re.fullmatch(_ENTRY, text) and not re.match(_NESTED_FIELD, text):
        if paste.opens_block(paste, paste.at):
            return False
        paste.note(text)
    paste.at += 1
    return True


def _finish_value(paste: Paste, last: DescribeField) -> None:
    """Consume the rest of a value that may have lines of any shape."""
    if last.key == "Message":
        _finish_message(paste, last)
    elif last.value.startswith("exec [") and _PROBE_END not in last.value:
        ahead = paste.lines[paste.at : paste.at + _LOOKAHEAD]
        end = next((at + 1 for at, line in enumerate(ahead) if _PROBE_END in line), 0)
        if not any(line.lstrip().startswith(("Environment:", "State:")) for line in ahead[:end]):
            last.value = "\n".join((last.value, *ahead[:end]))
            paste.at += end


def _finish_message(paste: Paste, message: DescribeField) -> None:
    """Consume the rest of a `Message`. A container's can be anything, up to its exit code."""
    for index in range(paste.at, paste.at + _LOOKAHEAD):
        start = paste.line(index)[:200].lstrip()
        if start.startswith("Exit Code:"):
            message.body += (line.strip() for line in paste.lines[paste.at : index])
            paste.at = index
            return
        if start.startswith(
            (markup.FENCE, "State:", "Last State:", "Message:", "Events:", "Name:")
        ):
            break
    while paste.continues() and not _field(paste, paste.at):
        if re.match(_UNKNOWN_FIELD, paste.line(paste.at).strip()):
            break
        message.body.append(paste.take().strip())
