"""What Fleet's real controller and agent made of the set-up in `test_real_fleet.py`."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tests.command import unstall, why
from tests.fleet.trace import answers
from tests.fleet.trace.builders import dump

pytestmark = pytest.mark.parametrize(
    "folder", sorted(answers.CAPTURED.iterdir()), ids=lambda folder: folder.name
)


def source(folder):
    """The dump was taken a few seconds after its newest date."""
    path = folder / "management.jsonl"
    newest = datetime.fromisoformat(why("-f", path).json["now"])
    return "-f", path, "--now", (newest + timedelta(seconds=3)).isoformat()


def test_each_state_is_named(folder):
    wanted, given = answers.expected(folder.name), source(folder)
    assert {question: answers.causes(question, *given) for question in wanted} == wanted


def test_without_the_pods_it_gives_the_command_that_finds_them(folder):
    (finding,) = why("bundle/web", "--slow=1s", *source(folder)).json["findings"]
    assert finding["fix"][0]["command"] == (
        "unstall why -n fleet-default bundle/web --cluster edge --downstream-context CONTEXT"
    )


def test_with_the_pods_their_stall_is_the_answer(folder):
    arguments = ("bundle/web", "--slow=1s", *source(folder), "-f", folder / "edge.jsonl")
    assert why(*arguments).causes == ["node/not-ready"]
    assert "bundle/web → cluster/edge: not-ready" in unstall("why", *arguments).out


def test_a_namesake_of_the_workload_is_not_blamed(folder):
    objects = list(map(json.loads, (folder / "edge.jsonl").read_text().splitlines()))
    for each in objects:
        each["metadata"]["uid"] += "-elsewhere"
    other = "\n".join(map(json.dumps, objects)).encode()
    result = why("bundle/web", "--slow=1s", *source(folder), "-f", "-", stdin=other)
    assert result.causes == ["rollout/fleet-not-ready"]


def test_dates_in_objects_give_the_agent_s_legs_only_as_bounds(folder):
    (delivery,) = why("bundle/fine", *source(folder)).json["deliveries"]
    bounds = {leg["hop"]: leg["duration"]["bound"] for leg in delivery["legs"]}
    assert (bounds["install"], bounds["ready"]) == ("at-most", "at-most")


def test_a_recording_measures_them(folder):
    result = why("-f", folder / "label.jsonl")
    (delivery,) = result.json["deliveries"]
    assert (result.status, result.json["unread"], delivery["state"]) == (0, [], "ready")
    assert [(leg["hop"], leg["duration"]["bound"]) for leg in delivery["legs"]] == [
        (hop, "measured") for hop in ("queue", "install", "ready")
    ]


def test_odd_values_and_missing_objects_never_crash_it(folder):
    """`unstall` raises for an internal error."""
    chance, lines = random.Random(7), (folder / "management.jsonl").read_text().splitlines()
    statuses = set()
    for _ in range(20):
        objects = list(map(json.loads, chance.sample(lines, chance.randint(2, len(lines)))))
        for holder in chance.choices(objects, k=25):
            key = chance.choice(sorted(holder))
            while isinstance(holder[key], dict) and holder[key] and chance.random() < 0.8:
                holder = holder[key]
                key = chance.choice(sorted(holder))
            holder[key] = chance.choice([None, "", {}, [], -1, True, "9999-12-31T23:59:59Z"])
        command = chance.choice(["why", "profile", "why cluster/edge", "why bundle/staged"])
        statuses.add(unstall(*command.split(), "-f", "-", stdin=dump(objects)).status)
    assert 1 in statuses


def test_an_unexplained_error_beside_a_ready_rollout_is_no_verdict(folder):
    ready = next(q for q, causes in answers.expected(folder.name).items() if not causes)
    arguments = (*ready.split(), *source(folder))
    assert why(*arguments).status == 0
    assert why(*arguments, "-f", "-", stdin=b"Error: the chart melted").status == 3
