"""What a rule concludes about one object, before like conclusions are joined into a finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from unstall.model.finding import UNKNOWN, Confidence
from unstall.model.meta import Ref
from unstall.model.timeline import Duration, Stage, Timeline

CERTAIN, LIKELY, POSSIBLE = Confidence.CERTAIN, Confidence.LIKELY, Confidence.POSSIBLE


@dataclass(frozen=True, slots=True)
class Diagnosis:
    cause: str
    confidence: Confidence
    evidence: tuple[str, ...] = ()
    summary: str = ""  # replaces the catalogue's
    templates: tuple[str, ...] = ()  # the catalogue's summaries for the wording that matched
    message: str = ""  # the error from which advice may take names
    facts: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # select advice
    related: tuple[Ref, ...] = ()  # objects at fault beside the one that is stuck
    stage: Stage | None = None  # only where the cause's id does not give it
    active: bool = True

    @property
    def known(self) -> bool:
        return self.cause != UNKNOWN

    @property
    def stage_reached(self) -> Stage | None:
        return Stage(self.cause.partition("/")[0]) if self.known else self.stage

    def with_evidence(self, *evidence: str, **facts: str) -> Self:
        more = tuple(filter(None, evidence))
        return replace(self, evidence=self.evidence + more, facts={**self.facts, **facts})

    def at_most(self, confidence: Confidence) -> Self:
        return replace(self, confidence=self.confidence.at_most(confidence))

    def ended(self) -> Self:
        return replace(self, active=False)


@dataclass(frozen=True, slots=True)
class Stall:
    """A verdict with the object that it is about."""

    subject: Ref
    owner: Ref  # the outermost workload, or else the subject itself
    diagnosis: Diagnosis
    duration: Duration | None = None
    timeline: Timeline | None = None  # only pods have one


def unknown(stage: Stage | None, summary: str, *evidence: str) -> Diagnosis:
    return Diagnosis(UNKNOWN, POSSIBLE, tuple(filter(None, evidence)), summary, stage=stage)
