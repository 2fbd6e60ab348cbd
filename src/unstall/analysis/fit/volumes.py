"""Matches claims with volumes, and finds the nodes on which a pod's volumes can be used."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum, auto
from functools import partial

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.node_index import NodeIndex
from unstall.analysis.fit.obstacles import VolumeTie
from unstall.model.meta import NodeSelector, NodeSelectorTerm, Origin, Ref, Requirement
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.storage import (
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from unstall.systems import resources, selectors

UNBOUND = "volumes/pvc-unbound"  # the cause of a pod whose claim has no volume
NO_PROVISIONER = "kubernetes.io/no-provisioner"
# Older volumes say where they are by these labels, and the scheduler honours them.
_ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")


class Mismatch(IntEnum):
    """Why a volume does not bind to a claim. The earlier, the nearer the volume is to binding."""

    RELEASED = auto()  # it still refers to a claim that is gone
    SIZE = auto()
    ACCESS_MODES = auto()
    VOLUME_MODE = auto()
    SELECTOR = auto()
    CLASS = auto()
    UNUSABLE = auto()  # it has failed, or is being deleted
    TAKEN = auto()  # it is bound to another claim, or reserved for one


def mismatches(claim: PersistentVolumeClaim, volume: PersistentVolume) -> list[Mismatch]:
    """Return all that keeps the two from binding, as far as the evidence shows their fields."""
    wanted, offered, holder = claim.spec, volume.spec, volume.spec.claim_ref
    phase = volume.status.phase
    modes = (volume_mode_of(claim), volume_mode_of(volume))
    size, capacity = size_of(wanted.resources.requests), size_of(offered.capacity)
    rules = selectors.requirements(wanted.selector) if wanted.selector else ()
    labelled = volume.origin is Origin.TABLE or selectors.matches(rules, volume.metadata.labels)
    is_ours = holder and holder.name == claim.name and claim.namespace in ("", holder.namespace)
    found = {
        Mismatch.RELEASED: phase == "Released",
        Mismatch.SIZE: 0 < capacity < size,
        Mismatch.ACCESS_MODES: offered.access_modes
        and not set(wanted.access_modes) <= set(offered.access_modes),
        Mismatch.VOLUME_MODE: all(modes) and modes[0] != modes[1],
        Mismatch.SELECTOR: not (labelled or wanted.volume_name or is_ours),
        Mismatch.CLASS: (wanted.storage_class_name or "") != offered.storage_class_name,
        Mismatch.UNUSABLE: phase in ("Failed", "Terminating") or volume.metadata.deletion_timestamp,
        Mismatch.TAKEN: holder and not is_ours and phase not in ("Released", "Failed"),
    }
    return [mismatch for mismatch, holds in found.items() if holds]


def size_of(amounts: Mapping[str, str | float]) -> int:
    """Return the bytes of storage in a request or a capacity, or 0 if it is not shown."""
    return resources.amount("storage", amounts.get("storage", 0)) or 0


def volume_mode_of(each: PersistentVolumeClaim | PersistentVolume) -> str:
    """Return "Filesystem" or "Block", or "" where a table does not show which."""
    return each.spec.volume_mode or ("" if each.origin is Origin.TABLE else "Filesystem")


def volumes_by_class(view: ClusterView) -> Mapping[str, Sequence[PersistentVolume]]:
    """Return the volumes of each class, with those that no claim is bound to first."""

    def index() -> dict[str, list[PersistentVolume]]:
        found = defaultdict(list)
        for volume in sorted(view.every(PersistentVolume), key=lambda v: v.status.phase == "Bound"):
            found[volume.spec.storage_class_name].append(volume)
        return found

    view.ask(Need("persistentvolumes", Ref("PersistentVolume")))
    return view.memoize("volumes by class", index)


def candidates(
    view: ClusterView, claim: PersistentVolumeClaim, class_name: str
) -> Sequence[tuple[PersistentVolume, list[Mismatch]]]:
    """Return the volumes of a class with what keeps each from the claim, the nearest first.

    Claims that ask for the same get the very same list.
    """

    def rank() -> list[tuple[PersistentVolume, list[Mismatch]]]:
        judged = ((volume, mismatches(claim, volume)) for volume in volumes)
        return sorted(judged, key=lambda pair: (Mismatch.TAKEN in pair[1], len(pair[1]), pair[1]))

    def holders() -> set[str]:
        return {v.spec.claim_ref.name for v in view.every(PersistentVolume) if v.spec.claim_ref}

    volumes = volumes_by_class(view).get(class_name, ())
    named = claim.name in view.memoize("claims that volumes name", holders) and claim.ref
    return view.memoize(("candidates", class_name, repr(claim.spec), claim.origin, named), rank)


def class_of(view: ClusterView, claim: PersistentVolumeClaim) -> StorageClass | None:
    """Return the claim's StorageClass, if it names one that the evidence holds."""
    view.ask(Need("storageclasses", Ref("StorageClass")))  # only a list shows one absent
    return view.get(StorageClass, Ref("StorageClass", "", claim.spec.storage_class_name or ""))


