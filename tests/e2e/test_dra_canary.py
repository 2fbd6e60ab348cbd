"""Canaries on a real kubelet 1.34.0, with the scheduler and the controllers that clear them up."""

import pytest

from tests.lab import wait_for
from tests.lab.agents import Fleet
from tests.remedies.dra import deployed
from tests.remedies.dra.deployed import DRIVER, NAMESPACE, is_running
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.remedies.dra import jobs
from unstall.remedies.dra.jobs import CanaryClient
from unstall.remedies.dra.node_drivers import NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

pytestmark = pytest.mark.node


def calls(lab, method):
    return lab.log(DRIVER).count(f"{method}Resources {NAMESPACE}/")


def test_a_canary_reaches_the_driver_takes_no_device_and_leaves_nothing(new_node_lab, monkeypatch):
    with new_node_lab(kubelet_version="1.34.0") as lab, lab.dra_driver(DRIVER):
        as_controller, _ = deployed.install(lab, "detect")
        lab.create(deployed.offer())

        # No controller minds this one. Its image is missing, so it lingers until its deadline.
        monkeypatch.setattr(jobs, "_MARGIN", 0)
        settings = DraControllerSettings(image="lab.invalid/absent:1", canary_timeout=300)
        with Client(Connection(kubeconfig=str(as_controller))) as client:
            job = CanaryClient(TypedClient(client), settings).start(NodeDriver(lab.NAME, DRIVER))
        wait_for(lambda: calls(lab, "NodePrepare"), "the canary to reach the driver")
        _, claim, user = wanted = deployed.device_user(lab.namespace(), "app")
        lab.apply(wanted)
        wait_for(lambda: is_running(lab, user), "the workload to get the only device")
        [canary_claim] = deployed.listed(lab, "resourceclaims")
        [device] = canary_claim["status"]["allocation"]["devices"]["results"]
        assert (device["device"], device["adminAccess"]) == ("d0", True)
        path = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs/{job.metadata.name}"
        lab.request("PATCH", path, {"spec": {"activeDeadlineSeconds": 1}})
        wait_for(lambda: deployed.is_swept(lab), "the canary to clear itself up")

        held = lab.get(claim)["status"]
        with Fleet(as_controller) as fleet:
            flags = ("--enable=dra", "--dra-detect", f"--dra-image={lab.IMAGE}")
            controller = fleet.controller_process(*flags)
            ended = "unstall_dra_canaries_total"
            wait_for(lambda: controller.metric(ended, result="passed"), "a canary to pass")
            wait_for(lambda: deployed.is_swept(lab), "it to go")
            assert deployed.marks(lab) == {"False"}
        wait_for(lambda: calls(lab, "NodeUnprepare") == calls(lab, "NodePrepare") == 2, "release")
        assert (lab.get(claim)["status"], is_running(lab, user)) == (held, True)
        assert "NodeUnprepareResources test-" not in lab.log(DRIVER)
