"""Renders `unstall ipam release`."""

from collections.abc import Iterator

from unstall.ipam.report import common
from unstall.ipam.results import HolderRelease, NodeRelease, ReleaseOutcome
from unstall.model.finding import Step
from unstall.model.ipam import IMPORTED
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.report.layout import TerminalPage

_LABELS = {
    "written": "Release",
    "standing": "Standing",
    "begun": "Begun",
    "cancelled": "Cancel",
    "refused": "Kept",
}
_OFF = (
    "This is your word that the machine is off. If it runs pods and its agent cannot answer, "
    "their addresses go to other pods too."
)


def render(release: NodeRelease, page: TerminalPage) -> str:
    """Return the verdict, what happened to each holder, and how to take it back."""
    return common.render_page(
        page, release, common.title(page, *_verdict(release)), _details(release, page)
    )


def _verdict(release: NodeRelease) -> tuple[str, str]:
    node = release.node

    def count(*outcomes: ReleaseOutcome) -> str:
        own = [each for each in release.holders if each.outcome in outcomes]
        return common.addresses(sum(len(each.addresses) for each in own)) if own else ""

    if release.cancel:
        if late := count("begun"):
            return "✗", f"Too late: the controller is freeing {late} of {node}"
        if kept := count("cancelled"):
            return (
                "✓",
                f"Dry run: {node} would keep {kept}" if release.dry_run else f"{node} keeps {kept}",
            )
        return "✓", f"No operator's release stands on {node}"
    if freed := count("written", "standing"):
        wait = span_of(max(each.wait_seconds for each in release.holders))
        if release.dry_run:
            return "●", f"Dry run: {freed} of {node} would be freed after {wait}"
        return (
            "✓",
            f"{freed} of {node} will be freed {'after' if count('written') else 'within'} {wait}",
        )
    if freed := count("begun"):
        return "✓", f"The controller is freeing {freed} of {node}"
    if release.holders:
        return "✗", f"Nothing of {node} may be released"
    return "✓", f"{node} holds no address"


def _details(release: NodeRelease, page: TerminalPage) -> Iterator[str]:
    for outcome, label in _LABELS.items():
        lines = [_holder(each) for each in release.holders if each.outcome == outcome]
        yield from page.section(label, common.truncate(lines, 4))
    waits = any(each.wait_seconds for each in release.holders)
    yield from page.section("Careful", [*release.warnings, *[_OFF] * waits], fg="red")
    if release.undo:
        yield from page.steps([Step("now", "Until then, you can take it back.", release.undo)])


def _holder(each: HolderRelease) -> str:
    why = each.refusal or (common.STRANDINGS[each.why] if each.why else "the node is Ready")
    name = "imported grants" if each.holder == IMPORTED else each.holder
    text = f"{name}: {why}. Its share is {join_names(each.addresses) or 'no address'}."
    if each.pods:
        text += f" It last reported {pluralize(len(each.pods), 'pod')}: {join_names(each.pods, 2)}."
    return text
