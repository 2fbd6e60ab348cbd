"""`why` on kinds that the registry lacks: in files, and on a real API server."""

import json

import pytest

from tests import builders
from tests.builders import NOW, condition, pod, reference, thing, waiting
from tests.command import why
from tests.lab import objects
from tests.lab.roles import documented
from unstall.model.kinds import TYPED

NO_IMAGE = "image/not-found"
NOT_FOUND = waiting("ErrImagePull", 'failed to resolve reference "registry.example/a:9": not found')
VOLCANO = "batch.volcano.sh/v1alpha1/Job/train"
RAY_JOB, RAY = "ray.io/v1/RayJob/tune", "ray.io/v1/RayCluster/tune-x"


def custom(path, **fields):
    api_version, kind, name = path.rsplit("/", 2)
    return thing(kind, name, **fields) | {"apiVersion": api_version}


def in_dump(target, *items):
    dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode()
    return why(*filter(None, [target]), "-f", "-", "--now", NOW.isoformat(), stdin=dump)


def stuck_pods(result):
    refs = (ref for each in result.json["findings"] for ref in each["objects"])
    return sorted(ref["name"] for ref in refs if ref["kind"] == "Pod")


def test_volcanos_job_is_not_taken_for_the_built_in_one():
    items = (pod("train-0", state=NOT_FOUND, owner=VOLCANO),)
    [found] = in_dump("", *items).json["findings"]
    owner = {"kind": "Job", "group": "batch.volcano.sh", "namespace": "shop", "name": "train"}
    assert found["groups"][0]["owner"] == owner
    assert "job/train" not in json.dumps(found["fix"])
    assert in_dump("job/train", *items).status == 2


@pytest.mark.parametrize(
    ("target", "pods"),
    [
        ("job/train", ["built-in"]),
        ("jobs.batch/train", ["built-in"]),
        ("job.batch.volcano.sh/train", ["volcano"]),
        ("jobs.v1alpha1.batch.volcano.sh/train", ["volcano"]),
    ],
)
def test_two_kinds_of_one_name_keep_their_own_pods(target, pods):
    items = (
        pod("volcano", state=NOT_FOUND, owner=VOLCANO),
        pod("built-in", state=NOT_FOUND, owner="batch/v1/Job/train"),
    )
    assert stuck_pods(in_dump(target, *items)) == pods


def test_pods_are_found_through_any_chain_of_owners():
    merely_owned = {"ownerReferences": [reference(RAY, controller=False)]}
    items = (
        custom(RAY_JOB),
        custom(RAY, owner=RAY_JOB),
        thing("StatefulSet", "redis", owner=RAY),
        pod("head", state=NOT_FOUND, owner=RAY),
        pod("redis-0", state=NOT_FOUND, owner="StatefulSet/redis"),
        pod("helper", state=NOT_FOUND, metadata=merely_owned),
        pod("stranger", state=NOT_FOUND),
    )
    assert stuck_pods(in_dump("rayjobs.ray.io/tune", *items)) == ["head", "helper", "redis-0"]


def test_owners_in_a_circle_do_not_hang():
    items = (
        custom(RAY_JOB, owner=RAY),
        custom(RAY, owner=RAY_JOB),
        pod("head", state=NOT_FOUND, owner=RAY),
    )
    assert stuck_pods(in_dump("rayjobs.ray.io/tune", *items)) == ["head"]


@pytest.mark.parametrize(
    ("status", "has_pod", "exit_status"),
    [
        ({"conditions": [condition("Ready", True, 60)]}, True, 0),
        ({"conditions": [condition("Ready", True, 60)]}, False, 0),
        ({}, True, 0),
        ({}, False, 3),
        ({"conditions": [condition("Ready", False, 300)]}, True, 1),
        ({"conditions": [condition("Ready", False, 3)]}, True, 3),
        ({"conditions": [condition("Stalled", True, 300)]}, False, 1),
        ({"conditions": [condition("Ready", True, 60)], "observedGeneration": 1}, True, 3),
        ({"conditions": [condition("Ready", True, 60, observedGeneration=1)]}, True, 3),
        ({"conditions": [condition("Succeeded", False, 300)]}, True, 1),
        ({"conditions": [condition("Ready", True, 300), condition("Synced", False, 300)]}, True, 1),
        ({"phase": "Failed"}, True, 1),
        ({"jobStatus": "FAILED"}, True, 1),
        ({"state": {"phase": "Aborted"}}, True, 1),
        ({"phase": "Paused"}, True, 3),
        ({"conditions": "odd", "phase": 7}, False, 3),
    ],
)
def test_its_own_status_decides_where_no_pod_is_stuck(status, has_pod, exit_status):
    items = [custom(RAY, status=status, metadata={"generation": 2})]
    items += [pod("head", ready_after=2, owner=RAY)] * has_pod
    assert in_dump("rayclusters.ray.io/tune-x", *items).status == exit_status


