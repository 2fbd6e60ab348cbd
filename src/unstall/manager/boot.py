"""Tells one boot of the machine from the next, for records that a reboot makes void."""

from pathlib import Path

from unstall.model.errors import UnstallError

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def current_id() -> str:
    try:
        return _BOOT_ID.read_text().strip()
    except OSError as error:
        raise UnstallError(f"cannot read {_BOOT_ID}: {error.strerror}") from None
