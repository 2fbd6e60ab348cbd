"""One release on a real node, from `helm install` to `helm uninstall`. The tests run in order.

Every remedy runs as pods, from the image and under the chart's own service accounts.
"""

import csv
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from tests.command import unstall, why
from tests.e2e.test_ipam_on_a_node import bridge, definition, remove, running
from tests.e2e.test_provoked_stalls import await_cause
from tests.fleet.upstream import answers, trial
from tests.lab import NodeLab, chart, fleet, image, objects, wait_for
from tests.lab.cluster import LabError
from tests.remedies.cpu.pinned import GATE_OFF, Running, guaranteed
from tests.remedies.dra import deployed
from unstall.model.remedies import DEADLOCK, EXHAUSTED_TAINT, START_TAINT
from unstall.remedies.dra import restart_lock

pytestmark = pytest.mark.node

EXHAUSTED, THROTTLED = "network/ip-exhausted", "runtime/cpu-throttled-exclusive"
FIVE_ADDRESSES = "10.244.0.0/29"
ROUTED = {"routes": [{"dst": "0.0.0.0/0"}]}
# On the bridge that the recorder is on, so that its next pod reaches the API server too.
OURS = bridge("cni0", range="10.244.0.16-10.244.0.99/24", gateway="10.244.0.1", **ROUTED)
NODE = f"/api/v1/nodes/{NodeLab.NAME}"
HERE = {"nodeSelector": {"kubernetes.io/hostname": NodeLab.NAME}}


def host_local(cidr):
    ipam = {"type": "host-local", "ranges": [[{"subnet": cidr}]], **ROUTED}
    return {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}


@pytest.fixture(scope="module")
def lab(new_node_lab):
    affected = {"kubelet_version": "1.34.0", "feature_gates": GATE_OFF}
    with new_node_lab(cpu_manager="static", cfs_period="10ms", **affected) as lab:
        lab.add_image(os.environ.get("UNSTALL_IMAGE") or image.build(lab.directory / "lib/image"))
        lab.request("PATCH", NODE, {"spec": {"podCIDR": FIVE_ADDRESSES}})
        with lab.cni([host_local(FIVE_ADDRESSES)]):
            yield lab


@pytest.fixture(scope="module")
def release(lab):
    lab.run("install", "-dm777", "/var/lib/recordings")
    volume = {
        "capacity": {"storage": "2Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/var/lib/recordings"},
    }
    lab.create(objects.resource("v1", "PersistentVolume", None, "recordings", spec=volume))
    release = chart.Release(lab)
    assert "Remedies: none." in release.apply({})
    return release


def check(lab, *arguments):
    flags = ("--deep", "--only=addresses,cpu", "-o=json", f"--kubeconfig={lab.kubeconfig}")
    return unstall("check", *arguments, *flags)


def listed(lab, namespace, plural):
    return lab.request("GET", f"/api/v1/namespaces/{namespace}/{plural}")["items"]


def marks(node):
    """Every taint, condition and annotation of ours."""
    found = [
        *(each["key"] for each in node["spec"].get("taints", [])),
        *(each["type"] for each in node["status"]["conditions"]),
        *node["metadata"].get("annotations", {}),
    ]
    return {each for each in found if "unstall" in each}


