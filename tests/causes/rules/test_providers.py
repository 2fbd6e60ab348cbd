"""A missing volume, device or network leads to the pod that should provide it, and to no other."""

import pytest

from tests.builders import crashing, ended, event, node, pod, report, scheduled, thing, unscheduled
from tests.causes.rules.test_claims import WAITS, claim, mounts, said, storage_class, volume
from unstall.model.target import Target

DRIVER = "disk.example.com"
SHOP = Target(namespace="shop")
REGISTERS = {
    "name": "registrar",
    "args": [f"--kubelet-registration-path=/var/lib/kubelet/plugins/{DRIVER}/csi.sock"],
}
PROVISIONS = {"name": "csi-provisioner", "args": [f"--drivername={DRIVER}"]}
ATTACHES = {"name": "csi-attacher", "env": [{"name": "DRIVER", "value": DRIVER}]}
SOCKETS = {"volumeMounts": [{"name": "a", "mountPath": "/var/lib/kubelet/device-plugins"}]}
CNI_FOLDER = {"volumeMounts": [{"name": "a", "mountPath": "/host/etc/cni/net.d"}]}


def provider(owner, container=None, *, on="n1", up=False):
    """A pod of KIND/NAME in another namespace, which crashes unless it is `up`."""
    name = f"{owner.partition('/')[2]}-{on}{'u' * up}"
    options = {"name": name, "node": on, "owner": owner, "namespace": "sys", "container": container}
    made = pod(ready_after=2, **options) if up else crashing(ended(1), **options)
    made["status"]["containerStatuses"][0]["name"] = made["spec"]["containers"][0]["name"]
    return made


def workload(kind, name, container, *, replicas=None, **spec):
    template = {"spec": {"containers": [container], **spec}}
    return thing(kind, name, namespace="sys", spec={"replicas": replicas, "template": template})


def roots(*evidence, target=SHOP):
    """The names of what holds up the last finding."""
    *above, victim = report(*evidence, target=target).findings
    assert len(above) == len(victim.blocked_by)
    return [each.groups[0].owner.name for each in above]


def pending(*events, driver=DRIVER):
    waits = f"Waiting for a volume to be created either by the external provisioner '{driver}'"
    asked = said("ExternalProvisioning", waits)
    return WAITS, claim(storageClassName="a"), storage_class("a", driver), asked, *events


def failing(reason, message, **options):
    bound = claim(phase="Bound", volumeName="disk"), volume(phase="Bound", csi={"driver": DRIVER})
    told = event(reason, message, 5, since=590, count=9)
    return pod(spec=mounts("data"), **options), scheduled(), told, *bound


class TestProvisioner:
    @pytest.mark.parametrize(
        ("name", "container", "is_linked"),
        [
            ("disks", PROVISIONS, True),
            ("disks", {"env": [{"name": "PROVISIONER_NAME", "value": DRIVER}]}, True),
            ("disks", PROVISIONS | {"args": [f"--drivername=other.{DRIVER}"]}, False),
            ("backup", {"args": [f"--snapshots-of={DRIVER}"]}, False),
            ("ebs-csi-controller", {"name": "csi-provisioner"}, False),
        ],
    )
    def test_it_is_found_by_what_it_states(self, name, container, is_linked):
        assert roots(*pending(), provider(f"StatefulSet/{name}", container)) == [name] * is_linked

    def test_a_well_known_one_is_found_in_a_table(self):
        table = (
            "NAMESPACE     NAME                                  READY   STATUS             RESTARTS   AGE\n"
            "kube-system   ebs-csi-controller-7d745b496c-25lxc   0/6     ImagePullBackOff   0          9m\n"
            "kube-system   efs-csi-controller-6649f57897-29tdb   0/3     ImagePullBackOff   0          9m\n"
        )  # fmt: skip
        assert roots(*pending(driver="ebs.csi.aws.com"), table) == ["ebs-csi-controller"]

    def test_it_is_found_by_the_event_that_an_earlier_pod_reported(self):
        source = {"source": {"component": f"{DRIVER}_disks-0_5b1e"}}
        begun = said("Provisioning", "External provisioner is provisioning volume") | source
        assert roots(*pending(begun), provider("StatefulSet/disks")) == ["disks"]

    @pytest.mark.parametrize(("image", "found"), [("a/disk-csi:2", ["disks"]), ("busybox", [])])
    def test_it_is_found_by_the_image_of_its_node_plugin(self, image, found):
        plugin = provider("DaemonSet/plugin", REGISTERS | {"image": image}, up=True)
        controller = provider("StatefulSet/disks", {"name": "csi-provisioner", "image": image})
        assert roots(*pending(), plugin, controller) == found

    def test_one_working_replica_is_enough(self):
        pods = [provider("StatefulSet/disks", PROVISIONS, up=up) for up in (False, True)]
        (found,) = report(*pending(), *pods, target=SHOP).findings
        assert found.summary.endswith("has not answered.")
        assert found.fix[0].command.startswith("kubectl -n sys logs disks-n1u")

    def test_one_that_is_scaled_to_zero_is_the_root(self):
        stopped = workload("Deployment", "disks", PROVISIONS, replicas=0)
        root, victim = report(*pending(), stopped).findings
        assert victim.blocked_by == (root.id,)
        assert root.fix[0].command == "kubectl -n sys scale deployment/disks --replicas=1"
        assert report(stopped, pod(ready_after=2)).findings == ()

    @pytest.mark.parametrize(
        ("error", "found"),
        [
            ("code = Internal desc = quota exceeded", []),
            ("code = Unavailable desc = the array is busy", []),
            ("code = Unavailable desc = error reading from server: EOF", ["disks"]),
        ],
    )
    def test_its_own_error_is_no_link(self, error, found):
        told = said("ProvisioningFailed", f"failed to provision volume: rpc error: {error}")
        assert roots(*pending(told), provider("StatefulSet/disks", PROVISIONS)) == found


