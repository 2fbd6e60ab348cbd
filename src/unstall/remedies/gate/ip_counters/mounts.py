"""Tells a folder that the host lacks from one that the agent's container cannot see."""

from pathlib import Path

from unstall.remedies.gate.settings import LEASES_DIR, GateAgentSettings

_ROOT = Path("/")


def shows(settings: GateAgentSettings, folder: str) -> bool:
    """Return whether the agent would see what the host puts into this folder, once it exists."""
    root = settings.host_root.resolve()
    wanted, cni = (settings.on_host(each).resolve() for each in (folder, settings.cni_dir))
    if not wanted.is_relative_to(root):  # a link of the host's, which leads elsewhere in here
        return False
    if _is_on_a_mount(wanted, root):
        return True
    if root == _ROOT:  # the host itself, unless its folders are mounted under their own names
        return not cni.is_mount()
    if _is_on_a_mount(cni, root):  # the host's folders are mounted one by one, and this one is not
        return False
    # No mount shows, as when they are bound from the file system that holds the container.
    return wanted.is_dir() or Path(folder) == Path(LEASES_DIR)


def _is_on_a_mount(path: Path, root: Path) -> bool:
    """Return whether it, or a folder above it that is the host's, is a mount point."""
    above = (each for each in (path, *path.parents) if each.is_relative_to(root))
    return any(each.is_mount() for each in above if each != _ROOT)
