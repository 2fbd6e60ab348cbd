"""Finds the Bundles that a cluster's change can affect, without looking at the others.

Each Bundle is indexed by the labels and groups that its criteria mention. A criterion's result can
only change if the cluster gains or loses one of those.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unstall.fleet.upstream import selection, targeting
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import LabelMap, TargetCluster, TargetMatch
from unstall.model.fleet import DISPLAY_NAME_LABEL, Bundle, BundleSpec, Criteria
from unstall.model.meta import LabelSelector, Ref
from unstall.systems import selectors

IndexKey = tuple[str, ...]
# For a selector that asks only what a group lacks, which a group without labels can meet.
_ANY_GROUP: IndexKey = ("any group",)


class MatchChange(NamedTuple):
    """How a Bundle matches a cluster before and after the cluster changes."""

    bundle: Bundle
    before: TargetMatch
    after: TargetMatch


class BundleIndex:
    """Bundles by reference, and by the labels and groups that they target."""

    def __init__(self) -> None:
        self._bundles: dict[Ref, Bundle] = {}
        self._by_key: dict[IndexKey, set[Ref]] = defaultdict(set)

    def get(self, ref: Ref) -> Bundle | None:
        """Return the Bundle with this reference, if it is indexed."""
        return self._bundles.get(ref)

    def put(self, bundle: Bundle) -> None:
        """Add or replace a Bundle."""
        known = self._bundles.get(bundle.ref)
        if known is None or known.spec != bundle.spec:
            self.remove(bundle.ref)
            ref = bundle.ref
            for key in _spec_keys(bundle.spec):
                self._by_key[key].add(ref)
        self._bundles[bundle.ref] = bundle

    def remove(self, ref: Ref) -> None:
        """Remove a Bundle, if it is there."""
        if bundle := self._bundles.pop(ref, None):
            for key in _spec_keys(bundle.spec):
                self._by_key[key].discard(ref)
                if not self._by_key[key]:
                    del self._by_key[key]

    def match_changes(
        self, before: TargetCluster, after: TargetCluster, release: FleetRelease
    ) -> list[MatchChange]:
        """Return the matches that differ, in any namespace. The caller checks `reaches`."""
        refs = {ref for key in _changed_keys(before, after) for ref in self._by_key.get(key, ())}
        found = (match_change(self._bundles[ref], before, after, release) for ref in sorted(refs))
        return [each for each in found if each.before != each.after]


def match_change(
    bundle: Bundle, before: TargetCluster, after: TargetCluster, release: FleetRelease
) -> MatchChange:
    """Return how one Bundle matches the cluster before and after."""
    spec = bundle.spec
    return MatchChange(
        bundle, targeting.match(spec, before, release), targeting.match(spec, after, release)
    )


def _spec_keys(spec: BundleSpec) -> set[IndexKey]:
    return {
        key for each in (*spec.targets, *spec.target_restrictions) for key in _criteria_keys(each)
    }


def _criteria_keys(criteria: Criteria) -> Iterator[IndexKey]:
    if criteria.cluster_name:
        yield "label", DISPLAY_NAME_LABEL, criteria.cluster_name
    if criteria.cluster_selector:
        yield from _selector_keys("label", criteria.cluster_selector)
    if criteria.cluster_group:
        yield "group", criteria.cluster_group
    if selector := criteria.cluster_group_selector:
        yield from _selector_keys("group label", selector)
        if selection.first_unmet(selector, {}) is None:
            yield _ANY_GROUP


def _selector_keys(scope: str, selector: LabelSelector) -> Iterator[IndexKey]:
    for requirement in selectors.requirements(selector):
        if not requirement.values:
            yield scope, requirement.key
        for value in requirement.values:
            yield scope, requirement.key, value


def _changed_keys(before: TargetCluster, after: TargetCluster) -> Iterator[IndexKey]:
    yield from _label_keys("label", before.labels) ^ _label_keys("label", after.labels)
    for group in before.groups.keys() | after.groups.keys():
        old, new = before.groups.get(group), after.groups.get(group)
        if old != new:
            yield from (("group", group), _ANY_GROUP)
            yield from _label_keys("group label", old or {}) | _label_keys("group label", new or {})


def _label_keys(scope: str, labels: LabelMap) -> set[IndexKey]:
    return {key for name, value in labels.items() for key in ((scope, name), (scope, name, value))}
