"""Finds the Bundles that a cluster's change can affect, without a look at the others.

Each Bundle is filed under the terms that its criteria mention. A criterion can only turn if the
cluster gains or loses one of those terms.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unstall.fleet.upstream import selection, targeting
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import Labels, TargetCluster, TargetMatch
from unstall.model.fleet import DISPLAY_NAME_LABEL, Bundle, BundleSpec, Criteria
from unstall.model.meta import LabelSelector, Ref

Term = tuple[str, ...]
# For a selector that asks only what a group lacks, which a group without labels can meet.
_ANY_GROUP: Term = ("any group",)


class Shift(NamedTuple):
    bundle: Bundle
    before: TargetMatch
    after: TargetMatch


class Index:
    def __init__(self) -> None:
        self._bundles: dict[Ref, Bundle] = {}
        self._filed: dict[Term, set[Ref]] = defaultdict(set)

    def get(self, ref: Ref) -> Bundle | None:
        return self._bundles.get(ref)

    def put(self, bundle: Bundle) -> None:
        known = self._bundles.get(bundle.ref)
        if known is None or known.spec != bundle.spec:
            self.remove(bundle.ref)
            ref = bundle.ref
            for term in _mentioned(bundle.spec):
                self._filed[term].add(ref)
        self._bundles[bundle.ref] = bundle

    def remove(self, ref: Ref) -> None:
        if bundle := self._bundles.pop(ref, None):
            for term in _mentioned(bundle.spec):
                self._filed[term].discard(ref)
                if not self._filed[term]:
                    del self._filed[term]

    def shifts(
        self, before: TargetCluster, after: TargetCluster, release: FleetRelease
    ) -> list[Shift]:
        """Each Bundle whose match differs, in any namespace: the caller knows which it reaches."""
        refs = {ref for term in _turned(before, after) for ref in self._filed.get(term, ())}
        found = (shift(self._bundles[ref], before, after, release) for ref in sorted(refs))
        return [each for each in found if each.before != each.after]


def shift(
    bundle: Bundle, before: TargetCluster, after: TargetCluster, release: FleetRelease
) -> Shift:
    spec = bundle.spec
    return Shift(
        bundle, targeting.match(spec, before, release), targeting.match(spec, after, release)
    )


def _mentioned(spec: BundleSpec) -> set[Term]:
    return {term for each in (*spec.targets, *spec.target_restrictions) for term in _terms(each)}


def _terms(criteria: Criteria) -> Iterator[Term]:
    if criteria.cluster_name:
        yield "label", DISPLAY_NAME_LABEL, criteria.cluster_name
    if criteria.cluster_selector:
        yield from _asked("label", criteria.cluster_selector)
    if criteria.cluster_group:
        yield "group", criteria.cluster_group
    if selector := criteria.cluster_group_selector:
        yield from _asked("group label", selector)
        if selection.first_unmet(selector, {}) is None:
            yield _ANY_GROUP


def _asked(scope: str, selector: LabelSelector) -> Iterator[Term]:
    for requirement in selection.requirements(selector):
        if not requirement.values:
            yield scope, requirement.key
        for value in requirement.values:
            yield scope, requirement.key, value


def _turned(before: TargetCluster, after: TargetCluster) -> Iterator[Term]:
    yield from _held("label", before.labels) ^ _held("label", after.labels)
    for group in before.groups.keys() | after.groups.keys():
        old, new = before.groups.get(group), after.groups.get(group)
        if old != new:
            yield from (("group", group), _ANY_GROUP)
            yield from _held("group label", old or {}) | _held("group label", new or {})


def _held(scope: str, labels: Labels) -> set[Term]:
    return {term for key, value in labels.items() for term in ((scope, key), (scope, key, value))}
