"""Which nodes a Karpenter NodePool may launch."""

import re
from collections.abc import Iterable, Mapping

from unstall.model.meta import Requirement
from unstall.model.node import Node, NodeSpec
from unstall.model.pod import Pod
from unstall.model.provisioning import NodePool
from unstall.systems import selectors

# Karpenter gives these labels whichever value a pod asks for, unless the NodePool forbids it.
_WELL_KNOWN = (
    r"kubernetes\.io/(?:os|arch)$|(?:node|beta|failure-domain\.beta)\.kubernetes\.io/|topology\."
    r"|karpenter\.|eks\.amazonaws\.com/(?:instance-|compute-type)|kubernetes\.azure\.com/"
)


def allows_labels(pool: NodePool, labels: Mapping[str, str]) -> bool:
    """Whether a NodePool may launch a node with these labels, whatever its other labels are."""
    return selectors.matches((rule for rule in _requirements(pool) if rule.key in labels), labels)


def can_launch_for(pool: NodePool, pod: Pod) -> bool:
    """Whether the pod tolerates the NodePool's taints, and may select one of its nodes."""
    if selectors.untolerated(pod, Node(spec=NodeSpec(taints=pool.spec.template.spec.taints))):
        return False
    offered, selector = _requirements(pool), _equalities(pod.spec.node_selector)
    required = pod.spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    choices = [term.match_expressions for term in terms if not term.match_fields]
    return any(
        all(_can_meet(rule, offered) for rule in (*selector, *choice))
        for choice in (choices if required else [()])
    )


def _requirements(pool: NodePool) -> list[Requirement]:
    template = pool.spec.template
    labels = template.metadata.labels | {"karpenter.sh/nodepool": pool.name}
    return [*template.spec.requirements, *_equalities(labels)]


def _equalities(labels: Mapping[str, str]) -> list[Requirement]:
    return [Requirement(key, "In", (value,)) for key, value in labels.items()]


def _can_meet(rule: Requirement, offered: Iterable[Requirement]) -> bool:
    own = [each for each in offered if each.key == rule.key]
    if not own:
        return bool(re.match(_WELL_KNOWN, rule.key)) or selectors.matches([rule], {})
    rules = (rule, *own)
    values = [value for each in rules if each.operator == "In" for value in each.values]
    return not values or any(selectors.matches(rules, {rule.key: value}) for value in values)
