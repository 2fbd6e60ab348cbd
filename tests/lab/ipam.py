"""Puts unstall-ipam's kinds into a lab's API server."""

from pathlib import Path

from tests.lab.cluster import LabError
from unstall.model import ipam

ROOT = Path(__file__).parents[2]
API = f"/apis/{ipam.GROUP}/{ipam.VERSION}"
_PLURALS = ("addressblocks", "addressholders")


def install(cluster):
    cluster.kubectl("apply", "-f", ROOT / "deploy/helm/unstall/crds")
    cluster.await_crds()


def reinstall(cluster):
    """As a GitOps prune and the next sync do."""
    cluster.kubectl("delete", "-f", ROOT / "deploy/helm/unstall/crds")
    install(cluster)


def backup(cluster):
    return {plural: cluster.request("GET", f"{API}/{plural}")["items"] for plural in _PLURALS}


def restore(cluster, saved):
    """As Velero does: it makes the objects that are missing, and they get new UIDs."""
    for plural, items in saved.items():
        for each in items:
            kept = {
                k: v for k, v in each["metadata"].items() if k in ("name", "labels", "annotations")
            }
            try:
                cluster.request("POST", f"{API}/{plural}", each | {"metadata": kept})
            except LabError as error:
                if "AlreadyExists" not in str(error):
                    raise


def clear(cluster):
    """Leaves the cluster as if no agent had ever run."""
    for block in cluster.request("GET", f"{API}/addressblocks")["items"]:
        allow_deletion(cluster, block["metadata"]["name"])
    for plural in _PLURALS:
        cluster.request("DELETE", f"{API}/{plural}")
    for node in cluster.request("GET", f"/api/v1/nodes?labelSelector={ipam.EPOCH_LABEL}")["items"]:
        changes = {"metadata": {"labels": {ipam.EPOCH_LABEL: None}}}
        cluster.request("PATCH", f"/api/v1/nodes/{node['metadata']['name']}", changes)


def allow_deletion(cluster, block):
    changes = {"metadata": {"annotations": {f"{ipam.GROUP}/deletable": "true"}}}
    cluster.request("PATCH", f"{API}/addressblocks/{block}", changes)
