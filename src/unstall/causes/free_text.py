"""Diagnoses from evidence that names no pod: a bare error, prose, or other objects' events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, Stall, unknown
from unstall.causes import event_errors, log_matching, object_signs, pods
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import container_exit
from unstall.model.event import Event, Note
from unstall.model.logs import ContainerLog
from unstall.model.meta import ObjectMeta, Origin
from unstall.model.pod import Pod
from unstall.model.timeline import Stage
from unstall.model.workload import WORKLOAD_KINDS
from unstall.systems import naming
from unstall.systems.event_classes import EventClass, classify
from unstall.timeline.current_stage import SETUP_STAGES, unresolved_pull
from unstall.timeline.pod_events import PodEvents

# A journal can hold any number of errors. The latest are those that may still hold.
_MOST_NOTES = 200
_STUCK = ("ContainerCreating", "PodInitializing", "Init:0/", "stuck in Pending", "stays Pending")
_RECOVERED = (
    "NodeReady",
    "ProvisioningSucceeded",
    "EnsuredLoadBalancer",
    "IPAllocated",
    "SuccessfullyReconciled",
)
_NOBODY = Pod(origin=Origin.MENTION)


def reconsider(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Try to improve a doubtful diagnosis with text that is not tied to the pod.

    A report often shows a stuck pod in one place, and quotes its error or its log in another.
    """
    crashes = (container_exit.APP_CRASH, container_exit.INIT_CRASH)
    doubtful = diagnosis.confidence is POSSIBLE or diagnosis.cause in crashes
    if not (doubtful and diagnosis.active):
        return diagnosis
    if not diagnosis.known and (earlier := _diagnose_predecessor(context)):
        return earlier
    if not context.snapshot.notes:
        return diagnosis
    second = pods.diagnose(PodContext.of(context.view, context.pod, _text_for(context, diagnosis)))
    better = second and second.known and second.active and second.cause != diagnosis.cause
    if second and better:
        return second.at_most(LIKELY)
    return diagnosis if diagnosis.known else _diagnose_inner_error(context) or diagnosis


def _text_for(context: PodContext, diagnosis: Diagnosis) -> list[Event]:
    """Return the known errors in text that may be about the pod, as events.

    The error in its own log outranks loose text, and another container's output is not about it.
    """
    view, log = context.view, context.log(diagnosis.facts.get("container", ""))
    if log and diagnosis.log_error and not log.inferred:
        return _as_events(filter(_is_own_failure, [diagnosis.log_error.line]))
    loose = view.memoize("loose errors", lambda: _loose_errors(view))
    return _as_events((*loose, *(_own_failures(view, log) if log else ())))


def _loose_errors(view: ClusterView) -> list[str]:
    """Return the known errors in the notes, less the failures that some container's log holds."""
    logs = defaultdict(list)
    for log in log_matching.attributed(view):
        logs[log.source].append(log)

    def is_logged(note: Note) -> bool:
        return note.quoted or any(
            log.whole_file or any(line.strip() in note.text for line in _own_failures(view, log))
            for log in logs.get(note.source, ())
        )

    notes = recognised_notes(view)[-_MOST_NOTES:]
    return [note.text for note in notes if not (_is_own_failure(note.text) and is_logged(note))]


def _own_failures(view: ClusterView, log: ContainerLog) -> list[str]:
    """Return those of a log's last lines that name a cause of their container's failure."""
    last = log.lines[-_MOST_NOTES:]
    return view.memoize(("own failures", last), lambda: list(filter(_is_own_failure, last)))


def _is_own_failure(text: str) -> bool:
    """Whether it is an error that a container's log shows of that container, as a failed `exec`."""
    match = catalog.match("", text)
    return match is not None and catalog.has_trait(match.cause, "shown-in-log")


def _diagnose_predecessor(context: PodContext) -> Diagnosis | None:
    """Diagnose a table's row from the events of a pod that it has replaced."""
    stem = naming.retyped_deployment_of(context.pod.name)
    if not (context.pod.origin is Origin.TABLE and stem) or context.pod_events:
        return None
    events = context.snapshot.events
    gone = [
        ref
        for ref in events
        if (ref.kind, ref.namespace) == ("Pod", context.pod.namespace)
        and ref not in context.snapshot.objects
        and ref.name.rsplit("-", 2)[0] == stem
    ]
    for ref in sorted(gone, key=lambda ref: (context.view.since(events[ref][-1].last) or 0, ref)):
        named = ObjectMeta(name=ref.name, namespace=ref.namespace)
        diagnosis = pods.diagnose(
            PodContext.of(context.view, Pod(metadata=named, origin=Origin.MENTION))
        )
        if diagnosis and diagnosis.known and diagnosis.stage_reached is context.timeline.stage:
            remark = f"That is the error of {ref.name}, an earlier pod of the same Deployment."
            return diagnosis.at_most(LIKELY).with_evidence(remark)
    return None


