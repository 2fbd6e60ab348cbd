from datetime import UTC, datetime

import pytest

from tests.sources.files.samples import TIME, event, kindless, listing, pod, typed
from unstall.model.meta import Origin, Ref
from unstall.sources.decode import from_builtins

WHEN = datetime(2026, 3, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        pod(),
        kindless(pod()),
        pod(kind="pod"),
        [pod(), 7, None],
        listing([listing([pod()])]),
        typed("Pod", [pod(spec={})]),
        {"type": "MODIFIED", "object": pod()},
        listing([pod("wrong", spec="text"), pod()]),
        listing([pod("wrong", status={"startTime": "\ud800"}), pod()]),
    ],
)
def test_finds_the_pod(value):
    [record] = from_builtins(value, origin=Origin.FRAGMENT)
    assert (record.ref, record.origin) == (Ref("Pod", "shop", "web"), Origin.FRAGMENT)


@pytest.mark.parametrize(
    ("kind", "api_version", "ours"),
    [
        ("IPPool", "whereabouts.cni.cncf.io/v1alpha1", True),
        ("IPPool", "crd.projectcalico.org/v1", False),
        ("Job", "batch/v1", True),
        ("Job", "batch.volcano.sh/v1alpha1", False),
        ("Node", "longhorn.io/v1beta2", False),
        ("Event", "audit.k8s.io/v1", False),
        ("DaemonSet", "extensions/v1beta1", True),
        ("Secret", "v1", False),
    ],
)
def test_a_name_is_not_enough_to_be_our_kind(kind, api_version, ours):
    obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}}
    for value in (obj, typed(kind, [obj], api_version)):
        assert [record.kind for record in from_builtins(value)] == [kind] * ours


def test_bends_nulls_numbers_and_times():
    metadata = {
        "name": 7,
        "labels": {"version": 2, "on": True, "bare": None},
        "annotations": None,
        "creationTimestamp": "2026-03-01 10:00:00",
        "deletionTimestamp": "0001-01-01T00:00:00Z",
    }
    spec = {"containers": [None, {"name": "half \ud800", "ports": [{"containerPort": "80"}]}]}
    [record] = from_builtins(pod(metadata=metadata, spec=spec))
    assert record.name == "7"
    assert record.metadata.labels == {"version": "2", "on": "true", "bare": ""}
    assert (record.metadata.creation_timestamp, record.metadata.deletion_timestamp) == (WHEN, None)
    [container] = record.spec.containers
    assert (container.name, container.ports[0].container_port) == ("half ?", 80)


def test_times_are_in_utc():
    [record] = from_builtins(event() | {"lastTimestamp": "2026-03-01T15:30:00+05:30"})
    assert record.last.isoformat() == "2026-03-01T10:00:00+00:00"


def test_input_cannot_set_our_own_fields():
    [record] = from_builtins(pod(origin="table", listing={"status": "Error"}))
    assert (record.origin, record.listing) == (Origin.OBJECT, None)


def test_both_event_apis_give_the_same_event():
    old = event()
    new = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "regarding": old["involvedObject"],
        "note": old["message"],
        "deprecatedLastTimestamp": TIME,
        "eventTime": None,
        "reason": "Pulling",
        "type": "Normal",
    }
    first, second = from_builtins([old, new])
    assert first == second
    assert first.last == WHEN


def test_a_probes_query_is_not_kept():
    probe = {"httpGet": {"path": "/ready?token=hunter2", "port": 80}}
    spec = {"containers": [{"name": "app", "readinessProbe": probe}]}
    (pod,) = from_builtins({"kind": "Pod", "metadata": {"name": "app"}, "spec": spec})
    assert pod.spec.containers[0].readiness_probe.http_get.path == "/ready"
