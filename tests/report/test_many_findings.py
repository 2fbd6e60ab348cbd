"""With many findings the text is a ranked list, in which no fault is lost behind another."""

import json

import pytest

from tests.builders import (
    NOW,
    crashing,
    ended,
    finding,
    node,
    pod,
    report,
    thing,
    unscheduled,
    waiting,
)
from tests.causes.changes.rollouts import CRASH, controlled, deployment, env, revision, working
from tests.causes.test_blocked_by import NOT_FOUND, agent, victims
from tests.command import unstall
from unstall.model.progress import Progress, WaitOutcome
from unstall.report import changes, html, layout, markdown, progress, terminal

NO_CPU = "0/3 nodes are available: 3 Insufficient cpu."
NO_SECRET = waiting("CreateContainerConfigError", 'secret "till-key" not found')


def stateful_set(name, ready, wanted, **options):
    counts = {"replicas": wanted, "readyReplicas": ready}
    spec = {"replicas": wanted, "podManagementPolicy": "Parallel"}
    return thing("StatefulSet", name, spec=spec, status=counts, **options)


def flood(count):
    """Many workloads that are wholly down, and one that has lost a replica for another cause."""
    pending = [unscheduled(NO_CPU, f"w{n}-0", owner=f"StatefulSet/w{n}") for n in range(count)]
    return [*pending, stateful_set("till", 1, 2), pod("till-1", state=NO_SECRET, owner="StatefulSet/till")]  # fmt: skip


@pytest.fixture
def why(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": flood(300)}))
    return lambda *words: unstall("why", "-A", "-f", dump, "--now", NOW.isoformat(), *words)


@pytest.mark.parametrize("output", ["text", "markdown", "html"])
def test_a_fault_is_not_lost_behind_hundreds_of_another(why, output):
    shown = why("-o", output).out
    assert "301 problems hold up 301 workloads" in shown
    assert "till-key" in shown
    assert "292 more of " in shown


def test_the_text_stays_short_and_json_stays_whole(why):
    assert len(why().out.splitlines()) < 120
    findings = why("-o", "json").json["findings"]
    assert len({each["id"] for each in findings}) == 301
    assert all(each["summary"] and each["fix"] and each["objects"] for each in findings)


def test_the_rest_can_be_asked_for_as_the_text_says(why):
    said = " ".join(why().out.split())
    assert "`unstall why --all`" in said
    assert why("--all").out.count("  For good ") == 301
    target = said.partition("such as `")[2].partition("`")[0].split()
    assert f"{target[0]} in shop: 1 pod stuck" in why(*target).out


@pytest.mark.parametrize("render", [markdown.render, lambda r: terminal.render(r, layout.TerminalPage())])  # fmt: skip
def test_a_brief_report_reads_the_same_as_a_whole_one(render):
    evidence = (*flood(60), *(pod(f"slow-{n}", ready_after=99) for n in range(20)))
    for n in range(20):  # a tree with more branches than are drawn
        evidence += (thing("StatefulSet", f"s{n}", spec={"replicas": 3}, status={"replicas": 1}),)
        evidence += (pod(f"s{n}-0", state=NOT_FOUND, owner=f"StatefulSet/s{n}"),)
    assert "and 8 more: " in render(report(*evidence))
    assert render(report(*evidence, brief=True)) == render(report(*evidence))


def test_the_page_has_a_row_for_each_finding_without_a_card():
    page = html.render(report(*flood(60)), ())
    assert all(f"statefulset/w{n} in shop" in page for n in range(60))
    assert page.count('class="card finding"') == 9


def test_the_cluster_s_own_parts_and_outages_rank_above_a_surplus_replica():
    def failing(name, ready, wanted, pods=1, **options):
        yield stateful_set(name, ready, wanted, **options)
        for n in range(pods):
            yield crashing(ended(1), name=f"{name}-{n}", owner=f"StatefulSet/{name}", **options)

    findings = report(
        *failing("a-surplus", 3, 3, pods=9),
        *failing("b-degraded", 5, 10, pods=5),
        *failing("c-down", 0, 1),
        *failing("d-dns", 1, 2, namespace="kube-system"),
    ).findings
    names = [each.groups[0].owner.name for each in findings]
    assert names == ["d-dns", "c-down", "b-degraded", "a-surplus"]


def test_what_a_root_holds_up_is_listed_under_it():
    answer = report(agent(), *victims("web-0"), crashing(ended(1)))
    lines = terminal.render(answer, layout.TerminalPage(width=110)).splitlines()
    assert lines[0] == "2 problems hold up 2 workloads and 1 pod"
    assert [line[:3] for line in lines[2:6]] == ["✗ T", "  d", "  └", "✗ T"]
    assert "daemonset/calico-node in kube-system" in lines[3]


def test_the_list_gives_the_culprit_and_the_command_that_undoes_it():
    history = working(**env(DB_HOST="db")), revision(CRASH, **env(DB_HOST="db-new"))
    answer = report(*deployment(*history), pod(state=NO_SECRET))
    listed = terminal.render(answer, layout.TerminalPage(width=200)).partition("───")[0]
    assert "DB_HOST from db to db-new" in listed
    assert "\n  kubectl -n shop rollout undo deployment/web\n" in listed
    assert "`kubectl -n shop rollout undo deployment/web`" in markdown.render(answer)


def test_the_list_does_not_run_on_from_a_rollback_into_another_fix():
    greedy = revision({"unschedulable": NO_CPU}, resources={"requests": {"cpu": "5"}})
    objects = controlled("StatefulSet", working(), greedy)
    found = finding(*objects, node(), covers=("Node", "Pod"))
    assert any("set resources" in step.text for step in found.fix)
    assert changes.undo_commands(found) == [
        "kubectl -n shop rollout undo statefulset/db",
        "kubectl -n shop delete pod db-1",
    ]


def test_no_pod_is_to_be_deleted_where_no_rollback_can_help():
    objects = controlled("StatefulSet", working(), revision(CRASH, annotations={"checksum/a": "1"}))
    found = finding(*objects)
    assert found.change
    assert not any("delete pod" in step.command for step in found.fix)


@pytest.mark.parametrize("everything", [False, True])
def test_markdown_names_every_workload_of_a_finding_only_when_asked(everything):
    answer = report(*(pod(f"p{n}", owner=f"Job/job{n}x", state=NO_SECRET) for n in range(30)))
    text = markdown.render(answer, everything=everything)
    assert all(f"job{n}x" in text for n in range(30)) is everything
    assert ("and 9 more" in text) is not everything


def test_the_progress_of_wait_is_not_flooded_with_findings():
    crashes = (crashing(ended(1), name=f"p{n}", owner=f"StatefulSet/s{n}") for n in range(100))
    answer = report(*crashes, pod(state=NO_SECRET))
    state = Progress(outcome=WaitOutcome.WAITING, elapsed=1, detail="", stages={}, report=answer)
    lines = progress.finding_lines(state).values()
    assert len(lines) < 20
    assert any("till-key" in line for line in lines)
