"""Sharpens a diagnosis with what the container's log says.

The cause stays that of the pod's status. The log gives the summary its fact, the finding its root,
and the fix its steps.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from unstall.analysis import catalog, findings
from unstall.analysis.catalog.entries import alternatives
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.analysis.logs import decisive, kinds, progress
from unstall.analysis.logs.decisive import DecisiveError
from unstall.analysis.owners import top_owner
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import log_settings, probes
from unstall.causes.rules.container import WAITING
from unstall.causes.rules.container_exit import APP_CRASH, EXITS_CLEANLY, INIT_CRASH, OOM_KILLED
from unstall.causes.rules.probes import KILLED, MISCONFIGURED, NOT_READY
from unstall.model.finding import LogError
from unstall.model.logs import ContainerLog
from unstall.model.meta import Origin
from unstall.model.phrasing import quoted, shorten
from unstall.model.timeline import Stage

_CRASHES = (APP_CRASH, INIT_CRASH, EXITS_CLEANLY)
_PROBED = (NOT_READY, KILLED, MISCONFIGURED)
# What a pod at each stage is taken to do, if nothing but its log shows why it is stuck.
_LIKELY_CAUSES: dict[Stage | None, str] = {
    Stage.INIT: INIT_CRASH,
    Stage.CONTAINER: APP_CRASH,
    Stage.READINESS: NOT_READY,
}
_FAULT_SIGNALS = ("132", "134", "135", "139")  # which end a process without a word
_EXCERPT = 6  # lines
_LONGEST_LAST_LINE = 200
# Facts that differ between two pods with the same fault.
_INCIDENTAL = r"(?:\d+\.){3}\d+|.*[0-9a-f]{8}.*|.*\d{5}.*"

# Siblings share a log, and on a live cluster the rules run more than once.
find_error = lru_cache(maxsize=256)(decisive.find_error)


def refine(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis with the log's decisive error, or else with what else the log shows."""
    name = diagnosis.facts.get("container", "")
    cause = diagnosis.cause if diagnosis.known else _LIKELY_CAUSES[diagnosis.stage]
    log = _log_for(context, name, cause)
    if log is None or not (diagnosis.active or context.pod.has_ended):
        return _with_silence(context, diagnosis) if log is None and diagnosis.known else diagnosis
    error = find_error(log.lines, ended=cause in _CRASHES)
    diagnosis = diagnosis.with_evidence(container=name or log.container)
    diagnosis = replace(diagnosis, log=excerpt(log.lines, ()))
    if not diagnosis.known:
        if not (error and (error.final or error.wording or cause == NOT_READY)):
            return _with_quote(diagnosis, log, error) if error else diagnosis
        diagnosis = replace(diagnosis, cause=cause, summary="", stage=None, tags=())
    diagnosis = replace(diagnosis, tags=(*diagnosis.tags, "log-read"))
    if cause == EXITS_CLEANLY and error and not (error.final or error.wording):
        error = None
    is_signalled = diagnosis.facts.get("exit_code") in _FAULT_SIGNALS
    if cause in _CRASHES and error and (error.final or (error.recent and not is_signalled)):
        return _credit(context, with_error(context, diagnosis, log, error), log)
    if cause in _CRASHES:
        return _credit(context, _with_quote(diagnosis, log, error), log)
    if cause in (*_PROBED, WAITING):
        return _credit(context, _refine_running(context, diagnosis, log, error), log)
    if cause == OOM_KILLED and error and error.kind.id == "heap":
        return diagnosis.with_evidence(f"Its log says: {quoted(error.quote)}")
    return diagnosis


def _log_for(context: PodContext, name: str, cause: str) -> ContainerLog | None:
    """Return the run's log. A termination message stands in for it."""
    log = context.log(name, running=cause in (NOT_READY, WAITING))
    status = context.pod.status_of(name)
    if cause in (*_PROBED, WAITING):
        return log
    if log and context.snapshot.live and status and status.state.running and not log.previous:
        log = None  # a run that goes on says nothing of how the last one ended
    message = status.last_exit.message if status and status.last_exit else ""
    if log or cause not in _CRASHES:
        return log
    written = ContainerLog("", context.pod.name, name, tuple(message.splitlines()))
    return context.conceal(written) if message else None


