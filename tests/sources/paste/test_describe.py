import re

import pytest
from msgspec import Raw

from tests.sources.paste.reading import CASES, WEB, WEB_META, ago, notes, objects, read
from unstall.model import dra as a
from unstall.model import node as n
from unstall.model import pod as p
from unstall.model import storage
from unstall.model.container import Container, Endpoint, ExecAction, Port, Probe, Resources
from unstall.model.meta import (
    Annotations,
    Condition,
    ObjectMeta,
    Origin,
    OwnerReference,
    Present,
    Ref,
)
from unstall.model.workload import Strategy, Workload, WorkloadSpec, WorkloadStatus

DESCRIBE = Origin.DESCRIBE
POD = """\
Name:         web-0
Namespace:    shop
Node:         n1/10.0.0.1
Start Time:   Mon, 02 Mar 2026 12:58:00 +0100
Labels:       app=web
              tier=front
Annotations:  k8s.v1.cni.cncf.io/networks:
                [{"name": "ib0"}]
              note: connection refused
Status:       Terminating (lasts 7s)
Termination Grace Period:  30s
IP:           10.1.0.5
Controlled By:  StatefulSet/web
Init Containers:
  seed:
    Image:  seed:1
    State:  Running
      Started:  Mon, 02 Mar 2026 11:59:00 +0000
Containers:
  app:
    Container ID:  containerd://1
    Image:       web:1
    Ports:       80/TCP, 443/TCP
    Host Ports:  0/TCP, 8443/TCP
    Args:
      --on-error=no such host
    State:       Waiting
      Reason:    CrashLoopBackOff
    Last State:  Terminated
      Reason:    Error
      Message:   first

E0302 11:59:00.000000 1 main.go:1] second
      Exit Code:  2
      Finished:   Mon, 02 Mar 2026 11:59:30 +0000
    Ready:          False
    Restart Count:  3
    Limits:
      cpu:  2
    Requests:
      nvidia.com/gpu:  1
    Liveness:   http-get https://:web/live delay=5s timeout=2s period=7s #success=1 #failure=4
    Readiness:  exec [cat /ok] delay=0s timeout=1s period=10s #success=1 #failure=3
    Startup:    tcp-socket :80 delay=0s timeout=1s period=10s #success=1 #failure=3
    Environment:
      PASSWORD:  hunter2
    Mounts:
      /data from data (rw)
Readiness Gates:
  Type             Status
  example.com/lb   <none>
Conditions:
  Type    Status
  Ready   False
Volumes:
  data:
    Type:       PersistentVolumeClaim (a reference to a PersistentVolumeClaim)
    ClaimName:  data-0
  settings:
    Type:  ConfigMap (a volume populated by a ConfigMap)
    Name:  web-settings
  key:
    Type:        Secret (a volume populated by a Secret)
    SecretName:  web-key
  token:
    Type:                    Projected
    TokenExpirationSeconds:  3607
QoS Class:       Burstable
Node-Selectors:  disk=ssd
Tolerations:     gpu=yes:NoSchedule
                 op=Exists
Events:          <none>
"""
LAST_WORDS = "first\n\nE0302 11:59:00.000000 1 main.go:1] second"
CRASHED = p.ContainerStatus(
    name="app",
    image="web:1",
    ready=False,
    restart_count=3,
    state=p.ContainerState(waiting=p.Waiting("CrashLoopBackOff")),
    last_state=p.ContainerState(terminated=p.Terminated(2, "Error", LAST_WORDS, None, ago(30))),
)
EXPECTED = p.Pod(
    origin=DESCRIBE,
    metadata=ObjectMeta(
        name="web-0",
        namespace="shop",
        labels={"app": "web", "tier": "front"},
        annotations=Annotations(networks='[{"name": "ib0"}]'),
        owner_references=(OwnerReference("StatefulSet", "web", controller=True),),
        deletion_timestamp=ago(7),
        deletion_grace_period_seconds=30,
    ),
    spec=p.PodSpec(
        node_name="n1",
        init_containers=(Container("seed", "seed:1"),),
        containers=(
            Container(
                "app",
                "web:1",
                ports=(Port("", 80, 0), Port("", 443, 8443)),
                resources=Resources(requests={"nvidia.com/gpu": "1"}, limits={"cpu": "2"}),
                liveness_probe=Probe(
                    http_get=Endpoint("web", "/live", "HTTPS"),
                    initial_delay_seconds=5,
                    timeout_seconds=2,
                    period_seconds=7,
                    failure_threshold=4,
                ),
                readiness_probe=Probe(exec=ExecAction(Raw(b'["cat","/ok"]'))),
                startup_probe=Probe(tcp_socket=Endpoint(80)),
                raw_args=Raw(b'["--on-error=no such host"]'),
                raw_env=Raw(b'[{"name":"PASSWORD","value":"hunter2"}]'),
                raw_volume_mounts=Raw(
                    b'[{"name":"data","mountPath":"/data","readOnly":false,"subPath":null}]'
                ),
            ),
        ),
        volumes=(
            p.Volume("data", persistent_volume_claim=p.ClaimSource("data-0")),
            p.Volume("settings", config_map=p.ConfigMapSource("web-settings")),
            p.Volume("key", secret=p.SecretSource("web-key")),
            p.Volume("token", projected=Present()),
        ),
        node_selector={"disk": "ssd"},
        tolerations=(p.Toleration("gpu", "Equal", "yes", "NoSchedule"), p.Toleration("", "Exists")),
        readiness_gates=(p.ReadinessGate("example.com/lb"),),
    ),
    status=p.PodStatus(
        qos_class="Burstable",
        pod_ip="10.1.0.5",
        start_time=ago(120),
        conditions=(Condition("Ready", "False"),),
        init_container_statuses=(
            p.ContainerStatus("seed", "seed:1", state=p.ContainerState(running=p.Running(ago(60)))),
        ),
        container_statuses=(CRASHED,),
    ),
)


