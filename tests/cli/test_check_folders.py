"""What lies beside a sound manifest in a folder, and must not be passed over in silence."""

import json

import pytest

from tests.command import unstall
from tests.plans import container, manifest, pods_of, stored, workload
from tests.sources.files.samples import as_yaml
from tests.sources.manifests.writing import WEB, read

POD_SPEC = {"containers": [container()]}
TRAINER = manifest("example.com/v1", "Trainer", "t", spec={"template": {"spec": POD_SPEC}})
CERTIFICATE = manifest("cert-manager.io/v1", "Certificate", "c", spec={"secretName": "c"})
MEBIBYTE = [manifest("v1", "ConfigMap", f"c{n}", data={"a": "x" * 50_000}) for n in range(22)]
EXPORTED = list(map(stored, MEBIBYTE))
RUNNING = pods_of(workload(), ["a"])


def as_list(items):
    return {"apiVersion": "v1", "items": items, "kind": "List"}


@pytest.fixture
def beside(tmp_path):
    def status(name, text):
        (tmp_path / "web.yaml").write_text(WEB)
        (tmp_path / name).write_text(text)
        return unstall("check", "-f", tmp_path).status

    return status


@pytest.mark.parametrize(("last", "status"), [(TRAINER, 3), (CERTIFICATE, 0), (workload(), 0)])
def test_a_large_list_of_manifests_is_read(beside, last, status):
    text = as_yaml(as_list([*MEBIBYTE, last]))
    assert (
        beside("all.yaml", text)
        == unstall("check", "-f-", stdin=f"{text}---\n{WEB}".encode()).status
        == status
    )


@pytest.mark.parametrize(
    "dump",
    [lambda items: "---\n".join(map(as_yaml, items)), lambda items: json.dumps(as_list(items))],
)
@pytest.mark.parametrize(
    ("last", "status"),
    [
        ([TRAINER], 3),
        ([stored(TRAINER)], 3),
        ([manifest("v1", "Pod", "p", spec=POD_SPEC)], 3),
        ([*RUNNING, TRAINER], 3),
        ([*RUNNING, stored(TRAINER)], 0),
        ([stored(CERTIFICATE)], 0),
    ],
)
def test_what_makes_pods_is_noticed_in_a_large_dump(beside, dump, last, status):
    assert beside("dump.yaml", dump([*EXPORTED, *last])) == status


def test_a_large_export_is_about_to_be_applied_on_a_live_cluster():
    _, plan = read(json.dumps(as_list([*EXPORTED, stored(TRAINER)])), all_planned=True)
    assert [each.what for each in plan.unjudged] == ["Trainer t at standard input"]


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("main.jsonnet", "{ api: k.apps.v1.deployment.new('api', 300, [main]) }", 3),
        ("alerts.jsonnet", "{ board: g.dashboard.new('api') }", 0),
        ("main.tf", 'resource "kubernetes_deployment_v1" "api" {\n}\n', 3),
        ("main.tf", 'resource "helm_release" "db" {\n}\n', 3),
        ("main.tf", 'resource "kubernetes_namespace" "shop" {\n}\n', 0),
        ("a.yaml", json.dumps(manifest("example.com/v1", "Cache", "c", spec={"size": 3})), 3),
        ("a.yaml", json.dumps(manifest("example.com/v1", "Disk", "c", spec={"size": "3Gi"})), 0),
    ],
)
def test_workloads_in_other_words(beside, name, text, status):
    assert beside(name, text) == status


@pytest.mark.parametrize(
    ("target", "name", "status"),
    [("out", "a.yaml", 3), ("out", "a.png", 0), ("in/own", "a.yaml", 0)],
)
def test_a_link_to_a_folder_of_manifests_that_is_not_read(tmp_path, target, name, status):
    for folder in ("in", target):
        (tmp_path / folder).mkdir()
    (tmp_path / "in/web.yaml").write_text(WEB)
    (tmp_path / target / name).write_text(WEB)
    (tmp_path / "in/link").symlink_to(tmp_path / target)
    assert unstall("check", "-f", tmp_path / "in").status == status
