"""Diagnoses a HorizontalPodAutoscaler that cannot read its metric, or find what it scales."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey
from unstall.analysis.owners import pods_of, probable_pods_of
from unstall.causes import ages
from unstall.causes.rules import api_services
from unstall.model.extensions import APIService
from unstall.model.meta import Condition, Origin, Ref, find_condition
from unstall.model.phrasing import compact_json
from unstall.model.pod import Pod
from unstall.model.scaling import HorizontalPodAutoscaler
from unstall.model.workload import Workload
from unstall.systems import spelling

NO_METRIC = "termination/hpa-no-metric"
NO_TARGET = "termination/hpa-no-target"

_RESOURCE_API = "metrics.k8s.io"
# The API group that was asked, by the reason of the ScalingActive condition.
_GROUPS = {
    "FailedGetResourceMetric": _RESOURCE_API,
    "FailedGetContainerResourceMetric": _RESOURCE_API,
    "FailedGetPodsMetric": "custom.metrics.k8s.io",
    "FailedGetObjectMetric": "custom.metrics.k8s.io",
    "FailedGetExternalMetric": "external.metrics.k8s.io",
}
_NOT_SERVED = (
    r"could not find the requested resource|no custom metrics API|no known available metric"
)
_NO_VALUE = (
    r"no metrics returned|did not receive metrics|no pods returned|could not find the metric"
)
_NO_REQUEST = r"missing request for ([\w./-]+)(?: in container ([\w.-]+))?"
# The first samples of a new pod or metric take a few scrapes. This many times `--slow` is enough.
_WARM_UP = 6


def diagnose(view: ClusterView, hpa: HorizontalPodAutoscaler, _asked: bool) -> Iterator[Diagnosis]:
    """Yield why an autoscaler has stopped working. One that rests or is at a limit has not."""
    able, active = (
        find_condition(hpa.status.conditions, t) for t in ("AbleToScale", "ScalingActive")
    )
    is_lost = able is not None and (able.status, able.reason) == ("False", "FailedGetScale")
    failure = able if is_lost else active
    if failure is None or failure.status != "False" or failure.reason == "ScalingDisabled":
        return
    # A description has no time for a condition, and may date its events better than the present.
    begun = (hpa.metadata.creation_timestamp, *(e.first for e in view.snapshot.events_about(hpa)))
    age = view.since(failure.last_transition_time or min(filter(None, begun), default=None))
    if hpa.metadata.deletion_timestamp or ages.is_within(view, age, view.slow):
        return
    view.ask_for_workloads(hpa.namespace)
    found: list[Diagnosis | None]
    if is_lost:
        found = [_diagnose_target(view, hpa, failure)]
    else:
        found = [*_diagnose_request(view, hpa, failure), _diagnose_source(view, hpa, failure, age)]
    quote = quote_message(f"{failure.type}=False {failure.reason}".strip(), failure.message)
    for each in filter(None, found):
        yield replace(each, waited=age, message=failure.message).with_evidence(
            quote, hpa=hpa.name, workload=hpa.target.type_and_name
        )


def _diagnose_target(
    view: ClusterView, hpa: HorizontalPodAutoscaler, failure: Condition
) -> Diagnosis:
    target = hpa.target
    if not failure.message.endswith("not found"):
        return Diagnosis(NO_TARGET, CERTAIN)
    workloads = view.in_namespace(Workload, hpa.namespace)
    scalable = {each.name: each for each in workloads if each.kind in ("Deployment", "StatefulSet")}
    meant = scalable.get(target.name) or scalable.get(spelling.near_miss(target.name, scalable))
    summary = f"The autoscaler {hpa.name} scales {target.type_and_name}, which does not exist"
    if meant is None or meant.ref == target:
        return Diagnosis(NO_TARGET, LIKELY if meant else CERTAIN, summary=f"{summary}.")
    patch = compact_json({"spec": {"scaleTargetRef": {"kind": meant.kind, "name": meant.name}}})
    summary = f"{summary}, but {meant.ref.type_and_name} does."
    return Diagnosis(NO_TARGET, CERTAIN, summary=summary, facts={"patch": patch})


def _diagnose_request(
    view: ClusterView, hpa: HorizontalPodAutoscaler, failure: Condition
) -> Iterator[Diagnosis]:
    """Yield the container that lacks the request of which a utilization is a share.

    The controller notices that only once it gets metrics, so the pods are looked at too.
    """
    said = re.search(_NO_REQUEST, failure.message)
    workload = view.get(Workload, hpa.target)
    pods = probable_pods_of(view, workload) if workload else ()
    lacking = (said[1], said[2]) if said and said[2] else _unrequested(hpa, pods)
    if lacking is None and said is None:
        return
    resource, container = lacking or (said[1] if said else "", "")
    template = workload.template if workload else None
    own = (
        [c.name for c in (*template.spec.containers, *template.spec.init_containers)]
        if template
        else []
    )
    is_injected = bool(own and container) and container not in own
    which = f"the {'injected ' * is_injected}container {container}" if container else "a container"
    yield Diagnosis(
        NO_METRIC,
        CERTAIN,
        summary=f"The autoscaler {hpa.name} cannot work out {resource} utilization: {which} of "
        f"{hpa.target.type_and_name} has no {resource} request.",
        facts={
            "container": container,
            "resource": resource,
            "requests": f"{resource}={'100m' if resource == 'cpu' else '128Mi'}",
        },
        tags=("injected" if is_injected else "no-request",),
        root=RootKey(hpa.ref, "request"),
    )


def _unrequested(hpa: HorizontalPodAutoscaler, pods: Sequence[Pod]) -> tuple[str, str] | None:
    """Return a resource whose utilization is a target, and a container that does not request it."""
    # A describe prints the QoS class below all of the containers.
    whole = (pod for pod in pods if pod.origin is Origin.OBJECT or pod.status.qos_class)
    shown = [pod for pod in whole if not pod.has_ended]
    for metric in hpa.spec.metrics or ():
        source = metric.resource or metric.container_resource
        if source is None or source.target.type != "Utilization":
            continue
        for spec in (pod.spec for pod in shown):
            if spec.resources and source.name in spec.resources.requests and not source.container:
                continue
            sidecars = (each for each in spec.init_containers if each.restart_policy == "Always")
            for each in (*spec.containers, *sidecars):
                if (
                    source.container in ("", each.name)
                    and source.name not in each.resources.requests
                ):
                    return source.name, each.name
    return None


def _diagnose_source(
    view: ClusterView, hpa: HorizontalPodAutoscaler, failure: Condition, age: float | None
) -> Diagnosis | None:
    """Diagnose what should supply the metric: its API, its adapter, or the pods."""
    message, group = failure.message, _GROUPS.get(failure.reason)
    if re.search(_NO_REQUEST, message):
        return None
    if not failure.reason:  # a row of a table, which shows only <unknown>
        is_new = ages.is_within(view, age, _WARM_UP * view.slow)
        return None if is_new else Diagnosis(NO_METRIC, LIKELY, tags=("unseen",))
    if group and (found := _diagnose_api(view, hpa, group, message)):
        return found
    if not (group and re.search(_NO_VALUE, message)):
        return Diagnosis(NO_METRIC, CERTAIN)
    target, start = hpa.target, f"The autoscaler {hpa.name} gets no metric"
    workload = view.get(Workload, target)
    is_of_pods = group == _RESOURCE_API or failure.reason == "FailedGetPodsMetric"
    is_down = is_of_pods and workload and workload.wanted_pods and not workload.ready_pods
    pods = pods_of(view, target) if is_down else ()
    lives = (view.since(pod.metadata.creation_timestamp) for pod in pods)
    if is_down and not (pods and all(ages.is_within(view, each, view.slow) for each in lives)):
        summary = f"{start} while {target.type_and_name} has no ready pod."
        return Diagnosis(NO_METRIC, LIKELY, summary=summary, tags=("pods",), blocked_by=(target,))
    if ages.is_within(view, age, _WARM_UP * view.slow) and "could not find" not in message:
        return None
    if group == _RESOURCE_API:
        summary = f"{start}: metrics-server has no samples of its pods."
        return Diagnosis(NO_METRIC, LIKELY, summary=summary, tags=("no-samples",))
    named = re.search(r"get (?:external )?metric (\S+?)(?:/(?:nil|&)|:)", message)
    metric = named[1].removeprefix(f"{hpa.namespace}/") if named else ""
    return Diagnosis(
        NO_METRIC,
        LIKELY,
        summary=metric and f"The API {group} has no metric {metric} for the autoscaler {hpa.name}.",
        facts={"api_group": group},
        tags=("no-series",),
    )


def _diagnose_api(
    view: ClusterView, hpa: HorizontalPodAutoscaler, group: str, message: str
) -> Diagnosis | None:
    view.ask_for("", "APIService")
    apis = view.memoize(
        ("apis of", group),
        lambda: [each for each in view.every(APIService) if each.name.partition(".")[2] == group],
    )
    start, root = f"The autoscaler {hpa.name} gets no metric", RootKey(Ref("APIService"), group)
    down = tuple(each.ref for each in apis if api_services.failure_of(each))
    if (down and len(down) == len(apis)) or (not apis and "unable to handle" in message):
        return Diagnosis(
            NO_METRIC,
            CERTAIN if down else LIKELY,
            summary=f"{start} while the API {group} is unavailable.",
            facts={"api_service": down[0].name if down else f"v1beta1.{group}"},
            tags=("api-down",),
            root=root,
            blocked_by=down,
        )
    if apis or not re.search(_NOT_SERVED, message):
        return None
    server = "metrics-server" if group == _RESOURCE_API else "metrics adapter"
    return Diagnosis(
        NO_METRIC,
        CERTAIN if view.lists("APIService") else LIKELY,
        summary=f"{start}: nothing serves the API {group}, so the cluster has no {server}.",
        tags=("no-server" if group == _RESOURCE_API else "no-adapter",),
        root=root,
    )
