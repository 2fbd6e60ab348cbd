"""Saves refreshed OIDC tokens in the kubeconfig that they came from, as kubectl does."""

import errno
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import yaml

from unstall.kube.kubeconfig import NamedEntry
from unstall.model.errors import UsageError

_LOCK_SECONDS = 2.0  # kubectl holds its lock only while it writes
_UNFOLDED = 2**30
_STRING = "tag:yaml.org,2002:str"


class TokenStore:
    """One user's OIDC tokens. While it is entered, no other Unstall process refreshes them."""

    def __init__(self, entry: NamedEntry) -> None:
        self._name = entry.name
        self._path = Path(entry.file).resolve()  # a link must stay a link
        self._lock = Path(f"{entry.file}.lock")
        self._held = ExitStack()

    def __enter__(self) -> Self:
        # Not kubectl's lock: held over a request, that would make kubectl fail to save a token
        # of its own. The folder is locked since the file is replaced.
        with suppress(ImportError, OSError):  # Windows and some network file systems have none
            import fcntl

            folder = os.open(self._path.parent, os.O_RDONLY)
            self._held.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def check_writable(self) -> None:
        """Raise UsageError if `save` would fail."""
        try:
            with self._kubectl_lock(), self._path.open("r+b"):
                content = self._edited({})
                with tempfile.TemporaryFile(dir=self._path.parent) as trial:
                    trial.write(content)
        except (OSError, LookupError, yaml.YAMLError) as error:
            raise UsageError(
                f"the OIDC token has expired, and a new one could not be saved: {self._why(error)}"
            ) from None

    def save(self, tokens: Mapping[str, str]) -> None:
        """Write tokens to the kubeconfig, or else to a private file that the error names."""
        try:
            with ExitStack() as lock:
                with suppress(OSError):  # to lose the tokens is worse than to write unlocked
                    lock.enter_context(self._kubectl_lock())
                self._replace(self._edited(tokens))
        except (OSError, LookupError, yaml.YAMLError) as error:
            advice = "log in again"
            with suppress(OSError), tempfile.NamedTemporaryFile("w", delete=False) as rescue:
                json.dump(tokens, rescue)
                rescue.flush()
                advice = f"copy them from {rescue.name}"
            why = self._why(error)
            raise UsageError(f"cannot save the new OIDC tokens ({why}): {advice}") from None

    def _why(self, error: Exception) -> str:
        if isinstance(error, FileExistsError):
            return f"{self._lock} exists; delete it if no kubectl is running"
        if isinstance(error, OSError):
            return f"{self._path}: {error.strerror}"
        return f"{self._path} does not spell out the auth provider of the user {self._name!r}"

    @contextmanager
    def _kubectl_lock(self) -> Iterator[None]:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._lock.touch(0o600, exist_ok=False)
                break
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        try:
            yield
        finally:
            self._lock.unlink(missing_ok=True)

    def _edited(self, tokens: Mapping[str, str]) -> bytes:
        """Return the file with new tokens. Quotes are kept: kubectl reads a bare `y` as true."""
        root = yaml.compose(self._path.read_bytes(), yaml.SafeLoader)
        if root is None:
            raise LookupError
        users = _fields(root)["users"].value
        first_last = map(_fields, reversed(users))
        user = {each["name"].value: each for each in first_last if "name" in each}[self._name]
        config = _fields(_fields(user["user"])["auth-provider"])["config"]
        style = '"' if config.flow_style else None  # so that JSON stays JSON
        config.value = [pair for pair in config.value if pair[0].value not in tokens] + [
            (yaml.ScalarNode(_STRING, key, style=style), yaml.ScalarNode(_STRING, token, style='"'))
            for key, token in tokens.items()
        ]
        return str(yaml.serialize(root, width=_UNFOLDED, allow_unicode=True)).encode()

    def _replace(self, content: bytes) -> None:
        """Replace the file atomically, unless it is a mount point."""
        descriptor, name = tempfile.mkstemp(dir=self._path.parent, prefix=f".{self._path.name}.")
        draft, before = Path(name), self._path.stat()
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            shutil.copymode(self._path, draft)
            if hasattr(os, "chown"):  # under sudo, the file must stay its owner's
                with suppress(PermissionError):
                    os.chown(draft, before.st_uid, before.st_gid)
            draft.replace(self._path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            self._path.write_bytes(content)  # it is mounted into a container on its own
        finally:
            draft.unlink(missing_ok=True)


def _fields(node: yaml.Node) -> dict[str, yaml.MappingNode]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {str(key.value): value for key, value in pairs}
