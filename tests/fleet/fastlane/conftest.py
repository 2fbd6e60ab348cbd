import pytest

from tests.fleet.fastlane.site import PASSWORD, Site
from tests.lab import fleet


@pytest.fixture(scope="module")
def fleet_cluster(control_plane):
    fleet.install(control_plane)
    return control_plane


@pytest.fixture
def site(fleet_cluster, caplog):
    caplog.set_level("DEBUG", "unstall")
    site = Site(fleet_cluster)
    yield site
    site.close()
    assert PASSWORD not in str([vars(record) for record in caplog.get_records("call")])
