import os

import pytest

_MARKERS = {"control_plane": "cluster", "node_lab": "node"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Using a lab's fixture is enough to carry its marker."""
    for item in items:
        for fixture in _MARKERS.keys() & set(item.fixturenames):
            item.add_marker(_MARKERS[fixture])
    # The slowest files go first, so that no worker ends the run alone.
    items.sort(key=lambda item: item.path.parent.name != "e2e")


def pytest_runtest_setup(item):
    if item.get_closest_marker("node"):
        from tests.lab import NodeLab

        if obstacle := NodeLab.obstacle():
            pytest.skip(obstacle)


@pytest.fixture(scope="session", autouse=True)
def _no_real_cluster():
    """No test, nor any process that it starts, can find the user's own cluster."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", os.devnull)
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        patch.delenv("KUBERNETES_SERVICE_PORT", raising=False)
        yield


@pytest.fixture(scope="session")
def _shared_control_plane(tmp_path_factory):
    from tests.lab import ControlPlane

    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def control_plane(_shared_control_plane):
    """Shared by all tests, so take a fresh `namespace()`. It runs no controllers.

    Each file finds it without CRDs or nodes, whichever files its worker ran before.
    """
    yield _shared_control_plane
    _shared_control_plane.remove_crds()
    _shared_control_plane.request("DELETE", "/api/v1/nodes")


@pytest.fixture(scope="session")
def node_lab(tmp_path_factory):
    """Shared by all tests, so take a fresh `namespace()` and leave the node as it was."""
    from tests.lab import NodeLab

    with NodeLab(tmp_path_factory.mktemp("node")) as cluster:
        yield cluster
