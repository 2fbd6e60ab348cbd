import json

import pytest

from tests import builders
from tests.checks.versions.clusters import DEADLOCK, SYMLINK, node, running
from tests.command import unstall
from unstall.systems import advisories

CLAIMING = builders.pod(spec={"resourceClaims": [{"name": "gpu"}]}), builders.scheduled()


def sandbox_error(message):
    return builders.pod(), builders.event("FailedCreatePodSandBox", builders.NETWORK + message, 20)


def test_the_deadlock_is_cited_and_its_advice_given_once():
    finding = builders.finding(node(kubelet="v1.34.1"), *CLAIMING)
    assert finding.advisory == DEADLOCK
    assert "kubernetes/kubernetes#133920" in finding.evidence[-1]
    advice = " ".join(step.text for step in finding.fix)
    assert advice.count("ResourceHealthStatus") == advice.count("1.34.2") == 1


def test_a_kind_node_is_told_its_image():
    finding = builders.finding(node(kubelet="v1.34.0", kind=True), *CLAIMING)
    assert "kindest/node:v1.34.8" in finding.fix[-1].text


def test_the_catalogue_says_which_kubelets_deadlock():
    finding = builders.finding(node(kubelet="v1.34.1"), *CLAIMING, advisories=())
    assert (finding.cause, finding.advisory) == ("unknown", None)


@pytest.mark.parametrize(("runtime", "advisory"), [("2.2.2", SYMLINK), ("2.2.3", None)])
def test_a_symptom_is_cited_only_in_range(runtime, advisory):
    state = builders.waiting("CreateContainerError", "openat etc/passwd: path escapes from parent")
    finding = builders.finding(node(runtime=f"containerd://{runtime}"), builders.pod(state=state))
    assert finding.advisory == advisory


def test_a_version_alone_is_not_cited():
    affected = node(kubelet="v1.34.0", runtime="containerd://2.2.0")
    assert builders.finding(affected, builders.crashing(builders.ended(1))).advisory is None


def test_a_daemon_set_gives_the_version_and_the_workaround_joins_the_fix():
    daemon_set, _ = running("calico/node:v3.30.1")
    error = sandbox_error(
        "error getting ClusterInformation: connection is unauthorized: Unauthorized"
    )
    finding = builders.finding(daemon_set, *error)
    assert finding.advisory == "calico-stale-token"
    assert any("Restart calico-node" in step.text for step in finding.fix)


def test_a_paste_without_versions_does_not_read_the_catalogue():
    advisories.load.cache_clear()
    builders.finding(builders.crashing(builders.ended(1)))
    assert advisories.load.cache_info().currsize == 0


@pytest.mark.parametrize("output", ["text", "json", "markdown", "html"])
def test_every_format_cites_a_users_advisory(tmp_path, output):
    entry = {"id": "acme", "component": "kubelet", "affected": [{"from": "1.34.3"}]}
    entry |= {"symptom": "It hangs.", "messages": [["lock wait"]], "workaround": "Knock."}
    (tmp_path / "own.yaml").write_text(json.dumps([entry]))
    dump = json.dumps({"kind": "List", "items": [node(), *sandbox_error("lock wait is over")]})
    flags = ("-o", output, "--advisories", tmp_path / "own.yaml")
    shown = unstall("why", "-f", "-", *flags, stdin=dump.encode()).out
    assert "Advisory acme" in shown
    assert "Knock." in shown