def _diagnose_inner_error(context: PodContext) -> Diagnosis | None:
    """Diagnose from a note that holds the inner error which the pod's own event leaves out."""
    failure = context.pod_events.last(
        EventClass.SANDBOX_FAILED, EventClass.VOLUME_FAILED, EventClass.CONTAINER_FAILED
    )
    if failure is None or not event_errors.is_current(failure, context.pod_events):
        return None
    for note in reversed(context.snapshot.notes[-_MOST_NOTES:]):
        if _is_quoted(context.view, note):
            continue
        if match := catalog.match(failure.event.reason, f"{failure.event.message}: {note.text}"):
            diagnosis = event_errors.to_diagnosis(
                match, note.text, context.view.quote(failure.event)
            )
            return diagnosis.at_most(POSSIBLE).with_evidence(
                quote_message("Elsewhere in the text", note.text)
            )
    return None


def find_stalls(view: ClusterView, so_far: Sequence[Stall]) -> list[Stall]:
    """Return the stalls that loose text adds, where those so far are all unknown or mere leads."""
    used = {stall.diagnosis.message for stall in so_far if stall.diagnosis.known}
    found = _candidate_stalls(view, unexplained=bool(so_far))
    return [stall for stall in found if not used or stall.diagnosis.message not in {*used, ""}]


def _candidate_stalls(view: ClusterView, *, unexplained: bool) -> Iterator[Stall]:
    snapshot = view.snapshot
    if _has_real_pod(view):
        return  # a real pod's state outweighs any text beside it
    events = _as_events(note.text for note in recognised_notes(view)[-_MOST_NOTES:])
    nobody = PodContext(view, _NOBODY, PodEvents(_NOBODY, events))
    diagnosis = pods.diagnose(nobody)
    if diagnosis and diagnosis.known:
        # Loose lines come in no sure order, so any of several may be the stale one.
        diagnosis = diagnosis.at_most(LIKELY) if len(recognised_notes(view)) > 1 else diagnosis
        yield Stall(_NOBODY.ref, _NOBODY.ref, diagnosis)
    elif (stalls := list(_stalls_from_other_events(view)) or list(_stalls_from_any_note(view))) or (
        stalls := _stalls_from_logs(view, beside_stall=unexplained)
    ):
        yield from stalls
    elif diagnosis and not unexplained:
        yield Stall(_NOBODY.ref, _NOBODY.ref, diagnosis)
    elif not snapshot.objects and (failure := _unfamiliar_failure(view)):
        yield Stall(_NOBODY.ref, _NOBODY.ref, failure)
    elif not snapshot.objects and nobody.mentions(*_STUCK):
        summary = "The text speaks of a stuck pod, and holds no error that shows why."
        yield Stall(_NOBODY.ref, _NOBODY.ref, unknown(None, summary))


def _unfamiliar_failure(view: ClusterView) -> Diagnosis | None:
    """Quote the last note that says which step of a start failed, in words that we do not know."""
    for note in reversed(view.snapshot.notes[-_MOST_NOTES:]):
        frame = None if _is_quoted(view, note) else catalog.frame_of("", note.text)
        if frame and not frame.echo:
            summary = f"The {frame.stage} stage fails."
            return unknown(frame.stage, summary, quote_message("", note.text), error=note.text)
    return None


def _stalls_from_logs(view: ClusterView, *, beside_stall: bool) -> list[Stall]:
    if not log_matching.unmatched(view):
        return []
    from unstall.causes import unmatched_logs

    return list(unmatched_logs.find_stalls(view, beside_stall=beside_stall))


def crashed_logs(view: ClusterView, stalls: Sequence[Stall]) -> list[Stall]:
    """Return a stall for each other program whose crash a paste shows beside a stuck pod.

    People add the log of the controller that the pod waits for, which is then the thing to fix.
    """
    if _has_real_pod(view) or any(stall.diagnosis.log_error for stall in stalls):
        return []
    found = _stalls_from_logs(view, beside_stall=bool(stalls))
    return [each for each in found if each.diagnosis.confidence is LIKELY]


def _has_real_pod(view: ClusterView) -> bool:
    return any(pod.origin is Origin.OBJECT and pod.status.phase for pod in view.snapshot.every(Pod))


def unused_files(view: ClusterView) -> list[str]:
    """Return the files of plain text in which no rule finds anything to read."""
    files = view.snapshot.prose_files
    used = {note.source for note in recognised_notes(view)} if files else set()
    used |= log_matching.matched_files(view) if files else set()
    # A folder is used if any file in it is.
    return [name for name in files if not any(lies_in(each, name) for each in used)]


