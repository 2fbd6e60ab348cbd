"""The tests, in folders that mirror the packages of `src/unstall`.

These mirror none:

    e2e/         Whole commands and remedies, most of them on a real node
    deploy/      The Helm chart, the admission policies and the alert rules
    packaging/   Wheels, installers and other platforms
    docs/        The manual's links and commands
    cases/       Captured and constructed input, with the answers that it must get
    lab/         Real clusters. `lab/fixtures.py` is the one place that starts them
    test_*.py    What must hold over all of `cases/`, or across every command

These are shared:

    builders.py       API objects around a fixed moment, and what `why` finds in them
    plans.py          Clusters and manifests for `check`
    marked_nodes.py   Nodes with the remedies' conditions and taints
    command.py        The command line, run within the test's process
    tiers.py          The markers, the order of the tests, and `--no-skips`
"""

import gc
import os

import pytest

pytest_plugins = ["tests.tiers", "tests.lab.fixtures"]


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Hide the collected tests from the garbage collector, which would walk them in every pass."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _no_real_cluster():
    """No test, nor any process that it starts, can find the user's own cluster."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", os.devnull)
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        patch.delenv("KUBERNETES_SERVICE_PORT", raising=False)
        yield
