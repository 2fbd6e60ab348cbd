"""kubectl's connection flags: which cluster to talk to, and as whom."""

import shlex

from unstall.model.meta import Record


class Connection(Record, kw_only=True):
    """kubectl's connection flags. What is left out comes from the kubeconfig."""

    kubeconfig: str | None = None
    context: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    request_timeout: float | None = None  # seconds of silence; 0 waits for ever


def kubectl_flags(connection: Connection) -> str:
    """Return the flags with which a suggested command reaches this cluster as the same user."""
    flags = [
        ("--kubeconfig", connection.kubeconfig),
        ("--context", connection.context),
        ("--as", connection.as_user),
        *(("--as-group", group) for group in connection.as_groups),
    ]
    return " ".join(f"{flag}={shlex.quote(value)}" for flag, value in flags if value)