READY = {"conditions": [condition("Ready", True, 60)]}
HEAD = pod("head", ready_after=2, owner=RAY)
FAILED = {"state": builders.ended(1, age=7200), "status": {"phase": "Failed"}, "age": 7300}


@pytest.mark.parametrize(
    ("status", "pods", "exit_status"),
    [
        pytest.param(READY, [HEAD, pod("a", state=NOT_FOUND)], 0, id="a stranger fails"),
        pytest.param(READY, [pod("a", state=NOT_FOUND)], 3, id="it may own by label"),
        pytest.param(READY, [pod("a", state=NOT_FOUND, namespace="far")], 0, id="far away"),
        pytest.param(
            READY,
            [HEAD, pod("a", state=NOT_FOUND, owner="ReplicaSet/a")],
            3,
            id="a link is missing",
        ),
        pytest.param({"phase": "Failed"}, [pod("new", age=3, owner=RAY)], 1, id="a young pod"),
        pytest.param(
            {},
            [pod("run", owner=RAY, **FAILED), pod("a", ready_after=2)],
            3,
            id="its only pod failed",
        ),
    ],
)
def test_it_does_not_pass_over_a_pod_that_may_be_its_own(status, pods, exit_status):
    assert (
        in_dump("rayclusters.ray.io/tune-x", custom(RAY, status=status), *pods).status
        == exit_status
    )


def test_a_pass_without_pods_says_that_none_was_judged():
    result = in_dump("rayclusters.ray.io/tune-x", custom(RAY, status=READY))
    assert "the pods of rayclusters.ray.io/tune-x" in [
        each["what"] for each in result.json["unread"]
    ]


def test_an_owner_that_shows_no_group_may_be_the_target():
    described = pod("train-0", state=NOT_FOUND, owner="Job/train")
    assert stuck_pods(in_dump("jobs.batch.volcano.sh/train", described)) == ["train-0"]


def test_a_name_in_a_table_does_not_vouch_for_a_type():
    table = b"NAME   READY  STATUS   RESTARTS  AGE\nweb-0  1/1    Running  0         5d\n"
    assert why("nonsense.typo.invalid/web", "-f", "-", stdin=table).status == 3


@pytest.mark.parametrize("others", [0, 3000], ids=["small", "decoded in batches"])
@pytest.mark.parametrize("kind", [k for k in TYPED.values() if not k.judged], ids=lambda k: k.name)
def test_a_kind_with_a_record_and_no_rule_still_cannot_fail_unnoticed(kind, others):
    api_version = f"{kind.group}/{kind.versions[0]}".lstrip("/")
    broken = custom(f"{api_version}/{kind.name}/broken", status={"phase": "Failed"})
    pods = [pod(f"p{n}", ready_after=2) for n in range(others + 1)]
    assert in_dump("", pods[0], broken, *pods[1:]).status == 3
    if kind.group:
        assert in_dump(f"{kind.plural}.{kind.group}/broken", broken).status == 1


def test_a_failing_condition_is_quoted_and_masked():
    said = "cannot reach postgres://app:hunter2secret@db:5432"
    failing = condition("Ready", False, 300, reason="NoDatabase", message=said)
    result = in_dump("rayclusters.ray.io/tune-x", custom(RAY, status={"conditions": [failing]}))
    assert "Ready=False: NoDatabase: cannot reach" in result.json["findings"][0]["summary"]
    assert "hunter2secret" not in result.out


def test_a_group_is_never_dropped_from_the_target():
    fleets = custom("fleet.cattle.io/v1alpha1/Cluster/pg")
    result = in_dump("cluster.postgresql.cnpg.io/pg", fleets, builders.pod(ready_after=2))
    assert result.status == 2
    assert "cluster.postgresql.cnpg.io named pg" in result.err


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.define(
        objects.crd("lab.invalid", "v1", "Tenant", "tenants", scope="Cluster"),
        objects.crd("lab.invalid", "v1", "Database", "databases"),
    )
    return control_plane


