"""Fills the catalogue's summaries and fix steps with the facts of one finding."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

from unstall.analysis.catalog.distributions import adapt
from unstall.analysis.catalog.entries import Advice, alternatives, causes
from unstall.model.finding import Step

PLACEHOLDER = r"<([a-z_]+)>"
# All take the same connection flags, and without them would ask another cluster.
_CLIENTS = r"(?<!\S)(?:kubectl|unstall why|unstall ipam \w+)(?= |$)"


def fill(templates: Sequence[str], facts: Mapping[str, str]) -> str:
    """Fill in the first template whose `<facts>` are all known, or else the last."""
    template = _choose(templates, facts)
    return re.sub(PLACEHOLDER, lambda m: _usable(m[1], facts) or m[1].upper(), template)


def advise(cause_id: str, facts: Mapping[str, str], tags: Collection[str] = ()) -> tuple[Step, ...]:
    """Return the steps that fix a cause, filled in with these facts."""
    return steps(causes()[cause_id].fix, facts, tags)


def steps(
    advice: Sequence[Advice], facts: Mapping[str, str], tags: Collection[str] = ()
) -> tuple[Step, ...]:
    """Return the advice that these tags select, filled in.

    Every value in a command is quoted for a POSIX shell.
    """
    return tuple(
        Step(
            when=step.when,
            text=fill(alternatives(step.text), facts),
            command=_command(alternatives(step.command), facts),
        )
        for step in advice
        if _applies(step, set(tags))
    )


def remedy_in(advice: Sequence[Advice], tags: Collection[str] = ()) -> str | None:
    """Return the remedy that the advice names, given these tags."""
    return next((step.remedy for step in advice if step.remedy and _applies(step, set(tags))), None)


def _applies(step: Advice, tags: set[str]) -> bool:
    wanted = not step.tag or not tags.isdisjoint(alternatives(step.tag))
    return wanted and tags.isdisjoint(alternatives(step.unless))


def _command(templates: Sequence[str], facts: Mapping[str, str]) -> str:
    template = _choose(templates, facts, optional=("namespace",))
    template = adapt(template, facts.get("distribution", ""))
    if not _usable("namespace", facts):
        template = template.replace(" -n <namespace>", "")
    flags = facts.get("kubectl_flags")

    def replace(found: re.Match[str]) -> str:
        if key := found[1]:
            return shlex.quote(_usable(key, facts) or key.upper())
        return f"{found[0]} {flags}" if flags else found[0]

    # One pass, so that no value is itself taken for a template.
    return re.sub(f"{PLACEHOLDER}|{_CLIENTS}", replace, template)


def _choose(
    templates: Sequence[str], facts: Mapping[str, str], optional: Collection[str] = ()
) -> str:
    for template in templates[:-1]:
        if all(key in optional or _usable(key, facts) for key in re.findall(PLACEHOLDER, template)):
            return template
    return templates[-1]


def _usable(key: str, facts: Mapping[str, str]) -> str:
    """Return a fact's value, or "" if it could pass for an option or act on a terminal."""
    value = facts.get(key) or ""
    return value if value.isprintable() and not value.startswith("-") else ""
