"""A forecast for a pull request."""

from collections.abc import Iterator

from unstall.model.finding import Finding
from unstall.model.forecast import Forecast
from unstall.report.forecast import capacity, words
from unstall.report.markdown import bullets, steps, text

_MOST_GROUPS = 20


def render(forecast: Forecast, *, sized: bool = False) -> str:
    """Render a forecast. `sized` says that the user asked about an instance type."""
    lead, passed = words.lead_line(forecast, sized=sized)
    blocking = _section("Blocking", words.blocking_gaps(forecast))
    blocks = [f"**{text(lead)}**", *blocking] if lead else []
    for finding in forecast.findings:
        blocks += [f"## {'✗' if finding.active else '●'} {text(words.headline(finding))}"]
        blocks += body(finding)
    blocks += () if lead else blocking
    blocks += capacity.for_markdown(forecast.node_groups)
    blocks += _section("Unjudged", words.harmless_gaps(forecast))
    blocks += _section("Passed", [entry.summary for entry in passed])
    return "\n\n".join(filter(None, (*blocks, text(words.ignored_line(forecast))))) + "\n"


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"## {title}", bullets(lines)] if lines else []


def body(finding: Finding) -> Iterator[str]:
    """Yield the Markdown blocks of a finding, without its heading."""
    rest = words.label(finding).removeprefix(finding.cause)
    yield f"`{finding.cause}` {text(rest)}: {text(finding.summary)}"
    if finding.evidence:
        yield from ("**Evidence**", bullets(finding.evidence))
    if others := words.other_groups(finding, _MOST_GROUPS):
        yield from ("**Also**", bullets(others))
    yield from ("**Fix**", steps(finding.fix))
