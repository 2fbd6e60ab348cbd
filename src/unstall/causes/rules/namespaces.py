"""Diagnoses a deleted namespace that does not go, from what its controller reports."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from unstall.analysis import catalog, services
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Backend, Diagnosis, RootKey
from unstall.causes import ages
from unstall.causes.rules import finalizers, webhooks
from unstall.model import kinds
from unstall.model.extensions import APIService
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.namespaces import Namespace
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.snapshot import Need

STUCK = "termination/namespace-stuck"
REFUSED = "termination/cleanup-refused"

_DISCOVERY = "NamespaceDeletionDiscoveryFailure"
_FAILURE = "NamespaceDeletionContentFailure"
_CONTENT = "NamespaceContentRemaining"
_FINALIZERS = "NamespaceFinalizersRemaining"
_MOST_KINDS = 12


def diagnose(view: ClusterView, namespace: Namespace, _asked: bool) -> Iterator[Diagnosis]:
    """Yield each thing that keeps a deleted namespace: an API, a refusal, or its contents."""
    deleted = namespace.metadata.deletion_timestamp
    is_deleted = deleted or namespace.status.phase == "Terminating"
    if not (is_deleted and finalizers.is_overdue(view, namespace)):
        return
    said = {
        each.type: each.message for each in namespace.status.conditions if each.status == "True"
    }
    # The controller reports as a failure, too, that objects outlast its wait for them.
    failure = re.sub(r"unexpected items still remain[^=]*+=[\w.-]*+", "", said.get(_FAILURE, ""))
    found = [
        *_diagnose_discovery(view, namespace, said.get(_DISCOVERY, "")),
        *_diagnose_refusal(view, namespace, failure),
    ]
    found += _diagnose_contents(view, namespace, said, is_explained=bool(found))
    for each in found:
        yield replace(each, waited=view.since(deleted)).with_evidence(namespace=namespace.name)


def _diagnose_discovery(
    view: ClusterView, namespace: Namespace, message: str
) -> Iterator[Diagnosis]:
    if not message:
        return
    apis = re.findall(r"(?<![\w./-])([\w.-]++)/(v\d\w*+): ", message)
    refs = [Ref("APIService", "", f"{version}.{group}") for group, version in dict.fromkeys(apis)]
    view.ask_for("", "APIService")
    names = join_names(ref.name for ref in refs)
    summary = (
        f"The namespace {namespace.name} cannot be emptied while the APIService {names} is "
        "unavailable."
    )
    yield Diagnosis(
        STUCK,
        CERTAIN if all(view.get(APIService, ref) for ref in refs) else LIKELY,
        (quote_message(_DISCOVERY, message),),
        summary if refs else "",
        facts={"api_service": refs[0].name if refs else ""},
        tags=("discovery",),
        root=RootKey(Ref("APIService"), names or "discovery"),
        blocked_by=tuple(refs),
    )


def _diagnose_refusal(view: ClusterView, namespace: Namespace, message: str) -> Iterator[Diagnosis]:
    """Diagnose the error that the namespace controller gets when it deletes the contents."""
    if not (error := message.partition(": ")[2].strip(", ")):
        return
    facts = catalog.facts_in(error)
    webhook = facts.get("webhook", "")
    diagnosis = Diagnosis(
        REFUSED,
        CERTAIN,
        (quote_message(_FAILURE, message),),
        message=error,
        root=RootKey(Ref("Webhook") if webhook else namespace.ref, webhook),
    )
    if name := facts.get("webhook_service"):
        service = Ref("Service", facts["webhook_namespace"], name)
        is_gone = services.find(view, service) is None and (
            view.lists("Service", service.namespace) or f'service "{name}" not found' in error
        )
        kind = f"webhook {webhook}" if webhook else "conversion webhook"
        fault = "does not exist" if is_gone else "gives no answer"
        port = re.search(r"\.svc:(\d{1,5})\b", error)
        diagnosis = replace(
            diagnosis,
            summary=f"The namespace {namespace.name} cannot be emptied while the Service {name} in "
            f"{service.namespace} {fault}. It serves the {kind}.",
            tags=("unreachable", *(() if webhook else ("conversion",))),
            backends=(Backend(service, int(port[1]) if port else 0),),
        )
    for each in webhooks.configurations(view) if webhook else ():
        if any(hook.name == webhook for hook in each.webhooks):
            diagnosis = diagnosis.with_evidence(object=each.ref.type_and_name)
    yield webhooks.refine_refusal(view, diagnosis)


def _diagnose_contents(
    view: ClusterView, namespace: Namespace, said: Mapping[str, str], *, is_explained: bool
) -> Iterator[Diagnosis]:
    name = namespace.name
    resources = [each.rstrip(".") for each in _counted(said.get(_CONTENT, ""), "has")]
    for resource in resources[:_MOST_KINDS]:
        _ask_for(view, name, resource)
    left = _deleted_in(view).get(name, ())
    quotes = tuple(quote_message("", said[key]) for key in (_CONTENT, _FINALIZERS) if key in said)
    diagnosis = Diagnosis(STUCK, CERTAIN, quotes, root=RootKey(namespace.ref, "contents"))
    if held := [each for each in left if _is_stuck(view, each)]:
        names = join_names(each.ref.type_and_name for each in held)
        yield replace(
            diagnosis,
            summary=f"The namespace {name} cannot go while it has {names}.",
            blocked_by=tuple(each.ref for each in held),
        )
    # What the evidence does not hold is still known by its finalizer.
    seen = {finalizer for each in left for finalizer in each.metadata.finalizers}
    unseen = [each for each in _counted(said.get(_FINALIZERS, ""), "in") if each not in seen]
    late = view.since(namespace.metadata.deletion_timestamp) if ages.has_clock(view) else None
    for finalizer in (f for f in unseen if late is None or late >= finalizers.allowance(view, [f])):
        found = finalizers.explain(view, finalizer)
        what = join_names(resources).replace(" and ", " or ") or "objects"
        yield replace(
            found,
            summary=f"The namespace {name} cannot go while the finalizer {finalizer} holds {what} "
            f"in it: {found.facts['controller']} has not removed it.",
            evidence=(*quotes, *found.evidence),
            tags=(*found.tags, "contents"),
        ).with_evidence(resources=",".join(resources))
    if left or unseen or is_explained:
        return
    if resources:
        summary = f"The namespace {name} cannot go while it has {join_names(resources)}."
        yield replace(
            diagnosis, summary=summary, tags=("contents",), confidence=LIKELY
        ).with_evidence(resources=",".join(resources))
    elif foreign := [each for each in namespace.spec.finalizers if each != "kubernetes"]:
        summary = f"The namespace {name} cannot go while its spec has the finalizer {foreign[0]}."
        yield replace(diagnosis, summary=summary, tags=("spec",))
    elif namespace.metadata.deletion_timestamp and not namespace.metadata.finalizers:
        is_whole = namespace.origin is Origin.OBJECT
        yield replace(diagnosis, confidence=POSSIBLE, tags=("silent",) if is_whole else ())


def _counted(message: str, verb: str) -> list[str]:
    """Return the names in a list such as "a has 1 resource instances, b has 2 …"."""
    return re.findall(rf"(?<!\S)(\S++)\s++{verb}\s++\d++\s++resource", message)


def _ask_for(view: ClusterView, namespace: str, resource: str) -> None:
    """Ask for the objects of a resource: whole if they have a record, and else only metadata."""
    kind, (plural, _, group) = kinds.find(resource), resource.partition(".")
    if kind and kind.record and kind.is_in(group):
        view.ask_for(namespace, kind.name)
    else:
        view.ask(Need(resource, Ref(plural, namespace, group=group), metadata_only=True))


def _is_stuck(view: ClusterView, resource: Resource) -> bool:
    if isinstance(resource, Pod):
        return not finalizers.is_leaving(view, resource)
    return finalizers.is_overdue(view, resource)


def _deleted_in(view: ClusterView) -> Mapping[str, Sequence[Resource]]:
    every = chain(view.snapshot.objects.values(), view.snapshot.generic.values())
    return view.grouped(
        "deleted", lambda: ((r.namespace, r) for r in every if r.metadata.deletion_timestamp)
    )
