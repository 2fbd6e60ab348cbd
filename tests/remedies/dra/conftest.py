import contextlib

import pytest

from tests.remedies.dra import deployed
from tests.remedies.dra.site import Site


@pytest.fixture(scope="module")
def dra_cluster(control_plane):
    return control_plane, *deployed.install(control_plane, "detect", "taint", "restarts")


@pytest.fixture
def site(dra_cluster, tmp_path):
    site = Site(*dra_cluster, tmp_path)
    with contextlib.closing(site):
        yield site