def find_claim(view: ClusterView, namespace: str, name: str) -> PersistentVolumeClaim | None:
    """Return a claim. In a paste, either it or the pod may have lost its namespace."""
    found = view.lookup(PersistentVolumeClaim, Ref("PersistentVolumeClaim", namespace, name))
    namesake = None if found else claims_by_name(view).get(name)
    return namesake if namesake and "" in (namespace, namesake.namespace) else found


def claims_by_name(view: ClusterView) -> Mapping[str, PersistentVolumeClaim]:
    """Return a claim for each name, in whatever namespace."""
    return view.memoize(
        "claims by name", lambda: {claim.name: claim for claim in view.every(PersistentVolumeClaim)}
    )


def volume_of(view: ClusterView, claim: PersistentVolumeClaim) -> PersistentVolume | None:
    """Return the volume that the claim names."""
    name = claim.spec.volume_name
    return view.lookup(PersistentVolume, Ref("PersistentVolume", "", name)) if name else None


def driver_of(view: ClusterView, claim: PersistentVolumeClaim) -> str:
    """Return the CSI driver of the claim's volume or, without that, its class's provisioner."""
    if volume := volume_of(view, claim):
        return volume.spec.csi.driver
    kind = view.get(StorageClass, Ref("StorageClass", "", claim.spec.storage_class_name or ""))
    return kind.provisioner if kind else ""


def attachments_of(view: ClusterView, volume: str) -> Sequence[VolumeAttachment]:
    """Return the attachments of the PersistentVolume of this name."""
    view.ask_for("", "VolumeAttachment")
    pairs = ((a.spec.source.persistent_volume_name, a) for a in view.every(VolumeAttachment))
    return view.grouped("attachments by volume", lambda: pairs).get(volume, ())


def ties(view: ClusterView, pod: Pod) -> Iterator[VolumeTie]:
    """Yield the nodes that each of the pod's claims rules out."""
    for name in pod.volume_claims:
        claim = find_claim(view, pod.namespace, name)
        if claim and (tie := view.memoize(("tie", claim.ref), partial(tie_of, view, claim))):
            yield tie


def tie_of(view: ClusterView, claim: PersistentVolumeClaim) -> VolumeTie | None:
    """Return where the claim's volume is or, if it has none yet, where it could get one."""
    terms: Sequence[NodeSelectorTerm] = ()
    if claim.spec.volume_name:
        volume = volume_of(view, claim)
        source, terms = f"volume {claim.spec.volume_name}", _terms_of(volume) if volume else ()
    elif (kind := class_of(view, claim)) and kind.provisioner != NO_PROVISIONER:
        source = f"StorageClass {kind.name}"
        terms = [
            NodeSelectorTerm(
                tuple(Requirement(e.key, "In", e.values) for e in term.match_label_expressions)
            )
            for term in kind.allowed_topologies
        ]
    elif claim.spec.storage_class_name:
        ranked = candidates(view, claim, claim.spec.storage_class_name)
        source, terms = view.memoize(("free volumes", id(ranked)), lambda: _free_volumes(ranked))
    if not terms:
        return None
    index, allowed = NodeIndex.of(view), NodeSelector(tuple(terms))
    usable = view.memoize(("matching", allowed), lambda: index.matching(allowed))
    return VolumeTie(index.everything & ~usable, claim.name, source, allowed)


def _free_volumes(
    ranked: Sequence[tuple[PersistentVolume, list[Mismatch]]],
) -> tuple[str, list[NodeSelectorTerm]]:
    free = [volume for volume, why in ranked if not why]
    each = [_terms_of(volume) for volume in free]
    source = f"volume {free[0].name}" if len(free) == 1 else f"choice of {len(free):,} volumes"
    return source, list(dict.fromkeys(t for terms in each for t in terms)) if all(each) else []


def _terms_of(volume: PersistentVolume) -> Sequence[NodeSelectorTerm]:
    if required := volume.spec.node_affinity.required:
        return required.node_selector_terms
    labels = volume.metadata.labels
    zones = next((labels[key].split("__") for key in _ZONE_LABELS if key in labels), None)
    keys = _ZONE_LABELS if zones else ()
    return [NodeSelectorTerm((Requirement(key, "In", tuple(zones or ())),)) for key in keys]
