"""Diagnoses an aggregated API that the API server cannot reach."""

from collections.abc import Iterator

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, Backend, Diagnosis, RootKey
from unstall.causes import ages
from unstall.model.extensions import APIService
from unstall.model.meta import Condition, Ref, find_condition

UNAVAILABLE = "termination/api-unavailable"

# By the reason of the Available condition: what is wrong with the Service, and the advice's tag.
_FAULTS = {
    "ServiceNotFound": ("does not exist", "missing"),
    "ServicePortError": ("has no port {port}", "port"),
    "EndpointsNotFound": ("has no ready pod", "no-pod"),
    "MissingEndpoints": ("has no ready pod", "no-pod"),
}


def failure_of(api: APIService) -> Condition | None:
    """Return its Available condition, if that is False."""
    available = find_condition(api.status.conditions, "Available")
    return available if available and available.status == "False" else None


def diagnose(view: ClusterView, api: APIService, asked: bool) -> Iterator[Diagnosis]:
    """Yield why an APIService is unavailable, unless its server has only just begun to start."""
    if (failure := failure_of(api)) is None:
        return
    if not asked and ages.is_new(view, failure.last_transition_time):
        return
    fault, tag = _FAULTS.get(failure.reason, ("does not answer the API server", "no-answer"))
    summary, backends, facts = "", [], {"api_service": api.name}
    if served := api.spec.service:
        ref = Ref("Service", served.namespace, served.name)
        summary = (
            f"The APIService {api.name} is unavailable: its Service {ref.name} in {ref.namespace} "
            f"{fault.format(port=served.port)}."
        )
        facts |= {"service": ref.name, "namespace": ref.namespace}
        if tag in ("no-pod", "no-answer") and services.find(view, ref):
            backends.append(Backend(ref, served.port))
    yield Diagnosis(
        UNAVAILABLE,
        CERTAIN,
        (quote_message(f"Available=False, {failure.reason}", failure.message),),
        summary,
        facts=facts,
        tags=(tag,),
        root=RootKey(api.ref),
        backends=tuple(backends),
        waited=view.since(failure.last_transition_time),
    )
