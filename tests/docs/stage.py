"""A node and a folder with all that the manual's examples name."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

from tests.docs.manual import ROOT
from tests.lab import binaries, cni, fleet, ipam, objects, whereabouts
from tests.lab.objects import resource

WORKSPACE = "fleet-default"
VARIABLES = {"NODE_NAME": "lab-node", "REGISTRY": "lab.invalid"}
PLACEHOLDERS = {
    "pod NAME": "pod web",
    "ADDRESS": "10.20.0.7",
    "2026-03-02T09:12:00Z": "$(date -u +%FT%TZ)",
    "node/gpu-7": "node/lab-node",
}


def furnish(lab):
    talks = {"containers": [objects.container(script="echo INFO listening; exec sleep inf")]}
    web = [
        objects.workload("Deployment", each, "web", template=talks)
        for each in ("default", lab.namespace("shop"))
    ]
    done = {"containers": [objects.container(script="true")]}
    of_shop = {"labels": {"app.kubernetes.io/instance": "shop"}}
    lab.create(
        *web,
        resource(
            "v1",
            "Service",
            "shop",
            "web",
            spec={"selector": {"app": "web"}, "ports": [{"port": 80}]},
        ),
        objects.workload("Job", "default", "migrate", template=done),
        objects.pod("default", "web", metadata=of_shop),
        objects.workload("Deployment", "default", "trainer"),
        *(objects.pod("default", name) for name in ("web-0", "radio", "second")),
    )
    lab.define(objects.crd("ray.io", "v1", "RayCluster", "rayclusters"))
    lab.create(resource("ray.io/v1", "RayCluster", "default", "tune"))
    _add_networks(lab)
    _add_fleet(lab)
    lab.add_cni_binary("unstall-ipam", cni.shim())
    lab.kubectl("-n", "shop", "rollout", "status", "deploy/web")  # so that it has a log
    return web[0]


def _add_networks(lab):
    kind = "NetworkAttachmentDefinition"
    lab.define(
        objects.multus_crd(),
        objects.crd("management.cattle.io", "v3", "Cluster", "clusters", scope="Cluster"),
    )
    ipam.install(lab)
    whereabouts.install(lab)
    fleet.install(lab)
    lab.namespace("ml")
    for at in range(2):
        block = {"type": "whereabouts", "range": f"10.2{at}.0.0/24"}
        config = json.dumps({"cniVersion": "0.3.1", "type": "macvlan", "ipam": block})
        lab.create(resource("k8s.cni.cncf.io/v1", kind, "ml", f"ib{at}", spec={"config": config}))


def _add_fleet(lab):
    fleet.announce(lab, "0.16.1")
    lab.namespace(WORKSPACE)
    ranchers = {"management.cattle.io/cluster-name": "c-m-4x7pq"}
    of_shop = {"fleet.cattle.io/repo-name": "shop"}
    lab.create(
        resource("management.cattle.io/v3", "Cluster", None, "c-m-4x7pq"),
        fleet.cluster(WORKSPACE, "edge-3", ranchers),
        fleet.cluster(WORKSPACE, "edge-12"),
        fleet.thing("GitRepo", WORKSPACE, "shop", spec={}),
        fleet.bundle(WORKSPACE, "shop-cart", of_shop, targets=[{"clusterSelector": {}}]),
    )


def stock(lab, folder, manifest):
    """Returns the variables with which a shell there is as a user's would be."""
    for name in ("deploy", "src/unstall/app/incidents"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    text = json.dumps(manifest)
    files = dict.fromkeys(
        (
            "web.yaml",
            "cni.yaml",
            "manifests/web.yaml",
            "chart/templates/web.yaml",
            "overlays/prod/web.yaml",
        ),
        text,
    )
    files |= {
        "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
        "overlays/prod/kustomization.yaml": "resources: [web.yaml]",
        "hack/up.sh": "kind create cluster --image kindest/node:v1.34.0",
        ".github/ci.yaml": "node: kindest/node:v1.34.3",
        "downstream-dump/pods.json": lab.kubectl("get", "pods,events,deploy,rs", "-o=json"),
        "bin/helm": _HELM.format(helm=binaries.tool("helm", "4")),
    }
    files["dump.json"] = files["downstream-dump/pods.json"]
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    (folder / "bin/helm").chmod(0o755)
    for name in ("run.rec", "before.rec", "after.rec"):
        shutil.copy(ROOT / "tests/sources/recording/version-1.jsonl", folder / name)
    with tarfile.open(folder / "must-gather.tar.gz", "w:gz") as tar:
        tar.add(folder / "downstream-dump", "must-gather")

    config = json.loads(lab.kubectl("config", "view", "--raw", "-o=json"))
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{lab.API_PORT}"
    config["contexts"] += [
        config["contexts"][0] | {"name": each} for each in ("edge-3", "kind-dev")
    ]
    (folder / "kubeconfig").write_text(json.dumps(config))
    path = f"{folder}/bin:{Path(sys.executable).parent}:{lab.directory}/bin:/usr/bin:/bin"
    return VARIABLES | {"PATH": path, "KUBECONFIG": folder / "kubeconfig", "HOME": folder}


# Hooks and waiting need the image, which this node lacks.
_HELM = """#!/bin/sh
case $1 in upgrade | uninstall) set -- "$@" --no-hooks --wait=false ;; esac
exec {helm} "$@"
"""
