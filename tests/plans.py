"""Builds clusters and manifests for the checks. `tests/builders.py` builds stuck pods."""

from tests import builders
from unstall.analysis.cluster import ClusterView
from unstall.app.check import import_checks
from unstall.checks import run
from unstall.model.kinds import TYPED
from unstall.model.meta import Location
from unstall.model.plan import Plan
from unstall.sources.decode import from_builtins

NAMESPACE = builders.NAMESPACE
# What a reading of a whole live cluster promises.
EVERYTHING = tuple(kind for kind in TYPED if kind != "Event")


def manifest(api_version, kind, name, *, namespace=NAMESPACE, metadata=None, **fields):
    meta = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, **fields}


def container(name="app", *, image="app:1", requests=None, limits=None, env=None, **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    return {"name": name, "image": image, "resources": resources, "env": variables, **fields}


def workload(
    kind="Deployment", name="app", *containers, namespace=NAMESPACE, networks="", pod=None, **spec
):
    """`pod` holds more fields of the pod's spec."""
    annotations = {"k8s.v1.cni.cncf.io/networks": networks} if networks else {}
    template = {
        "metadata": {"labels": {"app": name}, "annotations": annotations},
        "spec": {"containers": list(containers) or [container()], **(pod or {})},
    }
    spec = {"template": template, **spec}
    if kind == "CronJob":
        spec = {"schedule": "@daily", "jobTemplate": {"spec": spec}}
    elif kind != "Job":
        spec["selector"] = {"matchLabels": {"app": name}}
    version = "batch/v1" if kind.endswith("Job") else "apps/v1"
    return manifest(version, kind, name, namespace=namespace, spec=spec)


def stored(obj):
    """The manifest as the API server would return it."""
    assigned = {"uid": f"uid-{obj['metadata']['name']}", "creationTimestamp": builders.ago(3600)}
    return obj | {"metadata": obj["metadata"] | assigned | {"resourceVersion": "1"}}


def pods_of(obj, nodes):
    """A running pod of the workload on each of these nodes."""
    meta, template = obj["metadata"], obj["spec"]["template"]
    owner = {"kind": obj["kind"], "name": meta["name"], "controller": True}
    return [
        stored(
            manifest(
                "v1",
                "Pod",
                f"{meta['name']}-{number}",
                namespace=meta["namespace"],
                metadata=template["metadata"] | {"ownerReferences": [owner]},
                spec=template["spec"] | {"nodeName": node},
                status={"phase": "Running"},
            )
        )
        for number, node in enumerate(nodes)
    ]


def cluster_view(*existing, planned=(), covers=EVERYTHING, advisories=(), **plan):
    """With nothing existing there is no cluster. `plan` holds more fields of the Plan."""
    records = [record for obj in planned for record in from_builtins(obj)]
    return ClusterView(
        builders.snapshot(*existing, covers=covers if existing else ()),
        plan=Plan(
            objects={record.ref: record for record in records},
            locations={r.ref: Location("plan.yaml", line) for line, r in enumerate(records, 1)},
            **plan,
        ),
        given_advisories=advisories,
    )


def forecast(check, *existing, **options):
    return run.forecast(cluster_view(*existing, **options), import_checks([check]))
