"""Diagnoses a Service or a claim that a ResourceQuota refuses.

A refusal leaves no object. What shows it is an error that its maker reports, or that something
needs the object while a quota for its kind is used up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from unstall.analysis import catalog, services
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, Diagnosis, RootKey
from unstall.causes import event_errors
from unstall.model.meta import Ref
from unstall.model.provisioning import ResourceQuota
from unstall.model.workload import WORKLOAD_KINDS
from unstall.systems import quantities

EXCEEDED = "service/quota-exceeded"

_CLAIM = "PersistentVolumeClaim"
# By kind: the resources that every object counts against, and those that only some do.
_RESOURCES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "Service": (("services", "count/services"), ("services.loadbalancers", "services.nodeports")),
    _CLAIM: (
        ("persistentvolumeclaims", "count/persistentvolumeclaims", "requests.storage"),
        ("*.storageclass.storage.k8s.io/*",),
    ),
}
_MARK = "exceeded quota"
_REFUSED_SERVICE = (
    rf'services \\?"([\w-]{{1,63}})\\?" is forbidden: {_MARK}: \S{{1,254}} requested: (\S{{1,300}})'
)


def refine_service(
    view: ClusterView, diagnosis: Diagnosis, ref: Ref, lack: services.MissingBackend
) -> Diagnosis:
    """Blame the quota for a Service that is missing, unless another is probably meant."""
    if lack.is_port or lack.meant or not (found := _used_up(view, ref)):
        return diagnosis
    quota, sentence = found
    summary = f"{diagnosis.summary or diagnosis.facts['missing']} {sentence}"
    facts = {"quota": quota, "namespace": ref.namespace}
    return Diagnosis(EXCEEDED, LIKELY, (), summary, facts=facts, root=RootKey(ref, ref.name))


def refine_claim(view: ClusterView, diagnosis: Diagnosis, ref: Ref) -> Diagnosis:
    """Say of a claim that is missing that a quota would refuse it, if one would."""
    if not (found := _used_up(view, ref)):
        return diagnosis
    quota, sentence = found
    summary = f"{diagnosis.summary} {sentence}"
    return replace(diagnosis, summary=summary, tags=("quota",)).with_evidence(quota=quota)


def reported(view: ClusterView) -> Iterator[tuple[Ref, Diagnosis]]:
    """Yield each object, such as an operator's, that says that a quota refuses what it makes."""
    for ref, (message, quote) in {ref: told for ref, *told in _errors(view)}.items():
        name, match = catalog.facts_in(message).get("refused"), catalog.match("", message)
        if match and name:
            refused = Ref("Service" if match.cause == EXCEEDED else _CLAIM, ref.namespace, name)
            view.ask_for(ref.namespace, refused.kind)
            if refused not in view.snapshot.objects:
                found = event_errors.to_diagnosis(match, message, quote)
                yield ref, replace(found, root=RootKey(refused, name))


def _errors(view: ClusterView) -> list[tuple[Ref, str, str]]:
    """Return the refusals in events and conditions: who reports each, its message and its quote."""
    snapshot = view.snapshot
    said = [
        (ref, events[-1].message, view.quote(events[-1]))
        for ref, every in snapshot.events.items()
        if ref.kind != "Pod" and not ref.is_a(*WORKLOAD_KINDS)
        if (events := [each for each in every if _MARK in each.message])
        if not event_errors.has_lapsed(events[-1], view)
    ]
    said += (
        (ref, each.message, quote_message(f"{each.type}={each.status}", each.message))
        for ref, resource in snapshot.generic.items()
        for each in resource.conditions
        if _MARK in each.message
    )
    return said


def _refused_for(view: ClusterView, service: Ref) -> list[str]:
    """Return the resources that errors say this Service has requested in vain."""

    def pairs() -> Iterator[tuple[tuple[str, str], str]]:
        messages = [(ref.namespace, message) for ref, message, _ in _errors(view)]
        messages += (("", each.text) for each in view.snapshot.notes if _MARK in each.text)
        for namespace, message in messages:
            for name, requested in re.findall(_REFUSED_SERVICE, message):
                for each in requested.split(","):
                    yield (namespace, name), each.partition("=")[0]

    found = view.grouped("refused services", pairs)
    return [each for at in (service.namespace, "") for each in found.get((at, service.name), ())]


def _used_up(view: ClusterView, ref: Ref) -> tuple[str, str] | None:
    """Return the name of a quota that has no room for this object, and a sentence that says so."""
    view.ask_for(ref.namespace, "ResourceQuota")
    quotas = view.in_namespace(ResourceQuota, ref.namespace)
    always, sometimes = _RESOURCES[ref.kind]
    if quotas and ref.kind == "Service":  # most are of neither type, so an error must show it
        sometimes = tuple(each for each in _refused_for(view, ref) if each in sometimes)
    for quota in quotas:
        for figures in _spent(quota, always, least=0):
            return quota.name, f"The ResourceQuota {quota.name} has no room for it: {figures}."
    for quota in quotas:
        # A limit of 0 on these is a common policy, under which other Services and claims are made.
        for figures in _spent(quota, sometimes, least=1):
            return quota.name, f"The ResourceQuota {quota.name} may have refused it: {figures}."
    return None


def _spent(quota: ResourceQuota, patterns: Sequence[str], least: float) -> Iterator[str]:
    for name, hard in quota.status.hard.items():
        used = quota.status.used.get(name)
        limit, spent = quantities.parse(hard), quantities.parse(used)
        is_spent = limit is not None and spent is not None and spent >= limit >= least
        if is_spent and any(fnmatchcase(name, pattern) for pattern in patterns):
            yield f"{used} of {hard} {name} are used"