def test_incidents_2_and_3_are_predicted_named_and_removed(lab, release, tmp_path):
    web, radio, batch = (lab.namespace(name) for name in ("web", "radio", "batch"))
    for each in lab.create(*(objects.pod(batch, f"batch-{n}") for n in range(3))):
        running(lab, each)
    pinned = objects.pod(radio, "pinned", containers=[guaranteed("main", "1")])
    app = objects.workload("Deployment", web, "app", replicas=2, template=HERE)
    (tmp_path / "plan.json").write_text(json.dumps([pinned, app]))
    assert sorted(check(lab, "-f", tmp_path, "--live").causes) == [EXHAUSTED, THROTTLED]

    pod = Running(lab, *lab.create(pinned)).await_start()
    lab.apply([app])
    await_cause(lab, web, EXHAUSTED)
    with pod.undisturbed():
        assert any(each.throttled for each in pod.spin(3))
    await_cause(lab, radio, THROTTLED, "--deep")

    eager = {"extraArgs": ["--gate-retaint-after=0"]}
    settings = {"agent": eager, "controller": {"hostNetwork": True}}
    release.apply(chart.on("cpu", gate={"retaint": True}) | settings)
    pod.await_quotas((-1, -1))
    assert [each.throttled for each in pod.spin(0.5)] == [0, 0]

    # The gate makes no address. It keeps pods Pending, and free to go elsewhere, until one comes.
    [spare] = lab.create(objects.node("spare"))  # the last open node is never tainted
    wait_for(lambda: EXHAUSTED_TAINT in marks(lab.request("GET", NODE)), "the gate to close")
    lab.kubectl("-n", web, "delete", "pods", "--all")
    wait_for(lambda: "FailedScheduling" in str(listed(lab, web, "events")), "new pods to wait")
    remove(lab, batch, "--all")
    lab.kubectl("-n", web, "rollout", "status", "deploy/app", "--timeout=120s")
    lab.delete(spare)
    names = {each["metadata"]["name"] for each in listed(lab, web, "pods")}
    told = (e["reason"] for e in listed(lab, web, "events") if e["involvedObject"]["name"] in names)
    assert "FailedCreatePodSandBox" not in told

    for namespace in (web, radio):
        ask = partial(why, "--kubeconfig", lab.kubeconfig, "-n", namespace, "--deep")
        wait_for(lambda ask=ask: ask().status == 0, f"the findings in {namespace} to clear")
    result = check(lab)
    assert (result.causes, result.status) == ([], 0)

    release.apply({"cpu": {"enabled": False, "undo": True}})
    assert pod.quotas() == (10_000, 10_000)
    pod.delete()
    lab.kubectl("-n", web, "delete", "deploy/app")


def test_cpu_lifts_quotas_but_none_of_its_containers_can_read_a_secret(lab, release):
    namespace, word = lab.namespace("vault"), "only-for-its-owner"
    lab.create(objects.resource("v1", "Secret", namespace, "key", stringData={"key": word}))
    main = guaranteed("main", "1") | {"volumeMounts": [{"name": "key", "mountPath": "/key"}]}
    volumes = [{"name": "key", "secret": {"secretName": "key"}}]

    def start(name):
        [made] = lab.create(objects.pod(namespace, name, containers=[main], volumes=volumes))
        pod = Running(lab, made).await_start()
        assert lab.kubectl("-n", namespace, "exec", name, "--", "cat", "/key/key") == word
        return pod

    def plant(*names):
        for name in names:
            lab.run("install", "-Dm600", "/dev/stdin", f"/var/lib/kubelet/{name}", stdin=word)

    def readable(container):
        """The files in the container's host folders that hold the word."""
        [agent] = release.pods("agent")
        search = f"find /host /run /var -name cgroup -prune -o -type f -exec grep -l {word} {{}} +"
        command = ("sh", "-c", f"{search} 2>/dev/null; echo searched")
        return release.kubectl("exec", agent["metadata"]["name"], "-c", container, "--", *command)

    def is_refused(container):
        try:
            return not readable(container)
        except LabError as error:
            return "no command may run" in str(error)

    # One volume is older than the agent, and the other comes to it by mount propagation.
    before = start("before")
    release.apply({"cpu": {"enabled": True, "undo": False}, "agent": {"policy": False}})
    before.await_quotas((-1, -1))
    plant("pki/kubelet-client.pem", "plugins/kubernetes.io/csi/disk/globalmount/data")
    names = [each["name"] for each in release.pods("agent")[0]["spec"]["containers"]]
    assert {readable(name) for name in names} == {"searched\n"}
    before.delete()
    after = start("after")
    after.await_quotas((-1, -1))
    assert {readable(name) for name in names} == {"searched\n"}

    release.apply({"agent": {"policy": True}})
    plant("kubeconfig")
    assert readable("agent") == "searched\n"
    wait_for(lambda: is_refused("cpu-state-relay"), "the policy")
    after.delete()


