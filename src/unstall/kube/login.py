"""Logs a kubeconfig's user in, and renews the credentials that a plugin or an issuer gave."""

import base64
import threading
import time
from dataclasses import replace
from weakref import WeakValueDictionary

import msgspec

from unstall.kube.credentials import Credentials, read_data_or_file
from unstall.kube.kubeconfig import AuthInfo, Context
from unstall.model.errors import UnstallError

# For this many seconds a renewal's result stands, if it is a failure or has expired already.
# Otherwise every thread, or every request, would run the plugin again.
_RENEWAL_PAUSE = 3.0


class Login:
    """The credentials of one user on one cluster. Threads share each run of a plugin."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._issued: Credentials | None = None
        self._failure: tuple[UnstallError, float] | None = None

    def credentials(self, stale: Credentials | None = None) -> Credentials:
        """Read the files again, but reuse a plugin's answer until it expires or is `stale`."""
        user = self._context.user
        certificate = read_data_or_file(
            user.client_certificate, user.client_certificate_data, "certificate"
        )
        if certificate:
            certificate += b"\n" + read_data_or_file(user.client_key, user.client_key_data, "key")
        authorization = _static_authorization(user)
        if authorization or not (user.auth_provider or (user.exec and not certificate)):
            return Credentials(authorization, certificate)
        with self._lock:
            issued = self._issued
            if issued is None or issued.expired or (stale and stale.serial == issued.serial):
                issued = self._issued = self._renew()
        return replace(issued, certificate=certificate or issued.certificate)

    def _renew(self) -> Credentials:
        if self._failure and time.monotonic() < self._failure[1]:
            raise self._failure[0].with_traceback(None)
        try:
            issued = _issue(self._context)
        except UnstallError as error:
            if self._issued:
                self._failure = error, time.monotonic() + _RENEWAL_PAUSE
            raise
        return replace(
            issued,
            expiry=time.time() + _RENEWAL_PAUSE if issued.expired else issued.expiry,
            serial=self._issued.serial + 1 if self._issued else 1,
        )


_logins: WeakValueDictionary[str, Login] = WeakValueDictionary()


def login_for(context: Context) -> Login:
    """Return the login that all open clients of a context share, so a user is prompted once."""
    return _logins.setdefault(repr(msgspec.to_builtins(context)), Login(context))


def _static_authorization(user: AuthInfo) -> str:
    token = read_data_or_file(user.token_file, "", "token").decode(errors="replace") or user.token
    if token:
        return f"Bearer {token.strip()}"
    if user.username:
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    return ""


def _issue(context: Context) -> Credentials:
    if context.user.auth_provider:
        from unstall.kube import oidc

        return oidc.credentials(context)
    from unstall.kube import exec_plugin

    return exec_plugin.run(context)
