"""`unstall why` on workloads that call each other through Services."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bench import population
from bench.measure import Command, Ratio, compare
from bench.population import Object
from bench.why import WHY, answer_of, create_with_events
from tests.lab import ControlPlane, objects
from tests.lab.binaries import binary

_SERVICES, _REPLICAS = 1000, 5
_CHAIN = 5  # failing workloads, of which the last is the root
_LONG_CHAINS = (10_000, 1000)


def live(scratch: Path) -> Iterator[Ratio]:
    """One workload in ten fails, in chains of five that cross namespaces."""

    def needed(number: int) -> int | None:
        return number + 10 if number % 10 == 0 and number // 10 % _CHAIN != _CHAIN - 1 else None

    with ControlPlane(scratch / "cluster") as cluster:
        for number in range(len(population.NAMESPACES)):
            cluster.namespace(_namespace(number * 10))
        config = f"--kubeconfig={cluster.kubeconfig}"
        command, requests, events = [*WHY, config, "-A"], [], 0
        for replicas in (range(1), range(1, _REPLICAS)):
            apps = [_app(n, needed(n), replicas, fails=n % 10 == 0) for n in range(_SERVICES)]
            if not replicas.start:
                cluster.create(*(each for own, _ in apps for each in own))
            events += create_with_events(cluster, [family for _, pods in apps for family in pods])
            with cluster.audit() as entries:
                answer = answer_of(command)
            requests.append(sum("continue=" not in each["requestURI"] for each in entries))
        _check(answer, roots=_SERVICES // 10 // _CHAIN, findings=_SERVICES // 10)
        kubectl = [binary("kubectl"), config, f"--cache-dir={scratch}"]
        ours, theirs = compare(
            command, [*kubectl, "get", "pods,events", "-A", "-o", "json"], runs=5
        )
    what = (
        f"{_SERVICES * _REPLICAS:,} live pods with {_SERVICES:,} Services and {events:,} events, "
        "against `kubectl get pods,events -A -o json`"
    )
    yield Ratio(f"{what}: CPU", ours.cpu, theirs.cpu, "s", 0.1)
    yield Ratio("The same: memory", ours.memory, theirs.memory, "MB", 0.2)
    what = "Its requests, without further pages, against those with a fifth of the pods"
    yield Ratio(what, requests[1], requests[0], "requests", 1.2)


def growth(scratch: Path) -> Iterator[Ratio]:
    shapes: dict[str, Callable[[int], int]] = {"deep": lambda n: n - 1, "wide": lambda _: 0}
    for shape, needed in shapes.items():
        commands: list[Command] = []
        for size in _LONG_CHAINS:
            apps = (_app(n, needed(n) if n else None, range(1), fails=True) for n in range(size))
            items = (x for own, pods in apps for x in (*own, *(e for pod in pods for e in pod)))
            population.write_list(path := scratch / f"{shape}-{size}.json", items, indented=False)
            commands.append([*WHY, "-f", path])
            _check(answer_of(commands[-1]), roots=1, findings=size if shape == "deep" else None)
        long, short = compare(*commands, runs=3)
        what = "A chain {:,} {shape} in a dump, against {:,}: CPU".format(
            *_LONG_CHAINS, shape=shape
        )
        yield Ratio(what, long.cpu, short.cpu, "s", 12)


def _check(answer: Object, *, roots: int, findings: int | None) -> None:
    active = [each for each in answer["findings"] if each["active"]]
    found = sum(not each["blockedBy"] for each in active)
    if found != roots or len(active) != (findings or len(active)) or len(active) == roots:
        raise RuntimeError(f"wrong answer: {found} roots among {len(active)} findings")


def _namespace(number: int) -> str:
    return population.NAMESPACES[number // 10 % len(population.NAMESPACES)]


def _app(
    number: int, needs: int | None, replicas: range, *, fails: bool
) -> tuple[list[Object], list[list[Object]]]:
    """A Deployment with its ReplicaSet and Service, and its pods with their events.

    Its variables name the Service that it `needs`, and a healthy neighbour's, among ten others.
    """
    name, namespace = f"app-{number}", _namespace(number)
    variables = {f"SETTING_{each}": f"value-{number}-{each}" for each in range(10)}
    if not fails:
        variables["NEIGHBOUR_URL"] = f"http://app-{number // 10 * 10 + 1}:8080"
    if needs is not None:
        variables["STORE_ADDR"] = f"app-{needs}.{_namespace(needs)}.svc.cluster.local:8080"
    wiring = {
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "ports": [{"name": "http", "containerPort": 8080}],
    }
    pods = []
    for replica in replicas:
        case, serial = "crash-loop" if fails else "healthy", number * _REPLICAS + replica
        pod, *events = population.pod_with_events(serial, case, number, namespace)
        pod["metadata"]["labels"] = {"app": name}
        pod["spec"]["containers"][0] |= wiring
        pods.append([pod, *events])
    template = {"containers": [objects.container(**wiring)]}
    ready = 0 if fails else _REPLICAS
    counts = {"replicas": _REPLICAS, "readyReplicas": ready, "availableReplicas": ready}
    deployment, replica_set = (
        objects.workload(kind, namespace, name, template=template, replicas=_REPLICAS)
        for kind in ("Deployment", "ReplicaSet")
    )
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": name}
    replica_set["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    front = {"selector": {"app": name}, "ports": [{"port": 8080, "targetPort": "http"}]}
    service = objects.resource("v1", "Service", namespace, name, spec=front)
    deployment["status"] = counts | {"updatedReplicas": _REPLICAS}
    own = [deployment, replica_set | {"status": counts}, service]
    for each in own:
        each["metadata"]["creationTimestamp"] = pods[0][0]["metadata"]["creationTimestamp"]
    return own, pods
