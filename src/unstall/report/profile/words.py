"""The sentences and formatted figures that a profile's formats share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from unstall.model.phrasing import pluralize, span_of
from unstall.model.profile import (
    TOTAL,
    Difference,
    Figure,
    Judgement,
    Outcome,
    PodStart,
    Profile,
    Result,
    Spread,
)
from unstall.model.timeline import Span, Stage
from unstall.report import words as finding_words

_OUTCOMES = {
    Outcome.RAN: "ran without being seen ready",
    Outcome.STARTING: "still starting",
    Outcome.DELETED: "deleted while starting",
    Outcome.FAILED: "failed before starting",
    Outcome.EARLIER: "started before the recording",
    Outcome.UNTIMED: "with no usable times",
}
_MARKS = {Result.MET: "✓", Result.MISSED: "✗", Result.OPEN: "?"}


class ProfileHeadline(NamedTuple):
    """A line of the verdict: one objective's result, or a finding that is active."""

    result: Result
    text: str

    @property
    def mark(self) -> str:
        """The symbol for its result."""
        return _MARKS[self.result]


def format_seconds(seconds: float, precision: float) -> str:
    """Format a time, with decimals only if it was measured that finely."""
    if seconds < 60 and precision < 1:
        return f"{seconds:.{2 if seconds < 10 else 1}f}s"
    return span_of(seconds) if round(seconds) else "0s"


def format_figure(value: Figure, precision: float) -> str:
    """Format a figure as exact ("3s"), as a bound ("≥3s", "≤3s") or as a range ("3s-5s")."""
    least = format_seconds(value.seconds, precision)
    if value.at_most is None:
        return f"≥{least}"
    most = format_seconds(value.at_most, precision)
    if least == most:
        return least
    return f"≤{most}" if least == format_seconds(0, precision) else f"{least}-{most}"


def format_change(difference: Difference | None, precision: float) -> str:
    """Format the difference from a baseline. It is "?" where bounds leave the direction open."""
    least, most = (difference.at_least, difference.at_most) if difference else (None, None)
    if least is not None and least == most:
        text = format_seconds(abs(least), precision)
        return "=" if text == format_seconds(0, precision) else f"{'+' if least > 0 else '-'}{text}"
    if least is not None and least > 0:
        return f"≥+{format_seconds(least, precision)}"
    return f"≤-{format_seconds(-most, precision)}" if most is not None and most < 0 else "?"


def tally(pods: Mapping[Outcome, int]) -> str:
    """Count the pods by outcome: "12 pods: 10 ready, 2 stuck"."""
    outcomes = (f"{count:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, count in pods.items())
    return f"{pluralize(sum(pods.values()), 'pod')}: {', '.join(outcomes)}" if pods else "No pods"


def headline(profile: Profile) -> str:
    """Say how many Fleet deliveries and pods the profile covers."""
    if not (total := profile.rollout.get(TOTAL)):
        return tally(profile.pods)
    deliveries = f"{pluralize(total.pods, 'delivery', 'deliveries')} of a Bundle to a cluster"
    return f"{deliveries}; {tally(profile.pods)}" if profile.pods else deliveries


def display_precision(profile: Profile) -> float:
    """Return the precision of the pods' times, or of Fleet's if no pod was timed."""
    return profile.rollout_precision if profile.rollout and not profile.total else profile.precision


def rollout_rows(profile: Profile) -> list[tuple[str, Spread]]:
    """Return the rows of Fleet's table: the hops, the stage that they add up to, and the total."""
    rows = list(profile.rollout.items())
    stage = profile.stages.get(Stage.ROLLOUT)
    return [*rows[:-1], (Stage.ROLLOUT, stage), rows[-1]] if stage else rows


def verdicts(profile: Profile) -> list[ProfileHeadline]:
    """Return all that decides the exit status, the worst first. Empty without objectives."""
    if not profile.slos:
        return []
    missed, unsure, met = (
        [
            ProfileHeadline(result, _judgement(slo, display_precision(profile)))
            for slo in profile.objectives(result)
        ]
        for result in (Result.MISSED, Result.OPEN, Result.MET)
    )
    stuck = [
        ProfileHeadline(Result.MISSED, finding_words.headline(each))
        for each in profile.findings[:1]
    ]
    return [*missed, *stuck, *unsure, *met]


def _judgement(slo: Judgement, precision: float) -> str:
    if slo.figure is None:
        return f"{slo.objective} cannot be judged: {slo.why}"
    shown = format_figure(slo.figure, precision)
    if slo.result is Result.OPEN:
        return f"{slo.objective} cannot be judged: {shown}, but {slo.why}"
    return f"{slo.objective} is {slo.result}: {shown}"


def notes(profile: Profile) -> Iterator[str]:
    """Yield footnotes on how to read the figures, and on which pods they leave out."""
    left_out = sum(count for outcome, count in profile.pods.items() if not outcome.counts)
    unfinished = sum(count for outcome, count in profile.pods.items() if outcome.unfinished)
    if profile.total:
        coarse = f" Times are good to {span_of(profile.precision)}." * (profile.precision >= 1)
        over = pluralize(profile.total.pods, "pod")
        yield f"Percentiles are by nearest rank over {over}; a skipped stage counts as 0s.{coarse}"
    if profile.rollout:
        bounds = " Dates in objects give mostly bounds; `unstall record` measures."
        yield "rollout is all up to the end of install." + bounds * (profile.rollout_precision >= 1)
    if unfinished:
        yield (
            f"The time so far is used for {pluralize(unfinished, 'unfinished start')}. "
            "≥ marks each figure that this could raise."
        )
    if left_out:
        yield f"The figures leave out {pluralize(left_out, 'pod')} whose start was not seen."
    if profile.precision < 1 and (listed := sum(map(_is_coarse, profile.starts))):
        yield f"Times are good only to 1s for {pluralize(listed, 'pod')} not watched throughout."
    if silent := sum(_hides_pulls(start.timeline.spans) for start in profile.starts):
        yield (
            f"Events are missing for {pluralize(silent, 'pod')}, so a pull passes for sandbox time "
            "and readiness is only a bound. `unstall record` keeps them."
        )
    if profile.sli:
        yield (
            "sli is the upstream one: creation until all containers have started, less pulls "
            "and init containers, for stateless pods that did not wait for room."
        )


def _is_coarse(start: PodStart) -> bool:
    total = start.timeline.total
    return total is not None and total.precision >= 1 and not start.outcome.unfinished


def _hides_pulls(spans: Iterable[Span]) -> bool:
    return any(Stage.IMAGE in span.includes for span in spans)
