"""A profile for a terminal: the verdict, where the time went, and what stands out."""

from collections.abc import Iterable, Iterator

from unstall.model.finding import Report
from unstall.model.phrasing import pluralize
from unstall.model.profile import PERCENTILES, SLI, TOTAL, PodStart, Profile, Result, Spread
from unstall.model.timeline import Stage
from unstall.profiles import percentiles, ranges
from unstall.report import words as finding_words
from unstall.report.layout import TerminalPage, aside, join_blocks, table
from unstall.report.profile import words

_MOST_ROWS = 10
_MOST_GROUPS = 20
_MOST_PODS = 5
_MOST_FINDINGS = 5
_COMPARED = ("p50", "p99")
_COLOURS = {Result.MET: "green", Result.MISSED: "red", Result.OPEN: "yellow"}


def render(profile: Profile, report: Report, page: TerminalPage) -> str:
    """Render a profile. `report` is what `why` says of the same pods."""
    blocks = [
        _verdict(profile, page),
        _rollout(profile, page),
        _stages(profile, page),
        *_comparison(profile, page),
        _causes(profile, page),
        _groups(profile, page),
        _slowest(profile, page),
        _outliers(profile, page),
        _stuck_now(profile, page),
        _footer(profile, report, page),
    ]
    return join_blocks(blocks)


def _verdict(profile: Profile, page: TerminalPage) -> Iterator[str]:
    for verdict in words.verdicts(profile):
        lines = page.paragraph(f"{verdict.mark} {verdict.text}", "")
        yield from (page.style(line, fg=_COLOURS[verdict.result], bold=True) for line in lines)
    yield from (page.style(line, bold=True) for line in page.paragraph(words.headline(profile), ""))


def _figures(spread: Spread, precision: float) -> list[str]:
    return [f"{spread.pods:,}", *(words.format_figure(each, precision) for each in spread.figures)]


def _stages(profile: Profile, page: TerminalPage) -> Iterator[str]:
    named = (*profile.stages.items(), (TOTAL, profile.total), (SLI, profile.sli))
    rows = [
        [name, *_figures(spread, profile.precision)]
        for name, spread in named
        if spread and name != Stage.ROLLOUT
    ]
    return table(page, ["Stage", "pods", *PERCENTILES], rows)


def _rollout(profile: Profile, page: TerminalPage) -> Iterator[str]:
    rows = [
        [name, *_figures(spread, profile.rollout_precision)]
        for name, spread in words.rollout_rows(profile)
    ]
    return table(page, ["Fleet", "deliveries", *PERCENTILES], rows)


def _causes(profile: Profile, page: TerminalPage) -> Iterator[str]:
    rows = [
        [loss.cause, f"{loss.pod_seconds:,.0f}", f"{loss.pods:,}", f"{loss.unfinished:,}"]
        for loss in profile.causes[:_MOST_ROWS]
    ]
    yield from table(page, ["Time lost to", "pod-seconds", "pods", "unfinished"], rows)
    yield from _more(len(profile.causes) - _MOST_ROWS, page)


def _groups(profile: Profile, page: TerminalPage) -> Iterator[str]:
    rows = [
        [group.name or "(none)", *_figures(group.total, profile.precision), group.longest or ""]
        for group in profile.groups[:_MOST_GROUPS]
    ]
    yield from table(page, [f"By {profile.by}", "pods", *PERCENTILES, "mostly"], rows, words=1)
    yield from _more(len(profile.groups) - _MOST_GROUPS, page)


def _slowest(profile: Profile, page: TerminalPage) -> Iterator[str]:
    rows = [_pod(start, profile.precision) for start in profile.slowest[:_MOST_PODS]]
    return table(page, ["Slowest pods", "total", "cause or longest stage"], rows, words=1)


def _pod(start: PodStart, precision: float) -> list[str]:
    timeline = start.timeline
    name = "/".join(filter(None, (timeline.pod.namespace, timeline.pod.name))) or "(unnamed)"
    stage = ranges.longest_stage([timeline]) or ""
    blamed = f"unknown, in {stage}" if stage and start.cause == "unknown" else start.cause
    took = words.format_figure(percentiles.figure_of(ranges.of_total(start)), precision)
    return [name, took, blamed or stage]


def _outliers(profile: Profile, page: TerminalPage) -> Iterator[str]:
    rows = [
        [
            outlier.node,
            f"{outlier.pods:,}",
            *(
                words.format_seconds(each, profile.precision)
                for each in (outlier.median, outlier.usual)
            ),
            outlier.longest or "",
        ]
        for outlier in profile.outliers[:_MOST_ROWS]
    ]
    yield from table(page, ["Outlier nodes", "pods", "median", "usual", "mostly"], rows, words=1)
    yield from _more(len(profile.outliers) - _MOST_ROWS, page)


def _comparison(profile: Profile, page: TerminalPage) -> Iterator[Iterable[str]]:
    if not (comparison := profile.comparison):
        return
    precision = words.display_precision(profile)
    yield page.paragraph(f"The baseline has {words.tally(comparison.pods)}.")
    times = []
    for shift in comparison.times:
        row = [shift.what]
        for name in _COMPARED:
            sides = (side and getattr(side, name) for side in (shift.before, shift.after))
            row += (words.format_figure(side, precision) if side else "-" for side in sides)
            row.append(words.format_change(shift.change.get(name), precision))
        times.append(row)
    columns = (title for name in _COMPARED for title in (f"{name} was", "now", "change"))
    yield table(page, ["Stage", *columns], times)
    causes = [
        [
            shift.cause,
            *(f"{side.pods:,}" for side in (shift.before, shift.after)),
            *(f"{side.pod_seconds:,.0f}" for side in (shift.before, shift.after)),
            f"{shift.change:+,.0f}",
        ]
        for shift in comparison.causes[:_MOST_ROWS]
    ]
    header = ["Cause", "pods were", "now", "lost was", "now", "change"]
    yield (*table(page, header, causes), *_more(len(comparison.causes) - _MOST_ROWS, page))


def _stuck_now(profile: Profile, page: TerminalPage) -> Iterator[str]:
    active = profile.findings
    lines = [f"{finding_words.headline(f)}: {f.cause}" for f in active[:_MOST_FINDINGS]]
    yield from page.section("Stuck now", lines, fg="red")
    if active:
        more = f"{pluralize(len(active), 'finding')} " if len(active) > _MOST_FINDINGS else ""
        yield from page.section("", [f"`unstall why` explains {more}in full."])


def _more(left_out: int, page: TerminalPage) -> list[str]:
    return page.paragraph(finding_words.and_more(left_out)) if left_out > 0 else []


def _footer(profile: Profile, report: Report, page: TerminalPage) -> Iterator[str]:
    unread = [f"{entry.what}: {entry.why}" for entry in profile.unread]
    if profile.comparison:
        unread += (f"in the baseline, {e.what}: {e.why}" for e in profile.comparison.unread)
    yield from page.section("Not read", unread, fg="yellow")
    for text in filter(None, (*words.notes(profile), finding_words.clock_caveat(report))):
        yield from aside(page, text)
