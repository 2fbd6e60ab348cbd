import pytest

from tests.fleet.fastlane.site import PASSWORD, Site
from tests.lab import ControlPlane, fleet


@pytest.fixture(scope="session")
def fleet_cluster(tmp_path_factory):
    """Its own, since the lane sees every namespace."""
    with ControlPlane(tmp_path_factory.mktemp("fleet")) as cluster:
        fleet.install(cluster)
        yield cluster


@pytest.fixture
def site(fleet_cluster, caplog):
    caplog.set_level("DEBUG", "unstall")
    site = Site(fleet_cluster)
    yield site
    site.close()
    assert PASSWORD not in str([vars(record) for record in caplog.get_records("call")])
