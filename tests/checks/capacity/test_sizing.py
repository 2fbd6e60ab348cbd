import json

import pytest

from tests.checks.capacity.clusters import app, aws_node, causes, daemon, forecast
from tests.command import unstall
from unstall.model.plan import Sizing, Subnet

T3 = ("check", "--instance-type", "t3.medium", "--pods", "200")


def sized(*flags):
    result = unstall(*T3, *flags, "-o", "json")
    (group,) = result.json["nodeGroups"]
    return result.status, group["nodes"], group["limit"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), (0, 14, "max pods")),
        (("--nodes", "14"), (0, 14, "max pods")),
        (("--nodes", "13"), (1, 13, "max pods")),
        (("--daemonsets", "5"), (0, 20, "max pods")),
        (("--prefix-delegation",), (0, 2, "max pods")),
        (("--cpu", "500m"), (0, 67, "cpu")),
        (("--memory", "1Gi"), (0, 67, "memory")),
        (("--cpu", "3"), (1, 0, "cpu")),
    ],
)
def test_nodes_needed(flags, expected):
    assert sized(*flags) == expected


def test_the_text_shows_the_arithmetic_within_80_columns():
    out = unstall(*T3, "--cpu", "50m", "--memory", "64Mi").out
    assert "3 ENIs × (6 - 1) = 15 pod addresses" in out
    assert "prefix delegation and maxPods 110" in out
    assert max(map(len, out.splitlines())) <= 80
    assert "| t3.medium | 14 | 17 | 15 | 15 | max pods |" in unstall(*T3, "-o", "markdown").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--instance-type", "t3.medum"), "the nearest is t3.medium"),
        (("--pods", "3"), "--pods needs --instance-type"),
        (("--instance-type", "t3.small", "--pods", "0"), "0 is not from 1 to"),
        (("--instance-type", "t3.small", "--only", "cpu"), "--only leaves out"),
        (("--instance-type", "t3.small", "--cpu", "lots"), "--cpu takes a quantity"),
        (("--instance-type", "t3.small", "--memory", "512m"), "--memory takes a quantity"),
        (("--instance-type", "t2.small", "--prefix-delegation"), "no Nitro type"),
        (("--pod-range", "10.0.0/8"), "--pod-range takes an IPv4 range"),
    ],
)
def test_bad_flags_are_named(flags, message):
    result = unstall("check", *flags)
    assert result.status == 2
    assert message in result.err


def test_manifests_give_the_pods_the_daemon_sets_and_the_mode():
    planned = [app(45), daemon("logs"), aws_node(AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG="true")]
    (group,) = forecast(planned=planned, sizing=Sizing(instance_type="t3.medium")).node_groups
    assert (group.addresses, group.limits["addresses"], group.nodes) == (10, 9, 5)


def test_an_average_hides_no_pod_that_is_too_large():
    planned = [app(100, cpu="200m"), app(1, "big", cpu="3")]
    (finding,) = forecast(planned=planned, sizing=Sizing(instance_type="t3.medium")).findings
    assert (finding.active, finding.objects[0].name) == (True, "big")


def test_the_nodes_must_fit_the_given_subnets():
    subnet = Subnet(id="subnet-a", cidr="10.0.0.0/24", available=251)
    result = forecast(sizing=Sizing(instance_type="t3.medium", pods=200), subnets=[subnet])
    assert causes(result)[0] == "network/ip-exhausted"


def test_a_described_type_extends_the_table(tmp_path):
    network = {"MaximumNetworkInterfaces": 2, "Ipv4AddressesPerInterface": 5}
    listing = tmp_path / "types.json"
    listing.write_text(
        json.dumps({"InstanceTypes": [{"InstanceType": "z9.large", "NetworkInfo": network}]})
    )
    result = unstall("check", "-f", listing, "--instance-type", "z9.large", "-o", "json")
    assert result.json["nodeGroups"][0]["maxPods"] == 10


@pytest.mark.parametrize(
    ("flags", "opening"),
    [
        ((), "✓ 200 pods need 14 nodes. Each t3.medium holds 15 pods"),
        (("--cpu", "500m"), "✓ 200 pods need 67 nodes. Each t3.medium holds 3 pods"),
        (("-o", "markdown"), "**200 pods need 14 nodes."),
        (("--nodes", "13"), "✗ instance type t3.medium: 5 pods would stall"),
        (("--cpu", "3", "--ignore", "scheduling"), "✓ No stall is expected"),
    ],
)
def test_the_answer_comes_first(flags, opening):
    assert unstall(*T3, *flags).out.startswith(opening)


def test_the_resource_that_binds_is_not_stranded():
    out = unstall(*T3, "--cpu", "445m", "--memory", "64Mi", "-o", "markdown").out
    assert "| 4 | CPU | 2.92 GiB |" in out
    assert "0m CPU" not in out


def test_the_help_shows_no_bounds():
    assert "<=" not in unstall("check", "--help").out


def test_a_large_type_is_also_sized_at_the_advised_cap():
    result = forecast(sizing=Sizing(instance_type="m5.4xlarge", pods=500))
    assert result.passed[0].summary.startswith("500 pods need 3 nodes.")
    assert result.passed[0].summary.endswith("advised 110 it holds 108, on 5 nodes.")
    assert not any("prefix" in step.text for step in result.findings[0].fix)
