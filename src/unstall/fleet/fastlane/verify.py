"""Compares each case with what Fleet later makes of it."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from unstall.fleet.fastlane.desired import Cases, DesiredDeployment, LeftToFleetError
from unstall.fleet.fastlane.match_index import MatchIndex, Pair
from unstall.fleet.upstream import render
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.unsupported import Reason
from unstall.model.fleet import Bundle
from unstall.model.remedies import LANE_ANNOTATION

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# Fleet's first pass may have met our object before its cache had it, and so compared nothing.
_LINGER = 300.0


class Stage(Enum):
    PREDICTED = auto()  # there is no BundleDeployment yet
    PRECEDED = auto()  # one was there already, perhaps from an earlier match
    WRITTEN = auto()  # ours awaits Fleet
    ADOPTED = auto()
    # Fleet deleted ours. Either its cache was stale and it will write it again, or we were wrong.
    REMOVED = auto()
    OVER = auto()


class Outcome(StrEnum):
    AGREED = "agreed"  # Fleet wrote the same, or adopted ours as it was
    MISMATCH = "mismatch"
    REMOVED = "removed"  # another outcome follows
    OVERTAKEN = "overtaken"  # the Bundle or the Cluster changed before Fleet got there
    UNCONFIRMED = "unconfirmed"  # Fleet did not get there in time


class Result(NamedTuple):
    outcome: Outcome
    detail: str = ""


@dataclass(kw_only=True)
class Followup:
    """It keeps hashes, and neither contents nor values."""

    pair: Pair
    home: str
    bundle_uid: str
    fingerprint: dict[str, str]
    counted: int  # the deployments that the Bundle's status counted before
    since: float
    until: float
    due: float
    stage: Stage = Stage.PREDICTED
    uid: str = ""  # of the BundleDeployment that the stage is about
    excused: frozenset[str] = frozenset()  # fields that have changed since, as with each commit


def begun(case: DesiredDeployment, now: float, seconds: float) -> Followup:
    return Followup(
        pair=case.pair,
        home=case.home,
        bundle_uid=case.bundle.metadata.uid,
        fingerprint=case.fingerprint,
        counted=counted(case.bundle),
        since=now,
        until=now + seconds,
        due=now + _FIRST_PAUSE,
    )


def counted(bundle: Bundle) -> int:
    return bundle.status.summary.desired_ready if bundle.status.summary else 0


class Verifier:
    def __init__(self, cases: Cases, roster: MatchIndex, release: FleetRelease) -> None:
        self._cases, self._roster, self._release = cases, roster, release

    def look(self, followup: Followup, now: float) -> Result | None:
        """Moves it on, and returns any news."""
        followup.due = now + min(max((now - followup.since) / 2, _FIRST_PAUSE), _LONGEST_PAUSE)
        result = self._judge(followup)
        if result is None and now >= followup.until:
            result = _on_expiry(followup.stage)
        if result is None:
            return None
        was = followup.stage
        followup.stage = _NEXT.get((was, result.outcome), Stage.OVER)
        if followup.stage is Stage.ADOPTED:
            followup.until = min(followup.until, now + _LINGER)
        return result if was is not Stage.ADOPTED or result.outcome is Outcome.MISMATCH else None

    def _judge(self, followup: Followup) -> Result | None:
        bundle = self._roster.bundle(followup.pair)
        matching = list(self._roster.pairs_of(bundle, self._release)) if bundle else []
        if bundle is None or followup.pair not in matching:
            return Result(Outcome.OVERTAKEN)
        # Adopting changes nothing in the BundleDeployment, but the Bundle's status then counts it.
        # Fleet writes that last, so it is read first.
        has_passed = followup.counted < counted(bundle) >= len(matching)
        found = self._cases.deployment(followup.home, followup.pair.bundle)
        metadata = found["metadata"] if found else {}
        uid = "" if metadata.get("deletionTimestamp") else metadata.get("uid", "")
        is_ours = uid and LANE_ANNOTATION in metadata.get("annotations", {})
        if is_ours and followup.stage in (Stage.PREDICTED, Stage.PRECEDED):
            # Its answer was lost, or came earlier.
            followup.stage, followup.uid = Stage.WRITTEN, uid
        if followup.stage in (Stage.WRITTEN, Stage.ADOPTED) and uid != followup.uid:
            return self._change_since(followup, Result(Outcome.REMOVED))
        if not (found and uid):
            return None
        theirs = render.fingerprint(found, self._release)
        if differing := set(render.differences(followup.fingerprint, theirs)) - followup.excused:
            is_untouched = (
                followup.stage is Stage.PRECEDED and uid == followup.uid and not has_passed
            )
            return None if is_untouched else self._on_difference(followup, differing)
        waits = followup.stage is Stage.ADOPTED or (
            followup.stage is Stage.WRITTEN and not has_passed
        )
        return None if waits else Result(Outcome.AGREED)

    def _on_difference(self, followup: Followup, differing: set[str]) -> Result | None:
        result = self._change_since(followup, Result(Outcome.MISMATCH))
        if result is None or result.outcome is Outcome.OVERTAKEN:
            return result
        fields = ", ".join(sorted(differing - followup.excused))
        return Result(Outcome.MISMATCH, f"Fleet's differs in {fields}") if fields else None

    def _change_since(self, followup: Followup, otherwise: Result) -> Result | None:
        """Draws the case again, and excuses what has changed. None while that cannot be told."""
        try:
            case = self._cases.drawn(followup.pair, self._release)
        except LeftToFleetError as error:
            return None if error.reason is Reason.UNSETTLED else Result(Outcome.OVERTAKEN)
        followup.excused |= set(render.differences(followup.fingerprint, case.fingerprint))
        # Under a new ID, Fleet replaces all the options that we wrote.
        if case.bundle.metadata.uid != followup.bundle_uid or "deploymentID" in followup.excused:
            return Result(Outcome.OVERTAKEN)
        return otherwise


_NEXT = {
    (Stage.WRITTEN, Outcome.AGREED): Stage.ADOPTED,
    (Stage.WRITTEN, Outcome.REMOVED): Stage.REMOVED,
}


def _on_expiry(stage: Stage) -> Result:
    if stage is Stage.REMOVED:
        return Result(Outcome.MISMATCH, "Fleet removed it, and has not written it again")
    return Result(Outcome.UNCONFIRMED)
