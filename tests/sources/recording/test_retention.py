"""What the recorder deletes, and how it gets over a lost file or a full disk."""

import shutil
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.sources.recording.updates import (
    LARGE,
    at,
    change,
    churn,
    forget_recording,
    names,
    parts_of,
    read,
    ready_pod,
    start,
    started,
    synced,
    verdicts,
    write,
)
from unstall.model.errors import InputError
from unstall.sources.recording import Writer

VOLUME = 256 * 1024


def passing(pods, since=0):
    """Pods that come and go, so that the state stays small."""
    updates = synced(since)
    for number in range(pods):
        name, began = f"p{since + number}", since + 10 * number + 1
        updates += [*start(name, began), change(began + 5, ready_pod(name, began), deleted=True)]
    return updates


def contents(*paths):
    return [path.read_bytes() for path in paths]


def size_of(folder):
    return sum(each.stat().st_size for each in folder.iterdir())


def neighbours(path):
    """Files that are named like its parts, and are not."""
    other_target, same_target, unnamed, notes = (Path(f"{path}.{n}") for n in range(1, 5))
    write(other_target, churn(1), target="lab")
    write(same_target, churn(1), target="all")
    forget_recording(write(unnamed, churn(1), target="lab"))
    notes.write_text("my notes")
    return other_target, same_target, unnamed, notes


@pytest.mark.parametrize("limits", [{"keep": 0}, {"folder_bytes": 20_000}])
def test_rotation_deletes_only_its_own(path, limits):
    others = neighbours(path)
    before = contents(*others)
    write(path, passing(40, since=100), max_bytes=3000, target="all", **limits)
    assert contents(*others) == before
    assert len(parts_of(path)) < 10


def test_a_part_that_another_recorder_is_writing_to_stays(path):
    first = parts_of(write(path, passing(5), max_bytes=3000))[0]
    with closing(Writer(first, max_bytes=LARGE, keep=0)):
        write(path, passing(5, since=100), max_bytes=3000, keep=0)
    assert parts_of(path) == [first]


def test_parts_whose_headers_name_no_recording_are_still_read_and_pruned(path):
    write(path, passing(10), max_bytes=3000)
    forget_recording(path, *parts_of(path))
    assert len(started(read(write(path, passing(1, since=200), max_bytes=3000)))) == 11
    assert len(parts_of(write(path, synced(300), keep=1))) == 1


def test_one_budget_covers_the_folder_when_fleet_is_switched_on(tmp_path):
    limits = {"max_bytes": LARGE, "keep": 6, "folder_bytes": 80_000}
    plain = write(tmp_path / "starts", passing(80), target="all", **limits)
    assert 60_000 < size_of(tmp_path) <= 80_000
    with closing(Writer(tmp_path / "both", target="all, and Fleet", **limits)) as writer:
        for update in passing(80, since=1000):
            writer.write([update])
            assert size_of(tmp_path) <= 80_000
    assert (parts_of(plain), plain.exists()) == ([], True)
    assert len(parts_of(tmp_path / "both")) > 3


def overwrite(path):
    path.write_text("my notes")


def replace_with_notes(path):
    path.unlink()
    overwrite(path)


def replace_with_recording(path):
    write(path.with_name("new"), churn(1), target="lab").rename(path)


def replace_with_link(path):
    overwrite(path.parent.with_name("notes"))
    path.unlink()
    path.symlink_to(path.parent.with_name("notes"))


@pytest.mark.parametrize(
    ("disturb", "keeps_it"),
    [
        (Path.unlink, False),
        (lambda path: shutil.rmtree(path.parent), False),
        (lambda path: path.rename(path.with_name("moved")), False),
        (lambda path: path.write_bytes(b""), False),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), False),
        (overwrite, True),
        (replace_with_notes, True),
        (replace_with_recording, True),
        (replace_with_link, True),
    ],
)
def test_a_lost_file_is_begun_again_with_the_whole_state(tmp_path, disturb, keeps_it):
    (path := tmp_path / "folder/run").parent.mkdir()
    said = []
    with closing(Writer(path, max_bytes=LARGE, keep=0, say=said.append)) as writer:
        writer.write(churn(4))
        disturb(path)
        theirs = contents(path) if keeps_it else []
        writer.write([])
        assert names(read(path)) == ["p0", "p2"]
        writer.write(start("late", 100))
    snapshot = read(path)
    assert names(snapshot) == ["late", "p0", "p2"]
    assert at(1) in {past.pod.metadata.creation_timestamp for past in snapshot.history}
    assert verdicts(path) == (0, 3)
    assert contents(*parts_of(path)) == theirs
    assert "begun again" in said[0]


