import pytest

from tests.ipam.cni.stocked import Stocked


@pytest.fixture
def agent():
    with Stocked() as stocked:
        yield stocked
