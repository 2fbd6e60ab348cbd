import json
from pathlib import Path

import pytest
import yaml

from tests.sources.files import samples
from tests.sources.manifests.writing import NODE, SCRIPT, WEB, listed, names, read
from unstall.model.errors import InputError
from unstall.model.meta import Location
from unstall.sources.files import read_files
from unstall.sources.manifests import read_plan
from unstall.sources.manifests.loader import SMALL_BYTES

EXPORT = WEB.replace("name: web", "name: web\n  namespace: shop\n  uid: a1")
TEMPLATE = WEB.replace("replicas: 3", "{{- if .Values.scale }}\n  replicas: 3\n  {{- end }}")
CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def folder(files, **options):
        samples.folder(tmp_path / "repo", files)
        return read_plan(["repo"], **options)

    return folder


def running(count):
    owner = [{"kind": "ReplicaSet", "name": "web-1"}]
    metadata = {"namespace": "shop", "uid": "a", "ownerReferences": owner}
    pod = {"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Running"}}
    return [{**pod, "metadata": {**metadata, "name": f"p{n}"}} for n in range(count)]


def test_one_list_may_hold_nodes_and_manifests():
    snapshot, plan = read(listed(NODE, yaml.safe_load(WEB)))
    assert (names(snapshot), names(plan)) == (["a"], ["web"])


def test_a_dump_by_hand_may_omit_fields_but_not_mistype_them():
    bare = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "b"}, "spec": {}}
    assert names(read(listed(NODE, bare))[0]) == ["a", "b"]
    with pytest.raises(InputError, match="replicas"):
        read(listed(NODE, {**bare, "spec": {"replicas": "three"}}))


@pytest.mark.parametrize("count", [2, 5000])
def test_a_dump_is_the_present_state_and_is_not_searched(count):
    snapshot, plan = read(listed(*running(count), yaml.safe_load(EXPORT)))
    assert len(snapshot.objects) == count + 1
    assert not (plan.objects)
    assert not (plan.scanned)
    assert not (plan.unread)


@pytest.mark.parametrize("count", [2, 5000])
def test_beside_a_live_cluster_exports_are_manifests(count):
    _, plan = read(listed(NODE, *running(count), yaml.safe_load(EXPORT)), all_planned=True)
    assert names(plan) == ["web"]
    assert ["left out" in each.why for each in plan.unread] == [True]


@pytest.mark.parametrize("wrap", [lambda obj: obj, lambda obj: yaml.safe_load(listed(obj))])
def test_exports_that_were_appended_to_one_file_all_count(wrap):
    exports = (yaml.safe_load(EXPORT.replace("name: web", f"name: {name}")) for name in "ab")
    text = "".join(yaml.safe_dump(wrap(each)) for each in exports)
    assert names(read(text, all_planned=True)[1]) == names(read(text)[0]) == ["a", "b"]


def test_a_manifest_that_was_appended_to_an_export_does_not_replace_it():
    snapshot, plan = read(EXPORT.replace("name: web", "name: old") + WEB)
    assert (names(snapshot), names(plan)) == (["old"], ["web"])


def test_manifests_within_a_large_dump_are_reported():
    _, plan = read(listed(*running(5000), yaml.safe_load(WEB)))
    assert ["already applied" in each.why for each in plan.unread] == [True]


def test_bad_syntax_around_a_manifest_is_an_error_even_beside_nodes():
    mixed = listed(NODE, yaml.safe_load(WEB))
    with pytest.raises(InputError, match=":1: invalid"):
        read(f"@json\n{mixed}\n")
    snapshot, plan = read(f"```json\n{mixed}\n```\n")
    assert (names(snapshot), names(plan)) == (["a"], ["web"])


def test_a_cut_dump_is_used_as_far_as_it_goes():
    snapshot, _ = read(listed(*running(3))[:-60])
    assert names(snapshot) == ["p0", "p1"]
    assert any(each.needed for each in snapshot.unread)