def _refine_running(
    context: PodContext, diagnosis: Diagnosis, log: ContainerLog, error: DecisiveError | None
) -> Diagnosis:
    """Explain a container that runs and gets nowhere, or that a probe stopped."""
    if diagnosis.cause in _PROBED:
        listeners = context.view.memoize(
            ("listeners", id(log)), lambda: progress.listeners(log.lines)
        )
        if mismatch := probes.compare_with_listeners(context, diagnosis, listeners):
            if not (error and error.wording):
                return replace(mismatch, log=excerpt(log.lines, tuple(listeners.values())))
        elif diagnosis.cause == MISCONFIGURED and diagnosis.confidence is not POSSIBLE:
            return _with_connection(diagnosis, log, error)
    work = progress.work_in_progress(log.lines)
    error = (
        None if error and kinds.says(error.quote, "consequence") and not error.wording else error
    )
    if work and not (error and max(error.lines) >= work.line):
        return probes.weigh_work(context, diagnosis, work)
    if error and error.wording:
        cause = NOT_READY if diagnosis.cause == MISCONFIGURED else diagnosis.cause
        return with_error(context, replace(diagnosis, cause=cause), log, error)
    return diagnosis if diagnosis.cause == MISCONFIGURED else _with_quote(diagnosis, log, error)


def _with_connection(
    diagnosis: Diagnosis, log: ContainerLog, error: DecisiveError | None
) -> Diagnosis:
    """Add a connection that keeps failing to a probe's 404 or the like.

    Some programs serve their health path only once they are connected.
    """
    if "status" not in diagnosis.tags or not (
        error and error.recent and error.kind.id in kinds.CONNECTION
    ):
        return diagnosis
    return replace(
        diagnosis,
        summary=f"{diagnosis.summary} Its log says: {quoted(error.quote)}",
        log=excerpt(log.lines, error.lines),
        log_error=_record(error),
    )


def with_error(
    context: PodContext, diagnosis: Diagnosis, log: ContainerLog, error: DecisiveError
) -> Diagnosis:
    """Return the diagnosis with this error as its summary, root and fix."""
    name = diagnosis.facts.get("container", "")
    settings = log_settings.explain(context, name, error)
    if settings.kind:
        error = replace(error, kind=kinds.error_kinds()[settings.kind], wording=None, facts={})
    # A fact that starts with a dash is refused, lest it pass for an option in a command.
    stated = {k: f'"{v}"' if v.startswith("-") else v for k, v in error.facts.items()}
    facts = stated | settings.facts
    wording = error.wording
    templates = (*(alternatives(wording.summary) if wording else ()), *error.kind.summary)
    if diagnosis.cause not in _CRASHES and not wording:
        templates = ("logs an error",)
    told = f"{_subject(context, diagnosis)} {catalog.fill(templates, facts)}."
    evidence = (diagnosis.summary, *diagnosis.evidence) if diagnosis.cause in _PROBED else None
    sure = error.final and diagnosis.cause in _CRASHES and not (wording and wording.weak)
    return replace(
        diagnosis,
        confidence=LIKELY if diagnosis.confidence is POSSIBLE or not sure else diagnosis.confidence,
        summary=" ".join(
            filter(None, (told, settings.lead, f"Its log says: {quoted(error.quote)}"))
        ),
        evidence=tuple(filter(None, (*settings.evidence, *(evidence or diagnosis.evidence)))),
        message=error.quote,
        facts={**facts, **diagnosis.facts},
        tags=(
            *diagnosis.tags,
            *settings.tags,
            *([wording.tag] if wording and wording.tag else []),
            *(["explained"] if error.kind.fix else []),
        ),
        fix=error.kind.fix,
        log=excerpt(log.lines, error.lines),
        log_error=_record(error),
        blocked_by=(context.pod.ref,) if settings.waits_for_sibling else (),
        root=RootKey(top_owner(context.view, context.pod), f"{name} {_identity(error)}"),
    )


