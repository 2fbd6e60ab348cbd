"""Finds the providers of a storage driver, a device or the pod network.

They are known by what they state: the name in their arguments, variables or host paths, beside the
marks of their duty. `data/providers.yaml` has the well-known ones that state nothing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum

from unstall.analysis import providers
from unstall.analysis.cluster import ClusterView
from unstall.analysis.providers import Provider
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref
from unstall.model.snapshot import Need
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


# A driver's own image, as against those of the sidecars that every driver has.
_DRIVER_IMAGE = r"csi|driver"
_SIDECAR_IMAGE = r"registrar|provisioner|attacher|resizer|snapshotter|liveness|health"
# These put a file in the CNI's folder too, and a node has its network without them.
_CHAINED = r"unstall|istio|linkerd|whereabouts|sriov|multus"


def find(view: ClusterView, duty: Duty, name: str = "", reporter: str = "") -> Sequence[Provider]:
    """Return what provides the driver or resource of this name. The network needs no name.

    `reporter` is the name of a pod that has reported on the driver's behalf.
    """
    _ask_everywhere(view, ("DaemonSet",) if duty.is_on_each_node else providers.WORKLOADS)
    key = ("providers", duty, name, reporter)
    return view.memoize(key, lambda: _find(view, duty, name.lower(), reporter))


def _find(view: ClusterView, duty: Duty, name: str, reporter: str) -> Sequence[Provider]:
    """Return those that the surest test finds."""
    able = _able(view, duty)
    if duty is Duty.NETWORK_AGENT:
        known = [each for each in providers.every(view) if _is_known_agent(each)]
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

    return view.memoize(("able", duty), lambda: list(filter(has_marks, providers.every(view))))


def _may_be(each: Provider, duty: Duty) -> bool:
    if duty.is_on_each_node and each.ref.kind in ("Deployment", "ReplicaSet"):
        return False
    return each.ref.kind not in ("Job", "CronJob")


def _is_known_agent(each: Provider) -> bool:
    if each.pods:
        return cni.is_agent(each.pods[0])
    return each.ref.kind == "DaemonSet" and cni.names_agent(each.ref.name)


def _well_known(view: ClusterView, duty: Duty, name: str) -> list[Provider]:
    rows = providers.of_driver(name)
    controllers = [each for row in rows for each in row.controller]
    names = [each for row in rows for each in row.node] if duty.is_on_each_node else controllers
    return [
        each
        for each in providers.named(view, names)
        if _may_be(each, duty) and not (duty.is_on_each_node and each.is_named(controllers))
    ]


def _of_vendor(plugins: Sequence[Provider], resource: str) -> list[Provider]:
    """Return the device plugins that state the resource's domain, or are named after it."""
    domain, _, device = resource.partition("/")
    words = {domain.rpartition(".")[0].rpartition(".")[2], device}
    taken = [each for row in providers.known() for each in row.node]
    return [
        each
        for each in plugins
        if f"{domain}/" not in each.settings and not each.is_named(taken)
        if each.states(domain) or not words.isdisjoint(each.ref.name.split("-"))
    ]


def _of_reporter(view: ClusterView, pod: str) -> list[Provider]:
    """Return the workload that this pod was named after. The pod itself may be long gone."""
    names = (pod, naming.deployment_of(pod), re.sub(r"-\d+$", "", pod))
    return [each for each in providers.every(view) if each.ref.name in names] if pod else []


def _beside_node_plugin(view: ClusterView, able: Sequence[Provider], name: str) -> list[Provider]:
    """Return the controllers that run the same driver as the node plugin which states the name."""
    plugins = _able(view, Duty.KUBELET_PLUGIN)
    own = {image for each in plugins if each.states(name) for image in _driver_images(each)}
    own -= {image for each in plugins if not each.states(name) for image in _driver_images(each)}
    return [each for each in able if not own.isdisjoint(_driver_images(each))]


def _driver_images(provider: Provider) -> Iterator[tuple[str, str]]:
    for name in map(providers.repository, provider.containers):
        if re.search(_DRIVER_IMAGE, name) and not re.search(_SIDECAR_IMAGE, name):
            yield provider.ref.namespace, name


def _ask_everywhere(view: ClusterView, kinds: Sequence[str]) -> None:
    """Ask for these kinds in all namespaces or, once that is refused, in the usual one."""
    for kind in kinds:
        if view.snapshot.live and not view.lists(kind):
            what = f"{KINDS[kind].plural} of other namespaces"
            refused = any(each.what == what for each in view.snapshot.unread)
            view.ask(Need(what, Ref(kind, "kube-system" * refused)))
