"""Renders `unstall ipam who`."""

from collections.abc import Iterator

from unstall.ipam.report import common
from unstall.ipam.results import WhoAnswer, Whose, Witness
from unstall.model.phrasing import join_names, span_of
from unstall.report.layout import TerminalPage, aside

_LABELS = {"pod": "Pod", "holder": "Agent", "whereabouts": "IPPool"}


def render(who: WhoAnswer, page: TerminalPage) -> str:
    """Return who has the address in each space, and which records say so."""
    # Spaces in which it is free matter only if it is free in all.
    shown = [each for each in who.spaces if each.state != "free"] or who.spaces
    blocks = [list(_whose(who, each, page)) for each in shown]
    if not blocks:
        headline = f"{who.address} is given out by no known range, and granted to no node"
        blocks.append(common.title(page, "?" if who.inconclusive else "●", headline))
    if any(each.holder for each in shown):
        lag = f"What an agent says lags by {span_of(who.lag_seconds)}."
        blocks.append(list(aside(page, lag)))
    return common.render_page(page, who, *blocks)


def _whose(who: WhoAnswer, whose: Whose, page: TerminalPage) -> Iterator[str]:
    mark, predicate = _verdict(whose)
    mark = "?" if who.inconclusive and whose.state == "free" else mark
    yield from common.title(page, mark, f"{common.in_space(who.address, whose.space)} {predicate}")
    yield ""
    yield from page.section("Space", [whose.space or "the default, with no network_name"])
    yield from page.section("Range", [join_names(whose.ranges) or "none that is known"])
    if whose.holder:
        yield from page.section("Granted", [f"to {whose.node}, holder {whose.holder}"])
    if whose.stranded:
        yield from page.section("Stranded", [common.STRANDINGS[whose.stranded]], fg="red")
    for source, label in _LABELS.items():
        said = [_statement(each) for each in whose.witnesses if each.source == source]
        yield from page.section(label, common.truncate(said, 4))


def _verdict(whose: Whose) -> tuple[str, str]:
    live = [each for each in whose.witnesses if each.state == "live"]
    if len(pods := {each.pod for each in live}) > 1:
        return "✗", f"is shown by {len(pods)} pods; `unstall ipam audit` can confirm that"
    if live:
        has = f"belongs to {live[0].pod} on {live[0].node}"
        if whose.state == "whereabouts" or whose.node == live[0].node:
            return "✓", has
        return "✗", f"{has}, and is not granted to that node"
    if whose.state == "granted":
        own = (w for w in whose.witnesses if w.source == "holder" and w.node == whose.node)
        if use := next(own, None):
            to = f" to {use.pod}" * bool(use.pod)
            return "✓", f"was {use.state}{to} on {whose.node}, when its agent last reported"
        return "✓", f"is granted to {whose.node}, which has reported no use of it"
    if whose.state == "whereabouts":
        return "✓", "is reserved by Whereabouts"
    return (
        "●",
        "is free" if whose.state == "free" else "is free, though a pod that is ending has it",
    )


def _statement(witness: Witness) -> str:
    parts = (
        witness.pod,
        witness.node and f"on {witness.node}",
        witness.interface and f"as {witness.interface}",
        witness.network and f"of {witness.network}",
    )
    return f"{witness.state}: {' '.join(filter(None, parts))}"
