"""`unstall check` passes no input that it did not judge, and still passes what is sound."""

import json
import lzma
import random

import pytest
import yaml

from tests import plans
from tests.checks.networks.test_networks import RANGE, app, network
from tests.cli.test_check import nodes
from tests.command import unstall
from tests.plans import container, manifest, stored, workload
from tests.sources.files import samples
from tests.sources.files.samples import DUMPER
from tests.sources.manifests.writing import SCRIPT, WEB, listed

POD_SPEC = {"containers": [{"name": "main", "image": "app:1"}]}
CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
OTHER = WEB.replace("web", "other")


def custom(api_version, kind, **spec):
    return json.dumps(manifest(api_version, kind, "a", spec=spec))


def stream(*objects):
    return yaml.dump_all(objects, Dumper=DUMPER, sort_keys=False)


TOO_MANY = stream(network(range=RANGE), app(300))


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *flags):
        if isinstance(files, str):
            return unstall("check", "-f", "-", *flags, stdin=files.encode())
        samples.folder(tmp_path / "repo", files)
        return unstall("check", "-f", "repo", *flags)

    return run


def blocking(result):
    return " ".join(f"{e['what']}: {e['why']}" for e in result.json["unread"] if e["needed"])


# Each lies beside a sound manifest, and the answer must hold the words.
UNJUDGED = {
    "replicas set by kustomize": (
        "kubectl kustomize",
        {"kustomization.yaml": "resources: [web.yaml]\nreplicas: [{name: web, count: 300}]\n"},
    ),
    "annotations set by kustomize": (
        "kubectl kustomize",
        {"Kustomization": "resources: [web.yaml]\ncommonAnnotations: {a: b}\n"},
    ),
    "remote base": ("kubectl kustomize", {"kustomization.yml": "resources: [https://a.test/b]\n"}),
    "base outside": ("kubectl kustomize", {"kustomization.yaml": "resources: [../base]\n"}),
    "chart": (
        "helm template",
        {"c/Chart.yaml": CHART, "c/templates/a.yaml": '{{ include "common.all" . }}\n'},
    ),
    "packed chart": (
        "helm template",
        {"c.tgz": samples.tgz({"c/Chart.yaml": CHART, "c/templates/a.yaml": "a: '{{ .b }}'\n"})},
    ),
    "umbrella chart": (
        "what it installs",
        {"Chart.yaml": CHART + "dependencies: [{name: db, repository: 'oci://a.test'}]\n"},
    ),
    "helmfile": ("what it installs", {"helmfile.yaml": "releases: [{name: a, chart: b/c}]\n"}),
    "jinja": ("unrendered", {"a.yaml.j2": "{% if a %}\n" + OTHER + "{% endif %}\n"}),
    "jsonnet": ("unrendered", {"a.jsonnet": "local n = 3;\n{ kind: 'Deployment' }\n"}),
    "ytt": ("ytt", {"a.yaml": OTHER.replace("replicas: 3", "replicas: #@ data.values.n")}),
    "envsubst": ("${TAG}", {"a.yaml": OTHER.replace("other:1", "other:${TAG}")}),
    "placeholder in a network": ("${CIDR}", {"a.yaml": stream(network(range="${CIDR}"))}),
    "shadowed": ("same name", {"prod/web.yaml": WEB.replace("replicas: 3", "replicas: 300")}),
    "suspended Job": ("suspend: false", {"a.yaml": stream(workload("Job", suspend=True))}),
    "suspended CronJob": (
        "suspend: false",
        {
            "a.json": custom(
                "batch/v1",
                "CronJob",
                suspend=True,
                jobTemplate={"spec": {"template": {"spec": POD_SPEC}}},
            )
        },
    ),
    "another scheduler": (
        "another scheduler",
        {"a.yaml": stream(workload(pod={"schedulerName": "volcano"}))},
    ),
    "pod template": (
        "controller's pods",
        {"a.json": custom("a.test/v1", "Herd", roles=[{"template": {"spec": POD_SPEC}}])},
    ),
    "replicas of an unknown kind": (
        "controller's pods",
        {"a.json": custom("a.test/v1", "Cache", nodes={"replicas": 3})},
    ),
    "known operator": (
        "controller's pods",
        {"a.json": custom("trainer.kubeflow.org/v1alpha1", "TrainJob", runtimeRef={"name": "a"})},
    ),
    "exported operator's object": (
        "controller's pods",
        {"a.yaml": stream(stored(manifest("ray.io/v1", "RayCluster", "a")))},
    ),
    "Application": ("what it installs", {"a.json": custom("argoproj.io/v1alpha1", "Application")}),
    "Flux": ("installs", {"a.json": custom("kustomize.toolkit.fluxcd.io/v1", "Kustomization")}),
    "GitRepo": ("what it installs", {"a.json": custom("fleet.cattle.io/v1alpha1", "GitRepo")}),
    "unknown installer": ("what it installs", {"a.json": custom("a.test/v1", "Add", chart="db")}),
    "misspelt group": ("if it is a Deployment", {"a.yaml": OTHER.replace("apps/v1", "app/v1")}),
    "misspelt kind": (
        "if it is a NetworkAttachmentDefinition",
        {"a.json": custom("k8s.cni.cncf.io/v1", "NetworkAttachementDefinition")},
    ),
    "cut in a key": ("no Kubernetes object", {"a.yaml": OTHER + "---\napiVers"}),
    "cut in a kind": ("no Kubernetes object", {"a.yaml": "apiVersion: v1\nkind: Po"}),
    "lost its header": ("no Kubernetes object", {"a.yaml": OTHER[OTHER.index("spec:") :]}),
    "text in a List": ("no Kubernetes object", {"a.json": listed(yaml.safe_load(OTHER), "oops")}),
    "network without its config": (
        "spec.config",
        {"a.yaml": stream(app(300), network(config=""))},
    ),
    "failed download": ("failed download", {"a.yaml": "404: Not Found"}),
    "diff": ("shows a workload", {"a.txt": "+" + OTHER.replace("\n", "\n+")}),
    "unreadable": ("xz", {"a.yaml.xz": lzma.compress(OTHER.encode())}),
}
SOUND = {
    "README.md": f"```\n{OTHER}```\n",
    "Jenkinsfile": f"agent {{ yaml '''\n{OTHER}''' }}\n",
    "hack/up.sh": f"#!/bin/sh\nkubectl apply -f - <<EOF\n{OTHER}EOF\n",
    ".github/workflows/ci.yaml": "on: push\njobs:\n  a:\n    if: ${{ github.ref }}\n",
    "web.yaml.bak": WEB.replace("replicas: 3", "replicas: 1"),
    "old.yaml": "# " + OTHER.replace("\n", "\n# "),
    "kustomization.yaml": "resources: [web.yaml, secret.yaml]\nconfigMapGenerator: [{name: a}]\n",
    "service.json": custom("v1", "Service", ports=[{"port": 80}]),
    "hpa.json": custom("autoscaling/v2", "HorizontalPodAutoscaler", minReplicas=1),
    "crd.json": custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", replicas=1),
    "certificate.json": custom("cert-manager.io/v1", "Certificate", secretTemplate={}),
    "monitor.json": custom("monitoring.coreos.com/v1", "ServiceMonitor", endpoints=[{"port": "a"}]),
    "policy.json": custom("kyverno.io/v1", "ClusterPolicy", rules=[{"pattern": POD_SPEC}]),
    "topic.json": custom("kafka.strimzi.io/v1beta2", "KafkaTopic", replicas=3),
    "unknown.json": custom("a.test/v1", "Widget", colour="red"),
}


