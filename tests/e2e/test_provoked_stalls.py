"""Stalls provoked on a real node, at least one in each stage, and named from the live cluster."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.command import why
from tests.lab import NodeLab, wait_for
from tests.lab.binaries import binary
from tests.lab.objects import container, pod, resource, workload
from unstall.model.timeline import Stage

CLOSED_PORT = 26999
READING = r"unstall why |kubectl (?:--?\S+ \S+ |--\S+=\S+ )*(?:get|describe|logs|rollout history) "
HTTP = "mkdir /tmp/www; echo ok >/tmp/www/ready; exec httpd -f -p 8080 -h /tmp/www"


def app(namespace, script="exec sleep inf", spec=None, **fields):
    return pod(namespace, "app", containers=[container(script=script, **fields)], **(spec or {}))


def probe(path, port=8080, **timing):
    return {"httpGet": {"path": path, "port": port}, "periodSeconds": 1, **timing}


def with_device(namespace, driver):
    api = "resource.k8s.io/v1"
    pool = {"name": NodeLab.NAME, "generation": 1, "resourceSliceCount": 1}
    offer = {"driver": driver, "nodeName": NodeLab.NAME, "pool": pool, "devices": [{"name": "d0"}]}
    request = {"name": "device", "exactly": {"deviceClassName": driver}}
    only_this = [{"cel": {"expression": f'device.driver == "{driver}"'}}]
    return [
        resource(api, "DeviceClass", None, driver, spec={"selectors": only_this}),
        resource(api, "ResourceSlice", None, driver, spec=offer),
        resource(api, "ResourceClaim", namespace, "gpu", spec={"devices": {"requests": [request]}}),
        app(namespace, spec={"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}),
    ]


def webhook_on_closed_port(namespace):
    hook = {
        "name": "policy.lab.example",
        "clientConfig": {"url": f"https://127.0.0.1:{CLOSED_PORT}/"},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["pods"],
            }
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = "ValidatingWebhookConfiguration"
    return resource("admissionregistration.k8s.io/v1", kind, None, namespace, webhooks=[hook])


def volume(**source):
    return {
        "spec": {"volumes": [{"name": "v", **source}]},
        "volumeMounts": [{"name": "v", "mountPath": "/v"}],
    }


STALLS = {
    "rollout/held-by-controller": lambda ns: [workload("Deployment", ns, "web", paused=True)],
    "admission/quota-exceeded": lambda ns: [
        resource("v1", "ResourceQuota", ns, "none", spec={"hard": {"pods": "0"}}),
        workload("Deployment", ns, "web"),
    ],
    "admission/missing-reference": lambda ns: [
        workload("Job", ns, "report", template={"serviceAccountName": "absent"})
    ],
    "admission/webhook-unreachable": lambda ns: [
        webhook_on_closed_port(ns),
        workload("DaemonSet", ns, "agent"),
    ],
    "scheduling/insufficient-resources": lambda ns: [
        app(ns, resources={"requests": {"cpu": "999"}})
    ],
    "scheduling/node-selector-mismatch": lambda ns: [
        app(ns, spec={"nodeSelector": {"disk": "ssd"}})
    ],
    "scheduling/gated": lambda ns: [
        app(ns, spec={"schedulingGates": [{"name": "lab.example/ok"}]})
    ],
    "scheduling/no-scheduler": lambda ns: [app(ns, spec={"schedulerName": "absent"})],
    "node/kubelet-rejected": lambda ns: [
        app(ns, spec={"nodeName": NodeLab.NAME}, resources={"requests": {"cpu": "999"}})
    ],
    "volumes/config-missing": lambda ns: [app(ns, **volume(configMap={"name": "absent"}))],
    "volumes/mount-failed": lambda ns: [
        app(ns, **volume(hostPath={"path": "/absent", "type": "Directory"}))
    ],
    "volumes/pvc-unbound": lambda ns: [
        app(ns, **volume(persistentVolumeClaim={"claimName": "data"}))
    ],
    "devices/not-advertised": lambda ns: [app(ns, resources={"limits": {"lab.example/fpga": "1"}})],
    "devices/dra-driver-not-registered": lambda ns: with_device(ns, "ghost.lab.example"),
    "sandbox/runtime-handler-missing": lambda ns: [
        resource("node.k8s.io/v1", "RuntimeClass", None, "absent", handler="absent"),
        app(ns, spec={"runtimeClassName": "absent"}),
    ],
    "image/registry-unreachable": lambda ns: [app(ns, image=f"127.0.0.1:{CLOSED_PORT}/app:1")],
    "image/invalid-reference": lambda ns: [app(ns, image="Not/An:Image!")],
    "init/crash": lambda ns: [app(ns, spec={"initContainers": [container("migrate", "exit 1")]})],
    "init/waiting": lambda ns: [app(ns, spec={"initContainers": [container("wait-for-db")]})],
    "container/env-missing": lambda ns: [app(ns, envFrom=[{"secretRef": {"name": "absent"}}])],
    "container/bad-command": lambda ns: [app(ns, command=["/absent"])],
    "container/app-crash": lambda ns: [app(ns, "echo cannot read settings; exit 3")],
    "container/exits-cleanly": lambda ns: [app(ns, "true")],
    "container/hook-failed": lambda ns: [
        app(ns, lifecycle={"postStart": {"exec": {"command": ["sleep", "inf"]}}})
    ],
    "readiness/probe-misconfigured": lambda ns: [app(ns, HTTP, readinessProbe=probe("/absent"))],
    "readiness/killed-while-starting": lambda ns: [
        app(ns, f"sleep 600; {HTTP}", startupProbe=probe("/ready", terminationGracePeriodSeconds=1))
    ],
    "readiness/gate-pending": lambda ns: [
        app(ns, spec={"readinessGates": [{"conditionType": "lab.example/target-health"}]})
    ],
    "runtime/cpu-throttled-limit": lambda ns: [
        app(ns, "while :; do :; done", resources={"limits": {"cpu": "50m"}})
    ],
    "termination/sidecar-running": lambda ns: [
        workload(
            "Job",
            ns,
            "report",
            template={"containers": [container(script="true"), container("istio-proxy")]},
        )
    ],
}


def await_cause(lab, namespace, cause, *arguments, timeout=120):
    """The answer once it names this cause alone. A wrong `certain` on the way fails at once."""
    deadline = time.monotonic() + timeout
    while True:
        result = why("--kubeconfig", lab.kubeconfig, "-n", namespace, "--slow", "5s", *arguments)
        findings = [finding for finding in result.json["findings"] if finding["active"]]
        assert all(f["cause"] == cause or f["confidence"] != "certain" for f in findings)
        if result.causes == [cause] or time.monotonic() > deadline:
            assert (result.causes, result.status) == ([cause], 1)
            return result
        time.sleep(1)


@pytest.fixture(scope="module")
def lab(new_node_lab):
    with new_node_lab(runtime_timeout="10s") as node:
        yield node


@pytest.fixture(scope="module")
def provoked(lab):
    """Every stall at once, each in its own namespace, so that their waits overlap."""
    namespaces = {cause: lab.namespace(cause.replace("/", "-")) for cause in STALLS}
    objects = [STALLS[cause](namespace) for cause, namespace in namespaces.items()]
    # What must be in force before the pod or workload comes first, and takes a moment to apply.
    lab.apply(obj for *before, _ in objects for obj in before)
    time.sleep(2)
    lab.apply(last for *_, last in objects)
    return namespaces


@pytest.mark.parametrize("cause", STALLS)
def test_the_stall_is_named(lab, provoked, cause):
    deep = ["--deep"] if cause.startswith("runtime/") else []
    finding = await_cause(lab, provoked[cause], cause, *deep).json["findings"][0]
    assert finding["evidence"]
    assert any(step["when"] == "now" for step in finding["fix"])


@pytest.mark.parametrize("cause", STALLS)
def test_the_commands_that_only_read_work_as_printed(lab, provoked, cause, tmp_path):
    deep = ["--deep"] if cause.startswith("runtime/") else []
    folders = (binary("kubectl").parent, Path(sys.executable).parent, os.defpath)
    # No KUBECONFIG, as each command must carry the flags that `why` was given.
    environment = {"PATH": os.pathsep.join(map(str, folders)), "HOME": str(tmp_path)}
    complaints = {}

    def all_work():  # for a moment in each restart, the node has no log to give
        complaints.clear()
        finding = await_cause(lab, provoked[cause], cause, *deep).json["findings"][0]
        for command in (step["command"] for step in finding["fix"]):
            if re.match(READING, command) and not re.search("--(watch|follow)", command):
                ran = subprocess.run(
                    ["sh", "-ec", command], env=environment, capture_output=True, text=True
                )
                if ran.returncode > command.startswith("unstall"):  # `why` exits 1 for a finding
                    complaints[command] = ran.stderr
        return not complaints

    assert any(all_work() for _ in range(3)), complaints


def test_the_last_words_of_a_crashed_container_are_shown(lab, provoked):
    def log():  # for a moment in each restart, the node has neither run's log
        result = await_cause(lab, provoked["container/app-crash"], "container/app-crash")
        return result.json["findings"][0]["log"]

    assert wait_for(log, "the log") == ["cannot read settings"]


def test_a_dump_of_the_cluster_gives_the_causes_that_it_gives_live(lab, provoked, tmp_path):
    kinds = "pods,events,nodes,deployments,replicasets,daemonsets,jobs,resourceclaims"
    expected = set(STALLS) - {"runtime/cpu-throttled-limit"}
    for form in ("json", "yaml"):
        dump = tmp_path / f"dump.{form}"
        # A pod that keeps ending is ready for a moment of each run, and a dump may catch that.
        for _ in range(10):
            dump.write_text(lab.kubectl("get", kinds, "-A", "-o", form))
            if not (missed := expected - set(why("-f", dump, "--slow", "5s").causes)):
                break
            time.sleep(1)
        assert not missed


def test_a_healthy_workload_and_a_finished_job_raise_nothing(lab):
    namespace = lab.namespace()
    done = {"containers": [container(script="true")]}
    lab.apply(
        [
            workload("Deployment", namespace, "web"),
            workload("Job", namespace, "once", template=done),
        ]
    )
    lab.kubectl("-n", namespace, "wait", "--for=condition=Available", "deploy/web", "--timeout=90s")
    lab.kubectl("-n", namespace, "wait", "--for=condition=Complete", "job/once", "--timeout=90s")
    result = why("--kubeconfig", lab.kubeconfig, "-n", namespace, "--slow", "2m")
    assert (result.status, result.json["findings"]) == (0, [])
    assert result.json["pods"] == {"ready": 1, "completed": 1}


def small_range(name, last):
    ipam = {
        "type": "host-local",
        "dataDir": f"/var/lib/cni/{name}",
        "ranges": [
            [
                {
                    "subnet": "10.244.0.0/24",
                    "rangeStart": f"10.244.0.{last - 1}",
                    "rangeEnd": f"10.244.0.{last}",
                }
            ]
        ],
    }
    return [{"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}]


def test_a_range_held_by_live_pods_is_exhausted(lab):
    namespace = lab.namespace()
    with lab.cni(small_range("full", 241)):
        pods = lab.create(*(pod(namespace, f"app-{number}") for number in range(3)))
        await_cause(lab, namespace, "network/ip-exhausted")
        lab.delete(*pods)


def test_a_range_held_by_no_pod_has_leaked(lab):
    namespace = lab.namespace()
    plant = 'mkdir -p "$0" && for last in 250 251; do printf "gone\\r\\neth0" >"$0/10.244.0.$last"; done'
    lab.run("sh", "-c", plant, "/var/lib/cni/leak/lab")
    with lab.cni(small_range("leak", 251)):
        pods = lab.create(app(namespace))
        await_cause(lab, namespace, "network/ip-leaked")
        lab.delete(*pods)


def test_a_plugin_that_hangs_is_a_sandbox_timeout(lab):
    namespace = lab.namespace()
    lab.add_cni_binary("hang", "#!/bin/sh\nexec sleep 60\n")
    with lab.cni([{"type": "hang"}]):
        lab.create(app(namespace))
        await_cause(lab, namespace, "sandbox/timeout")


def test_every_stage_is_provoked():
    elsewhere = {"network", "service"}  # below, and in test_chains.py
    assert {cause.partition("/")[0] for cause in STALLS} | elsewhere == set(Stage)
