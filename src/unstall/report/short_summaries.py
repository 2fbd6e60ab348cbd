"""Short forms of a finding's summary, for a list that has little room."""

import re

from unstall.model.finding import Finding

# A quotation is whole, and may hold full stops.
_SENTENCE = re.compile(r"(?:“[^”]{0,999}”|[^.]|\.(?! ))+\.?")
_CLAUSE_END = re.compile(r"[,;:] (?![^“]{0,999}”)")
# After a workload's name, these say nothing more.
_CONTRACTIONS = (
    (r"^The (?:init )?container (?!runtime )\S+ (?=[a-z]+s\b|cannot|may\b)", ""),
    (r"^is not ready, and (?=cannot|gets|waits)", ""),
    (r"^The (\w+ probe) of the container \S+", r"its \1"),
    (r"^its \w+ probe fails\. It says: ", "its probe says "),
    (r"\. It says: ", ": "),
    (r"^The admission webhook \S+ (gives no answer)\b.*", r"a webhook \1"),
    (r"\.svc\.cluster\.local\b", ""),
    (r"^(?:The|Its|It|A|An|No) ", lambda found: found[0].lower()),
)
# The kinds of error whose quotation adds nothing to a summary that has this fact from it.
_SAID_BY = {
    "bad-flag": "flag",
    "config": "key",
    "dns": "host",
    "missing-command": "command",
    "missing-file": "path",
    "missing-module": "module",
    "missing-variable": "key",
    "permission": "path",
    "read-only": "path",
    "refused": "host",
    "waiting": "host",
}
_STILL_SERVES = r" Revision \d+ still serves, with {ready:,} of {wanted:,} ready\."
_SHORTEST_CLAUSE = 16


def first_sentence(finding: Finding, room: int, most: int) -> str:
    """Return the summary's first sentence, to follow its owner's name.

    It loses its last clauses if it then fits `room`, or else `most`, to which it is cut in the end.
    """
    text = finding.summary.removeprefix(f"{finding.groups[0].owner.type_and_name} ")
    name = re.escape(finding.groups[0].owner.name)
    text = re.sub(rf"^The (?!container)\w+ (?:\S+/)?{name} (?=is |cannot |[a-z]+s )", "", text)
    for pattern, replacement in _CONTRACTIONS:
        text = re.sub(pattern, replacement, text)
    sentence = found[0].removesuffix(".") if (found := _SENTENCE.match(text)) else text
    ends = [found.start() for found in _CLAUSE_END.finditer(sentence)]
    # An error after a colon is kept or dropped whole, and a quotation is kept.
    ends = [end for end in ends if ": " not in sentence[:end] and "“" not in sentence[end:]]
    limits = ((end, limit) for limit in (room, most) for end in (len(sentence), *ends[::-1]))
    fitting = (end for end, limit in limits if _SHORTEST_CLAUSE <= end <= limit)
    end = next(fitting, len(sentence) if len(sentence) <= most else None)
    return sentence[:end] if end is not None else f"{sentence[:most].rsplit(' ', 1)[0]} …"


def without_repeats(finding: Finding) -> str:
    """Return the summary without what it, or the count of ready pods beside it, says already."""
    summary, error = finding.summary, finding.log_error
    told = summary.partition(" Its log says: ")[0]
    fact = error and error.facts.get(_SAID_BY.get(error.kind, ""))
    if fact and fact in told and summary.endswith("”."):
        summary = told
    lead, *others = finding.groups
    if others or lead.ready is None or lead.wanted is None:
        return summary
    return re.sub(_STILL_SERVES.format(ready=lead.ready, wanted=lead.wanted), "", summary)
