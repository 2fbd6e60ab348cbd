"""Diagnoses the CNI plugin: its agent on the node, and queues for secondary networks."""

from dataclasses import replace
from statistics import median

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.analysis.ip_reservations import ALL_POOLS
from unstall.causes.pod_context import PodContext
from unstall.model import ipam
from unstall.model.meta import Ref
from unstall.model.networks import IPPool, NetworkAttachmentDefinition
from unstall.model.phrasing import pluralize, span_of
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.timeline import PartKind
from unstall.systems import cni
from unstall.systems.aws.vpc_cni import BRANCH_ENI
from unstall.timeline import current_stage, parts

NOT_READY = "network/cni-not-ready"
LEFTOVER = "network/cni-leftover"

_BRANCH_ENI_EVENTS = (
    "SecurityGroupRequested",
    "BranchAllocationFailed",
    "BranchENIAnnotationFailed",
)

# Attaching one network takes well under a second when nothing queues.
_SLOW_INTERFACE = 20
# Whereabouts serves about one address a second, so fewer pods cannot fill a sandbox's time limit.
_BURST = 50


def diagnose_agent(context: PodContext) -> Diagnosis | None:
    """Diagnose a CNI agent that is not ready on the pod's node, if the pod needs it."""
    agent = _unready_agent(context)
    if agent is None or context.pod.spec.host_network or cni.is_agent(context.pod):
        return None
    return _blame_agent(agent, Diagnosis(NOT_READY, LIKELY))