@pytest.mark.parametrize(
    "text",
    [
        POD,
        re.sub(r"(?m)^ +| (?= )", "", POD),
        re.sub(r":  +", ":\t", POD),
        re.sub(r"(?m)^", "    ", POD).lstrip(),
        re.sub(r"(?m)^", "> ", POD),
    ],
    ids=["plain", "flattened", "tabs", "indented", "quoted"],
)
def test_a_pod_is_read_whole_and_leaves_no_notes(text):
    assert objects(text) == [EXPECTED]
    assert notes(text) == []


@pytest.mark.parametrize("cut", range(1, POD.count("\n")))
def test_a_describe_cut_at_any_line_leaks_no_private_field(cut):
    lines = POD.splitlines()
    for part in (lines[:cut], lines[cut:]):
        assert not [note for note in notes("\n".join(part)) if re.search("hunter2|op=|tier=", note)]


def test_what_is_cut_off_above_the_containers_is_an_init_container():
    (pod,) = objects(POD[POD.index("  seed:") :])
    assert (pod.name, pod.statuses) == ("", EXPECTED.statuses)
    assert pod.spec.init_containers == EXPECTED.spec.init_containers


def test_a_prompt_names_a_headless_piece():
    text = "$ kubectl describe pod web-0 -n shop | tail\n  Reason: OOMKilled\n  Exit Code: 137"
    killed = p.ContainerState(terminated=p.Terminated(137, "OOMKilled"))
    status = p.PodStatus(container_statuses=(p.ContainerStatus(last_state=killed),))
    spec = p.PodSpec(containers=(Container(),))
    assert objects(text) == [p.Pod(metadata=WEB_META, origin=DESCRIBE, spec=spec, status=status)]


def test_a_pods_own_reason_and_wrapped_message():
    text = "Status: Failed\nReason: Evicted\nMessage: Low on\nmemory.\n\nAny ideas?"
    status = p.PodStatus(phase="Failed", reason="Evicted", message="Low on\nmemory.")
    assert (objects(text), notes(text)) == ([p.Pod(origin=DESCRIBE, status=status)], ["Any ideas?"])


def test_scheduling_gates():
    (pod,) = objects("Status: Pending\nScheduling Gates:\n  example.com/quota")
    assert pod.spec == p.PodSpec(scheduling_gates=(p.Named("example.com/quota"),))


def test_environment_that_looks_like_fields_stays_out():
    text = POD.replace("PASSWORD:  hunter2", "Name:  other\n      State:  Running")
    (pod,) = objects(text)
    assert (pod.metadata, pod.status) == (EXPECTED.metadata, EXPECTED.status)
    assert list(pod.spec.containers[0].settings) == ["Name", "State"]


def test_a_describe_that_lost_its_line_breaks():
    text = "Name: web-0\nNamespace: shop\nStatus: Pending\nContainers:\napp:\nContainer ID:\nState: Waiting\nReason: ErrImagePull\nConditions:\nType Status\nReady False\nEvents:\nWarning Failed 5s kubelet no"
    snapshot = read(text.replace("\n", " "))
    assert snapshot == read(text)
    assert snapshot.objects[WEB].statuses[0].state.waiting == p.Waiting("ErrImagePull")


