"""Nodes and host folders for the gate's tests."""

import json
from datetime import UTC, datetime, timedelta

import msgspec

from unstall.manager.nodes import LiveNode
from unstall.model.remedies import ADDRESSES

DATE = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)


def condition(status, reason, age=0, type_=ADDRESSES):
    stamp = (DATE - timedelta(seconds=age)).isoformat()
    times = {"lastTransitionTime": stamp, "lastHeartbeatTime": stamp}
    return {"type": type_, "status": status, "reason": reason, "message": "Earlier.", **times}


def taint(key, value=""):
    return {"key": key, "value": value, "effect": "NoSchedule"}


def live(*conditions, name="n", ready="True", **spec):
    status = {"conditions": [condition(ready, "", 9999, "Ready"), *conditions]}
    return msgspec.convert({"metadata": {"name": name}, "spec": spec, "status": status}, LiveNode)


def bridge(ipam_type="host-local", **ipam):
    return {"type": "bridge", "ipam": {"type": ipam_type, **ipam}}


def conflist(*plugins, name="pods"):
    return {"cniVersion": "1.0.0", "name": name, "plugins": list(plugins)}


PORTMAP = {"type": "portmap", "capabilities": {"portMappings": True}}
FLANNEL = conflist(
    {"type": "flannel", "delegate": {"hairpinMode": True, "isDefaultGateway": True}},
    PORTMAP,
    name="cbr0",
)


class Host:
    """The folders of a node, under `root`."""

    def __init__(self, root):
        self.root, self.cni = root, root / "etc/cni/net.d"
        self.cni.mkdir(parents=True)

    def configure(self, config, name="10-pods.conflist"):
        text = config if isinstance(config, str) else json.dumps(config)
        (self.cni / "new").write_text(text)
        (self.cni / "new").rename(self.cni / name)

    def lease(self, *names, folder="var/lib/cni/networks/pods"):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name in names:
            (self.root / folder / name).touch()