def test_dra_and_the_fleet_lane_work_as_pods(lab, release):
    newest = answers.RECORDED_RELEASES[-1]
    record = next(
        each
        for each in answers.recorded(newest)
        if answers.writable(each, newest) and answers.has_a_sample(each, newest)
    )
    setup = answers.setup_of(record)
    fleet.install(lab)
    trial.restore(lab, [record])
    restart = "nsenter --target 1 --mount -- sh -c 'kill $(cat /run/kubelet.pid)'"
    dra = {"image": lab.IMAGE, "detect": True, "maxTainted": 1, "restartCommand": restart}
    lane = {"write": True, "version": str(newest)}
    with lab.dra_driver(deployed.DRIVER):
        lab.create(deployed.offer())
        release.apply(chart.on(dra=dra, fleet=lane) | {"cpu": {"enabled": True, "undo": False}})
        passed = 'unstall_dra_canaries_total{result="passed"} 1'
        wait_for(lambda: passed in release.metrics("controller"), "a canary to pass")
        wait_for(lambda: deployed.marks(lab) == {"False"}, "a goroutine dump")
        wait_for(lambda: deployed.is_swept(lab), "the canary to go")

    fleet.relabel(lab, setup.subject, setup.change)
    expected = {setup.subject["status"]["namespace"]: answers.writable(record, newest)}
    wait_for(lambda: trial.written(lab, only_ours=True) == expected, "the lane")

    # A real deadlock takes half an hour, so the controller's part in a restart is played here.
    release.kubectl("scale", "deploy/unstall-controller", "--replicas=0")
    wait_for(lambda: not release.pods("controller"), "the controller to stop")
    found = {"conditions": [{"type": DEADLOCK, "status": "True", "reason": "IdleDeadlock"}]}
    lab.kubectl(
        "patch", "node", lab.NAME, "--subresource=status", "-p", json.dumps({"status": found})
    )
    wait_for(lambda: "asked" in deployed.marks(lab), "the agent to ask")
    kubelet = lab.run("cat", "/run/kubelet.pid")
    lab.kubectl(
        "annotate",
        "node",
        lab.NAME,
        f"{restart_lock.GRANTED}={restart_lock.timestamp(time.time())}",
    )
    wait_for(lambda: lab.run("cat", "/run/kubelet.pid") != kubelet, "the kubelet to restart")
    wait_for(lambda: "DRAKubeletRestarted" in deployed.reasons(lab), "the Event")

    release.kubectl("scale", "deploy/unstall-controller", "--replicas=1")
    release.apply({"dra": {"enabled": False}, "fleet": {"enabled": False}})
    assert deployed.marks(lab) == set()
    assert "dra-guard" not in release.kubectl("get", "deployments,clusterroles", "-o=name")


def test_a_cni_folder_is_filled_only_once_it_has_another_plugin_and_the_gate_works_meanwhile(
    lab, release
):
    def installer():
        return release.kubectl("logs", "daemonset/unstall-agent", "-c=install-plugin")

    def is_waiting():
        with suppress(LabError):  # the container has yet to start
            return "host.cniBinDir" in installer()

    folder = "/var/lib/fresh/bin"
    on_this_node = {"enabled": True, "dryRun": True, **HERE}
    changes = chart.on("ipam") | {"host": {"cniBinDir": folder}, "cpu": on_this_node}
    release.apply(changes, wait=False)
    wait_for(is_waiting, "the installer to refuse the folder")
    lab.kubectl("taint", "node", lab.NAME, f"{START_TAINT}:NoSchedule")
    wait_for(lambda: START_TAINT not in marks(lab.request("GET", NODE)), "the gate to open")
    [agent] = release.pods("agent")
    ready = {each["name"]: each["ready"] for each in agent["status"]["containerStatuses"]}
    assert (lab.run("ls", "-A", folder), ready["install-plugin"]) == ("", False)

    lab.run("ln", "-s", "/usr/lib/cni/bridge", folder)
    for name in ("unstall-agent", "unstall-agent-cpu"):
        release.kubectl("rollout", "status", f"daemonset/{name}", "--timeout=120s")
    assert lab.run("ls", folder).split() == ["bridge", "unstall-ipam"]
    assert 'unstall_part_ready{part="cpu"} 1' in release.metrics("agent-cpu")
    del (
        release.values["host"],
        release.values["cpu"]["dryRun"],
        release.values["cpu"]["nodeSelector"],
    )


