"""Says why a PersistentVolumeClaim has no volume: its class, its provisioner, or no volume fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey
from unstall.analysis.fit import volumes
from unstall.analysis.fit.volumes import NO_PROVISIONER, UNBOUND, Mismatch
from unstall.causes import ages
from unstall.causes.event_errors import has_lapsed
from unstall.causes.rules import needed_drivers, quotas
from unstall.causes.rules.fit import words
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import compact_json, join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from unstall.systems import spelling

_AWAITS_POD = ("WaitForFirstConsumer", "WaitForPodScheduled")
_MOST_VOLUMES = 3


def diagnose_missing(view: ClusterView, ref: Ref) -> Diagnosis:
    """Diagnose a claim that is known not to exist, with the one that was probably meant."""

    def by_namespace() -> dict[str, dict[str, None]]:
        index: dict[str, dict[str, None]] = {}
        for claim in view.every(PersistentVolumeClaim):
            index.setdefault(claim.namespace, {})[claim.name] = None
        return index

    names = view.memoize("claims by namespace", by_namespace).get(ref.namespace, {})
    summary = f"The PersistentVolumeClaim {ref.name} does not exist"
    if near := spelling.near_miss(ref.name, names):
        summary += f", but {near} does"
    elif (namesake := volumes.claims_by_name(view).get(ref.name)) and ref.namespace:
        summary += f" in {ref.namespace}, but does in {namesake.namespace}"
    listed = view.memoize(("claim names", ref.namespace), lambda: join_names(names, 5))
    there = f"The namespace has the claims {listed}." if names else ""
    found = replace(_fault(f"{summary}."), tags=("missing",)).with_evidence(there, claim=ref.name)
    return found if near else quotas.refine_claim(view, found, ref)


def diagnose(view: ClusterView, claim: PersistentVolumeClaim) -> Diagnosis:
    """Return what the evidence shows of an unbound claim. It has a summary if that is a fault."""

    def judge() -> Diagnosis:
        events = view.snapshot.events_about(claim)
        found = _find_fault(view, claim, events) or Diagnosis(UNBOUND, CERTAIN)
        state = f"The {_named(claim)} is {claim.status.phase or 'not bound'}"
        if name := claim.spec.storage_class_name:
            state += f"; it asks for the storage class {name}"
        told = [event for event in events if event.type == "Warning"] or events
        evidence = (f"{state}.", *map(view.quote, told[-1:]), *found.evidence)
        return replace(found, evidence=evidence).with_evidence(claim=claim.name)

    view.ask(Need("events of persistentvolumeclaims", claim.ref, events=True))
    return view.memoize(("claim", claim.ref), judge)


def diagnose_alone(
    view: ClusterView, claim: PersistentVolumeClaim, asked: bool
) -> Iterator[Diagnosis]:
    """Yield the fault of a Pending or Lost claim, whether or not a pod waits for it."""
    if claim.status.phase not in ("Pending", "Lost") or claim.metadata.deletion_timestamp:
        return
    # Whoever pastes a claim without any pod is asking about it.
    asked = asked or not (view.snapshot.live or view.snapshot.coverage or view.every(Pod))
    created = claim.metadata.creation_timestamp
    if not asked and ages.is_new(view, created):
        return
    events, found = view.snapshot.events_about(claim), diagnose(view, claim)
    kind = volumes.class_of(view, claim)
    is_lazy = kind and kind.volume_binding_mode == _AWAITS_POD[0] and not claim.spec.volume_name
    if claim.status.phase == "Pending" and (awaits_pod(view, claim) if events else is_lazy):
        # Waiting for a pod is normal, unless the volumes show that none would bind even then.
        is_doomed = found.summary and (found.confidence is CERTAIN or view.every(PersistentVolume))
        if not (asked and is_doomed):
            return
    elif not (asked or found.summary or any(each.type == "Warning" for each in events[-1:])):
        return
    yield replace(found if events else found.at_most(LIKELY), waited=view.since(created))


def awaits_pod(view: ClusterView, claim: PersistentVolumeClaim) -> bool:
    """Return whether the claim is not to bind until the scheduler has chosen a node for its pod."""
    events = view.snapshot.events_about(claim)
    return bool(events) and events[-1].reason in _AWAITS_POD


def diagnose_bypass(found: Diagnosis, claim: PersistentVolumeClaim) -> Diagnosis:
    """Diagnose a claim that waits for the scheduler, though its pod has a node already."""
    bypass = _fault(
        f"The {_named(claim)} binds only when the scheduler places its pod, and the pod's nodeName "
        "bypasses the scheduler.",
        "Replace nodeName with a nodeSelector on kubernetes.io/hostname.",
    )
    return bypass.at_most(LIKELY).with_evidence(*found.evidence, claim=claim.name)


def _named(claim: PersistentVolumeClaim) -> str:
    """Return "claim NAME". A description that was cut at the top has no name."""
    return f"claim {claim.name}".rstrip()


def _fault(summary: str, change: str = "", root: RootKey | None = None, **facts: str) -> Diagnosis:
    tags = ("claim-change",) if change else ()
    return Diagnosis(
        UNBOUND, CERTAIN, summary=summary, facts={"change": change, **facts}, tags=tags, root=root
    )


def _find_fault(
    view: ClusterView, claim: PersistentVolumeClaim, events: Sequence[Event]
) -> Diagnosis | None:
    if claim.metadata.deletion_timestamp or claim.status.phase == "Terminating":
        going = _fault(
            f"The {_named(claim)} is being deleted, so no new pod can use it.",
            "It goes once no pod uses it. Then create it again, and the pod starts.",
        )
        return replace(going, blocked_by=(claim.ref,))
    if claim.spec.volume_name:
        return _diagnose_named_volume(view, claim)
    name, kind = claim.spec.storage_class_name or "", volumes.class_of(view, claim)
    latest = next((e for e in reversed(events) if catalog.match(e.reason, e.message)), None)
    is_absent = latest is not None and f'"{name}" not found' in latest.message
    if name and (kind.provisioner != NO_PROVISIONER if kind else latest and not is_absent):
        return _diagnose_provisioner(view, claim, kind, events) or _diagnose_volumes(
            view, claim, kind
        )
    if found := _diagnose_volumes(view, claim, kind):
        return found
    if not name:
        return _diagnose_provisioner(view, claim, None, events) or _doubt_without_volumes(
            view, _diagnose_no_class(view, claim, events)
        )
    if kind:
        return _diagnose_no_volume(view, claim, kind)
    return _doubt_without_volumes(view, _diagnose_class(view, name, is_absent))


def _doubt_without_volumes(view: ClusterView, found: Diagnosis | None) -> Diagnosis | None:
    """Doubt a fault of the class where no volume was read.

    A volume made by hand needs no StorageClass. If it does not fit, the claim's events blame the
    class all the same.
    """
    if found is None or view.lists("PersistentVolume") or view.every(PersistentVolume):
        return found
    doubted = replace(found, tags=(*found.tags, "volumes-unread")).at_most(LIKELY)
    return doubted.with_evidence("No PersistentVolume was read, and one made by hand may be meant.")


def _diagnose_class(view: ClusterView, name: str, is_absent: bool) -> Diagnosis | None:
    """Diagnose a class that the evidence does not hold."""
    classes = {each.name: each for each in view.every(StorageClass)}
    proved = is_absent or view.lists("StorageClass")
    if not (proved or classes):
        return None
    summary = f"StorageClass {name} {'does not exist' if proved else 'is not among those shown'}"
    if near := spelling.near_miss(name, classes):
        summary += f", but {near} {'does' if proved else 'is'}"
    elif classes:
        summary += f"; the cluster has {_listed(classes)}"
    other = f"the class {near}" if near else "a class that exists"
    found = _fault(
        f"{summary}.",
        f"Create the StorageClass {name}, and the claim binds. Or make the claim again with "
        f"{other}, since its class cannot be edited.",
        RootKey(Ref("StorageClass", "", name)),
    )
    # Volumes that are shown, though not in full, only bear out what the claim's own event says.
    sure = proved if view.lists("PersistentVolume") else is_absent
    return found if sure else found.at_most(LIKELY)


def _listed(classes: Mapping[str, StorageClass]) -> str:
    return join_names((f"{n}{' (default)' * each.is_default}" for n, each in classes.items()), 5)


def _diagnose_no_class(
    view: ClusterView, claim: PersistentVolumeClaim, events: Sequence[Event]
) -> Diagnosis | None:
    classes = {each.name: each for each in view.every(StorageClass)}
    listed = view.lists("StorageClass")
    if claim.spec.storage_class_name == "":
        return _fault(
            f'The {_named(claim)} has storageClassName "", which turns provisioning off, and no '
            f"volume without a class is {'free' if view.lists('PersistentVolume') else 'shown'}.",
            "Create a volume for it, or make the claim again without that field.",
        )
    told = any("no storage class is set" in event.message for event in events)
    if not (told or listed or classes or claim.origin is Origin.TABLE):
        return None
    summary = f"The {_named(claim)} names no StorageClass"
    if default := next((name for name, each in classes.items() if each.is_default), ""):
        return _fault(
            f"{summary}, and was not given the default, {default}.",
            f"Give it the class {default}. It was made before that was the default, or opts out.",
            claim_patch=_class_patch(default),
        )
    able = [name for name, each in classes.items() if each.provisioner != NO_PROVISIONER]
    if classes:
        summary += f", and none of the cluster's is the default: it has {_listed(classes)}."
    else:
        summary += f", and the cluster has {'none at all' if listed else 'given it no default'}."
    change = "Install a provisioner and mark its class as the default, or create a volume by hand."
    if able:
        change = f"Mark a class such as {able[0]} as the default. Claims that wait then get it."
    root = RootKey(Ref("StorageClass"), "no default")
    found = _fault(summary, change, root, default_class=able[0] if able else "")
    return found if told or listed else found.at_most(LIKELY)


def _class_patch(name: str) -> str:
    return compact_json({"spec": {"storageClassName": name}})


def _diagnose_provisioner(
    view: ClusterView,
    claim: PersistentVolumeClaim,
    kind: StorageClass | None,
    events: Sequence[Event],
) -> Diagnosis | None:
    """Diagnose from what the provisioner says, or from its silence."""
    name = claim.spec.storage_class_name or ""
    failures = (e for e in reversed(events) if e.reason == "ProvisioningFailed")
    # The class may have been missing at first.
    failure = next((e for e in failures if f'"{name}" not found' not in e.message), None)
    waits = next((e for e in reversed(events) if e.reason == "ExternalProvisioning"), None)
    driver = catalog.facts_in(waits.message).get("driver", "") if waits else ""
    driver = driver or (kind.provisioner if kind else "")
    who, root = _provisioner(driver, name), RootKey(Ref("StorageClass"), driver or name)
    if failure:
        error = catalog.facts_in(failure.message).get("error", failure.reason)
        found = _fault(f"{who} fails: {error}.", storage_class=name, error=error)
        found = replace(found, tags=("provisioner", "quoted"))
        is_silent = needed_drivers.is_unanswered(failure.message) or has_lapsed(failure, view)
        return needed_drivers.with_provisioner(view, found, driver, events) if is_silent else found
    # Events expire, or were left out. Its pods may still show that it cannot answer.
    if not (waits or (kind and not events and kind.volume_binding_mode == "Immediate")):
        return None
    found = replace(_fault("", root=root, driver=driver), tags=("provisioner", "quoted"))
    found = needed_drivers.with_provisioner(view, found, driver, events)
    if any(event.reason == "Provisioning" for event in events):
        summary = f"{who} has begun on the {_named(claim)}, and has not finished."
    elif found.blocked_by or "provider-runs" in found.tags:
        summary = f"{who} has not answered."
    else:
        summary = f"{who} has not answered. It is not installed, or not running."
    return replace(found, summary=summary).at_most(LIKELY) if waits or found.blocked_by else None


def _provisioner(driver: str, class_name: str) -> str:
    return " ".join(
        filter(None, ("The provisioner", driver, class_name and f"of the class {class_name}"))
    )


def _diagnose_no_volume(
    view: ClusterView, claim: PersistentVolumeClaim, kind: StorageClass
) -> Diagnosis | None:
    if volumes.volumes_by_class(view).get(kind.name):
        return None
    listed = view.lists("PersistentVolume")
    found = _fault(
        f"StorageClass {kind.name} has no provisioner, and no PersistentVolume of that class "
        f"{'exists' if listed else 'is shown'}.",
        f"Create a PersistentVolume of the class {kind.name} for the {_named(claim)}.",
        RootKey(kind.ref, "no volume"),
    )
    return found if listed else found.at_most(LIKELY)


def _diagnose_named_volume(view: ClusterView, claim: PersistentVolumeClaim) -> Diagnosis | None:
    name, volume = claim.spec.volume_name, volumes.volume_of(view, claim)
    if volume and (why := volumes.mismatches(claim, volume)):
        summary = f"The {_named(claim)} names the volume {name}, which {_why(claim, volume, why)}."
        return _with_remedy(summary, claim, volume, why)
    if volume is None and (claim.status.phase == "Lost" or view.lists("PersistentVolume")):
        return _fault(
            f"The {_named(claim)} names the volume {name}, which does not exist.",
            f"Create the PersistentVolume {name}, or make the claim again without volumeName.",
        )
    return None


def _diagnose_volumes(
    view: ClusterView, claim: PersistentVolumeClaim, kind: StorageClass | None
) -> Diagnosis | None:
    """Diagnose a claim that needs a volume made by hand, from the one that comes nearest."""
    if kind and kind.provisioner != NO_PROVISIONER:
        return None
    name = claim.spec.storage_class_name or ""
    ranked = volumes.candidates(view, claim, name)
    if not ranked or Mismatch.TAKEN in ranked[0][1]:
        ranked = _of_another_class(view, claim) or ranked
    if not ranked:
        return None
    volume, why = ranked[0]
    if not why:
        return _diagnose_unseen_mismatch(claim, volume, kind)
    others = f" The other {pluralize(len(ranked) - 1, 'volume')} of its class" * (len(ranked) > 1)
    summary = f"No volume fits the {_named(claim)}: {volume.name} {_why(claim, volume, why)}."
    if Mismatch.TAKEN in why and others:
        summary += f"{others} {'is' if len(ranked) == 2 else 'are'} taken too."
    evidence = (
        f"The volume {other.name} {_why(claim, other, reasons)}."
        for other, reasons in ranked[1 : 1 + _MOST_VOLUMES]
    )
    found = _with_remedy(summary, claim, volume, why).with_evidence(*evidence)
    # A class that is unread may have a provisioner, and a file may not hold every volume.
    sure = view.lists("PersistentVolume") and (kind or not name or view.lists("StorageClass"))
    return found if sure else found.at_most(LIKELY)


def _of_another_class(
    view: ClusterView, claim: PersistentVolumeClaim
) -> Sequence[tuple[PersistentVolume, list[Mismatch]]]:
    """Return a free volume that only its class keeps from the claim."""
    own = claim.spec.storage_class_name or ""
    others = (name for name in volumes.volumes_by_class(view) if name != own)
    for name in others:
        nearest = volumes.candidates(view, claim, name)[0]
        # A spare volume of some other class does not show that the claim's was a mistake.
        related = not (own and name) or spelling.is_misspelt(own, name)
        if nearest[1] == [Mismatch.CLASS] and (related or volumes.class_of(view, claim)):
            return [nearest]
    return ()


def _diagnose_unseen_mismatch(
    claim: PersistentVolumeClaim, volume: PersistentVolume, kind: StorageClass | None
) -> Diagnosis | None:
    """Say what a free volume offers, where a paste hides what an unbound claim asks for."""
    if claim.spec.access_modes or (kind and kind.volume_binding_mode != "Immediate"):
        return None
    size, modes = volume.spec.capacity.get("storage"), join_names(volume.spec.access_modes)
    return _fault(
        f"The {_named(claim)} does not bind to the free volume {volume.name}, so it asks for "
        f"more than {size}, for another access mode than {modes}, or for labels.",
    ).at_most(LIKELY)


def _why(claim: PersistentVolumeClaim, volume: PersistentVolume, why: Sequence[Mismatch]) -> str:
    wanted, offered = claim.spec, volume.spec
    held = offered.claim_ref
    holder = words.pod_name(Ref("", held.namespace, held.name)) if held else "an earlier claim"
    taken = "already bound to" if volume.status.phase == "Bound" else "kept for"

    def class_(name: str | None) -> str:
        return f"the class {name}" if name else "no class"

    clauses = {
        Mismatch.RELEASED: f"is Released, and still refers to the deleted claim {holder}",
        Mismatch.SIZE: f"has {offered.capacity.get('storage')} where the claim asks for "
        f"{wanted.resources.requests.get('storage')}",
        Mismatch.ACCESS_MODES: f"offers {join_names(offered.access_modes)} where the claim asks "
        f"for {join_names(wanted.access_modes)}",
        Mismatch.VOLUME_MODE: f"has the volumeMode {volumes.volume_mode_of(volume)} where the "
        f"claim has {volumes.volume_mode_of(claim)}",
        Mismatch.SELECTOR: f"does not match the claim's selector {words.picked(wanted.selector)}",
        Mismatch.CLASS: f"has {class_(offered.storage_class_name)} where the claim has "
        f"{class_(wanted.storage_class_name)}",
        Mismatch.UNUSABLE: "has failed" if volume.status.phase == "Failed" else "is being deleted",
        Mismatch.TAKEN: f"is {taken} the claim {holder}",
    }
    return ", and ".join(clauses[each] for each in why)


def _with_remedy(
    summary: str, claim: PersistentVolumeClaim, volume: PersistentVolume, why: Sequence[Mismatch]
) -> Diagnosis:
    name, class_name = volume.name, claim.spec.storage_class_name
    if list(why) == [Mismatch.RELEASED]:
        change = f"If the claim may have the data that is on {name}, clear the volume's claimRef."
        return _fault(summary, change, volume=name, volume_patch='{"spec":{"claimRef":null}}')
    if list(why) == [Mismatch.CLASS] and class_name is None:
        patch = _class_patch(volume.spec.storage_class_name)
        return _fault(summary, "Give the claim the volume's class.", claim_patch=patch)
    if list(why) == [Mismatch.CLASS]:
        change = f"If {name} was made for this claim, give it the claim's class."
        return _fault(summary, change, volume=name, volume_patch=_class_patch(class_name or ""))
    if Mismatch.TAKEN in why or Mismatch.UNUSABLE in why:
        return _fault(summary, "A volume serves only one claim. Create another for this one.")
    change = f"Correct {name}, or make the claim again to match it. A claim cannot be edited so."
    return _fault(summary, change)