@pytest.mark.parametrize("name", UNJUDGED)
def test_what_was_not_judged_gives_no_verdict_and_says_what_to_do(check, name):
    words, files = UNJUDGED[name]
    result = check({"web.yaml": WEB, **files}, "-o", "json")
    assert (result.status, words in blocking(result)) == (3, True), result.out + result.err


def test_a_broken_link_to_a_manifest_gives_no_verdict(check, tmp_path):
    assert check({"web.yaml": WEB}).status == 0
    (tmp_path / "repo" / "out").symlink_to("gone")
    assert check({}).status == 0
    (tmp_path / "repo" / "db.yaml").symlink_to("gone.yaml")
    assert "db.yaml" in blocking(check({}, "-o", "json"))


def test_a_normal_repository_passes(check):
    result = check({"web.yaml": WEB, **SOUND}, "-o", "json")
    assert (result.status, blocking(result)) == (0, "")


def test_a_cluster_that_runs_operators_passes(check):
    web = stored(workload(replicas=1, pod={"schedulerName": "volcano"}))
    paused = json.loads(UNJUDGED["suspended CronJob"][1]["a.json"])
    made = [manifest("monitoring.coreos.com/v1", "Prometheus", "a"), paused]
    dump = listed(*nodes(1), web, *plans.pods_of(web, ["n0"]), *map(stored, made))
    assert check(dump).status == 0


