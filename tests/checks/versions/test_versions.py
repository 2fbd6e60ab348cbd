import pytest

from tests import builders, plans
from tests.checks.versions.clusters import (
    DEADLOCK,
    SYMLINK,
    daemon,
    forecast,
    node,
    pin,
    resource_slice,
    running,
    verdicts,
)
from unstall.model.meta import Location
from unstall.model.node import KubeletConfig, KubeletEvidence
from unstall.model.plan import Pin
from unstall.systems import advisories

AFFECTED = node(kubelet="v1.34.0")
DEVICE_CLASS = plans.manifest("resource.k8s.io/v1", "DeviceClass", "gpu", namespace="")
CLAIMANT = plans.workload(pod={"resourceClaims": [{"name": "gpu"}]})
CILIUM = "quay.io/cilium/cilium:"
VPC_CNI = "602401143452.dkr.ecr.us-west-2.amazonaws.com/amazon-k8s-cni:"


def lasting(found):
    (finding,) = found.findings
    return next(step.text for step in finding.fix if step.when == "lasting")


@pytest.mark.parametrize("kubelet", ["v1.32.3", "v1.33.4", "v1.34.2-gke.1", "v1.34.3+k3s1"])
@pytest.mark.parametrize("runtime", ["containerd://2.1.4", "containerd://1.7.27", "cri-o://1.33.2"])
def test_a_healthy_cluster_is_clean(kubelet, runtime):
    parts = running("calico/node:v3.28.1", VPC_CNI + "v1.19.0-eksbuild.1", "whereabouts:v0.7.0")
    found = forecast(node(kubelet=kubelet, runtime=runtime), resource_slice(), *parts)
    assert (found.findings, len(found.passed), found.inconclusive) == ((), 1, False)
    assert [each.what for each in found.unread] == ["known bugs in runc"]


@pytest.mark.parametrize(
    "kubelet", ["v1.34.0", "v1.34.1-eks-113cf36", "v1.34.1-gke.2037000", "v1.34.2-rc.0"]
)
def test_a_suffix_hides_no_version(kubelet):
    (finding,) = forecast(node(kubelet=kubelet), resource_slice()).findings
    assert (finding.cause, finding.active) == ("devices/dra-idle-deadlock", True)
    assert ("backported" in " ".join(finding.evidence)) == ("ks" in kubelet or "gke" in kubelet)


def test_one_finding_names_all_affected_nodes():
    nodes = [AFFECTED, node("n2", "v1.34.1"), node("n3")]
    (finding,) = forecast(*nodes, resource_slice()).findings
    assert finding.nodes == ("n1", "n2")
    assert "1 of these 2 nodes" in " ".join(finding.evidence)


@pytest.mark.parametrize(
    ("existing", "planned", "active"),
    [
        ([], [], False),
        ([DEVICE_CLASS], [], True),
        ([], [CLAIMANT], True),
        ([node("n2"), resource_slice("n2"), DEVICE_CLASS], [], False),
        ([node("n2"), resource_slice("n2")], [DEVICE_CLASS], True),
        (
            [
                resource_slice(),
                KubeletEvidence(
                    "n1", config=KubeletConfig(feature_gates={"ResourceHealthStatus": True})
                ),
            ],
            [],
            False,
        ),
    ],
)
def test_the_deadlock_needs_a_driver(existing, planned, active):
    assert verdicts(AFFECTED, *existing, planned=planned) == {DEADLOCK: active}


def test_a_dump_cannot_show_that_there_is_no_driver():
    assert "does not apply" in forecast(AFFECTED).findings[0].summary
    assert "cannot show" in forecast(AFFECTED, covers=()).findings[0].summary


@pytest.mark.parametrize("multus", [True, False])
def test_the_cni_deadlock_needs_multus(multus):
    parts = running("ghcr.io/k8snetworkplumbingwg/multus-cni:v4.2.3") if multus else []
    found = verdicts(node(runtime="containerd://2.0.2-k3s2"), *parts)
    assert found == {"containerd-cni-deadlock": multus}


def test_a_symptom_makes_a_note_active_only_on_an_affected_node():
    nodes = node(runtime="containerd://2.2.1"), node("n2")
    state = builders.waiting("CreateContainerError", "openat etc/passwd: path escapes from parent")
    assert verdicts(*nodes, builders.pod(state=state)) == {SYMLINK: True}
    assert verdicts(*nodes, builders.pod(state=state, node="n2")) == {SYMLINK: False}


