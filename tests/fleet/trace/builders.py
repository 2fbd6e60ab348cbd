"""Fleet's objects as its controller and agent leave them, and `why` on a dump of those."""

import json
from datetime import UTC, datetime, timedelta

from tests.command import why
from tests.lab import fleet

HOME = "fleet-default"
NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
PROD = {"clusterSelector": {"matchLabels": {"env": "prod"}}}


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).strftime("%FT%TZ")


def dated(obj, *, age=86400, edited=None):
    obj["metadata"] |= {"creationTimestamp": ago(age), "generation": 1}
    if edited is not None:
        owned = {"f:metadata": {"f:labels": {}}}
        obj["metadata"]["managedFields"] = [
            {"time": ago(edited), "fieldsV1": owned},
            {"time": ago(0), "fieldsV1": {"f:status": {}}},
        ]
    return obj


def cluster(name="edge", labels=None, *, seen=60, edited=None, status=None, **spec):
    made = fleet.cluster(HOME, name, {"env": "prod"} if labels is None else labels, **spec)
    made["status"] |= {"agent": {"lastSeen": None if seen is None else ago(seen)}} | (status or {})
    return dated(made, edited=edited)


def bundle(name="web", *, counted=0, repo="", status=None, age=86400, edited=None, **spec):
    labels = {"fleet.cattle.io/repo-name": repo} if repo else {}
    made = fleet.bundle(HOME, name, labels, **{"targets": [PROD]} | spec)
    own = {"observedGeneration": 1, "summary": {"desiredReady": counted}}
    return dated(made | {"status": own | (status or {})}, age=age, edited=edited)


def condition(type_, status, message="", *, age=300, **more):
    return {"type": type_, "status": status, "message": message, "lastUpdateTime": ago(age)} | more


def deployment(name="web", on="edge", *, age=3600, spec=None, **status):
    labels = {
        "fleet.cattle.io/bundle-name": name,
        "fleet.cattle.io/bundle-namespace": HOME,
        "fleet.cattle.io/cluster": on,
        "fleet.cattle.io/cluster-namespace": HOME,
    }
    spec = {"deploymentID": "s-1:a", "stagedDeploymentID": "s-1:a"} | (spec or {})
    home = f"cluster-{HOME}-{on}"
    return dated(
        fleet.thing("BundleDeployment", home, name, labels, spec=spec, status=status), age=age
    )


def installed(name="web", on="edge", *, ready=True, **fields):
    return deployment(name, on, **{"appliedDeploymentID": "s-1:a", "ready": ready} | fields)


def repo(name="shop", *, paused=False, **status):
    return dated(fleet.thing("GitRepo", HOME, name, spec={"paused": paused}, status=status))


def in_rancher(name, labels):
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "management.cattle.io/v3", "kind": "Cluster", "metadata": metadata}


def controller(version="0.16.1", *, ready=1):
    container = {"name": "fleet-controller", "image": f"rancher/fleet:v{version}"}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": fleet.SYSTEM, "name": "fleet-controller"},
        "spec": {"template": {"spec": {"containers": [container]}}},
        "status": {"observedGeneration": 1, "readyReplicas": ready},
    }


def dump(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)}).encode()


def ask(question, *objects):
    return why(*question.split(), "-f", "-", "--now", ago(0), stdin=dump(objects))


def both(management, edge):
    """A kubeconfig for the first, in which the second is the context "edge"."""
    config = json.loads(management.kubeconfig.read_text())
    other = json.loads(edge.kubeconfig.read_text().replace('"lab"', '"edge"'))
    for part in ("contexts", "clusters", "users"):
        config[part] += other[part]
    path = management.directory / "both.kubeconfig"
    path.write_text(json.dumps(config))
    return path
