import pytest

from tests.ipam.cni.serving_agent import ServingAgent


@pytest.fixture
def agent():
    with ServingAgent() as serving:
        yield serving
