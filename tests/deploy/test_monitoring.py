import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from prometheus_client import generate_latest

from tests.command import unstall
from tests.lab.binaries import CACHE
from tests.lab.cluster import run
from tests.lab.stand_in import page, stand_in
from unstall.manager.runnable import RunnableManager
from unstall.manager.service import ManagerContext
from unstall.report.metrics import RecorderMetrics

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((DEPLOY / "grafana/unstall.json").read_text())
PANEL_QUERIES = [each["expr"] for panel in DASHBOARD["panels"] for each in panel["targets"]]

_FUNCTIONS_AND_KEYWORDS = r"\b\w+\(|\b(?:sum|max) by \([^)]*\)|\band\b"


@pytest.fixture(scope="module")
def promtool():
    """conda-forge's `prometheus` lacks it, so it is unpacked from Debian's, with no install."""
    cached = CACHE / "promtool"
    if found := shutil.which("promtool") or (cached.exists() and cached):
        return found
    if not shutil.which("apt-get"):
        pytest.skip("promtool is not on the PATH")
    CACHE.mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0:
        run(["apt-get", "update", "-qq"])
    # Later Debian releases give it a package of its own.
    package = "promtool" if run(["apt-cache", "search", "^promtool$"]) else "prometheus"
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), folder])
        return Path(folder, "usr/bin/promtool").rename(cached)


def test_every_alert_fires_when_it_should_and_not_before(promtool):
    tests = DEPLOY / "prometheus/alerts.test.yaml"
    assert "SUCCESS" in run([promtool, "test", "rules", tests])
    assert set(re.findall(r"alertname: (\w+)", tests.read_text())) == {r["alert"] for r in RULES}


def test_the_dashboards_queries_parse(promtool, tmp_path):
    rules = [
        {"record": f"q{n}", "expr": re.sub(r"\$__\w+", "5m", q)}
        for n, q in enumerate(PANEL_QUERIES)
    ]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    assert f"{len(rules)} rules found" in run([promtool, "check", "rules", tmp_path / "rules"])


def test_the_metrics_pass_prometheus_own_lint(promtool):
    exposed = generate_latest(RecorderMetrics().registry).decode()
    assert run([promtool, "check", "metrics"], exposed) == ""


@pytest.mark.parametrize("query", PANEL_QUERIES + [rule["expr"] for rule in RULES])
def test_queries_use_only_metrics_and_labels_that_we_export(query):
    exported = {"up": {"job"}}
    for family in RecorderMetrics().registry.collect():
        exported |= {sample.name: {"instance", *sample.labels} for sample in family.samples}
    bare = re.sub(rf"\{{.*?\}}|\[.*?\]|{_FUNCTIONS_AND_KEYWORDS}", " ", query)
    metrics = set(re.findall(r"[a-z_]\w*", bare))
    assert metrics
    assert metrics <= exported.keys()
    grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
    labels = {*grouped, *re.findall(r'(\w+)=~?"', query)}
    assert labels <= set().union(*(exported[metric] for metric in metrics))


def test_the_remedies_alerts_parse_and_name_metrics_that_they_export(
    promtool, monkeypatch, tmp_path
):
    exported = set()

    def note(service, parts, *_):
        RunnableManager(parts, service.registry)
        exported.update(family.name for family in service.registry.collect())

    monkeypatch.setattr(ManagerContext, "run", note)
    monkeypatch.setattr(ManagerContext, "run_elected", note)
    with stand_in(tmp_path, lambda _path: page()) as server:
        where = f"--kubeconfig={server.kubeconfig}"
        assert unstall("agent", "--node-name=a", "--enable=gate,cpu,dra", where).status == 0
        assert unstall("controller", "--enable=ipam,gate,dra,fleet", where).status == 0
    path = DEPLOY / "prometheus/remedies.yaml"
    assert "SUCCESS" in run([promtool, "check", "rules", path])
    assert set(re.findall(r"unstall_\w+", path.read_text())) <= exported
