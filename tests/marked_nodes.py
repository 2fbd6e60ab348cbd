"""What the remedies leave on a node, added to the nodes that other builders make."""

from tests.builders import condition
from unstall.model import remedies

_STATUS = {
    remedies.ADDRESSES: {
        "Available": True,
        "NotCounted": True,
        "FailedOpen": True,
        "SourceUnreadable": "Unknown",
    },
    remedies.QUOTAS: {"Lifted": True, "StateUnreadable": "Unknown"},
    remedies.DEADLOCK: {"IdleDeadlock": True, "DumpUnreadable": "Unknown"},
}
_TYPES = {
    **dict.fromkeys(remedies.AddressesReason, remedies.ADDRESSES),
    **dict.fromkeys(remedies.QuotasReason, remedies.QUOTAS),
    **dict.fromkeys(remedies.DeadlockReason, remedies.DEADLOCK),
}
CANARY = {"labels": {remedies.CANARY_LABEL: "canary-n1"}}


def marked(node, reason=None, *taints, age=300):
    """`reason` gives the condition, with its type and its status."""
    conditions = list(node["status"]["conditions"])
    if reason:
        type_ = _TYPES[reason]
        conditions.append(condition(type_, _STATUS[type_].get(reason, False), age, reason=reason))
    added = [{"key": key, "effect": "NoSchedule"} for key in taints]
    return node | {
        "spec": node["spec"] | {"taints": [*node["spec"].get("taints", ()), *added]},
        "status": node["status"] | {"conditions": conditions},
    }


def advice(finding, *when):
    return " ".join(f"{s.text} {s.command}" for s in finding.fix if s.when in (when or [s.when]))
