"""The fixtures that start clusters. Using one gives a test the `cluster` or the `node` marker.

Prefer the shared `control_plane` and `node_lab`. A control plane takes seconds to start, and a
node several times as long.
"""

import contextlib

import pytest

from tests.lab import ControlPlane, NodeLab


@pytest.fixture(scope="session", autouse=True)
def _less_garbage_collection():
    """The servers, kubectl and Helm take a tenth less CPU for it, and more memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOGC", "400")
        yield


@pytest.fixture(scope="session")
def new_control_plane(tmp_path_factory):
    """Makes a `ControlPlane` to enter, for a test that needs controllers or a second cluster."""
    return lambda **options: ControlPlane(tmp_path_factory.mktemp("control-plane"), **options)


@pytest.fixture(scope="session")
def new_node_lab(tmp_path_factory):
    """Makes a `NodeLab` to enter, for a test that needs another kubelet or spoils the node."""
    if obstacle := NodeLab.obstacle():
        pytest.skip(obstacle)
    return lambda **options: NodeLab(tmp_path_factory.mktemp("node"), **options)


class _SharedCluster(contextlib.ExitStack):
    """A cluster that is started on first use, and kept from one test file to the next."""

    _cluster, _is_lent = None, False

    @contextlib.contextmanager
    def borrow(self, new):
        if self._cluster is None:
            self._cluster = self.enter_context(new())
        self._is_lent = True
        yield self._cluster
        self._is_lent = False

    def stop_if_idle(self):
        if not self._is_lent:
            self._cluster = None
            self.close()


_control_plane, _node_lab, _service_lab = _SharedCluster(), _SharedCluster(), _SharedCluster()


@pytest.fixture(scope="module")
def control_plane(new_control_plane):
    """An API server with no controllers. Each file finds it empty, and need not clear it.

    The tests of a file share it, so each takes a fresh `namespace()`.
    """
    with _control_plane.borrow(new_control_plane) as cluster:
        cluster.reset()
        yield cluster


@pytest.fixture
def empty_control_plane(control_plane):
    """The same, emptied for this test. It loses what the file's other fixtures put there."""
    control_plane.reset()
    return control_plane


@pytest.fixture(scope="module")
def node_lab(new_node_lab):
    """A node that files share, so take a fresh `namespace()` and leave the node as it was."""
    with _node_lab.borrow(new_node_lab) as lab:
        yield lab


@pytest.fixture(scope="module")
def service_lab(new_node_lab):
    """Three nodes with kube-proxy and CoreDNS. Files share them, so mend whatever you break."""
    with _service_lab.borrow(lambda: new_node_lab(workers=2, services=True)) as lab:
        yield lab


def pytest_runtest_setup(item):
    """Stop a shared cluster once its tests are over, since even an idle one takes CPU."""
    if "service_lab" not in item.fixturenames:
        _service_lab.stop_if_idle()
    if not item.get_closest_marker("node"):
        _node_lab.stop_if_idle()
        if not item.get_closest_marker("cluster"):
            _control_plane.stop_if_idle()


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish():
    _service_lab.close()
    _node_lab.close()
    _control_plane.close()