class TestNodePlugin:
    MISSING = f'MountVolume.MountDevice failed for volume "disk" : driver name {DRIVER} not found in the list of registered CSI drivers'  # fmt: skip

    @pytest.mark.parametrize(("on", "found"), [("n1", ["plugin"]), ("n2", [])])
    def test_only_the_pod_on_the_same_node_counts(self, on, found):
        plugin = provider("DaemonSet/plugin", REGISTERS, on=on)
        assert roots(*failing("FailedMount", self.MISSING), plugin) == found

    @pytest.mark.parametrize(
        ("error", "found"),
        [("Internal desc = no such share", []), ("Unavailable desc = transport is closing", ["plugin"])],
    )  # fmt: skip
    def test_a_mount_leads_to_it_only_if_it_gave_no_answer(self, error, found):
        told = f'MountVolume.SetUp failed for volume "disk" : rpc error: code = {error}'
        assert (
            roots(*failing("FailedMount", told), provider("DaemonSet/plugin", REGISTERS)) == found
        )

    @pytest.mark.parametrize(
        ("spec", "taints", "why"),
        [
            ({"nodeSelector": {"disks": "on"}}, [], "selects nodes with disks=on"),
            (
                {},
                ["batch", "node.kubernetes.io/disk-pressure"],
                "does not tolerate the taint batch",
            ),
        ],
    )
    def test_what_keeps_it_off_the_node_is_named(self, spec, taints, why):
        daemons = workload("DaemonSet", "plugin", REGISTERS, **spec)
        evidence = *failing("FailedMount", self.MISSING), daemons, node(taints=taints)
        (found,) = report(*evidence).findings
        assert found.summary.endswith(f"daemonset/plugin in sys has no pod on n1: it {why}.")

    def test_its_start_up_taint_leads_to_it(self):
        taint = f"{DRIVER}/agent-not-ready"
        waits = unscheduled(
            f"0/1 nodes are available: 1 node(s) had untolerated taint {{{taint}: }}."
        )
        plugin = provider("DaemonSet/plugin", REGISTERS)
        assert roots(waits, node(taints=[taint]), plugin) == ["plugin"]

    def test_a_dra_driver_leads_to_its_kubelet_plugin(self):
        told = f"Failed to prepare dynamic resources: DRA driver {DRIVER} is not registered"
        evidence = failing("FailedPrepareDynamicResources", told)
        assert roots(*evidence, provider("DaemonSet/plugin", REGISTERS)) == ["plugin"]


class TestAttacher:
    DOWN = provider("StatefulSet/disks", ATTACHES), provider("DaemonSet/plugin", REGISTERS)

    @pytest.mark.parametrize(
        ("error", "found"),
        [
            (f"timed out waiting for external-attacher of {DRIVER} CSI driver", ["disks"]),
            ("rpc error: code = NotFound desc = volume not found", []),
        ],
    )
    def test_only_its_silence_leads_to_it(self, error, found):
        told = f'AttachVolume.Attach failed for volume "disk" : {error}'
        assert roots(*failing("FailedAttachVolume", told), *self.DOWN) == found

    @pytest.mark.parametrize(("attached", "found"), [(False, ["disks"]), (True, [])])
    def test_an_attachment_shows_that_before_any_error(self, attached, found):
        waits, placed, _, *bound = failing("", "")
        assert roots(waits, placed, *bound, attachment("n1", attached), *self.DOWN) == found


