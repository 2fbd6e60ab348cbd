"""Exit status 0 of `why` says that all of the input was understood, and nothing in it fails."""

import json
import re
from itertools import permutations

import pytest
import yaml

from tests.builders import ago, condition, event, node, pod, scheduled, thing, unscheduled, waiting
from tests.command import CASES, unstall, why
from tests.fleet.trace.builders import bundle, cluster, installed

HEADER = "NAME    READY   STATUS    RESTARTS   AGE\n"
HEALTHY = HEADER + "web-1   1/1     Running   0          12m\n"
K9S = (
    "NAME↑  PF  READY  STATUS  RESTARTS  CPU  MEM  %CPU/R  %MEM/L  IP  NODE  AGE\n"
    "web-1  ●  1/1  Running  0  1  2  n/a  n/a  10.0.0.1  n1  12m\n"
)
WELL = pod("web-1", ready_after=2)
WAITING = (
    'Waiting for deployment "{}" rollout to finish: 1 old replicas are pending termination...\n'
)
ROLLED_OUT = 'deployment "web" successfully rolled out\n'
PENDING_CLAIM = thing("PersistentVolumeClaim", "data", status={"phase": "Pending"})
LOG = "==== START logs for container a of pod shop/b ====\nhi\n==== END logs for container a of pod shop/b ====\n"


def of(text, *arguments):
    return why("-f", "-", *arguments, stdin=text.encode())


def dump(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def described(case):
    return (CASES / "captured" / case / "describe.txt").read_text(encoding="utf-8")


def held_up(result):
    return [ref["name"] for f in result.json["findings"] if f["active"] for ref in f["objects"]]


@pytest.mark.parametrize(
    ("newest", "cause"),
    [
        ([pod(age=0, state=waiting("InvalidImageName"))], "image/invalid-reference"),
        (
            [unscheduled("0/1 nodes are available: 1 Insufficient cpu.", age=0)],
            "scheduling/insufficient-resources",
        ),
        (
            [pod(age=1), event("FailedMount", 'MountVolume.SetUp failed for volume "c" : configmap "c" not found', 0)],
            "volumes/config-missing",
        ),
    ],
)  # fmt: skip
def test_an_error_counts_though_its_pod_is_the_newest_thing_in_the_dump(newest, cause):
    assert of(dump(WELL, *newest)).causes == [cause]


def test_a_silent_pod_that_is_the_newest_thing_needs_its_events_or_the_time():
    assert of(dump(WELL, pod(age=0))).status == 3
    assert of(dump(WELL, pod(age=0), scheduled(0))).status == 0
    assert of(dump(WELL, pod(age=0)), "--now", "2026-03-02T12:00:05Z").status == 0


def test_a_row_takes_its_cause_from_the_pod_that_it_replaced():
    text = (
        f"{HEADER}api-788587567f-q9xfp 0/1 CreateContainerConfigError 0 4s\n\n"
        "9m Warning Failed pod/{}-765bc54796-abcde Error: container has runAsNonRoot and image will run as root"
    )
    assert of(text.format("api")).causes == ["container/run-as-non-root"]
    assert of(text.format("other")).causes == ["unknown"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (HEALTHY + "<redacted>  0/1  Pending  0  12m", "<redacted>"),
        (HEALTHY + "MY POD  0/1  Pending  0  12m", "MY POD"),
        (HEALTHY + "web-…-x2  0/1  ErrImagePull  0  2s", "web-…-x2"),
        (HEALTHY + "api-1  1/2  Completed  0  12m", "api-1"),
        (HEALTHY + "import-x7k2p 0/1 Error 0 8m\nimport-9qzvb 0/1 Completed 0 9m", "import-x7k2p"),
        (HEALTHY + "api-1  1/2  NotReady  0  12m", "api-1"),
        (HEADER + "xxx 0/1 Pending 0 12m\nxxx 1/1 Running 0 12m", "xxx"),
        (K9S + "web-2  ●  0/1Δ  PendingΔ  0  0↓  0  n/a  n/a  n/a  n/a  12m", "web-2"),
        ("NAME PF READY RESTARTS STATUS AGE\nweb-2 ● 0/1 0 Pending 12m", "web-2"),
    ],
)
def test_an_unusual_row_is_read(text, name):
    assert held_up(of(text)) == [name]


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-12-25T03:12:01.1234567Z ",
        "deploy\tRun kubectl\t2026-12-25T03:12:01.1234567Z ",
        "[2026-12-25T03:12:01.123Z] ",
        "[Pipeline] ",
        "tools-1  | ",
        "#12 0.482 ",
        "    17\t",
    ],
)
@pytest.mark.parametrize(
    ("case", "causes"), [("crash-loop", ["container/app-crash"]), ("healthy", [])]
)
def test_a_prefix_on_every_line_changes_nothing(prefix, case, causes):
    result = of(re.sub("(?m)^", prefix, described(case)))
    assert (result.causes, result.status) == (causes, len(causes))


