import codecs
import json
import textwrap

import pytest
import yaml

from tests.command import unstall
from tests.lab import fleet

WS = "fleet-default"
RANCHERS = {
    "management.cattle.io/cluster-name": "c-m-4x7",
    "management.cattle.io/cluster-display-name": "Edge",
}


def on(**labels):
    return {"clusterSelector": {"matchLabels": labels}}


OBJECTS = [
    fleet.cluster(WS, "edge", {"env": "dev", **RANCHERS}),
    fleet.bundle(WS, "shop", targets=[on(env="prod")]),
    fleet.bundle(WS, "debug", targets=[{"name": "dev", **on(env="dev")}]),
    fleet.bundle(
        WS,
        "dns",
        targets=[
            {"name": "big", **on(env="prod"), "helm": {"values": {"key": "hunter2"}}},
            {"name": "rest", **on()},
        ],
    ),
    fleet.bundle(WS, "logs", targets=[on()], helm={"values": {"env": "${ .ClusterLabels.env }"}}),
    fleet.bundle(WS, "same", targets=[on(env="prod"), on()]),
]
ANSWER = {"schemaVersion": 1, "added": ["shop"], "removed": ["debug"], "changed": ["dns", "logs"]}
YAML = yaml.safe_dump_all(OBJECTS)
SERVED = [each | {"metadata": each["metadata"] | {"uid": "u"}} for each in OBJECTS]


def listing(objects, **fields):
    return yaml.safe_dump({"apiVersion": "v1", "items": objects, "kind": "List", **fields})


def preview(*words, objects=OBJECTS):
    return unstall("fleet", "preview", *words, "-f", "-", stdin=json.dumps(objects).encode())


def test_the_answer_leads_with_what_would_be_removed_and_shows_no_value():
    assert preview("edge", "env=prod", "gone-") == (
        0,
        "● env=prod gone- on fleet-default/edge would remove 1 Bundle, reconfigure 2\n"
        "  Bundles and add 1 Bundle\n"
        "  By the rules of any release of Fleet. Nothing was changed.\n\n"
        "  Removed   debug: target dev wants env=dev, and the cluster has env=prod\n\n"
        "  Changed   - dns: target big applies in place of target rest\n"
        "            - logs: its Helm values read the label env\n\n"
        "  Added     shop: gets the options of target 1\n",
        "",
    )


@pytest.mark.parametrize(
    "name",
    [
        "edge",
        "c-m-4x7",
        "Edge",
        f"{WS}/edge",
        "cluster/edge",
        "cluster.management.cattle.io/c-m-4x7",
    ],
)
def test_the_cluster_goes_by_any_of_its_names(name):
    assert preview(name, "env=prod", "-o", "json").json == ANSWER


@pytest.mark.parametrize(
    "content",
    [
        YAML.encode(),
        codecs.BOM_UTF8 + YAML.replace("\n", "\r\n").encode(),
        YAML.encode("utf-16"),
        f"```yaml\n{YAML}```\n".encode(),
        f"me@box:~$ kubectl get bundles -A -o yaml\n{YAML}me@box:~$ \n".encode(),
        YAML.replace(f"  namespace: {WS}\n", "").encode(),
        YAML.replace("\nspec:", "\n# check with: $ kubectl get bundles\nspec:").encode(),
        "\n".join(map(json.dumps, OBJECTS)).encode(),
        yaml.safe_dump({"kind": "List", "items": OBJECTS}).encode(),
        (listing(SERVED[:3]) + listing(SERVED[3:])).encode(),
        "".join(map(yaml.safe_dump, SERVED)).encode(),
        f"PS C:\\> kubectl.exe get bundles -o yaml\n{listing(SERVED)}PS C:\\>".encode(),
        f"Here it is.\n~~~\n{json.dumps(SERVED, indent=2)}\n~~~\nAny idea?".encode(),
        textwrap.indent(listing(SERVED), "    ").encode(),
    ],
    ids=[
        "yaml",
        "windows",
        "utf-16",
        "fenced",
        "prompted",
        "no namespaces",
        "commented",
        "json lines",
        "list",
        "appended lists",
        "appended objects",
        "powershell",
        "in a message",
        "indented",
    ],
)
def test_files_as_people_save_them_give_the_same_answer(tmp_path, content):
    (tmp_path / "fleet.yaml").write_bytes(content)
    (tmp_path / "README.md").write_text("fleet: [")
    for path in (tmp_path / "fleet.yaml", tmp_path):
        assert unstall("fleet", "preview", "edge", "env=prod", "-o=json", "-f", path).json == ANSWER


