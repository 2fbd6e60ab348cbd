"""Decides which advisories apply, and whether each is a stall to expect or only a note."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from unstall.analysis.cluster import ClusterView, quote_message
from unstall.causes import known_bugs
from unstall.checks.versions import preconditions
from unstall.checks.versions.preconditions import (
    UNSEEN,
    PreconditionResult,
    PreconditionState,
    Tester,
)
from unstall.checks.versions.uses import VersionUse
from unstall.model.meta import Location
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.systems.advisories import Advisory
from unstall.systems.event_classes import squash


@dataclass(frozen=True, kw_only=True)
class AdvisoryMatch:
    """An advisory with all that it affects in the cluster, or on one line of a file."""

    advisory: Advisory
    uses: Sequence[VersionUse]
    location: Location | None
    nodes: Sequence[str]
    answer: PreconditionResult  # the worst among the nodes
    holding: int  # how many of them give that answer
    symptom: str  # quoted, where the evidence shows it
    active: bool


class AdvisoryMatcher:
    """Matches advisories against a cluster's versions, preconditions and current errors."""

    def __init__(self, cluster: ClusterView) -> None:
        self._cluster = cluster

    def matches(self, advisory: Advisory, uses: Sequence[VersionUse]) -> Iterator[AdvisoryMatch]:
        """Yield an advisory's match in the cluster, and one for each line that pins it."""
        by_location = defaultdict(list)
        for use in uses:
            if use.build.is_affected_by(advisory):
                by_location[use.location].append(use)
        if not by_location:
            return
        test = preconditions.tester(self._cluster, advisory.test) if advisory.test else None
        for location, affected in by_location.items():
            match = self._match(advisory, affected, location, test)
            seen = match.answer.state is PreconditionState.SEEN
            if seen or not (advisory.reported_by or (advisory.grade == "B" and not match.symptom)):
                yield match

    def _match(
        self,
        advisory: Advisory,
        uses: list[VersionUse],
        location: Location | None,
        test: Tester | None,
    ) -> AdvisoryMatch:
        nodes = sorted({node for use in uses for node in use.nodes})
        answers = [test(node) for node in nodes or [""]] if test else [UNSEEN]
        answer = min(answers, key=lambda each: each.state.value)
        symptom = self._symptom(advisory, nodes) if nodes or not location else ""
        met = answer.state is PreconditionState.SEEN or not advisory.precondition
        active = bool(symptom) or (met and not advisory.trigger)
        if location and advisory.grade == "A" and answer.state is not PreconditionState.ABSENT:
            # A pin is cheap to move, so only a cluster can speak in its favour.
            unanswered = test is not None and answer.state is PreconditionState.UNSEEN
            active = active or unanswered or not self._cluster.nodes
        return AdvisoryMatch(
            advisory=advisory,
            uses=uses,
            location=location,
            nodes=nodes,
            answer=answer,
            holding=sum(each.state is answer.state for each in answers) if test else len(nodes),
            symptom=symptom,
            active=active,
        )

    def _symptom(self, advisory: Advisory, nodes: Sequence[str]) -> str:
        """Quote an error that shows the bug on these nodes, or on any if none is given."""
        if advisory.messages:
            for node in nodes or self._errors:
                for squashed, (who, message) in self._errors.get(node, {}).items():
                    if advisory.shows_in(squashed):
                        return quote_message(who, message)
        return ""

    @cached_property
    def _errors(self) -> Mapping[str, Mapping[str, tuple[str, str]]]:
        """The errors of what is not ready now, by node. One that has passed is no symptom."""
        snapshot = self._cluster.snapshot
        errors: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        unready: list[tuple[str, Pod | Node]] = [
            (pod.spec.node_name, pod)
            for pod in snapshot.every(Pod)
            if not (pod.holds("Ready") or pod.has_ended)
        ]
        for node in snapshot.every(Node):
            if (ready := node.condition("Ready")) and ready.status != "True":
                unready.append((node.name, node))
        for name, subject in unready:
            for message in known_bugs.errors_of(snapshot, subject):
                errors[name][squash(message)] = (f"{subject.kind} {subject.name}", message)
        return errors
