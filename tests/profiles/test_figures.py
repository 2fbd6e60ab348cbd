import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import builders
from tests.builders import pod, running
from tests.profiles.runs import many, no_room, started
from unstall.app.profile import profile


def figures(*items, **options):
    return profile(builders.snapshot(*items), **options)[0]


def ends(spread):
    return [(figure.seconds, figure.at_most) for figure in spread.figures]


@pytest.mark.parametrize(
    ("pods", "ranks"),
    [(1, [1, 1, 1, 1]), (10, [5, 9, 10, 10]), (100, [50, 90, 99, 100]), (101, [51, 91, 100, 101])],
)
def test_percentiles_are_by_nearest_rank(pods, ranks):
    found = figures(*(item for n in range(1, pods + 1) for item in started(f"p{n}", warm=n)))
    assert ends(found.stages["readiness"]) == [(rank, rank) for rank in ranks]


def test_a_stuck_pod_opens_only_the_figures_that_it_could_change():
    found = figures(*many(19), pod("stuck"), builders.scheduled(about="Pod/stuck"))
    assert ends(found.total) == [(3, 3), (3, 3), (600, None), (600, None)]
    assert [figure.bound for figure in found.total.figures] == ["measured"] * 2 + ["at-least"] * 2
    assert ends(found.stages["scheduling"]) == [(0, 0)] * 4
    assert ends(found.stages["readiness"])[-1] == (1, None)


def test_young_pods_cannot_make_a_run_look_fast():
    found = figures(*many(2, warm=20), *(pod(f"new-{n}", age=1) for n in range(8)))
    assert ends(found.total)[0] == (1, None)


def test_a_pod_that_skips_a_stage_enters_it_with_no_time():
    image = figures(*many(8), *many(2, "cold", pull=7)).stages["image"]
    assert (image.pods, ends(image)) == (2, [(0, 0), (7, 7), (7, 7), (7, 7)])


def test_causes_rank_by_the_time_beyond_a_usual_start():
    found = figures(*many(5), *many(3, "cold", pull=50), no_room("big", age=203))
    assert [(loss.pods, loss.unfinished, loss.pod_seconds) for loss in found.causes] == [
        (1, 1, 200),
        (3, 0, 150),
    ]
    assert found.causes[1].cause == "image/slow-pull"
    assert found.slowest[0].timeline.pod.name == "big"


def test_an_outlier_needs_enough_pods_and_a_real_excess():
    nodes = {
        "a": (5, 0),
        "b": (5, 0),
        "c": (5, 0),
        "d": (5, 0),
        "near": (5, 1),
        "few": (4, 20),
        "bad": (5, 20),
    }
    items = [
        item
        for node, (pods, pull) in nodes.items()
        for item in many(pods, node, node=node, pull=pull)
    ]
    (outlier,) = figures(*items).outliers
    assert (outlier.node, outlier.median, outlier.usual, outlier.longest) == ("bad", 23, 3, "image")


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("node", [("n2", 1), ("n1", 2)]),
        ("workload", [("shop/job/load", 1), ("shop/statefulset/db", 2)]),
        ("namespace", [("shop", 3)]),
        ("image", [("other:1", 1), (builders.IMAGE, 2)]),
    ],
)
def test_groups_come_slowest_first(by, expected):
    slow = started("x", warm=9, node="n2", owner="Job/load", container={"image": "other:1"})
    groups = figures(*many(2, owner="StatefulSet/db"), *slow, by=by).groups
    assert [(group.name, group.total.pods) for group in groups] == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.integers(-100, 700), min_size=6, max_size=6), st.booleans())
def test_no_clock_skew_gives_a_negative_time(ages, ready):
    created, accepted, pulling, pulled, run, became = ages
    skewed = pod(
        age=created,
        state=running(run),
        ready_after=created - became if ready else None,
        status={"startTime": builders.ago(accepted)},
    )
    found = figures(
        skewed,
        builders.event("Pulling", 'Pulling image "x"', pulling),
        builders.event("Pulled", 'Successfully pulled image "x"', pulled),
    )
    assert sum(found.pods.values()) == 1
    for spread in filter(None, (found.total, found.sli, *found.stages.values())):
        assert all(least >= 0 and (most is None or most >= least) for least, most in ends(spread))