@pytest.mark.parametrize("name", ["<redacted>", "app"])
@pytest.mark.parametrize("order", [1, -1])
def test_two_described_pods_with_one_name_stay_two(name, order):
    text = "\n\n".join([described("crash-loop"), described("healthy")][::order])
    text = re.sub(r"(?m)^(Name|Namespace): .*", rf"\1: {name}", text)
    result = of(text)
    assert "container/app-crash" in result.causes or (name == "app" and result.status == 3)


def test_a_pod_of_one_cluster_does_not_hide_its_namesake_in_another(tmp_path):
    broken = pod("db-0", state=waiting("ErrImagePull"))
    for name, each in {"prod": broken, "staging": pod("db-0", age=90, ready_after=2)}.items():
        each["metadata"]["uid"] = name
        (tmp_path / f"{name}.json").write_text(dump(each))
    assert why("-f", tmp_path).status == 3
    (tmp_path / "staging.json").write_text(
        dump(pod("db-0", ready_after=20, metadata={"uid": "prod"}))
    )
    assert why("-f", tmp_path).status == 0


@pytest.mark.parametrize(
    "text",
    [
        HEALTHY + "web-2   0/",
        HEALTHY + "web-2",
        HEALTHY + "web-2 ? ? ?\nweb-3   1/1     Running   0          12m",
        HEADER + "db-0 0/1 ImagePullBackOff 0 5m\ndb-0 1/1 Running 0 9d",
        HEADER + "db-0 0/1 CrashLoopBackOff 5 9m\ndb-0 1/1 Running 0 9m",
        HEALTHY + "\nError: UPGRADE FAILED: the flux capacitor is cold",
        HEALTHY + "\njava.lang.IllegalStateException: no leader",
        HEALTHY + "\nledger: the books are closed",
        HEALTHY + '\nlevel=error msg="the widget melted"',
        HEALTHY + "\n5s Warning Melted widget/web it is too hot",
        HEALTHY + "... (42 more lines)",
        HEALTHY + '\nWaiting for deployment "cart" rollout to finish: 1 of 3 updated replicas are available...',
        HEALTHY + "\nNAME DESIRED CURRENT READY AGE\nreplicationcontroller/cart-4 3 3 0 2h",
        HEALTHY + "\nNAME READY UP-TO-DATE AVAILABLE AGE\ncart 3/3 1 3 2h",
        HEALTHY + "\nNAME COMPLETIONS DURATION AGE\nimport 0/1 3h 3h",
        f"{HEADER}db-0 0/1 ImagePullBackOff 0 31m\n{HEADER}db-0 1/1 Running 0 32m",
        f"eu:\n{HEADER}db-0 0/1 Pending 0 31m\nus:\n{HEADER}db-0 1/1 Running 0 33m",
        dump(WELL, thing("StatefulSet", "db", age=0, spec={"replicas": 2})),
        dump(WELL, thing("ReplicationController", "cart", status={"conditions": [condition("ReplicaFailure", True, 9)]})),
        HEALTHY + "\nSegmentation fault (core dumped)",
        WAITING.format("cart") + ROLLED_OUT + HEALTHY,
        ROLLED_OUT + WAITING.format("web") + HEALTHY,
        HEALTHY + "\nNAME REVISION STATUS CHART\ncart 4 pending-upgrade cart-1.2",
        dump(WELL, thing("Kafka", "bus", status={"conditions": [condition("NotReady", True, 9)]})),
        dump(WELL, thing("Etcd", "main", status={"conditions": [condition("NodeInstallerDegraded", True, 9)]})),
        dump(thing("CronJob", "backup", status={"lastScheduleTime": ago(60), "lastSuccessfulTime": ago(500)})),
        dump(WELL) + "\nrpc error: code = Aborted desc = quorum is lost",
        dump(WELL) + '\nFailed to pull image "web:2": not found',
        dump(WELL, thing("Pod", "no-status", spec={"containers": [{"name": "a"}]})),
        dump(WELL, thing("Job", "odd", status={"conditions": "Failed"})),
        dump(WELL, thing("Rollout", "api", status={"conditions": [condition("Available", False, 9)]})),
        dump(thing("Deployment", "web", spec={"replicas": 1}, status={"replicas": 2, "readyReplicas": 1})),
        yaml.safe_dump_all([WELL, pod("web-2")]).rpartition("status:\n  conditions")[0],
    ],
)  # fmt: skip
def test_what_was_not_understood_is_no_verdict(text):
    result = of(text)
    assert result.status == 3
    assert any(each["needed"] and not each["harmlessBecause"] for each in result.json["unread"])
    assert unstall("why", "-f", "-", stdin=text.encode()).out.startswith("? No verdict")


