"""Diagnoses runs that never end: a pod that a sidecar keeps alive, and a CronJob's hung run."""

from collections.abc import Collection, Iterator
from datetime import datetime

from unstall.analysis.catalog import products
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.analysis.owners import pods_of
from unstall.causes.pod_context import PodContext
from unstall.model.container import Container
from unstall.model.finding import Confidence
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.model.pod import ContainerStatus, Pod
from unstall.model.snapshot import Clock
from unstall.model.workload import Workload
from unstall.systems import naming

SIDECAR = "termination/sidecar-running"

# A run is hung once it has taken this many times as long as it should.
_OVERRUN = 3
# Without a name that we know, a container that serves a port gets this long to finish.
_SERVER_WAIT = 10 * 60
# Where earlier runs have succeeded and none is left to compare, a run gets this long.
_WITHOUT_HISTORY = 6 * 60 * 60


def diagnose_sidecar(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod whose work is done, and in which only sidecars still run."""
    statuses = context.pod.status.container_statuses
    running = [status for status in statuses if status.state.running]
    done = [s for s in statuses if s.state.terminated and not _known_sidecar(context, s)]
    if not (running and done):
        return None
    ends = (status.last_exit.finished_at for status in done if status.last_exit)
    waited = context.view.since(max(filter(None, ends), default=None))
    # In a paste or a file of one pod, the end of the work is the newest time, and shows no wait.
    in_dump = context.is_full_object and len(context.snapshot.every(Pod)) > 1
    timed = context.snapshot.clock is Clock.GIVEN or in_dump
    if timed and waited is not None and waited < context.view.slow:
        return None
    signs = [_sign_of_sidecar(context, status, waited or 0) for status in running]
    if not all(signs):
        return None
    confidences, reasons = zip(*filter(None, signs), strict=True)
    known = _known_sidecar(context, running[0])
    ago = f" {span_of(waited)} ago" if waited else ""
    return Diagnosis(
        SIDECAR,
        POSSIBLE if POSSIBLE in confidences else LIKELY,
        (f"Container {join_names(each.name for each in done)} ended with code 0{ago}.", *reasons),
        facts={"container": done[0].name, "sidecar": running[0].name},
        tags=(known.tag,) if known and known.tag else (),
        waited=waited,
    )


def diagnose_row(context: PodContext) -> Diagnosis | None:
    """Suspect a sidecar where a table shows that one container has completed while another runs."""
    row = context.pod.listing
    if row is None or row.restarts or not row.ready or naming.deployment_of(context.pod.name):
        return None
    if row.status not in ("NotReady", "Completed"):
        return None
    evidence = (
        f"It shows {row.ready}/{row.total} {row.status}, so one container has completed and "
        "another runs. A table does not show whether that one is a sidecar or still at work."
    )
    return Diagnosis(SIDECAR, POSSIBLE, (evidence,))


def _known_sidecar(context: PodContext, status: ContainerStatus) -> products.KnownSidecar | None:
    container = context.pod.container(status.name) or Container()
    return products.known_sidecar(status.name, container.image or status.image)


def _sign_of_sidecar(
    context: PodContext, status: ContainerStatus, waited: float
) -> tuple[Confidence, str] | None:
    """Return what shows that a running container will not finish by itself, if anything does."""
    runs = f"Container {status.name} still runs"
    if _known_sidecar(context, status):
        return LIKELY, f"{runs}, and is of a kind that never exits by itself."
    template = context.controller.template if context.controller else None
    written = [each.name for each in template.spec.containers] if template else []
    if written and status.name not in written:
        return LIKELY, f"{runs}. The Job's template lacks it, so a webhook injected it."
    container = context.pod.container(status.name) or Container()
    if container.ports and container.readiness_probe and waited >= _SERVER_WAIT:
        return POSSIBLE, f"{runs}, and has a port and a readiness probe, as a server does."
    return None


def diagnose_blocked_schedule(
    view: ClusterView, cron_job: Workload, failing: Collection[Ref], *, asked: bool
) -> Diagnosis | None:
    """Diagnose a CronJob that skips runs under Forbid, behind one that is stuck or overdue.

    `failing` are the pods with a finding. A first run can only be suspected, which is done at once
    if the CronJob is what was `asked` about.
    """
    spec, active = cron_job.spec, cron_job.status.active
    if spec.concurrency_policy != "Forbid" or spec.suspend or isinstance(active, int) or not active:
        return None
    ref = Ref("Job", cron_job.namespace, active[0].get("name", ""))
    job = view.snapshot.get(Workload, ref)
    if (job.finished or job.spec.suspend) if job else view.lists("Job", ref.namespace):
        return None
    began = (job and job.metadata.creation_timestamp) or cron_job.status.last_schedule_time
    running_for = view.since(began)
    if began is None or running_for is None or not (skipped := _skipped(view, cron_job, began)):
        return None
    pods = pods_of(view, ref)
    stuck = tuple(pod.ref for pod in pods if pod.ref in failing and not pod.has_ended)
    # A Job that works through many pods is timed from the last that succeeded.
    ends = (s.last_exit for p in pods if p.status.phase == "Succeeded" for s in p.statuses)
    progress = max((end.finished_at or began for end in ends if end), default=began)
    idle_for = view.since(progress) or 0
    usual = max(_earlier_durations(view, cron_job), default=None)
    is_first = cron_job.origin is Origin.OBJECT and cron_job.status.last_successful_time is None
    patience = view.slow if is_first else _WITHOUT_HISTORY
    if stuck:
        confidence, evidence = LIKELY, f"Its pod {stuck[0].name} is stuck."
    elif usual is not None and idle_for > _OVERRUN * usual + view.slow:
        confidence, evidence = LIKELY, f"The earlier runs took at most {span_of(usual)}."
    elif usual is None and (asked or (idle_for > patience and skipped >= _OVERRUN)):
        confidence = POSSIBLE
        evidence = "The evidence has no completed run to compare, so it may only be long."
    else:
        return None
    return Diagnosis(
        "termination/cronjob-blocked",
        confidence,
        (f"At least {pluralize(skipped, 'run')} fell due since, and did not start.", evidence),
        facts={"job": ref.name, "running_for": span_of(running_for) if running_for else ""},
        tags=("explained",) if stuck else (),
        related=(ref,),
        blocked_by=stuck,
        waited=running_for,
    )


def _skipped(view: ClusterView, cron_job: Workload, began: datetime) -> int:
    """Return how many runs have been skipped, by the schedule or else by the controller's word."""
    from unstall.systems import cron

    last = cron_job.status.last_schedule_time or began
    due = cron.runs_due(cron_job.spec.schedule, cron_job.spec.time_zone, last, view.now)
    told = [e for e in view.snapshot.events_about(cron_job) if e.reason == "JobAlreadyActive"]
    # A paste's ages cannot be held against its dates.
    return due or int(
        any(e.origin is not Origin.OBJECT or (e.last or began) >= began for e in told)
    )


def _earlier_durations(view: ClusterView, cron_job: Workload) -> Iterator[float]:
    for job in view.snapshot.owned_by(cron_job.ref):
        start = job.metadata.creation_timestamp
        if isinstance(job, Workload) and start and job.status.completion_time:
            yield (job.status.completion_time - start).total_seconds()
