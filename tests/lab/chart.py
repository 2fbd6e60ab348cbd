"""The Helm chart, through the real Helm. UNSTALL_HELM picks its version, such as 3."""

import json
import os

import yaml

from tests.lab import binaries, image
from tests.lab.cluster import run

CHART = image.ROOT / "deploy/helm/unstall"
NAMESPACE = "unstall-system"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # several times as fast
IMAGE = {"repository": image.REPOSITORY, "tag": image.TAG}


def helm(*arguments, values=None):
    """Values go on standard input. A failure raises LabError."""
    program = binaries.tool("helm", os.environ.get("UNSTALL_HELM", "4"))
    if values is None:
        return run([program, *arguments])
    return run([program, *arguments, "--values=-"], json.dumps(values))


def rendered(values, *flags, namespace=NAMESPACE):
    flags = (f"--namespace={namespace}", f"--kube-version={binaries.VERSION}", *flags)
    text = helm("template", "unstall", CHART, *flags, values={"image": IMAGE} | values)
    return list(filter(None, yaml.load_all(text, _LOADER)))


def on(*remedies, **settings):
    """The values that enable remedies: those named, and those with settings."""
    return {name: {"enabled": True, **settings.get(name, {})} for name in (*remedies, *settings)}


def grant(cluster, values, *, namespace=NAMESPACE):
    """The accounts and rights that these values bring, for processes that run outside a pod."""
    values = values | {"agent": {"policy": False}, "recorder": {"enabled": False}}
    objects = rendered(values, "--no-hooks", namespace=namespace)
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    pods = ("DaemonSet", "Deployment", "Service")
    cluster.apply([home, *(each for each in objects if each["kind"] not in pods)])


class Release:
    """The chart on a real node, which has one CPU to give and no kube-proxy."""

    def __init__(self, lab):
        self.lab = lab
        unreserved = {"resources": {"requests": {"cpu": 0}}}
        parts = ("agent", "controller", "fleet", "recorder", "hooks")
        self.values = {part: dict(unreserved) for part in parts} | {
            "image": IMAGE,
            "apiServer": {"host": lab.ADDRESS, "port": lab.API_PORT},
        }

    def helm(self, *arguments, **options):
        flags = (f"--kubeconfig={self.lab.kubeconfig}", f"--namespace={NAMESPACE}")
        return helm(*arguments, *flags, **options)

    def apply(self, changes, *, source=CHART, wait=True):
        """Installs or upgrades it, and waits until it is ready. Values add up."""
        values = self.values | {
            key: self.values.get(key, {}) | change for key, change in changes.items()
        }
        flags = ("--install", "--create-namespace", "--timeout=3m", "--history-max=0")
        flags += ("--wait",) * wait
        notes = self.helm("upgrade", "unstall", source, *flags, values=values)
        self.values = values
        return notes

    def status(self):
        return json.loads(self.helm("status", "unstall", "-o=json"))

    def kubectl(self, *arguments):
        return self.lab.kubectl("-n", NAMESPACE, *arguments)

    def pods(self, component):
        selector = f"labelSelector=app.kubernetes.io/component={component}"
        path = f"/api/v1/namespaces/{NAMESPACE}/pods?{selector}"
        return self.lab.request("GET", path)["items"]

    def metrics(self, component):
        """From the address at which its Service finds it."""
        [pod] = self.pods(component)
        port = pod["spec"]["containers"][0]["ports"][0]["containerPort"]
        url = f"http://{pod['status']['podIP']}:{port}/metrics"
        return self.lab.run("busybox", "wget", "-qO-", url)