@pytest.mark.parametrize(
    "files",
    [
        "404: Not Found",
        "image: nginx:1.27\nreplicas: 300\n",
        "#!/bin/sh\necho hello\n",
        {"README.md": "Hello\n", "ci.yaml": "image: python:3.12\n"},
    ],
)
def test_input_without_a_manifest_gives_no_verdict(check, files):
    result = check(files, "-o", "json")
    assert (result.status, "holds no manifest" in blocking(result)) == (3, True)


def test_a_question_about_pins_needs_no_manifest(check):
    mended = SCRIPT.replace("v1.34.0", "v1.34.8")
    assert check(mended).status == 0
    assert check({"up.sh": mended, **UNJUDGED["chart"][1]}, "--only", "versions").status == 0


@pytest.mark.parametrize(
    "prefix",
    ["> ", "> > ", "{n:6}\t", "2026-01-02T03:04:{n:02}.123Z ", "web-1  | ", "deploy/web.yaml:{n}:"],
)
@pytest.mark.parametrize(("text", "status"), [(TOO_MANY, 1), (WEB, 0)])
def test_a_prefix_on_each_line_changes_nothing(check, prefix, text, status):
    lines = (prefix.format(n=n) + line for n, line in enumerate(text.splitlines(), 1))
    assert check("Ann wrote:\n" + "\n".join(lines) + "\n\nThanks\n").status == status


@pytest.mark.parametrize(
    "text",
    [
        TOO_MANY.replace("---\n", ""),
        WEB + "spec: {replicas: 1}\n",
        '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "kind": "Service"}',
    ],
)
def test_a_repeated_key_that_hides_an_object_is_an_error(check, text):
    result = check(text)
    assert (result.status, "is given twice" in result.err) == (2, True)


def test_damage_to_a_line_of_the_workloads_header_never_passes(check):
    chance, lines = random.Random(7), TOO_MANY.splitlines()
    start = lines.index("---")
    header = [n for n in range(start, len(lines)) if not lines[n].startswith(" ")]
    for _ in range(60):
        at, damaged = chance.choice(header), list(lines)
        cut = chance.randrange(len(lines[at]))
        damaged[at] = chance.choice(
            ["", lines[at][:cut], lines[at][cut:], f"> {lines[at]}", f"  {lines[at]}"]
        )
        assert check("\n".join(damaged)).status, damaged


def test_what_blocks_the_verdict_comes_first_and_apart(check):
    files = {"web.yaml": WEB, **UNJUDGED["suspended Job"][1]}
    lead, blocks, rest = check(files).out.split("\n\n")
    assert (lead[:12], blocks.split()[0]) == ("? No verdict", "Blocking")
    assert ("suspended" in blocks, "room for pods" in rest) == (True, True)
    page = check(files, "-o", "markdown").out
    assert page.index("No verdict") < page.index("suspended") < page.index("## Unjudged")


def test_strict_shows_no_tick_over_a_note(check):
    near_miss = stream(workload("Job", "dsp", container(limits={"cpu": "1500m", "memory": "1Gi"})))
    assert check(near_miss).out[0] == "✓"
    assert check(near_miss, "--strict").out.startswith("✗ Failed by --strict")
    [run] = check(near_miss, "--strict", "-o", "sarif").json["runs"]
    assert run["results"][0]["level"] == "error"


@pytest.mark.parametrize(
    ("definition", "each", "others"),
    [
        (network(range="10.1.0.0/16"), 20, "3,980 pods of 199"),  # the lock
        (network(range=RANGE), 2, "384 pods of 192"),  # the range
    ],
)
def test_a_headline_counts_the_pods_of_the_workload_that_it_names(check, definition, each, others):
    text = listed(definition, *(app(each, name=f"a{n}") for n in range(200)))
    headline = f"deployment/a0 in shop: {each} pods would stall in network, as would {others} more"
    for form in ("text", "markdown", "sarif"):
        assert headline in " ".join(check(text, "-o", form).out.split())
    assert {group["pods"] for group in check(text, "-o", "json").json["findings"][0]["groups"]} == {
        each
    }
