import gzip
from pathlib import Path

import pytest

from unstall.model.node import DraStacks, KubeletConfig, Throttling
from unstall.systems import kubelet

CAPTURED = Path(__file__).parents[1] / "cases" / "captured"
THROTTLED = CAPTURED / "cfs-throttled-exclusive-cpu-10ms"
POD_CGROUP = "/kubepods.slice/kubepods-poda5d15d11_ce7f_476a_9b5b_3297eab60a28.slice"


def samples(labels, periods, throttled):
    return (
        f"container_cpu_cfs_periods_total{{{labels}}} {periods} 1\n"
        f"container_cpu_cfs_throttled_periods_total{{{labels}}} {throttled}\n"
    )


@pytest.mark.parametrize(
    ("case", "stacks"),
    [
        ("dra-idle-deadlock", DraStacks(8, 8)),
        ("dra-idle-latent", DraStacks(8, 0)),
        ("dra-idle-after-kubelet-restart", DraStacks(0, 0)),
    ],
)
def test_captured_goroutines(case, stacks):
    text = gzip.decompress((CAPTURED / case / "goroutines.txt.gz").read_bytes()).decode()
    assert kubelet.parse_goroutines(text) == stacks


def test_grouped_goroutines_count_by_their_header():
    idle = "#\t0x1\tgoogle.golang.org/grpc/internal/idle.(*Manager)."
    text = (
        "goroutine profile: total 10\n"
        f"5 @ 0x1\n{idle}ExitIdleMode+0x1\n{idle}OnCallBegin+0x1\n#\t0x1\tplugin.NodeUnprepareResources\n\n"
        f"3 @ 0x1\n{idle}ExitIdleMode+0x1\n{idle}OnCallBegin+0x1\n#\t0x1\tcsi.NodeStageVolume\n\n"
        f"2 @ 0x1\n{idle}ExitIdleMode+0x1\n#\t0x1\tplugin.(*monitoredPlugin).HandleConn+0x1\n"
    )
    assert kubelet.parse_goroutines(text) == DraStacks(deadlocked_connections=2, blocked_calls=5)


def test_captured_configz():
    gates = {"CustomCPUCFSQuotaPeriod": True, "DisableCPUQuotaWithExclusiveCPUs": False}
    config = kubelet.parse_configz((THROTTLED / "configz.json").read_text())
    assert config == KubeletConfig("static", "10ms", True, gates, max_pods=110)


def test_captured_cpu_manager_state():
    state = kubelet.parse_cpu_checkpoint((THROTTLED / "cpu_manager_state").read_text()).entries
    assert state == {"a5d15d11-ce7f-476a-9b5b-3297eab60a28": {"app": "1"}}


def test_captured_cadvisor():
    assert kubelet.parse_cadvisor((THROTTLED / "cadvisor.txt").read_text()) == (
        Throttling("cfs", "spin", "", 2401, 1190),
        Throttling("cfs", "spin", "app", 1690, 4),
    )
    no_quota = (CAPTURED / "cfs-no-quota-by-default" / "cadvisor.txt").read_text()
    assert kubelet.parse_cadvisor(no_quota) == ()


def test_the_last_sample_wins_and_helper_cgroups_do_not_count():
    own = f'container="",id="{POD_CGROUP}",namespace="n",pod="p"'
    text = (
        samples(own, 1, 1)
        + samples(own, "1.5e+06", 20)
        + samples(own.replace('.slice",', '.slice/crio-conmon-1.scope",'), 9, 9)
        + samples('container="POD",namespace="n",pod="p"', 9, 9)
        + samples('container="",id="/system.slice",namespace="",pod=""', 9, 9)
    )
    assert kubelet.parse_cadvisor(text) == (Throttling("n", "p", "", 1_500_000, 20),)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (kubelet.parse_goroutines, "404 page not found"),
        (kubelet.parse_configz, '{"kind": "Status"}'),
        (kubelet.parse_cadvisor, "Unauthorized"),
        (kubelet.parse_cadvisor, 'container_cpu_cfs_throttled_periods_total{pod="p"} 3'),
        (kubelet.parse_cpu_checkpoint, '{"policyName": "None", "machineState": {}}'),
        (
            kubelet.parse_cpu_checkpoint,
            '{"policyName": "static", "defaultCpuSet": "0", "entries": {"id": "1"}}',
        ),
    ],
)
def test_unfamiliar_text_is_refused(parse, text):
    with pytest.raises(ValueError, match=r"not |takes both|version 1"):
        parse(text)
