import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.manifests.writing import WEB, listed, names, planned, read
from unstall.model.errors import InputError
from unstall.model.meta import Location, Ref

SOURCE = "---\n# Source: shop/templates/web.yaml\n"


def test_a_stream_gives_objects_with_their_lines():
    snapshot, plan = read(f"{SOURCE}{WEB}---\n---\n{WEB.replace('web', 'api')}", namespace="shop")
    assert plan.locations == {
        Ref("Deployment", "shop", "web"): Location("standard input", 3),
        Ref("Deployment", "shop", "api"): Location("standard input", 24),
    }
    assert not snapshot.objects
    assert not plan.unread


def test_json_gives_the_same_object_and_its_own_line():
    _, plan = read(listed(yaml.safe_load(WEB)))
    assert list(plan.objects.values()) == [planned(WEB)]
    assert [place.line for place in plan.locations.values()] == [5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_windows_files_read_the_same(encoding):
    text = SOURCE + WEB
    assert read(text.replace("\n", "\r\n").encode(encoding))[1] == read(text)[1]


def test_only_namespaced_kinds_get_the_namespace():
    pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}\n"
    own = WEB.replace("name: web", "name: web\n  namespace: own")
    assert list(read(f"{pool}---\n{own}", namespace="shop")[1].objects) == [
        Ref("NodePool", "", "a"),
        Ref("Deployment", "own", "web"),
    ]


def test_each_generated_name_is_an_object_of_its_own():
    job = WEB.replace("name: web", "generateName: web-")
    assert names(read(f"{job}---\n{job}")[1]) == ["web-*", "web-*2"]


@pytest.mark.parametrize("status", ["{}", "{replicas: 0, conditions: []}", "null"])
def test_what_generators_add_leaves_it_a_manifest(status):
    text = WEB.replace("name: web", "name: web\n  creationTimestamp: null") + f"status: {status}\n"
    assert planned(text) == planned(WEB)


@pytest.mark.parametrize(("hook", "count"), [("test", 0), ("test-success", 0), ("pre-install", 1)])
def test_helm_installs_no_test(hook, count):
    text = WEB.replace("name: web", f"name: web\n  annotations: {{helm.sh/hook: {hook}}}")
    assert len(read(text)[1].objects) == count


def test_the_later_of_two_manifests_wins_and_is_reported():
    _, plan = read(f"{WEB}---\n{WEB.replace('replicas: 3', 'replicas: 9')}")
    assert [each.spec.replicas for each in plan.objects.values()] == [9]
    assert [each.what for each in plan.unjudged] == ["Deployment web at standard input:1"]


def test_secrets_and_other_kinds_are_passed_over():
    secret = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  image: a/b:hunter2\n"
    )
    calico = "apiVersion: crd.projectcalico.org/v1\nkind: IPPool\nmetadata: {name: a}\n"
    result = read(f"{secret}---\n{calico}---\n{WEB}")
    assert names(result[1]) == ["web"]
    assert "hunter2" not in repr(result)


@pytest.mark.parametrize(
    ("old", "new", "line", "why"),
    [
        ("replicas: 3", 'replicas: "three"', 6, "spec.replicas must be a whole number, not a str"),
        ("replicas: 3", "replicas: -1", 6, "between 0 and"),
        ("app: web\n", "app: web\n        tier: 2\n", 12, "labels.tier must be a string"),
        ("100m", "100 m", 19, r"containers\[0\].resources.requests.cpu is no quantity"),
        ("  name: web\n", "  labels: {}\n", 3, "metadata.name is missing"),
        ("  template:", "  templet:", 5, "spec.template is missing"),
        ("containers:", "container:", 12, "containers is missing"),
        ("kind: Deployment\n", "", 1, "kind is missing"),
        ("apiVersion: apps/v1\n", "", 1, "apiVersion is missing"),
        ("Deployment", "Deploymnet", 2, "none that apps/v1 has"),
        ("apps/v1", "v1", 1, "lacks its group, apps"),
        ("  replicas", "\treplicas", 6, "invalid YAML"),
        ("web:1", '"web:1', 16, "invalid YAML"),
        ("web:1", "*image", 16, "no earlier anchor"),
        ("replicas: 3", "replicas: {{ .Values.replicas }}", 6, "unrendered template"),
        ("name: web", 'name: "{{ .Release.Name }}"', 4, "unrendered template"),
        ("web:1", '"{{ .Values.image }}"', 5, "unrendered template"),
    ],
)
def test_a_broken_manifest_is_refused_with_its_line_and_source(old, new, line, why):
    with pytest.raises(InputError, match=why) as caught:
        read(WEB + SOURCE + WEB.replace(old, new))
    assert caught.value.source == f"standard input:{line + 21}"
    assert caught.value.why.endswith("(from shop/templates/web.yaml)")


def test_broken_json_is_refused_with_its_line():
    text = json.dumps(yaml.safe_load(WEB), indent=2)
    with pytest.raises(InputError, match=r":8: Deployment web: spec\.replicas"):
        read(text.replace(": 3", ': "3"'))
    with pytest.raises(InputError, match=":8: invalid JSON"):
        read(text.replace('"replicas":', '"replicas"'))


@pytest.mark.parametrize("indent", [2, "\t"])
def test_json_lines_are_right_after_strings_that_look_like_syntax(indent):
    first = {"kind": "ConfigMap", "apiVersion": "v1", "data": {'{"a":': '}:\\"\n\U0001f600'}}
    before = json.dumps(first, indent=indent) + "\n"
    broken = json.dumps(yaml.safe_load(WEB), indent=indent).replace(": 3", ': "3"')
    with pytest.raises(InputError, match=r":15: Deployment web: spec\.replicas"):
        read(before + broken)


def test_braces_in_strings_make_no_template():
    rules = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: '{{ .Values.a }}'\n"
    assert names(read(f"{rules}---\n{WEB}")[1]) == ["web"]
    with pytest.raises(InputError, match="no quantity"):
        read(f"{rules}---\n{WEB.replace('100m', 'lots')}")


@pytest.mark.parametrize(
    "text", ["", " \n", SOURCE, "Error: INSTALLATION FAILED: no chart\n", bytes(range(32)) * 9]
)
def test_a_failed_pipe_never_passes(text):
    with pytest.raises(InputError, match=r"^standard input: "):
        read(text)


_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [WEB + _BOMB, WEB + "a: " + "[" * 100_000, WEB + "a:\n" + "- " * 9999, '{"kind":' * 100_000],
    ids=["aliases", "brackets", "dashes", "json"],
)
def test_bombs_are_refused(text):
    with pytest.raises(InputError, match=r"aliases expand|nested too deeply"):
        read(text)


_VALUES = ["", "[]", "[1]", "{}", "{a: b}", "[{}]", "yes", "-1", "1.5", "a", "~", "*a", '"\\ud800"']


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 18), st.sampled_from(_VALUES), st.booleans())
def test_any_value_anywhere_is_read_or_refused(index, value, all_planned):
    lines = WEB.splitlines()
    key = lines[index].partition(":")[0]
    depth = len(key) - len(key.lstrip(" -"))
    rest = lines[index + 1 :]
    while rest and len(rest[0]) - len(rest[0].lstrip(" -")) > depth:
        rest.pop(0)
    try:
        _, plan = read(
            "\n".join([*lines[:index], f"{key}: {value}", *rest]), all_planned=all_planned
        )
    except InputError as error:
        assert error.source.startswith("standard input")  # noqa: PT017
    else:
        assert all(each.template.spec.containers for each in plan.objects.values())
