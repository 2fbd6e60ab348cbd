import json
import os
import shutil
import stat
import tracemalloc
from contextlib import closing

import pytest

from tests import builders
from tests.sources.recording.updates import (
    LARGE,
    at,
    change,
    churn,
    names,
    read,
    ready_pod,
    start,
    started,
    synced,
    write,
)
from unstall.model.errors import InputError
from unstall.model.watch import Gap, WatchDenied
from unstall.sources.recording import Writer
from unstall.sources.store import Store


def types(path):
    return [json.loads(line).get("type", "header") for line in path.read_bytes().splitlines()]


def test_it_reads_back_as_the_store_that_the_updates_would_fill(path):
    updates = [
        *churn(4),
        Gap(at(50), at(45), "Node", "lost"),
        WatchDenied(at(51), "Job", "no right"),
    ]
    store = Store(keep_history=True)
    for update in updates:
        store.apply(update)
    assert read(write(path, updates)) == store.snapshot(at(51))


def test_every_file_is_private_whatever_the_umask(path):
    path.touch(0o666)
    before = os.umask(0)
    try:
        write(path, churn(6), max_bytes=2000)
    finally:
        os.umask(before)
    modes = [stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()]
    assert len(modes) > 1
    assert set(modes) == {0o600}


def test_a_change_to_nothing_that_we_keep_is_skipped(path):
    def node(heartbeat, **options):
        made = builders.node(**options)
        made["status"]["conditions"][0]["lastHeartbeatTime"] = builders.ago(-heartbeat)
        return change(heartbeat, made)

    annotated = builders.pod(metadata={"annotations": {"note": "x"}})
    pods = [change(4, builders.pod()), change(5, annotated)]
    write(path, [node(1), node(2), node(3, ready=False), *pods])
    assert types(path) == ["header", "node", "node", "pod"]


def test_a_network_definition_is_never_written(path):
    network = builders.thing("NetworkAttachmentDefinition", "n", spec={"config": "hunter2"})
    assert b"hunter2" not in write(path, [*synced(0), change(1, network)]).read_bytes()


@pytest.mark.parametrize("cut", [0, 1, 40])
def test_appending_marks_the_gap_and_mends_a_torn_end(path, cut):
    whole = write(path, [*synced(0), *start("a", 1), *start("b", 5)]).read_bytes()
    path.write_bytes(whole[: len(whole) - cut])
    relisted = change(3600, ready_pod("a", 1), listed=True)
    snapshot = read(write(path, [relisted, *synced(3600), *start("c", 3601)]))
    assert (names(snapshot), started(snapshot)) == (["a", "c"], ["a", "b", "c"])
    assert snapshot.history[0].pod.metadata.creation_timestamp == at(1)
    last_whole = "12:00:05" if cut > 1 else "12:00:07"
    assert [(each.what, each.why) for each in snapshot.unread] == [
        (
            f"All changes from 2026-03-02 {last_whole} to 13:00:00 UTC",
            "the recorder was not running",
        )
    ]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"my notes", "is not a recording"),
        (b'{"kind":"List","items":[]}\n', "is not a recording"),
        (b'{"format":"unstall-recording","version":2}\n', "version 2"),
        (b'{"format":"unstall-recording","vers', "header is damaged"),
    ],
)
def test_any_other_file_is_left_alone(path, content, complaint):
    path.write_bytes(content)
    path.chmod(0o644)
    with pytest.raises(InputError, match=complaint):
        write(path, churn(1))
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (content, 0o644)


def test_a_recording_of_something_else_is_not_appended_to(path):
    before = write(path, churn(1), target="pods in shop").read_bytes()
    with pytest.raises(InputError, match="is a recording of pods in shop"):
        write(path, churn(1), target="pods in lab")
    assert path.read_bytes() == before


def test_only_a_regular_file_in_a_folder_that_exists_will_do(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for name, why in (("", "not a regular"), ("fifo", "not a regular"), ("a/b", "no such file")):
        with pytest.raises(InputError, match=why):
            write(tmp_path / name, churn(1))


def test_two_recorders_cannot_share_a_file_even_after_a_rotation(path):
    with closing(Writer(path, max_bytes=2000, keep=1)) as first:
        for updates in ([], churn(6)):
            first.write(updates)
            with pytest.raises(InputError, match="another recorder"):
                Writer(path, max_bytes=LARGE, keep=1)
    write(path, synced(100))


def test_a_run_that_wrote_nothing_leaves_no_file(path):
    assert not write(path, []).exists()


def test_rotation_keeps_the_newest_files_and_spares_strangers(path):
    stranger = path.with_name("run.jsonl.1")
    stranger.write_text("my notes")
    write(path, churn(30), max_bytes=4000, keep=2)
    numbers = sorted(int(each.suffix[1:]) for each in path.parent.glob("run.jsonl.*"))
    assert numbers == [1, numbers[-1] - 1, numbers[-1]]
    assert numbers[-1] > 4
    assert stranger.read_text() == "my notes"


def test_a_state_above_the_size_limit_does_not_rotate_on_every_record(path):
    updates = [change(0, builders.pod(f"p{number}")) for number in range(200)]
    write(path, [*updates, *synced(0)], max_bytes=1000)
    assert len(list(path.parent.iterdir())) < 10
    assert len(names(read(path))) == 200


def test_each_file_stands_alone_with_its_arrival_dates(tmp_path, path):
    write(path, churn(20), max_bytes=3000)
    whole = write(tmp_path / "whole", churn(20))
    files = list(tmp_path.glob("run.jsonl*"))
    assert len(files) > 4
    for file in files:
        alone = read(shutil.copy(file, tmp_path / "alone"))
        expected = read(whole, now=alone.now)
        assert (alone.objects, alone.unread) == (expected.objects, [])
        assert all(alone.events.get(ref) == expected.events.get(ref) for ref in alone.objects)


def test_a_later_file_still_has_the_first_readiness_of_a_pod_that_flapped(path):
    flapped = [
        change(50, builders.pod("a", age=-1)),
        change(60, builders.pod("a", age=-1, ready_after=59)),
    ]
    filler = [change(70, builders.node(f"n{number}")) for number in range(20)]
    alone = read(
        write(path, [*synced(0), *start("a", 1), *flapped, *filler], max_bytes=4000, keep=0)
    )
    (past,) = alone.history
    assert b'"time":"2026-03-02T12:01:10' in path.read_bytes().partition(b"\n")[0]
    assert past.pod.condition("Ready").last_transition_time == at(3.25)
    assert alone.objects[past.pod.ref].condition("Ready").last_transition_time == at(60)


def test_memory_follows_live_pods(path):
    def held_after_round(writer, number):
        for name in (f"r{number}-{each}" for each in range(100)):
            writer.write([*start(name, 1), change(9, ready_pod(name, 1), deleted=True)])
        held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/present.py")])
        return len(held.traces)

    tracemalloc.start()
    try:
        with closing(Writer(path, max_bytes=LARGE, keep=0)) as writer:
            blocks = [held_after_round(writer, number) for number in range(4)]
    finally:
        tracemalloc.stop()
    assert blocks[-1] < blocks[0] + 50
