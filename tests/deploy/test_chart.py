"""What the real Helm renders. tests/e2e/test_chart.py runs it."""

import os
import re
import subprocess
import tomllib

import pytest
import yaml

from tests.command import unstall
from tests.lab import chart, image
from tests.lab.chart import on
from tests.lab.cluster import LabError
from unstall.model import remedies

pytestmark = pytest.mark.tools

RESTARTS = {"detect": True, "restartCommand": "sh -c 'kill $(cat /run/kubelet.pid)'"}
EVERYTHING = on(
    "cpu",
    ipam={"reclaimOnNodeDeletion": True},
    gate={"retaint": True, "networks": ["ml/ib0"], "maxTainted": 3},
    dra=RESTARTS | {"maxTainted": 2},
    fleet={"write": True, "version": "0.10.6"},
) | {"recorder": {"fleet": True}, "serviceMonitor": {"enabled": True}}


def workloads(objects):
    pods = (each for each in objects if each["kind"] in ("DaemonSet", "Deployment", "Job"))
    return {each["metadata"]["name"]: each["spec"]["template"]["spec"] for each in pods}


def rights(objects, account):
    """As "verb resource", wherever they hold."""
    bound = {
        (each["roleRef"]["kind"], each["roleRef"]["name"])
        for each in objects
        if any(subject["name"] == account for subject in each.get("subjects", ()))
    }
    return {
        f"{verb} {resource}"
        for each in objects
        if (each["kind"], each["metadata"]["name"]) in bound
        for rule in each["rules"]
        for verb in rule["verbs"]
        for resource in rule["resources"]
    }


def writes(objects, account):
    reads = ("get ", "list ", "watch ")
    return {each for each in rights(objects, account) if not each.startswith(reads)}


def test_a_lease_folder_that_is_mounted_anyway_is_mounted_once():
    objects = chart.rendered(on("gate") | {"host": {"hostLocalDir": "/run/cni-ipam-state"}})
    mounts = workloads(objects)["unstall-agent"]["containers"][0]["volumeMounts"]
    assert [each["mountPath"] for each in mounts].count("/host/run/cni-ipam-state") == 1


def test_by_default_only_the_recorder_runs_and_it_only_reads():
    objects = chart.rendered({}, "--no-hooks")
    assert list(workloads(objects)) == ["unstall-recorder"]
    assert "watch pods" in rights(objects, "unstall-recorder")
    assert writes(objects, "unstall-recorder") == set()


@pytest.mark.parametrize(
    ("persistence", "budget"),
    [
        ({"size": "500Mi"}, "500Mi"),
        ({"enabled": False, "existingClaim": "unused"}, "2Gi"),
        ({"existingClaim": "mine"}, "volume"),
    ],
)
def test_the_recorder_keeps_within_its_volume(persistence, budget):
    pod = workloads(chart.rendered({"recorder": {"persistence": persistence}}))["unstall-recorder"]
    assert f"--max-folder-size={budget}" in pod["containers"][0]["args"]


@pytest.mark.parametrize(
    ("values", "folders", "changes", "has_controller"),
    [
        (
            on("gate"),
            {"/etc/cni/net.d", "/var/lib/cni/networks", "/run/cni-ipam-state", "/run/flannel"},
            {"nodes", "nodes/status"},
            False,
        ),
        (
            on(gate={"source": "aws", "conditionOnly": True, "retaint": True}),
            {"/etc/cni/net.d"},
            {"nodes/status"},
            True,
        ),
        (
            on("cpu"),
            {"/sys/fs/cgroup", "/var/lib/kubelet", "/var/lib/unstall"},
            {"nodes/status"},
            False,
        ),
        (on(dra=RESTARTS), {"/var/lib/unstall"}, {"nodes"}, True),
        (
            on("ipam"),
            {
                "/etc/cni/net.d",
                "/opt/cni/bin",
                "/run/unstall",
                "/var/lib/unstall",
                "/var/run/netns",
            },
            {"addressblocks", "addressholders", "ippools", "nodes/status"},
            True,
        ),
    ],
)
def test_each_remedy_brings_only_what_it_needs(values, folders, changes, has_controller):
    objects = chart.rendered(values, "--no-hooks")
    agent = workloads(objects)["unstall-agent"]
    assert {v["hostPath"]["path"] for v in agent["volumes"] if "hostPath" in v} == folders
    assert {each.split()[1] for each in writes(objects, "unstall-agent")} == {*changes, "events"}
    assert ("unstall-controller" in workloads(objects)) == has_controller
    added = agent["containers"][0]["securityContext"]["capabilities"].get("add")
    assert bool(added) == agent["hostPID"] == ("dra" in values)
    assert (agent["hostNetwork"], agent["tolerations"]) == (True, [{"operator": "Exists"}])


