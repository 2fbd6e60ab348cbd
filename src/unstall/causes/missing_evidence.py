"""Lists the gaps that keep readable evidence from showing that all is well."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.owners import owners_of, probable_pods_of, top_owner
from unstall.causes import event_errors, free_text, log_matching, object_signs
from unstall.causes.engine import Diagnoses
from unstall.causes.scope import Scope, in_namespace
from unstall.model.kinds import is_namespaced
from unstall.model.meta import Origin, Resource
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.services import Service
from unstall.model.snapshot import Clock, Unread
from unstall.model.timeline import State, Timeline
from unstall.model.workload import Workload
from unstall.systems import failure_words, kstatus, rollouts
from unstall.timeline import current_stage

NOTHING = "holds no Kubernetes object, event or known error"
_STRAY_LOG = "a log that matches no pod in the input; name the file after its pod or workload"
_SKIMMED = "a long log, of which only the end and the latest errors were read"
_UNEXPLAINED = "no pod in the input explains this"
_MOST_NAMED = 5
_WARN_WHEN_WELL = ("Node", "HorizontalPodAutoscaler", "Endpoints", "Service")


def find_gaps(
    view: ClusterView, scope: Scope, found: Diagnoses, *, failing: bool, pods_expected: bool = True
) -> Iterator[Unread]:
    """Yield what the evidence lacks for a clear answer. Beside a failure, no more is asked for.

    A rollout of Fleet's can be judged without any pod, so it does not set `pods_expected`.
    """
    snapshot = view.snapshot
    idle = free_text.unused_files(view) if snapshot.objects else []
    unused = _unused_files(view, idle)
    errors = _unexplained_errors(view, found) if unused or not failing else {}
    for name, why in unused.items():
        if name not in errors:
            yield Unread(name, why, "nothing in it speaks of a failure")
        elif failing:
            yield Unread(name, why)
    explaining = log_matching.matched_files(view) if failing and snapshot.skimmed_files else ()
    for name, routine in snapshot.skimmed_files.items():
        if name not in explaining and name not in unused.keys() & errors.keys():
            yield Unread(name, _SKIMMED, "what still fails is logged again" * routine)
    if failing:
        yield from _logs_of_other_containers(view, found)
        return
    yield from (Unread(name, why) for name, why in errors.items())
    if scope.target.is_generic:
        yield from _custom_resource_gaps(view, scope)
    if scope.target.selector and not (scope.pods or scope.workloads):
        yield Unread("pods", f"none matches {scope.target.selector}")
    elif not snapshot.live:
        yield from _pod_gaps(view, found.undecided)
        yield from islice(_unfamiliar_warnings(view), _MOST_NAMED)
        yield from _cron_job_gaps(view, scope)
        yield from islice(_object_gaps(view, scope, found), _MOST_NAMED)
        if pods_expected and not (
            found.states or found.stalls or snapshot.coverage or scope.generic
        ):
            yield from _no_pods_gap(view, scope)
        elif not snapshot.history:
            yield from _workload_gaps(view, scope, found)


def _unused_files(view: ClusterView, idle: Sequence[str]) -> dict[str, str]:
    """Return why each file is of no use: it is among the `idle`, or is the log of no pod here."""
    strays = log_matching.unmatched(view) if view.snapshot.every(Pod) else ()
    used = log_matching.matched_files(view) if strays else set()
    used |= {note.source for note in free_text.recognised_notes(view)} if strays else set()
    unused = {log.source: _STRAY_LOG for log in strays if log.whole_file and log.source not in used}
    for name in idle:
        if not any(free_text.lies_in(source, name) for source in unused):
            holds_logs = any(log.pod and free_text.lies_in(log.source, name) for log in strays)
            unused[name] = _STRAY_LOG if holds_logs else NOTHING
    return unused


def _logs_of_other_containers(view: ClusterView, found: Diagnoses) -> Iterator[Unread]:
    """Yield the files that were taken for a healthy container's, and may be the failing one's."""
    for stall in found.stalls if view.snapshot.logs and not view.snapshot.live else ():
        pod, name = view.get(Pod, stall.subject), stall.diagnosis.facts.get("container")
        if pod and name and not stall.diagnosis.log:
            for source, default in log_matching.files_of_default(view, pod, name):
                yield Unread(
                    source,
                    f"taken to be the log of {default}, kubectl's default container; if it is "
                    f"that of {name}, end its name in -{name}.log",
                )


def _unexplained_errors(view: ClusterView, found: Diagnoses) -> dict[str, str]:
    """Return, by file, the first loose text about a failure that no finding accounts for."""
    explained = free_text.recognised_notes(view) if found.stalls else ()
    quotes = {stall.diagnosis.message for stall in found.stalls if stall.diagnosis.message}
    used = {note for note in explained if note.text in quotes}
    errors: dict[str, str] = {}
    for note in view.snapshot.notes:
        if note.source in errors or note.routine or note in used:
            continue
        if line := note.text if note.severe else failure_words.first_failure_line(note.text):
            errors[note.source] = quote_message(_UNEXPLAINED, line)
    return errors


def _unfamiliar_warnings(view: ClusterView) -> Iterator[Unread]:
    """Yield pasted warnings in unknown words that still recur, where no status outweighs them."""
    snapshot = view.snapshot
    for ref, events in snapshot.events.items():
        last = events[-1]
        is_shown = object_signs.outweighs_events(view, ref)
        if last.origin is Origin.OBJECT or last.type != "Warning" or is_shown:
            continue
        over = ref.kind in _WARN_WHEN_WELL or (view.since(last.last) or 0) > event_errors.EPISODE
        if not (over or snapshot.coverage or free_text.is_known(last)):
            yield Unread(f"{ref.kind} {ref.name}".strip(), f"{_UNEXPLAINED}: {view.quote(last)}")


def _pod_gaps(view: ClusterView, undecided: Sequence[Timeline]) -> Iterator[Unread]:
    """Yield the gaps for pods that are neither ready nor the subject of a finding."""
    snapshot = view.snapshot
    no_clock = snapshot.clock is Clock.NEWEST
    stateless, leaving, undated = [], [], []
    for timeline in undecided:
        name, pod = timeline.pod.name or "a pod with no name", snapshot.objects[timeline.pod]
        pending = isinstance(pod, Pod) and pod.status.phase == "Pending"
        if timeline.state is State.UNKNOWN or (timeline.state is State.STARTED and pending):
            stateless.append(name)
        elif timeline.state is State.TERMINATING and not pod.metadata.deletion_timestamp:
            leaving.append(name)
        elif timeline.state is State.STARTING and no_clock and not snapshot.events_about(pod):
            undated.append(name)
    for what, names, why in (
        ("the status", stateless, "the input does not show how far it got"),
        ("the deletion time", leaving, "a table does not show how long a pod has been terminating"),
        ("the age", undated, "nothing in the input is much newer; add events, or pass --now"),
    ):
        if names:
            yield Unread(f"{what} of {join_names(names, _MOST_NAMED)}", why)


def _custom_resource_gaps(view: ClusterView, scope: Scope) -> Iterator[Unread]:
    """Yield what keeps a custom resource, none of whose pods is stuck, from counting as well."""
    for each in scope.generic:
        failure = kstatus.failure_of(each)
        if why := f"it reports {failure.fact}" if failure else kstatus.progress_of(each):
            yield Unread(f"the outcome of {each.ref.type_and_name}", why)
    target = next((each for each in scope.generic if scope.names(each.ref)), None)
    named = scope.target.ref.type_and_name
    # Pods that a table shows are tied to it by their names alone, and failed ones prove nothing.
    vouching = any(pod.owner and pod.status.phase != "Failed" for pod in scope.pods)
    harmless = "its pods were judged" if vouching else ""
    if target is None and not view.snapshot.live:
        yield Unread(f"the status of {named}", "the input does not hold it", harmless)
    elif target and not (kstatus.reports_health(target) or kstatus.failure_of(target)):
        why = "no condition says that it is ready" + ", and it owns no pod" * (not scope.pods)
        yield Unread(f"the status of {named}", why, harmless)
    elif target and not scope.pods:
        yield Unread(
            f"the pods of {named}", "none names it as an owner", "its own status was judged"
        )
    if strays := [pod.name for pod in _may_belong(view, scope)]:
        why = f"not ready, and the evidence does not rule out that {named} made it"
        yield Unread(f"the owner of {join_names(strays, _MOST_NAMED)}", why)


def _may_belong(view: ClusterView, scope: Scope) -> Iterator[Pod]:
    """Yield the unready pods beside a custom resource that could be its own after all.

    One whose chain of owners breaks off could. So could any, if the resource owns no pod, since
    many operators tie their objects to themselves only by labels.
    """
    own = {pod.ref for pod in scope.pods}
    homes = {each.namespace for each in (*scope.pods, *scope.generic)}
    for pod in view.snapshot.every(Pod):
        near = in_namespace(pod.ref, scope.target) and ("" in homes or pod.namespace in homes)
        if near and pod.ref not in own and not (pod.has_ended or current_stage.is_ready(pod)):
            top = top_owner(view, pod)
            if not own or not (view.get(Resource, top) or view.lists(top.kind, top.namespace)):
                yield pod


def _object_gaps(view: ClusterView, scope: Scope, found: Diagnoses) -> Iterator[Unread]:
    """Yield a gap for each Service or the like that looks broken, and that no rule explains."""
    judged = {stall.subject for stall in found.stalls}
    own = {each.ref for each in scope.objects}
    whole = scope.target.spans_namespaces
    for each, sign in object_signs.troubled(view):
        is_near = in_namespace(each.ref, scope.target) and (whole or is_namespaced(each.kind))
        if each.ref not in judged and (each.ref in own or (scope.everything and is_near)):
            yield Unread(each.ref.type_and_name, sign)
    for ref in sorted(view.snapshot.absent) if scope.everything else ():
        if in_namespace(ref, scope.target):
            yield Unread(ref.type_and_name, "kubectl did not find it, and nothing here needs it")
    known = chain(view.snapshot.objects, view.snapshot.absent) if view.snapshot.asked else ()
    shown = {(ref.kind, ref.name) for ref in known}
    for ref in sorted(view.snapshot.asked) if scope.everything else ():
        if ref.name and ref.kind in object_signs.JUDGED_KINDS and (ref.kind, ref.name) not in shown:
            yield Unread(
                ref.type_and_name, "a command asks for it, and its output was not understood"
            )


def _cron_job_gaps(view: ClusterView, scope: Scope) -> Iterator[Unread]:
    """Yield a gap for CronJobs whose last run did not succeed, if the input leaves Jobs out."""
    snapshot = view.snapshot
    if any(each.kind == "Job" for each in snapshot.every(Workload)):
        return
    unproven = []
    for cron_job in filter(None, (snapshot.get(Workload, ref) for ref in scope.workloads)):
        ran, succeeded = cron_job.status.last_schedule_time, cron_job.status.last_successful_time
        over = not (cron_job.status.active or cron_job.spec.suspend)
        unlisted = not snapshot.covers("Job", namespace=cron_job.namespace)
        if ran and over and unlisted and (succeeded is None or succeeded < ran):
            unproven.append(f"cronjob/{cron_job.name}")
    if unproven:
        why = "its status shows no success for its last run, and the input holds no Job"
        yield Unread(join_names(unproven, _MOST_NAMED), why)


def _no_pods_gap(view: ClusterView, scope: Scope) -> Iterator[Unread]:
    snapshot = view.snapshot
    if snapshot.objects or snapshot.events or snapshot.kubelets or snapshot.unread:
        shown = snapshot.every(Workload)
        vouched_for = bool(shown) and all(_reports_health(w) and not _is_manifest(w) for w in shown)
        because = "each workload reports that its pods are ready or done" if vouched_for else ""
        judged = scope.objects if scope.target.kind or view.every(Service) else ()
        is_alone = not shown or scope.target.kind in ("APIService", "PersistentVolume")
        if judged and is_alone and all(object_signs.vouches(view, each) for each in judged):
            because = (
                "each Service has ready endpoints"
                if scope.everything
                else "its own status was judged"
            )
        hint = "; add kubectl get pods,endpoints" * bool(view.every(Service) and not because)
        yield Unread("pods", f"the input holds none{hint}", because)


def _workload_gaps(view: ClusterView, scope: Scope, found: Diagnoses) -> Iterator[Unread]:
    """Yield a gap for workloads that are short of their spec, with no finding or starting pod."""
    under_way = {timeline.pod for timeline in found.undecided}
    judged = {ref for stall in found.stalls for ref in (stall.subject, stall.owner)}
    shown = (view.snapshot.get(Workload, ref) for ref in scope.workloads if ref not in judged)
    short = []
    for workload in filter(None, shown):
        if _is_manifest(workload) or _reports_health(workload) or owners_of(view, workload):
            continue
        pods = probable_pods_of(view, workload)
        if not (pods and workload.kind == "Job") and under_way.isdisjoint(pod.ref for pod in pods):
            short.append(workload.ref.type_and_name)
    if short:
        why = "its status is short of its spec, and no pod in the input shows why"
        yield Unread(join_names(short, _MOST_NAMED), why)


def _is_manifest(workload: Workload) -> bool:
    return workload.origin is Origin.OBJECT and workload.metadata.creation_timestamp is None


def _reports_health(workload: Workload) -> bool:
    status, wanted = workload.status, workload.wanted_pods or 0
    if workload.kind == "Job":
        done_in_table = (
            workload.origin is Origin.TABLE and status.succeeded and not status.conditions
        )
        return workload.finished or bool(done_in_table)
    if status.observed_generation and rollouts.is_status_stale(workload):
        return False
    # In a rollout, the old pods may be the ready ones.
    if workload.kind == "Deployment" and 0 < status.updated_replicas < wanted:
        return False
    return (workload.ready_pods or 0) >= max(wanted, status.replicas)
