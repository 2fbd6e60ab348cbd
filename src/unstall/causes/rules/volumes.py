"""Diagnoses a pod's PersistentVolumeClaims, and slow changes of a volume's ownership."""

from collections import Counter
from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.analysis.fit.volumes import UNBOUND, attachments_of, find_claim
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import admission
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.storage import PersistentVolumeClaim
from unstall.model.timeline import Stage
from unstall.systems import naming
from unstall.systems.event_classes import EventClass, squash

_KIND = "PersistentVolumeClaim"
_MOST_SHOWN = 50


def refine(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Add which claim is unbound and why, or which pod holds it."""
    if diagnosis.cause == UNBOUND:
        return _refine_unbound(context, diagnosis)
    if diagnosis.cause == "volumes/multi-attach":
        from unstall.causes.rules import exclusive_volumes

        return exclusive_volumes.refine(context, diagnosis)
    return diagnosis


def _diagnose_ephemeral(context: PodContext, claim: str) -> Diagnosis | None:
    """Diagnose the API server's refusal of the claim for one of the pod's ephemeral volumes."""
    events = (entry.event for entry in context.pod_events)
    refusals = [each for each in events if f"create PVC {claim}: " in each.message]
    if not refusals:
        return None
    return admission.diagnose_message(refusals[-1].message, context.view.quote(refusals[-1]))


def _refine_unbound(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    from unstall.causes.rules import claims

    view, namespace = context.view, context.pod.namespace
    said = catalog.facts_in(diagnosis.message).get("claim")
    names = context.pod.volume_claims or ((said,) if said else _claims_shown(context))
    unbound = []
    for name in names:
        claim = find_claim(view, namespace, name)
        told = f'claim "{name}" not found' in diagnosis.message
        if claim is None and (refusal := _diagnose_ephemeral(context, name)):
            return refusal
        if claim is None and (told or view.lists(_KIND, namespace)):
            return _joined(diagnosis, claims.diagnose_missing(view, Ref(_KIND, namespace, name)))
        if claim and (claim.status.phase != "Bound" or claim.metadata.deletion_timestamp):
            found = claims.diagnose(view, claim)
            if context.pod.spec.node_name and claims.awaits_pod(view, claim):
                found = claims.diagnose_bypass(found, claim)
            unbound.append(replace(found, related=(claim.ref,)))
    if unbound:
        # One that only waits for the pod to get a node is not at fault.
        lead = min(unbound, key=lambda each: not each.summary)
        alike = (each for each in unbound if each is lead or (each.root and each.root == lead.root))
        related = dict.fromkeys((*lead.related, *(ref for each in alike for ref in each.related)))
        return _joined(diagnosis, replace(lead, related=tuple(related)))
    if failed := _provisioning_error(context):
        return failed.at_most(LIKELY).with_evidence(*diagnosis.evidence)
    if _are_bound_since(context, diagnosis):
        summary = "The pod's claims are bound, so the scheduler's last refusal is out of date."
        stale = unknown(Stage.SCHEDULING, summary, *diagnosis.evidence)
        return replace(stale, message=diagnosis.message)
    return diagnosis.with_evidence(claim=names[0]) if len(names) == 1 else diagnosis


def _provisioning_error(context: PodContext) -> Diagnosis | None:
    """Diagnose from the pasted events of a claim that the paste does not name."""
    events = () if context.is_full_object else context.snapshot.events.get(Ref(_KIND), ())
    for event in reversed(events):
        if match := catalog.match(event.reason, event.message):
            return event_errors.to_diagnosis(match, event.message, context.view.quote(event))
    return None


def _joined(diagnosis: Diagnosis, of_claim: Diagnosis) -> Diagnosis:
    found = replace(
        diagnosis.at_most(of_claim.confidence),
        summary=of_claim.summary or diagnosis.summary,
        tags=diagnosis.tags + of_claim.tags,
        related=of_claim.related,
        root=of_claim.root,
        blocked_by=of_claim.blocked_by,
        blockers_are_down=of_claim.blockers_are_down,
    )
    return found.with_evidence(*of_claim.evidence, **of_claim.facts)


def claims_of(context: PodContext) -> list[PersistentVolumeClaim | None]:
    """Return the pod's claims, with None for each that the evidence lacks."""
    pod = context.pod
    return [find_claim(context.view, pod.namespace, name) for name in pod.volume_claims]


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
    diagnosis = _refine_unbound(context, Diagnosis(UNBOUND, LIKELY))
    if not diagnosis.related:
        return None
    events = context.snapshot.events.get(diagnosis.related[0], ())
    if diagnosis.blocked_by:
        return diagnosis
    return diagnosis if any(catalog.match(e.reason, e.message) for e in events) else None


def diagnose_unattached(context: PodContext) -> Diagnosis | None:
    """Diagnose a volume whose attachment nobody has taken up. Its first error takes minutes."""
    view, node = context.view, context.pod.spec.node_name
    for claim in filter(None, claims_of(context)):
        name = claim.spec.volume_name
        for each in attachments_of(view, name) if name else ():
            if each.spec.node_name == node and not (
                each.status.attached or each.status.attach_error
            ):
                driver = each.spec.attacher
                summary = f"The CSI driver {driver} has not attached the volume {name} to {node}."
                evidence = f"The VolumeAttachment {each.name} is not attached."
                found = Diagnosis("volumes/attach-failed", LIKELY, (evidence,), summary)
                return replace(found, tags=("unanswered",)).with_evidence(
                    driver=driver, volume=name
                )
    return None


def diagnose_time_out(context: PodContext) -> Diagnosis | None:
    """Suspect what the pod and its siblings show, where a mount only times out."""
    pod = context.pod
    claims = Counter(pod.volume_claims)
    if twice := next((name for name, count in claims.items() if count > 1), None):
        summary = f"The pod lists the claim {twice} as two volumes, and only one of them mounts."
        return Diagnosis("volumes/mount-failed", LIKELY, summary=summary, tags=("twice",))
    failure = context.pod_events.last(EventClass.VOLUME_FAILED)
    volume = catalog.facts_in(failure.event.message).get("volume") if failure else None
    if failure and volume and not context.is_full_object and (old := _old_pod(context)):
        summary = (
            f"The volume {volume} does not mount while the old pod {old} runs. "
            "If only one node can use it, that pod holds it."
        )
        evidence = (context.view.quote(failure.event),)
        return Diagnosis(
            "volumes/multi-attach",
            POSSIBLE,
            evidence,
            summary,
            facts={"holder": old},
            tags=("holder", "surge"),
        )
    return diagnose_fs_group(context)


def _old_pod(context: PodContext) -> str:
    """Return a running pod of another revision of the same Deployment, as a table shows it."""

    def by_deployment() -> dict[tuple[str, str], Pod]:
        running = (
            p for p in context.snapshot.every(Pod) if p.listing and p.listing.status == "Running"
        )
        return {(p.namespace, naming.retyped_deployment_of(p.name)): p for p in running}

    name = context.pod.name
    pods, stem = (
        context.view.memoize("running rows", by_deployment),
        naming.retyped_deployment_of(name),
    )
    old = stem and (pods.get((context.pod.namespace, stem)) or pods.get(("", stem)))
    return old.name if old and old.name.rpartition("-")[0] != name.rpartition("-")[0] else ""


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
    """Return the claims in a paste that are this pod's, though it is not shown to name them."""
    if context.is_full_object:
        return []
    shown = context.snapshot.every(PersistentVolumeClaim)

    def unbound() -> list[PersistentVolumeClaim]:
        return [each for each in shown if each.status.phase != "Bound"][:_MOST_SHOWN]

    name, waiting = context.pod.name, context.view.memoize("unbound claims", unbound)
    own = [c for c in waiting if name in c.used_by or (name and c.name.endswith(f"-{name}"))]
    only = waiting or shown
    return [claim.name for claim in own or (only if len(only) == 1 or not name else ())]