@pytest.fixture
def ns(cluster):
    """A Tenant of this name owns a Database, which owns a StatefulSet with one broken pod."""
    ns = cluster.namespace()
    [tenant] = cluster.create(objects.resource("lab.invalid/v1", "Tenant", None, ns))
    [database] = cluster.create(
        objects.resource("lab.invalid/v1", "Database", ns, "pg", owner=tenant)
    )
    [workload] = cluster.create(objects.workload("StatefulSet", ns, "pg", owner=database))
    [secret] = cluster.create(objects.resource("v1", "Secret", ns, "pg", owner=database))
    status = {"containerStatuses": [builders.status_of(NOT_FOUND, "main")]}
    cluster.create(
        objects.pod(ns, "pg-0", owner=workload, nodeName="n1", status=status),
        objects.pod(ns, "stranger", nodeName="n1", status=status),
        objects.pod(ns, "of-secret", owner=secret, status=objects.ready()),
    )
    return ns


def test_a_live_resource_is_found_by_discovery_and_no_secret_is_read(cluster, ns):
    for target in (("databases.lab.invalid/pg", "-n", ns), (f"tenant.lab.invalid/{ns}",)):
        with cluster.audit() as requests:
            result = why(*target, "--kubeconfig", cluster.kubeconfig)
        assert (result.status, stuck_pods(result)) == (1, ["pg-0"])
        assert "secrets" not in {each.get("objectRef", {}).get("resource") for each in requests}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("databases.lab.invalid/typo", "no Database.lab.invalid 'typo' in the namespace"),
        ("caches.lab.invalid/pg", "serves no 'caches' in the API group 'lab.invalid'"),
        ("databases.other.invalid/pg", "serves no 'databases' in the API group 'other.invalid'"),
    ],
)
def test_a_live_resource_that_does_not_exist_is_a_usage_error(cluster, ns, target, message):
    result = why(target, "-n", ns, "--kubeconfig", cluster.kubeconfig)
    assert (result.status, message in result.err) == (2, True)


def test_without_the_right_to_read_it_there_is_no_pass(cluster, ns):
    cluster.delete(objects.pod(ns, "pg-0"))
    user = cluster.user(documented("Role"), namespace=ns)
    result = why("databases.lab.invalid/pg", "-n", ns, "--kubeconfig", user)
    assert result.status == 3
    assert any("forbidden" in each["why"] for each in result.json["unread"] if each["needed"])


def test_a_live_chain_may_lead_through_a_replication_controller(cluster, ns):
    [database] = cluster.create(objects.resource("lab.invalid/v1", "Database", ns, "old"))
    template = {"metadata": {"labels": {"app": "old"}}, "spec": objects.pod_spec()}
    spec = {"template": template}
    [between] = cluster.create(
        objects.resource("v1", "ReplicationController", ns, "old-2", owner=database, spec=spec)
    )
    status = {"containerStatuses": [builders.status_of(NOT_FOUND, "main")]}
    cluster.create(objects.pod(ns, "old-2-a", owner=between, nodeName="n1", status=status))
    result = why("databases.lab.invalid/old", "-n", ns, "--kubeconfig", cluster.kubeconfig)
    assert stuck_pods(result) == ["old-2-a"]


@pytest.mark.parametrize(("status", "exit_status"), [(objects.ready(), 0), (None, 3)])
def test_an_unreadable_owner_matters_only_above_an_unready_pod(cluster, ns, status, exit_status):
    [database] = cluster.create(objects.resource("lab.invalid/v1", "Database", ns, "well"))
    [tenant] = cluster.create(objects.resource("lab.invalid/v1", "Tenant", None, f"{ns}-other"))
    cluster.delete(objects.pod(ns, "pg-0"))
    cluster.create(
        objects.pod(ns, "well-0", owner=database, status=objects.ready()),
        objects.pod(ns, "unknown", owner=tenant, status=status),
    )
    of_databases = {
        "apiGroups": ["lab.invalid"],
        "resources": ["databases"],
        "verbs": ["get", "list"],
    }
    user = cluster.user([*documented("Role"), of_databases], namespace=ns)
    assert why("databases.lab.invalid/well", "-n", ns, "--kubeconfig", user).status == exit_status
