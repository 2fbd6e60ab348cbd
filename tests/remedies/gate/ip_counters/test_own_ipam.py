"""Real unstall-ipam agents as the source."""

import pytest

from tests.ipam.live import acts
from tests.lab import cni, ipam, wait_for
from tests.lab.agents import Fleet
from tests.remedies.gate.builders import bridge, conflist
from unstall.kube.typed_client import TypedClient
from unstall.model.remedies import START_TAINT
from unstall.remedies.gate.ip_counters.networks import CniNetwork
from unstall.remedies.gate.ip_counters.own_ipam import OwnIpamCounter
from unstall.systems.whereabouts.fields import GoJsonFields

TWO = {"range": "10.77.0.1-10.77.0.2/24"}


@pytest.fixture
def fleet(control_plane):
    ipam.install(control_plane)
    with Fleet(control_plane.kubeconfig) as fleet:
        yield fleet
    ipam.clear(control_plane)


def call(agent, command, pod):
    return cni.call(cni.shim(), command, cni.network(agent.socket, **TWO), pod)


def test_it_waits_for_the_agent_but_for_no_claim(site, fleet):
    name = site.node(START_TAINT)
    site.host.configure(conflist(bridge("unstall-ipam", **TWO)))
    site.agent(name, socket=fleet.places(name)["socket"], min_free=2)
    site.await_saying(name, "Unknown", "SourceUnreadable")
    fleet.agent(name)
    site.await_keys(name)
    assert not acts.granted(site.cluster, name)


@pytest.mark.parametrize("is_here", [True, False], ids=["here", "on another node"])
def test_a_full_range_holds_until_an_address_is_idle(site, fleet, is_here):
    name, other = site.node(START_TAINT), site.node()
    ours, theirs = fleet.agents([name, other], report_every=0.2)
    user = ours if is_here else theirs
    call(user, "ADD", "a"), call(user, "ADD", "b")
    holders = f"{ipam.API}/addressholders"
    wait_for(lambda: str(site.cluster.request("GET", holders)).count("'attached'") == 2, "a report")
    site.host.configure(conflist(bridge("unstall-ipam", **TWO)))
    site.agent(name, socket=ours.socket)
    site.await_saying(name, "False", "TooFewAddresses")
    call(user, "DEL", "a")
    site.await_keys(name)
    fleet.controller()
    assert cni.addresses(call(ours, "ADD", "c"))  # the gate was right to open


def test_a_named_network_counts_beside_an_unfamiliar_first_one(define, site, fleet):
    name, network = site.node(START_TAINT), define(bridge("unstall-ipam", **TWO))
    site.host.configure(conflist({"type": "cilium-cni"}))
    chosen = {"source": "unstall", "networks": (network,), "min_free": 3}
    gate = site.agent(name, socket=fleet.agent(name).socket, **chosen)
    site.await_saying(name, "False", "TooFewAddresses")
    assert gate.metric("gate_free_addresses") == 2


def test_a_huge_range_costs_one_page_and_that_is_remembered(site, fleet):
    class Counting(TypedClient):
        kinds = ()

        def list(self, kind, *args, **options):
            self.kinds += (kind.plural,)
            return super().list(kind, *args, **options)

    name, reader = site.node(), Counting(site.service().client)
    source = OwnIpamCounter(reader, name, fleet.agent(name).socket, 2, clock=lambda: 0)
    network = CniNetwork("huge", "unstall-ipam", GoJsonFields(bridge(range="fd77::/64"), ""))
    assert all(source.count(network).free >= 2 for _ in range(9))
    assert reader.kinds == ("addressblocks", "ippools")
