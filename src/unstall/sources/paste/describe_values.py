"""The values that the describes of several kinds print in the same way."""

import re
from collections.abc import Sequence

from unstall.model.meta import Annotations, Condition, ObjectMeta, OwnerReference, Quantity
from unstall.model.remedies import KEEP_QUOTA
from unstall.sources import timestamps
from unstall.sources.paste import times
from unstall.sources.paste.describe_fields import Field
from unstall.sources.paste.times import DATE

_NETWORKS = "k8s.v1.cni.cncf.io/networks"
_CONDITION = (
    r"(?P<type>[\w./-]++)\s++(?P<status>True|False|Unknown)"
    rf"(?:\s++(?P<heartbeat>{DATE})\s++(?P<transition>{DATE}))?"
    r"(?:\s++(?P<reason>\S++)(?:\s++(?P<message>.*))?)?"
)


class Fields:
    """Fields by key. The first of a key counts, because an object's own come before its parts'."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._first = {each.key: each for each in reversed(fields)}
        self.keys = self._first.keys()

    def field(self, *keys: str) -> Field:
        return next((self._first[key] for key in keys if key in self._first), Field("", ""))

    def text(self, *keys: str) -> str:
        value = self.field(*keys).value
        return "" if value in ("<none>", "<unset>", "<nil>") else value

    def number(self, key: str, label: str = "") -> int | None:
        """The number that a value starts with, or the one before a label as in "3 desired"."""
        pattern = rf"(?<!\d)(\d{{1,9}}) {label}" if label else r"^(-?\d{1,9})(?!\d)"
        found = re.search(pattern, self.text(key))
        return int(found[1]) if found else None

    def message(self) -> str:
        message = self.field("Message")
        return "\n".join([message.value, *message.body]).strip()

    def pairs(self, key: str) -> dict[str, str]:
        items = (item for line in self.field(key).items for item in line.replace(",", " ").split())
        return dict(item.split("=", 1) for item in items if "=" in item)

    def quantities(self, key: str) -> dict[str, Quantity]:
        rows = (line.partition(":") for line in self.field(key).body)
        return {name: amount.strip() for name, _, amount in rows}

    def conditions(self) -> tuple[Condition, ...]:
        rows = (re.fullmatch(_CONDITION, line) for line in self.field("Conditions").items)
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
        kind, _, owner = self.text("Controlled By", "Controllers", "Created By").partition("/")
        deleted = None
        if lasts := re.match(r"Terminating(?: \((?:lasts|expires) (.*)\))?", self.text("Status")):
            deleted = times.parse_when(lasts[1] or "")[0] or timestamps.ago(0)
        return ObjectMeta(
            name=name,
            namespace=namespace,
            labels=self.pairs("Labels"),
            annotations=Annotations(
                networks=self._annotation(_NETWORKS), keep_cpu_quota=self._annotation(KEEP_QUOTA)
            ),
            owner_references=(OwnerReference(kind=kind, name=owner, controller=True),)
            if owner
            else (),
            creation_timestamp=times.parse_date(self.text("CreationTimestamp")),
            deletion_timestamp=deleted,
            deletion_grace_period_seconds=self.number("Termination Grace Period") or 0,
        )

    def _annotation(self, key: str) -> str:
        """A long value goes on lines of its own, as far as the next annotation."""
        value: list[str] = []
        for line in self.field("Annotations").items:
            if line.startswith((f"{key}:", f"{key}=")):
                value = [line[len(key) + 1 :]]
            elif value and re.match(r"[\w./-]++(?::(?: |$)|=)", line):
                break
            elif value:
                value.append(line)
        return " ".join(value).strip()
