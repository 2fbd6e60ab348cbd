"""What the file holds, without a browser."""

import json
import math
import re
from importlib import resources
from itertools import combinations

import pytest
from msgspec.structs import replace

from tests import builders
from tests.command import CASES, unstall
from tests.report.html.rollout import rollout
from unstall.app.explain import explain
from unstall.model.meta import Ref
from unstall.model.snapshot import Unread
from unstall.model.target import Target
from unstall.profiles.starts import starts_of
from unstall.report import html

SECRET = "hunter2-s3cr3t"
# How each kind of dichromat sees linear RGB.
VISIONS = {
    "normal": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deuteranopia": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    "tritanopia": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
}
TO_CONES = ((0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
TO_OKLAB = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))


def page_of(*objects, command="why", flags=()):
    dump = json.dumps({"kind": "List", "items": objects}).encode()
    return unstall(command, "-f", "-", "-o", "html", "--now", builders.ago(0), *flags, stdin=dump)


def states_in(page):
    """Each pod's name, state and cause."""
    packed = json.loads(re.search(r'type="application/json">([^<]*)</script>', page)[1])
    return [tuple(packed["texts"][row[field]] for field in (0, 4, 6)) for row in packed["pods"]]


@pytest.mark.parametrize("command", ["why", "profile"])
def test_no_secret_of_the_input_is_in_the_file(command):
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": SECRET}]}}
    container = {
        "env": [{"name": "TOKEN", "value": SECRET}],
        "args": [f"--token={SECRET}"],
        **dict.fromkeys(("readinessProbe", "livenessProbe", "startupProbe"), probe),
    }
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(container)}
    planted = {"container": container, "metadata": {"annotations": applied}}
    refused = "Readiness probe failed: HTTP probe failed with statuscode: 503"
    page = page_of(
        builders.pod("well", ready_after=3, **planted),
        builders.pod("unready", state=builders.running(590), **planted),
        builders.event("Unhealthy", refused, 5, about="Pod/unready", container="app", count=50),
        builders.crashing(builders.ended(1), name="crashing", **planted),
        command=command,
    ).out
    assert {name: state for name, state, _ in states_in(page)} == {
        "well": "ready",
        "unready": "stuck",
        "crashing": "stuck",
    }
    assert SECRET not in page


def test_the_exit_status_is_that_of_any_other_format():
    assert page_of(builders.pod()).status == 1
    well = page_of(builders.pod(ready_after=3))
    assert well.status == 0
    assert ">Nothing is stuck.</h1>" in well.out


def test_only_a_profile_has_percentiles():
    objects = rollout(40, 24)
    assert 'id="percentiles"' not in page_of(*objects).out
    page = page_of(*objects, command="profile", flags=["--slo", "p99<30s"]).out
    assert (
        page.index('id="findings"') < page.index('id="percentiles"') < page.index('id="waterfall"')
    )
    assert "p99&lt;30s is missed" in page


def test_missing_evidence_does_not_pass_for_health():
    snapshot = builders.snapshot(builders.pod(ready_after=3))
    report = replace(explain(snapshot), unread=(Unread("events", "forbidden"),))
    page = html.render(report, starts_of(snapshot, Target(), slow=30))
    assert '<h1 class="unsure">No verdict' in page
    assert "<b>events</b>: forbidden" in page


def test_a_silenced_cause_is_not_shown_for_a_pod_either():
    refused = builders.unscheduled("0/3 nodes are available: 3 Insufficient cpu.")
    page = page_of(refused, flags=["--ignore", "scheduling"]).out
    assert states_in(page) == [("app", "ignored", "")]


def test_a_pod_that_suffers_after_its_start_is_marked_as_its_finding_is():
    page = unstall("why", "-o", "html", "-f", CASES / "captured/cfs-throttled-fractional-cpu").out
    assert "throttled" in {state for _, state, _ in states_in(page)}


def test_a_finding_marks_only_the_last_pod_of_its_name():
    (earlier,) = starts_of(
        builders.snapshot(builders.pod(age=900, ready_after=3)), Target(), slow=30
    )
    snapshot = builders.snapshot(builders.pod())
    page = html.render(explain(snapshot), [*starts_of(snapshot, Target(), slow=30), earlier])
    assert [state for _, state, _ in states_in(page)] == ["stuck", "ready"]


def test_a_pod_at_fault_is_not_counted_as_held_up():
    snapshot = builders.snapshot(builders.pod(), builders.pod("agent", ready_after=3))
    report = explain(snapshot)
    (finding,) = report.findings
    blaming = replace(finding, objects=(*finding.objects, Ref("Pod", builders.NAMESPACE, "agent")))
    page = html.render(replace(report, findings=(blaming,)), starts_of(snapshot, Target(), slow=30))
    assert ">1 of 2 pods is stuck</h1>" in page
    assert ("agent", "ready", "") in states_in(page)


@pytest.mark.parametrize("command", ["causes", "demo"])
def test_a_command_without_pods_offers_no_page(command):
    assert unstall(command, "-o", "html").status == 2


def times(matrix, vector):
    return [sum(a * b for a, b in zip(row, vector, strict=True)) for row in matrix]


def seen(colour, vision):
    linear = [(channel / 255) ** 2.2 for channel in bytes.fromhex(colour)]
    light = [min(max(channel, 0), 1) for channel in times(vision, linear)]
    return times(TO_OKLAB, [math.cbrt(cone) for cone in times(TO_CONES, light)])


@pytest.mark.parametrize("vision", VISIONS)
def test_the_stages_colours_stay_apart(vision):
    theme = (resources.files(html) / "styles/theme.css").read_text()
    colours = dict(re.findall(r'data-stage="(\w+)"\] \{ --colour: #(\w{6})', theme))
    assert len(colours) == 10
    points = {stage: seen(colour, VISIONS[vision]) for stage, colour in colours.items()}
    # About 0.02 can just be noticed.
    close = [(a, b) for a, b in combinations(points, 2) if math.dist(points[a], points[b]) < 0.06]
    assert not close
