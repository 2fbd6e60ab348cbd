import os
from pathlib import Path

import pytest

from unstall.systems.aws import eks, instances
from unstall.systems.aws.vpc_cni import CniSettings, EniCapacity, parse_settings

TYPES = instances.known_types()
PREFIXES = {"ENABLE_PREFIX_DELEGATION": "true"}


def pool(name, settings):
    return EniCapacity(TYPES[name], parse_settings(settings))


def targets(warm, minimum):
    return {"WARM_IP_TARGET": str(warm), "MINIMUM_IP_TARGET": str(minimum)}


@pytest.mark.parametrize(
    ("name", "settings", "addresses", "max_pods"),
    [
        ("t3.small", {}, 9, 11),
        ("t3.medium", {}, 15, 17),
        ("m5.large", {}, 27, 29),
        ("m5.metal", {}, 735, 737),
        ("p5.48xlarge", {}, 98, 100),
        ("t3.micro", PREFIXES, 32, 34),
        ("m5.large", PREFIXES, 432, 110),
        ("m5.8xlarge", PREFIXES, 3712, 250),
        ("t2.medium", PREFIXES, 15, 17),
        ("m5.large", {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}, 18, 20),
        ("m5.large", {"ENABLE_POD_ENI": "true"}, 18, 20),
        ("t3.medium", {"ENABLE_POD_ENI": "true"}, 15, 17),
        ("m5.large", {"MAX_ENI": "1"}, 9, 11),
        ("m5.large", {"MAX_ENI": "-1"}, 27, 29),
        ("m5.large", {"MINIMUM_IP_TARGET": "10"}, 10, 12),
    ],
)
def test_limits_in_each_mode(name, settings, addresses, max_pods):
    assert (pool(name, settings).max_addresses, pool(name, settings).max_pods) == (
        addresses,
        max_pods,
    )


@pytest.mark.peer("ENI_MAX_PODS")
def test_the_formula_agrees_with_the_table_that_aws_publishes():
    lines = Path(os.environ["ENI_MAX_PODS"]).read_text().splitlines()
    published = dict(line.split() for line in lines if line and not line.startswith("#"))
    assert published
    assert {
        name: str(EniCapacity(TYPES[name], CniSettings()).max_pods) for name in published
    } == published


# The figures are those of docs/eni-and-ip-target.md in aws/amazon-vpc-cni-k8s.
@pytest.mark.parametrize(
    ("name", "settings", "cases"),
    [
        ("t3.small", {}, {0: (1, 3), 5: (3, 9), 9: (3, 9)}),
        ("t3.small", targets(1, 1), {0: (1, 1), 5: (2, 6), 9: (3, 9)}),
        ("t3.small", targets(2, 5), {0: (2, 5), 5: (3, 7), 9: (3, 9)}),
        ("p3dn.24xlarge", {}, {0: (1, 49), 3: (2, 98), 95: (3, 147)}),
        ("p3dn.24xlarge", targets(5, 10), {0: (1, 10), 7: (1, 12), 15: (1, 20), 45: (2, 50)}),
        # And these of docs/prefix-and-ip-target.md.
        ("t3.small", PREFIXES, {0: (1, 16), 5: (1, 32), 16: (1, 32), 17: (1, 48), 58: (2, 80)}),
        ("t3.small", PREFIXES | targets(1, 1), {0: (1, 16), 5: (1, 16), 17: (1, 32), 58: (2, 64)}),
        ("t3.small", PREFIXES | targets(7, 20), {5: (1, 32), 17: (1, 32), 58: (2, 80)}),
    ],
)
def test_warm_pools(name, settings, cases):
    node = pool(name, settings)
    for pods, (enis, addresses) in cases.items():
        assert node.addresses_held(pods, node.max_pods) == addresses
        assert node.subnet_usage(addresses) == enis + addresses


def test_the_table_is_as_its_writer_would_leave_it():
    rows = [line for line in instances.TABLE.read_text().splitlines() if not line.startswith("#")]
    assert list(instances.table_lines(TYPES.values())) == rows


def test_the_larger_type_is_the_next_with_more_addresses():
    assert instances.next_larger(TYPES["m5.xlarge"], TYPES).name == "m5.4xlarge"
    assert instances.next_larger(TYPES["t3.2xlarge"], TYPES) is None


def test_allocatable_is_what_karpenter_publishes():
    assert eks.allocatable(TYPES["t3.medium"], 17) == {"cpu": 1930, "memory": 3246 * 2**20}
