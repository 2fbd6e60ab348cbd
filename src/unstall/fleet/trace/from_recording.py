"""Times a rollout from a recording, in which one clock dates every step by its arrival."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple, TypeVar

from unstall.fleet.trace.targets import BundleTarget, surely_deploys, uses_groups
from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.options import exported_labels
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.fleet_status import (
    BundleDeployment,
    GitRepo,
    Milestone,
    TracedBundle,
    TracedCluster,
    TracedGroup,
)
from unstall.model.meta import Ref, Resource
from unstall.model.timeline import FINE, Bound, Duration, Hop, Leg

R = TypeVar("R", bound=Resource)

# Each kind has a watch of its own, so an effect can arrive just before its cause.
_REORDER_WINDOW = timedelta(seconds=0.25)


class RecordedChange(NamedTuple):
    """One change on its way to the cluster."""

    trigger: Resource | None  # the object that changed, if that was seen
    legs: tuple[Leg, ...]

    @property
    def was_observed(self) -> bool:
        """Whether any of it happened during the recording."""
        return any(not leg.ongoing or leg.duration.bound is Bound.MEASURED for leg in self.legs)


@dataclass(frozen=True)
class RecordedRollout:
    """What a recording saw of one pair."""

    milestones: Mapping[Ref, Sequence[Milestone]]
    pair: BundleTarget
    releases: Sequence[FleetRelease]
    now: datetime

    def changes(self) -> Iterator[RecordedChange]:
        """Yield the changes, oldest first, except one that arrived before the recording."""
        before: Milestone | None = None
        for steps, following in pairwise([*self._versions(), []]):
            written, end = steps[0], following[0] if following else None
            if written.item and not (written.late and before is None):
                yield self._change(steps, self._trigger(before, written.time), end)
            before = written
        if self.pair.deployment is None and (trigger := self._trigger(None, self.now)):
            yield RecordedChange(
                _trigger_object(trigger),
                (*self._upstream_legs(trigger), *self._leg(Hop.QUEUE, trigger, None)),
            )

    def _versions(self) -> Iterator[list[Milestone]]:
        """Yield the BundleDeployment's history, split wherever its deployment ID changes."""
        ref = Ref("BundleDeployment", self.pair.cluster.status.namespace, self.pair.bundle.name)
        steps: list[Milestone] = []
        for seen in self.milestones.get(ref, ()):
            if steps and _wanted_id(seen) != _wanted_id(steps[0]):
                yield steps
                steps = []
            steps.append(seen)
        if steps:
            yield steps

    def _change(
        self, steps: Sequence[Milestone], trigger: Milestone | None, end: Milestone | None
    ) -> RecordedChange:
        states = [(seen, seen.item) for seen in steps if isinstance(seen.item, BundleDeployment)]
        installed = next((seen for seen, state in states if state.is_installed), None)
        ready = next((seen for seen, state in states if state.is_ready), None)
        legs = (
            [*self._upstream_legs(trigger), *self._leg(Hop.QUEUE, trigger, steps[0])]
            if trigger
            else []
        )
        legs += self._leg(Hop.INSTALL, steps[0], installed, cut=end)
        if installed:
            legs += self._leg(Hop.READY, installed, ready, cut=end)
        return RecordedChange(_trigger_object(trigger), tuple(legs))

    def _trigger(self, before: Milestone | None, time: datetime) -> Milestone | None:
        """Return the last change before an update, or the change that made a new match."""
        bundle, cluster = self.pair.bundle, self.pair.cluster
        refs = [bundle.ref, cluster.ref]
        refs += (group.ref for group in self.pair.cluster_info.groups if uses_groups(bundle.spec))
        changes = sorted(
            (seen for ref in refs for seen in self.milestones.get(ref, ())),
            key=lambda seen: seen.time,
        )
        for limit in (time, time + _REORDER_WINDOW):
            earlier = [seen for seen in changes if seen.time <= limit]
            if before and before.item:
                found = _cause_of_update([seen for seen in earlier if seen.time > before.time])
            else:
                found = self._start_of_match(earlier, refs)
            if found:
                return found
        return None

    def _start_of_match(
        self, changes: Sequence[Milestone], refs: Sequence[Ref]
    ) -> Milestone | None:
        start = None
        for seen in reversed(changes):
            bundle = self._at(TracedBundle, refs[0], seen.time)
            cluster = self._at(TracedCluster, refs[1], seen.time)
            groups = filter(None, (self._at(TracedGroup, ref, seen.time) for ref in refs[2:]))
            if not (bundle and cluster):
                break
            target = targeting.target_cluster(cluster, groups)
            if not surely_deploys(bundle.spec, target, self.releases):
                break
            start = seen
        return start

    def _upstream_legs(self, trigger: Milestone) -> Iterator[Leg]:
        """Yield the leg that led to the trigger: from a commit, or a label set in Rancher."""
        item = trigger.item
        if trigger.late or item is None:
            return
        old = self._at(type(item), item.ref, trigger.time - timedelta(microseconds=1))
        if isinstance(item, TracedBundle) and item.commit != getattr(old, "commit", None):
            for seen in self._until(item.repo, trigger.time)[-1:]:
                if isinstance(seen.item, GitRepo) and seen.item.status.commit == item.commit:
                    yield from self._leg(Hop.GIT, seen, trigger) if not seen.late else ()
        elif isinstance(item, TracedCluster) and old:
            new = exported_labels(item.metadata.labels).items() - old.metadata.labels.items()
            for was, seen in reversed(list(pairwise(self._until(item.rancher_ref, trigger.time)))):
                if new and new <= _labels(seen) and not new <= _labels(was):
                    yield from self._leg(Hop.LABEL, seen, trigger)
                    break

    def _until(self, ref: Ref, time: datetime) -> list[Milestone]:
        return [seen for seen in self.milestones.get(ref, ()) if seen.time <= time]

    def _at(self, type_: type[R], ref: Ref, time: datetime) -> R | None:
        steps = self._until(ref, time)
        return steps[-1].item if steps and isinstance(steps[-1].item, type_) else None

    def _leg(
        self, hop: Hop, start: Milestone, end: Milestone | None, cut: Milestone | None = None
    ) -> Iterator[Leg]:
        """Yield a leg. Without an `end`, it lasts until now or until the next change `cut` it."""
        stop = end or cut
        ended_early = bool(end and end.late)
        if start.late and ended_early:
            return
        bound = Bound.AT_MOST if ended_early else Bound.MEASURED
        if start.late or (cut and not end):
            bound = Bound.AT_LEAST
        seconds = max(((stop.time if stop else self.now) - start.time).total_seconds(), 0)
        yield Leg(hop, start.time, Duration(seconds, FINE, bound), ongoing=stop is None)


def _cause_of_update(changes: Sequence[Milestone]) -> Milestone | None:
    """Return the Bundle's last change, or else another: labels seldom alter an install."""
    for type_ in (TracedBundle, Resource):
        if fitting := [seen for seen in changes if isinstance(seen.item, type_)]:
            last = fitting[-1]
            return Milestone(last.time, last.item, last.late or len(fitting) > 1)
    return None


def _trigger_object(trigger: Milestone | None) -> Resource | None:
    """Return the changed object, unless it was only listed: any of those may be the last."""
    return trigger.item if trigger and not trigger.late else None


def _wanted_id(seen: Milestone) -> str | None:
    return seen.item.wanted_id if isinstance(seen.item, BundleDeployment) else None


def _labels(seen: Milestone) -> set[tuple[str, str]]:
    return set(seen.item.metadata.labels.items()) if seen.item else set()
