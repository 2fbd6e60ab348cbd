"""Finds the workloads that provide a storage driver, a device or the pod network.

They are known by what they state: the name in their arguments, variables or host paths, beside the
marks of their duty. `data/providers.yaml` has the well-known ones that state nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache, cached_property

from unstall.analysis.catalog.entries import CatalogEntry, load
from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.eligibility import pinned_node
from unstall.analysis.owners import top_workload
from unstall.model.container import Container
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.workload import Workload
from unstall.systems import cni, naming


class Duty(Enum):
    """What a provider does. The value is the pattern that marks it in a workload's spec."""

    PROVISIONER = r"provisioner"
    ATTACHER = r"attacher"
    KUBELET_PLUGIN = r"registrar|registration-path|plugins_registry|/plugins/|kubelet-?plugin"
    DEVICE_PLUGIN = r"device-?plugin"
    NETWORK_AGENT = r"cni/net\.d"

    @property
    def is_on_each_node(self) -> bool:
        """Whether a node needs a pod of its own. Otherwise one anywhere serves all."""
        return self not in (Duty.PROVISIONER, Duty.ATTACHER)


class KnownProvider(CatalogEntry, frozen=True):
    """An entry of `data/providers.yaml`, which explains the fields."""

    provides: tuple[str, ...]
    controller: tuple[str, ...] = ()
    node: tuple[str, ...] = ()


_KINDS = ("DaemonSet", "Deployment", "StatefulSet")
_HOST_PATH = rb'"hostPath":\{[^}]{0,600}\}'
# A driver's own image, as against those of the sidecars that every driver has.
_DRIVER_IMAGE = r"csi|driver"
_SIDECAR_IMAGE = r"registrar|provisioner|attacher|resizer|snapshotter|liveness|health"
# These put a file in the CNI's folder too, and a node has its network without them.
_CHAINED = r"unstall|istio|linkerd|whereabouts|sriov|multus"


@dataclass(eq=False)
class Provider:
    """A workload or a bare pod, with those of its pods that the evidence holds."""

    ref: Ref
    workload: Workload | None
    pods: list[Pod]

    def pods_for(self, node: str) -> Sequence[Pod]:
        """Return its pods that are on this node or are meant for it."""
        return self._by_node.get(node, ())

    @cached_property
    def _by_node(self) -> dict[str, list[Pod]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.spec.node_name or pinned_node(pod)].append(pod)
        return found

    @cached_property
    def containers(self) -> Sequence[Container]:
        """Its containers, init containers first."""
        source = self.pods[0] if self.pods and self.pods[0].spec.containers else None
        shown = source or (self.workload and self.workload.template)
        return (*shown.spec.init_containers, *shown.spec.containers) if shown else ()

    @cached_property
    def names(self) -> str:
        """Its own name, and those of its containers and their images."""
        own = (f"{each.name} {_repository(each)}" for each in self.containers)
        return " ".join((self.ref.name, *own)).lower()

    @cached_property
    def settings(self) -> str:
        """Its arguments, variables, mounts and host paths. They are not masked: never show them."""
        parts = [
            bytes(raw)
            for each in self.containers
            for raw in (each.raw_command, each.raw_args, each.raw_env, each.raw_volume_mounts)
        ]
        if self.workload:
            parts += re.findall(_HOST_PATH, bytes(self.workload.spec.raw_template))
        return b" ".join(parts).decode(errors="replace").lower()

    def states(self, name: str) -> bool:
        """Return whether its settings have this name, and not just as a part of another."""
        whole = rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
        return name in self.settings and bool(re.search(whole, self.settings))


def find(view: ClusterView, duty: Duty, name: str = "", reporter: str = "") -> Sequence[Provider]:
    """Return what provides the driver or resource of this name. The network needs no name.

    `reporter` is the name of a pod that has reported on the driver's behalf.
    """
    _ask_everywhere(view, _KINDS[:1] if duty.is_on_each_node else _KINDS)
    key = ("providers", duty, name, reporter)
    return view.memoize(key, lambda: _find(view, duty, name.lower(), reporter))


def _find(view: ClusterView, duty: Duty, name: str, reporter: str) -> Sequence[Provider]:
    """Return those that the surest test finds."""
    able = _able(view, duty)
    if duty is Duty.NETWORK_AGENT:
        known = [each for each in _every(view) if _is_known_agent(each)]
        return known or [each for each in able if not re.search(_CHAINED, each.names)]
    if not name:
        return ()
    ways: tuple[Callable[[], list[Provider]], ...] = (
        lambda: [each for each in able if each.states(name)],
        lambda: _well_known(view, duty, name),
        lambda: _of_vendor(able, name) if duty is Duty.DEVICE_PLUGIN else [],
        lambda: [] if duty.is_on_each_node else _of_reporter(view, reporter),
        lambda: [] if duty.is_on_each_node else _beside_node_plugin(view, able, name),
    )
    return next(filter(None, (way() for way in ways)), [])


