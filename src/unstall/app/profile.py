"""Builds the answer of `profile`: where the time of a snapshot's pod starts went."""

from collections.abc import Sequence
from statistics import median_high
from typing import TYPE_CHECKING

from msgspec.structs import replace

from unstall.analysis.cluster import SLOW
from unstall.app.explain import concerns_fleet, explain
from unstall.model.errors import UsageError
from unstall.model.finding import Report
from unstall.model.profile import SLI, TOTAL, PodStart, Profile
from unstall.model.snapshot import Snapshot, Unread
from unstall.model.target import Target
from unstall.model.timeline import Stage
from unstall.profiles import rankings
from unstall.profiles.run import Objective, ProfileRun, compare, judge
from unstall.profiles.starts import starts_of

if TYPE_CHECKING:
    from unstall.fleet.profile import RolloutProfile

_NO_OBJECTIVE = "the present state is known, and no objective judges the past"


def profile(
    snapshot: Snapshot,
    target: Target | None = None,
    *,
    slow: float = SLOW,
    by: str = "",
    slos: Sequence[Objective] = (),
    baseline: ProfileRun | None = None,
    kubectl_flags: str = "",
) -> tuple[Profile, Report]:
    """Return the profile of the target's starts, and the report of `why` on the present.

    The report is needed because a pod that was never created has no start to count.
    """
    target = target or Target()
    starts, fleet = _time_starts(snapshot, target, slow)
    report = _explain_present(snapshot, target, starts, slow, kubectl_flags)
    unread = _with_history_gaps(report.unread, snapshot, gated=bool(slos))
    report = replace(report, unread=unread)
    run = ProfileRun.of(starts, unread, fleet.stage if fleet else None)
    doubt = _why_incomplete(report)
    counted = [start for start in starts if start.outcome.counts]
    figures = Profile(
        now=snapshot.now,
        pods=run.pods,
        precision=_usual_precision(counted),
        total=run.spreads.get(TOTAL),
        stages={stage: each for stage in Stage if (each := run.spreads.get(stage)) and each.pods},
        sli=run.spreads.get(SLI),
        causes=tuple(run.losses),
        slowest=tuple(rankings.slowest(counted)),
        outliers=tuple(rankings.outliers(counted)),
        by=by,
        groups=tuple(rankings.groups(counted, by)) if by else (),
        slos=tuple(judge(objective, run.spreads, doubt=doubt) for objective in slos),
        findings=tuple(finding for finding in report.findings if finding.active),
        comparison=compare(baseline, run) if baseline else None,
        unread=run.unread,
        rollout=fleet.hops if fleet else {},
        rollout_precision=fleet.precision if fleet else 1.0,
        starts=tuple(starts),
    )
    return figures, report


def build_baseline(snapshot: Snapshot, target: Target, *, slow: float = SLOW) -> ProfileRun:
    """Return the figures of an earlier run, to compare with. Raises UsageError if it has none."""
    starts, fleet = _time_starts(snapshot, target, slow)
    run = ProfileRun.of(
        starts,
        _with_history_gaps(snapshot.unread, snapshot, gated=True),
        fleet.stage if fleet else None,
    )
    if not run.spreads:
        raise UsageError("it holds no start of the target that can be timed")
    return run


def _with_history_gaps(
    of_present: Sequence[Unread], snapshot: Snapshot, *, gated: bool
) -> tuple[Unread, ...]:
    """Add the gaps in a recording's history to what is unread of the present.

    Such a gap hides nothing that is stuck, but may hide a start that missed an objective. So it
    counts as needed only if objectives are judged, which `gated` says.
    """
    unread = {(each.what, each.why): each for each in of_present}
    for gap in snapshot.history_gaps:
        if (known := unread.get((gap.what, gap.why))) and (known.needed or not gated):
            continue
        reason = gap.harmless_because or ("" if gated else _NO_OBJECTIVE)
        unread[gap.what, gap.why] = Unread(gap.what, gap.why, reason)
    return tuple(unread.values())


def _why_incomplete(report: Report) -> str:
    """Return why the figures may lack starts that an objective is about, or ""."""
    if any(each.active and each.stage is Stage.ADMISSION for each in report.findings):
        return "pods that could not be created are not in it"
    return "some of the evidence is missing" if report.inconclusive else ""


def _time_starts(
    snapshot: Snapshot, target: Target, slow: float
) -> tuple[list[PodStart], "RolloutProfile | None"]:
    """Return the target's pod starts, and the times of its Fleet rollouts if it has any."""
    if not concerns_fleet(snapshot, target):
        return starts_of(snapshot, target, slow=slow), None
    from unstall.fleet.profile import profile_rollouts

    fleet = profile_rollouts(snapshot, target, slow=slow)
    starts = starts_of(snapshot, Target(), slow=slow)
    return [s for s in starts if not target.is_fleet or s.workload in fleet.workloads], fleet


def _usual_precision(starts: Sequence[PodStart]) -> float:
    totals = (start.timeline.total for start in starts if not start.outcome.unfinished)
    return median_high([total.precision for total in totals if total] or [1.0])


def _explain_present(
    snapshot: Snapshot, target: Target, starts: Sequence[PodStart], slow: float, flags: str
) -> Report:
    """Run `why` on the snapshot. A recorded target that is gone by the end is no error."""
    recorded = bool(snapshot.history and starts)
    try:
        report = explain(snapshot, target, slow=slow, kubectl_flags=flags)
        if report.pods or report.findings or report.rollouts or not recorded:
            return report
    except UsageError:
        if not recorded:
            raise
    return explain(Snapshot(now=snapshot.now, live=True, unread=snapshot.unread))