@pytest.mark.parametrize(
    ("spec", "word", "answer"),
    [
        ({"helm": {"values": {"a": "${ .ClusterLabels.env }"}}}, "env-", {"broken": ["b"]}),
        (
            {"helm": {"values": {"a": "${ .ClusterLabels.gone }"}}, "targets": [on(env="prod")]},
            "env=prod",
            {"broken": ["b"]},
        ),
        ({"helm": {"values": {"a": "${ .ClusterLabels.gone }"}}}, "env=prod", {}),
        (
            {
                "helm": {
                    "values": {
                        "a": '${ if hasKey .ClusterLabels "env" }${ .ClusterLabels.env }${ end }'
                    }
                }
            },
            "env-",
            {"changed": ["b"]},
        ),
        (
            {"helm": {"values": {"a": "${ .ClusterLabels.env }"}, "soon": 1}},
            "env=prod",
            {"changed": ["b"]},
        ),
        (
            {"helm": {"values": {"a": '${ omit .ClusterLabels "x" | toJson }'}}},
            "env=prod",
            {"changed": ["b"]},
        ),
        ({"targets": [None, on(env="prod")]}, "env=prod", {"added": ["b"]}),
    ],
)
def test_templates_and_odd_bundles(spec, word, answer):
    objects = [OBJECTS[0], fleet.bundle(WS, "b", **{"targets": [on()]} | spec)]
    shown = preview("edge", word, "-o", "json", objects=objects).json
    assert {key: value for key, value in shown.items() if value} == {"schemaVersion": 1, **answer}


def test_where_releases_differ_an_unknown_version_is_said():
    vetoed = [
        OBJECTS[0],
        fleet.bundle(WS, "b", targets=[on(env="prod") | {"doNotDeploy": True}, on()]),
    ]
    words = ("edge", "env=prod", "-o", "json")
    assert preview(*words, "--fleet-version=0.10.6", objects=vetoed).json["removed"] == []
    assert preview(*words, "--fleet-version=v0.12.3", objects=vetoed).json["removed"] == ["b"]
    [unread] = preview(*words, objects=vetoed).json["unread"]
    assert unread["why"] == "it was not found, and it matters for b; give --fleet-version"


@pytest.mark.parametrize(
    ("extra", "what"),
    [
        (fleet.bundle(WS, "b", targets=[on()], valuesHash="1"), "The Helm values of 1 Bundle"),
        (fleet.bundle(WS, "b", targets=[{"clusterGroup": "g"}]), "ClusterGroups"),
        (fleet.thing("BundleNamespaceMapping", "other", "m"), f"Namespace {WS}"),
    ],
)
def test_what_the_input_lacks_is_said(extra, what):
    answer = preview("edge", "env=prod", "-o", "json", objects=[*OBJECTS, extra])
    assert (answer.status, [each["what"] for each in answer.json["unread"]]) == (3, [what])
    assert preview("edge", "env=prod", objects=[*OBJECTS, extra]).out.startswith("? No verdict")


def test_only_a_listing_shows_that_a_group_does_not_exist():
    objects = [*OBJECTS, fleet.bundle(WS, "b", targets=[{"clusterGroup": "g"}])]

    def status(group, write):
        text = write([*objects, group]).encode()
        return unstall("fleet", "preview", "edge", "env=prod", "-f", "-", stdin=text).status

    assert status(fleet.group(WS, "g", None), yaml.safe_dump_all) == 0
    assert status(fleet.group(WS, "other", None), yaml.safe_dump_all) == 3
    assert status(fleet.group("elsewhere", "g", None), yaml.safe_dump_all) == 3
    assert status(fleet.group(WS, "other", None), listing) == 0


