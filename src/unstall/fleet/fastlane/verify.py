"""Compares what the fast lane renders with what Fleet writes.

`self_check` does so before the first write, against BundleDeployments that already exist. A
`Verifier` does so for each new match, once Fleet has reached it.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from itertools import islice
from typing import NamedTuple

from unstall.fleet.fastlane.desired import DeploymentReader, DesiredDeployment, LeftToFleetError
from unstall.fleet.fastlane.match_index import MatchIndex, Pair
from unstall.fleet.upstream import render, unsupported
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.unsupported import SkipReason
from unstall.model.fleet import Bundle
from unstall.model.remedies import LANE_ANNOTATION

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# Fleet's first pass may have met our object before its cache had it, and so compared nothing.
_LINGER = 300.0
_SELF_CHECK_ENOUGH, _SELF_CHECK_TRIES = 20, 100


class VerifyStage(Enum):
    """What has become of a match's BundleDeployment so far."""

    PREDICTED = auto()  # there is no BundleDeployment yet
    PRECEDED = auto()  # one was there already, perhaps from an earlier match
    WRITTEN = auto()  # ours awaits Fleet
    ADOPTED = auto()
    # Fleet deleted ours. Either its cache was stale and it will write it again, or we were wrong.
    REMOVED = auto()
    OVER = auto()


class VerifyOutcome(StrEnum):
    """What Fleet made of a match. The values are metric labels."""

    AGREED = "agreed"  # Fleet wrote the same, or adopted ours as it was
    MISMATCH = "mismatch"
    REMOVED = "removed"  # another outcome follows
    OVERTAKEN = "overtaken"  # the Bundle or the Cluster changed before Fleet got there
    UNCONFIRMED = "unconfirmed"  # Fleet did not get there in time


class VerifyResult(NamedTuple):
    """An outcome, with what went wrong if it is a mismatch."""

    outcome: VerifyOutcome
    detail: str = ""


@dataclass(kw_only=True)
class Verification:
    """The state of one match that awaits Fleet. It keeps hashes, not contents or values."""

    pair: Pair
    namespace: str  # of the BundleDeployment
    bundle_uid: str
    fingerprint: dict[str, str]
    count_before: int  # the deployments that the Bundle's status counted before
    since: float
    until: float
    due: float
    stage: VerifyStage = VerifyStage.PREDICTED
    uid: str = ""  # of the BundleDeployment that the stage is about
    ignored: frozenset[str] = frozenset()  # fields that have changed since, as with each commit


def begin(desired: DesiredDeployment, now: float, seconds: float) -> Verification:
    """Return a new verification that gives Fleet `seconds` to reach the match."""
    return Verification(
        pair=desired.pair,
        namespace=desired.namespace,
        bundle_uid=desired.bundle.metadata.uid,
        fingerprint=desired.fingerprint,
        count_before=deployment_count(desired.bundle),
        since=now,
        until=now + seconds,
        due=now + _FIRST_PAUSE,
    )


def deployment_count(bundle: Bundle) -> int:
    """Return how many BundleDeployments the Bundle's status counts."""
    return bundle.status.summary.desired_ready if bundle.status.summary else 0


