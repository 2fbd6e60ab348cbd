"""One run's figures, what changed between two runs, and whether a run meets its objectives."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from unstall.model.profile import (
    PERCENTILES,
    SLI,
    TOTAL,
    Comparison,
    Difference,
    Figure,
    Judgement,
    Loss,
    LossShift,
    Outcome,
    PodStart,
    Result,
    Shift,
    Spread,
)
from unstall.model.snapshot import Unread
from unstall.model.timeline import Stage
from unstall.profiles import percentiles, rankings
from unstall.profiles.ranges import POD_STAGES


class ProfileRun(NamedTuple):
    """The aggregates of one run. It holds no pod, so a baseline costs little memory."""

    pods: dict[Outcome, int]
    spreads: Mapping[str, Spread]
    losses: Sequence[Loss]
    unread: tuple[Unread, ...]

    @classmethod
    def of(
        cls, starts: Sequence[PodStart], unread: Sequence[Unread], rollout: Spread | None = None
    ) -> Self:
        """Aggregate the starts. `rollout` has the times of Fleet's deliveries, if there are any."""
        counts = Counter(start.outcome for start in starts)
        counted = [start for start in starts if start.outcome.counts]
        pods = {outcome: counts[outcome] for outcome in Outcome if outcome in counts}
        times = ({Stage.ROLLOUT.value: rollout} if rollout else {}) | percentiles.of_all(counted)
        return cls(pods, times, rankings.losses(counted), tuple(unread))


def compare(before: ProfileRun, after: ProfileRun) -> Comparison:
    """Return how the percentiles, and the time lost to each cause, differ between two runs."""
    times = (
        _shift(what, before.spreads.get(what), after.spreads.get(what))
        for what in {**before.spreads, **after.spreads}
    )
    seen = (s for s in times if any(side and side.pods for side in (s.before, s.after)))
    return Comparison(before.pods, before.unread, tuple(seen), _causes(before, after))


def _shift(what: str, before: Spread | None, after: Spread | None) -> Shift:
    changes = map(_change, before.figures, after.figures) if before and after else ()
    return Shift(what, before, after, dict(zip(PERCENTILES, changes, strict=False)))


def _change(before: Figure, after: Figure) -> Difference:
    return Difference(
        None if before.at_most is None else round(after.seconds - before.at_most, 3),
        None if after.at_most is None else round(after.at_most - before.seconds, 3),
    )


def _causes(before: ProfileRun, after: ProfileRun) -> tuple[LossShift, ...]:
    old, new = ({loss.cause: loss for loss in run.losses} for run in (before, after))
    shifts = []
    for cause in old | new:
        was, is_ = (side.get(cause, Loss(cause, 0, 0, 0.0)) for side in (old, new))
        shifts.append(LossShift(cause, was, is_, round(is_.pod_seconds - was.pod_seconds, 3)))
    return tuple(sorted(shifts, key=lambda shift: (-abs(shift.change), shift.cause)))


MEASURES = (TOTAL, SLI, Stage.ROLLOUT, *POD_STAGES)


class Objective(NamedTuple):
    """A limit on a percentile, from `--slo`."""

    text: str  # as the user wrote it
    what: str  # one of MEASURES
    percentile: str  # one of PERCENTILES
    limit: float
    inclusive: bool


def judge(objective: Objective, spreads: Mapping[str, Spread], *, doubt: str = "") -> Judgement:
    """Judge an objective: met if the figure's upper bound keeps it, missed if the lower does not.

    `doubt` says why the figures may lack some starts, in which case nothing is met.
    """
    spread = spreads.get(objective.what)
    if spread is None:
        return Judgement(objective.text, Result.OPEN, None, "no pod counts towards it")
    figure: Figure = getattr(spread, objective.percentile)
    keeps = operator.le if objective.inclusive else operator.lt
    if not keeps(figure.seconds, objective.limit):
        return Judgement(objective.text, Result.MISSED, figure)
    if figure.at_most is None:
        doubt = "some pods have not finished starting"
    elif not keeps(figure.at_most, objective.limit):
        doubt = "the limit lies within what the evidence allows"
    return Judgement(objective.text, Result.OPEN if doubt else Result.MET, figure, doubt)
