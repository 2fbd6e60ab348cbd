"""Each field that kubectl's text gives a Service or the like must be the one in its JSON."""

import re

import msgspec
import pytest

from tests.sources.paste.reading import notes, read
from tests.sources.paste.test_transcripts import items, output_of, text
from unstall.model import process
from unstall.model.meta import Origin, Ref
from unstall.sources import decode
from unstall.systems import addresses

# Those that no description prints, or that only a description has.
UNSHOWN = r"(?i)time|\.uid|generation|origin|described|shows|owner|finalizers|\.kind$|apiVersion"
OTHERS = ("Pod", "Deployment", "ReplicaSet", "PersistentVolumeClaim", "Event")


def fields(value, path=""):
    if isinstance(value, msgspec.Struct):
        return fields(msgspec.to_builtins(value))
    if not isinstance(value, dict | list | tuple):
        return {} if re.search(UNSHOWN, path) else {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, part in parts for k, v in fields(part, f"{path}.{key}").items()}


def whole(name):
    own = [each for each in items(name) if each["kind"] not in OTHERS]
    return {each.ref: each for each in decode.from_builtins(own)}


@pytest.mark.parametrize("name", ["shop", "edge", "good", "net", "cluster"])
@pytest.mark.parametrize(
    "retype",
    [str, lambda t: re.sub(r"(?m)^", "    ", t), lambda t: f"```\n{t}```"],
    ids=["plain", "indented", "fenced"],
)
def test_a_description_gives_the_fields_of_the_json(name, retype):
    found = read(retype(text(f"{name}-describe"))).objects
    compared = 0
    for ref, expected in whole(name).items():
        if ref in found:
            compared += 1
            wanted = fields(expected)
            if ref.kind == "PodDisruptionBudget":
                wanted = {k: v for k, v in wanted.items() if "conditions" not in k}
            assert fields(found[ref]) == wanted
        else:
            assert ref.kind == "EndpointSlice" or ref.name == "v1.apps"
    assert compared >= 3


@pytest.mark.parametrize("name", ["edge-plain", "edge-wide", "good-plain", "good-wide"])
def test_a_row_gives_nothing_that_the_json_lacks(name):
    found, expected = read(text(name)).objects, whole(name.partition("-")[0])
    shown = [ref for ref in expected if ref in found and ref.kind != "EndpointSlice"]
    assert {"Service", "Ingress", "ResourceQuota"} <= {ref.kind for ref in shown}
    for ref in shown:
        assert found[ref].origin is Origin.TABLE
        own = {k: v for k, v in fields(found[ref]).items() if "conditions" not in k}
        assert own.items() <= fields(expected[ref]).items()
    assert notes(text(name)) == []


def test_a_double_spaced_description_is_read():
    described = output_of("edge-describe", "describe svc")
    assert read(described.replace("\n", "\n\n")).objects == read(described).objects


def test_text_below_a_description_is_not_swallowed():
    described = output_of("good-describe", "describe quota")
    assert notes(described + "the connection was refused\n") == ["the connection was refused"]


def test_a_described_pod_names_the_addresses_that_its_json_does():
    def named(pod):
        found = []
        for each in (*pod.spec.init_containers, *pod.spec.containers):
            probe = each.readiness_probe
            raws = (each.raw_command, each.raw_args, probe.exec.raw_command if probe else None)
            values = addresses.values_in(bytes(each.raw_env), pod.namespace)
            found += map(str, addresses.in_command(process.as_script(*raws), values))
        return found

    described = read(text("shop-describe")).objects
    pods = list(decode.from_builtins([each for each in items("shop") if each["kind"] == "Pod"]))
    assert [named(described[pod.ref]) for pod in pods] == [named(pod) for pod in pods]
    assert [named(pod) for pod in pods] == [["orders:80"], ["postgres.shop:5432"], []]


def test_a_claims_finalizers_and_a_workloads_labels_are_read():
    found = read(text("edge-describe")).objects
    claim = found[Ref("PersistentVolumeClaim", "edge", "old")]
    assert claim.metadata.finalizers == ("example.com/backup",)
    web = found[Ref("Deployment", "edge", "web")].spec
    assert web.selector.match_labels == {"app": "web"}
    assert web.described_labels == {"app": "web", "tier": "front"}
