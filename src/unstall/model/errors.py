"""Failures that a user can act on. Each message is one line that names the cause."""

from unstall.model.masking import mask


class UnstallError(Exception):
    """The base of every expected failure. Its message is masked, since it may quote any text."""

    def __init__(self, message: str = "") -> None:
        super().__init__(mask(message))


class UsageError(UnstallError):
    """The request makes no sense, or names something that does not exist."""


class NotFoundError(UsageError):
    """The cluster has no such object, though it may have one later."""


class InputError(UnstallError):
    """A file cannot be used."""

    def __init__(self, source: str, why: str) -> None:
        super().__init__(f"{source}: {why}")
        self.source = source
        self.why = mask(why)


class ClusterError(UnstallError):
    """The cluster is unreachable, or refuses evidence that any verdict would need."""


def describe_error(error: Exception) -> str:
    """Return a masked, one-line message for any exception. An unexpected one is called internal."""
    return str(error) if isinstance(error, UnstallError) else mask(f"internal error ({error!r})")
