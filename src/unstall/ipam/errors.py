"""IPAM's errors, and the code that each has in the CNI specification."""

from enum import IntEnum

from unstall.model.errors import UnstallError


class UnavailableError(UnstallError):
    """No address can be given now, but trying again later may work."""


class ExhaustedError(UnstallError):
    """Every address of a range is taken."""


class JournalError(UnstallError):
    """The journal cannot be used. Nothing was changed."""


class CniCode(IntEnum):
    """The error codes of the CNI specification, and this plugin's own."""

    INCOMPATIBLE_VERSION = 1
    UNKNOWN_CONTAINER = 3
    BAD_ENVIRONMENT = 4
    IO_FAILURE = 5
    UNDECODABLE = 6
    BAD_CONFIG = 7
    TRY_LATER = 11
    NOT_AVAILABLE = 50
    # From 100 on, each plugin has its own.
    EXHAUSTED = 100
    MISMATCH = 101
    FORBIDDEN = 102
    INTERNAL = 999


class CniError(UnstallError):
    """A refusal of a CNI call that names its own code."""

    def __init__(self, code: CniCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def code_of(error: Exception) -> CniCode:
    """Return the CNI error code under which an exception is reported."""
    if not isinstance(error, UnstallError):
        return CniCode.INTERNAL
    if isinstance(error, CniError):
        return error.code
    if isinstance(error, ExhaustedError):
        return CniCode.EXHAUSTED
    return CniCode.IO_FAILURE if isinstance(error, JournalError) else CniCode.TRY_LATER
