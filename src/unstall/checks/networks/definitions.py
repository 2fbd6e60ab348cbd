"""Networks that are missing, that cannot be parsed, or whose addresses come from elsewhere."""

from collections.abc import Iterator, Sequence

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, POSSIBLE
from unstall.checks.demands import demands_of
from unstall.checks.networks.usage import (
    CHECK,
    NetworkUser,
    Usage,
    UsedNetwork,
    facts_of,
    harmless_for,
    main_user,
    shares_of,
)
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.systems import cni

_NEEDS_NO_POOL = ("", "static")


def judge(cluster: ClusterView, usage: Usage) -> Iterator[CheckResult]:
    """Predict missing or broken definitions and annotations, and report uncountable networks."""
    unseen = []
    for ref, users in usage.undefined.items():
        if cluster.lists(ref.kind, ref.namespace):
            yield _missing(ref, users, usage, multus=_shows_multus(cluster, usage))
        else:
            unseen.append(ref)
    if unseen:
        yield Unread(
            f"secondary networks {_listed(unseen)}",
            "their NetworkAttachmentDefinitions are not in the evidence; add them with -f, "
            "or use --live",
            harmless_for(cluster, (user for ref in unseen for user in usage.undefined[ref])),
        )
    yield from (_broken(network) for network in usage.networks.values() if network.parse_error)
    yield from _annotations(usage)
    used = [network for network in usage.networks.values() if network.users]
    # A definition may leave all to a file on the node, and so does one that was cut short.
    blank = dict.fromkeys(
        n for n in used if n.ref in cluster.plan.objects and not (n.delegate or n.parse_error)
    )
    if blank:
        why = "spec.config is empty; put the network's configuration there"
        yield Unread(f"addresses of {_listed([network.ref for network in blank])}", why)
    if opaque := [n for n in used if _is_opaque(n) and n not in blank]:
        yield Unread(
            f"addresses of {_listed([network.ref for network in opaque])}",
            "only Whereabouts, unstall-ipam and host-local ranges that the definition spells "
            "out are counted; see the IPAM plugin's own status",
            harmless_for(cluster, (user for network in opaque for user in network.users)),
        )
    if used and not usage.undefined and all(_has_no_pool(network) for network in used):
        yield Passed(CHECK, "No secondary network in use draws on an address pool.")


def _listed(refs: Sequence[Ref]) -> str:
    return join_names(f"{ref.namespace}/{ref.name}" for ref in refs)


def _has_no_pool(network: UsedNetwork) -> bool:
    return network.delegate is not None and network.delegate.ipam_type in _NEEDS_NO_POOL


def _is_opaque(network: UsedNetwork) -> bool:
    counted_here = network.host_local or (network.ranged and network.ranged.ranges)
    return not (counted_here or network.parse_error or _has_no_pool(network))


def _shows_multus(cluster: ClusterView, usage: Usage) -> bool:
    return (
        bool(usage.networks)
        or any(each.is_daemon and "multus" in each.owner.name for each in demands_of(cluster))
        or any(pod.metadata.annotations.network_status for pod in cluster.snapshot.every(Pod))
    )


def _missing(ref: Ref, users: Sequence[NetworkUser], usage: Usage, *, multus: bool) -> Prediction:
    starting = sum(user.starting for user in users)
    evidence = [f"It is named by {join_names(user.name for user in users)}."]
    if elsewhere := [other.namespace for other in usage.networks if other.name == ref.name]:
        evidence.append(f"One of that name is in {join_names(elsewhere)}.")
    if not starting:
        evidence.append("Pods that run keep their interfaces. The next one will not start.")
    if not multus:
        evidence.append("Nothing shows that Multus runs. Without it, pods start on one network.")
    return Prediction(
        risk=risks(CHECK)["definition-missing"],
        confidence=CERTAIN if multus else POSSIBLE,
        active=multus or starting > 0,
        subject=main_user(users).demand.owner,
        pods=starting,
        shares=shares_of(starting, users),
        summary=f"The namespace {ref.namespace} has no NetworkAttachmentDefinition {ref.name}.",
        evidence=tuple(evidence),
        related=tuple(user.demand.owner for user in users),
        facts=facts_of(ref),
    )


def _broken(network: UsedNetwork) -> Prediction:
    users = join_names(user.name for user in network.users) or "no workload yet"
    return Prediction(
        risk=risks(CHECK)["definition-broken"],
        confidence=CERTAIN,
        active=bool(network.users),
        subject=network.ref,
        pods=network.starting,
        summary=f"No pod can attach to {network.ref.name}: {network.parse_error}.",
        evidence=(f"It is named by {users}.",),
        related=tuple(user.demand.owner for user in network.users),
        facts=facts_of(network.ref),
    )


def _annotations(usage: Usage) -> Iterator[CheckResult]:
    cut = []
    for user in usage.users:
        pod = user.demand.pod
        if not cni.has_broken_networks(pod):
            continue
        if pod.origin is not Origin.OBJECT:
            cut.append(user.name)
            continue
        yield Prediction(
            risk=risks(CHECK)["annotation-broken"],
            confidence=CERTAIN,
            active=user.starting > 0,
            subject=user.demand.owner,
            pods=user.starting,
            summary="The networks annotation is neither a list of names nor a JSON list.",
            evidence=(
                f"It holds {pluralize(len(pod.metadata.annotations.networks), 'character')}, "
                "among them a bracket, a brace or a quote, so Multus reads it as JSON.",
            ),
        )
    if cut:
        yield Unread(f"networks of {join_names(cut)}", "the annotation is cut off; give -o json")