def test_a_large_stream_of_manifests_is_no_dump():
    panels = '    {"uid": "prometheus"}\n' * (SMALL_BYTES // 20)
    dashboard = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  a: |\n{panels}"
    snapshot, plan = read(f"{dashboard}---\n{WEB}")
    assert (names(snapshot), names(plan)) == ([], ["web"])


def test_a_paste_reads_as_it_does_for_why():
    paths = [str(CASES / "incident-1-describe.txt")]
    snapshot, plan = read_plan(paths)
    assert snapshot.objects
    assert snapshot.objects.keys() == read_files(paths).objects.keys()
    assert not plan.scanned


def test_kubelet_output_is_evidence():
    snapshot, _ = read(json.dumps({"kubeletconfig": {"cpuManagerPolicy": "static"}}))
    assert snapshot.kubelets[""].config.cpu_manager_policy == "static"


_CONFIG = "kind: KubeletConfiguration\nmaxPods: 20\n"


@pytest.mark.parametrize(
    "document",
    [
        {"apiVersion": "kubelet.config.k8s.io/v1beta1", **yaml.safe_load(_CONFIG)},
        {"apiVersion": "v1", "kind": "ConfigMap", "data": {"kubelet": _CONFIG}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"uid": "a"}, "data": {"k": _CONFIG}},
        {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "kubeadmConfigPatches": [_CONFIG]},
        {"kind": "Cluster", "nodes": [{"kubeadmConfigPatches": [_CONFIG]}]},
    ],
)  # fmt: skip
def test_kubelet_configurations_are_found(document):
    _, plan = read(yaml.safe_dump(document))
    assert [each.max_pods for each in plan.kubelet_configs.values()] == [20]


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_aws_output_is_read_or_refused(dump):
    subnet = {"SubnetId": "subnet-1", "CidrBlock": "10.0.0.0/24", "AvailableIpAddressCount": 7}
    assert [each.available for each in read(dump({"Subnets": [subnet]}))[1].subnets] == [7]
    with pytest.raises(InputError, match="CidrBlock"):
        read(dump({"Subnets": [{**subnet, "CidrBlock": "ten"}]}))


def test_a_script_needs_no_pin_and_its_heredocs_are_not_applied():
    _, plan = read(f"#!/bin/sh\nkubectl apply -f - <<EOF\n{WEB.replace('3', '$N')}EOF\n")
    assert plan.scanned == ["standard input"]
    assert not (plan.objects)
    assert not (plan.unread)


def test_a_secret_in_a_script_hides_no_pin():
    secret = "kubectl apply -f - <<EOF\napiVersion: v1\nkind: Secret\nEOF\n"
    assert [pin.version for pin in read(SCRIPT + secret)[1].pins] == ["v1.34.0"]


def test_a_named_file_with_nothing_in_it_is_reported():
    assert ["no manifest" in each.why for each in read("replicas: 3\n")[1].unread] == [True]


def test_a_repository_is_sorted_by_content(folder):
    snapshot, plan = folder(
        {
            "namespaces/shop/apps/web.yaml": WEB,  # laid out as a must-gather is
            ".github/up.sh": SCRIPT,
            "chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
            "chart/values.yaml": "kind: Deployment\nreplicas: 2\n",
            "tsconfig.json": '{\n// a comment\n"a": 1,}}',
            "README.md": f"```\n{WEB.replace('web', 'quoted')}```\n",
            "empty.yaml": "",
            "tool": bytes(range(32)) * 9,
            "node_modules/a/web.yaml": WEB.replace("3", "x"),
            "env/lib/site-packages/up.sh": SCRIPT,
        }
    )
    assert list(plan.locations.values()) == [Location("repo/namespaces/shop/apps/web.yaml", 1)]
    assert [pin.location for pin in plan.pins if pin.name == "kindest/node"] == [
        Location("repo/.github/up.sh", 2)
    ]
    assert not (snapshot.objects)
    assert not (snapshot.unread)
    assert not (plan.unread)


def test_a_broken_manifest_in_a_folder_is_an_error(folder):
    with pytest.raises(InputError, match=r"^repo/b\.yaml:6: "):
        folder({"a.yaml": WEB, "b.yaml": WEB.replace("3", "x")})


@pytest.mark.parametrize("beside", [{}, {"web.yaml": WEB}])
def test_a_charts_templates_are_listed_once(folder, beside):
    _, plan = folder({"templates/a.yaml": TEMPLATE, "templates/b.yaml": TEMPLATE, **beside})
    assert [each.what for each in plan.unjudged] == ["repo"]


