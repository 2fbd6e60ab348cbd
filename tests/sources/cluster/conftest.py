from urllib.parse import unquote

import pytest

from tests.lab import objects
from unstall.app.live import read_cluster
from unstall.kube.config import Connection
from unstall.model.target import Target


@pytest.fixture
def ns(control_plane):
    return control_plane.namespace()


@pytest.fixture
def make(control_plane):
    """Creates one object. Nodes are removed afterwards, since every test would see them."""
    nodes = []

    def make(obj):
        [created] = control_plane.create(obj)
        if obj["kind"] == "Node":
            nodes.append(created)
        return created

    yield make
    control_plane.delete(*nodes)


@pytest.fixture
def node(make, ns):
    return make(objects.node(f"{ns}-node"))


@pytest.fixture
def read(control_plane, ns):
    """Returns the snapshot. `read.requests` then lists what the API server was asked, sorted."""

    def read(kind="", name="", *, user=None, slow=30.0, deep=False, logs=True, **target):
        connection = Connection(kubeconfig=str(user or control_plane.kubeconfig))
        target = Target(kind=kind, name=name, **{"namespace": ns, **target})
        with control_plane.audit() as entries:
            snapshot, read.target = read_cluster(
                connection, target, slow=slow, deep=deep, logs=logs
            )
        assert {entry["verb"] for entry in entries} <= {"get", "list"}
        entries = [entry for entry in entries if "objectRef" in entry]  # not those of discovery
        kinds = {entry["objectRef"]["resource"] for entry in entries}
        assert "secrets" not in kinds
        assert all(e["verb"] == "get" for e in entries if "/configmaps" in e["requestURI"])
        read.requests = sorted(_brief(entry, ns) for entry in entries)
        return snapshot

    return read


def _brief(entry, namespace):
    """Such as "pods/web", "pods?app=web", or "*/nodes" for a request beyond the namespace."""
    asked = entry["objectRef"]
    scope = asked.get("namespace", "*")
    words = [] if scope == namespace else [scope]
    words += [asked[part] for part in ("resource", "name", "subresource") if part in asked]
    parameters = (each.partition("=") for each in entry["requestURI"].partition("?")[2].split("&"))
    selectors = [unquote(value) for key, _, value in parameters if key.endswith("Selector")]
    return "?".join(["/".join(words), *selectors]).replace("involvedObject.", "")
