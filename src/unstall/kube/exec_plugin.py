"""Runs a kubeconfig's exec credential plugin, by the protocol that kubectl uses."""

import atexit
import math
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from unstall.kube.credentials import Credentials, read_data_or_file
from unstall.kube.errors import one_line
from unstall.kube.kubeconfig import ClusterConfig, Context
from unstall.model.errors import ClusterError, UsageError
from unstall.model.masking import mask
from unstall.model.meta import Record, Timestamp

_GROUP = "client.authentication.k8s.io"
_VERSIONS = (f"{_GROUP}/v1", f"{_GROUP}/v1beta1")
_STDIN, _STDERR = 0, 2
_STDERR_TIMEOUT = 1.0  # seconds to wait for the end of a plugin's standard error


class _ExecEnvVar(Record):
    name: str
    value: str | None = None


class _ExecConfig(Record):
    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[_ExecEnvVar, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"

    @property
    def label(self) -> str:
        return one_line(f"the credential plugin {self.command}")


class _ExecStatus(Record):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Timestamp | None = None


class _ExecCredential(Record):
    api_version: str
    status: _ExecStatus | None = None


def run(context: Context) -> Credentials:
    """Run the plugin for credentials. Its prompts and errors go to our standard error."""
    plugin = _parse_config(context.user.exec)
    interactive = plugin.interactive_mode != "Never" and os.isatty(_STDIN)
    if plugin.interactive_mode == "Always" and not interactive:
        raise UsageError(
            f"{plugin.label} has interactiveMode Always, and standard input is not a terminal"
        )
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    environment = {
        **os.environ,
        **{variable.name: variable.value or "" for variable in plugin.env},
        "KUBERNETES_EXEC_INFO": msgspec.json.encode(request).decode(),
    }
    # A prompt ends no line, so it cannot wait to be masked.
    with nullcontext(None) if interactive else _masked_stderr() as stderr:
        output = _run_command(plugin, environment, stderr, interactive=interactive)
    return _read_answer(plugin, output)


def _parse_config(block: dict[str, Any]) -> _ExecConfig:
    try:
        plugin = msgspec.convert(
            {k: v for k, v in block.items() if v not in (None, "")}, _ExecConfig
        )
    except msgspec.ValidationError as error:
        raise UsageError(f"the kubeconfig's exec block is invalid: {error}") from None
    if plugin.api_version not in _VERSIONS:
        raise UsageError(
            f"{plugin.label} has the apiVersion {plugin.api_version!r}: "
            f"the kubeconfig must say {' or '.join(_VERSIONS)}"
        )
    return plugin


def _cluster_info(cluster: ClusterConfig) -> dict[str, Any]:
    authority = read_data_or_file(
        cluster.certificate_authority, cluster.certificate_authority_data, "certificate authority"
    )
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority,  # JSON holds bytes as base64
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    named = (each for each in cluster.extensions if each.get("name") == f"{_GROUP}/exec")
    config = next((each.get("extension") for each in named), None)
    return {key: value for key, value in fields.items() if value} | {"config": config}


@contextmanager
def _masked_stderr() -> Iterator[int]:
    """Yield a pipe whose lines go to our standard error, masked, as they come."""
    source, sink = os.pipe()

    def relay() -> None:
        pending = bytearray()
        while True:
            chunk = os.read(source, 64 * 1024)
            pending += chunk
            if not chunk or b"\n" in chunk:
                end = pending.rfind(b"\n") + 1 if chunk else len(pending)
                with suppress(OSError):
                    os.write(_STDERR, mask(pending[:end].decode(errors="replace")).encode())
                del pending[:end]
            if not chunk:
                return os.close(source)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield sink
    finally:
        os.close(sink)
        thread.join(_STDERR_TIMEOUT)  # a browser that the plugin opened may keep the pipe open


def _run_command(
    plugin: _ExecConfig, environment: dict[str, str], stderr: int | None, *, interactive: bool
) -> bytes:
    try:
        process = subprocess.Popen(
            [plugin.command, *plugin.args],
            executable=shutil.which(plugin.command),  # by our PATH, even if `env` sets another
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
    except FileNotFoundError:
        hint = plugin.install_hint
        raise UsageError(one_line(f"{plugin.label} is not installed. {hint}")) from None
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise UsageError(f"{plugin.label} cannot be run: {why}") from None

    def end() -> None:
        if process.poll() is None:
            _terminate(process.pid)

    atexit.register(end)  # a deadline may end this program while another thread waits here
    try:
        output, _ = process.communicate()
    finally:
        end()
        atexit.unregister(end)
    if code := process.returncode:
        ending = f"returned {code}" if code > 0 else f"was ended by signal {-code}"
        raise ClusterError(f"{plugin.label} failed: it {ending}")
    return output


def _terminate(pid: int) -> None:
    """End a plugin, and its children if standard error is a pipe that they would hold open."""
    children = []
    if not os.isatty(_STDERR):  # on a terminal, one of them may be the user's browser
        with suppress(OSError):
            for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                children += listing.read_text().split()
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM)
    for child in children:
        _terminate(int(child))


def _read_answer(plugin: _ExecConfig, output: bytes) -> Credentials:
    try:
        is_json = output.lstrip().startswith(b"{")
        document = msgspec.json.decode(output) if is_json else yaml.safe_load(output)
        answer = msgspec.convert(document, _ExecCredential)
    except (msgspec.DecodeError, yaml.YAMLError, ValueError, RecursionError) as error:
        # A parser's own message may quote the token.
        detail = f": {error}" if isinstance(error, msgspec.ValidationError) else ""
        raise ClusterError(
            f"{plugin.label} failed: its output is not an ExecCredential{detail}"
        ) from None
    if answer.api_version != plugin.api_version:
        raise ClusterError(
            one_line(
                f"{plugin.label} answered in {answer.api_version}, "
                f"and the kubeconfig asks for {plugin.api_version}"
            )
        )
    status = answer.status or _ExecStatus()
    pems = [pem for pem in (status.client_certificate_data, status.client_key_data) if pem]
    if len(pems) == 1:
        raise ClusterError(f"{plugin.label} gave only one of a certificate and its key")
    if not (status.token or pems):
        raise ClusterError(f"{plugin.label} gave neither a token nor a certificate")
    expiry = status.expiration_timestamp
    return Credentials(
        authorization=f"Bearer {status.token}" if status.token else "",
        certificate="\n".join(pems).encode(),
        # Go writes the year 1 for a time that was never set.
        expiry=expiry.timestamp() if expiry and expiry.year > 1 else math.inf,
    )
