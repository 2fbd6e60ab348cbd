"""From a node's files to a count."""

import itertools
import json
import time

import pytest

from tests.remedies.gate.builders import FLANNEL, bridge, condition, conflist, live
from unstall.remedies.gate.ip_counters import networks
from unstall.remedies.gate.ip_counters.counter import FreeIpCounter
from unstall.remedies.gate.ip_counters.counts import FreeIps, NoConfigError, UnreadableError
from unstall.remedies.gate.ip_counters.networks import WRITING_TIME
from unstall.remedies.gate.settings import GateAgentSettings

SMALL = conflist(bridge(subnet="10.1.0.0/29"))  # five addresses
AWS = conflist({"type": "aws-cni"}, bridge(subnet="169.254.172.0/22") | {"type": "egress-cni"})


@pytest.fixture
def counter(host, source):
    def make(clock=time.monotonic, **chosen):
        settings = GateAgentSettings(host_root=host.root, aws_url=source.url, **chosen)
        return FreeIpCounter(None, settings, node="n", socket=host.root / "no.sock", clock=clock)

    return make


@pytest.mark.parametrize(
    ("ipam", "leases", "free"),
    [
        ({"subnet": "10.1.0.0/24"}, [], 253),
        ({"subnet": "10.1.0.0/24"}, ["10.1.0.2", "10.9.0.2", "lock", "last_reserved_ip.0"], 252),
        ({"subnet": "10.1.0.0/24", "rangeStart": "10.1.0.5", "rangeEnd": "10.1.0.7"}, [], 3),
        ({"subnet": "10.1.0.0/24", "rangeEnd": "10.1.0.3", "gateway": "10.1.0.9"}, [], 3),
        ({"ranges": [[{"subnet": "10.1.0.0/30"}, {"subnet": "10.2.0.0/30"}]]}, ["10.1.0.2"], 1),
        ({"ranges": [[{"subnet": "10.1.0.0/24"}], [{"subnet": "fd00::/126"}]]}, ["fd00::2"], 1),
        ({"subnet": "usePodCidr"}, ["10.7.0.2"], 12),
        ({"ranges": [[{"subnet": "usePodCidr"}], [{"subnet": "usePodCidrIPv6"}]]}, [], 6),
    ],
)
def test_host_local_has_its_ranges_less_its_leases(host, counter, ipam, leases, free):
    host.configure(conflist(bridge(**ipam)))
    host.lease(*leases)
    assert counter().count(live(podCIDRs=["10.7.0.0/28", "fd07::/125"])) == FreeIps(free)


def test_the_data_folder_is_found_under_the_host_root(host, counter):
    host.configure(conflist(bridge(subnet="10.1.0.0/29", dataDir="/run/leases")))
    assert "not mounted" in str(counter().count(live()))
    host.lease(folder="run/leases")
    assert counter().count(live()) == FreeIps(5)
    host.lease("10.1.0.2", folder="run/leases/pods")
    assert counter().count(live()) == FreeIps(4)


def test_a_link_that_leads_out_of_the_host_root_is_not_followed_to_an_empty_folder(host, counter):
    (host.root.parent / "run").mkdir()
    (host.root / "run").symlink_to(host.root.parent / "run")
    host.configure(conflist(bridge(subnet="10.1.0.0/29", dataDir="/run")))
    assert "not mounted" in str(counter().count(live()))


def test_flannel_has_the_subnets_that_flanneld_wrote_or_else_those_of_the_node(host, counter):
    node, written = live(podCIDRs=["10.7.0.0/28"]), host.root / "run/flannel/subnet.env"
    host.configure(FLANNEL)
    host.lease("10.7.0.2", folder="var/lib/cni/networks/cbr0")
    assert counter().count(node) == FreeIps(12)
    assert counter().count(live()) == FreeIps(
        omitted="the network cbr0 gets its ranges at run time"
    )
    written.parent.mkdir(parents=True)
    assert isinstance(counter().count(node), NoConfigError)
    written.write_text("FLANNEL_NETWORK=10.7.0.0/16\nFLANNEL_SUBNET=10.7.0.1/29\n")
    assert counter().count(node) == counter(source="host-local").count(live()) == FreeIps(4)
    written.write_text("FLANNEL_SUBNET=10.7.0.1/29\nFLANNEL_IPV6_SUBNET=fd07::1/126\n")
    assert counter().count(node) == FreeIps(2)
    written.write_text("FLANNEL_SUBNET=10.7")
    assert "is not a CIDR" in str(counter().count(node))


