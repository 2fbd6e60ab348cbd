"""How long a container must run after an exit to show that it is not in a crash loop."""

from datetime import datetime

from unstall.model.meta import seconds_between
from unstall.model.pod import Terminated

# The kubelet resets its back-off after a run this long, so the container did start.
SETTLED = 10 * 60
# Longer runs make a loop only if they end in a crash, again and again.
LONGEST_RUN = 60 * 60
LONGEST_BACK_OFF = 5 * 60
SLACK = 30
# Times are cut to whole seconds, and the kubelet takes a few more to report an exit.
_REPORTING = 5
# A node that shuts down or reboots ends containers with these too.
_STOPPED = (0, 137, 143, 255)


def run_time(last: Terminated) -> float:
    """Return the seconds that a terminated container ran, or 0 if that is unknown."""
    # A process that never ran is said to have started in 1970.
    has_run = last.started_at is not None and last.started_at.year > 1970
    return seconds_between(last.started_at, last.finished_at) if has_run else 0


def has_yet_to_outlive(last: Terminated, ends: int, running: float, *, ready: bool) -> bool:
    """Return whether a run of so many seconds may still end as the `ends` runs before it did."""
    ran = run_time(last)
    crashed = last.reason == "OOMKilled" or last.exit_code not in _STOPPED
    if ran >= SETTLED and not (crashed and ends >= 3 and ran < LONGEST_RUN):
        return False
    if ready and ends == 1:
        return last.exit_code != 0 and running <= ran + _REPORTING
    return running <= 2 * ran + SLACK


def is_long_past(last: Terminated, now: datetime) -> bool:
    """Return whether a container that is ready again is past this exit, as all are after a reboot.

    It counts from the exit, so it allows for the longest back-off before the present run.
    """
    ran = seconds_between(last.started_at, last.finished_at or now)
    since = seconds_between(last.finished_at, now)
    longest = 2 * ran + LONGEST_BACK_OFF + 2 * SLACK
    return last.reason == "Unknown" or ran > LONGEST_RUN or since > longest
