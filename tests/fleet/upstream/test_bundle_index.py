import random

import msgspec
import pytest

from tests.fleet.upstream import setups
from unstall.fleet.upstream import bundle_index, releases, targeting
from unstall.model.fleet import Bundle, Cluster, ClusterGroup


def read(seed, release, kind, type_):
    return msgspec.convert(setups.generated(seed, release).every(kind), list[type_])


def any_member(chance, release):
    """Its labels, its groups and their labels all come from set-ups of their own."""
    [labelled, _] = read(chance.randrange(40), release, "Cluster", Cluster)
    groups = read(chance.randrange(40), release, "ClusterGroup", ClusterGroup)
    return targeting.TargetCluster(
        "s", "c0", labelled.metadata.labels, {g.name: g.metadata.labels for g in groups}
    )


@pytest.mark.parametrize("release", releases.DISTINCT, ids=str)
def test_it_finds_what_a_plain_scan_finds_as_bundles_come_change_and_go(release):
    chance, filed, held, found = random.Random(7), bundle_index.BundleIndex(), {}, 0
    members = [any_member(chance, release) for _ in range(30)]
    for seed in range(60):
        for bundle in read(seed, release, "Bundle", Bundle):
            place = msgspec.structs.replace(bundle.metadata, namespace=f"s{chance.randrange(8)}")
            bundle = msgspec.structs.replace(bundle, metadata=place)
            filed.put(bundle)
            held[bundle.ref] = bundle
        filed.remove(held.pop(chance.choice(sorted(held))).ref)
        before, other = chance.sample(members, 2)
        one_group = dict(list(other.groups.items())[:1])
        for change in (
            {"labels": other.labels},
            {"groups": before.groups | one_group},
            {"groups": {}},
        ):
            after = before._replace(**change)
            scanned = (
                bundle_index.match_change(held[ref], before, after, release) for ref in sorted(held)
            )
            expected = [each for each in scanned if each.before != each.after]
            assert filed.match_changes(before, after, release) == expected
            found += len(expected)
    assert found > 500


def test_a_change_looks_only_at_bundles_that_mention_it(monkeypatch):
    filed, looked = bundle_index.BundleIndex(), []
    for at in range(100):
        selector = {"matchLabels": {"app": f"a{at}", "env": "prod"}}
        filed.put(
            msgspec.convert(
                {
                    "metadata": {"name": f"b{at}"},
                    "spec": {"targets": [{"clusterSelector": selector}]},
                },
                Bundle,
            )
        )
    shift = bundle_index.match_change
    monkeypatch.setattr(
        bundle_index, "match_change", lambda b, *rest: looked.append(b.name) or shift(b, *rest)
    )
    before = targeting.TargetCluster("", "c", {"env": "prod"}, {})
    filed.match_changes(
        before, before._replace(labels={"env": "prod", "app": "a7"}), releases.NEWEST
    )
    assert looked == ["b7"]
