"""Decides whether a container that runs now is only between two crashes."""

from unstall.causes.pod_context import PodContext
from unstall.model.pod import ContainerStatus, PodRow
from unstall.systems.crash_loops import (
    LONGEST_BACK_OFF,
    LONGEST_RUN,
    SETTLED,
    SLACK,
    has_yet_to_outlive,
    run_time,
)
from unstall.systems.event_classes import EventClass

_SEVERAL, _MANY = 5, 10


def is_looping(context: PodContext, status: ContainerStatus) -> bool:
    """Return whether a running container has restarted, and has yet to outlive its last run by far.

    One restart is no loop, so a ready container then only has to outlive the run that failed.
    """
    last, state = status.last_exit, status.state.running
    if last is None or state is None or last.reason == "Unknown" or not status.restart_count:
        return False
    running = context.view.since(state.started_at) or 0
    # A worker may be meant to exit now and then, but whoever pastes one asks about its restarts.
    is_asked_about = not context.is_full_object and status.restart_count >= _MANY
    if is_asked_about and SETTLED <= run_time(last) < LONGEST_RUN:
        return running <= 2 * run_time(last)
    return has_yet_to_outlive(last, status.restart_count, running, ready=bool(status.ready))


def is_looping_row(context: PodContext, row: PodRow) -> bool:
    """Return whether a row of `kubectl get pods` shows a crash loop.

    A row gives only the mean length of a run.
    """
    since, age = row.since_restart, context.view.since(context.pod.metadata.creation_timestamp)
    ending = context.pod_events.last(EventClass.CRASH_BACK_OFF, EventClass.PROBE_KILL)
    ended = context.view.since(ending.event.last) if ending else None
    if row.restarts >= 2 and ended is not None and ended <= 2 * SLACK:
        return True
    if since is None:
        fastest = SETTLED if row.restarts >= _MANY else LONGEST_BACK_OFF - SLACK
        return row.restarts >= _SEVERAL and age is not None and age / row.restarts < fastest
    lately = LONGEST_BACK_OFF if row.restarts >= _MANY else SLACK
    if row.restarts >= _SEVERAL and since <= lately + SLACK:
        return True
    if row.restarts < 2 or age is None:
        return False
    mean = (age - since) / row.restarts
    # The time since the last restart began with the back-off, which doubles from ten seconds.
    back_off = min(5 * 2 ** min(row.restarts, _MANY), LONGEST_BACK_OFF)
    short_runs = mean < (SETTLED if row.restarts == 2 else LONGEST_RUN)
    return short_runs and since <= back_off + 2 * mean + SLACK
