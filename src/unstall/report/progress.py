"""A wait in words: its lines while it lasts, and its last word."""

from msgspec.structs import asdict

from unstall.model.finding import Report
from unstall.model.phrasing import span_of
from unstall.model.progress import Progress, WaitOutcome
from unstall.model.snapshot import Unread
from unstall.model.timeline import Stage
from unstall.report import words
from unstall.report.text import inert


class Waited(Report, kw_only=True, omit_defaults=False):
    """The answer of `wait`: that of `why`, and how the wait ended."""

    outcome: WaitOutcome
    elapsed: float  # seconds
    detail: str
    stages: dict[Stage, int]


def as_data(progress: Progress) -> Waited:
    fields = asdict(progress)
    return Waited(**asdict(fields.pop("report")), **fields)


def status(progress: Progress) -> str:
    """ "2 of 3 updated, 1 available; starting: image 1, readiness 1"."""
    stages = ", ".join(f"{stage} {count:,}" for stage, count in progress.stages.items())
    return inert(progress.detail + (f"; starting: {stages}" if stages else ""))


def findings(progress: Progress) -> dict[str, str]:
    """A line for each active finding and each thing unread, under a key that lasts as it does."""
    return {entry.what: not_read(entry) for entry in progress.unread} | {
        f"{finding.cause} {finding.stage}": inert(f"{words.label(finding)}: {finding.summary}")
        for finding in progress.report.findings
        if finding.active
    }


def not_read(entry: Unread) -> str:
    return inert(f"Not read: {entry.what}: {entry.why}")


def verdict(progress: Progress, name: str) -> str:
    took = span_of(progress.elapsed)
    ending = {
        WaitOutcome.READY: f"is ready after {took}",
        WaitOutcome.HOPELESS: f"will not become ready by waiting (after {took})",
        WaitOutcome.TIMED_OUT: f"is not ready after {took}",
        WaitOutcome.NO_VERDICT: f"has no verdict after {took}",
        WaitOutcome.INTERRUPTED: f"was not yet seen ready when interrupted after {took}",
    }
    state = status(progress) if progress.outcome is WaitOutcome.INTERRUPTED else progress.detail
    return inert(f"{name} {ending[progress.outcome]}: {state}.")
