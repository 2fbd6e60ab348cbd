"""Finds the Service or the pod that a host name or an IP address stands for."""

import re
from ipaddress import ip_address

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Backend
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.services import Service

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
# A name that ends so is not worth a request for a namespace of that name.
_DOMAINS = (
    r"[a-z]{2}|com|net|org|edu|gov|info|biz|local|internal|lan|corp|example|invalid|localhost"
)


def resolve(view: ClusterView, host: str, namespace: str) -> Backend | None:
    """Return the Service that a pod of this namespace reaches by a name or an address.

    It need not exist. None is for a host outside the cluster, or one that cannot be placed.
    """
    host = host.lower().strip("[]").removesuffix(".")
    if is_address(host):
        return _at_address(view, host, namespace)
    labels = host.split(".")
    if host == "localhost" or not all(re.fullmatch(_LABEL, label) for label in labels):
        return None
    at = labels.index("svc", 2) if "svc" in labels[2:] else None
    domain = ".".join(labels[at + 1 :]) if at else ""
    if domain == "clusterset.local":
        return None
    # Another domain is this cluster's own only if the Service is there.
    is_full, labels = bool(at) and domain in ("", "cluster", "cluster.local"), labels[:at]
    first, *rest = labels
    if not rest:
        return Backend(Ref("Service", namespace, first)) if first[0].isalpha() else None
    if (
        len(labels) == 2
        and not at
        and services.find(view, own := Ref("Service", namespace, rest[0]))
    ):
        return Backend(own, pod=first)
    is_known = is_full or (not at and labels[-1] in _namespaces(view))
    if len(labels) > 3 or (not (is_known or at) and re.fullmatch(_DOMAINS, labels[-1])):
        return None
    named = Backend(Ref("Service", labels[-1], labels[-2]), pod=first if rest[1:] else "")
    # A resolver tries an outside name within the cluster's domain first, and may report that.
    return named if services.find(view, named.service) or (is_known and not named.pod) else None


def is_address(host: str) -> bool:
    """Return whether a host is given as an IP address."""
    return re.fullmatch(r"(?:\d{1,3}\.){3}\d{1,3}|\[?[0-9a-f]*+:[0-9a-f:]++\]?", host) is not None


def pod_at(view: ClusterView, address: str) -> Pod | None:
    """Return the pod that has this address, and does not share it with its node."""

    def index() -> dict[str, Pod]:
        running = (p for p in view.every(Pod) if not (p.spec.host_network or p.has_ended))
        return {pod.status.pod_ip: pod for pod in running if pod.status.pod_ip}

    return view.index("pods by address", index).get(address.strip("[]"))


def _at_address(view: ClusterView, address: str, namespace: str) -> Backend | None:
    def index() -> dict[str, Ref]:
        every = view.every(Service)
        return {ip: s.ref for s in every for ip in (s.spec.cluster_ip, *s.spec.cluster_ips)}

    if ref := view.index("services by address", index).get(address):
        return Backend(ref)
    try:
        parsed = ip_address(address)
    except ValueError:
        return None
    if not (parsed.is_loopback or pod_at(view, address)):
        view.ask_for("" if view.lists("Service", namespace) else namespace, "Service")
    return None


def _namespaces(view: ClusterView) -> set[str]:
    """Return the namespaces that the evidence shows to exist."""
    return view.index("namespaces", lambda: {ref.namespace for ref in view.snapshot.objects})