def attachment(on, attached=True):
    spec = {"attacher": DRIVER, "nodeName": on, "source": {"persistentVolumeName": "disk"}}
    return thing(
        "VolumeAttachment", "csi-1", namespace="", spec=spec, status={"attached": attached}
    )


class TestDevicePlugin:
    @staticmethod
    def wants(resource):
        message = f"0/1 nodes are available: 1 Insufficient {resource}."
        return unscheduled(message, container={"resources": {"limits": {resource: "1"}}})

    @pytest.mark.parametrize(
        ("resource", "name", "container", "is_linked"),
        [
            ("acme.io/fpga", "cards", SOCKETS | {"args": ["--resource=acme.io/fpga"]}, True),
            ("acme.io/fpga", "cards", SOCKETS | {"args": ["--domain", "acme.io"]}, True),
            ("acme.io/fpga", "fpga-device-plugin", None, True),
            ("nvidia.com/gpu", "nvidia-device-plugin-daemonset", None, True),
            ("acme.io/fpga", "acme-cards", SOCKETS | {"args": ["--resource=acme.io/nic"]}, False),
            ("acme.io/fpga", "exporter", {"args": ["--watch=acme.io/fpga"]}, False),
            ("acme.io/gpu", "nvidia-gpu-device-plugin", None, False),
        ],
    )
    def test_it_is_found_by_its_resource(self, resource, name, container, is_linked):
        plugin = provider(f"DaemonSet/{name}", container)
        assert roots(self.wants(resource), node(), plugin) == [name] * is_linked

    def test_a_misspelt_resource_is_the_pods_own_fault(self):
        offers = node(allocatable={"nvidia.com/gpu": "1"})
        plugin = provider("DaemonSet/nvidia-device-plugin")
        assert roots(self.wants("nvidia.com/gpus"), offers, plugin) == []

    @pytest.mark.parametrize(
        ("error", "found"),
        [
            ("no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu", ["nvidia-device-plugin"]),
            ("rpc error: code = Unavailable desc = error reading from server: EOF", ["nvidia-device-plugin"]),
            ("rpc error: code = Unknown desc = invalid allocation request", []),
        ],
    )  # fmt: skip
    def test_a_refused_pod_leads_to_it_unless_it_answered(self, error, found):
        status = {"phase": "Failed", "reason": "UnexpectedAdmissionError"}
        status["message"] = f"Allocate failed due to {error}, which is unexpected"
        refused = pod(status=status, container={"resources": {"limits": {"nvidia.com/gpu": "1"}}})
        target = Target(kind="Pod", name="app", namespace="shop")
        assert roots(refused, provider("DaemonSet/nvidia-device-plugin"), target=target) == found


@pytest.mark.parametrize(("name", "is_linked"), [("netplug", True), ("istio-cni-node", False)])
def test_a_pod_behind_the_taint_of_a_node_with_no_network_leads_to_its_agent(name, is_linked):
    taint = "node.kubernetes.io/not-ready"
    down = node(
        ready=False, taints=[taint], message="NetworkReady=false cni plugin not initialized"
    )
    waits = unscheduled(f"0/1 nodes are available: 1 node(s) had untolerated taint {{{taint}: }}.")
    assert roots(waits, down, provider(f"DaemonSet/{name}", CNI_FOLDER)) == [name] * is_linked


def test_the_description_of_a_volume_names_its_driver():
    described = f"""\
Name:            disk
Labels:          <none>
StorageClass:    a
Status:          Bound
Claim:           shop/data
Reclaim Policy:  Delete
Access Modes:    RWO
Capacity:        5Gi
Source:
    Type:              CSI (a Container Storage Interface (CSI) volume source)
    Driver:            {DRIVER}
    VolumeHandle:      a
Events:                <none>
"""
    told = 'MountVolume.SetUp failed for volume "disk" : rpc error: desc = transport is closing'
    *evidence, _ = failing("FailedMount", told)
    assert roots(*evidence, described, provider("DaemonSet/plugin", REGISTERS)) == ["plugin"]
