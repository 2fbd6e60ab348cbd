"""Diagnoses a pod's PersistentVolumeClaims, and slow changes of a volume's ownership."""

from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes.pod_context import PodContext
from unstall.model.meta import Ref
from unstall.model.snapshot import Need
from unstall.model.storage import PersistentVolumeClaim, StorageClass
from unstall.model.timeline import Stage
from unstall.systems.event_classes import EventClass, squash

UNBOUND = "volumes/pvc-unbound"
_KIND = "PersistentVolumeClaim"


def refine_unbound(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Add which claim is unbound, and why. The scheduler says only that one is."""
    if diagnosis.cause != UNBOUND:
        return diagnosis
    for name in context.pod.volume_claims or _claims_shown(context):
        ref = Ref(_KIND, context.pod.namespace, name)
        claim = context.view.lookup(PersistentVolumeClaim, ref)
        if claim is None and context.snapshot.covers(_KIND, namespace=ref.namespace):
            return diagnosis.with_evidence(f"The claim {name} does not exist.", claim=name)
        if claim is not None and claim.status.phase != "Bound":
            found = replace(diagnosis, related=(ref,))
            return found.with_evidence(*_why_unbound(context.view, claim), claim=name)
    only = context.pod.volume_claims
    if _are_bound_since(context, diagnosis):
        summary = "The pod's claims are bound, so the scheduler's last refusal is out of date."
        stale = unknown(Stage.SCHEDULING, summary, *diagnosis.evidence)
        return replace(stale, message=diagnosis.message)
    return diagnosis.with_evidence(claim=only[0]) if len(only) == 1 else diagnosis


def claims_of(context: PodContext) -> list[PersistentVolumeClaim | None]:
    """Return the pod's claims, with None for each that the evidence lacks."""
    refs = (Ref(_KIND, context.pod.namespace, name) for name in context.pod.volume_claims)
    return [context.view.lookup(PersistentVolumeClaim, ref) for ref in refs]


def _are_bound_since(context: PodContext, diagnosis: Diagnosis) -> bool:
    """Return whether a waiting pod's claims belie a message that one is unbound or missing."""
    pod, said = context.pod, squash(diagnosis.message)
    waits = any(phrase in said for phrase in ("unbound", "bindingvolumes"))
    if pod.spec.node_name or not (waits or "claim" in catalog.facts_in(diagnosis.message)):
        return False
    claims = claims_of(context)
    return bool(claims) and all(
        claim and claim.status.phase == "Bound" and not claim.metadata.deletion_timestamp
        for claim in claims
    )


def diagnose_provisioning(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod from the error in its unbound claim's events.

    While a volume is provisioned for the chosen node, the scheduler waits without a word.
    """
    diagnosis = refine_unbound(context, Diagnosis(UNBOUND, LIKELY))
    if not diagnosis.related:
        return None
    events = context.snapshot.events.get(diagnosis.related[0], ())
    return diagnosis if any(catalog.match(e.reason, e.message) for e in events) else None


def diagnose_claim(view: ClusterView, claim: PersistentVolumeClaim) -> Diagnosis | None:
    """Diagnose a pending or lost claim, for evidence that shows no pod."""
    if claim.status.phase not in ("Pending", "Lost"):
        return None
    events = view.snapshot.events_about(claim)
    if events and events[-1].reason in ("WaitForFirstConsumer", "WaitForPodScheduled"):
        return None
    evidence = _why_unbound(view, claim)
    return Diagnosis(UNBOUND, CERTAIN if events else LIKELY, evidence, facts={"claim": claim.name})


def diagnose_fs_group(context: PodContext) -> Diagnosis | None:
    """Suspect fsGroup's recursive change of owner, if a volume is attached and not mounted.

    Before 1.33 the kubelet changes a volume's ownership without any event.
    """
    security = context.pod.spec.security_context
    if security.fs_group is None or security.fs_group_change_policy == "OnRootMismatch":
        return None
    attached = context.pod_events.last(EventClass.ATTACHED)
    if attached is None or context.pod_events.followed_by(attached, {EventClass.SANDBOX_FAILED}):
        return None
    evidence = (
        f"The volume is attached and not mounted, with no error. The pod sets fsGroup "
        f"{security.fs_group}, so the kubelet first changes the owner of every file on it."
    )
    return Diagnosis("volumes/ownership-slow", POSSIBLE, (evidence,))


def refine_create_timeout(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Suspect SELinux relabelling behind a time-out, if the text speaks of it.

    The runtime relabels a volume's files while it creates the container.
    """
    if diagnosis.cause != "container/create-timeout" or not context.mentions("selinux", "relabel"):
        return diagnosis
    evidence = (
        *diagnosis.evidence,
        "The text speaks of SELinux labels, which are set file by file.",
    )
    return Diagnosis("volumes/ownership-slow", POSSIBLE, evidence, tags=("selinux",))


def _claims_shown(context: PodContext) -> list[str]:
    """Return the name of the only claim in a paste, which may not show the pod naming it."""
    if context.is_full_object:
        return []
    claims = context.snapshot.every(PersistentVolumeClaim)
    return [claim.name for claim in claims] if len(claims) == 1 else []


def _why_unbound(view: ClusterView, claim: PersistentVolumeClaim) -> tuple[str, ...]:
    view.ask(Need("events of persistentvolumeclaims", claim.ref, events=True))
    class_name = claim.spec.storage_class_name
    state = f"The claim {claim.name} is {claim.status.phase or 'not bound'}"
    if class_name:
        view.ask(Need("storageclasses", Ref("StorageClass")))  # only a list shows one absent
        exists = view.snapshot.get(StorageClass, Ref("StorageClass", "", class_name))
        missing = not exists and view.snapshot.covers("StorageClass")
        state += f"; it asks for the storage class {class_name}"
        state += ", which does not exist" if missing else ""
    events = view.snapshot.events_about(claim)
    telling = [event for event in events if event.type == "Warning"] or events
    return (f"{state}.", *(view.quote(event) for event in telling[-1:]))
