"""`unstall check` as a user runs it, on constructed files of the five incidents."""

import json
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from tests import builders, plans
from tests.command import unstall
from tests.plans import container, manifest, stored, workload


def nodes(count, *, version="v1.33.4", pods="110", labels=None):
    room = {"cpu": "2", "memory": "4Gi", "pods": pods}
    return [
        builders.node(f"n{n}", version=version, labels=labels, allocatable=room)
        for n in range(count)
    ]


def networks(*, mended):
    def definition(number):
        ipam = {"type": "whereabouts", "range": f"10.{number}.0.0/20"}
        spec = {"config": json.dumps({"type": "ib-sriov", "ipam": ipam})}
        return manifest(
            "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", f"ib{number}", spec=spec
        )

    named = ",".join(f"ib{number}" for number in range(5))
    job = workload("Job", "trainer", networks=named, parallelism=10 if mended else 2400)
    return [*map(definition, range(5)), job]


def pod_limit(*, mended):
    labels = {"node.kubernetes.io/instance-type": "t3.medium"}
    env = {"ENABLE_PREFIX_DELEGATION": str(mended).lower()}
    agent = container("aws-node", image="amazon-k8s-cni:v1.20.4", env=env)
    return [
        *nodes(3, pods="110" if mended else "17", labels=labels),
        stored(workload("DaemonSet", "aws-node", agent, pod={"hostNetwork": True})),
        workload("Deployment", "web", container(requests={"cpu": "10m"}), replicas=200),
    ]


def exclusive_cpus(*, mended):
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    return [
        *nodes(1, version="v1.33.4" if mended else "v1.32.3"),
        kubelet | {"cpuManagerPolicy": "static"},
        workload("Deployment", "dsp", container(limits={"cpu": 1, "memory": "1Gi"})),
    ]


def kind_pin(*, mended):
    image = f"kindest/node:{'v1.34.8' if mended else 'v1.34.0'}"
    return [
        {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": [{"image": image}]}
    ]


def bundles(*, mended):
    image = f"rancher/fleet:{'v0.13.4' if mended else 'v0.10.6'}"
    main = container(image=image, env={"BUNDLE_RECONCILER_WORKERS": "50"})
    each = (manifest("fleet.cattle.io/v1alpha1", "Bundle", f"b{n}") for n in range(3000))
    return [workload("Deployment", "fleet-controller", main), *each]


INCIDENTS = {
    "network/ipam-contention": networks,
    "scheduling/max-pods": pod_limit,
    "runtime/cpu-throttled-exclusive": exclusive_cpus,
    "devices/dra-idle-deadlock": kind_pin,
    "rollout/fleet-backlog": bundles,
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(objects, *arguments, name="plan.yaml"):
        (tmp_path / name).write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper))
        return unstall("check", "-f", name, *arguments)

    return run


@pytest.mark.parametrize("cause", INCIDENTS)
def test_an_incident_is_flagged_before_any_pod_exists_and_its_twin_is_clean(check, cause):
    flagged = check(INCIDENTS[cause](mended=False), "-o", "json")
    assert (flagged.status, flagged.causes[0]) == (1, cause)
    mended = check(INCIDENTS[cause](mended=True), "-o", "json", "--strict")
    assert (mended.status, mended.json["findings"]) == (0, [])


@pytest.mark.parametrize("cause", INCIDENTS)
def test_text_leads_with_the_verdict_and_fits_80_columns(check, cause):
    lines = check(INCIDENTS[cause](mended=False)).out.splitlines()
    assert lines[0].startswith("✗ ")
    assert max(map(len, lines)) <= 80


def test_only_and_ignore_narrow_the_verdict(check):
    both = [*networks(mended=False), *kind_pin(mended=False)]
    assert check(both, "-o", "json", "--only", "networks,cpu").causes == ["network/ipam-contention"]
    quiet = check(both, "-o", "json", "--ignore", "network,devices", "--ignore", "node/known-bug")
    assert (quiet.status, quiet.json["ignored"]["network/ipam-contention"]) == (0, 1)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--only", "memory"], "no check is called 'memory'"),
        (["--ignore", "max-pods"], "did you mean scheduling/max-pods"),
        (["--deep"], "needs --live"),
    ],
)
def test_bad_usage_is_named(check, flags, complaint):
    result = check([workload()], *flags)
    assert (result.status, complaint in result.err) == (2, True)


def test_what_cannot_be_judged_is_listed_and_alone_gives_no_verdict(check):
    result = check([workload()], "-o", "json", "--only", "addresses")
    assert (result.status, result.json["passed"], bool(result.json["unread"])) == (3, [], True)
    assert "in what could be judged" in check([workload()]).out


def test_strict_makes_a_note_count(check):
    near_miss = [workload("Job", "dsp", container(limits={"cpu": "1500m", "memory": "1Gi"}))]
    assert [check(near_miss, *flags).status for flags in ([], ["--strict"])] == [0, 1]


def test_a_namespace_hides_only_what_exists_in_others(check):
    big = container(requests={"cpu": "64"})
    evidence = [*nodes(1), stored(workload("Job", "old", big, namespace="other"))]
    assert [check(evidence, "-n", each).status for each in ("other", "mine")] == [1, 0]
    planned = workload("Job", "new", big, namespace="other")
    assert check([*nodes(1), planned], "-n", "mine").status == 1


def test_sarif_points_at_the_line(check, tmp_path):
    [run] = check(kind_pin(mended=False), "-o", "sarif", name="my kind.yaml").json["runs"]
    result = run["results"][0]
    place = result["locations"][0]["physicalLocation"]
    line = (tmp_path / "my kind.yaml").read_text().splitlines()[place["region"]["startLine"] - 1]
    assert (place["artifactLocation"]["uri"], "v1.34.0" in line) == ("my%20kind.yaml", True)
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    assert result["level"] == "error"


def test_names_from_manifests_stay_text(check):
    name = "[x](http://evil) <b>@team\x1b[31m"
    hostile = [*nodes(1), stored(workload("Job", name, container(requests={"cpu": "64"})))]
    assert "\x1b" not in check(hostile).out
    html = MarkdownIt().render(check(hostile, "-o", "markdown").out)
    assert "evil" in html
    assert not re.search(r"<a |<b>|\x1b", html)
    [run] = check(hostile, "-o", "sarif").json["runs"]
    assert r"\[x\]" in run["results"][0]["message"]["text"]


def test_a_healthy_cluster_is_clean(check):
    web = stored(workload("Deployment", "web", container(requests={"cpu": "250m"}), replicas=3))
    result = check([*nodes(3), web, *plans.pods_of(web, ["n0", "n1", "n2"])], "--strict")
    assert (result.status, result.out[0]) == (0, "✓")


def test_an_input_with_nothing_to_judge_says_so(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps(manifest("v1", "ConfigMap", "settings")))
    result = unstall("check", "-f", path, "--only", "cpu,fleet", "-o", "json")
    assert (result.status, [each["what"] for each in result.json["unread"]]) == (
        3,
        ["cpu and fleet"],
    )
