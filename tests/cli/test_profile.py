import html
import re

import pytest

from tests.builders import event, node, pod, running
from tests.command import unstall
from tests.lab import objects
from tests.profiles.runs import dump, many, no_room, profile

FINE = [*many(9), *many(1, "cold", pull=10)]


@pytest.mark.parametrize(
    ("items", "slos", "status"),
    [
        (FINE, [], 0),
        ([*FINE, no_room("big")], [], 1),
        (FINE, ["p99<30s", "sli:p99<5s", "MAX < 2m"], 0),
        (FINE, ["image:p99<=10s"], 0),
        (FINE, ["image:p99<10s"], 1),
        (FINE, ["init:max<1s"], 0),
        (FINE, ["network:max<500ms"], 3),
        ([*FINE, no_room("big")], ["p50<30s"], 1),
        ([*FINE, no_room("big")], ["p99<1h"], 1),
        ([*FINE, pod("new", age=1)], ["p99<1h"], 3),
        ([*FINE, pod("new", age=1)], ["p50<30s"], 0),
        ([*FINE, no_room("big")], ["p99<1h", "p99<30s"], 1),
        ([no_room("big")], ["sli:p99<5s"], 1),
        ([node()], ["p99<30s"], 3),
        ([pod(age=90000, state=running(89997), ready_after=80000)], ["p99<30s"], 3),
        ([pod(age=90000, state=running(89997), ready_after=4)], ["p99<30s"], 0),
    ],
)
def test_exit_status(tmp_path, items, slos, status):
    assert profile(tmp_path, items, *(f"--slo={slo}" for slo in slos)).status == status


@pytest.mark.parametrize(
    "slo", ["p99", "p99>3s", "p75<3s", "imag:p99<3s", "p99<soon", "p99<-1s", ""]
)
def test_a_bad_objective_is_one_line(tmp_path, slo):
    result = profile(tmp_path, FINE, "--slo", slo)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_a_verdict_stays_out_of_a_document(tmp_path):
    result = profile(tmp_path, FINE, "--slo", "max<5s", "-o", "csv")
    assert (result.status, result.err) == (1, "✗ max<5s is missed: 13s\n")


def test_a_comparison_shows_the_stage_and_the_cause_that_changed(tmp_path):
    baseline = dump(tmp_path / "before.json", many(4))
    after = [*many(4, pull=40), no_room("big")]
    comparison = profile(tmp_path, after, "--compare", baseline, "-o", "json").json["comparison"]
    changes = {shift["what"]: shift["change"] for shift in comparison["times"]}
    assert changes["image"]["p50"] == {"atLeast": 40, "atMost": 40}
    assert changes["total"]["max"] == {"atLeast": 597, "atMost": None}
    assert [(s["before"]["pods"], s["after"]["pods"]) for s in comparison["causes"]] == [
        (0, 1),
        (0, 4),
    ]
    text = " ".join(profile(tmp_path, after, "--compare", baseline).out.split())
    assert "total 3s 43s +40s 3s ≥10m ≥+9m57s" in text


def test_an_empty_baseline_is_refused(tmp_path):
    result = profile(tmp_path, FINE, "--compare", dump(tmp_path / "before.json", [node()]))
    assert result.status == 2
    assert "cannot compare with" in result.err


def test_a_missing_target_is_refused(tmp_path):
    assert profile(tmp_path, FINE, "deploy/nothing").status == 2


def test_html_is_one_page_with_every_pod(tmp_path):
    page = profile(tmp_path, FINE, "-o", "html").out
    assert page.lower().startswith("<!doctype html>")
    assert all(name in page for name in ("cold-0", "ok-8"))


@pytest.mark.cluster
def test_a_live_cluster_is_profiled(control_plane):
    namespace = control_plane.namespace()
    control_plane.create(
        objects.pod(namespace, "fine", nodeName="n1", status=objects.ready(after=3)),
        objects.pod(namespace, "new"),
    )
    config = f"--kubeconfig={control_plane.kubeconfig}"
    result = unstall("profile", config, "-n", namespace, "--slo", "p99<1h", "-o", "json")
    assert (result.status, result.json["pods"]) == (3, {"ready": 1, "starting": 1})


def headline(page):
    return re.search(r'<h1 class="(\w+)">(.*)</h1>', html.unescape(page)).groups()


@pytest.mark.parametrize(
    ("items", "slos", "tone", "text"),
    [
        (FINE, ["p50<30s", "network:max<500ms", "max<5s"], "bad", "max<5s is missed: 13s"),
        ([*FINE, no_room("big")], ["p50<30s", "max<5s"], "bad", "max<5s is missed"),
        ([*FINE, no_room("big")], ["p50<30s"], "bad", "pod/big in shop"),
        (FINE, ["p50<30s", "network:max<500ms"], "unsure", "network:max<500ms cannot be judged"),
        (FINE, ["max<30s"], "good", "max<30s is met: 13s"),
    ],
)
def test_the_worst_verdict_is_the_headline(tmp_path, items, slos, tone, text):
    flags = [f"--slo={slo}" for slo in slos]
    found = headline(profile(tmp_path, items, *flags, "-o", "html").out)
    assert (found[0], found[1][: len(text)]) == (tone, text)
    mark = {"bad": "✗", "unsure": "?", "good": "✓"}[tone]
    assert profile(tmp_path, items, *flags).out.startswith(f"{mark} {text}")


def test_an_objective_is_not_met_by_the_one_replica_that_a_quota_allows(tmp_path):
    refusal = (
        'Error creating: pods "web-1" is forbidden: exceeded quota: q, '
        "requested: pods=1, used: pods=1, limited: pods=1"
    )
    items = [*many(1), event("FailedCreate", refusal, 5, about="ReplicaSet/web-5d9c7b6f4")]
    result = profile(tmp_path, items, "--slo", "max<30s", "-o", "json")
    assert (result.status, [each["stage"] for each in result.json["findings"]]) == (
        1,
        ["admission"],
    )
    assert [(slo["result"], slo["why"]) for slo in result.json["slos"]] == [
        ("open", "pods that could not be created are not in it")
    ]
    assert "✓" not in result.err
