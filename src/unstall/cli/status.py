"""Exit statuses, which scripts rely on."""

from enum import IntEnum

from unstall.model.answer import Answer, Conclusion


class ExitStatus(IntEnum):
    """The process's exit status. The last two are the shell's for SIGINT and SIGTERM."""

    CLEAR = 0
    FINDING = 1
    BAD_INPUT = 2
    NO_VERDICT = 3
    INTERRUPTED = 130
    TERMINATED = 143

    @classmethod
    def of(cls, answer: Answer) -> "ExitStatus":
        """Return the status for an answer's conclusion."""
        return {
            Conclusion.CLEAR: cls.CLEAR,
            Conclusion.FAILING: cls.FINDING,
            Conclusion.NO_VERDICT: cls.NO_VERDICT,
        }[answer.conclusion]