@pytest.mark.parametrize(
    ("words", "objects", "said"),
    [
        (["edge", "env"], OBJECTS, "give a label as KEY=VALUE, or KEY- to remove it"),
        (["edge", "a b=c"], OBJECTS, "'a b' is not a label's key"),
        (["edge", "a=b c"], OBJECTS, "'b c' is not a label's value"),
        (["edge", "a=b", "a-"], OBJECTS, "the label a is given twice"),
        (["edge", "a=b", "--fleet-version=0.9.0"], OBJECTS, "takes one from 0.10 to 0.16"),
        (["egde", "a=b"], OBJECTS, "Fleet has no cluster 'egde'; it has edge"),
        (
            ["edge", "a=b"],
            [*OBJECTS, fleet.cluster("other", "edge")],
            "could be fleet-default/edge and other/edge",
        ),
        (
            ["cluster.management.cattle.io/c-m-4x7", "a.cattle.io/b=c"],
            OBJECTS,
            "Rancher does not pass the label",
        ),
        (["edge", "a=b"], OBJECTS[:1], "no Bundle of Fleet's is there"),
        (
            ["edge", "a=b"],
            [*OBJECTS, fleet.bundle(WS, "b", targets=[{"clusterSelector": "x"}])],
            "Bundle b: ",
        ),
    ],
)
def test_bad_input_is_named(words, objects, said):
    result = preview(*words, objects=objects)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (listing(SERVED).partition("  spec:\n    helm")[0], "the YAML list is cut off"),
        (json.dumps(SERVED)[:-40], "the JSON is cut off"),
        (f"```\n{YAML}```".replace("\nspec:", "\nwrapped here\nspec:"), "input:12: "),
        (YAML.replace("\n  targets:", "\nwrapped here\n  targets:"), "outside any object"),
    ],
    ids=["cut yaml", "cut json", "wrapped paste", "wrapped manifest"],
)
def test_damage_never_passes_for_fewer_bundles(text, said):
    result = unstall("fleet", "preview", "edge", "env=prod", "-f", "-", stdin=text.encode())
    assert (result.status, result.out) == (2, "")
    assert said in result.err


def test_a_list_that_lacks_its_last_page_is_said():
    text = listing(SERVED, metadata={"continue": "more"}).encode()
    answer = unstall("fleet", "preview", "edge", "env=prod", "-o=json", "-f=-", stdin=text).json
    assert [each["why"] for each in answer["unread"]] == ["ends before the last page of a list"]


def test_a_cluster_without_fleet_is_no_verdict(control_plane):
    result = unstall("fleet", "preview", "edge", "a=b", "--kubeconfig", control_plane.kubeconfig)
    assert result.status in (2, 3)
    assert "Fleet" in result.err


def source(kind, name, namespace=WS):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "fleet.cattle.io/v1alpha1", "kind": kind, "metadata": metadata}


MADE = fleet.bundle(WS, "db-main", targets=[on()])
MADE["metadata"]["labels"] = {"fleet.cattle.io/repo-name": "db"}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", 3),
        ("Error from server (Forbidden): bundles.fleet.cattle.io is forbidden", 3),
        (json.dumps({"apiVersion": "v1", "kind": "Status", "status": "Failure"}), 3),
        (json.dumps(fleet.bundle(WS, "shop", targets=[on(env="dev")])), 3),
        (json.dumps(source("GitRepo", "db")), 3),
        (json.dumps(source("HelmOp", "db")), 3),
        (json.dumps([source("GitRepo", "db"), MADE]), 0),
        (json.dumps(source("GitRepo", "db", "fleet-local")), 0),
        (json.dumps(OBJECTS), 0),
        (listing([]), 0),
        ("replicas: 3", 0),
    ],
)
def test_a_file_that_may_stand_for_more_bundles_leaves_no_verdict(tmp_path, text, status):
    (tmp_path / "a.yaml").write_text(YAML)
    (tmp_path / "b.yaml").write_text(text)
    assert unstall("fleet", "preview", "edge", "env=prod", "-f", tmp_path).status == status
