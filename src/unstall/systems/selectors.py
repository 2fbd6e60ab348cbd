"""Which objects a selector picks, and which nodes a pod may use."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from unstall.model.errors import UsageError
from unstall.model.meta import LabelSelector, NodeSelectorTerm, Requirement
from unstall.model.node import Node, Taint
from unstall.model.pod import Pod, Toleration

_KEY = r"[\w./-]+"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})"
    r"(?:\s*(?P<sign>==|!=|=|<|>)(?:\s*(?P<value>[\w.-]+))?"
    r"|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*(?:,|\Z)"
)
_OPERATORS = {
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
    None: "Exists",
}
CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")

# The operators of a label selector.
TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


def parse(selector: str) -> list[Requirement]:
    """Parse kubectl's `-l` syntax. Raises UsageError."""
    requirements, position = [], 0
    selector = selector.strip()
    while position < len(selector):
        term = _TERM.match(selector, position)
        if term is None:
            raise UsageError(f"the selector {selector!r} is invalid from {selector[position:]!r}")
        position = term.end()
        if term["absent"]:
            requirements.append(Requirement(term["absent"], "DoesNotExist"))
            continue
        values = (term["values"] or term["value"] or "").split(",")
        operator = _OPERATORS[term["sign"] or term["word"]]
        requirements.append(Requirement(term["key"], operator, tuple(map(str.strip, values))))
    return requirements


def matches(requirements: Iterable[Requirement], labels: Mapping[str, str]) -> bool:
    """Whether the labels meet every requirement."""
    return all(_meets(requirement, labels.get(requirement.key)) for requirement in requirements)


def selects(pod: Pod, node: Node) -> bool:
    """Whether the node satisfies the pod's selector and its required node affinity."""
    labels = node.metadata.labels
    if any(labels.get(key) != value for key, value in pod.spec.node_selector.items()):
        return False
    required = pod.spec.affinity.node_affinity.required
    return required is None or any(_fits(term, node) for term in required.node_selector_terms)


def may_select(pod: Pod, labels: Mapping[str, str]) -> bool:
    """Whether a node with these labels could satisfy the pod, whatever its other labels are."""
    if any(labels.get(key, value) != value for key, value in pod.spec.node_selector.items()):
        return False
    required = pod.spec.affinity.node_affinity.required
    return required is None or any(
        matches((rule for rule in term.match_expressions if rule.key in labels), labels)
        for term in required.node_selector_terms
    )


def untolerated(pod: Pod, node: Node) -> list[Taint]:
    """Return the taints that keep the pod off the node. A cordon counts as one."""
    return not_tolerated(barring(node), pod.spec.tolerations)


def barring(node: Node) -> tuple[Taint, ...]:
    """Return the node's taints that keep off a pod with no toleration. A cordon counts as one."""
    taints = tuple(taint for taint in node.spec.taints if taint.effect != "PreferNoSchedule")
    cordoned = node.spec.unschedulable and all(taint.key != CORDON.key for taint in taints)
    return (*taints, CORDON) if cordoned else taints


def not_tolerated(taints: Iterable[Taint], tolerations: Sequence[Toleration]) -> list[Taint]:
    """Return the taints that none of the tolerations matches."""
    return [taint for taint in taints if not any(_tolerates(each, taint) for each in tolerations)]


def _meets(requirement: Requirement, value: str | None) -> bool:
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    try:
        difference = int(value or "") - int(requirement.values[0])
    except (ValueError, IndexError):
        return False
    if not difference:  # Karpenter has Gte and Lte too
        return requirement.operator in ("Gte", "Lte")
    return (difference > 0) == requirement.operator.startswith("Gt")


def _fits(term: NodeSelectorTerm, node: Node) -> bool:
    # An empty term matches no node.
    return (
        bool(term.match_expressions or term.match_fields)
        and matches(term.match_expressions, node.metadata.labels)
        and matches(term.match_fields, {"metadata.name": node.name})
    )


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    if toleration.operator in ("Gt", "Lt"):  # the taint's value is the greater, or the lesser
        is_integer = re.compile(r"0|-?[1-9][0-9]{0,18}").fullmatch
        rule = Requirement(taint.key, toleration.operator, (toleration.value,))
        return bool(is_integer(taint.value)) and _meets(rule, taint.value)
    return toleration.operator == "Exists" or toleration.value == taint.value


def requirements(selector: LabelSelector) -> Iterator[Requirement]:
    """Yield the selector's `matchLabels` and `matchExpressions` in one form."""
    for key, value in selector.match_labels.items():
        yield Requirement(key, "In", (value,))
    yield from selector.match_expressions


def format_requirement(requirement: Requirement) -> str:
    """Return the requirement in the syntax of `kubectl -l`."""
    key, values = requirement.key, ",".join(requirement.values)
    match requirement.operator, len(requirement.values):
        case "In", 1:
            return f"{key}={values}"
        case "NotIn", 1:
            return f"{key}!={values}"
        case "Exists", _:
            return key
        case "DoesNotExist", _:
            return f"!{key}"
    return f"{key} {requirement.operator.lower()} ({values})"


def format_selector(selector: LabelSelector) -> str:
    """Return a label selector in the syntax of `kubectl -l`."""
    return ",".join(map(format_requirement, requirements(selector)))


def format_labels(labels: Mapping[str, str]) -> str:
    """Return labels, or a Service's selector, in the syntax of `kubectl -l`."""
    return ",".join(f"{key}={value}" for key, value in labels.items())
