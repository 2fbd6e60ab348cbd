import pytest
import yaml

from tests import tiers
from tests.lab import binaries, image
from tests.lab.cluster import run

pytestmark = pytest.mark.tools

WORKFLOW = image.ROOT / ".github/workflows/ci.yaml"


def test_the_workflow_is_valid_and_runs_what_is_run_locally():
    assert run([binaries.tool("actionlint"), WORKFLOW]) == ""
    [job] = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    assert [step["run"] for step in job["steps"] if "run" in step] == [
        ".ci/run ${{ matrix.steps }}"
    ]
    steps = " ".join(job["strategy"]["matrix"]["steps"]).split()
    assert sorted(steps) == sorted(["lint", *tiers.TIERS])