def test_a_termination_message_keeps_its_unindented_line():
    (pod,) = objects((CASES / "pasted" / "10.txt").read_text())
    assert pod.statuses[0].last_exit.message.endswith("version mismatch: unknown")


OTHERS = """\
Name:    n1
Roles:   <none>
Taints:  node.kubernetes.io/not-ready:NoSchedule
         gpu=yes:NoExecute
Unschedulable:  true
Conditions:
  Type   Status  LastHeartbeatTime                LastTransitionTime               Reason           Message
  ----   ------  -----------------                ------------------               ------           -------
  Ready  False   Mon, 02 Mar 2026 11:59:50 +0000  Mon, 02 Mar 2026 11:59:00 +0000  KubeletNotReady  PLEG is not healthy
Capacity:
  cpu:  4
Allocatable:
  pods:  110
System Info:
  OS Image:         Debian
  Kubelet Version:  v1.34.0
PodCIDR:  10.1.0.0/24
Non-terminated Pods:  (1 in total)
  shop  web-0  100m (5%)  0 (0%)  3d
Events:
  Normal  Starting  60s  kubelet  Starting kubelet.

Name:          data-0
Namespace:     shop
StorageClass:  fast
Status:        Pending
Capacity:
Used By:       web-0
Events:        <none>

Name:         gpu
Namespace:    shop
API Version:  resource.k8s.io/v1
Kind:         ResourceClaim
Metadata:
  Owner References:
    Kind:  Pod
    Name:  web-0
Status:
  Allocation:
    Devices:
      Results:
        Device:  gpu-0
        Driver:  gpu.example.com
  Reserved For:
    Name:  web-0

Name:          api
Namespace:     shop
Replicas:      3 desired | 2 updated | 2 total | 1 available | 2 unavailable
StrategyType:  RollingUpdate
Pod Template:
  Labels:  app=api
  Containers:
   api:
    Image:  api:1
Conditions:
  Type            Status  Reason
  ReplicaFailure  True    FailedCreate

Name:         api-1
Namespace:    shop
Replicas:     2 current / 3 desired
Pods Status:  1 Running / 1 Waiting / 0 Succeeded / 0 Failed
Events:
  Warning  FailedCreate  5s  replicaset-controller  Error creating: no
"""


def test_other_kinds_are_known_by_their_fields():
    def shop(name):
        return {"metadata": ObjectMeta(name=name, namespace="shop"), "origin": DESCRIBE}

    ready = Condition("Ready", "False", "KubeletNotReady", "PLEG is not healthy", ago(60), ago(10))
    taints = (
        n.Taint("node.kubernetes.io/not-ready", "", "NoSchedule"),
        n.Taint("gpu", "yes", "NoExecute"),
    )
    devices = a.AllocatedDevices((a.AllocatedDevice("gpu.example.com", "gpu-0"),))
    failure = Condition("ReplicaFailure", "True", "FailedCreate")
    assert objects(OTHERS) == [
        n.Node(
            metadata=ObjectMeta(name="n1"),
            origin=DESCRIBE,
            spec=n.NodeSpec(True, taints, "10.1.0.0/24"),
            status=n.NodeStatus(
                {"cpu": "4"}, {"pods": "110"}, (ready,), n.NodeInfo("v1.34.0", os_image="Debian")
            ),
        ),
        storage.PersistentVolumeClaim(
            **shop("data-0"),
            spec=storage.PersistentVolumeClaimSpec("fast"),
            status=storage.VolumeStatus("Pending"),
            used_by=("web-0",),
        ),
        a.ResourceClaim(**shop("gpu"), status=a.ResourceClaimStatus(a.AllocationResult(devices))),
        Workload(
            "Deployment",
            **shop("api"),
            spec=WorkloadSpec(
                Strategy("RollingUpdate"), replicas=3, described_labels={"app": "api"}
            ),
            status=WorkloadStatus(2, 1, 2, conditions=(failure,)),
        ),
        Workload(
            "ReplicaSet",
            **shop("api-1"),
            spec=WorkloadSpec(replicas=3),
            status=WorkloadStatus(2, 1),
        ),
    ]
    assert list(read(OTHERS).events) == [Ref("Node", "", "n1"), Ref("ReplicaSet", "shop", "api-1")]
    assert notes(OTHERS) == []
