"""The idle deadlock on a real kubelet 1.34.0, which takes half an hour to form.

Each test has a lab of its own, so two pytest processes can run them side by side.
"""

import itertools
import shlex
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.command import why
from tests.e2e.test_provoked_stalls import await_cause
from tests.lab import NodeLab
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for
from tests.remedies.dra import deployed
from tests.remedies.dra.deployed import DRIVER, is_running, marks
from unstall.systems.kubelet import parse_goroutines
from unstall.systems.versions import DRA_IDLE_SECONDS as IDLE

pytestmark = [pytest.mark.soak, pytest.mark.node]

DEADLOCK = "devices/dra-idle-deadlock"
CONTROLLER = ("--enable=dra", "--dra-detect", f"--dra-image={NodeLab.IMAGE}")
MINUTE = IDLE / 30


@pytest.fixture
def lab(new_node_lab):
    with new_node_lab(kubelet_version="1.34.0") as lab, lab.dra_driver(DRIVER):
        lab.idle_since = time.monotonic()
        lab.create(deployed.offer())
        yield lab


def idle(lab):
    return time.monotonic() - lab.idle_since


def tell(lab, figure):
    print(f"{idle(lab):6.1f} s after the driver registered: {figure}", flush=True)


def timed(probe, what, timeout=180):
    began = time.monotonic()
    wait_for(probe, what, timeout)
    return f"{time.monotonic() - began:.1f} s"


def stacks(lab, debug):
    path = f"/api/v1/nodes/{lab.NAME}/proxy/debug/pprof/goroutine?debug={debug}"
    text = lab.kubectl("get", "--raw", path)
    tell(lab, f"debug={debug} has {len(text)} bytes and shows {parse_goroutines(text)}")
    return parse_goroutines(text)


def test_without_canaries_it_forms_is_found_and_is_recovered(lab):
    as_controller, as_agent = deployed.install(lab, "detect", "taint", "restarts")
    namespace = lab.namespace()
    node = ("--kubeconfig", lab.kubeconfig, f"node/{lab.NAME}", "--deep")
    with Fleet(as_controller) as fleet:
        flags = ("--no-dra-canaries", "--dra-max-tainted=1", "--dra-restarts")
        fleet.controller_process(*CONTROLLER, *flags)
        wait_for(lambda: marks(lab) == {"False"}, "the first dump")
        assert why(*node).causes == []
        time.sleep(max(29.5 * MINUTE - idle(lab), 0))
        assert marks(lab) == {"False"}
        wait_for(lambda: marks(lab) == {"True", "taint"}, "the finding", timeout=240)
        tell(lab, "the condition is True and the node is tainted, with no pod on it")
        assert stacks(lab, 1) == stacks(lab, 2)
        assert why(*node).causes == [DEADLOCK]

        time.sleep(max(31 * MINUTE - idle(lab), 0))
        *_, user = wanted = deployed.device_user(
            namespace, "app", tolerations=[{"operator": "Exists"}]
        )
        lab.apply(wanted)
        tell(lab, "created a pod with a claim")
        inferred = await_cause(lab, namespace, DEADLOCK)
        confirmed = await_cause(lab, namespace, DEADLOCK, "--deep")
        time.sleep(60)  # past the kubelet's own timeout for the call
        assert not is_running(lab, user)
        assert "NodePrepareResources" not in lab.log(DRIVER)
        assert stacks(lab, 1).blocked_calls == 1
        tell(lab, "the pod still hangs")

        script = Path(__file__).parents[1] / "lab/lab-node"
        command = shlex.join([str(script), "restart", str(lab.directory), "kubelet"])
        agent = fleet.agent_process(
            lab.NAME, f"--dra-restart-command={command}", enable="dra", kubeconfig=as_agent
        )
        took = timed(lambda: is_running(lab, user), "the pod")
        tell(lab, f"the pod ran {took} after the agent was ready")
        took = timed(lambda: marks(lab) == {"False"}, "the marks to go")
        tell(lab, f"{took} later the condition was False, and the taint and the turn were gone")
        assert agent.metric("unstall_dra_restarts_total", result="done") == 1
        told = {"DRADeadlockFound", "DRARestartGranted", "DRAKubeletRestarted"}
        assert deployed.reasons(lab) == {*told, "DRADeadlockCleared"}
    wait_for(lambda: why(*node).json["pods"] == {"ready": 1}, "the pod to be ready")
    assert why(*node).causes == []
    confidences = [r.json["findings"][0]["confidence"] for r in (inferred, confirmed)]
    tell(lab, f"`why` was {confidences[0]}, and with --deep {confidences[1]}")
    assert confidences[0] in ("likely", "certain")  # it may read the condition
    assert confidences[1] == "certain"


def test_with_canaries_it_never_forms(lab):
    as_controller, _ = deployed.install(lab, "detect")
    with Fleet(as_controller) as fleet:
        controller = fleet.controller_process(*CONTROLLER)
        most = deployed.census(lab)
        while idle(lab) < 65 * MINUTE:
            most = {kind: max(count, most[kind]) for kind, count in deployed.census(lab).items()}
            assert marks(lab) <= {"False"}
            time.sleep(0.5)
        calls = [line.split() for line in lab.log(DRIVER).splitlines() if "NodePrepare" in line]
        times = [datetime.fromisoformat(call[0]).timestamp() for call in calls]
        gaps = [round(later - earlier) for earlier, later in itertools.pairwise(times)]
        tell(lab, f"{len(calls)} canaries, seconds between them {gaps}, most at once {most}")

        *_, user = wanted = deployed.device_user(lab.namespace(), "app")
        lab.apply(wanted)
        tell(lab, f"a pod with a claim ran after {timed(lambda: is_running(lab, user), 'the pod')}")
        assert stacks(lab, 2).deadlocked_connections == 0
        assert marks(lab) == {"False"}
        assert set(most.values()) == {1}
        assert max(gaps) < 11 * MINUTE
        assert controller.metric("unstall_dra_canaries_total", result="failed") == 0
        cpu = controller.metric("process_cpu_seconds_total")
        memory = controller.metric("process_resident_memory_bytes") / 2**20
        tell(lab, f"the controller has used {cpu:.1f} s of CPU, and holds {memory:.0f} MiB")
    wait_for(lambda: deployed.is_swept(lab), "the last canary to go", timeout=120)
    assert lab.log(DRIVER).count("NodeUnprepare") == lab.log(DRIVER).count("NodePrepare") - 1
    tell(lab, f"left behind: {deployed.census(lab)}")
