"""Whether text of no known layout or wording speaks of a failure.

It errs towards yes: a false alarm costs a verdict, and a miss would pass something broken.
"""

import re

# Not as part of a name, such as service/error-pages, nor of a table's <unknown>.
_WORDS = (
    r"(?<![\w<])(?<![a-z][-/.])(?:err(?:ors?|no|eur|ore?|o)?|fehler|fail(?:s|ed|ing|ures?)?|fatal"
    r"|panic(?:ked)?|exception|traceback|critical|crash\w*+|abort\w*+|killed|oom\w*+|evict\w*+"
    r"|segmentation|segfault|overflow\w*+|core dumped|denied|refus\w++|reject\w++|forbidden"
    r"|unauthori[sz]ed|invalid|illegal|corrupt\w*+|malformed|unexpected|unsupported|unknown"
    r"|expired|cancell?ed|unable|cannot|can.t|(?:could|did|does|is|wo)n.t|(?:did|does) not"
    r"|(?:could|will) not|not ?(?:found|ready|allowed|permitted|available|running|healthy|valid)"
    r"|no (?:such|space|route|endpoints?|healthy|matches|leader|available|module|pods)|missing"
    r"|insufficient|exceed\w++|exhaust\w++|out of|too (?:many|large|long)|timed[ -]out"
    r"|timeout(?![=:]\s?\d)|deadline|unreachable|unavailable|unhealthy|degraded|unschedulable"
    r"|back-?off|pending(?:-install|-upgrade|-rollback)?|terminating|stuck|hangs?|hanging|broken"
    r"|reset by peer|bad gateway"
    r"|already (?:in use|exists)|read-only file|exit(?:ed)? (?:with )?(?:code|status):? ?[1-9]\d*+"
    r")(?![-/.]?\w)|ошибк|错误|失败|エラー|失敗|오류"
)
_SHAPES = (
    # Reasons and exceptions in camel case, errno's names, and a count that falls short.
    r"[a-z](?:Error|Exception|Failed|Failure|BackOff|Timeout|Exceeded|Killed|Creating|Gated)\b"
    r"|\b(?:Err|Failed|Invalid|OutOf)[A-Z]|\b(?:PodInitializing|Init:\d|EOF|WARN(?:ING)?)\b"
    r"|\bE(?:CONN|HOST|NET|ADDR|NO|AI_|ACCES|PERM|PIPE|TIMED|MFILE|ROFS)[A-Z]*+\b|(?<!\S)0/[1-9]"
    # A program's complaint: who or what, a colon, and a clause in lower case.
    r"|^[a-z][\w.-]{0,40}+: (?:[a-z]++ [a-z]|\(\d)|: [a-z]{2}[^:\n]{0,200}+(?<![A-Z]): [a-z]{2}"
    # A wait that did not end, a listing that did not, and the kubelet's way to name a pod.
    r"|Waiting for (?:deployment|daemon set|statefulset|partitioned|rollout|\d++ pods)"
    r"|\b\d++ more (?:lines|rows|pods)|\w_[a-z0-9-]{1,63}+\([0-9a-f]{8}-"
)
_ALL_WELL = r"(?i)\b(?:0|no|without) (?:errors?|fail\w++|warnings?)\b|#failure=|(?<!\S)--[\w-]++"


def first_failure_line(text: str) -> str:
    """Return the first line of `text` that speaks of a failure, or ""."""
    found = re.search(f"(?i:{_WORDS})|{_SHAPES}", re.sub(_ALL_WELL, _blank, text))
    if found is None:
        return ""
    start = text.rfind("\n", 0, found.start()) + 1
    return text[max(start, found.start() - 100) : found.end() + 200].partition("\n")[0].strip()


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
