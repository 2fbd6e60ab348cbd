"""Formats the plugin's output: a CNI result, or a CNI error."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from unstall.ipam.agent.allocator import Allocation
from unstall.ipam.cni.calls import bad_environment
from unstall.ipam.errors import CniCode
from unstall.model.ipam import CNI_VERSIONS, PLUGIN
from unstall.systems.whereabouts.config import Route, StaticAddress, WhereaboutsConfig
from unstall.systems.whereabouts.fields import parse_address, parse_cidr
from unstall.systems.whereabouts.ranges import IPAddress

_LONGEST_MESSAGE = 600  # it ends up in an event


class ResultIP(NamedTuple):
    """One entry of a result's `ips`."""

    address: IPAddress
    prefix: int
    gateway: IPAddress | None


def allocated_ips(config: WhereaboutsConfig, addresses: Sequence[Allocation]) -> list[ResultIP]:
    """Return entries for allocations. Unlike in Whereabouts, a gateway keeps to its family."""
    gateways: dict[int, IPAddress] = (
        {config.gateway.version: config.gateway} if config.gateway else {}
    )
    return [
        ResultIP(address.ip, prefix, gateways.get(address.version)) for address, prefix in addresses
    ]


def static_ips(config: WhereaboutsConfig, arguments: Mapping[str, str]) -> list[ResultIP]:
    """Return entries for `addresses` and CNI_ARGS' IP. A GATEWAY goes to those in its subnet."""
    try:
        asked = [parse_cidr(each, "IP", sloppy=True) for each in _items(arguments, "IP")]
        gateways = [
            parse_address(each, "GATEWAY", sloppy=True) for each in _items(arguments, "GATEWAY")
        ]
    except ValueError as error:
        raise bad_environment(f"in CNI_ARGS, {error}") from None
    return [
        ResultIP(
            each.address,
            each.network.prefixlen,
            next((g for g in reversed(gateways) if g in each.network), each.gateway),
        )
        for each in (*config.addresses, *(StaticAddress(*pair) for pair in asked))
    ]


def success(version: str, config: WhereaboutsConfig, ips: Sequence[ResultIP]) -> bytes:
    """Encode the result of an ADD."""
    result: dict[str, object] = {"cniVersion": version, "ips": [_ip(ip, version) for ip in ips]}
    if config.routes:
        result["routes"] = [_route(route) for route in config.routes]
    if dns := msgspec.to_builtins(config.dns):
        result["dns"] = dns
    return msgspec.json.encode(result) + b"\n"


def failure(version: str, code: CniCode, message: str) -> bytes:
    """Encode an error, with the middle of a long message cut out."""
    if len(message) > _LONGEST_MESSAGE:  # the end often says what is wrong with a long value
        message = f"{message[: _LONGEST_MESSAGE // 2]}...{message[-_LONGEST_MESSAGE // 2 :]}"
    error = {
        "cniVersion": version if version in CNI_VERSIONS else CNI_VERSIONS[-1],
        "code": code,
        "msg": f"{PLUGIN}: {message}",
    }
    if code == CniCode.TRY_LATER:
        error["details"] = "try again later"
    return msgspec.json.encode(error) + b"\n"


def _items(arguments: Mapping[str, str], key: str) -> list[str]:
    return [each.strip() for each in arguments[key].split(",")] if arguments.get(key) else []


def _ip(ip: ResultIP, version: str) -> dict[str, str]:
    entry = {"version": str(ip.address.version)} if version.startswith("0.") else {}
    entry["address"] = f"{ip.address}/{ip.prefix}"
    if ip.gateway:
        entry["gateway"] = str(ip.gateway)
    return entry


def _route(route: Route) -> object:
    return msgspec.to_builtins(route, enc_hook=str)