def test_a_kustomize_patch_is_no_broken_manifest(folder):
    patch = WEB.partition("  selector")[0]
    overlay = {"prod/a.yaml": patch, "prod/kustomization.yaml": "patches:\n- path: a.yaml\n"}
    _, plan = folder({"base/web.yaml": WEB, **overlay})
    assert names(plan) == ["web"]
    assert [each.what for each in plan.unjudged] == ["repo/prod/kustomization.yaml"]


def test_a_support_bundle_keeps_its_coverage(folder):
    pods = json.dumps(samples.typed("Pod", running(2)))
    snapshot, plan = folder({"cluster-resources/pods/shop.json": pods, "version.yaml": "a: b\n"})
    assert snapshot.covers("Pod", namespace="shop")
    assert not plan.scanned


def test_an_archive_names_its_members():
    _, plan = read(samples.tgz({"deploy/web.yaml": WEB}))
    assert [each.file for each in plan.locations.values()] == ["standard input!deploy/web.yaml"]


def test_a_kind_config_does_not_configure_another_cluster(tmp_path):
    config, nodes = tmp_path / "kind.yaml", tmp_path / "nodes.json"
    config.write_text(yaml.safe_dump({"kind": "Cluster", "kubeadmConfigPatches": [_CONFIG]}))
    for provider, count in (("kind://docker/dev/a", 1), ("aws:///eu-west-1a/i-1", 0)):
        nodes.write_text(json.dumps(NODE | {"spec": {"providerID": provider}}))
        _, plan = read_plan([str(config), str(nodes)])
        assert (len(plan.kubelet_configs), len(plan.unread)) == (count, 1 - count)
    assert not read_plan([str(config)], all_planned=True)[1].kubelet_configs


def test_a_backup_never_replaces_its_manifest(tmp_path):
    (tmp_path / "web.yaml").write_text(WEB)
    (tmp_path / "web.yaml.old").write_text(WEB.replace("replicas: 3", "replicas: 1"))
    [record] = read_plan([str(tmp_path)])[1].objects.values()
    assert record.spec.replicas == 3


NETWORK = """\
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata: {name: ib0}
"""
QUOTING = WEB.replace("  name: web", "  name: web\n  annotations:\n    a: |\n      ```\n      $ x")


@pytest.mark.parametrize(
    "manifest", [WEB, NETWORK, QUOTING, json.dumps(yaml.safe_load(WEB), indent=2) + "\n"]
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("```yaml\n", "```\n"),
        ("Here it is:\n\n~~~\n", "~~~\n\nWhy: no idea: none\n"),
        ("", "```\n"),
        ("```\n", ""),
        ("$ cat web.yaml\n", "$ \n"),
        ("ci@build:~/app$ cat web.yaml\n", "ci@build:~/app$"),
        ("[ci@build app]$ cat web.yaml\n", ""),
        ("{code:yaml}\n", "{code}\n"),
        ("\u279c  app git:(main) cat web.yaml\n", ""),
        ("PS C:\\app> type web.yaml\n", ""),
    ],
)
def test_a_pasted_manifest_is_the_clean_one(manifest, before, after):
    clean, pasted = read(manifest)[1], read(before + manifest + after)[1]
    assert pasted.objects == clean.objects != {}


def test_a_manifest_outside_the_fences_of_another_is_kept():
    assert names(read(f"{NETWORK}```\n{WEB}```\n")[1]) == ["ib0", "web"]


def test_a_fault_in_a_pasted_manifest_has_the_line_of_the_paste():
    with pytest.raises(InputError, match=r"standard input:9: Deployment web: spec\.replicas"):
        read("See:\n\n```\n" + WEB.replace("replicas: 3", "replicas: x") + "```\n")


def test_a_nameless_export_beside_manifests_is_reported():
    nameless = {"apiVersion": "v1", "kind": "Node", "metadata": {"uid": "a"}}
    snapshot, _ = read(listed(nameless, NODE, yaml.safe_load(WEB)))
    assert [each.why for each in snapshot.unread] == [
        "left out 1 of its objects, for want of a name"
    ]
