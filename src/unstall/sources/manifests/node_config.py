"""Reads how manifests configure nodes: kubelet settings, and the pod limits of node groups."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unstall.model.meta import Location
from unstall.model.node import KubeletConfig
from unstall.model.plan import NodeGroupLimits
from unstall.model.provisioning import PodLimits
from unstall.sources import kinds
from unstall.sources.manifests import records
from unstall.sources.parse import documents
from unstall.sources.parse.documents import LocatedDict
from unstall.sources.parse.safe_yaml import YamlError

_KUBELET = "KubeletConfiguration"


def pod_limits(location: Location, kind: str, obj: LocatedDict) -> Iterator[NodeGroupLimits]:
    """Yield the limits in eksctl's ClusterConfig or nodeadm's NodeConfig. Others have none."""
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


def kubelet_configs(name: str, kind: str, obj: LocatedDict) -> dict[Location, KubeletConfig]:
    """Return the KubeletConfigurations that an object is or quotes. Raises ManifestError."""
    if kind == _KUBELET:
        return {Location(name, obj.line): records.convert(obj, obj, KubeletConfig)}
    quoted: list[tuple[object, int]] = []
    if kind == "ConfigMap" and isinstance(data := obj.get("data"), LocatedDict):
        quoted = [(text, data.lines[key]) for key, text in data.items()]
    elif kind == "Cluster":
        key = "kubeadmConfigPatches"
        holders = (
            each for each in (obj, *kinds.list_at(obj, "nodes")) if isinstance(each, LocatedDict)
        )
        quoted = [(text, h.lines[key]) for h in holders for text in kinds.list_at(h, key)]
    found: dict[Location, dict[str, Any]] = {}
    for text, line in quoted:
        if isinstance(text, str) and _KUBELET in text:
            with suppress(YamlError):  # any text may mention the kind
                for document in documents.parse(text):
                    if kinds.text_at(document, "kind") == _KUBELET:
                        found.setdefault(Location(name, line), {}).update(document)
    return {
        place: records.convert(LocatedDict(place.line), fields, KubeletConfig)
        for place, fields in found.items()
    }
