"""Real agents' refusals reach their causes, so no rewording can silently blind `why`."""

import pytest

from tests.builders import NETWORK
from tests.lab import cni, ipam, wait_for
from tests.lab.agents import Fleet
from tests.lab.objects import node
from unstall.analysis import catalog

pytestmark = pytest.mark.tools


@pytest.fixture
def fleet(control_plane):
    ipam.install(control_plane)
    nodes = control_plane.create(node("worded-a"), node("worded-b"))
    with Fleet(control_plane.kubeconfig) as started:
        yield started
    control_plane.delete(*nodes)
    ipam.clear(control_plane)


def add(agent, pod):
    config = cni.network(agent.socket, range="fd77::1-fd77::1/64", network_name="worded")
    return cni.call(cni.shim(), "ADD", config, pod)


def refusal(agent):
    with pytest.raises(cni.CniError) as caught:
        add(agent, "refused")
    message = f"{NETWORK}{caught.value}"
    cause = catalog.match("FailedCreatePodSandBox", message).cause
    return caught.value.code, cause, catalog.facts_in(message).get("range")


def test_a_full_range_is_told_from_a_missing_controller(fleet):
    a, b = fleet.agents(["worded-a", "worded-b"], patience=0)
    add(a, "first")
    assert refusal(a) == (100, "network/ip-exhausted", "fd77::/64")
    assert refusal(b) == (11, "network/ipam-controller-missing", "fd77::/64")


def test_an_agent_without_rights_is_cut_off(fleet, control_plane):
    agent = fleet.agent("worded-a", wait=False, kubeconfig=control_plane.user([]))
    wait_for(
        lambda: agent.part.reconciler and agent.part.reconciler.last_error, "the agent's first try"
    )
    assert refusal(agent) == (11, "network/ipam-agent-cut-off", None)
