"""Decides what the fast lane writes, what it leaves to Fleet, and when it stops."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf

from unstall.fleet.fastlane import verify, writer
from unstall.fleet.fastlane.circuit_breaker import CircuitBreaker
from unstall.fleet.fastlane.desired import DeploymentReader, DesiredDeployment, LeftToFleetError
from unstall.fleet.fastlane.installation import FleetInstallation
from unstall.fleet.fastlane.match_index import FleetObject, MatchIndex, Pair
from unstall.fleet.fastlane.metrics import FastLaneMetrics
from unstall.fleet.fastlane.settings import LONGEST_SETTLE, FastLaneSettings
from unstall.fleet.fastlane.verify import (
    Verification,
    Verifier,
    VerifyOutcome,
    VerifyResult,
    VerifyStage,
)
from unstall.fleet.upstream.render import API_VERSION
from unstall.fleet.upstream.unsupported import PARTITIONED_FROM, SkipReason
from unstall.kube.typed_client import TypedClient
from unstall.manager.event_recorder import EventRecorder, InvolvedObject
from unstall.model.errors import ClusterError
from unstall.model.fleet import Bundle

MOST_VERIFYING = 500  # what cannot be compared later is not written
_STALE_AFTER = 60.0  # seconds. After so long, Fleet may have written it and had it removed again
_RECHECK, _RECHECK_IF_NOTHING_TRIED = 60.0, 2.0
_log = logging.getLogger(__name__)


class FastLaneReconciler:
    """Works through new matches, verifications and the self-check, on one thread.

    It serves one release, so an upgrade of Fleet begins with a new self-check.
    """

    def __init__(
        self,
        objects: TypedClient,
        index: MatchIndex,
        installation: FleetInstallation,
        settings: FastLaneSettings,
        *,
        bundles: Callable[[], Iterable[Bundle]],
        breaker: CircuitBreaker | None,
        events: EventRecorder,
        metrics: FastLaneMetrics,
        clock: Callable[[], float],
    ) -> None:
        """Without a `breaker`, it only shadows."""
        self.installation, self.release = installation, installation.release
        self._settle = settings.settle
        self._objects, self._index, self._settings, self._clock = objects, index, settings, clock
        self._bundles, self._breaker = bundles, breaker
        self._events, self._metrics = events, metrics
        self._reader = DeploymentReader(objects)
        self._verifier = Verifier(self._reader, index, self.release)
        self._queue: dict[Pair, float] = {}  # with the time when each is due, the earliest first
        self._matched_last = False
        self._verifying: dict[Pair, Verification] = {}
        self._check_due = -inf  # infinite once the self-check has passed
        self._check_problem = "the self-check has yet to run"
        self._outcomes: Counter[VerifyOutcome] = Counter()

    def why_not_writing(self) -> str:
        """Return why a match would only be shadowed now, or ""."""
        if self._breaker is None:
            hold = self.installation.hold
            return hold.why if hold else "it only shadows"
        if self._breaker.is_set:
            return f"halted after a mismatch; to go on: {self._breaker.reset_command}"
        if any(each.stage is VerifyStage.REMOVED for each in list(self._verifying.values())):
            return "Fleet removed a BundleDeployment of ours, and has yet to write it again"
        return self._check_problem

    def enqueue(self, pairs: Sequence[Pair], seen_at: float) -> None:
        """Queue new matches, each due once Fleet's cache has had time to see the change."""
        for pair in pairs:
            self._queue.pop(pair, None)
            self._queue[pair] = seen_at + self._settle

    def verify_soon(self, changed: FleetObject) -> None:
        """Make the object's verifications due: Fleet may have acted, or a match have ended."""
        for pair, verification in self._verifying.items():
            name = pair.bundle if isinstance(changed, Bundle) else pair.cluster
            if (pair.namespace, name) == (changed.namespace, changed.name):
                verification.due = -inf

    def step(self) -> float:
        """Do the most urgent task that is due, and return the seconds until the next."""
        now = self._clock()
        if self._breaker and self._breaker.is_set:
            self._breaker.save()
            self._check_due, self._check_problem = -inf, "the self-check has yet to run"
        check_due = inf if self._breaker and self._breaker.is_set else self._check_due
        pair, match_due = next(iter(self._queue.items()), (None, inf))
        verification = min(self._verifying.values(), key=lambda each: each.due, default=None)
        verify_due = verification.due if verification else inf
        # Verifications and matches alternate, since a verification may forbid the next write.
        if verification and verify_due <= now and (self._matched_last or now < match_due):
            self._matched_last = False
            self._compare(verification, now)
        elif pair and match_due <= now:
            self._matched_last = True
            self._handle_match(pair, is_stale=now - self._queue.pop(pair) > _STALE_AFTER)
        elif check_due <= now:
            self._self_check(now)
        else:
            return min(match_due, verify_due, check_due) - now
        self._metrics.following.set(len(self._verifying))
        return 0

    def _handle_match(self, pair: Pair, *, is_stale: bool) -> None:
        """Write, shadow or skip a match. It is never retried: Fleet will get there anyway."""
        try:
            if is_stale or len(self._verifying) >= MOST_VERIFYING:
                raise LeftToFleetError(SkipReason.BUSY, "too many matches at once")
            earlier = self._verifying.get(pair)
            if earlier and earlier.stage in (VerifyStage.WRITTEN, VerifyStage.REMOVED):
                raise LeftToFleetError(
                    SkipReason.UNSETTLED, "Fleet has yet to answer an earlier write"
                )
            desired = self._reader.read_desired(pair, self.release)
            self._rule_out_partitions(desired.bundle)
            action, details = self._write_or_shadow(desired)
        except LeftToFleetError as error:
            self._metrics.left.labels(error.reason).inc()
            action, details = "left", {"reason": error.reason, "why": str(error)}
        except ClusterError as error:
            action, details = "failed", {"why": str(error)}
        self._metrics.matches.labels(action).inc()
        level = logging.WARNING if action == "failed" else logging.INFO
        _log.log(level, "a new match", extra={**pair._asdict(), "action": action, **details})

    def _write_or_shadow(self, desired: DesiredDeployment) -> tuple[str, dict[str, str]]:
        """Start verifying, write if allowed, and return the action and details for the log."""
        verification = verify.begin(desired, self._clock(), self._settings.follow_for)
        found = self._reader.read_actual(desired.namespace, desired.pair.bundle)
        # Before the write, since one that fails may still have been made.
        self._verifying[desired.pair] = verification
        if found:
            verification.stage, verification.uid = VerifyStage.PRECEDED, found["metadata"]["uid"]
            return "already-there", {}
        if why_not := self.why_not_writing():
            return "shadowed", {"why": why_not}
        if not (uid := writer.write(self._objects, desired)):
            return "already-there", {}
        verification.stage, verification.uid = VerifyStage.WRITTEN, uid
        try:
            writer.set_secret_owner(self._objects, desired, uid)
        except ClusterError as error:
            return "written", {"why": f"its Secret has no owner: {error}"}
        return "written", {}

    def _rule_out_partitions(self, bundle: Bundle) -> None:
        here = sum(1 for _ in self._index.pairs_of(bundle, self.release))
        # Fleet's own count takes in mapped namespaces, and ours takes in what it has yet to see.
        if max(here, verify.deployment_count(bundle) + 1) >= PARTITIONED_FROM:
            raise LeftToFleetError(
                SkipReason.ROLLOUT, "Fleet rolls out to so many clusters in parts"
            )

    def _compare(self, verification: Verification, now: float) -> None:
        result = self._verifier.poll(verification, now)
        if verification.stage is VerifyStage.OVER:
            del self._verifying[verification.pair]
        if result:
            self._report(verification, result, now)

    def _report(self, verification: Verification, result: VerifyResult, now: float) -> None:
        """Count and log an outcome. A removal lengthens the wait, and a mismatch halts writing."""
        outcome, pair = result.outcome, verification.pair
        self._outcomes[outcome] += 1
        self._metrics.comparisons.labels(outcome).inc()
        agreed = self._outcomes[VerifyOutcome.AGREED]
        differed = self._outcomes[VerifyOutcome.MISMATCH]
        details = {
            "outcome": outcome,
            "seconds": round(now - verification.since, 1),
            "agreement": f"{agreed} of {agreed + differed}",
            **({"why": result.detail} if result.detail else {}),
        }
        level = (
            logging.WARNING
            if outcome in (VerifyOutcome.MISMATCH, VerifyOutcome.REMOVED)
            else logging.INFO
        )
        _log.log(level, "compared with Fleet", extra={**pair._asdict(), **details})
        if outcome is VerifyOutcome.AGREED and self._check_due < inf:
            self._check_due = -inf  # there is now something to check against
        if outcome is VerifyOutcome.REMOVED:  # Fleet needed longer to see the change
            self._settle = min(max(2 * self._settle, FastLaneSettings.settle), LONGEST_SETTLE)
            _log.info("waiting longer before each write", extra={"seconds": self._settle})
        if outcome is VerifyOutcome.MISMATCH and self._breaker:
            what = f"BundleDeployment {verification.namespace}/{pair.bundle}: {result.detail}."
            self._breaker.set(what)
            message = (
                f"{what} The fast lane has stopped writing. To go on: {self._breaker.reset_command}"
            )
            self._events.warn_about(
                _subject(pair, verification.bundle_uid), "FastLaneHalted", message
            )

    def _self_check(self, now: float) -> None:
        result = verify.self_check(self._bundles(), self._index, self._reader, self.release)
        before, desired = self._check_problem, result.differing
        self._check_due = now + (_RECHECK if result.tried else _RECHECK_IF_NOTHING_TRIED)
        if result.passed:
            self._check_due, self._check_problem = inf, ""
            _log.info(
                "the self-check passed", extra={"agreed": result.agreed, "fleet": self.release}
            )
            return
        self._check_problem = "the self-check has no BundleDeployment of Fleet's to compare with"
        if desired:
            self._check_problem = (
                f"the self-check fails: BundleDeployment {desired.namespace}/{desired.pair.bundle} "
                f"differs in {', '.join(result.fields)} from what Fleet {self.release} "
                "would write now"
            )
        if self._check_problem != before:
            _log.warning("the self-check has not passed", extra={"why": self._check_problem})
            if desired and self._breaker:
                subject = _subject(desired.pair, desired.bundle.metadata.uid)
                self._events.warn_about(subject, "FastLaneCheckFailed", self._check_problem)


def _subject(pair: Pair, uid: str) -> InvolvedObject:
    return InvolvedObject(API_VERSION, "Bundle", pair.bundle, pair.namespace, uid)
