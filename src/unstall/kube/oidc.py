"""The `oidc` auth provider: an ID token from the kubeconfig, refreshed once it expires."""

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

import msgspec
import urllib3

from unstall.kube import proxy, tls
from unstall.kube.credentials import Credentials
from unstall.kube.errors import one_line
from unstall.kube.kubeconfig import AuthInfo, ClusterConfig, Context, NamedEntry, load_user
from unstall.kube.token_store import TokenStore
from unstall.model.errors import ClusterError, UsageError
from unstall.model.meta import Record

T = TypeVar("T")

_EARLY = 10.0  # seconds before its expiry at which a token is given up, since clocks differ
_TIMEOUT = urllib3.Timeout(connect=5, read=30)
_FOLLOW_REDIRECTS = urllib3.Retry(connect=False, read=False, other=0, redirect=5)
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


class _OidcConfig(Record, rename="kebab"):
    idp_issuer_url: str = ""
    client_id: str = ""
    client_secret: str = ""
    idp_certificate_authority: str = ""
    idp_certificate_authority_data: str = ""
    id_token: str = ""
    refresh_token: str = ""

    def __repr__(self) -> str:
        return type(self).__name__  # it holds secrets


class _JwtClaims(msgspec.Struct):
    exp: float = 0


class _Discovery(msgspec.Struct):
    token_endpoint: str = ""


class _TokenResponse(msgspec.Struct):
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None
    error_description: str | None = None


def credentials(context: Context) -> Credentials:
    """Return a valid ID token. The kubeconfig is reread, as kubectl may have refreshed it."""
    entry = context.user_entry
    assert entry  # only a kubeconfig can name an auth provider
    config = _config(load_user(entry))
    token = config.id_token
    if not _is_valid(token):
        endpoint = _token_endpoint(config)
        # Python waits for this thread before it exits, so that neither Ctrl-C nor a deadline
        # comes between spending a refresh token and saving its successor.
        with ThreadPoolExecutor(1) as worker:
            token = worker.submit(_refresh, entry, endpoint).result()
    return Credentials(f"Bearer {token}", expiry=_expiry(token))


def _config(user: AuthInfo) -> _OidcConfig:
    name = str(user.auth_provider.get("name"))
    if name != "oidc":
        plugin = f"the exec plugin {_SUCCESSORS[name]}" if name in _SUCCESSORS else "an exec plugin"
        raise UsageError(one_line(f"the auth provider {name} is not supported: use {plugin}"))
    try:
        block = msgspec.convert(user.auth_provider.get("config") or {}, dict[str, Any])
        return msgspec.convert({k: str(v) for k, v in block.items() if v is not None}, _OidcConfig)
    except msgspec.ValidationError as error:
        raise UsageError(f"the oidc auth provider's config is invalid: {error}") from None


def _expiry(token: str) -> float:
    """Return when to stop using a JWT, or 0 for another token. The signature is not checked."""
    try:
        _, claims, _ = token.split(".")
        decoded = base64.urlsafe_b64decode(claims + "==")
        return msgspec.json.decode(decoded, type=_JwtClaims, strict=False).exp - _EARLY
    except (ValueError, msgspec.DecodeError):
        return 0


def _is_valid(token: str) -> bool:
    return time.time() < _expiry(token)


def _token_endpoint(config: _OidcConfig) -> str:
    for field in ("refresh_token", "idp_issuer_url", "client_id"):
        if not getattr(config, field):
            lack = f"no valid id-token and no {field.replace('_', '-')}"
            raise UsageError(f"the oidc auth provider has {lack}: log in again")
    address = f"{config.idp_issuer_url.removesuffix('/')}/.well-known/openid-configuration"
    response = _request(config, "GET", address, retries=_FOLLOW_REDIRECTS)
    endpoint = _decode_or_empty(response, _Discovery).token_endpoint
    if response.status != 200 or not endpoint:
        raise ClusterError(one_line(f"{address} names no token_endpoint (HTTP {response.status})"))
    return endpoint


def _refresh(entry: NamedEntry, endpoint: str) -> str:
    """Get and save new tokens. A refresh token may be single-use, so first test the saving."""
    with TokenStore(entry) as store:
        config = _config(load_user(entry))
        if _is_valid(config.id_token):  # another process was first
            return config.id_token
        store.check_writable()
        status, grant = _exchange(config, endpoint)
        tokens = {"id-token": grant.id_token, "refresh-token": grant.refresh_token}
        if status == 200 and any(tokens.values()):
            store.save({key: token for key, token in tokens.items() if token})
    if status != 200 or grant.error:
        why = ": ".join(filter(None, [grant.error, grant.error_description])) or "no reason given"
        for secret in filter(None, [config.refresh_token, config.client_secret]):
            why = why.replace(secret, "…")  # some issuers quote what they refuse
        advice = ": log in again" if status in (400, 401) else ""
        raise ClusterError(
            f"the OIDC issuer did not refresh the token ({one_line(why)}, HTTP {status}){advice}"
        )
    if not grant.id_token:
        raise ClusterError("the OIDC issuer gave no id_token: log in again, with the scope openid")
    return grant.id_token


def _exchange(config: _OidcConfig, endpoint: str) -> tuple[int, _TokenResponse]:
    """Redeem the refresh token, naming the client in a header and, failing that, in the form."""
    form = {"grant_type": "refresh_token", "refresh_token": config.refresh_token}
    basic = f"{quote_plus(config.client_id)}:{quote_plus(config.client_secret)}"
    secret = {"client_secret": config.client_secret} if config.client_secret else {}
    for headers, fields in (
        (urllib3.make_headers(basic_auth=basic), form),
        ({}, form | {"client_id": config.client_id} | secret),
    ):
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        response = _request(
            config, "POST", endpoint, body=urlencode(fields), headers=headers, redirect=False
        )
        grant = _decode_or_empty(response, _TokenResponse)
        if response.status == 200 and not grant.error:
            break
    return response.status, grant


def _request(
    config: _OidcConfig, method: str, address: str, **details: Any
) -> urllib3.BaseHTTPResponse:
    url = proxy.parse(address, "OIDC issuer", default_scheme="https")
    if not proxy.is_secure(url):
        raise UsageError(f"the OIDC issuer {url.netloc} must be reached by https")
    trusted = ClusterConfig(
        address, config.idp_certificate_authority, config.idp_certificate_authority_data
    )
    options = {"retries": False, "timeout": _TIMEOUT, **tls.pool_options(trusted, b"")}
    try:
        with proxy.pool(proxy.environment_proxy(url), options) as pool:
            return pool.urlopen(method, url.url, **details)
    except urllib3.exceptions.HTTPError as error:
        why = proxy.innermost_cause(error)
        raise ClusterError(one_line(f"cannot reach the OIDC issuer {url.netloc}: {why}")) from None


def _decode_or_empty(response: urllib3.BaseHTTPResponse, type_: type[T]) -> T:
    """Decode an answer. Anything else, such as a proxy's error page, gives an empty record."""
    try:
        return msgspec.json.decode(response.data, type=type_)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return type_()