def test_a_second_recorder_that_took_the_name_is_left_alone(path):
    with closing(Writer(path, max_bytes=LARGE, keep=0)) as first:
        first.write(churn(1))
        path.unlink()
        with closing(Writer(path, max_bytes=LARGE, keep=0, target="lab")) as second:
            second.write(churn(3))
            before = contents(path)
            with pytest.raises(InputError, match="another recorder"):
                first.write([])
    assert contents(path) == before


def fill(path):
    with suppress(OSError), path.open("wb", buffering=0) as file:
        for _ in range(VOLUME // 1024 + 1):
            file.write(bytes(1024))
    assert shutil.disk_usage(path.parent).free == 0
    return path


def a_volume_below_the_limits_holds_the_newest_starts(path):
    others = neighbours(path)
    before = contents(*others)
    write(path, passing(600, since=100), target="all")
    assert {"p698", "p699"} < set(started(read(path)))
    assert contents(*others) == before


def a_recorder_starts_on_a_volume_that_its_parts_have_filled(path):
    write(path, passing(60))
    forget_recording(path, *parts_of(path))
    path.write_bytes(b"")
    fill(path.with_name("filler"))
    assert "p1009" in started(read(write(path, passing(10, since=1000))))


def a_recorder_starts_on_a_volume_that_its_one_file_has_filled(path):
    whole = write(path.parent.with_name("large"), passing(600)).read_bytes()
    path.write_bytes(whole[:VOLUME])
    assert "p9009" in started(read(write(path, passing(10, since=9000))))


def a_recorder_outlasts_a_volume_that_another_has_filled(path):
    with closing(Writer(path, max_bytes=LARGE, keep=4)) as writer:
        writer.write(churn(2))
        filler = fill(path.with_name("filler"))
        writer.write([each for n in range(9) for each in start(f"q{n}", 100 + 10 * n)])
        assert not writer.heartbeat(at(200))
        assert names(read(path)) == ["p0"]
        filler.unlink()
        assert writer.heartbeat(at(205))
    assert (len(names(read(path))), verdicts(path)) == (10, (0, 3))
    assert [each.why for each in read(path).unread] == ["the disk was full"]


def a_volume_that_stays_full_is_an_error(path):
    filler = fill(path.with_name("filler"))
    with pytest.raises(InputError, match="no space left"):
        write(path, churn(1))
    assert list(path.parent.iterdir()) == [filler]
    filler.unlink()
    writer = Writer(path, max_bytes=LARGE, keep=4)
    writer.write(synced(0))
    fill(filler)
    writer.write(churn(9))
    with pytest.raises(InputError, match="no space left"):
        writer.close()


@pytest.mark.parametrize(
    "scenario",
    [
        a_volume_below_the_limits_holds_the_newest_starts,
        a_recorder_starts_on_a_volume_that_its_parts_have_filled,
        a_recorder_starts_on_a_volume_that_its_one_file_has_filled,
        a_recorder_outlasts_a_volume_that_another_has_filled,
        a_volume_that_stays_full_is_an_error,
    ],
)
@pytest.mark.unshare
def test_on_a_small_volume(tmp_path, scenario):
    """Each runs in a process with its own mount namespace, and a tmpfs there."""
    (folder := tmp_path / "volume").mkdir()
    mount = f'mount -t tmpfs -o size={VOLUME} volume "$0" && exec "$@"'
    within = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    if not shutil.which("unshare") or subprocess.run([*within, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    code = f"import {__name__} as m; m.{scenario.__name__}(m.Path({str(folder / 'run')!r}))"
    subprocess.run([*within, sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=True)


@pytest.mark.parametrize(("cluster", "spared"), [("staging", True), ("prod", False)])
def test_the_budget_spares_the_same_target_in_another_cluster(tmp_path, cluster, spared):
    limits = {"max_bytes": LARGE, "keep": 6, "folder_bytes": 80_000, "target": "all"}
    with closing(Writer(tmp_path / "first", cluster=cluster, **limits)) as writer:
        writer.write(passing(20))
    theirs = list(tmp_path.glob("first.*"))
    with closing(Writer(tmp_path / "second", cluster="prod", **limits)) as writer:
        writer.write(passing(100, since=1000))
    assert theirs
    assert all(each.exists() for each in theirs) == spared


def test_the_oldest_part_goes_first_however_they_are_numbered(path):
    with closing(Writer(path, max_bytes=5_000, keep=99)) as writer:
        writer.write(passing(10))
    oldest, *_, newest = parts_of(path)
    was_oldest, was_newest = contents(oldest, newest)
    oldest.write_bytes(was_newest)
    newest.write_bytes(was_oldest)
    with closing(Writer(path, max_bytes=LARGE, keep=1)) as writer:
        writer.write(synced(1000))
    assert contents(*parts_of(path)) == [was_newest]
