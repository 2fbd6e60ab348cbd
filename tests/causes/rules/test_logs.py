import pytest

from tests.builders import (
    NAMESPACE,
    crashing,
    ended,
    event,
    finding,
    pod,
    report,
    running,
    snapshot,
    status_of,
    waiting,
)
from tests.command import why
from unstall.analysis.cluster import ClusterView
from unstall.causes.pod_context import PodContext
from unstall.model.logs import ContainerLog
from unstall.model.meta import Ref
from unstall.model.pod import Pod

REFUSED = 'Readiness probe failed: Get "http://10.1.0.9:8080/up": dial tcp 10.1.0.9:8080: connect: connection refused'
READINESS = {"readinessProbe": {"httpGet": {"port": 8080, "path": "/up"}}}
STARTUP = {"startupProbe": {"httpGet": {"port": 8080}, "periodSeconds": 10, "failureThreshold": 90}}


def log(text, name="app", container="app", **fields):
    return ContainerLog(NAMESPACE, name, container, tuple(text.splitlines()), **fields)


def crash(text, spec=None, **container):
    return finding(crashing(ended(1), container=container, spec=spec), log(text, previous=True))


def unready(text, container=READINESS, message=REFUSED):
    failure = event("Unhealthy", message, 5, container="app")
    return finding(pod(state=running(600), container=container), failure, log(text))


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def mounted(path, **source):
    return {
        "volumeMounts": [{"name": "v", "mountPath": path}],
        "spec": {"volumes": [{"name": "v", **source}]},
    }


@pytest.mark.parametrize(
    ("text", "container", "told"),
    [
        (
            "panic: dial tcp: lookup db-new on 10.96.0.10:53: no such host",
            {"env": env(DB_HOST="db-new", CACHE_HOST="db-new-cache")},
            "cannot resolve the name db-new. The host comes from the variable DB_HOST=db-new. Its",
        ),
        (
            "FATAL dial tcp db.shop.svc.cluster.local:5432: connect: connection refused",
            {"env": env(DB_HOST="db")},
            "The host comes from the variable DB_HOST=db.",
        ),
        (
            "Error: connect ECONNREFUSED 127.0.0.1:5432",
            {},
            "That is the pod itself, and none of its variables or arguments names it",
        ),
        (
            "Error: connect ECONNREFUSED 127.0.0.1:5432",
            {"spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always", "ports": [{"containerPort": 5432}]}]}},
            "That port is the container proxy's",
        ),
        (
            "KeyError: 'API_TOKEN'",
            {"envFrom": [{"secretRef": {"name": "keys"}}]},
            "needs API_TOKEN, which is not set. It is not in the container's env, so it would have to be in the Secret keys.",
        ),
        (
            "Error: invalid value 'tcp://10.96.0.4:80' for APP_PORT",
            {},
            "takes APP_PORT=tcp://…, which Kubernetes injects for a Service",
        ),
        (
            "mkdir: cannot create directory '/data/db': Permission denied",
            {"securityContext": {"runAsUser": 999}, **mounted("/data", persistentVolumeClaim={"claimName": "pg"})},
            "That path is on the claim pg, mounted at /data. Its security context has runAsUser: 999 and no fsGroup.",
        ),
        (
            "touch: /etc/app/x: Read-only file system",
            {"securityContext": {"readOnlyRootFilesystem": True}, **mounted("/etc/app", configMap={"name": "cfg"})},
            "That path is on the ConfigMap cfg, mounted at /etc/app. Its log",
        ),
        (
            "open /etc/application.yaml: no such file or directory",
            mounted("/etc/app", configMap={"name": "cfg"}),
            "cannot find /etc/application.yaml. Its log",
        ),
        (
            'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space',
            {"env": env(JAVA_OPTS="-Xmx64m"), "resources": {"limits": {"memory": "1Gi"}}},
            "It has -Xmx64m in JAVA_OPTS and has a memory limit of 1Gi.",
        ),
        (
            "listen tcp :9100: bind: address already in use",
            {"spec": {"hostNetwork": True}},
            "The pod has hostNetwork: true, and something holds that port on n1.",
        ),
        ("flag provided but not defined: -listen", {}, 'rejects its command line over "-listen".'),
        ("Error: the flux is out of phase", {}, "fails. Its log says: “Error: the flux is out of phase”."),
        ("starting\nstep 2", {}, "exits with code 1. Its log shows no error, and ends: “step 2”"),
    ],
)  # fmt: skip
def test_the_summary_joins_the_error_with_the_spec(text, container, told):
    found = crash(text, **container)
    assert (found.cause, told in found.summary) == ("container/app-crash", True), found.summary


def test_the_finding_carries_the_error_and_the_steps_of_its_kind():
    found = crash("up\npanic: dial tcp db.pay.svc:5432: connect: connection refused")
    error = found.log_error
    assert (error.kind, error.facts) == ("refused", {"host": "db.pay.svc", "port": "5432"})
    assert [step.command for step in found.fix if step.command] == [
        "kubectl -n pay get endpointslices -l kubernetes.io/service-name=db"
    ]


