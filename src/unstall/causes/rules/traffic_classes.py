"""Diagnoses an IngressClass or a GatewayClass that does not exist."""

from collections.abc import Collection
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey
from unstall.model.meta import Ref, Resource
from unstall.model.phrasing import compact_json, join_names
from unstall.model.routes import Ingress
from unstall.systems import spelling

CLASS_NOT_FOUND = "service/class-not-found"


def diagnose(
    view: ClusterView, user: Resource, wanted: Ref, existing: Collection[str]
) -> Diagnosis | None:
    """Diagnose a class that the evidence lacks. None if it shows no classes to speak of."""
    is_proven = view.lists(wanted.kind)
    if not (is_proven or existing):
        return None
    lacks = "does not exist" if is_proven else "is not in the input"
    summary = f"{user.ref.type_and_name} names the {wanted.kind} {wanted.name}, which {lacks}."
    if near := spelling.nearest(wanted.name, existing):
        summary += f" There is {near}."
    else:
        summary += f" The cluster has {join_names(existing, 5) or 'none at all'}."
    confidence = CERTAIN if is_proven else LIKELY
    found = Diagnosis(CLASS_NOT_FOUND, confidence, summary=summary, root=RootKey(wanted))
    return with_class(found, user, near or (next(iter(existing)) if len(existing) == 1 else ""))


def with_class(diagnosis: Diagnosis, user: Resource, meant: str) -> Diagnosis:
    """Return the diagnosis with the patch that gives the object the class that is `meant`."""
    patch: object = {"spec": {"gatewayClassName": meant}}
    if isinstance(user, Ingress):
        patch = {"spec": {"ingressClassName": meant}}
        if user.metadata.annotations.ingress_class:
            unset = {"annotations": {"kubernetes.io/ingress.class": None}}
            patch = {"metadata": unset, "spec": {"ingressClassName": meant}}
    return replace(diagnosis, tags=("near-miss",) if meant else ()).with_evidence(
        object=user.ref.type_and_name, meant=meant, patch=compact_json(patch)
    )