@pytest.mark.parametrize(
    "text",
    [
        K9S,
        f"Here is what I see after the deploy, with 0 errors:\n\n$ kubectl get pods\n{HEALTHY}$ \n\nThanks!",
        HEALTHY + "\nNAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\nservice/web ClusterIP 10.0.0.1 <none> 80/TCP 9d",
        HEALTHY + "\nNAME REFERENCE TARGETS AGE\nerror-pages Deployment/error-pages cpu: <unknown>/80% 9d",
        HEALTHY + "\nName: web\nNamespace: a\nMin replicas: 2\nEvents:\n  Warning  FailedGetScale  5s  hpa  no",
        'Waiting for deployment "web" rollout to finish: 1 old replicas are pending termination...\ndeployment "web" successfully rolled out\n' + HEALTHY,
        f"$ helm upgrade shop . --cleanup-on-fail --timeout 5m\nNAME: shop\nNAMESPACE: shop\nSTATUS: deployed\n\n{HEALTHY}",
        HEALTHY + "\nNAME DESIRED CURRENT READY AGE\nreplicationcontroller/cart-4 3 3 3 2h",
        f"{HEADER}db-0 0/1 ContainerCreating 0 4s\n{HEADER}db-0 1/1 Running 0 34s",
        HEALTHY + "import-x7k2p 0/1 Error 0 9m\nimport-9qzvb 0/1 Completed 0 8m",
        HEALTHY + "backup-29540160-x7k2p 0/1 Error 0 2h\nbackup-29540220-9qzvb 0/1 Completed 0 60m",
        HEALTHY + 'deployment "web" successfully rolled out',
        re.sub("(?m)^", "2026-12-25T03:12:01.1234567Z ", WAITING.format("web") + ROLLED_OUT + HEALTHY),
        WAITING.format("web") + HEALTHY + "\n" + ROLLED_OUT,
        "Waiting for 1 pods to be ready...\n\npartitioned roll out complete: 2 new pods have been updated...\n" + HEALTHY,
        dump(WELL, thing("Backup", "daily", status={"conditions": [condition("NoError", True, 9)]})),
        dump(WELL, PENDING_CLAIM),
        dump(thing("CronJob", "backup", status={"lastScheduleTime": ago(60), "lastSuccessfulTime": ago(50)})),
        dump(thing("CronJob", "backup", status={"lastScheduleTime": ago(60), "active": [{"name": "backup-1"}]})),
        HEALTHY + "...\nweb-9   1/1     Running   0          12m",
        HEADER + "db-0 0/1 Pending 0 0s\ndb-0 0/1 ErrImagePull 0 4s\ndb-0 1/1 Running 0 21s",
        HEADER + "db-0 0/1 Error 2 5m\ndb-0 0/1 Terminating 2 5m\ndb-0 0/1 Pending 0 0s\ndb-0 1/1 Running 0 3s",
        dump(WELL, thing("Rollout", "api", status={"conditions": [condition("Available", True, 9)]})),
    ],
)  # fmt: skip
def test_healthy_input_passes(text):
    assert of(text).status == 0


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("README.md", "Dumps of the shop, taken on Monday.", 0),
        ("package.json", '{"name": "shop"}', 0),
        ("stderr.log", "", 0),
        ("prod.json", "", 3),
        ("pods.json", '[{"name": "web-2", "state": "Pending"}]', 3),
        ("stderr.log", "Unable to connect to the server: EOF", 3),
    ],
)
def test_other_files_in_a_folder(tmp_path, name, content, status):
    (tmp_path / "dump.json").write_text(dump(WELL))
    (tmp_path / name).write_text(content)
    assert why("-f", tmp_path).status == status


def test_a_described_job_has_failed_by_its_event():
    job = (
        "\nName: import\nNamespace: shop\nParallelism: 1\n"
        "Pods Statuses: 0 Active (0 Ready) / 0 Succeeded / 1 Failed\nEvents:\n"
        "  Warning  BackoffLimitExceeded  50s  job-controller  Job has reached the specified backoff limit"
    )
    assert held_up(of(HEALTHY + job)) == ["import"]