def test_no_value_of_a_secret_variable_is_shown():
    secret = {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}}
    found = crash(
        'FATAL: password authentication failed for user "app"',
        env=[secret, *env(API_TOKEN="hunter2")],
    )
    assert "DB_PASSWORD (key pw of the Secret db) and API_TOKEN" in found.evidence[0]
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        ("panic: no plan", "certain"),
        ("ERROR no plan", "likely"),
        ("panic: invalid value", "likely"),
        ("bye", "certain"),
    ],
)
def test_only_an_error_that_ended_the_run_is_certain(text, confidence):
    assert crash(text).confidence == confidence


def test_an_error_long_before_the_end_is_quoted_and_not_blamed():
    found = crash("ERROR dial tcp db:5432: connection refused\n" + "\n".join(f"INFO row {n}" for n in range(40)))  # fmt: skip
    assert "exits with code 1. The last error in its log: “dial tcp" in found.summary
    assert found.log_error is None


def test_a_termination_message_stands_in_for_the_log():
    found = finding(crashing(ended(1, message="Error: Cannot find module 'pg'")))
    assert "cannot load pg, which its image lacks" in found.summary


def test_two_errors_of_one_workload_are_two_findings_with_stable_ids():
    def ids(*names):
        pods = [crashing(ended(1), name=name, owner="StatefulSet/db") for name in names]
        errors = ["open /a: permission denied", "FATAL: sorry, too many clients already"]
        logs = [log(text, name) for name, text in zip(names, errors, strict=True)]
        return {each.id for each in report(*pods, *logs).findings}

    assert len(ids("db-0", "db-1")) == 2
    assert ids("db-0", "db-1") == ids("db-3", "db-2")


@pytest.mark.parametrize(
    ("state", "last", "previous"),
    [
        (waiting("CrashLoopBackOff"), ended(1), True),
        (ended(1), None, False),
        (ended(1), ended(1, age=90), False),
    ],
)
def test_the_command_asks_for_a_previous_run_only_if_that_is_the_failed_one(state, last, previous):
    [command] = (s.command for s in finding(pod(state=state, last=last)).fix if s.command)
    assert command.endswith("--previous") == previous


@pytest.mark.parametrize(
    ("text", "cause", "told"),
    [
        ("Listening on :3000", "probe-misconfigured", "asks /up on port 8080, but its log says that it listens on port 3000."),
        ("Running on http://127.0.0.1:8080", "probe-misconfigured", "listens on 127.0.0.1 alone"),
        ("listening on 127.0.0.1:8080\nlistening on [::]:8080", "app-not-ready", "is refused"),
        ("metrics listening on :9090", "app-not-ready", "is refused"),
        ("admin listening on :9000\nWARN dial tcp db:5432: connection refused", "app-not-ready", "is not ready, and cannot connect to db:5432"),
        ("ERROR dial tcp db:5432: connection refused\nconnected to db\nwarm", "app-not-ready", "Its log shows no error, and ends: “warm”"),
    ],
)  # fmt: skip
def test_a_probe_is_compared_with_the_log(text, cause, told):
    found = unready(text)
    assert (found.cause, told in found.summary) == (f"readiness/{cause}", True), found.summary


@pytest.mark.parametrize(
    ("output", "cause", "told"),
    [
        ("HTTP probe failed with statuscode: 404", "probe-misconfigured", "asks /up on port 8080, and gets 404: the server does not serve that path. Its liveness probe asks /healthz."),
        ("HTTP probe failed with statuscode: 503", "app-not-ready", "asks /up on port 8080, and gets 503."),
        ('Get "http://10.1.0.9:8080/up": context deadline exceeded', "app-not-ready", "within its timeoutSeconds of 1"),
    ],
)  # fmt: skip
def test_a_probe_says_what_it_asked_and_got(output, cause, told):
    both = {**READINESS, "livenessProbe": {"httpGet": {"port": 8080, "path": "/healthz"}}}
    found = unready("", both, f"Readiness probe failed: {output}")
    assert (found.cause, told in found.summary) == (f"readiness/{cause}", True), found.summary


@pytest.mark.parametrize(("left", "too_slow"), [("0:03:00", False), ("0:21:10", True)])
def test_a_download_is_set_against_the_startup_probe(left, too_slow):
    message = REFUSED.replace("Readiness", "Startup")
    found = unready(f"Download: [9/30] -- ETA: {left}", STARTUP, message)
    assert "is downloading, and has used 10m of the 15m that its startup probe" in found.summary
    assert ("too long" in found.summary, "failureThreshold" in found.fix[0].text) == (too_slow,) * 2


def test_an_init_container_says_what_it_waits_for():
    status = {"initContainerStatuses": [status_of(running(500), "wait")]}
    stuck = pod(
        state=waiting("PodInitializing"), spec={"initContainers": [{"name": "wait"}]}, status=status
    )
    found = finding(stuck, log("waiting for redis:6379\nwaiting for redis:6379", container="wait"))
    assert found.summary.startswith("The init container wait waits for redis:6379.")
    assert found.log == ("waiting for redis:6379",)


