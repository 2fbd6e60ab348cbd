"""The answer of `wait`: how it is going, and how it ended."""

from collections.abc import Sequence
from enum import StrEnum

from unstall.model.answer import Answer
from unstall.model.finding import Report
from unstall.model.snapshot import Unread
from unstall.model.timeline import Stage


class WaitOutcome(StrEnum):
    """How a wait ended, or that it is still waiting."""

    WAITING = "waiting"
    READY = "ready"
    HOPELESS = "hopeless"  # waiting cannot help
    TIMED_OUT = "timed-out"
    NO_VERDICT = "no-verdict"  # evidence that could change the outcome is missing
    INTERRUPTED = "interrupted"


class Progress(Answer, kw_only=True, omit_defaults=False):
    """The state of a wait at one moment. The last one is its answer."""

    outcome: WaitOutcome
    elapsed: float  # seconds
    detail: str  # the controller's own counts
    stages: dict[Stage, int]  # of the pods that are still starting
    report: Report

    @property
    def unread(self) -> Sequence[Unread]:
        """What its report could not read."""
        return self.report.unread

    @property
    def active(self) -> bool:
        """Whether the wait has failed. A finding alone is no failure, since it may pass."""
        return self.outcome in (WaitOutcome.HOPELESS, WaitOutcome.TIMED_OUT)

    @property
    def inconclusive(self) -> bool:
        """Whether the target is not known to be ready."""
        return self.outcome is not WaitOutcome.READY or super().inconclusive
