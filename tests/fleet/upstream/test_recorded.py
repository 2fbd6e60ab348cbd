"""What the real controller wrote for a sample of our generated set-ups, checked without it."""

import json
from collections import Counter

import pytest

from tests.fleet.upstream import answers, trial
from tests.lab import fleet
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for

_LIVE = 25  # set-ups


@pytest.fixture(params=answers.RECORDED_RELEASES, ids=str)
def release(request):
    return request.param


def effects(preview):
    return {key: value for key, value in preview.items() if key != "schemaVersion"}


def test_both_ends_of_the_range_are_recorded():
    assert list(map(str, answers.RECORDED_RELEASES)) == ["0.10.6", "0.16.1"]


def test_a_preview_from_files_is_what_fleet_did(release, tmp_path):
    for record in answers.recorded(release):
        # Without any group in it, an input cannot show that there are none.
        objects = [*record["objects"], fleet.group("elsewhere", "g", None)]
        (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": objects}))
        flags = ("-f", tmp_path / "dump.json", f"--fleet-version={release}")
        preview = answers.preview(answers.setup_of(record), *flags)
        assert effects(preview) == answers.fleets_own(record), record["name"]


def test_each_blueprint_is_what_fleet_wrote(release):
    tally = Counter()
    for record in answers.recorded(release):
        assert list(answers.blueprint_faults(record, release, tally)) == []
    assert tally["drawn"] > 100


def test_on_a_real_api_server_the_preview_and_the_lane_match_fleet(release, empty_control_plane):
    records = [each for each in answers.recorded(release) if answers.fleets_own(each)["added"]][
        :_LIVE
    ]
    setups = list(map(answers.setup_of, records))
    lab = empty_control_plane
    with Fleet(lab.kubeconfig) as processes:
        fleet.install(lab)
        fleet.announce(lab, release)
        trial.restore(lab, records)
        for setup, record in zip(setups, records, strict=True):
            preview = answers.preview(setup, "--kubeconfig", lab.kubeconfig)
            assert effects(preview) == answers.fleets_own(record), setup.name

        lane = processes.controller_process("--enable=fleet", "--write", "--fleet-settle=0s")
        lane.await_log("the self-check passed")
        for setup in setups:
            fleet.relabel(lab, setup.subject, setup.change)
        expected = {
            (setup.subject["status"]["namespace"], name): each
            for setup, record in zip(setups, records, strict=True)
            for name, each in answers.writable(record, release).items()
        }
        wait_for(
            lambda: lane.metric("unstall_fleet_matches_total", action="written") == len(expected),
            "the lane",
        )
        written = trial.written(lab, only_ours=True)
    assert {
        (home, name): each for home, held in written.items() for name, each in held.items()
    } == expected
    assert len(expected) >= 15
