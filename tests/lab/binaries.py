"""Finds the Kubernetes programs, and installs them from conda-forge on first use."""

import asyncio
import fcntl
import os
import re
from pathlib import Path

VERSION = "1.34.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "unstall-lab"

_PACKAGES = {
    "etcd": "etcd",
    "kubectl": "kubernetes-client",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "kube-scheduler": "kubernetes-server",
    "kubelet": "kubernetes-node",
    "kube-proxy": "kubernetes-node",
}
PROGRAMS = tuple(_PACKAGES)
_TOOLS = {"actionlint": "actionlint", "helm": "kubernetes-helm"}

is_allowed = True  # false during a unit test, which must run with no download


def binary(name, version=None):
    """The path of a program. One in KUBEBUILDER_ASSETS wins, unless a version is asked for."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if assets and not version and Path(assets, name).exists():
        return Path(assets, name).absolute()
    package = _PACKAGES[name]
    spec = package if package == "etcd" else f"{package}=={version or VERSION}"
    return _installed(spec) / "bin" / name


def tool(name, version=None):
    """A program whose versions are not those of Kubernetes."""
    package = _TOOLS.get(name, name)
    return _installed(f"{package}={version}" if version else package) / "bin" / name


def _installed(spec):
    assert is_allowed, f"a test that needs {spec} must be marked `tools`, `cluster` or `node`"
    prefix = CACHE / re.sub("=+", "-", spec)
    complete = prefix / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            asyncio.run(_install(spec, prefix))
            complete.touch()
    return prefix


async def _install(spec, prefix):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)