class Verifier:
    """Polls BundleDeployments to see whether Fleet wrote or adopted what we rendered."""

    def __init__(self, reader: DeploymentReader, index: MatchIndex, release: FleetRelease) -> None:
        self._reader, self._index, self._release = reader, index, release

    def poll(self, state: Verification, now: float) -> VerifyResult | None:
        """Advance the verification, schedule its next poll, and return any outcome to report."""
        state.due = now + min(max((now - state.since) / 2, _FIRST_PAUSE), _LONGEST_PAUSE)
        result = self._compare(state)
        if result is None and now >= state.until:
            result = _on_expiry(state.stage)
        if result is None:
            return None
        was = state.stage
        state.stage = _NEXT.get((was, result.outcome), VerifyStage.OVER)
        if state.stage is VerifyStage.ADOPTED:
            state.until = min(state.until, now + _LINGER)
        return (
            result
            if was is not VerifyStage.ADOPTED or result.outcome is VerifyOutcome.MISMATCH
            else None
        )

    def _compare(self, state: Verification) -> VerifyResult | None:
        bundle = self._index.bundle(state.pair)
        matching = list(self._index.pairs_of(bundle, self._release)) if bundle else []
        if bundle is None or state.pair not in matching:
            return VerifyResult(VerifyOutcome.OVERTAKEN)
        # Adopting changes nothing in the BundleDeployment, but the Bundle's status then counts it.
        # Fleet writes that last, so it is read first.
        has_passed = state.count_before < deployment_count(bundle) >= len(matching)
        found = self._reader.read_actual(state.namespace, state.pair.bundle)
        metadata = found["metadata"] if found else {}
        uid = "" if metadata.get("deletionTimestamp") else metadata.get("uid", "")
        is_ours = uid and LANE_ANNOTATION in metadata.get("annotations", {})
        if is_ours and state.stage in (VerifyStage.PREDICTED, VerifyStage.PRECEDED):
            # Its answer was lost, or came earlier.
            state.stage, state.uid = VerifyStage.WRITTEN, uid
        if state.stage in (VerifyStage.WRITTEN, VerifyStage.ADOPTED) and uid != state.uid:
            return self._unless_changed(state, VerifyResult(VerifyOutcome.REMOVED))
        if not (found and uid):
            return None
        theirs = render.fingerprint(found, self._release)
        if differing := set(render.differences(state.fingerprint, theirs)) - state.ignored:
            is_untouched = (
                state.stage is VerifyStage.PRECEDED and uid == state.uid and not has_passed
            )
            return None if is_untouched else self._on_difference(state, differing)
        waits = state.stage is VerifyStage.ADOPTED or (
            state.stage is VerifyStage.WRITTEN and not has_passed
        )
        return None if waits else VerifyResult(VerifyOutcome.AGREED)

    def _on_difference(self, state: Verification, differing: set[str]) -> VerifyResult | None:
        result = self._unless_changed(state, VerifyResult(VerifyOutcome.MISMATCH))
        if result is None or result.outcome is VerifyOutcome.OVERTAKEN:
            return result
        fields = ", ".join(sorted(differing - state.ignored))
        return (
            VerifyResult(VerifyOutcome.MISMATCH, f"Fleet's differs in {fields}") if fields else None
        )

    def _unless_changed(self, state: Verification, otherwise: VerifyResult) -> VerifyResult | None:
        """Render again, and return `otherwise` unless the match was overtaken.

        Changed fields are ignored from now on. Returns None while the Bundle is unsettled.
        """
        try:
            desired = self._reader.read_desired(state.pair, self._release)
        except LeftToFleetError as error:
            return (
                None
                if error.reason is SkipReason.UNSETTLED
                else VerifyResult(VerifyOutcome.OVERTAKEN)
            )
        state.ignored |= set(render.differences(state.fingerprint, desired.fingerprint))
        # Under a new ID, Fleet replaces all the options that we wrote.
        if desired.bundle.metadata.uid != state.bundle_uid or "deploymentID" in state.ignored:
            return VerifyResult(VerifyOutcome.OVERTAKEN)
        return otherwise


_NEXT = {
    (VerifyStage.WRITTEN, VerifyOutcome.AGREED): VerifyStage.ADOPTED,
    (VerifyStage.WRITTEN, VerifyOutcome.REMOVED): VerifyStage.REMOVED,
}


def _on_expiry(stage: VerifyStage) -> VerifyResult:
    if stage is VerifyStage.REMOVED:
        return VerifyResult(
            VerifyOutcome.MISMATCH, "Fleet removed it, and has not written it again"
        )
    return VerifyResult(VerifyOutcome.UNCONFIRMED)


class SelfCheckResult(NamedTuple):
    """How many pairs the self-check tried, how many agreed, and the first that differed."""

    tried: int
    agreed: int
    differing: DesiredDeployment | None = None
    fields: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether at least one pair agreed, and none differed."""
        return self.agreed > 0 and self.differing is None


def self_check(
    bundles: Iterable[Bundle], index: MatchIndex, reader: DeploymentReader, release: FleetRelease
) -> SelfCheckResult:
    """Render a sample of the BundleDeployments that Fleet has written, and compare them.

    The sample is spread over the names, and stays the same, so no retry passes by luck.
    """
    deployed = sorted(
        filter(deployment_count, bundles), key=lambda each: zlib.crc32(each.name.encode())
    )
    pairs = (
        pair for each in deployed for pair in islice(_supported_pairs(each, index, release), 1)
    )
    tried = agreed = 0
    for pair in islice(pairs, _SELF_CHECK_TRIES):
        tried += 1
        try:
            desired = reader.read_desired(pair, release)
        except LeftToFleetError:
            continue
        found = reader.read_actual(desired.namespace, pair.bundle)
        if found is None:
            continue
        theirs = render.fingerprint(found, release)
        if fields := render.differences(desired.fingerprint, theirs):
            return SelfCheckResult(tried, agreed, desired, tuple(fields))
        # One of our own may not have been adopted yet, and would prove nothing.
        agreed += LANE_ANNOTATION not in found["metadata"].get("annotations", {})
        if agreed == _SELF_CHECK_ENOUGH:
            break
    return SelfCheckResult(tried, agreed)


def _supported_pairs(bundle: Bundle, index: MatchIndex, release: FleetRelease) -> Iterator[Pair]:
    """Yield the pairs that the cache does not rule out.

    Each cluster has an agent's Bundle, and those would use up the tries.
    """
    for pair in index.pairs_of(bundle, release):
        if not any(unsupported.check_pair(bundle, index.cluster(pair))):
            yield pair
