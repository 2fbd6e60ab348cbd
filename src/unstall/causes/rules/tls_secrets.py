"""Diagnoses a TLS Secret that an Ingress or a Gateway needs, and that does not exist."""

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, POSSIBLE, Diagnosis, RootKey
from unstall.causes import ages
from unstall.model.meta import Ref, Resource
from unstall.model.snapshot import Need
from unstall.systems import spelling

TLS_SECRET_MISSING = "service/tls-secret-missing"

_ISSUING = 10 * 60  # seconds that cert-manager may take, as DNS records spread slowly


def diagnose(view: ClusterView, user: Resource, ref: Ref) -> Diagnosis | None:
    """Diagnose a TLS Secret that does not exist, unless cert-manager may just be issuing it."""
    snapshot = view.snapshot
    if ref in snapshot.generic:
        return None
    if not (is_proven := ref in snapshot.absent):
        view.ask(Need("the metadata of TLS secrets", ref))
        if snapshot.live:
            return None
    secrets = ((each.namespace, each.name) for each in snapshot.generic if each.kind == "Secret")
    there = view.grouped("secrets by namespace", lambda: secrets).get(ref.namespace, ())
    near = spelling.near_miss(ref.name, there)
    if not (is_proven or near) or awaits_certificate(view, user):
        return None
    lacks = f"does not exist in {ref.namespace}" if is_proven else "is not in the input"
    summary = f"{user.ref.type_and_name} needs the TLS Secret {ref.name}, which {lacks}."
    notes = user.metadata.annotations
    issuer = notes.cluster_issuer or notes.issuer
    tag = "near-miss" if near else "by-hand"
    if _asks_cert_manager(user):
        summary += f" cert-manager is to make it{issuer and ' with the issuer '}{issuer}."
        tag = "cert-manager"
    elif near:
        summary += f" There is {near}."
    return Diagnosis(
        TLS_SECRET_MISSING,
        CERTAIN if is_proven else POSSIBLE,
        summary=summary,
        facts={
            "secret": ref.name,
            "secret_namespace": ref.namespace,
            "object": user.ref.type_and_name,
            "meant": near,
        },
        tags=(tag,),
        root=RootKey(ref, ref.name),
    )


def awaits_certificate(view: ClusterView, user: Resource) -> bool:
    """Return whether cert-manager is to make its Secrets, and may still be at it."""
    return _asks_cert_manager(user) and not ages.is_older(view, user, _ISSUING)


def _asks_cert_manager(user: Resource) -> bool:
    notes = user.metadata.annotations
    return bool(notes.cluster_issuer or notes.issuer) or notes.tls_acme == "true"