def _able(view: ClusterView, duty: Duty) -> Sequence[Provider]:
    """Return all that bear the marks of this duty, whatever they provide."""

    def has_marks(each: Provider) -> bool:
        if not _may_be(each, duty):
            return False
        is_placed = (
            each.ref.kind == "DaemonSet" if duty.is_on_each_node else "controller" in each.names
        )
        if (
            is_placed
            and "csi" in each.names
            and duty not in (Duty.DEVICE_PLUGIN, Duty.NETWORK_AGENT)
        ):
            return True
        return bool(re.search(duty.value, f"{each.names} {each.settings}"))

    return view.memoize(("able", duty), lambda: list(filter(has_marks, _every(view))))


def _may_be(each: Provider, duty: Duty) -> bool:
    kinds = ("Deployment", "ReplicaSet", "Job", "CronJob")
    return each.ref.kind not in (kinds if duty.is_on_each_node else kinds[2:])


def _is_known_agent(each: Provider) -> bool:
    if each.pods:
        return cni.is_agent(each.pods[0])
    return each.ref.kind == "DaemonSet" and cni.names_agent(each.ref.name)


def _well_known(view: ClusterView, duty: Duty, name: str) -> list[Provider]:
    rows = [row for row in _known() if any(fnmatchcase(name, each) for each in row.provides)]
    controllers = [word for row in rows for word in row.controller]
    words = [word for row in rows for word in row.node] if duty.is_on_each_node else controllers
    return [
        each
        for each in (_every(view) if words else ())
        if _may_be(each, duty) and any(word in each.ref.name for word in words)
        if not (duty.is_on_each_node and any(word in each.ref.name for word in controllers))
    ]


def _of_vendor(plugins: Sequence[Provider], resource: str) -> list[Provider]:
    """Return the device plugins that state the resource's domain, or are named after it."""
    domain, _, device = resource.partition("/")
    words = {domain.rpartition(".")[0].rpartition(".")[2], device}
    taken = [word for row in _known() for word in row.node]
    return [
        each
        for each in plugins
        if f"{domain}/" not in each.settings and not any(word in each.ref.name for word in taken)
        if each.states(domain) or not words.isdisjoint(each.ref.name.split("-"))
    ]


def _of_reporter(view: ClusterView, pod: str) -> list[Provider]:
    """Return the workload that this pod was named after. The pod itself may be long gone."""
    names = (pod, naming.deployment_of(pod), re.sub(r"-\d+$", "", pod))
    return [each for each in _every(view) if each.ref.name in names] if pod else []


def _beside_node_plugin(view: ClusterView, able: Sequence[Provider], name: str) -> list[Provider]:
    """Return the controllers that run the same driver as the node plugin which states the name."""
    plugins = _able(view, Duty.KUBELET_PLUGIN)
    own = {image for each in plugins if each.states(name) for image in _driver_images(each)}
    own -= {image for each in plugins if not each.states(name) for image in _driver_images(each)}
    return [each for each in able if not own.isdisjoint(_driver_images(each))]


def _driver_images(provider: Provider) -> Iterator[tuple[str, str]]:
    for name in map(_repository, provider.containers):
        if re.search(_DRIVER_IMAGE, name) and not re.search(_SIDECAR_IMAGE, name):
            yield provider.ref.namespace, name


def _repository(container: Container) -> str:
    return container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _every(view: ClusterView) -> Sequence[Provider]:
    """Return each outermost workload and each bare pod, with the pods that have not ended."""

    def index() -> list[Provider]:
        found = {
            each.ref: Provider(each.ref, each, [])
            for each in view.every(Workload)
            if each.kind in _KINDS
        }
        tops: dict[Ref, Ref] = {}
        for pod in view.every(Pod):
            if pod.has_ended:
                continue
            owner = pod.owner if pod.owner and pod.owner.kind != "Node" else None
            if owner and owner not in tops:
                tops[owner] = top_workload(view, pod)
            ref = tops[owner] if owner else _named_after(found, pod)
            if ref not in found:
                found[ref] = Provider(ref, view.get(Workload, ref), [])
            found[ref].pods.append(pod)
        return list(found.values())

    return view.memoize("workloads with pods", index)


def _named_after(workloads: dict[Ref, Provider], pod: Pod) -> Ref:
    """Return the workload of a row of a table, which shows no owner. Any other stands alone."""
    stem = pod.name.rpartition("-")[0]
    guesses = (
        Ref("Deployment", pod.namespace, naming.deployment_of(pod.name)),
        *(Ref(kind, pod.namespace, stem) for kind in ("DaemonSet", "StatefulSet")),
    )
    return next((ref for ref in guesses if ref in workloads), pod.ref) if pod.listing else pod.ref


def _ask_everywhere(view: ClusterView, kinds: Sequence[str]) -> None:
    """Ask for these kinds in all namespaces or, once that is refused, in the usual one."""
    for kind in kinds:
        if view.snapshot.live and not view.lists(kind):
            what = f"{KINDS[kind].plural} of other namespaces"
            refused = any(each.what == what for each in view.snapshot.unread)
            view.ask(Need(what, Ref(kind, "kube-system" * refused)))


@cache
def _known() -> Sequence[KnownProvider]:
    return load("providers", list[KnownProvider])