@pytest.mark.parametrize("trouble", ["kubeletDir", "undo"])
def test_a_cpu_that_cannot_start_or_undo_holds_up_no_other_remedy(lab, release, trouble):
    def has_replaced_the_agent():
        pods = release.pods("agent")
        return len(pods) == 1 and pods[0]["metadata"]["uid"] not in earlier

    earlier = {each["metadata"]["uid"] for each in release.pods("agent")}
    before, boot = release.values, lab.run("cat", "/proc/sys/kernel/random/boot_id").strip()
    ledger = f"/var/lib/unstall/cpu/lifted-{boot}.json"
    lab.run("install", "-D", "/dev/stdin", ledger, stdin="damaged")
    cpu = {"enabled": trouble != "undo", "undo": trouble == "undo"}
    release.apply({"cpu": cpu, "host": {"kubeletDir": "/var/lib/elsewhere"}}, wait=False)
    try:
        wait_for(has_replaced_the_agent, "the new agent's pod")
        lab.kubectl("taint", "node", lab.NAME, f"{START_TAINT}:NoSchedule")
        wait_for(lambda: START_TAINT not in marks(lab.request("GET", NODE)), "the gate to open")
        statuses = release.pods("agent")[0]["status"]["containerStatuses"]
        assert not all(each["ready"] for each in statuses)
    finally:
        lab.run("rm", ledger)
        release.values = before


@pytest.fixture(scope="module")
def our_network(lab):
    """To the last test, since a pod's DEL goes to whichever plugin the node has by then."""
    lab.run("ip", "route", "add", "10.244.0.0/24", "dev", "cni0")
    with lab.cni([OURS]):
        yield


def newer_chart(folder):
    """A later version, whose holders have one more field."""
    shutil.copytree(chart.CHART, folder)
    for name, old, new in (
        ("Chart.yaml", "\nversion: ", "\nversion: 1"),
        ("Chart.yaml", "\nappVersion: ", "\nappVersion: 1"),
        ("crds/addressholders.yaml", "bootID:", "later: {type: string}\n                bootID:"),
    ):
        text = (folder / name).read_text()
        (folder / name).write_text(text.replace(old, new, 1))
    return folder


@pytest.mark.usefixtures("our_network")
def test_an_upgrade_while_pods_start_loses_nothing(lab, release, tmp_path):
    def schema():
        return lab.kubectl("get", "crd", "addressholders.ipam.unstall.io", "-o=json")

    namespace = lab.namespace("busy")
    quick = ["--ipam-report-every=1s", "--ipam-cooldown=0", "--ipam-settle=0"]
    release.apply(chart.on("ipam") | {"agent": {"extraArgs": quick}})
    with ThreadPoolExecutor(1) as pool:
        pods = lab.create(objects.pod(namespace, "before"))
        address = running(lab, pods[0])["status"]["podIP"]
        [agent] = release.pods("agent")

        source = newer_chart(tmp_path / "chart")
        upgrade = pool.submit(release.apply, {}, source=source)
        while not upgrade.done() and len(pods) < 12:
            pods += lab.create(objects.pod(namespace, f"during-{len(pods)}"))
            time.sleep(0.7)
        upgrade.result()
        assert release.pods("agent")[0]["metadata"]["uid"] != agent["metadata"]["uid"]

        assert '"later"' not in schema()
        crds = chart.helm("show", "crds", source)
        lab.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=crds)
        assert '"later"' in schema()

        addresses = [running(lab, each)["status"]["podIP"] for each in pods]
        assert (addresses[0], len(set(addresses))) == (address, len(pods))
        audit = unstall("ipam", "audit", "-o=json", f"--kubeconfig={lab.kubeconfig}")
        assert (audit.status, audit.json["findings"]) == (0, [])

    profile = ("unstall", "profile", "-f", "/data", "-n", "batch", "-o=csv")
    rows = release.kubectl("exec", "deploy/unstall-recorder", "--", *profile).splitlines()
    assert sorted(each["pod"] for each in csv.DictReader(rows)) == ["batch-0", "batch-1", "batch-2"]
    assert "unstall_pod_start_seconds" in release.metrics("recorder")


