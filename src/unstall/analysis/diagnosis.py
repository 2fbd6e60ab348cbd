"""Defines what a rule concludes about one object, before like results become a finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from unstall.analysis.catalog.entries import Advice
from unstall.analysis.catalog.gist import gist_of
from unstall.model.finding import UNKNOWN, Confidence, LogError
from unstall.model.meta import Ref
from unstall.model.timeline import Duration, Stage, Timeline

CERTAIN, LIKELY, POSSIBLE = Confidence.CERTAIN, Confidence.LIKELY, Confidence.POSSIBLE
BLOCKS = "blocks"  # the fact of a root that is only what holds a stall up
_STAGES = {stage.value: stage for stage in Stage}


class RootKey(NamedTuple):
    """The thing to fix. Diagnoses share a finding only if they share a cause and this."""

    ref: Ref
    fact: str = ""  # what about it, if there can be several things


class Backend(NamedTuple):
    """A Service that something needs, which need not exist."""

    service: Ref
    port: int | str = 0  # its number or name, or 0 for any
    pod: str = ""  # the one pod of a headless Service that is meant
    is_refused: bool = False  # whether a connection to it is known to be refused


# Tells stalls apart: the object, the cause, and which container or part of the object it is about.
StallKey = tuple[Ref, str, str]


@dataclass(frozen=True)
class Diagnosis:
    """A cause, how sure it is, and the evidence for it."""

    cause: str
    confidence: Confidence
    evidence: tuple[str, ...] = ()
    summary: str = ""  # replaces the catalogue's
    templates: tuple[str, ...] = ()  # the catalogue's summaries for the wording that matched
    message: str = ""  # the error from which advice may take names
    facts: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # select advice
    fix: tuple[Advice, ...] = ()  # steps that come before the catalogue's
    log: tuple[str, ...] = ()  # the lines of the container's log to show
    log_error: LogError | None = None
    related: tuple[Ref, ...] = ()  # objects at fault beside the one that is stuck
    root: RootKey | None = None  # overrides the `root` of the cause in the catalogue
    # Objects that hold this one up if they are failing. `causes/links.py` diagnoses them, even
    # outside the target. A link needs a reference that the objects or the error state.
    blocked_by: tuple[Ref, ...] = ()
    blockers_are_down: bool = False  # whether a link holds even if its far end is unexplained
    backends: tuple[Backend, ...] = ()  # Services that hold it up if nothing serves them
    stage: Stage | None = None  # only where the cause's id does not give it
    active: bool = True
    waited: float | None = None  # seconds, where the stall did not begin with the pod's start

    @property
    def known(self) -> bool:
        """Whether it names a cause other than `unknown`."""
        return self.cause != UNKNOWN

    @property
    def stage_reached(self) -> Stage | None:
        """The start-up stage that the cause belongs to."""
        return self.stage if self.cause == UNKNOWN else _STAGES[self.cause.partition("/")[0]]

    def with_evidence(self, *evidence: str, **facts: str) -> Self:
        """Return a copy with more evidence and facts. Empty lines are dropped."""
        more = tuple(filter(None, evidence))
        return self._with(evidence=self.evidence + more, facts={**self.facts, **facts})

    def at_most(self, confidence: Confidence) -> Self:
        """Return a copy whose confidence is no higher than this."""
        return self._with(confidence=self.confidence.at_most(confidence))

    def ended(self) -> Self:
        """Return a copy that is marked as over."""
        return self._with(active=False)

    def _with(self, **changes: object) -> Self:
        """Do as `dataclasses.replace` does, in a tenth of the time. Each pod takes several."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy


@dataclass(frozen=True, slots=True)
class Stall:
    """A diagnosis, with the object that it is about."""

    subject: Ref
    owner: Ref  # the outermost workload, or else the subject itself
    diagnosis: Diagnosis
    duration: Duration | None = None
    timeline: Timeline | None = None  # only pods have one
    predicted_pods: int | None = None  # for `check`: how many pods would stall
    blockers: tuple[StallKey, ...] = ()  # the stalls that hold it up

    @property
    def key(self) -> StallKey:
        """What a link to it is made of."""
        diagnosis = self.diagnosis
        part = diagnosis.root.fact if diagnosis.root and self.timeline is None else ""
        part = "" if part == BLOCKS else part
        return self.subject, diagnosis.cause, part or diagnosis.facts.get("container", "")

    @property
    def pods(self) -> int:
        """How many pods it stands for."""
        return (
            int(self.subject.kind == "Pod") if self.predicted_pods is None else self.predicted_pods
        )


def unknown(stage: Stage | None, summary: str, *evidence: str, error: str = "") -> Diagnosis:
    """Return a diagnosis that names no cause, with a summary that quotes the `error`, if any."""
    lines, facts = tuple(filter(None, evidence)), {}
    if error and (gist := gist_of(error)):
        summary, facts = f"{summary.removesuffix('.')}: {gist}.", {"error": error}
    return Diagnosis(UNKNOWN, POSSIBLE, lines, summary, facts=facts, stage=stage)
