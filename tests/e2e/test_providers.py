"""Drivers that are down and a node that dies, on three real nodes."""

from tests.command import why
from tests.e2e.test_chains import await_links, namespace, run_advice  # noqa: F401
from tests.lab import wait_for
from tests.lab.objects import container, resource, workload

CRASH = "container/app-crash"
SIZE = {"accessModes": ["ReadWriteOnce"]}


def claim(ns, name, class_name="", **spec):
    spec |= SIZE | {"storageClassName": class_name, "resources": {"requests": {"storage": "1Gi"}}}
    return resource("v1", "PersistentVolumeClaim", ns, name, spec=spec)


def volume(ns, name, **spec):
    """A volume, and the claim that is bound to it."""
    spec |= SIZE | {"capacity": {"storage": "1Gi"}}
    made = resource("v1", "PersistentVolume", "", f"{ns}-{name}", spec=spec)
    return made, claim(ns, name, volumeName=f"{ns}-{name}")


def user(ns, name, **template):
    main = container(volumeMounts=[{"name": "a", "mountPath": "/a"}])
    volumes = [{"name": "a", "persistentVolumeClaim": {"claimName": name}}]
    return workload(
        "Deployment", ns, name, template={"containers": [main], "volumes": volumes, **template}
    )


def driver(kind, ns, name, main, setting, script="exit 1", **spec):
    template = {"containers": [container(main, script, args=["--", setting])]}
    return workload(kind, ns, name, template=template, **spec)


def test_drivers_in_another_namespace_are_the_roots(service_lab, namespace):  # noqa: F811
    shop, system = namespace(), namespace()
    storage = "storage.k8s.io/v1"
    socket = "--kubelet-registration-path=/var/lib/kubelet/plugins/share.test/csi.sock"
    wants = container(resources={"limits": {"cards.test/fpga": "1"}})
    service_lab.create(
        driver("Deployment", system, "disks", "provisioner", "disk.test", "sleep inf", replicas=0),
        resource(storage, "StorageClass", "", shop, provisioner="disk.test"),
        claim(shop, "db", shop),
        user(shop, "db"),
        driver("DaemonSet", system, "shares", "registrar", socket),
        resource(storage, "CSIDriver", "", "share.test", spec={"attachRequired": False}),
        *volume(shop, "files", csi={"driver": "share.test", "volumeHandle": "a"}),
        user(shop, "files"),
        driver("DaemonSet", system, "cards", "device-plugin", "cards.test/fpga"),
        workload("Deployment", shop, "train", template={"containers": [wants]}),
        driver("DaemonSet", system, "bystander", "registrar", "other.test"),
    )
    expected = {
        "deployment/disks": ("rollout/scaled-to-zero",),
        "deployment/db": ("volumes/pvc-unbound", "disks"),
        "daemonset/shares": (CRASH,),
        "deployment/files": ("volumes/csi-driver-missing", "shares"),
        "daemonset/cards": (CRASH,),
        "deployment/train": ("devices/not-advertised", "cards"),
    }
    result = await_links(service_lab, expected, "-n", shop)
    run_advice(service_lab, result, "rollout/scaled-to-zero")
    silent = {"deployment/db": ("volumes/pvc-unbound",)}
    await_links(service_lab, silent, "pvc/db", "-n", shop)


def test_a_dead_node_is_the_one_root_of_all_that_follows(service_lab, namespace):  # noqa: F811
    shop = namespace()
    host = "kubernetes.io/hostname"
    there = {"matchExpressions": [{"key": host, "operator": "In", "values": ["worker-2"]}]}
    hasty = {
        "tolerations": [
            {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
            | {"tolerationSeconds": 0}
        ],
        "terminationGracePeriodSeconds": 1,
    }
    pinned = hasty | {"nodeSelector": {host: "worker-2"}}
    tie = {"required": {"nodeSelectorTerms": [there]}}
    service_lab.create(
        workload("DaemonSet", shop, "logs"),
        workload("StatefulSet", shop, "queue", template=pinned),
        workload("Deployment", shop, "pinned", template=pinned),
        *volume(shop, "local", hostPath={"path": "/tmp"}, nodeAffinity=tie),
        user(shop, "local", **hasty),
    )
    for name in ("daemonset/logs", "statefulset/queue", "deploy/pinned", "deploy/local"):
        service_lab.kubectl("-n", shop, "rollout", "status", name, "--timeout=2m")

    def tree():
        answer = why("--kubeconfig", service_lab.kubeconfig, "--slow", "3s", "-n", shop)
        return [
            (each["cause"], len(each["blockedBy"]), {g["owner"]["name"] for g in each["groups"]})
            for each in answer.json["findings"]
            if each["active"]
        ]

    expected = [
        ("node/not-ready", 0, {"logs", "queue", "pinned", "local", "worker-2"}),
        ("volumes/zone-conflict", 1, {"local"}),
    ]
    with service_lab.kubelet_stopped("worker-2"):
        try:
            wait_for(lambda: tree() == expected, "one root", 90)
        finally:
            assert tree() == expected