@pytest.mark.parametrize("chosen", [{}, {"cni_dir": "/absent"}, {"source": "host-local"}])
def test_a_folder_is_wrong_once_the_network_has_been_ready_without_it(counter, chosen):
    now = 0
    looker = counter(lambda: now, **chosen)
    unrouted = live(condition("True", "NoRouteCreated", type_="NetworkUnavailable"))
    for node in (live(), live(ready="False"), live(), unrouted, unrouted, live()):
        now += WRITING_TIME
        assert not isinstance(looker.count(node), FreeIps)
    now += WRITING_TIME
    assert looker.count(live()).is_unreadable


def test_a_folder_that_once_held_the_configuration_is_not_wrong(host, counter):
    looker = counter(itertools.count(step=WRITING_TIME).__next__)
    host.configure(SMALL)
    assert looker.count(live()) == FreeIps(5)
    (host.cni / "10-pods.conflist").unlink()
    assert all(isinstance(looker.count(live()), NoConfigError) for _ in range(3))


def test_a_wrong_folder_hides_no_source_that_needs_none(counter, source):
    source.offer(free=0)
    for name, count in (("aws", FreeIps(0)), ("none", FreeIps())):
        looker = counter(itertools.count(step=WRITING_TIME).__next__, source=name)
        assert looker.count(live()) == count


def test_the_first_file_by_name_decides(host, counter, source):
    source.offer(free=7)
    host.configure(SMALL, "20-small.conflist")
    host.configure("{", "00-ignored.conflist.tmp")
    (host.cni / "00-folder.conf").mkdir()
    assert counter().count(live()) == FreeIps(5)
    host.configure(AWS, "10-aws.conflist")
    assert counter().count(live()) == FreeIps(7)
    host.configure("", "05-begun.conf")
    assert isinstance(counter().count(live()), NoConfigError)


def test_no_part_of_a_file_counts_as_a_configuration(host, counter):
    whole = json.dumps(SMALL, indent=2)
    for text in [whole[:at] for at in range(len(whole))] + ["[]", "{}", '{"name": "a"}']:
        host.configure(text)
        assert isinstance(counter(source="none").count(live()), NoConfigError), text
    for text in (whole, whole.replace("\n", "\r\n") + "\r\n", whole.replace("subnet", "Subnet")):
        host.configure(text)
        assert counter().count(live()) == FreeIps(5)


def test_multus_is_seen_through(host, counter):
    multus = {"name": "multus-cni-network", "type": "multus"}
    host.configure(multus | {"delegates": [SMALL]}, "00-multus.conf")
    assert counter().count(live()) == FreeIps(5)
    thick = {"type": "multus-shim", "clusterNetwork": "/host/etc/cni/net.d/10-pods.conflist"}
    host.configure(multus | thick, "00-multus.conf")
    assert isinstance(counter().count(live()), NoConfigError)
    host.configure(SMALL)
    assert counter().count(live()) == FreeIps(5)


@pytest.mark.parametrize(
    ("plugin", "chosen", "words"),
    [
        (bridge(), {}, "no range for this node"),  # kube-router writes it in later
        (bridge(subnet="10.1.0.0/33"), {}, "is not a CIDR"),
        (bridge(subnet="usePodCidr"), {}, "no range for this node"),
        (bridge(subnet="10.1.0.0/24"), {"source": "unstall"}, "does not use unstall-ipam"),
        (bridge(subnet="10.1.0.0/24"), {"cni_dir": "/absent"}, "No such file"),
        (bridge("unstall-ipam", range="10.1.0.0/24"), {}, "no agent answers"),
    ],
)
def test_what_cannot_be_counted_is_said_once(host, counter, caplog, plugin, chosen, words):
    host.configure(conflist(plugin))
    looker = counter(**chosen)
    assert all(isinstance(looker.count(live()), UnreadableError) for _ in range(2))
    assert [words in record.error for record in caplog.records] == [True]


def test_a_named_source_overrides_the_configuration(host, counter, source):
    source.offer(free=3)
    host.configure(conflist({"type": "cilium-cni"}))
    assert counter(source="aws").count(live()) == FreeIps(3)
    assert counter(source="none").count(live()) == FreeIps()


def test_a_bug_in_a_source_counts_as_unreadable(counter, monkeypatch):
    monkeypatch.setattr(networks, "read_first_config", lambda _folder: 1 / 0)
    assert isinstance(counter().count(live()), UnreadableError)
