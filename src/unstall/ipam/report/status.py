"""Renders `unstall ipam status` on one screen, however many nodes there are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unstall.ipam.report import common
from unstall.ipam.results import (
    IF_OFF,
    RangeStatus,
    Shortage,
    StatusAnswer,
    Stranded,
    Stranding,
)
from unstall.model.finding import Step
from unstall.model.ipam import EPOCH_LABEL
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.report.layout import TerminalPage, aside, table

_HEIGHT = 18  # a screen's lines, less the table's frame and the prompt
_FEWEST_RANGES = 3
_ALWAYS = ("size", "attached", "idle", "free")
_COLUMNS = (*_ALWAYS[:3], "quarantined", "unreported", "stranded", "whereabouts", "free")


def render(status: StatusAnswer, page: TerminalPage) -> str:
    """Return the verdict, the fullest ranges, and any problems with their fixes."""
    verdict = common.title(page, *_verdict(status))
    problems = [*_problems(status, page), *page.steps(list(_steps(status)))]
    room = max(_HEIGHT - len(verdict) - len(problems), _FEWEST_RANGES)
    return common.render_page(page, status, verdict, _ranges(status, room, page), problems)


def _verdict(status: StatusAnswer) -> tuple[str, str]:
    problems = []
    if status.awaited:
        problems.append(
            f"grants were lost, and claims wait for {pluralize(len(status.awaited), 'node')}"
        )
    if status.contested:
        problems.append(f"{common.addresses(status.contested)} contested")
    if status.wants:
        problems.append(f"pods wait for addresses in {pluralize(len(status.wants), 'range')}")
    if status.stranded:
        count = sum(each.addresses for each in status.stranded)
        nodes = pluralize(len({each.node for each in status.stranded}), "node")
        problems.append(f"{common.addresses(count)} stranded on {nodes}")
    if problems:
        headline = "; ".join(problems)
        return "✗", headline[0].upper() + headline[1:]
    if status.inconclusive:
        return "?", "No verdict, since some evidence could not be read"
    spare = ((r, r.free + r.idle + r.unreported) for r in status.ranges if r.range)
    if full := [_name(each) for each, count in spare if not count]:
        return "●", f"Nothing is stranded, but no address is left in {join_names(full, 2)}"
    if not status.ranges:
        return "✓", "No network has a range of unstall-ipam, and no address is granted"
    return "✓", f"Nothing is stranded or short, with addresses on {pluralize(status.nodes, 'node')}"


def _ranges(status: StatusAnswer, room: int, page: TerminalPage) -> Iterator[str]:
    known = [each for each in status.ranges if each.range]
    outside = status.ranges[len(known) :][: max(room - len(known), 1)]
    shown = [*known[: room - len(outside)], *outside]
    columns = [c for c in _COLUMNS if c in _ALWAYS or any(getattr(each, c) for each in shown)]
    rows = [[_name(each), *(_figure(getattr(each, c)) for c in columns)] for each in shown]
    yield from table(page, ["Range", *(column.capitalize() for column in columns)], rows)
    if hidden := len(status.ranges) - len(shown):
        yield from page.paragraph(f"{hidden:,} more; -o json has them all.")
    if status.awaited:
        yield from aside(page, "Free counts the addresses that are yet to be written back.")
    elif status.nodes:
        lag = span_of(status.lag_seconds)
        yield from aside(page, f"Free is exact. What nodes say of their use lags by {lag}.")


def _name(each: RangeStatus) -> str:
    return common.in_space(each.range or "no known range", each.space)


def _figure(count: int) -> str:
    return f"{count:,}" if count < 10**8 else f"{count:.1e}"


def _problems(status: StatusAnswer, page: TerminalPage) -> Iterator[str]:
    groups: dict[Stranding, list[Stranded]] = defaultdict(list)
    for each in status.stranded:
        groups[each.why].append(each)
    stranded = (
        f"{sum(each.addresses for each in group):,} on {join_names((s.node for s in group), 2)}: "
        f"{common.STRANDINGS[why]}."
        for why, group in groups.items()
    )
    yield from page.section("Stranded", stranded, fg="red")
    yield from page.section("Releases", common.truncate(list(_releases(status)), 2))
    yield from page.section("Wants", _shortages(status.wants, "wanted by"), fg="red")
    yield from page.section("Recalls", _shortages(status.recalls, "asked back from"))
    if status.controller is False and status.ranges:
        idle = "No controller holds its Lease, so nothing is recalled or freed."
        yield from page.section("Careful", [idle], fg="red")


def _releases(status: StatusAnswer) -> Iterator[str]:
    groups = defaultdict(list)
    for each in status.releases:
        groups[each.release.reason, each.release.begun].append(each)
    for (reason, begun), group in groups.items():
        count, nodes = sum(each.addresses for each in group), join_names((r.node for r in group), 2)
        yield f"{count:,} on {nodes}: {reason}, {'begun' if begun else 'waiting'}."


def _shortages(shortages: Sequence[Shortage], verb: str) -> list[str]:
    lines = [
        f"{common.in_space(f'{each.extent.first}-{each.extent.last}', each.extent.space)}, "
        f"{verb} {pluralize(len(each.nodes), 'node')}."
        for each in shortages
    ]
    return common.truncate(lines, 2)


def _steps(status: StatusAnswer) -> Iterator[Step]:
    if status.awaited:
        yield Step("now", f"Start or upgrade `unstall agent` on {join_names(status.awaited, 2)}.")
        yield Step("now", IF_OFF)
        # It names no node: pasted for one whose pods have addresses, it would give them out again.
        text = "Only if no pod on a node has an address of unstall-ipam, stop waiting for it."
        yield Step("now", text, f"kubectl label node NODE {EPOCH_LABEL}-")
    if status.contested:
        yield Step("now", "`unstall ipam audit` names the pods with contested addresses.")
    stranded = [each for each in status.stranded if each.node not in status.awaited]
    if freeable := [each for each in stranded if each.command]:
        others = len({each.node for each in freeable}) - 1
        rest = f" -o json has the command for {pluralize(others, 'other node')}." * bool(others)
        text = f"Free them, once the machine that had them is off.{rest}"
        yield Step("now", text, freeable[0].command)
    releasing = {each.node for each in status.releases}
    if awaited := [s.node for s in stranded if not (s.command or s.node in releasing)]:
        yield Step("now", f"See that `unstall agent` runs on {join_names(awaited, 2)}.")
