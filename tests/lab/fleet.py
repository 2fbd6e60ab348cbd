"""Fleet's objects on a lab's API server, and its real controller where one is given.

UNSTALL_FLEET lists the paths of `fleetcontroller` binaries, with spaces between. A path must
hold its version, as in "bin/fleetcontroller-0.10.6". That release's own CRDs are used if they
lie beside it as "PATH.crds.yaml". Otherwise, as without Fleet, the CRDs here have no schema.
"""

import contextlib
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.lab import objects
from tests.lab.cluster import LabError, tethered, wait_for
from unstall.fleet.upstream import releases

API = "/apis/fleet.cattle.io/v1alpha1"
SYSTEM = "cattle-fleet-system"
_KINDS = {
    "Policy": "policies",
    **{
        kind: f"{kind.lower()}s"
        for kind in (
            *("Bundle", "BundleDeployment", "BundleNamespaceMapping", "Cluster", "ClusterGroup"),
            *("Content", "GitRepo", "GitRepoRestriction", "HelmOp", "ImageScan", "Schedule"),
        )
    },
}


class Peer(NamedTuple):
    path: Path
    release: releases.FleetRelease

    def __str__(self):
        return str(self.release)


def peers():
    found = []
    for path in os.environ.get("UNSTALL_FLEET", "").split():
        if (release := releases.parse(Path(path).name) or releases.parse(path)) is None:
            raise LabError(f"UNSTALL_FLEET: {path} holds no version from {releases.RANGE}")
        found.append(Peer(Path(path), release))
    return found


def install(lab, peer=None):
    own = Path(f"{peer.path}.crds.yaml") if peer else None
    if own and own.exists():
        lab.kubectl("apply", "--server-side", "-f", own)
    else:
        lab.apply(_crd(kind, plural) for kind, plural in _KINDS.items())
    lab.await_crds()
    lab.apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM}}])


def announce(lab, version, *, available=1, image=""):
    """The Deployment from which Unstall learns Fleet's version. It runs nothing."""
    labels = {"app": "fleet-controller"}
    container = {"name": "fleet-controller", "image": image or f"rancher/fleet:v{version}"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": SYSTEM, "name": "fleet-controller"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }
    lab.apply([deployment])
    counts = dict.fromkeys(("readyReplicas", "availableReplicas"), available)
    seen = {"observedGeneration": lab.get(deployment)["metadata"]["generation"]}
    lab.set_status(deployment, {"replicas": 1, "updatedReplicas": 1} | counts | seen)


@contextlib.contextmanager
def running(lab, peer, *, workers=50, kubeconfig=None):
    """Within the block, the real controller runs. Yields its process."""
    settings = {
        "KUBECONFIG": str(kubeconfig or lab.kubeconfig),
        "NAMESPACE": SYSTEM,
        # By default these two listen on every interface.
        "FLEET_METRICS_BIND_ADDRESS": "127.0.0.1:0",
        "FLEET_HEALTHPROBE_BIND_ADDRESS": "127.0.0.1:0",
        "BUNDLE_RECONCILER_WORKERS": str(workers),
        "BUNDLEDEPLOYMENT_RECONCILER_WORKERS": str(workers),
        "CATTLE_ELECTION_LEASE_DURATION": "10m",  # so that a busy machine does not end it
        "CATTLE_ELECTION_RENEW_DEADLINE": "9m",
        "CATTLE_ELECTION_RETRY_PERIOD": "10s",
    }
    lab.kubectl("delete", "leases", "--all", "-n", SYSTEM)
    log = lab.directory / "fleet.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            tethered(peer.path),
            env={"PATH": os.environ["PATH"], **settings},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def works():
        if process.poll() is not None:
            raise LabError(f"Fleet exited with {process.returncode}:\n{log.read_text()[-2000:]}")
        lines = log.read_text().splitlines()
        return any("Starting workers" in line and '"bundle"' in line for line in lines)

    try:
        wait_for(works, f"Fleet; see {log}", timeout=180)
        yield process
    finally:
        process.kill()
        process.wait()


def thing(kind, namespace, name, labels=None, **fields):
    metadata = {"namespace": namespace, "name": name, "labels": labels or {}}
    return {"apiVersion": "fleet.cattle.io/v1alpha1", "kind": kind, "metadata": metadata, **fields}


def cluster(namespace, name, labels=None, **spec):
    """As registered. Make its `home` too."""
    status = {"namespace": f"cluster-{namespace}-{name}"}
    return thing("Cluster", namespace, name, labels, spec=spec, status=status)


def home(cluster):
    """The namespace of a cluster's BundleDeployments."""
    annotations = {
        "fleet.cattle.io/cluster": cluster["metadata"]["name"],
        "fleet.cattle.io/cluster-namespace": cluster["metadata"]["namespace"],
    }
    metadata = {"name": cluster["status"]["namespace"], "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def group(namespace, name, selector, labels=None):
    spec = {} if selector is None else {"selector": selector}
    return thing("ClusterGroup", namespace, name, labels, spec=spec)


def bundle(namespace, name, labels=None, /, **spec):
    manifest = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"
    spec = {"resources": [{"name": "manifest.yaml", "content": manifest}]} | spec
    return thing("Bundle", namespace, name, labels, spec=spec)


def relabel(lab, obj, labels):
    """None removes a label."""
    metadata = obj["metadata"]
    path = f"{API}/namespaces/{metadata['namespace']}/{_KINDS[obj['kind']]}/{metadata['name']}"
    return lab.request("PATCH", path, {"metadata": {"labels": labels}})


def deployments(lab, cluster):
    """By name."""
    path = f"{API}/namespaces/{cluster['status']['namespace']}/bundledeployments"
    return {each["metadata"]["name"]: each for each in lab.request("GET", path)["items"]}


def _crd(kind, plural):
    scope = "Cluster" if kind == "Content" else "Namespaced"
    crd = objects.crd("fleet.cattle.io", "v1alpha1", kind, plural, scope=scope)
    crd["spec"]["versions"][0]["subresources"] = {"status": {}}
    return crd
