"""How each kubelet hands out CPUs and quotas, as far as the evidence shows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from unstall.analysis import cpu_manager
from unstall.analysis.cluster import ClusterView
from unstall.analysis.cpu_manager import kubelet_config
from unstall.analysis.fit.eligibility import eligible_nodes
from unstall.checks.demands import Demand
from unstall.model.node import KubeletConfig, Node
from unstall.model.remedies import QUOTAS
from unstall.systems import cpus, versions
from unstall.systems.advisories.components import KUBELET, ComponentRecogniser

_DEFAULT_PERIOD = "100ms"


class _CpuPolicy(NamedTuple):
    """The kubelet settings that decide a pod's CPUs and quota. None is unknown."""

    version: str
    static: bool | None
    quota: bool | None
    period: str
    told_by: str = ""  # the file that is taken for its configuration
    remedy: str = ""  # the status of the `cpu` remedy's condition


_NodesByPolicy = dict[_CpuPolicy, list[str]]  # to the names of its nodes


class _CpuPolicies:
    """The CPU settings of every node's kubelet, as far as the evidence shows."""

    def __init__(self, cluster: ClusterView) -> None:
        self._cluster = cluster
        self._by_node = {
            node.name: self._kubelet(node.status.node_info.kubelet_version, node.name)
            for node in cluster.nodes
        }
        self.remedied = any(each.remedy == "True" for each in self._by_node.values())
        self._by_list: dict[int, tuple[Sequence[Node], _NodesByPolicy]] = {}

    def of(self, demand: Demand) -> _NodesByPolicy:
        """Return the nodes where the workload's pods run or may come to run, by their policy."""
        if not self._by_node:
            return {self._kubelet(version, ""): [] for version in self._pinned or [""]}
        if not demand.starting:
            return self._grouped(sorted({pod.spec.node_name for pod in demand.existing}))
        nodes = eligible_nodes(self._cluster, demand.pod, daemon=demand.is_daemon)
        if id(nodes) not in self._by_list:
            self._by_list[id(nodes)] = nodes, self._grouped([node.name for node in nodes])
        return self._by_list[id(nodes)][1]

    @cached_property
    def _pinned(self) -> list[str]:
        """The versions in a file that configures the kubelet too, and so describes one cluster."""
        plan, recogniser = self._cluster.plan, ComponentRecogniser(self._cluster.advisories)
        if self._cluster.snapshot.objects:
            return []
        files = {location.file for location in plan.kubelet_configs}
        pins = (pin for pin in plan.pins if pin.location.file in files)
        builds = (build for pin in pins for build in recogniser.pin(pin.name, pin.version))
        return [build.version for build in builds if build.component == KUBELET]

    def _grouped(self, names: Sequence[str]) -> _NodesByPolicy:
        hosts: _NodesByPolicy = {}
        for name in names:
            hosts.setdefault(self._by_node.get(name) or self._kubelet("", name), []).append(name)
        return hosts

    def _kubelet(self, version: str, node: str) -> _CpuPolicy:
        config = kubelet_config(self._cluster, node)
        own = self._cluster.snapshot.node(node)
        condition = own.condition(QUOTAS) if own else None
        static = cpu_manager.is_static(self._cluster, node)
        period = (config or KubeletConfig()).cpu_cfs_quota_period or _DEFAULT_PERIOD
        files = (
            str(at) for at, each in self._cluster.plan.kubelet_configs.items() if each is config
        )
        quota = cpus.keeps_quota(versions.parse(version), config)
        return _CpuPolicy(
            version, static, quota, period, next(files, ""), condition.status if condition else ""
        )
