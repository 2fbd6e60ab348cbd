import pytest

from unstall.model.plan import InstanceType, Subnet
from unstall.sources import aws

TWO_CARDS = {
    "InstanceType": "z9.huge",
    "Hypervisor": "nitro",
    "VCpuInfo": {"DefaultVCpus": 192},
    "MemoryInfo": {"SizeInMiB": 2048},
    "NetworkInfo": {
        "MaximumNetworkInterfaces": 6,
        "Ipv4AddressesPerInterface": 50,
        "DefaultNetworkCardIndex": 0,
        "NetworkCards": [
            {"NetworkCardIndex": 1, "MaximumNetworkInterfaces": 4},
            {"NetworkCardIndex": 0, "MaximumNetworkInterfaces": 2},
        ],
    },
}
SUBNET = {"SubnetId": "subnet-a", "CidrBlock": "10.0.0.0/24", "AvailableIpAddressCount": 7}


def test_only_the_default_card_counts():
    assert aws.read({"InstanceTypes": [TWO_CARDS]}) == [
        InstanceType(
            name="z9.huge", enis=2, addresses_per_eni=50, vcpus=192, memory_mib=2048, devices=()
        )
    ]


def test_a_subnet_without_ipv4_is_left_out():
    native = {"SubnetId": "subnet-b", "AvailableIpAddressCount": 0, "Ipv6Native": True}
    assert aws.read({"Subnets": [SUBNET, native]}) == [
        Subnet(id="subnet-a", cidr="10.0.0.0/24", available=7)
    ]


@pytest.mark.parametrize(
    "document", [None, [], "Subnets", {}, {"kind": "Pod"}, {"Name": "a", "Subnets": ["subnet-a"]}]
)
def test_other_documents_are_not_claimed(document):
    assert aws.read(document) is None


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        ({"Subnets": 3}, "Subnets is not a list"),
        ({"Subnets": [SUBNET | {"CidrBlock": "10.0.0/33"}]}, "subnet-a has no valid CidrBlock"),
        ({"Subnets": [SUBNET, {"SubnetId": "b"}]}, "entry 2 .*AvailableIpAddressCount"),
        ({"InstanceTypes": [{"InstanceType": "a"}]}, "entry 1 .*NetworkInfo"),
    ],
)
def test_a_broken_listing_names_its_fault(document, fault):
    with pytest.raises(ValueError, match=fault):
        aws.read(document)
