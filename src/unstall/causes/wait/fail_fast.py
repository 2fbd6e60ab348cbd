"""What no amount of waiting will mend. A wrong yes fails a good rollout, so the list is short."""

from datetime import datetime

from unstall.model.finding import Confidence, Finding
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot

# The fault is in the pod's spec or its image, and a retry changes neither.
_IN_THE_SPEC = frozenset(
    {
        "admission/invalid-spec",
        "admission/resource-rules",
        "admission/security-policy",
        "admission/namespace-terminating",
        "sandbox/memory-limit-too-low",
        "image/not-found",
        "image/invalid-reference",
        "image/wrong-platform",
        "container/bad-command",
        "container/run-as-non-root",
    }
)
# After this many restarts. A plain crash is not among them, as an application may crash until
# its database is up.
_IF_REPEATED = {"container/oom-killed": 2, "container/exits-cleanly": 3}


def is_unrecoverable(finding: Finding, snapshot: Snapshot, *, since: datetime) -> bool:
    """`since` is when the wait began."""
    if not finding.active or finding.confidence is Confidence.POSSIBLE:
        return False
    subject = finding.objects[0]
    pod = snapshot.get(Pod, subject)
    if pod is None:
        # An earlier refusal may have been lifted, and a controller retries only slowly.
        refusals = (e.last for e in snapshot.events.get(subject, ()) if e.reason == "FailedCreate")
        return finding.cause in _IN_THE_SPEC and any(time and time >= since for time in refusals)
    if finding.cause in _IN_THE_SPEC:
        return True
    down = [status.restart_count for status in pod.statuses if not status.state.running]
    return finding.cause in _IF_REPEATED and max(down, default=0) >= _IF_REPEATED[finding.cause]
