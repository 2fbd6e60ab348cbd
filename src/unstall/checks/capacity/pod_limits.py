"""Finds where the evidence states the pod limit of an instance type's nodes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.model.meta import Ref
from unstall.model.node import KubeletConfig, Node
from unstall.model.plan import InstanceType
from unstall.model.provisioning import NodeClass, NodePool, PodLimits
from unstall.model.snapshot import Unread
from unstall.systems import karpenter, nodegroups, resources
from unstall.systems.aws import eks, vpc_cni

HOW_TO_STATE = "state the kubelet's maxPods with --max-pods"


class PodLimit(NamedTuple):
    """A kubelet's maxPods, and where it comes from."""

    pods: int
    source: str = ""  # what sets it. Empty where it is assumed


class _LimitSetting(NamedTuple):
    source: str
    limits: PodLimits | KubeletConfig
    planned: bool = False


def stated_limits(cluster: ClusterView, type_: InstanceType) -> list[PodLimit | Unread]:
    """Return each different pod limit that is stated for the type.

    Those of manifests replace those of the cluster.
    """
    settings = [s for s in _settings(cluster, type_) if s.limits.max_pods or s.limits.pods_per_core]
    found: dict[object, PodLimit | Unread] = {}
    for setting in [each for each in settings if each.planned] or settings:
        limit = _evaluate(setting, type_)
        found.setdefault(limit.pods if isinstance(limit, PodLimit) else limit, limit)
    return list(found.values()) or list(_unread_classes(cluster, type_))


def pool_limit(cluster: ClusterView, pool: NodePool, type_: InstanceType) -> PodLimit | None:
    """Return the count that a NodePool or its node class states, if any."""
    own = _LimitSetting(f"nodepool/{pool.name}", pool.spec.template.spec.kubelet)
    if not own.limits.max_pods and (found := _class_of(cluster, pool)):
        own = _LimitSetting(f"ec2nodeclass/{found.name}", found.spec.kubelet)
    limit = _evaluate(own, type_) if own.limits.max_pods else None
    return limit if isinstance(limit, PodLimit) else None


def nodes_of(cluster: ClusterView, type_: InstanceType) -> list[Node]:
    """Return the nodes of this instance type."""
    return [node for node in cluster.nodes if nodegroups.instance_type(node) == type_.name]


def _class_of(cluster: ClusterView, pool: NodePool) -> NodeClass | None:
    name = pool.spec.template.spec.node_class_ref.name
    return cluster.get(NodeClass, Ref("EC2NodeClass", "", name))


def _unread_classes(cluster: ClusterView, type_: InstanceType) -> Iterator[Unread]:
    """Yield a gap for each NodePool that allows the type, and whose node class is unreadable."""
    if cluster.snapshot.live and not cluster.lists("EC2NodeClass"):
        for pool in cluster.every(NodePool):
            if karpenter.allows_labels(pool, eks.labels_of(type_)) and not _class_of(cluster, pool):
                why = f"its EC2NodeClass could not be read; {HOW_TO_STATE}"
                yield Unread(f"the pod limit of nodepool/{pool.name}", why)


def _evaluate(setting: _LimitSetting, type_: InstanceType) -> PodLimit | Unread:
    what, limits = f"the pod limit of {setting.source}", setting.limits
    count = limits.max_pods or vpc_cni.default_max_pods(type_)
    if not re.fullmatch("[1-9][0-9]{0,8}", str(count)):
        return Unread(what, f"its maxPods is no plain count; {HOW_TO_STATE}")
    if limits.pods_per_core <= 0:
        return PodLimit(int(count), setting.source)
    if not type_.vcpus:
        return Unread(what, f"it goes by cores, and those are unknown; {HOW_TO_STATE}")
    return PodLimit(min(int(count), limits.pods_per_core * type_.vcpus), setting.source)


def _settings(cluster: ClusterView, type_: InstanceType) -> Iterator[_LimitSetting]:
    yield from _karpenter_settings(cluster, type_)
    for location, config in cluster.plan.kubelet_configs.items():
        yield _LimitSetting(f"the KubeletConfiguration at {location}", config, planned=True)
    for group in cluster.plan.pod_limits:
        if type_.name in (group.instance_types or [type_.name]):
            yield _LimitSetting(
                f"the node configuration at {group.location}", group.limits, planned=True
            )
    if (unnamed := cluster.snapshot.kubelets.get("")) and unnamed.config:
        yield _LimitSetting("the kubelet's configuration", unnamed.config)
    for node in nodes_of(cluster, type_):
        offered = resources.amounts(node.status.allocatable or node.status.capacity)
        yield _LimitSetting(f"node/{node.name}", PodLimits(max_pods=offered.get("pods")))


def _karpenter_settings(cluster: ClusterView, type_: InstanceType) -> Iterator[_LimitSetting]:
    """Yield the settings of the NodePools that allow the type, and of their node classes.

    A node class counts unless all of its NodePools rule the type out.
    """
    planned, labels = cluster.plan.objects, eks.labels_of(type_)
    users: dict[str, list[Ref]] = {}
    for pool in cluster.every(NodePool):
        spec = pool.spec.template.spec
        allowing = users.setdefault(spec.node_class_ref.name, [])
        if karpenter.allows_labels(pool, labels):
            allowing.append(pool.ref)
            yield _LimitSetting(f"nodepool/{pool.name}", spec.kubelet, pool.ref in planned)
    for each in cluster.every(NodeClass):
        if refs := users.get(each.name, [each.ref]):
            is_planned = any(ref in planned for ref in (each.ref, *refs))
            yield _LimitSetting(f"ec2nodeclass/{each.name}", each.spec.kubelet, is_planned)
