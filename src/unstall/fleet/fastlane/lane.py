"""The lane's decisions: what to write, what to leave, and when to stop. One thread makes them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf

from unstall.fleet.fastlane import selfcheck, verify, writer
from unstall.fleet.fastlane.circuit_breaker import CircuitBreaker
from unstall.fleet.fastlane.desired import Cases, DesiredDeployment, LeftToFleetError
from unstall.fleet.fastlane.installation import Installation
from unstall.fleet.fastlane.match_index import MatchIndex, Pair, Watched
from unstall.fleet.fastlane.metrics import FastLaneMetrics
from unstall.fleet.fastlane.settings import LONGEST_SETTLE, FastLaneSettings
from unstall.fleet.fastlane.verify import Followup, Outcome, Result, Stage, Verifier
from unstall.fleet.upstream.render import API_VERSION
from unstall.fleet.upstream.unsupported import PARTITIONED_FROM, Reason
from unstall.kube.typed_client import TypedClient
from unstall.manager.event_recorder import EventRecorder, InvolvedObject
from unstall.model.errors import ClusterError
from unstall.model.fleet import Bundle

MOST_FOLLOWED = 500  # what cannot be compared later is not written
_STALE_AFTER = 60.0  # seconds. After so long, Fleet may have written it and had it removed again
_RECHECK, _RECHECK_IF_NOTHING_TRIED = 60.0, 2.0
_log = logging.getLogger(__name__)


class Lane:
    """It serves one release, so an upgrade of Fleet begins with a new self-check."""

    def __init__(
        self,
        objects: TypedClient,
        roster: MatchIndex,
        installation: Installation,
        settings: FastLaneSettings,
        *,
        bundles: Callable[[], Iterable[Bundle]],
        halt: CircuitBreaker | None,
        events: EventRecorder,
        metrics: FastLaneMetrics,
        clock: Callable[[], float],
    ) -> None:
        """Without a `halt`, it only shadows."""
        self.installation, self.release = installation, installation.release
        self._settle = settings.settle
        self._objects, self._roster, self._settings, self._clock = objects, roster, settings, clock
        self._bundles, self._halt, self._events, self._metrics = bundles, halt, events, metrics
        self._cases = Cases(objects)
        self._examiner = Verifier(self._cases, roster, self.release)
        self._queue: dict[Pair, float] = {}  # with the time when each is due, the earliest first
        self._served_last = False
        self._followed: dict[Pair, Followup] = {}
        self._check_due = -inf  # infinite once the self-check has passed
        self._check_problem = "the self-check has yet to run"
        self._tally: Counter[Outcome] = Counter()

    def why_not_writing(self) -> str:
        if self._halt is None:
            hold = self.installation.hold
            return hold.why if hold else "it only shadows"
        if self._halt.is_set:
            return f"halted after a mismatch; to go on: {self._halt.way_out}"
        if any(each.stage is Stage.REMOVED for each in list(self._followed.values())):
            return "Fleet removed a BundleDeployment of ours, and has yet to write it again"
        return self._check_problem

    def offer(self, pairs: Sequence[Pair], seen_at: float) -> None:
        for pair in pairs:
            self._queue.pop(pair, None)
            self._queue[pair] = seen_at + self._settle

    def hurry(self, changed: Watched) -> None:
        """Fleet may just have reconciled a Bundle, or a match may have ended."""
        for pair, followup in self._followed.items():
            name = pair.bundle if isinstance(changed, Bundle) else pair.cluster
            if (pair.namespace, name) == (changed.namespace, changed.name):
                followup.due = -inf

    def step(self) -> float:
        """Does the most urgent thing that is due, and returns the seconds until the next."""
        now = self._clock()
        if self._halt and self._halt.is_set:
            self._halt.save()
            self._check_due, self._check_problem = -inf, "the self-check has yet to run"
        check_due = inf if self._halt and self._halt.is_set else self._check_due
        pair, match_due = next(iter(self._queue.items()), (None, inf))
        followup = min(self._followed.values(), key=lambda each: each.due, default=None)
        followup_due = followup.due if followup else inf
        # They take turns, since a comparison may forbid the next write.
        if followup and followup_due <= now and (self._served_last or now < match_due):
            self._served_last = False
            self._compare(followup, now)
        elif pair and match_due <= now:
            self._served_last = True
            self._serve(pair, is_stale=now - self._queue.pop(pair) > _STALE_AFTER)
        elif check_due <= now:
            self._check(now)
        else:
            return min(match_due, followup_due, check_due) - now
        self._metrics.following.set(len(self._followed))
        return 0

    def _serve(self, pair: Pair, *, is_stale: bool) -> None:
        """Once only, whatever happens: Fleet will get there anyway."""
        try:
            if is_stale or len(self._followed) >= MOST_FOLLOWED:
                raise LeftToFleetError(Reason.BUSY, "too many matches at once")
            earlier = self._followed.get(pair)
            if earlier and earlier.stage in (Stage.WRITTEN, Stage.REMOVED):
                raise LeftToFleetError(Reason.UNSETTLED, "Fleet has yet to answer an earlier write")
            case = self._cases.drawn(pair, self.release)
            self._rule_out_partitions(case.bundle)
            action, details = self._act(case)
        except LeftToFleetError as error:
            self._metrics.left.labels(error.reason).inc()
            action, details = "left", {"reason": error.reason, "why": str(error)}
        except ClusterError as error:
            action, details = "failed", {"why": str(error)}
        self._metrics.matches.labels(action).inc()
        level = logging.WARNING if action == "failed" else logging.INFO
        _log.log(level, "a new match", extra={**pair._asdict(), "action": action, **details})

    def _act(self, case: DesiredDeployment) -> tuple[str, dict[str, str]]:
        followup = verify.begun(case, self._clock(), self._settings.follow_for)
        found = self._cases.deployment(case.home, case.pair.bundle)
        self._followed[case.pair] = followup  # first, since a write that fails may have been made
        if found:
            followup.stage, followup.uid = Stage.PRECEDED, found["metadata"]["uid"]
            return "already-there", {}
        if why_not := self.why_not_writing():
            return "shadowed", {"why": why_not}
        if not (uid := writer.write(self._objects, case)):
            return "already-there", {}
        followup.stage, followup.uid = Stage.WRITTEN, uid
        try:
            writer.hand_over_secret(self._objects, case, uid)
        except ClusterError as error:
            return "written", {"why": f"its Secret has no owner: {error}"}
        return "written", {}

    def _rule_out_partitions(self, bundle: Bundle) -> None:
        here = sum(1 for _ in self._roster.pairs_of(bundle, self.release))
        # Fleet's own count takes in mapped namespaces, and ours takes in what it has yet to see.
        if max(here, verify.counted(bundle) + 1) >= PARTITIONED_FROM:
            raise LeftToFleetError(Reason.ROLLOUT, "Fleet rolls out to so many clusters in parts")

    def _compare(self, followup: Followup, now: float) -> None:
        result = self._examiner.look(followup, now)
        if followup.stage is Stage.OVER:
            del self._followed[followup.pair]
        if result:
            self._report(followup, result, now)

    def _report(self, followup: Followup, result: Result, now: float) -> None:
        outcome, pair = result.outcome, followup.pair
        self._tally[outcome] += 1
        self._metrics.comparisons.labels(outcome).inc()
        agreed, differed = self._tally[Outcome.AGREED], self._tally[Outcome.MISMATCH]
        details = {
            "outcome": outcome,
            "seconds": round(now - followup.since, 1),
            "agreement": f"{agreed} of {agreed + differed}",
            **({"why": result.detail} if result.detail else {}),
        }
        level = logging.WARNING if outcome in (Outcome.MISMATCH, Outcome.REMOVED) else logging.INFO
        _log.log(level, "compared with Fleet", extra={**pair._asdict(), **details})
        if outcome is Outcome.AGREED and self._check_due < inf:
            self._check_due = -inf  # there is now something to check against
        if outcome is Outcome.REMOVED:  # Fleet needed longer to see the change than we gave it
            self._settle = min(max(2 * self._settle, FastLaneSettings.settle), LONGEST_SETTLE)
            _log.info("waiting longer before each write", extra={"seconds": self._settle})
        if outcome is Outcome.MISMATCH and self._halt:
            what = f"BundleDeployment {followup.home}/{pair.bundle}: {result.detail}."
            self._halt.set(what)
            message = f"{what} The fast lane has stopped writing. To go on: {self._halt.way_out}"
            self._events.warn_about(_subject(pair, followup.bundle_uid), "FastLaneHalted", message)

    def _check(self, now: float) -> None:
        verdict = selfcheck.run(self._bundles(), self._roster, self._cases, self.release)
        before, case = self._check_problem, verdict.differing
        self._check_due = now + (_RECHECK if verdict.tried else _RECHECK_IF_NOTHING_TRIED)
        if verdict.passed:
            self._check_due, self._check_problem = inf, ""
            _log.info(
                "the self-check passed", extra={"agreed": verdict.agreed, "fleet": self.release}
            )
            return
        self._check_problem = "the self-check has no BundleDeployment of Fleet's to compare with"
        if case:
            self._check_problem = (
                f"the self-check fails: BundleDeployment {case.home}/{case.pair.bundle} differs in "
                f"{', '.join(verdict.fields)} from what Fleet {self.release} would write now"
            )
        if self._check_problem != before:
            _log.warning("the self-check has not passed", extra={"why": self._check_problem})
            if case and self._halt:
                subject = _subject(case.pair, case.bundle.metadata.uid)
                self._events.warn_about(subject, "FastLaneCheckFailed", self._check_problem)


def _subject(pair: Pair, uid: str) -> InvolvedObject:
    return InvolvedObject(API_VERSION, "Bundle", pair.bundle, pair.namespace, uid)
