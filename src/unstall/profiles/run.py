"""One run's figures, and what changed between two runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from unstall.model.profile import (
    PERCENTILES,
    Comparison,
    Difference,
    Figure,
    Loss,
    LossShift,
    Shift,
    Spread,
)
from unstall.model.snapshot import Unread
from unstall.model.start import Outcome, PodStart
from unstall.model.timeline import Stage
from unstall.profiles import rankings, spreads


class ProfileRun(NamedTuple):
    """It holds no pod, so a baseline costs no memory while the other run is read."""

    pods: dict[Outcome, int]
    spreads: Mapping[str, Spread]
    losses: Sequence[Loss]
    unread: tuple[Unread, ...]

    @classmethod
    def of(
        cls, starts: Sequence[PodStart], unread: Sequence[Unread], rollout: Spread | None = None
    ) -> Self:
        counts = Counter(start.outcome for start in starts)
        counted = [start for start in starts if start.outcome.counts]
        pods = {outcome: counts[outcome] for outcome in Outcome if outcome in counts}
        times = ({Stage.ROLLOUT.value: rollout} if rollout else {}) | spreads.of_all(counted)
        return cls(pods, times, rankings.losses(counted), tuple(unread))


def compare(before: ProfileRun, after: ProfileRun) -> Comparison:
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