def test_the_powerful_rights_are_each_an_opt_in_and_for_one_account():
    canaries = chart.rendered(on("dra", "fleet"), "--no-hooks")
    assert "unstall-agent" not in workloads(canaries)
    assert "get nodes/proxy" not in rights(canaries, "unstall-controller")
    assert writes(canaries, "unstall-fleet") == {
        "create leases",
        "patch leases",
        "create configmaps",
    }

    objects = chart.rendered(EVERYTHING)
    for right, account in (
        ("get nodes/proxy", "unstall-controller"),
        ("get secrets", "unstall-fleet"),
    ):
        assert [name for name in workloads(objects) if right in rights(objects, name)] == [account]


def test_dra_without_an_agent_needs_no_privileged_namespace():
    pods = workloads(chart.rendered(on(dra={"detect": True, "maxTainted": 1})))
    assert "unstall-dra-guard" in pods
    assert [name for name, pod in pods.items() if pod.get("hostNetwork")] == []


@pytest.mark.parametrize(
    "values",
    [
        EVERYTHING,
        on("cpu", gate={"conditionOnly": True}, dra={"canaries": False, "detect": True})
        | {"dryRun": True},
        {"cpu": {"undo": True}},
        on("ipam", gate={"conditionOnly": True}, dra={"dryRun": True, "nodeSelector": {"a": ""}}),
    ],
)
@pytest.mark.parametrize("address", ["10.0.0.7", "fd00::7"])
def test_every_container_is_given_flags_that_unstall_takes(values, address):
    def run(words):
        words = (w.replace("$(POD_IP)", address).replace("$(NODE_NAME)", "n") for w in words)
        return unstall(*words, f"--kubeconfig={os.devnull}")

    pods = workloads(chart.rendered(values)).values()
    containers = [
        c for pod in pods for c in (*pod["containers"], *(pod.get("initContainers") or ()))
    ]
    # Each gets as far as the kubeconfig, which is read after the flags.
    errors = {run(each["args"]).err for each in containers if "args" in each}
    assert errors == {run(["why"]).err}
    assert all(each["resources"]["requests"] for each in containers)


def test_a_users_arguments_stay_as_they_were_typed():
    values = on(dra=RESTARTS) | {"agent": {"extraArgs": ["--x=a: b #c\n$(NODE_NAME)"]}}
    arguments = workloads(chart.rendered(values))["unstall-agent"]["containers"][0]["args"]
    assert arguments[-2:] == [
        "--dra-restart-command=sh -c 'kill $$(cat /run/kubelet.pid)'",
        "--x=a: b #c\n$$(NODE_NAME)",
    ]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"image": {"repository": ""}}, "set image.repository"),
        ({"gate": {"enable": True}}, "enable"),
        ({"gate": {"enabled": "true"}}, "boolean"),
        ({"gate": {"taint": "a' || true || '"}}, "taint"),
        ({"gate": {"maxTainted": "120%"}}, "maxTainted"),
        ({"host": {"kubeletDir": "var/lib/kubelet"}}, "kubeletDir"),
        (on("ipam") | {"dryRun": True}, "ipam has no dry run"),
        ({"gate": {"minFree": None}}, "minFree"),
        ({"agent": {"maxUnavailable": 0}}, "maxUnavailable"),
        (on(gate={"source": "unstall"}), "needs ipam.enabled"),
        (on(cpu={"undo": True}), "set only one"),
        (on(ipam={"dryRun": True}), "ipam has no dry run"),
        (on(cpu={"nodeSelector": {"pool": "a,b"}}), "nodeSelector"),
        (on(cpu={"nodeSelector": {"kubernetes.io/os": "windows"}}), "no node would run cpu"),
        (on(ipam={"nodeSelector": {"a": "b"}}, gate={"source": "unstall"}), "add a=b to gate"),
        ({"podLabels": {"app.kubernetes.io/name": "x"}}, "which the chart sets"),
        ({"agent": {"env": [{"name": "NODE_NAME", "value": "x"}]}}, "which the chart sets"),
        ({"env": {"A": "b"}}, "env"),
        ({"affinity": {"nodeAfinity": {}}}, "nodeAfinity"),
        ({"runAsUser": 0}, "runAsUser"),
        ({"dra": {"drivers": ["a,b"]}}, "drivers"),
        (on(dra={"maxTainted": 1}), "need dra.detect"),
        (on(dra={"namespace": chart.NAMESPACE}), "must not be the release's"),
    ],
)
def test_a_wrong_value_is_named(values, said):
    with pytest.raises(LabError, match=said):
        chart.rendered(values)