def test_grade_b_needs_a_symptom_that_has_not_passed():
    cluster = node(), *running("calico/node:v3.30.1")
    error = builders.event("FailedCreatePodSandBox", "connection is unauthorized: Unauthorized", 60)
    assert verdicts(*cluster, builders.pod(), error) == {"calico-stale-token": True}
    assert verdicts(*cluster, builders.pod(ready_after=590), error) == {}
    assert verdicts(**pin("calico/node", "v3.30.1")) == {}


def test_grade_b_fires_on_a_precondition_that_is_seen():
    both = {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true", "ENABLE_POD_ENI": "true"}
    found = verdicts(node(), *running(VPC_CNI + "v1.19.2", env=both))
    assert found == {"aws-vpc-cni-custom-network-init": True}
    assert verdicts(node(), *running(VPC_CNI + "v1.19.2", env={"ENABLE_POD_ENI": "true"})) == {}


def test_a_precondition_with_a_trigger_is_a_note():
    sidecar = plans.container("proxy", restartPolicy="Always", startupProbe={"exec": {}})
    job = plans.workload("Job", pod={"restartPolicy": "Never", "initContainers": [sidecar]})
    assert verdicts(node(kubelet="v1.33.5"), planned=[job]) == {
        "kubelet-sidecar-startup-probe": False
    }


@pytest.mark.parametrize(("agent", "active"), [("v1.3.0-eksbuild.1", True), ("v1.4.1", False)])
def test_the_policy_agent_must_be_old(agent, active):
    parts = running(VPC_CNI + "v1.23.0", f"amazon/aws-network-policy-agent:{agent}")
    found = forecast(node(), *parts)
    assert found.active == active
    assert lasting(found).startswith("No release is known")


def test_node_slices_need_a_hostname_that_differs():
    pool = plans.manifest("whereabouts.cni.cncf.io/v1alpha1", "NodeSlicePool", "ib")
    other = node()
    other["status"]["addresses"] = [{"type": "Hostname", "address": "rack-1"}]
    parts = running("whereabouts:v0.9.1")
    assert verdicts(other, pool, *parts) == {"whereabouts-slice-hostname": True}
    assert verdicts(other, *parts) == verdicts(node(), pool, *parts) == {}


def test_the_ebs_taint_must_be_on_a_node():
    tainted = builders.node(taints=["ebs.csi.aws.com/agent-not-ready"])
    parts = running("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.44.0")
    assert verdicts(tainted, *parts) == {"ebs-csi-taint-stays": False}
    assert verdicts(node(), *parts) == {}


def test_only_thick_multus_has_the_busy_shim():
    assert verdicts(node(), *running("multus-cni:v4.1.0")) == {}
    assert "multus 4.2.3" in lasting(forecast(node(), *running("multus-cni:v4.1.0-thick")))


def test_a_manifest_that_upgrades_a_daemon_set_clears_it():
    cluster = node(), *running(CILIUM + "v1.17.1")
    assert forecast(*cluster).findings[0].nodes == ("n1",)
    assert verdicts(*cluster, planned=[daemon(CILIUM + "v1.17.3")]) == {}


def test_pods_that_lag_behind_their_template_count():
    _, old_pod = running(CILIUM + "v1.17.1")
    found = verdicts(node(), plans.stored(daemon(CILIUM + "v1.17.3")), old_pod)
    assert found == {"cilium-endpoint-deadlock": True}


def test_a_manifest_and_its_pin_are_one_finding():
    line = Location("plan.yaml", 9)
    pins = [Pin("quay.io/cilium/cilium", "v1.17.1", line)]
    (finding,) = forecast(planned=[daemon(CILIUM + "v1.17.1")], pins=pins).findings
    assert finding.location == line


@pytest.mark.parametrize(
    ("name", "version", "advisory", "target"),
    [
        ("kindest/node", "v1.34.0", DEADLOCK, "kindest/node:v1.34.8"),
        ("docker.io/kindest/node", "v1.34.3", SYMLINK, "kindest/node:v1.34.8"),
        ("kindest/node", "v1.31.14", SYMLINK, "kindest/node:v1.33.12"),
        ("rancher/k3s", "v1.34.1-k3s1", DEADLOCK, "Kubernetes 1.34.2"),
        ("kubelet", "1.30.2", "kubelet-init-not-retried", "Kubernetes 1.30.5"),
        ("runc", "1.3.0", "runc-exec-hang", "runc 1.3.6"),
    ],
)
def test_a_pin_is_active_and_leads_to_the_oldest_clear_version(name, version, advisory, target):
    found = forecast(**pin(name, version))
    assert [(f.advisory, f.active, str(f.location)) for f in found.findings] == [
        (advisory, True, "up.sh:3")
    ]
    assert f"Pin {target}," in lasting(found)
    assert not found.passed


def test_the_version_to_move_to_clears_every_advisory():
    findings = forecast(**pin("runc", "1.3.3")).findings
    assert len(findings) == 3
    assert all("runc 1.3.6" in finding.fix[-1].text for finding in findings)


def test_the_quota_counts_towards_the_version_only_with_the_static_policy():
    old, static = node(kubelet="v1.30.2"), KubeletConfig(cpu_manager_policy="static")
    assert "1.30.5" in lasting(forecast(old))
    assert "1.33.0" in lasting(forecast(old, KubeletEvidence("n1", config=static)))


def test_a_live_kind_node_leads_to_an_image():
    found = forecast(node("n1", "v1.34.0", "containerd://2.1.3", kind=True), resource_slice())
    assert lasting(found).startswith("Recreate the cluster from kindest/node:v1.34.8")


def test_only_a_cluster_that_shows_no_driver_makes_a_pin_a_note():
    pinned = pin("kindest/node", "v1.34.0")
    assert verdicts(node(), **pinned) == {DEADLOCK: False}
    assert verdicts(node(), covers=(), **pinned) == {DEADLOCK: True}


@pytest.mark.parametrize("version", ["v1.34.8", "v1.32.8", "v1.33.4"])
def test_a_script_with_no_bad_pin_passes(version):
    found = forecast(**pin("kindest/node", version))
    assert (found.findings, found.unread, len(found.passed)) == ((), (), 1)


@pytest.mark.parametrize("version", ["latest", "@sha256:ab", "${TAG}"])
def test_a_tag_that_is_no_version_never_passes(version):
    found = forecast(**pin("kindest/node", version))
    assert (found.findings, found.passed, len(found.unread)) == ((), (), 1)


@pytest.mark.parametrize(
    ("id_", "affected", "fixed"),
    [
        ("kubelet-sidecar-startup-probe", "1.32.13 1.33.5 1.34.1", "1.33.6 1.34.2 1.35.0"),
        ("kubelet-stale-subpath", "1.34.11 1.35.11 1.36.6", "1.35.12 1.36.7 1.37.0"),
        ("scheduler-shared-claim-pending", "1.35.5 1.36.1", "1.35.6 1.36.2 1.37.0"),
        ("job-leftover-backoff", "1.31.10 1.32.6 1.33.2", "1.31.11 1.32.7 1.33.3 1.34.0"),
        ("kubelet-no-restart-beside-sidecar", "1.35.3", "1.35.4 1.36.0"),
        ("scheduler-preemptor-stuck", "1.35.7 1.36.3", "1.35.8 1.36.4 1.37.0"),
        ("multus-shim-busy", "4.0.0 4.2.2", "4.2.3"),
    ],
)
def test_a_backport_clears_its_branch(id_, affected, fixed):
    (advisory,) = (each for each in advisories.load() if each.id == id_)
    assert all(map(advisory.range_of, affected.split()))
    assert not any(map(advisory.range_of, fixed.split()))


@pytest.mark.parametrize(
    ("kubelet", "bugs"),
    [
        ("v1.33.7", []),
        ("v1.34.3", ["kubelet-binary-secret-env", "kubelet-env-multibyte"]),
        ("v1.34.8", ["kubelet-binary-secret-env"]),
        ("v1.34.9", []),
    ],
)
def test_every_bug_behind_one_error_is_named_and_cleared(kubelet, bugs):
    error = "grpc: error while marshaling: string field contains invalid UTF-8"
    waiting = {
        "name": "app",
        "state": {"waiting": {"reason": "CreateContainerError", "message": error}},
    }
    dump = [node(kubelet=kubelet), builders.pod(status={"containerStatuses": [waiting]})]
    assert verdicts(*dump) == dict.fromkeys(bugs, True)
    assert verdicts(node(kubelet=kubelet)) == {}
    found = builders.finding(*dump)
    assert [bug for bug in bugs if bug in " ".join(found.evidence)] == bugs
    assert ("kubelet 1.34.9" in " ".join(step.text for step in found.fix)) == bool(bugs)
