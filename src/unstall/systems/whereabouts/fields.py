"""Reads JSON and addresses as a CNI plugin written in Go does. A fault raises ValueError."""

import ipaddress
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from unstall.systems.whereabouts.ranges import IPAddress, IPNetwork

T = TypeVar("T")

_NOUNS = {str: "a string", int: "an integer", bool: "true or false", list: "a list"}


class GoJsonFields:
    """A JSON object whose keys ignore case. The last spelling wins, and null means absent."""

    def __init__(self, value: object, what: str) -> None:
        if not isinstance(value, Mapping):
            raise ValueError(f"{what} must be an object")
        self._values = {str(k).casefold(): v for k, v in value.items() if v is not None}

    @classmethod
    def decode(cls, text: str | bytes, what: str) -> "GoJsonFields":
        """Decode a JSON object. `what` names it in errors."""
        try:
            value = msgspec.json.decode(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{what} is not JSON ({error})") from None
        return cls(value, what)

    def raw(self, key: str) -> Any:
        """Return a value unchecked, or None."""
        return self._values.get(key.casefold())

    def get(self, key: str, default: T) -> T:
        """Return a value, which must have the default's type."""
        value: T | None = self.raw(key)
        if value is not None and type(value) is not type(default):
            raise ValueError(f"{key} must be {_NOUNS[type(default)]}")
        return default if value is None else value

    def texts(self, key: str) -> tuple[str, ...]:
        """Return a list of strings."""
        items: list[Any] = self.get(key, [])
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"{key} must be a list of strings")
        return tuple(items)

    def child(self, key: str) -> "GoJsonFields":
        """Return a nested object, which is empty if it is absent."""
        value = self.raw(key)
        return GoJsonFields({} if value is None else value, key)

    def children(self, key: str) -> list["GoJsonFields"]:
        """Return a list of objects."""
        items: list[Any] = self.get(key, [])
        return [GoJsonFields(item, f"each entry of {key}") for item in items]

    def address(self, key: str, *, sloppy: bool = False) -> IPAddress | None:
        """Return an IP address, or None if it is absent or empty."""
        text = self.get(key, "")
        return parse_address(text, key, sloppy=sloppy) if text else None

    def over(self, defaults: "GoJsonFields") -> "GoJsonFields":
        """Return a copy with each empty value filled from the defaults, inside objects too."""
        merged = dict(self._values)
        for key, default in defaults._values.items():
            if isinstance(default, Mapping) and isinstance(merged.get(key), Mapping):
                merged[key] = self.child(key).over(defaults.child(key))._values
            elif not merged.get(key):
                merged[key] = default
        return GoJsonFields(merged, "")


def parse_address(text: str, what: str, *, sloppy: bool = False) -> IPAddress:
    """Parse an IP address. `sloppy` allows leading zeros, which are decimal."""
    try:
        if "%" not in text:
            plain = re.sub(r"(?<![^.:])0+(?=[0-9a-fA-F])", "", text) if sloppy else text
            address = ipaddress.ip_address(plain)
            return getattr(address, "ipv4_mapped", None) or address
    except ValueError:
        pass
    raise ValueError(f"{what} {text!r} is not an IP address")


def parse_cidr(text: str, what: str, *, sloppy: bool = False) -> tuple[IPAddress, IPNetwork]:
    """Parse a CIDR into the address as written, and its network."""
    host, _, length = text.partition("/")
    try:
        if length.isascii() and length.isdigit():
            address = parse_address(host, what, sloppy=sloppy)
            bits = int(length) - (96 if address.version == 4 and ":" in host else 0)
            return address, ipaddress.ip_network((address, bits), strict=False)
    except ValueError:
        pass
    raise ValueError(f"{what} {text!r} is not a CIDR")
