"""Files of several windows, which take the fast paths. They must agree with the plain decoder."""

import json
import tracemalloc
from functools import cache

import pytest

from tests.sources.files.samples import (
    CAPTURED,
    as_compact,
    as_json,
    as_yaml,
    event,
    listing,
    log_section,
    pod,
    pod_names,
    read,
    typed,
)
from unstall.model.errors import InputError
from unstall.sources import decode
from unstall.sources.files import read_files
from unstall.sources.snapshot_builder import SnapshotBuilder

COUNT = 1200


def bulky_pod(name):
    """It holds what looks like the start of an item, both in a string and as an object."""
    obj = pod(name)
    decoy = {"apiVersion": "v1", "kind": "Pod", "name": "decoy"}
    obj["metadata"]["annotations"] = {"applied": f"}},{as_compact(pod('decoy'))}" + "x" * 1500}
    obj["metadata"]["ownerReferences"] = [decoy, decoy]
    return obj


@cache
def pods():
    return [bulky_pod(f"p{i}") for i in range(COUNT)]


@cache
def mixed():
    odd = [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}},
        {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j"}},
        pod("nulls", spec={"containers": None, "nodeSelector": {"zone": 1}}),
        pod("naive", metadata={"name": "naive", "creationTimestamp": "2026-03-01T10:00:00"}),
        pod("forged", origin="table", listing={"status": "Error"}),
    ]
    captured = json.loads((CAPTURED / "dra-idle-deadlock" / "objects.json").read_text())["items"]
    events = [event(f"p{i}") for i in range(COUNT)]
    return [*pods()[:300], *captured, *pods()[300:800], *odd, *pods()[800:], *events]


@cache
def expected():
    builder = SnapshotBuilder()
    for record in decode.from_builtins(mixed()):
        builder.add(record)
    return builder.snapshot()


SHAPES = {
    "indented": lambda items: as_json(listing(items)),
    "compact": lambda items: as_compact(listing(items)),
    "array": as_compact,
    "stream": lambda items: "".join(map(as_json, items)),
    "lines": lambda items: "\n".join(map(as_compact, items)),
    "watch": lambda items: "\n".join(as_compact({"type": "ADDED", "object": o}) for o in items),
    "several lists": lambda items: "".join(
        as_compact(listing(items[i : i + 150])) for i in range(0, len(items), 150)
    ),
    "yaml": lambda items: as_yaml(listing(items)),
    "yaml documents": lambda items: "---\n".join(map(as_yaml, items)),
    "powershell": lambda items: as_json(listing(items)).replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_agrees_with_the_plain_decoder(shape):
    assert read(SHAPES[shape](mixed())) == expected()


def test_bytes_that_are_not_utf_8_lose_no_object():
    text = as_json(listing(mixed()))
    assert read(text.encode("cp1252")) == read(text.encode("cp1252").decode(errors="replace"))


@pytest.mark.parametrize(
    "write",
    [
        lambda items: as_json(listing(items)),
        lambda items: as_compact(listing(items)),
        lambda items: as_compact(typed("Pod", items)),
        lambda items: "\n".join(map(as_compact, items)),
        lambda items: "$ kubectl get pods -o json\nWarning: old\n" + as_json(listing(items)),
    ],
)
def test_most_items_skip_the_slow_decoder(monkeypatch, write):
    slow = []
    to_record = decode.to_record
    monkeypatch.setattr(decode, "to_record", lambda *a, **k: slow.append(a) or to_record(*a, **k))
    items = [bulky_pod(f"p{i}") for i in range(3 * COUNT)]
    assert len(pod_names(read(write(items)))) == len(items)
    assert len(slow) < len(items) / 4


def test_the_file_is_never_held_whole(tmp_path):
    path = tmp_path / "dump"
    path.write_text(as_compact(listing(pod(f"p{i}", filler="x" * 40_000) for i in range(1000))))
    tracemalloc.start()
    snapshot = read_files([str(path)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(snapshot.objects) == 1000
    assert peak < path.stat().st_size / 2


def test_an_item_larger_than_the_window():
    items = [pod("a"), pod("b", filler="x" * 3_000_000), pod("c")]
    assert pod_names(read(as_json(listing(items)))) == ["a", "b", "c"]


@pytest.mark.parametrize("write", [as_json, as_compact, as_yaml])
def test_a_cut_keeps_the_whole_items_and_names_its_line(write):
    text = write(listing(pods())).partition("p1100")[0]
    snapshot = read(text)
    assert len(pod_names(snapshot)) == 1100
    [unread] = snapshot.unread
    assert unread.needed
    assert unread.why.startswith(f"line {len(text.splitlines())}: ")


def test_wrong_types_are_summed_up():
    items = [obj | {"spec": 1} if i % 10 == 0 else obj for i, obj in enumerate(pods())]
    snapshot = read(as_json(listing(items)))
    assert len(pod_names(snapshot)) == 1080
    assert snapshot.unread[-1].why == "110 more objects could not be read"


def test_a_log_larger_than_the_window():
    log = "".join(f"line {i}\n" for i in range(300_000))
    snapshot = read(log_section(log) + as_json(typed("Pod", pods())))
    assert snapshot.logs[0].lines[-1] == "line 299999"
    assert len(pod_names(snapshot)) == COUNT


def test_a_file_that_is_broken_throughout_is_given_up():
    snapshot = read(as_compact(pod()) + '\n{"a" 1}' * 200_000)
    assert pod_names(snapshot) == ["web"]
    assert any("the rest is not read" in each.why for each in snapshot.unread)


def test_large_json_about_something_else():
    with pytest.raises(InputError, match="no Kubernetes object"):
        read(as_json([{"id": i} for i in range(100_000)]))
