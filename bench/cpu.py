"""The `cpu` table of docs/benchmarks.md, from real kubelets: `python -m bench.cpu`."""

import tempfile
import time
from pathlib import Path
from statistics import median

from tests.lab import NodeLab, objects, wait_for
from tests.remedies.cpu.pinned import BUSY, GATE_OFF, Pinned, Usage, guaranteed

_KUBELETS = {"1.32.3": {}, "1.34.3": GATE_OFF}
_SPIN, _STARTS = 10, 8  # seconds, and pods

# The container times itself, in hundredths of a second.
_STOPWATCH = """
read began _ </proc/uptime
until read quota </sys/fs/cgroup/cpu/cpu.cfs_quota_us && [ $quota = -1 ]; do sleep 0.01; done
read ended _ </proc/uptime
echo $began $ended
"""


def throttling(scratch: Path) -> None:
    print("| Kubelet | Period | Busy pod | Throttled: pod | Throttled: container | CPUs |")
    print("|---|--:|---|--:|--:|--:|")
    delays = []
    for version, gates in _KUBELETS.items():
        for period in ("10ms", "100ms"):
            options = {"kubelet_version": version, "feature_gates": gates, "cfs_period": period}
            with NodeLab(scratch / f"{version}-{period}", cpu_manager="static", **options) as lab:
                node = Pinned(lab)
                _compare(node, f"{version} | {period}", with_neighbour=period == "10ms")
                delays = delays or _delays(node)
    figures = f"median {median(delays):.2f} s, at most {max(delays):.2f} s"
    print(f"\nFrom a container's start to its lift, over {len(delays)} new pods: {figures}\n")


def _compare(node: Pinned, setting: str, *, with_neighbour: bool) -> None:
    def show(what: str, pod: Usage, container: Usage) -> None:
        counts = " | ".join(f"{each.throttled} of {each.periods}" for each in (pod, container))
        print(f"| {setting} | {what} | {counts} | {container.cpus:.3f} |", flush=True)

    pod = node.start("pinned", guaranteed("main", "1")).await_start()
    show("Exclusive, without `cpu`", *pod.spin(_SPIN))
    with node.agent():
        pod.await_quotas((-1, -1))
        show("Exclusive, with `cpu`", *pod.spin(_SPIN))
        if with_neighbour:
            limited = {"requests": {"cpu": "0"}, "limits": {"cpu": "500m"}}
            neighbour = node.start("neighbour", objects.container("main", BUSY, resources=limited))
            show("500m neighbour, with `cpu`", *neighbour.await_start().spin(_SPIN / 2))
    pod.delete()


def _delays(node: Pinned) -> list[float]:
    with node.agent():
        time.sleep(1)  # for its first listing
        return [_delay(node, f"timed-{number}") for number in range(_STARTS)]


def _delay(node: Pinned, name: str) -> float:
    lab, main = node.lab, guaranteed("main", "1", _STOPWATCH)
    pod = node.start(name, main, restartPolicy="Never")
    wait_for(lambda: lab.get(pod.pod)["status"]["phase"] == "Succeeded", "the lift")
    began, ended = map(float, lab.kubectl("logs", "-n", node.namespace, name).split())
    return ended - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="unstall-bench-") as folder:
        throttling(Path(folder))
