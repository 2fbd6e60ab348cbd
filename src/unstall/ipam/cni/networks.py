"""Turns an `ipam` block and the flat file into the ranges to ask from. Faults raise ValueError."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from unstall.ipam.ranges import IPRange, ranges_of
from unstall.systems.whereabouts import config
from unstall.systems.whereabouts.fields import GoJsonFields

HOST = Path("/host")  # under which a container has the host's folders
_LARGEST_CACHED = 1 << 16  # bytes


class NetworkConfig(NamedTuple):
    """A parsed `ipam` block, and the ranges that an ADD takes an address from."""

    config: config.WhereaboutsConfig
    ranges: tuple[IPRange, ...]


def load(ipam: object, flat_file: bytes | None) -> NetworkConfig:
    """Parse an `ipam` block over the flat file's defaults. Small inputs are cached."""
    block = msgspec.json.encode(ipam)
    is_small = len(block) + len(flat_file or b"") <= _LARGEST_CACHED
    return (_parse if is_small else _parse.__wrapped__)(block, flat_file)


def ranges_for(ipam_block: Mapping[str, object]) -> tuple[IPRange, ...]:
    """Return the ranges that an ADD would use, if this process can see the host's flat file.

    An ADD does not depend on that: the shim sends the file along.
    """
    own = GoJsonFields(ipam_block, "ipam").get("configuration_path", "")
    return load(ipam_block, _flat_file(own)).ranges


@lru_cache(maxsize=128)
def _parse(block: bytes, flat_file: bytes | None) -> NetworkConfig:
    try:
        defaults = None if flat_file is None else msgspec.json.decode(flat_file)
        parsed = config.parse(msgspec.json.decode(block), defaults)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"the flat file is not JSON ({error})") from None
    return NetworkConfig(parsed, ranges_of(parsed))


def _flat_file(own: str) -> bytes | None:
    for name in filter(None, (own, *config.FLAT_FILES)):
        for path in (Path(name), HOST / name.lstrip("/")):
            try:
                if path.exists() and not path.is_file():  # a pipe or a device may never end
                    raise ValueError(f"the flat file {path} is not a file")
                with path.open("rb") as file:
                    return file.read(1 << 20)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise ValueError(f"cannot read the flat file {path}: {error.strerror}") from None
    return None
