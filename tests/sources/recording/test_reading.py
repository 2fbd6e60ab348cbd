import gzip
import json
import random
import shutil
import tarfile

import pytest

from tests import builders
from tests.command import why
from tests.sources.recording.updates import (
    FROZEN,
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
from unstall.model.meta import Ref
from unstall.model.watch import Gap, Synced


@pytest.fixture
def parts(tmp_path):
    """The files of one recording, oldest first."""
    (folder := tmp_path / "parts").mkdir()
    last = write(folder / "run", churn(20), max_bytes=3000)
    return [*sorted(folder.glob("run.*"), key=lambda each: int(each.suffix[1:])), last]


def dump(path, *objects):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return path


def test_it_is_known_by_content_however_it_comes(tmp_path):
    expected = why("-f", FROZEN)
    packed = gzip.compress(FROZEN.read_bytes())
    (tmp_path / "pods.yaml").write_bytes(packed)
    assert expected.causes == ["container/env-missing"]
    assert why("-f", tmp_path / "pods.yaml") == why("-f", tmp_path) == expected
    assert why("-f", "-", stdin=FROZEN.read_bytes()) == why("-f", "-", stdin=packed) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_that_powershell_saved_reads_the_same(path, encoding):
    path.write_bytes(FROZEN.read_text().replace("\n", "\r\n").encode(encoding))
    assert read(path) == read(FROZEN)


@pytest.mark.parametrize(
    "rewrite",
    [json.dumps, lambda lines: "\n".join(json.dumps(each, indent=2) for each in lines)],
    ids=["jq -s", "jq"],
)
def test_a_reformatted_copy_is_refused(path, rewrite):
    path.write_text(rewrite([json.loads(line) for line in FROZEN.read_text().splitlines()]))
    with pytest.raises(InputError, match="a recording that was reformatted"):
        read(path)


def test_files_in_any_order_and_copies_of_them_read_as_one(tmp_path, path, parts):
    expected = read(write(path, churn(20)))
    assert len(expected.history) == 20
    stale = tmp_path / "stale-copy"
    stale.write_bytes(parts[2].read_bytes()[:-500])
    files = [*parts, shutil.copy(parts[1], tmp_path / "copy"), stale]
    for seed in range(5):
        random.Random(seed).shuffle(files)
        assert read(*files) == expected
    with tarfile.open(tmp_path / "all.tgz", "w:gz") as archive:
        for file in files:
            archive.add(file)
    assert read(parts[0].parent) == read(tmp_path / "all.tgz") == expected


def test_a_missing_file_is_a_gap_and_leaves_no_deleted_pod_behind(tmp_path, path, parts):
    whole = read(write(path, churn(20)))
    for missing in parts[1:-1]:
        away = missing.rename(tmp_path / "away")
        snapshot = read(parts[-1])
        away.rename(missing)
        assert snapshot.objects == whole.objects
        assert [each.why for each in snapshot.unread] == ["no file covers this stretch"]


def test_recordings_made_side_by_side_count_a_pod_once(tmp_path):
    wide = write(tmp_path / "wide", churn(6), target="all")
    listing = [change(10, ready_pod("p0", 1), listed=True), Synced(at(10), "Pod", narrowed=True)]
    listing.append(Synced(at(10), "Event"))
    narrow = write(tmp_path / "narrow", [*listing, *start("p1", 11)], target="some")
    both = read(narrow, wide)
    assert (both.objects, started(both)) == (read(wide).objects, started(read(wide)))
    assert both.unread == []


def test_a_listing_stamped_before_the_header_is_kept(path):
    late = [change(1, builders.pod("a"), listed=True), *synced(1)]
    assert names(read(write(path, [Synced(at(2), "Node"), *late]))) == ["a"]


def test_a_cut_at_any_byte_leaves_all_before_the_last_whole_record(path):
    content = write(path, [*synced(0), *start("a", 1)]).read_bytes()
    for size in range(content.index(b"\n") + 1, len(content), 7):
        cut = content[:size]
        whole = cut if content[size] == ord("\n") else cut[: cut.rindex(b"\n") + 1]
        path.write_bytes(whole)
        expected = read(path)
        path.write_bytes(cut)
        snapshot = read(path)
        assert (snapshot.objects, snapshot.now) == (expected.objects, expected.now)
        assert any("torn" in each.why for each in snapshot.unread) == (cut != whole)


def test_a_cut_gzip_is_used_as_far_as_it_goes(path):
    path.write_bytes(gzip.compress(write(path, churn(50)).read_bytes())[:-300])
    snapshot = read(path)
    assert 20 < len(snapshot.history) < 50
    assert "the compressed data is cut off" in [each.why for each in snapshot.unread]


def test_an_unfinished_listing_is_no_verdict(path):
    assert why("-f", write(path, [change(0, ready_pod("a", -9), listed=True)])).status == 3


@pytest.mark.parametrize(
    "line",
    [
        b"\0\0\xff",
        b"[1]",
        b"{}",
        b'{"type":"pod","time":7}',
        b'{"type":"event","time":"2026-03-02T12:00:00Z","uid":"u","item":{"last":"2026-03-02T12:00:00"}}',
        b'{"a":' * 5000,
    ],
    ids=range(6),
)
def test_damage_within_a_file_is_needed_evidence_and_the_rest_is_read(path, line):
    lines = write(path, churn(4)).read_bytes().splitlines()
    path.write_bytes(b"\n".join([*lines[:5], line, b"", line, *lines[5:]]))
    snapshot = read(path)
    assert len(snapshot.history) == 4
    assert [(u.what, u.why, u.needed) for u in snapshot.unread] == [
        (f"{path}, line 6", "a damaged record, and 1 more like it", True)
    ]


def test_now_gives_the_state_at_that_moment(path):
    write(path, churn(4))
    snapshot = read(path, now=at(12))
    assert (snapshot.now, names(snapshot), snapshot.unread) == (at(12), ["p0", "p1"], [])
    assert not snapshot.objects[Ref("Pod", "shop", "p1")].holds("Ready")
    assert [each.why for each in read(path, now=at(99)).unread] == ["the recording ends there"]
    with pytest.raises(InputError, match="begins after --now"):
        read(path, now=at(-1))


def test_now_within_a_gap_is_no_verdict(tmp_path, path):
    write(path, [*churn(1), Gap(at(60), at(20), "Pod", "lost"), *synced(60)])
    later = write(tmp_path / "later", synced(200))
    for seconds, reasons in ((10, []), (30, ["lost"]), (100, ["no file covers this stretch"])):
        assert [u.why for u in read(path, later, now=at(seconds)).unread if u.needed] == reasons


def test_other_evidence_adds_to_it_and_counts_nothing_twice(tmp_path, path):
    recorded = read(write(path, churn(2)))
    others = [ready_pod("p0", 1), ready_pod("p1", 11), builders.scheduled(-1, "Pod/p0")]
    both = read(path, dump(tmp_path / "dump", *others, builders.pod("other"), builders.node()))
    assert (names(both), started(both)) == (["other", "p0"], ["other", "p0", "p1"])
    assert both.node("n1")
    assert (both.now, both.events) == (recorded.now, recorded.events)
    assert both.history[:2] == recorded.history


def test_a_later_dump_shows_how_an_unfinished_start_went_on(tmp_path, path):
    write(path, [*synced(0), *start("a", 1)[:-1]])
    both = read(dump(tmp_path / "dump", builders.pod("a", age=-1, ready_after=90)), path)
    (past,) = both.history
    assert past.pod.holds("Ready")
    assert both.objects[past.pod.ref] == past.pod


@pytest.mark.parametrize(("metadata", "status"), [({}, 0), ({"uid": "elsewhere"}, 3)])
def test_a_recorded_pod_does_not_hide_a_failing_namesake_in_a_dump(
    tmp_path, path, metadata, status
):
    write(path, [*synced(0), *start("a", 1)])
    broken = builders.pod("a", state=builders.waiting("ErrImagePull"), metadata=metadata)
    assert why("-f", path, "-f", dump(tmp_path / "dump", broken)).status == status


def test_a_paste_finds_the_recorded_pod_that_it_is_about(tmp_path):
    (tmp_path / "paste").write_text(
        "LAST SEEN   TYPE      REASON   OBJECT          MESSAGE\n"
        '1s          Warning   Failed   pod/no-config   Error: configmap "settings" not found\n'
        "1s          Warning   Custom   pod/no-config   something else\n"
    )
    alone, both = read(FROZEN), read(FROZEN, tmp_path / "paste")
    ref = Ref("Pod", "shop", "no-config")
    assert (both.objects, started(both)) == (alone.objects, started(alone))
    assert [e.reason for e in both.events[ref] if e not in alone.events[ref]] == ["Custom"]
