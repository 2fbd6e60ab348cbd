"""Reads what only a kubelet knows, through the API server's node proxy."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from unstall.kube.client import Client, Parameters
from unstall.kube.errors import ApiError, NoAnswerError
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref
from unstall.model.node import KubeletEvidence
from unstall.model.pod import Pod
from unstall.sources.cluster.reader import Reader, concurrently
from unstall.systems import kubelet

MOST_NODES = 10
# The API server would wait far longer for a node that is down.
_TIMEOUT = 8.0


class _Endpoint(NamedTuple):
    what: str
    path: str
    field: str  # of KubeletEvidence
    parse: Callable[[str], object]
    harmless_because: str = ""  # why a verdict on pods can do without it


_CONFIG = _Endpoint(
    "kubelet configuration",
    "configz",
    "config",
    kubelet.parse_configz,
    "it only helps to explain throttling, which the counters would show",
)
_COUNTERS = _Endpoint(
    "CPU throttling counters", "metrics/cadvisor", "throttling", kubelet.parse_cadvisor
)
_STACKS = _Endpoint(
    "kubelet goroutines",
    "debug/pprof/goroutine?debug=2",
    "dra_stacks",
    kubelet.parse_goroutines,
    "a pod that a deadlock holds up would show as stuck without them",
)


def read(reader: Reader, pods: Sequence[Pod], *, node: str = "") -> None:
    """Ask the kubelets of these pods. `node` is the target, if the target is a node."""
    live = [pod for pod in pods if pod.spec.node_name and not pod.has_ended]
    nodes = [node] if node else _by_urgency(live)
    chosen = nodes[:MOST_NODES]
    if len(nodes) > len(chosen):
        why = f"only {len(chosen)} of {len(nodes)} were asked, those with unready pods first"
        reader.missed("kubelets", why)
    with reader.optional("they only help to explain what the kubelets report"):
        refs = (Ref("Node", "", name) for name in chosen)
        reader.get_named("nodes", KINDS["Node"], refs, prove_absence=False)

    # A goroutine dump pauses the kubelet, so it is taken only where it can tell something.
    with_devices = {node, *(pod.spec.node_name for pod in live if pod.spec.resource_claims)}
    plans = [
        (name, (_CONFIG, _COUNTERS, _STACKS) if name in with_devices else (_CONFIG, _COUNTERS))
        for name in chosen
    ]
    ours = {(pod.namespace, pod.name) for pod in live}
    _gather(reader, plans, ours)


def read_configs(reader: Reader, nodes: Sequence[str]) -> None:
    """Read the configuration of these nodes' kubelets."""
    _gather(reader, [(name, (_CONFIG._replace(harmless_because=""),)) for name in nodes], set())


def _gather(
    reader: Reader, plans: Sequence[tuple[str, Sequence[_Endpoint]]], pods: set[tuple[str, str]]
) -> None:
    for evidence, failures in concurrently(lambda plan: _ask(reader.client, *plan), plans):
        if evidence != KubeletEvidence(evidence.node):
            reader.extras.append(_narrowed(evidence, pods))
        for endpoint, why in failures.items():
            why = f"node {evidence.node}: {why}"
            reader.missed(endpoint.what, why, harmless_because=endpoint.harmless_because)


def fetch_text(
    client: Client, path: str, query: Parameters | None = None, *, timeout: float = _TIMEOUT
) -> str:
    """Return text that the API server fetches from a kubelet."""
    try:
        answer = client.get(path, query, timeout=timeout, proxied=True)
    except NoAnswerError:
        raise ClusterError("the kubelet did not answer in time") from None
    return answer.content.decode(errors="replace")


def _by_urgency(pods: Sequence[Pod]) -> list[str]:
    unready = Counter(pod.spec.node_name for pod in pods if pod.is_unready)
    return sorted({pod.spec.node_name for pod in pods}, key=lambda name: (-unready[name], name))


def _ask(
    client: Client, node: str, endpoints: Sequence[_Endpoint]
) -> tuple[KubeletEvidence, dict[_Endpoint, str]]:
    """Return what one kubelet told us, and why it did not tell the rest."""
    evidence, failures = KubeletEvidence(node), {}
    for index, endpoint in enumerate(endpoints):
        try:
            text = fetch_text(client, f"{KINDS['Node'].path(name=node)}/proxy/{endpoint.path}")
            evidence = msgspec.structs.replace(evidence, **{endpoint.field: endpoint.parse(text)})
        except ValueError:
            failures[endpoint] = "the answer is unfamiliar"
        except ClusterError as error:
            failures[endpoint] = str(error)
            if not isinstance(error, ApiError) or error.code >= 500:  # the node is down
                failures |= dict.fromkeys(endpoints[index:], str(error))
                break
    return evidence, failures


def _narrowed(evidence: KubeletEvidence, pods: set[tuple[str, str]]) -> KubeletEvidence:
    """Keep only the counters of these pods. They come for every pod on the node."""
    if evidence.throttling is None:
        return evidence
    kept = tuple(each for each in evidence.throttling if (each.namespace, each.pod) in pods)
    return msgspec.structs.replace(evidence, throttling=kept)
