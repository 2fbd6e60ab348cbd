"""kubectl's three views of one cluster must agree."""

import csv
import json
from datetime import datetime
from itertools import permutations

import pytest

from tests.sources.paste.reading import CASES
from unstall.model.pod import Pod
from unstall.sources.decode import from_builtins
from unstall.sources.paste import read_text
from unstall.sources.snapshot_builder import SnapshotBuilder

ROWS = list(csv.DictReader((CASES / "captured.tsv").read_text().splitlines(), delimiter="\t"))
FILES = ("objects.json", "describe.txt", "events.txt")
# The commands ran one after the other, and kubectl cuts fractions off.
SLACK = 3

pytestmark = pytest.mark.parametrize("case", ROWS, ids=[row["case"] for row in ROWS])


def read(case, *files, timed=True):
    builder = SnapshotBuilder()
    for name in files:
        text = (CASES / "captured" / case["case"] / name).read_text()
        if name.endswith(".json"):
            for record in from_builtins(json.loads(text)):
                builder.add(record)
        else:
            read_text(text, source=name, into=builder)
    return builder.snapshot(datetime.fromisoformat(case["now"]) if timed else None)


def shown(pod):
    """What a describe prints of a pod."""
    spec, status, owner = pod.spec, pod.status, pod.metadata.controller
    return (
        (
            pod.metadata.labels,
            owner and (owner.kind, owner.name),
            bool(pod.metadata.deletion_timestamp),
        ),
        (spec.node_name, spec.node_selector, spec.volumes, spec.tolerations),
        [
            (c.name, c.image, c.resources, c.startup_probe, c.liveness_probe, c.readiness_probe)
            for c in spec.init_containers + spec.containers
        ],
        (
            "" if pod.metadata.deletion_timestamp else status.phase,
            status.start_time,
            status.pod_ip,
            status.qos_class,
        ),
        [(c.type, c.status) for c in status.conditions],
        [
            (
                s.name,
                s.ready,
                s.restart_count,
                s.state.waiting and s.state.waiting.reason,
                s.state.running,
                s.last_exit,
            )
            for s in pod.statuses
        ],
    )


def assert_same_events(found, expected, *, counted):
    def key(event):
        return event.reason, event.message.strip(), event.last

    assert len(found) == len(expected)
    for ours, theirs in zip(sorted(found, key=key), sorted(expected, key=key), strict=True):
        assert (ours.type, *key(ours)[:2]) == (theirs.type, *key(theirs)[:2])
        if counted:
            assert (ours.source, ours.count) == (theirs.source, theirs.count)
        assert abs((ours.last - theirs.last).total_seconds()) <= ours.precision + SLACK


def test_a_describe_gives_the_pods_and_events_of_the_json(case):
    whole, text = read(case, "objects.json"), read(case, "describe.txt")
    assert text.notes == []
    assert {p.ref: shown(p) for p in text.every(Pod)} == {p.ref: shown(p) for p in whole.every(Pod)}
    for pod in whole.every(Pod):
        assert_same_events(text.events.get(pod.ref, []), whole.events_about(pod), counted=True)


def test_an_event_table_gives_the_events_of_the_json(case):
    def by_name(snapshot):
        return {(r.kind, r.name): told for r, told in snapshot.events.items() if r.kind != "Node"}

    whole, text = by_name(read(case, "objects.json")), by_name(read(case, "events.txt"))
    assert text.keys() == whole.keys()
    for name in whole:
        assert_same_events(text[name], whole[name], counted=False)


def test_all_three_in_any_order_add_nothing_to_the_json(case):
    whole = read(case, "objects.json")
    for order in permutations(FILES):
        merged = read(case, *order)
        assert (merged.objects, merged.events) == (whole.objects, whole.events)


def test_ages_beside_dates_find_the_real_time(case):
    snapshot = read(case, *FILES, timed=False)
    error = (snapshot.now - datetime.fromisoformat(case["now"])).total_seconds()
    assert error <= SLACK
    if any(snapshot.events.get(pod.ref) for pod in snapshot.every(Pod)):
        assert error >= -60