def refine_with_agent(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Add to a network diagnosis that the plugin's agent is down, or that another's runs."""
    if not diagnosis.cause.startswith("network/") or f"{ipam.PLUGIN}: " in diagnosis.message:
        return diagnosis
    if leftover := _diagnose_leftover(context, diagnosis):
        return leftover
    agent = _unready_agent(context)
    if agent is None:
        return diagnosis
    own = cni.plugin_in(diagnosis.message) in cni.plugins_served(agent)
    if diagnosis.cause != NOT_READY and (
        "aws" in diagnosis.tags or (own and diagnosis.cause == LEFTOVER)
    ):
        diagnosis = Diagnosis(NOT_READY, LIKELY, diagnosis.evidence[:1], tags=diagnosis.tags)
    return _blame_agent(agent, diagnosis)


def refine_branch_eni(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Blame a missing branch ENI, if the pod asks for one and gets no address.

    The AWS VPC CNI says the same of a missing branch ENI as of an empty pool.
    """
    if diagnosis.cause != "network/ip-exhausted" or "aws" not in diagnosis.tags:
        return diagnosis
    told = [entry.event for entry in context.pod_events if entry.event.reason in _BRANCH_ENI_EVENTS]
    if not told and not any(BRANCH_ENI in c.resources.limits for c in context.pod.spec.containers):
        return diagnosis
    found = Diagnosis(
        "network/branch-eni-missing", LIKELY, diagnosis.evidence, message=diagnosis.message
    )
    asks = f"The pod requests {BRANCH_ENI}, so it takes no address from the node's pool."
    return replace(found, tags=diagnosis.tags).with_evidence(
        asks, *map(context.view.quote, told[-1:])
    )


def refine_attachment(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Name the pod's NetworkAttachmentDefinition that an error is about.

    The error has the name of a CNI configuration, which may be that of the primary network.
    """
    if diagnosis.cause != "network/attachment-misconfigured":
        return diagnosis
    blamed = catalog.facts_in(diagnosis.message).get("network")
    ref = next((each for each in cni.networks_of(context.pod) if each.name == blamed), Ref())
    return diagnosis.with_evidence(attachment=ref.name, attachment_namespace=ref.namespace)


def diagnose_contention(context: PodContext) -> Diagnosis | None:
    """Diagnose a queue for Whereabouts' lock.

    Its sign is secondary interfaces that arrive slowly, or not within the sandbox's time limit.
    """
    allocators = _allocators(context)
    if allocators and "whereabouts" not in allocators:
        return None
    pieces = context.timeline.parts
    waits = [p.duration.seconds for p in pieces if p.kind is PartKind.INTERFACE and p.duration]
    slow = [seconds for seconds in waits if seconds >= _SLOW_INTERFACE]
    timeouts = sum(part.count for part in pieces if part.outcome == parts.TIMED_OUT)
    waiting = context.view.memoize(
        "waiting on networks", lambda: _waiting_on_networks(context.view)
    )
    if slow:
        typical = span_of(median(slow))
        evidence = (
            f"{pluralize(len(slow), 'secondary interface')} took about {typical} each to attach."
        )
    elif (
        allocators
        and waiting >= _BURST
        and (timeouts or (context.waited or 0) >= context.view.slow)
    ):
        evidence = f"{waiting:,} pods wait for secondary networks at once."
    else:
        return None
    corroborated = bool(allocators or timeouts or len(slow) > 1)
    confidence = LIKELY if corroborated else POSSIBLE
    summary = f"Pods are queueing on the address allocator's shared lock: {evidence}"
    found = Diagnosis("network/ipam-contention", confidence, summary=summary, tags=("whereabouts",))
    return found.with_evidence(
        evidence,
        f"Sandbox creation timed out {pluralize(timeouts, 'time')}." if timeouts else "",
        "The pod's networks take their addresses from Whereabouts." if allocators else "",
        context.view.memoize("fullest pool", lambda: _fullest_pool(context.view)),
    )


def definition_to_migrate(pod: Pod, snapshot: Snapshot, error: str) -> str:
    """Return NAMESPACE/NAME of a network that may use Whereabouts, or "" if that is a guess."""
    shown = {ref: snapshot.get(NetworkAttachmentDefinition, ref) for ref in cni.networks_of(pod)}
    known = [r for r, d in shown.items() if d and "whereabouts" in cni.ipam_types(d.spec.config)]
    possible = known + [ref for ref, definition in shown.items() if definition is None]
    # An error has the name in the CNI configuration, which is usually the definition's too.
    blamed = catalog.facts_in(error).get("network")
    named = [ref for ref in possible if ref.name == blamed]
    choices = named or (possible if len(possible) == 1 else [] if blamed else known)
    return f"{choices[0].namespace}/{choices[0].name}" if choices else ""


def _diagnose_leftover(context: PodContext, diagnosis: Diagnosis) -> Diagnosis | None:
    """Diagnose a plugin that cannot reach its agent or the API, where only another's agent runs."""
    plugin = (
        cni.plugin_in(diagnosis.message)
        if catalog.has_trait(diagnosis.cause, "needs-agent")
        else ""
    )
    served = {name: agent for agent in _agents(context) for name in cni.plugins_served(agent)}
    if plugin and not served and (others := _other_configured_plugins(context, plugin)):
        evidence = f"The text shows configuration for both {plugin} and {others[0]} on the node."
        found = Diagnosis(LEFTOVER, POSSIBLE, diagnosis.evidence[:1], message=diagnosis.message)
        return found.with_evidence(evidence, plugin=plugin)
    if not plugin or not served or plugin in served:
        return None
    other = min(served)
    evidence = (
        f"The error is {plugin}'s, which has no agent here; {served[other].name} serves {other}."
    )
    listed = context.snapshot.covers("Pod", node=context.pod.spec.node_name)
    confidence = LIKELY if listed else POSSIBLE
    found = Diagnosis(LEFTOVER, confidence, diagnosis.evidence[:1], message=diagnosis.message)
    return found.with_evidence(evidence, plugin=plugin)


def _other_configured_plugins(context: PodContext, plugin: str) -> list[str]:
    """Return the other plugins in a pasted listing of the CNI folder that also shows this one."""
    shown = [name for name in cni.PLUGINS if context.mentions(f"-{name}.conf")]
    return [name for name in shown if name != plugin] if plugin in shown else []


def _agents(context: PodContext) -> list[Pod]:
    """Return the known CNI agents on the pod's node, or all where the evidence shows no nodes."""

    def find() -> list[Pod]:
        pods = context.snapshot.pods_on(context.pod.spec.node_name)
        return [pod for pod in pods if cni.is_agent(pod) and not pod.metadata.deletion_timestamp]

    return context.view.memoize(("agents", context.pod.spec.node_name), find)


def _unready_agent(context: PodContext) -> Pod | None:
    shown = [
        pod for pod in _agents(context) if (pod.statuses or pod.listing) and pod is not context.pod
    ]
    unready = [pod for pod in shown if not current_stage.is_ready(pod)]
    # Without the pod's node, an agent is its own for sure only if none is ready.
    return unready[0] if unready and (context.pod.spec.node_name or unready == shown) else None


def _blame_agent(agent: Pod, diagnosis: Diagnosis) -> Diagnosis:
    from unstall.causes.rules import needed_drivers

    found = needed_drivers.with_agent(diagnosis, [agent])
    return found if catalog.has_trait(found.cause, "needs-agent") else replace(found, blocked_by=())


def _allocators(context: PodContext) -> set[str]:
    """Return the IPAM plugins of those of the pod's secondary networks that are shown."""
    refs = cni.networks_of(context.pod)
    definitions = filter(
        None, (context.snapshot.get(NetworkAttachmentDefinition, ref) for ref in refs)
    )
    return {type_ for found in definitions for type_ in cni.ipam_types(found.spec.config)}


def _waiting_on_networks(view: ClusterView) -> int:
    return sum(
        bool(pod.metadata.annotations.networks and pod.spec.node_name) and not pod.status.pod_ip
        for pod in view.snapshot.every(Pod)
        if not pod.has_ended
    )


def _fullest_pool(view: ClusterView) -> str:
    view.ask(ALL_POOLS)
    shares = [
        len(pool.spec.allocations) / span.size
        for pool in view.snapshot.every(IPPool)
        if (span := cni.parse_range(pool.spec.range)) and span.size > 0
    ]
    return f"The fullest address pool is {max(shares):.0%} used." if shares else ""