def test_a_dead_node_counts_beside_pods_that_look_ready():
    assert of(dump(WELL, node(ready="Unknown"))).causes == ["node/not-ready"]
    assert (
        of(
            dump(WELL, node(), node("joining", age=20, ready=False), scheduled(0, "Pod/web-1"))
        ).status
        == 0
    )


@pytest.mark.parametrize(
    ("namespace", "cause"), [("shop", "unknown"), ("other", "volumes/config-missing")]
)
def test_what_exists_in_the_same_dump_is_not_missing(namespace, cause):
    failure = event(
        "FailedMount", 'MountVolume.SetUp failed for volume "c" : configmap "cfg" not found', 90
    )
    assert of(
        dump(pod(), failure, thing("ConfigMap", "cfg", age=30, namespace=namespace))
    ).causes == [cause]


def test_silencing_a_finding_does_not_silence_a_gap():
    text = HEALTHY + "web-2 0/1 Terminating 0 9d\nweb-3 0/1 InvalidImageName 0 9d"
    assert of(text, "--ignore", "image").status == 3


@pytest.mark.parametrize("fleet", [(), (cluster(), bundle("web", counted=1), installed())])
def test_silencing_a_finding_does_not_hide_a_dead_node(fleet):
    text = dump(WELL, pod(state=waiting("InvalidImageName")), node("n2", ready="Unknown"), *fleet)
    assert of(text, "--ignore", "image").causes == ["node/not-ready"]


@pytest.mark.parametrize(
    ("header", "failed", "completed"),
    [
        (HEADER, "backup-{}-x7k2p 0/1 Error 0 12d", "backup-{}-9qzvb 0/1 Completed 0 12d"),
        ("NAME STATUS COMPLETIONS DURATION AGE\n", "backup-{} Failed 0/1 12d 12d", "backup-{} Complete 1/1 5s 12d"),
    ],
)  # fmt: skip
@pytest.mark.parametrize(("minute", "status"), [(29540100, 0), (29540220, 1)])
def test_runs_of_one_printed_age_are_ordered_by_name(header, failed, completed, minute, status):
    rows = f"{failed.format(minute)}\n{completed.format(29540160)}"
    assert of(f"{HEALTHY}\n{header}{rows}").status == status


@pytest.mark.parametrize(("deleted", "status"), [(False, 3), (True, 0)])
def test_three_copies_of_a_name_give_one_answer_in_any_order(deleted, status):
    stuck = {"state": waiting("ErrImagePull")}
    copies = [
        pod("db-0", age=900, metadata={"uid": "a"}, **stuck),
        pod("db-0", metadata={"uid": "b"}, **stuck),
        pod("db-0", metadata={"uid": "b"}, ready_after=20),
    ]
    last = [pod("db-0", age=900, metadata={"uid": "a", "deletionTimestamp": ago(700)}, **stuck)]
    orders = permutations(copies)
    assert {of(dump(*order, *last[:deleted])).status for order in orders} == {status}


def test_the_order_of_nodes_does_not_change_a_finding():
    nodes = [node(name) for name in ("n1", "n2")]
    for each in nodes:
        each["spec"] = {"taints": [{"key": each["metadata"]["name"], "effect": "NoSchedule"}]}
    refused = unscheduled("0/2 nodes are available: 2 node(s) had untolerated taint(s).")
    one, other = (of(dump(refused, *order)).json["findings"] for order in permutations(nodes))
    assert one == other
    assert "taint n1" in one[0]["summary"]


@pytest.mark.parametrize(("rest", "status"), [(LOG[:55], 0), (dump(pod())[:200], 3)])
def test_only_a_cut_in_a_log_is_harmless(tmp_path, rest, status):
    (tmp_path / "pods.json").write_text(dump(WELL))
    (tmp_path / "more.txt").write_text(LOG + rest)
    assert why("-f", tmp_path).status == status


@pytest.mark.parametrize(("text", "needed"), [("FATAL: it melted", True), ("Of Monday.", False)])
def test_text_beside_a_finding_is_called_harmless_only_if_it_is(tmp_path, text, needed):
    (tmp_path / "note.txt").write_text(text)
    result = of(dump(pod(state=waiting("InvalidImageName"))), "-f", tmp_path / "note.txt")
    assert [each["needed"] for each in result.json["unread"]] == [needed]


def test_a_selector_that_matches_nothing_is_no_pass(control_plane):
    flags = ("--kubeconfig", control_plane.kubeconfig, "-n", control_plane.namespace())
    assert (why(*flags).status, why(*flags, "-l", "app=typo").status) == (0, 3)
