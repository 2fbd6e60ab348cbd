"""What a recording lacks is never a pass: for `why` at its end, and for an objective anywhere."""

import gzip
import json
import random
import shutil

import pytest

from tests import builders
from tests.command import unstall, why
from tests.sources.recording.updates import (
    at,
    change,
    churn,
    forget_recording,
    parts_of,
    read,
    ready_pod,
    start,
    started,
    synced,
    verdicts,
    write,
)
from unstall.model.watch import Gap, Synced, WatchDenied

BEFORE = [*synced(0), *start("a", 1)]
AFTER = start("b", 61)
RELISTED = Synced(at(60), "Pod")


def gap(kind, since=10):
    return Gap(at(60), at(since), kind, "lost")


def slow(name, began):
    pod = builders.pod(name, age=-began, ready_after=200)
    return [*start(name, began)[:-1], change(began + 200, pod)]


def later(pods, since=300):
    return [each for n in range(pods) for each in start(f"q{n}", since + 10 * n)]


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        (AFTER, (0, 0)),
        ([gap("Pod")], (3, 3)),
        ([gap("Event")], (3, 3)),
        ([gap("Job")], (3, 3)),
        ([gap("Pod", since=59)], (3, 3)),
        ([gap("Pod"), change(61, builders.node())], (3, 3)),
        ([gap("Node")], (0, 0)),
        ([gap("Pod"), *AFTER], (0, 3)),
        ([gap("Event"), *AFTER], (0, 3)),
        ([gap("Pod"), RELISTED], (0, 3)),
        ([gap("Pod", since=59), RELISTED, *AFTER], (0, 3)),
        ([gap("Pod", since=59), *AFTER], (0, 0)),
        ([gap("Job"), Synced(at(60), "Job")], (0, 0)),
        ([WatchDenied(at(9), "Deployment", "forbidden")], (3, 3)),
        ([WatchDenied(at(9), "Node", "forbidden")], (0, 0)),
    ],
)
def test_a_gap_counts_where_it_can_hide_something(path, updates, expected):
    assert verdicts(write(path, [*BEFORE, *updates])) == expected


def test_a_gap_that_is_open_stays_so_in_a_rotated_file(path):
    nodes = [change(61, builders.node(f"n{number}")) for number in range(30)]
    write(path, [*BEFORE, gap("Pod"), *nodes], max_bytes=3000, keep=0)
    assert verdicts(path) == (3, 3)


def test_a_pod_that_went_out_of_sight_while_starting_is_not_called_stuck(path):
    write(path, [*synced(0), *start("a", 1)[:-1], Gap(at(900), at(2), "Pod", "lost")])
    assert verdicts(path) == (3, 3)


def test_one_gap_counts_among_any_number_of_harmless_ones(path):
    others = [Gap(at(100 + 2 * n), at(99 + 2 * n), "Node", "lost") for n in range(500)]
    write(path, [*BEFORE, gap("Pod"), RELISTED, *others])
    assert verdicts(path) == (0, 3)
    assert len(read(path).unread) == 10


def test_the_time_between_two_runs_matters_only_to_an_objective(tmp_path, path):
    again = [change(3600, ready_pod("a", 1), listed=True), *synced(3600)]
    first = write(path, BEFORE).read_bytes()
    assert verdicts(write(path, again)) == (0, 3)
    assert unstall("profile", "-f", path).status == 0
    second = write(tmp_path / "second", again).read_bytes()
    path.write_bytes(first + second)
    assert verdicts(path) == (0, 3)
    path.write_bytes(second + first)
    assert verdicts(path) == (3, 3)


def test_a_later_run_that_ends_within_its_listing_is_no_verdict(path):
    write(path, BEFORE)
    assert verdicts(write(path, [change(99, ready_pod("a", 1), listed=True)])) == (3, 3)


def test_another_targets_recording_fills_no_gap(tmp_path):
    early = write(tmp_path / "early", BEFORE, target="one")
    late = write(tmp_path / "late", synced(100), target="one")
    beside = write(tmp_path / "beside", churn(20), target="other")
    assert (verdicts(early, beside), verdicts(early, late, beside)) == ((0, 0), (0, 3))


@pytest.mark.parametrize(
    "line", [b'{"type":"lease","time":"2026-03-02T12:00:09Z"}\n', b"\0\0\n", b'{"type":"pod","ti']
)
def test_an_unreadable_line_hides_the_present_until_the_next_listing(path, line):
    write(path, churn(12), max_bytes=6000)
    first = parts_of(path)[0]
    assert verdicts(path) == (0, 0)
    for file, expected in ((first, (0, 3)), (path, (3, 3))):
        file.write_bytes(file.read_bytes() + line)
        assert verdicts(path) == expected


