"""Diagnoses a deleted object that a finalizer holds, and finds the controller that owes it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from unstall.analysis import providers
from unstall.analysis.catalog import products
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey
from unstall.analysis.owners import pods_of
from unstall.analysis.providers import Provider
from unstall.causes import ages
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref, Resource
from unstall.model.phrasing import compact_json, join_names
from unstall.model.pod import Pod
from unstall.model.storage import PersistentVolume, PersistentVolumeClaim

FINALIZER = "termination/finalizer"
IN_USE = "termination/volume-in-use"

_CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
_VOLUME_PROTECTION = "kubernetes.io/pv-protection"
_FOREGROUND = "foregroundDeletion"
_CONTROLLERS = ("Deployment", "StatefulSet")
_CONTROLLER_SUFFIX = r"s?-(?:operator|controller)(?:-controller)?(?:-manager)?$"


def diagnose(view: ClusterView, resource: Resource, _asked: bool) -> Iterator[Diagnosis]:
    """Yield what holds a deleted object that is not a pod, once it should have gone."""
    finalizers = resource.metadata.finalizers
    if not is_overdue(view, resource):
        return
    late = view.since(resource.metadata.deletion_timestamp)
    if in_use := _diagnose_use(view, resource):
        found = [in_use]  # the other finalizers wait for that
    else:
        found = [explain(view, name, resource) for name in dict.fromkeys(finalizers)]
    yield from (replace(each, waited=late) for each in found)


def is_overdue(view: ClusterView, resource: Resource) -> bool:
    """Return whether a deleted object has had the time that it and what it waits for usually take.

    An object that was saved alone does not show how late it is, and somebody is asking about it.
    """
    late = view.since(resource.metadata.deletion_timestamp)
    if late is None or not ages.has_clock(view):
        return True
    if late < allowance(view, resource.metadata.finalizers):
        return False
    awaited = _users_of(view, resource) or _dependent_pods(view, resource)
    return not awaited or not all(is_leaving(view, pod) for pod in awaited)


def allowance(view: ClusterView, finalizers: Iterable[str]) -> float:
    """Return the seconds that the controllers of these finalizers are given."""
    known = filter(None, map(products.known_finalizer, finalizers))
    return view.slow * max((each.patience for each in known), default=1)


def is_leaving(view: ClusterView, pod: Pod) -> bool:
    """Return whether a pod is deleted, and still has time to stop."""
    late = view.since(pod.metadata.deletion_timestamp)
    return late is not None and late < view.slow


def explain(view: ClusterView, name: str, held: Resource | None = None) -> Diagnosis:
    """Return the diagnosis for one finalizer: who should remove it, and what forcing it costs."""
    known = products.known_finalizer(name)
    domain, slash, _ = name.partition("/")
    guess = f"the controller for {domain}" if slash else "the controller that added it"
    diagnosis = Diagnosis(
        FINALIZER,
        CERTAIN,
        tags=("harmless",) if known and not known.risk else (),
        root=RootKey(Ref("Finalizer"), name),
    ).with_evidence(
        f"The finalizer {name} waits for {known.waits_for}." if known else "",
        finalizer=name,
        controller=known.controller if known else guess,
        risk=known.risk if known else "",
    )
    diagnosis = _with_controller(view, diagnosis, name, held)
    if held is None:
        return diagnosis
    finalizers = held.metadata.finalizers
    others = [each for each in finalizers if each != name]
    # A custom resource takes no strategic patch. The test keeps another finalizer from going.
    path = f"/metadata/finalizers/{finalizers.index(name)}"
    patch: object = [{"op": "test", "path": path, "value": name}, {"op": "remove", "path": path}]
    # Any other can name it, which still holds once an earlier one has gone.
    if is_built_in := held.ref.is_a(*(kind for kind, row in KINDS.items() if not row.custom)):
        patch = {"metadata": {"$deleteFromPrimitiveList/finalizers": [name]}}
    if name == _FOREGROUND and (owned := view.snapshot.owned_by(held.ref)):
        diagnosis = replace(diagnosis, blocked_by=tuple(each.ref for each in owned), root=None)
    errors = () if isinstance(held, Pod) else view.snapshot.events_about(held)[-1:]
    return diagnosis.with_evidence(
        f"It also has the finalizer {join_names(others)}." if others else "",
        *(view.quote(event) for event in errors if event.type == "Warning"),
        held="pod" if isinstance(held, Pod) else held.ref.type_and_name,
        object=held.ref.type_and_name,
        patch=compact_json(patch),
        patch_type="strategic" if is_built_in else "json",
    )


def _with_controller(
    view: ClusterView, diagnosis: Diagnosis, finalizer: str, held: Resource | None
) -> Diagnosis:
    """Add the state of the finalizer's controller, where the evidence shows which that is."""
    manager = held.metadata.labels.get("app.kubernetes.io/managed-by", "") if held else ""
    known = products.known_finalizer(finalizer)
    if known and not known.deployment:
        return diagnosis
    view.ask_for("", *_CONTROLLERS)
    named, alike = view.memoize(
        ("controllers", finalizer, manager), lambda: _controllers(view, finalizer, manager)
    )
    if not (named or alike):
        is_gone = known and all(map(view.lists, _CONTROLLERS))
        gone = f"No workload is called {known.deployment}, its usual name." if known else ""
        return diagnosis.with_evidence(gone if is_gone else "")
    controller = max(named or alike, key=lambda each: each.ready_pods)
    ref, tags = controller.ref, diagnosis.tags
    state = "is ready" if controller.ready_pods else controller.outage
    if controller.ready_pods or controller.is_stopped:
        tags += ("controller-runs" if controller.ready_pods else "controller-stopped",)
    elif named:
        view.ask_for_workloads(ref.namespace)
        diagnosis = replace(diagnosis, blocked_by=(ref,))
    which = "Its controller" if named else "To judge by its name, its controller"
    return replace(diagnosis, tags=tags).with_evidence(
        f"{which} is {ref.type_and_name} in {ref.namespace}, which {state}.",
        controller_workload=ref.type_and_name,
        controller_namespace=ref.namespace,
        controller_state=state if named and not controller.ready_pods else "",
    )


