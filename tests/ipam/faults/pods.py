"""Pod objects, which an agent reads before it frees a leak or ends a quarantine."""

import json

from tests.lab import objects

_PODS = "/api/v1/namespaces/default/pods"
_NETWORKS, _STATUS = "k8s.v1.cni.cncf.io/networks", "k8s.v1.cni.cncf.io/network-status"
_PRIMARY = {"name": "primary", "default": True, "interface": "eth0", "ips": ["192.0.2.1"]}


def create(site, name, node, network):
    """Returns its metadata."""
    metadata = {"annotations": {_NETWORKS: network.name}}
    pod = objects.pod("default", name, nodeName=node, metadata=metadata)
    return (site.ask("POST", _PODS, pod) or site.ask("GET", f"{_PODS}/{name}"))["metadata"]


def annotate(site, sandbox):
    """As Multus does, once the ADD is done."""
    ips = [text for _, text in sandbox.addresses]
    status = [
        _PRIMARY,
        {"name": f"default/{sandbox.network.name}", "interface": "net1", "ips": ips},
    ]
    changes = {"metadata": {"annotations": {_STATUS: json.dumps(status)}}}
    site.ask("PATCH", f"{_PODS}/{sandbox.pod['name']}", changes)


def delete(site, name):
    site.ask("DELETE", f"{_PODS}/{name}?gracePeriodSeconds=0")


def delete_all(site, node, namespace="default"):
    query = f"gracePeriodSeconds=0&fieldSelector=spec.nodeName={node}"
    site.ask("DELETE", f"/api/v1/namespaces/{namespace}/pods?{query}")


def create_daemon(site, node):
    """Every real node has a pod that never ends, and that has the primary network alone."""
    metadata = {"annotations": {_STATUS: json.dumps([_PRIMARY])}}
    pod = objects.pod("daemons", f"daemon-{node}", nodeName=node, metadata=metadata)
    site.ask("POST", "/api/v1/namespaces/daemons/pods", pod)
