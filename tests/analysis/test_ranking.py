"""Roots are ranked by what they hold up, and each comes before it."""

import random

import pytest

from tests.linked import chain, fan, held, ring
from unstall.analysis import ranking
from unstall.analysis.chains import Chains
from unstall.model.finding import Confidence

LOW = {
    "unknown": {"cause": "unknown", "confidence": Confidence.POSSIBLE},
    "possible": {"confidence": Confidence.POSSIBLE},
    "deliberate": {"cause": "rollout/held-by-controller"},
    "ended": {"active": False},
}


def order(*findings):
    return " ".join(each.id for each in ranking.rank(findings))


def test_a_root_ranks_by_the_workloads_that_it_holds_up_through_others():
    dns = held("dns", namespace="kube-system")
    assert order(dns, *fan(2, "a"), *chain(4, "z")) == "z0 z1 z2 z3 a a-0 a-1 dns"


def test_pods_decide_between_roots_with_as_many_workloads():
    assert order(*fan(1, "a"), held("z"), held("big", "z", pods=5)) == "z big a a-0"


def test_each_group_of_a_finding_counts():
    assert order(*fan(2, "a"), held("z"), held("y", "z", also=("x", "w"))).startswith("z y a")
    assert order(*fan(1, "a"), held("z", also=("x", "w"))) == "z a a-0"


def test_a_workload_counts_once_however_many_ways_lead_to_it():
    diamond = held("a"), held("b", "a"), held("c", "a"), held("d", "b", "c", "a", pods=9)
    assert order(*diamond, *fan(4, "z")).startswith("z ")


def test_a_service_that_holds_up_a_workload_outranks_a_lone_crash():
    service = held("redis", kind="Service", pods=0)
    assert order(held("a", pods=9), service, held("worker", "redis")) == "redis worker a"


def test_a_service_that_fails_is_an_outage():
    claim = held("a", kind="PersistentVolumeClaim", pods=0, cause="volumes/pvc-unbound")
    service = held("z", kind="Service", pods=0, cause="service/selects-no-pod")
    hung = held("job", kind="Job", pods=3)
    assert order(claim, hung, service) == "z job a"


@pytest.mark.parametrize("fields", LOW.values(), ids=LOW)
def test_a_doubtful_finding_ranks_low_unless_it_holds_up_another(fields):
    doubtful = held("a", also=("b", "c"), **fields)
    assert order(doubtful, held("z")) == "z a"
    assert order(doubtful, held("z"), held("v", "a")) == "a v z"


def test_a_link_to_no_finding_or_to_itself_is_none():
    assert order(held("a", "gone"), held("b", "b")) == "a b"


def test_a_cycle_stays_together_before_what_it_holds_up_and_keeps_its_edges():
    found = ranking.rank([held("v", "r1", pods=9), held("lone"), *ring(3)])
    assert [each.id for each in found] == ["r0", "r1", "r2", "v", "lone"]
    assert [each.blocked_by for each in found[:3]] == [("r1",), ("r2",), ("r0",)]


def test_victims_take_no_root_s_place_on_the_shortlist():
    roots = [held(f"lone{n}", cause=("init/crash", "image/auth")[n % 2]) for n in range(38)]
    listed = ranking.shortlist(ranking.rank([*fan(500), *chain(500), *roots]))
    assert sum(not each.blocked_by for each in listed) == 40
    assert len(listed) <= 70


@pytest.mark.parametrize("shape", [chain, fan, ring])
def test_no_shape_is_too_long(shape):
    findings = shape(5000)
    found = ranking.rank(findings[::-1])
    assert len(found) == len(findings)
    assert shape is ring or found[0] is findings[0]
    assert len(ranking.shortlist(found)) <= 13


@pytest.mark.parametrize("seed", range(40))
def test_any_graph_is_ranked_as_a_plain_search_would(seed):
    chance = random.Random(seed)
    names = [f"n{n}" for n in range(chance.choice((6, 25, 120)))]
    blockers = {name: chance.sample(names, chance.choice((0, 0, 1, 1, 2, 3))) for name in names}
    above = {}
    for name in names:
        above[name], queue = {name}, [name]
        for each in queue:
            queue += set(blockers[each]) - above[name]
            above[name].update(blockers[each])
    found = ranking.rank(held(name, *blockers[name]) for name in names)
    place = {each.id: at for at, each in enumerate(found)}
    assert len(found) == len(place) == len(names)
    for name in names:
        assert all(place[each] < place[name] or name in above[each] for each in blockers[name])
    for at, reach in Chains(found).reaches().items():
        assert reach.workloads == sum(found[at].id in each for each in above.values())
    drawn = (b.finding for t in ranking.trees_of(found, everything=True) for b in t.flattened())
    assert list(filter(None, drawn)) == found
    listed = {each.id for each in ranking.shortlist(found)}
    for name in listed:
        roots = {each for each in above[name] if all(each in above[up] for up in above[each])}
        assert roots & listed