@pytest.mark.parametrize("offset", [0, 25])
def test_a_recording_without_its_start_is_read_and_never_passes(path, offset):
    lines = write(path, churn(3)).read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[3:])[offset:])
    assert verdicts(path) == (3, 3)
    assert started(read(path)) == ["p0", "p1", "p2"]


def test_a_stuck_pod_keeps_its_age_in_a_recording_without_its_start(path):
    stuck = builders.unscheduled("0/3 nodes are available: 3 Insufficient cpu.", age=1200)
    content = write(path, [*synced(0), change(1, stuck)]).read_bytes()
    answer = why("-f", "-", stdin=content.splitlines(keepends=True)[-1])
    assert (answer.status, round(answer.json["findings"][0]["duration"]["seconds"])) == (1, 1201)


@pytest.mark.parametrize("before", [b"Defaulted container\n", b"a\nb\n\nc\n", b"$ "])
def test_text_before_a_recording_does_not_hide_its_gaps(path, before):
    path.write_bytes(before + write(path, [*BEFORE, gap("Pod")]).read_bytes())
    assert verdicts(path) == (3, 3)
    assert "lost" in [each.why for each in read(path).unread]


def test_a_log_that_looks_alike_is_no_recording(path):
    path.write_text('{"type":"request","time":"2026-03-02T12:00:00Z","kind":"GET"}\n')
    assert "recording" not in why("-f", path).err


def test_a_moment_after_the_end_is_no_verdict(path):
    assert why("-f", write(path, BEFORE), "--now", builders.ago(-60)).status == 3


@pytest.fixture(params=["named", "unnamed"])
def rotated(request, path):
    """Only its first part has a slow start."""
    gone = change(202, ready_pod("slow", 1), deleted=True)
    write(path, [*synced(0), *slow("slow", 1), gone, *later(20)], max_bytes=5000, target="all")
    assert len(parts_of(path)) > 2
    if request.param == "unnamed":
        forget_recording(path, *parts_of(path))
    return path


def test_a_file_brings_its_rotated_parts_each_once(tmp_path, rotated):
    whole = read(tmp_path)
    assert len(whole.history) == 21
    assert read(rotated) == read(rotated, *parts_of(rotated)) == whole
    assert verdicts(rotated) == (0, 1)
    answer = unstall("profile", "-f", rotated, "--compare", rotated, "-o", "json").json
    assert answer["pods"] == answer["comparison"]["pods"] == {"ready": 21}
    (tmp_path / "link").symlink_to(rotated)
    assert read(tmp_path / "link") == whole
    for file in (*parts_of(rotated), rotated):
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert read(f"{rotated}.gz") == whole


def test_an_objective_is_not_met_for_want_of_the_first_parts(rotated):
    for part in parts_of(rotated):
        part.unlink()
        assert verdicts(rotated) == (0, 3)


def test_parts_that_the_recorder_pruned_are_no_gap(path):
    write(path, churn(30), max_bytes=4000, keep=2)
    assert verdicts(path) == (0, 0)
    (unread,) = unstall("profile", "-f", path, "-o", "json").json["unread"]
    assert "deleted them to keep within its limits" in unread["why"]
    parts_of(path)[0].unlink()
    assert verdicts(path) == (0, 3)


def test_a_file_brings_no_other_recording(tmp_path, path):
    write(tmp_path / "run.jsonl.1", [*synced(0), *slow("same-target", 1)], target="all")
    forget_recording(write(tmp_path / "run.jsonl.2", [*synced(0), *slow("old", 1)], target="all"))
    write(tmp_path / "run.jsonl.3", [*synced(0), *slow("other-target", 1)], target="lab")
    (tmp_path / "run.jsonl.4").write_text(json.dumps(builders.pod("dumped")))
    (tmp_path / "run.jsonl.5").mkdir()
    write(path, [*synced(299), *later(1)], target="all")
    assert (started(read(path)), verdicts(path)) == (["q0"], (0, 0))


def test_no_damage_turns_a_missed_objective_into_a_pass(tmp_path, rotated):
    chance = random.Random(0)
    for round_ in range(40):
        (folder := tmp_path / str(round_)).mkdir()
        for file in (*parts_of(rotated), rotated):
            shutil.copy(file, folder)
        victim = folder / chance.choice([parts_of(rotated)[0]] * 3 + [rotated]).name
        content = victim.read_bytes()
        start_, end = sorted(chance.sample(range(len(content)), 2))
        damaged = (content[:end], content[start_:], content[:start_] + b"\0" + content[end:])
        victim.write_bytes(chance.choice(damaged))
        assert verdicts(folder / rotated.name)[1] != 0