def _with_quote(diagnosis: Diagnosis, log: ContainerLog, error: DecisiveError | None) -> Diagnosis:
    """Quote an error that need not be what holds the container up, or else the log's last line."""
    summary = findings.summary_with(diagnosis, diagnosis.facts)
    if error:
        told = f"{summary} The last error in its log: {quoted(error.quote)}"
        return replace(diagnosis.at_most(LIKELY), summary=told, log=excerpt(log.lines, error.lines))
    last = next((line for line in reversed(log.lines) if any(map(str.isalnum, line))), "")
    quote = shorten(" ".join(last.split()), _LONGEST_LAST_LINE)
    told = f"{summary} Its log shows no error, and ends: {quoted(quote)}"
    return replace(diagnosis, summary=told) if quote else diagnosis


def _with_silence(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Say so if the container's log was read, and is empty."""
    logs, pod = context.snapshot.logs, context.pod
    silent = context.view.memoize(
        "empty logs",
        lambda: {(log.namespace, log.pod, log.container) for log in logs if not log.lines},
    )
    if (pod.namespace, pod.name, diagnosis.facts.get("container")) not in silent:
        return diagnosis
    summary = f"{findings.summary_with(diagnosis, diagnosis.facts)} Its log is empty."
    return replace(diagnosis, summary=summary, tags=(*diagnosis.tags, "log-read", "silent"))


def _credit(context: PodContext, diagnosis: Diagnosis, log: ContainerLog) -> Diagnosis:
    """Say whose log it is, if that was only inferred."""
    if not log.inferred:
        return diagnosis
    if log.pod and log.pod != context.pod.name:
        remark = f"The log is that of {log.pod}, and is taken to hold for this pod."
        diagnosis = diagnosis.with_evidence(log_of=log.pod)
    else:
        remark = "The log names no pod, and is taken to be this one's."
    return diagnosis.at_most(LIKELY).with_evidence(remark)


def _subject(context: PodContext, diagnosis: Diagnosis) -> str:
    """Return the start of a summary, which the kind of error completes."""
    name = diagnosis.facts.get("container", "")
    is_init = diagnosis.stage_reached is Stage.INIT and context.pod.origin is not Origin.MENTION
    who = f"The {'init ' * is_init}container {name}".rstrip()
    if diagnosis.cause == KILLED:
        return f"{who} is restarted by a probe while it"
    is_shown = context.pod.origin is not Origin.MENTION or context.pod_events
    return f"{who} is not ready, and" if diagnosis.cause == NOT_READY and is_shown else who


def _record(error: DecisiveError) -> LogError:
    return LogError(error.kind.id, error.quote, dict(error.facts))


def _identity(error: DecisiveError) -> str:
    """Return what stays the same of an error from pod to pod, and from run to run."""
    if error.kind.id == kinds.UNCLASSIFIED:
        return " ".join(re.findall(r"(?<![\w.-])[A-Za-z][A-Za-z.]*+(?![\w-])", error.quote)[:6])
    facts = (f"{k}={v}" for k, v in sorted(error.facts.items()) if not re.fullmatch(_INCIDENTAL, v))
    return " ".join((error.kind.id, *facts))


def excerpt(lines: Sequence[str], shown: Sequence[int]) -> tuple[str, ...]:
    """Return the lines to show, or else the log's last ones. "…" marks what is left out."""
    chosen = set(shown[:_EXCERPT])
    if shown:  # with the line on either side, such as the frame that raised it
        chosen |= {at for at in (shown[0] - 1, shown[0] + 1) if 0 <= at < len(lines)}
    else:
        chosen = set(range(max(len(lines) - _EXCERPT, 0), len(lines)))
    kept: list[str] = []
    last = None
    for at in sorted(at for at in chosen if lines[at].strip()):
        if last is not None and any(line.strip() for line in lines[last + 1 : at]):
            kept.append("…")
        if kept[-1:] != [lines[at]]:
            kept.append(lines[at])
        last = at
    return tuple(kept)