@pytest.mark.parametrize(
    ("text", "confidence", "told"),
    [
        ('Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: \'DB_URL\'', "likely", "needs DB_URL"),
        ('error: failed switching to "app": operation not permitted', "possible", "tries to switch user"),
        ("It stops with `Error: listen EADDRINUSE :::3000` each time", "possible", "port 3000"),
    ],
)  # fmt: skip
def test_a_log_alone_is_explained(text, confidence, told):
    [found] = why("-f", "-", stdin=text.encode()).json["findings"]
    assert (found["confidence"], told in found["summary"]) == (confidence, True), found["summary"]


def test_no_logs_leaves_out_those_in_files(tmp_path):
    text = "NAME READY STATUS RESTARTS AGE\nweb-0 0/1 CrashLoopBackOff 5 6m\n$ kubectl logs web-0\npanic: xyzzy"
    assert "xyzzy" in why("-f", "-", stdin=text.encode()).out
    assert "xyzzy" not in why("-f", "-", "--no-logs", stdin=text.encode()).out


def with_proxy(app_log, proxy_log, ports=({"containerPort": 5432},)):
    stuck = crashing(ended(1))
    stuck["spec"]["containers"].append({"name": "proxy", "ports": ports})
    down = status_of(waiting("CrashLoopBackOff"), "proxy", last=ended(2), restarts=4)
    stuck["status"]["containerStatuses"].append(down)
    return report(stuck, log(app_log), log(proxy_log, container="proxy")).findings


def test_each_failing_container_is_a_finding_and_one_that_is_needed_comes_first():
    root, held = with_proxy(
        "Error: connect ECONNREFUSED 127.0.0.1:5432", "open /sa.json: no such file"
    )
    assert "proxy cannot find /sa.json" in root.summary
    assert (root.blocked_by, held.blocked_by) == ((), (root.id,))


def test_localhost_is_not_blamed_while_a_container_beside_it_is_down():
    found = with_proxy("Error: connect ECONNREFUSED 127.0.0.1:6379", "panic: no plan", ports=())
    [held] = (each for each in found if "6379" in each.summary)
    assert "whose container proxy is down" in held.summary
    assert not [step for step in held.fix if "name of the server's Service" in step.text]


def test_a_finding_says_for_how_many_pods_its_log_is_only_taken_to_hold():
    pods = [crashing(ended(1), name=f"web-{n}", owner="ReplicaSet/web") for n in "abc"]
    found = finding(*pods, log("panic: no plan", "web-a"))
    assert (found.confidence, "2 more pods" in found.evidence[-1]) == ("likely", True)


@pytest.mark.parametrize(
    ("container", "secret"),
    [
        ({"env": env(DB_PASSWORD="sesame")}, "sesame"),
        ({"env": env(MAGIC="Zx81kkq4")}, "Zx81kkq4"),
        ({"env": env(DB_URL="postgres://app:opensesame@db/shop")}, "opensesame"),
        ({"args": ["--license", "Abc99xyz"]}, "Abc99xyz"),
    ],
)
def test_a_credential_of_the_spec_is_masked_where_the_program_repeats_it(container, secret):
    text = f'panic: strconv.Atoi: parsing "{secret}": invalid syntax'
    in_status = finding(crashing(ended(1, message=text), container=container))
    for found in (crash(text, **container), in_status):
        assert ('parsing "***"' in found.summary, secret in repr(found)) == (True, False)


def test_pods_that_share_a_log_mask_each_other_s_credentials():
    secrets = {"app-5d8f7c9b6d-x2k4p": "marmalade", "app-5d8f7c9b6d-q7w9z": "quinceberry"}
    pods = [
        crashing(ended(1), name=name, container={"command": ["serve", f"--password={secret}"]})
        for name, secret in secrets.items()
    ]
    text = 'panic: strconv.Atoi: parsing "quinceberry": invalid syntax'
    shared = log(text, name="app-5d8f7c9b6d-zzzzz", previous=True)
    view = ClusterView(snapshot(*pods, shared))
    replicas = (view.snapshot.get(Pod, Ref("Pod", NAMESPACE, name)) for name in secrets)
    first, second = (PodContext.of(view, each).log("app") for each in replicas)
    assert first.lines == second.lines == (text.replace("quinceberry", "***"),)


def test_the_settings_that_pydantic_quotes_are_dropped():
    text = "ValidationError: 1 validation error for Settings\ndb\n  Field required [type=missing, input_value={'stripe': 'abc123'}, input_type=dict]"
    assert "abc123" not in why("-f", "-", stdin=text.encode()).out


def test_a_segmentation_fault_is_not_put_down_to_an_earlier_error():
    found = finding(crashing(ended(139)), log("ERROR lookup otel: no such host"))
    assert "code 139, a segmentation fault. The last error" in found.summary
    assert (found.confidence, found.log_error) == ("likely", None)


def test_an_empty_log_is_not_offered_for_reading():
    found = finding(crashing(ended(1)), log(""))
    assert found.summary.endswith("Its log is empty.")
    assert not [step for step in found.fix if " logs " in step.command]
