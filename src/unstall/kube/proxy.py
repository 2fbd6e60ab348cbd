"""Parses a server's address, finds its proxy, and says why a connection failed."""

import ipaddress
import os
import ssl
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3 import exceptions

from unstall.model.errors import UsageError

NO_ANSWER = "no answer in time"


def parse(address: str, what: str, *, default_scheme: str) -> urllib3.util.Url:
    """Parse an http or https address. `what` names it in the UsageError."""
    try:
        url = urllib3.util.parse_url(
            address if "://" in address else f"{default_scheme}://{address}"
        )
    except exceptions.LocationParseError:
        url = urllib3.util.Url()
    if not url.host or url.scheme not in ("http", "https"):
        shown = address.rpartition("@")[2]  # without any password
        raise UsageError(f"the {what} {shown!r} is not an http or https address")
    return url


def pool(address: str, options: dict[str, Any]) -> urllib3.PoolManager:
    """Return a connection pool, through the proxy at `address` if there is one."""
    if not address:
        return urllib3.PoolManager(**options)
    proxy = parse(address, "proxy", default_scheme="http")
    login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
    return urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=login, **options)


def environment_proxy(url: urllib3.util.Url) -> str:
    """Return the proxy for a URL. As in kubectl, loopback has none, and NO_PROXY takes CIDRs."""
    proxy, exempt = (_variable(f"{prefix}_proxy") for prefix in (url.scheme, "no"))
    if not proxy or is_loopback(url):
        return ""
    entries = [entry.strip().lower() for entry in exempt.split(",")]
    return "" if any(_exempts(entry, url) for entry in entries if entry) else proxy


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def is_secure(url: urllib3.util.Url) -> bool:
    """Whether credentials may be sent there: by https, or to this machine."""
    return url.scheme == "https" or is_loopback(url)


def is_loopback(url: urllib3.util.Url) -> bool:
    """Whether the host is this machine."""
    return url.host == "localhost" or _exempts("127.0.0.0/8", url) or _exempts("::1", url)


def _exempts(entry: str, url: urllib3.util.Url) -> bool:
    host = str(url.host).strip("[]")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        suffix = "." + entry.lstrip("*.")
        return entry == "*" or any(f".{name}".endswith(suffix) for name in (host, url.netloc))


def innermost_cause(error: BaseException) -> str:
    """Return the reason for a failure, without the wrappers that urllib3 puts around it."""
    match error:
        case exceptions.ProxyError():
            return f"its proxy failed: {innermost_cause(error.original_error)}"
        case exceptions.MaxRetryError(reason=Exception() as reason):
            return innermost_cause(reason)
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {str(error.reason or error).lower().replace('_', ' ')}"
        case TimeoutError():
            return NO_ANSWER
        case OSError():
            return str(error.strerror or error)
    wrapped = (error.__cause__, *error.args)
    inner = next((each for each in wrapped if isinstance(each, Exception)), None)
    return innermost_cause(inner) if inner else str(error)
