"""What the chart gives a migration from Whereabouts."""

import pytest
import yaml

from tests.deploy.test_chart import workloads
from tests.lab import chart
from tests.lab.chart import on
from tests.lab.ipam import ROOT
from unstall.systems.whereabouts import names

pytestmark = pytest.mark.tools

BESIDE = f"--api-versions={names.API_VERSION}"


def policy(objects):
    ours = (each for each in objects if each["metadata"]["name"].startswith("unstall-whereabouts"))
    return {(each["kind"], each["metadata"]["name"]): each["spec"] for each in ours}


def test_the_whole_policy_is_installed_beside_whereabouts():
    written = policy(yaml.safe_load_all((ROOT / "deploy/whereabouts/policy.yaml").read_text()))
    assert policy(chart.rendered(on("ipam"), BESIDE)) == written != {}


@pytest.mark.parametrize(
    ("values", "flags"),
    [(on("ipam"), []), (on("gate"), [BESIDE]), (on("ipam"), [BESIDE, "--kube-version=1.30.9"])],
)
def test_none_of_it_is_installed_where_it_could_not_work(values, flags):
    assert policy(chart.rendered(values, *flags)) == {}


def test_the_agent_reads_the_folder_that_gets_the_plugin():
    objects = chart.rendered(on("ipam") | {"host": {"cniBinDir": "/k3s/bin"}})
    agent = workloads(objects)["unstall-agent"]["containers"][0]
    assert "--ipam-cni-bin-dir=/k3s/bin" in agent["args"]
    assert "/host/k3s/bin" in [each["mountPath"] for each in agent["volumeMounts"]]
