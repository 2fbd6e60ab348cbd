"""The rules of releases between the two that test_against_fleet holds to the real controller."""

import msgspec
import pytest

from unstall.fleet.upstream import gojson, options, releases, render, targeting, values
from unstall.fleet.upstream.targeting import TargetCluster, TargetingResult
from unstall.model.fleet import DISPLAY_NAME_LABEL, BundleSpec

EDGE = TargetCluster(
    "ws", "c-m-1", {"env": "prod", DISPLAY_NAME_LABEL: "edge"}, {"eu": {"law": "gdpr"}}
)


def spec(*targets, **fields):
    return msgspec.convert({"targets": targets, **fields}, BundleSpec)


@pytest.mark.parametrize(
    ("version", "matches"),
    [
        ("0.12.19", False),
        ("0.13.6", False),
        ("0.13.7", True),
        ("0.14.1", False),
        ("0.14.2", True),
        ("0.15.0", True),
    ],
)
def test_a_display_name_matches_where_that_was_backported(version, matches):
    assert (
        targeting.match(spec({"clusterName": "edge"}), EDGE, releases.parse(version)).deploys
        == matches
    )


@pytest.mark.parametrize(
    ("version", "in_secrets"),
    [
        ("0.10.10", False),
        ("0.10.11", True),
        ("0.11.5", False),
        ("0.11.6", True),
        ("0.12.0", False),
        ("0.12.1", True),
    ],
)
def test_so_do_values_move_into_secrets(version, in_secrets):
    assert releases.parse(version).keeps_values_in_secrets == in_secrets


@pytest.mark.parametrize(
    ("bundle", "said"),
    [
        (spec(), "the Bundle has no targets"),
        (spec({"name": "all"}), "target all has no criteria, and so matches nothing"),
        (spec({"clusterName": "other"}), "target 1 wants the cluster other"),
        (
            spec({"clusterName": "edge"}),
            "target 1 gives the display name edge, which Fleet 0.10.6 does not match",
        ),
        (
            spec({"clusterSelector": {"matchLabels": {"env": "dev"}}}),
            "target 1 wants env=dev, and the cluster has env=prod",
        ),
        (
            spec({"clusterSelector": {"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}}),
            "target 1 wants gpu, and the cluster has no label gpu",
        ),
        (
            spec({"clusterGroup": "us"}),
            "target 1 wants the group us, which does not hold the cluster",
        ),
        (
            spec({"clusterGroupSelector": {"matchLabels": {"law": "ccpa"}}}),
            "target 1 wants a group with law=ccpa, and its group eu has law=gdpr",
        ),
        (
            spec({"clusterGroup": "eu"}, targetRestrictions=[{"clusterGroup": "us"}]),
            "target 1 holds, but no entry of targetRestrictions allows it",
        ),
    ],
)
def test_a_miss_names_the_criterion(bundle, said):
    release = releases.parse("0.10.6")
    assert targeting.match(bundle, EDGE, release).outcome is TargetingResult.UNMATCHED
    assert targeting.mismatch_reasons(bundle, EDGE, release) == [said]


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        ({"matchLabels": {"a b": "c"}}, "'a b' is not a label's key"),
        ({"matchLabels": {"a": "b/c"}}, "'b/c' is not a label's value"),
        (
            {"matchExpressions": [{"key": "a", "operator": "in", "values": ["b"]}]},
            "'in' is not an operator",
        ),
        (
            {"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]},
            "Exists on a takes no values",
        ),
    ],
)
def test_one_invalid_selector_fails_the_whole_bundle(selector, said):
    bundle = spec({"clusterSelector": {}}, {"clusterSelector": selector})
    assert targeting.match(bundle, EDGE, releases.NEWEST).outcome is TargetingResult.INVALID
    assert targeting.validation_error(bundle) == f"target 2: {said}"


@pytest.mark.parametrize(
    ("version", "given", "digest"),
    [
        (
            "0.12.0",
            {"helm": {"values": {"name": "example-value"}, "chart": "config-chart"}},
            "c32e813ecbf48f56",
        ),
        (
            "0.13.0",
            {
                "helm": {"takeOwnership": True, "values": {}},
                "defaultNamespace": "cattle-fleet-local-system",
            },
            "8a42b4463e55a59c",
        ),
    ],
)
def test_options_hash_as_in_deployment_ids_that_fleet_has_published(version, given, digest):
    release = releases.parse(version)
    assert render.options_hash(options.normalize(given, release), release).startswith(digest)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (3, "3"),
        (100, "100"),
        (-0.5, "-0.5"),
        (1e-6, "0.000001"),
        (1.5e-7, "1.5e-7"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (0, "0"),
    ],
)
def test_numbers_are_written_as_go_writes_floats(number, text):
    assert gojson.marshal(gojson.as_map(number)) == text.encode()


@pytest.mark.parametrize(
    ("helm", "read"),
    [
        ({"values": {"a": "global.fleet.clusterLabels.env"}}, ["env"]),
        ({"values": {"a": [{"b": "global.fleet.clusterLabels.env"}]}}, ["env"]),
        ({"values": {"a": ["global.fleet.clusterLabels.env"]}}, []),
        ({"values": {"a": "${ .ClusterLabels.env }"}}, ["env"]),
        ({"values": {"a": "${ .ClusterLabels.environment } ${ .ClusterName }"}}, []),
        ({"values": {"a": '${ index .ClusterLabels "a.b/c" }'}}, ["a.b/c"]),
        ({"values": {"a": "${ .ClusterLabels.env }"}, "disablePreProcess": True}, []),
        (
            {"templateValues": {"a": "${ range $k, $v := .ClusterLabels }${ $k }${ end }"}},
            ["a.b/c", "env"],
        ),
        ({"values": {"a": "${ toJson . }"}}, ["a.b/c", "env"]),
    ],
)
def test_which_labels_values_read(helm, read):
    assert values.labels_read(helm, {}, {"env": "x", "a.b/c": "y"}) == read


def test_a_reference_takes_a_missing_label_for_an_empty_one():
    helm = {"values": {"a": "global.fleet.clusterLabels.env"}}
    assert values.labels_read(helm, {"x": "y"}, {"x": "y", "env": ""}) == []


@pytest.mark.parametrize(
    ("helm", "expected"),
    [
        ({"values": {"a": "global.fleet.clusterLabels.env"}, "disablePreProcess": True}, True),
        ({"values": {"a": "${ .ClusterName }"}}, True),
        ({"values": {"a": "${ .ClusterName }"}, "disablePreProcess": True}, False),
        ({"templateValues": {"a": "b"}}, True),
        ({"values": {"a": ["global.fleet.clusterLabels.env"]}}, False),
    ],
)
def test_which_values_a_first_label_makes_fleet_render(helm, expected):
    assert values.are_rendered(helm) is expected