@pytest.mark.usefixtures("our_network")
def test_it_leaves_only_when_that_is_safe_and_leaves_no_mark(lab, release):
    def refusal(*arguments, hook):
        with pytest.raises(LabError, match="failed"):
            release.helm(*arguments)
        assert len(release.pods("agent")) == 1
        return release.kubectl("logs", f"job/unstall-{hook}")

    def follow(said, verb):
        [command] = (line for line in said.splitlines() if re.search(f"kubectl .*{verb}", line))
        lab.kubectl(*command.replace("RELEASE", "unstall").split()[1:])

    lab.define(objects.multus_crd())
    [network] = lab.create(definition("busy", "storage", bridge("b1", range="10.9.0.0/24")))

    switch_off = ("upgrade", "unstall", chart.CHART, "--reuse-values", "--set=ipam.enabled=false")
    with pytest.raises(LabError, match="nothing would lift"):
        release.apply({"gate": {"taint": "example.com/other"}})
    said = refusal(*switch_off, "--history-max=0", hook="pre-upgrade")
    assert ("busy/storage" in said, "Pods may still use" in said, "taint" in said) == (1, 1, 0)

    said = refusal("uninstall", "unstall", hook="pre-delete")
    assert ("busy/storage" in said, "latest revision lacks" in said) == (True, True)
    release.apply({})
    sound = release.status()["version"]
    assert "latest revision lacks" not in refusal("uninstall", "unstall", hook="pre-delete")
    release.helm("rollback", "unstall", sound, "--history-max=0")

    guard = ("get", "serviceaccount/unstall-ipam-guard", "-o=json")
    wait_for(lambda: "busy/storage" in release.kubectl(*guard), "the guard to see the network")
    with pytest.raises(LabError, match=r"ipam must stay on: .*busy/storage"):
        release.helm("rollback", "unstall", 1, "--history-max=0")
    assert release.status()["info"]["status"] == "pending-rollback"
    flags = ("--keep=gate", f"-n={chart.NAMESPACE}", f"--kubeconfig={lab.kubeconfig}")
    follow(unstall("uninstall", "check", *flags).out, "delete secret")
    assert release.status()["info"]["status"] == "deployed"

    lab.delete(network)
    release.kubectl("scale", "deploy/unstall-recorder", "--replicas=0")
    remove(lab, "busy", "--all")
    wait_for(lambda: unstall("uninstall", "check", *flags).status == 0, "the addresses to go")

    follow(refusal("uninstall", "unstall", hook="pre-delete"), "annotate")
    lab.create(objects.node("late", taints=[{"key": START_TAINT, "effect": "NoSchedule"}]))
    assert marks(lab.request("GET", NODE))

    release.helm("uninstall", "unstall", "--wait")
    assert [marks(each) for each in lab.request("GET", "/api/v1/nodes")["items"]] == [set(), set()]
    kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies,serviceaccounts"
    assert "unstall-" not in lab.kubectl("get", kinds, "-A", "-o=name")
    assert "Bound" in release.kubectl("get", "pvc/unstall-recorder")
