"""A node's files as plain folders: a cgroup tree in any layout, and the CPU manager's state."""

import hashlib
import itertools
import json
import uuid
from dataclasses import dataclass

from unstall.remedies.cpu.settings import CpuAgentSettings

SHARED, ALL = "0-1", "0-255"


@dataclass(frozen=True)
class Layout:
    v2: bool = True
    systemd: bool = True
    runtime: str = "containerd"  # or "crio", or "crun" for CRI-O with crun's inner cgroup
    root: str = ""  # the kubelet's cgroupRoot

    def __str__(self):
        driver = "systemd" if self.systemd else "cgroupfs"
        return f"v{1 + self.v2}-{driver}-{self.runtime}{'-rooted' * bool(self.root)}"

    def parent(self):
        if not self.systemd:
            return f"{self.root}/kubepods".lstrip("/")
        return f"{self.root}.slice/{self.root}-kubepods.slice" if self.root else "kubepods.slice"

    def pod(self, uid):
        if not self.systemd:
            return f"{self.parent()}/pod{uid}"
        stem = self.parent().rpartition("/")[2].removesuffix(".slice")
        return f"{self.parent()}/{stem}-pod{uid.replace('-', '_')}.slice"

    def container(self, id_):
        if self.runtime != "containerd":
            return f"crio-{id_}{'.scope' * self.systemd}"
        return f"cri-containerd-{id_}.scope" if self.systemd else id_


LAYOUTS = [
    Layout(*each)
    for each in itertools.product(
        (False, True), (False, True), ("containerd", "crio", "crun"), ("", "kubelet")
    )
]


class Host:
    def __init__(self, folder, layout=None, period=100_000):
        self.layout, self.period = layout or Layout(), period
        self.state_dir, self.root = folder / "state", folder / "cgroup"
        self.settings = CpuAgentSettings(kubelet_dir=folder / "kubelet", cgroup_root=self.root)
        self.state_file = self.settings.kubelet_dir / "cpu_manager_state"
        self.entries, self._serial = {}, itertools.count()
        self.state_file.parent.mkdir(parents=True)
        self.make(self.layout.parent())
        if self.layout.v2:
            (self.root / "cgroup.controllers").write_text("cpuset cpu memory pids\n")
        self.save()

    def save(self, text=None, **fields):
        state = {"policyName": "static", "defaultCpuSet": SHARED, "entries": self.entries}
        draft = self.state_file.with_name("draft")
        draft.write_text(json.dumps(state | {"checksum": 1} | fields) if text is None else text)
        draft.replace(self.state_file)

    def folder(self, controller, path):
        mount = "cpu,cpuacct" if controller == "cpu" else controller
        return self.root / path if self.layout.v2 else self.root / mount / path

    def make(self, path, millicores=None, cpus=ALL, processes=1):
        for controller in ("cpu", "cpuset", "pids"):
            self.folder(controller, path).mkdir(parents=True, exist_ok=True)
        if not self.layout.v2:
            (self.folder("cpu", path) / "cpu.cfs_period_us").write_text(f"{self.period}\n")
        self.set_quota(path, millicores and max(millicores * self.period // 1000, 1000))
        self.set_cpus(path, cpus)
        (self.folder("pids", path) / "pids.current").write_text(f"{processes}\n")

    def remove(self, path):
        """Its files are emptied, since an open one of a removed cgroup cannot be read.

        Its folders are moved aside, since the kernel gives no later cgroup their inodes.
        """
        for folder in {self.folder(each, path) for each in ("cpu", "cpuset", "pids")}:
            for file in filter(lambda each: each.is_file(), folder.rglob("*")):
                file.write_text("")
            folder.rename(self.root.with_name(f"removed-{next(self._serial)}"))

    def set_cpus(self, path, cpus):
        name = "cpuset.cpus.effective" if self.layout.v2 else "cpuset.effective_cpus"
        (self.folder("cpuset", path) / name).write_text(f"{cpus}\n")

    def quota_file(self, path):
        return self.folder("cpu", path) / ("cpu.max" if self.layout.v2 else "cpu.cfs_quota_us")

    def set_quota(self, path, quota):
        text = f"{quota or 'max'} {self.period}" if self.layout.v2 else quota or -1
        self.quota_file(path).write_text(f"{text}\n")

    def quota(self, path):
        word = self.quota_file(path).read_text().split()[0]
        return None if word in ("max", "-1") else int(word)

    def files(self):
        return {path: path.read_text() for path in self.root.rglob("*") if path.is_file()}

    def admit(self, millicores, assigned=None, uid=None):
        """`millicores` is the pod cgroup's limit, and `assigned` its entry in the state."""
        pod = Admitted(self, uid or str(uuid.uuid4()))
        self.make(pod.path, millicores)
        pod.start("sandbox", cpus=ALL)
        if assigned:
            self.entries[pod.uid] = assigned
            self.save()
        return pod


class Admitted:
    """One pod's cgroups."""

    def __init__(self, host, uid):
        self.host, self.uid, self.path = host, uid, host.layout.pod(uid)
        self.ids, self.levels, self._serial = {}, {}, itertools.count()

    def start(self, name, millicores=None, cpus=SHARED, processes=1):
        layout = self.host.layout
        id_ = self.ids[name] = hashlib.sha256(
            f"{self.uid}{next(self._serial)}".encode()
        ).hexdigest()
        path = f"{self.path}/{layout.container(id_)}"
        self.levels[name] = [path, f"{path}/container"] if layout.runtime == "crun" else [path]
        for level in self.levels[name]:
            self.host.make(level, millicores, cpus, processes)
        if layout.runtime != "containerd":
            self.host.make(f"{self.path}/{layout.container(f'conmon-{id_}')}")

    def end(self, name):
        self.host.remove(self.levels.pop(name)[0])

    def quota(self, name=None):
        """Of a container, on which all its levels must agree, or else of the pod."""
        [quota] = {self.host.quota(path) for path in (self.levels[name] if name else [self.path])}
        return quota
