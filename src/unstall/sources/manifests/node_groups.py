"""Reads the pod limits in eksctl's ClusterConfig and nodeadm's NodeConfig."""

import re
from collections.abc import Iterator

from unstall.model.meta import Location
from unstall.model.plan import NodeGroupLimits
from unstall.model.provisioning import PodLimits
from unstall.sources import kinds
from unstall.sources.parse.documents import LocatedDict


def pod_limits(location: Location, kind: str, obj: LocatedDict) -> Iterator[NodeGroupLimits]:
    """Nothing for an object of another kind."""
    group = kinds.text_at(obj, "apiVersion").rpartition("/")[0]
    if (group, kind) == ("node.eks.aws", "NodeConfig"):
        kubelet = kinds.value_at(obj, "spec.kubelet")
        flags = re.findall(
            r"--max-pods[= ](\S+)", " ".join(map(str, kinds.list_at(kubelet, "flags")))
        )
        stated = flags[-1] if flags else kinds.value_at(kubelet, "config.maxPods")
        count = stated or kinds.value_at(kubelet, "maxPodsExpression")
        yield NodeGroupLimits(location, (), _limits(count, kinds.value_at(kubelet, "config")))
    elif (group, kind) == ("eksctl.io", "ClusterConfig"):
        for each in (*kinds.list_at(obj, "nodeGroups"), *kinds.list_at(obj, "managedNodeGroups")):
            if isinstance(each, LocatedDict):
                config = each.get("kubeletExtraConfig")
                count = kinds.value_at(config, "maxPods") or each.get("maxPodsPerNode")
                where = Location(location.file, each.line)
                yield NodeGroupLimits(where, _instance_types(each), _limits(count, config))


def _limits(count: object, kubelet_config: object) -> PodLimits:
    per_core = kinds.value_at(kubelet_config, "podsPerCore")
    return PodLimits(str(count) if count else None, per_core if isinstance(per_core, int) else 0)


def _instance_types(group: LocatedDict) -> list[str]:
    named = (
        group.get("instanceType"),
        *kinds.list_at(group, "instanceTypes"),
        *kinds.list_at(group, "instancesDistribution.instanceTypes"),
    )
    return [each for each in named if isinstance(each, str) and each != "mixed"]