def test_values_as_people_set_them():
    values = {"image": chart.IMAGE | {"tag": 20260101}, "enabled": True}
    pod = workloads(chart.rendered(values | {"recorder": {"nodeSelector": None}}))[
        "unstall-recorder"
    ]
    assert (pod["containers"][0]["image"], pod["nodeSelector"]) == (
        f"{image.REPOSITORY}:20260101",
        None,
    )


def test_a_cluster_too_old_for_the_policy_must_do_without_it_knowingly():
    old = "--kube-version=v1.29.9-eks-1234"
    with pytest.raises(LabError, match=r"agent\.policy=false"):
        chart.rendered(on("cpu"), old)
    objects = chart.rendered(on("cpu") | {"agent": {"policy": False}}, old)
    assert not any("Admission" in each["kind"] for each in objects)


def test_the_policies_follow_the_namespace():
    text = yaml.safe_dump(chart.rendered(EVERYTHING, namespace="elsewhere"))
    assert text.count("system:serviceaccount:elsewhere:unstall-agent") == 4
    assert chart.NAMESPACE not in text


def test_it_has_the_names_and_the_version_of_the_program():
    text = yaml.safe_dump(chart.rendered(EVERYTHING))
    names = ("START_TAINT", "EXHAUSTED_TAINT", "DEADLOCK_TAINT", "ADDRESSES", "QUOTAS")
    assert [name for name in names if getattr(remedies, name) not in text] == []
    project = tomllib.loads((image.ROOT / "pyproject.toml").read_text())["project"]
    assert (
        yaml.safe_load((chart.CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]
    )
    linted = chart.helm("lint", "--strict", chart.CHART, values={"image": chart.IMAGE})
    assert "0 chart(s) failed" in linted


def test_advice_names_only_values_that_the_chart_has():
    values = yaml.safe_load((chart.CHART / "values.yaml").read_text())
    advice = "".join(each.read_text() for each in image.ROOT.glob("src/**/data/*.yaml"))
    named = set(re.findall(rf"`({'|'.join(values)})\.(\w+)`", advice))
    assert {("gate", "retaint"), ("cpu", "enabled"), ("fleet", "write")} <= named
    assert [(part, value) for part, value in named if value not in values[part]] == []


def flags(pod):
    return pod["containers"][0]["args"]


def test_one_remedy_is_previewed_on_one_pool_while_the_others_stay_as_they_are():
    live = on("ipam", "gate")
    objects = chart.rendered(live | on(cpu={"dryRun": True, "nodeSelector": {"pool": "radio"}}))
    pods = workloads(objects)
    assert pods["unstall-agent"] == workloads(chart.rendered(live))["unstall-agent"]
    assert rights(objects, "unstall-agent") == rights(chart.rendered(live), "unstall-agent")
    own = pods["unstall-agent-cpu"]
    assert own["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "radio"}
    assert {"--enable=cpu", "--dry-run"} <= set(flags(own))
    assert rights(objects, "unstall-agent-cpu") == rights(
        chart.rendered(on("cpu")), "unstall-agent"
    )


def test_every_remedy_can_have_nodes_of_its_own():
    values = EVERYTHING | {
        name: EVERYTHING[name] | {"nodeSelector": {name: "on"}}
        for name in ("ipam", "gate", "cpu", "dra")
    }
    objects = chart.rendered(values)
    pods = workloads(objects)
    agents = {name: pod for name, pod in pods.items() if name.startswith("unstall-agent")}
    for name, pod in agents.items():
        remedy = name.removeprefix("unstall-agent").lstrip("-") or "ipam"
        assert (f"--enable={remedy}" in flags(pod), pod["nodeSelector"][remedy]) == (True, "on")
        assert (pod["hostPID"], pod["serviceAccountName"]) == (remedy == "dra", name)
        assert f"{chart.NAMESPACE}:{name}'" in str([e for e in objects if "Policy" in e["kind"]])
    assert len({pod["containers"][0]["ports"][0]["containerPort"] for pod in agents.values()}) == 4
    assert "--dra-node-selector=dra=on" in flags(pods["unstall-controller"])
    assert "/run/unstall" in str(agents["unstall-agent-gate"]["volumes"])


@pytest.mark.parametrize(
    ("values", "dry"),
    [
        (on("ipam", dra={"dryRun": True}), {"controller": "--dry-run-remedies=dra"}),
        (on("dra", fleet={"dryRun": True}), {"fleet": "--dry-run"}),
        (
            on("cpu", gate={"dryRun": True, "retaint": True}),
            {"agent-gate": "--dry-run", "controller": "--dry-run"},
        ),
        (
            on("cpu", "fleet", dra={"dryRun": False}) | {"dryRun": True},
            dict.fromkeys(("agent", "controller", "fleet"), "--dry-run"),
        ),
    ],
)
def test_a_dry_run_reaches_each_half_of_its_remedy_and_no_other(values, dry):
    assert dry == {
        name.removeprefix("unstall-"): flag
        for name, pod in workloads(chart.rendered(values)).items()
        for flag in flags(pod)
        if flag.startswith("--dry-run")
    }


def test_labels_affinity_and_variables_reach_every_object_and_pod():
    near, apart = {"podAffinity": {}}, {"podAntiAffinity": {}}
    common = {"commonLabels": {"team": "net"}, "podLabels": {"tier": "1"}, "affinity": near}
    common["env"] = [{"name": "PROXY", "value": "all"}]
    own = {
        "podLabels": {"tier": "2"},
        "affinity": apart,
        "env": [{"name": "PROXY", "value": "own"}],
    }
    for each in chart.rendered(EVERYTHING | common | {"controller": own}):
        assert each["metadata"]["labels"]["team"] == "net"
        if template := each.get("spec", {}).get("template"):
            expected = own if each["metadata"]["name"] == "unstall-controller" else common
            labels, pod = template["metadata"]["labels"], template["spec"]
            assert (labels["team"], labels["tier"]) == ("net", expected["podLabels"]["tier"])
            assert pod["affinity"] == expected["affinity"]
            for container in (*pod["containers"], *(pod.get("initContainers") or ())):
                assert [e for e in container["env"] if e["name"] == "PROXY"] == expected["env"]
            assert "team" not in str(each["spec"].get("selector"))


@pytest.mark.parametrize(
    ("values", "user"),
    [
        ({}, 65532),
        ({"runAsUser": "none"}, None),
        ({"openShift": True}, None),
        ({"openShift": True, "runAsUser": 1000680000}, 1000680000),
    ],
)
def test_the_ids_can_be_chosen_or_left_to_the_cluster(values, user):
    pods = workloads(chart.rendered(EVERYTHING | values))
    del pods["unstall-agent"]
    ids = ("runAsUser", "runAsGroup", "fsGroup")
    assert {pod["securityContext"].get(each) for pod in pods.values() for each in ids} == {user}


@pytest.fixture
def installer(tmp_path):
    """The script, the plugin that it installs, and a node's folder."""
    for folder in ("bin", "libexec", "cni"):
        (tmp_path / folder).mkdir()
    script, source = tmp_path / "bin/install-plugin", tmp_path / "libexec/unstall-ipam"
    script.symlink_to(image.ROOT / "deploy/image/install-plugin")
    source.write_text("plugin")
    return script, source, tmp_path / "cni"


@pytest.mark.parametrize("left", [[], ["unstall-ipam"]])
def test_a_folder_without_another_plugin_is_refused(installer, left):
    script, _, folder = installer
    (folder / "README").touch()
    for name in left:
        (folder / name).touch(0o755)
    done = subprocess.run([script, folder], capture_output=True, text=True)
    assert (done.returncode, "host.cniBinDir" in done.stderr, "k3s" in done.stderr) == (1, 1, 1)
    assert {each.name: each.read_text() for each in folder.iterdir()} == dict.fromkeys(
        ["README", *left], ""
    )


def test_the_plugin_is_replaced_whole_even_while_it_runs(installer):
    script, source, folder = installer
    target, other = folder / "unstall-ipam", folder / "bridge"
    other.symlink_to("/not/mounted/here")

    def install(content):
        source.write_text(content)
        subprocess.run([script, folder], check=True, capture_output=True)
        return target.stat().st_ino

    first = install("old")
    assert install("old") == first
    with target.open() as running:
        assert install("new") != first
        assert (running.read(), target.read_text()) == ("old", "new")
    assert (sorted(folder.iterdir()), os.access(target, os.X_OK)) == ([other, target], True)