def _controllers(
    view: ClusterView, finalizer: str, manager: str
) -> tuple[list[Provider], list[Provider]]:
    """Return the workloads that the catalogue or the object names, and those with a like name."""
    workloads = [each for each in providers.every(view) if each.is_a(*_CONTROLLERS)]
    if known := products.known_finalizer(finalizer):  # Helm puts the release's name in front
        return [each for each in workloads if each.is_named([f"(?:^|-){known.deployment}$"])], []
    domain, _, path = finalizer.partition("/")
    labels = domain.split(".")[:-1]
    names = {manager, *(word for word in (*labels, path) if re.search(_CONTROLLER_SUFFIX, word))}
    stems = {label.removesuffix("s") for label in labels}
    suffixed = ((each, re.split(_CONTROLLER_SUFFIX, each.ref.name)) for each in workloads)
    alike = [each for each, (stem, *rest) in suffixed if rest and stem in stems]
    return [each for each in workloads if each.ref.name in names], alike


def _diagnose_use(view: ClusterView, resource: Resource) -> Diagnosis | None:
    """Diagnose a claim that a pod still uses, or a volume that a claim is still bound to."""
    if isinstance(resource, PersistentVolume):
        return _diagnose_binding(view, resource)
    if not isinstance(resource, PersistentVolumeClaim):
        return None
    finalizers = resource.metadata.finalizers
    if finalizers and _CLAIM_PROTECTION not in finalizers:
        return None
    users = [pod for pod in _users_of(view, resource) if not is_leaving(view, pod)]
    users.sort(key=lambda pod: pod.has_ended)
    names = [pod.name for pod in users] or resource.used_by
    if not names and (view.lists("Pod", resource.namespace) or not finalizers):
        return None
    has_ended = bool(users) and users[0].has_ended
    going = tuple(pod.ref for pod in users if pod.metadata.deletion_timestamp)
    state = "finished " if has_ended else "terminating " if len(going) == len(names) else ""
    who = f"the {state}pod{'s' * (len(names) > 1)} {join_names(names)}"
    summary = (
        f"The deleted claim {resource.name} stays while {who} "
        f"use{'s' * (len(names) == 1)} it ({_CLAIM_PROTECTION})."
    )
    return Diagnosis(
        IN_USE,
        CERTAIN if users and finalizers else LIKELY,
        summary=summary if names else "",
        tags=("finished" if has_ended else "running" if names else "unseen",),
        blocked_by=going,
        root=RootKey(resource.ref),
    ).with_evidence(
        "A pod that has finished holds its claims until it is deleted." if has_ended else "",
        claim=resource.name,
        volume=resource.spec.volume_name,
        pod=names[0] if names else "",
    )


def _diagnose_binding(view: ClusterView, volume: PersistentVolume) -> Diagnosis | None:
    bound = volume.spec.claim_ref
    is_protected = _VOLUME_PROTECTION in volume.metadata.finalizers
    if not (bound and is_protected and volume.status.phase in ("Bound", "Terminating")):
        return None
    claim = Ref("PersistentVolumeClaim", bound.namespace, bound.name)
    found = view.lookup(PersistentVolumeClaim, claim)
    summary = (
        f"The deleted volume {volume.name} stays while the claim {claim.name} in "
        f"{claim.namespace} is bound to it ({_VOLUME_PROTECTION})."
    )
    return Diagnosis(
        IN_USE,
        CERTAIN,
        summary=summary,
        tags=("bound",),
        blocked_by=(claim,) if found and found.metadata.deletion_timestamp else (),
        root=RootKey(volume.ref),
    ).with_evidence(claim=claim.name, volume=volume.name, claim_namespace=claim.namespace)


def _users_of(view: ClusterView, claim: Resource) -> Sequence[Pod]:
    """Return the pods that hold a claim: those that have a node, even if they have finished."""
    if not isinstance(claim, PersistentVolumeClaim):
        return ()
    view.ask_for(claim.namespace, "Pod")

    def pairs() -> Iterator[tuple[str, Pod]]:
        placed = (pod for pod in view.in_namespace(Pod, claim.namespace) if pod.spec.node_name)
        return ((name, pod) for pod in placed for name in pod.volume_claims)

    return view.grouped(("pods by claim", claim.namespace), pairs).get(claim.name, ())


def _dependent_pods(view: ClusterView, owner: Resource) -> Sequence[Pod]:
    return pods_of(view, owner.ref) if _FOREGROUND in owner.metadata.finalizers else ()
