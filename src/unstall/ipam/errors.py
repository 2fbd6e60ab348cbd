"""Why an address cannot be given."""

from unstall.model.errors import UnstallError


class UnavailableError(UnstallError):
    """Trying again later may work."""


class ExhaustedError(UnstallError):
    """Every address of a range is taken."""


class JournalError(UnstallError):
    """The journal cannot be used. Nothing was changed."""
