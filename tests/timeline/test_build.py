from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import (
    IMAGE,
    NETWORK,
    ago,
    condition,
    ended,
    event,
    pod,
    report,
    running,
    scheduled,
    status_of,
)
from unstall.model.phrasing import duration_of


def timeline(*evidence):
    (only,) = report(*evidence).timelines
    return only


def stages(*evidence):
    return [(str(span.stage), duration_of(span.duration)) for span in timeline(*evidence).spans]


def full_start():
    status = {
        "startTime": ago(590),
        "conditions": [condition("PodScheduled", True, 590), condition("Ready", True, 480)],
        "initContainerStatuses": [status_of(ended(0, "Completed", age=540, ran=20), "setup")],
    }
    return [
        pod(
            state=running(495),
            ready_after=120,
            spec={"initContainers": [{"name": "setup"}]},
            status=status,
        ),
        scheduled(590),
        event("SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "v"', 575),
        event("AddedInterface", "Add eth0 [10.1.0.9/32] from pods", 573),
        event("AddedInterface", "Add net1 [10.9.0.1/20] from shop/ib0", 562),
        event("Pulled", 'Container image "setup:1" already present on machine', 561),
        event("Pulling", f'Pulling image "{IMAGE}"', 539),
        event(
            "Pulled", f'Successfully pulled image "{IMAGE}" in 30.5s (42s including waiting)', 497
        ),
        event("Started", "Started container app", 495),
    ]


def test_a_start_is_split_into_its_stages():
    assert timeline(*full_start()).seconds_by_stage() == {
        "scheduling": 10,
        "volumes": 15,
        "network": 14,
        "init": 21,
        "container": 3,
        "image": 42,
        "readiness": 15,
    }


def test_each_interface_pull_and_init_container_is_a_part():
    parts = [
        (p.name, p.outcome, p.duration and p.duration.seconds)
        for p in timeline(*full_start()).parts
    ]
    assert parts == [
        ("eth0 from pods", "attached", None),
        ("net1 from shop/ib0", "attached", 11),
        ("setup:1", "already on the node", None),
        (IMAGE, "waited behind other pulls", 11.5),
        (IMAGE, "pulled", 30.5),
        ("setup", "completed", 20),
    ]


def test_sandbox_attempts_are_counted_by_outcome():
    failures = [
        event("FailedCreatePodSandBox", NETWORK + "boom", age, count=2) for age in (590, 570)
    ]
    done = timeline(pod(ready_after=50), *failures, event("Started", "Started container app", 550))
    assert [(part.outcome, part.count) for part in done.parts] == [("failed", 4), ("succeeded", 1)]


def test_without_events_set_up_and_pull_are_not_told_apart():
    set_up = timeline(pod(ready_after=50)).spans[1]
    assert (set_up.stage, set_up.includes) == ("sandbox", ("volumes", "network", "image"))


def test_readiness_is_only_a_bound_once_the_events_are_gone():
    assert stages(pod(state=running(598), ready_after=20))[-1] == ("readiness", "≤18s")


def test_rounded_ages_give_rounded_durations():
    assert stages(
        "Normal  Scheduled  26m  default-scheduler  Successfully assigned shop/app to n1"
    ) == [("sandbox", "~26m")]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.integers(-700, 700), min_size=8, max_size=8))
def test_skewed_clocks_never_give_a_negative_stage(shifts):
    subject, *events = full_start()
    for each, shift in zip(events, shifts, strict=True):
        each["firstTimestamp"] = each["lastTimestamp"] = ago(550 + shift)
    drawn = timeline(subject, *events)
    assert all(span.duration.seconds >= 0 for span in drawn.spans)
    assert drawn.total.seconds == 120