def lies_in(source: str, name: str) -> bool:
    """Return whether a file is the argument of `-f` with this name, or is within it."""
    return source == name or source.startswith((f"{name.rstrip('/')}/", f"{name}!"))


def recognised_notes(view: ClusterView) -> list[Note]:
    """Return the notes that hold a known event or error."""

    def is_telling(note: Note) -> bool:
        if _is_quoted(view, note):
            return _is_own_failure(note.text)
        return is_known(Event(message=note.text))

    return view.memoize("telling notes", lambda: list(filter(is_telling, view.snapshot.notes)))


def _is_quoted(view: ClusterView, note: Note) -> bool:
    """Whether a note is from an application's log, which may quote an error that is not its own."""
    files = view.memoize("applications' logs", lambda: log_matching.application_files(view))
    return note.quoted or note.source in files


def is_known(event: Event) -> bool:
    """Return whether any rule or signature has a meaning for it."""
    known = classify(event) is not EventClass.OTHER
    return known or catalog.match(event.reason, event.message) is not None


def _as_events(texts: Iterable[str]) -> list[Event]:
    return [Event(message=text, origin=Origin.LOG) for text in texts]


def _stalls_from_other_events(view: ClusterView) -> Iterator[Stall]:
    for ref, events in view.snapshot.events.items():
        if not (object_signs.outweighs_events(view, ref) or ref.is_a("Pod", *WORKLOAD_KINDS)):
            recovered = events[-1].reason in _RECOVERED
            diagnosis = event_errors.diagnose(
                event_errors.match_events(PodEvents(_NOBODY, events)), view
            )
            if diagnosis and not recovered:
                yield Stall(ref, ref, diagnosis.at_most(LIKELY))


def _stalls_from_any_note(view: ClusterView) -> Iterator[Stall]:
    """Yield a stall for the last note that matches a cause, whatever else the text shows.

    An error in a layout that we do not know may sit in one paragraph with signs of progress.
    """
    matches = (
        (note, catalog.match("", note.text)) for note in recognised_notes(view)[-_MOST_NOTES:]
    )
    diagnoses = [
        event_errors.to_diagnosis(m, note.text, quote_message("", note.text))
        for note, m in matches
        if m
    ]
    if diagnoses:
        yield Stall(_NOBODY.ref, _NOBODY.ref, diagnoses[-1].at_most(POSSIBLE))


def hidden_pulls(view: ClusterView, stalls: Sequence[Stall]) -> list[Stall]:
    """Return a stall for a failed pull that an earlier stage's error hides among nameless events.

    A pod with no sandbox pulls nothing, so such events are probably those of two pods.
    """
    found = []
    for stall in stalls:
        pod = None if stall.subject.name else view.get(Pod, stall.subject)
        if pod and _active_stage(stall) is Stage.SANDBOX:
            pull = unresolved_pull(PodContext.of(view, pod).pod_events)
            diagnosis = pull and event_errors.diagnose(event_errors.match_events([pull]), view)
            if diagnosis and diagnosis.stage_reached is Stage.IMAGE:
                found.append(Stall(stall.subject, stall.owner, diagnosis.at_most(LIKELY)))
    return found


def assign_nameless(stalls: list[Stall]) -> list[Stall]:
    """Give a nameless pod's diagnosis to the named pods that are stuck unexplained at its stage.

    Pasted events may name no pod. They are about one of the others, so their own stall is dropped.
    """
    nameless = [stall for stall in stalls if not stall.subject.name and _active_stage(stall)]
    if len(nameless) != 1:
        return stalls
    (source,) = nameless
    heirs = {
        stall.subject
        for stall in stalls
        if stall.subject.name
        and _active_stage(stall) is _active_stage(source)
        and not (stall.diagnosis.known or stall.diagnosis.message)
        and source.subject.namespace in ("", stall.subject.namespace)
    }
    if not heirs:
        return stalls
    # A controller gives its pods one name and a suffix each.
    siblings = len({(ref.namespace, ref.name.rpartition("-")[0] or ref.name) for ref in heirs}) == 1
    diagnosis = source.diagnosis.at_most(LIKELY if siblings else POSSIBLE).with_evidence(
        "That evidence names no pod. It is taken to be about those that are stuck at its stage."
    )
    return [
        replace(stall, diagnosis=diagnosis) if stall.subject in heirs else stall
        for stall in stalls
        if stall is not source
    ]


def _active_stage(stall: Stall) -> Stage | None:
    stage = stall.timeline.stage if stall.timeline and stall.diagnosis.active else None
    return Stage.SANDBOX if stage in SETUP_STAGES else stage
