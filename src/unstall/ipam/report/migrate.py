"""Renders `unstall ipam migrate`."""

from collections.abc import Iterator
from functools import partial

from unstall.ipam.migration.outcome import Action, MigrationResult
from unstall.model.ipam import PLUGIN
from unstall.model.phrasing import join_names, pluralize
from unstall.report.text import inert, wrap

_MAX_OBSTACLES = 10
_VERDICTS = {
    Action.SWITCH: f"new pods get their addresses from {PLUGIN}",
    Action.FINISH: f"all addresses are with {PLUGIN}",
    Action.REVERSE: "new pods get their addresses from Whereabouts",
}


def render_lines(outcome: MigrationResult, finish_command: str, width: int) -> Iterator[str]:
    """Yield the verdict, a dry run's steps, any obstacles and warnings, and what to do next."""
    row = partial(_row, width)
    networks = join_names(outcome.networks, 5)
    if outcome.obstacles:
        yield f"✗ {networks}: {'stopped at a safe point' if outcome.steps else 'nothing changed'}"
    elif outcome.dry_run:
        yield f"✓ {networks}: {'these steps are due' if outcome.steps else 'nothing to do'}"
    else:
        yield f"✓ {networks}: {_VERDICTS[outcome.action]}"
    if outcome.dry_run and outcome.steps:
        yield ""
        yield from (line for step in outcome.steps for line in row(step.name, step.detail))
    for obstacle in outcome.obstacles[:_MAX_OBSTACLES]:
        yield from ("", *row("Cause", f"{obstacle.detail} ({obstacle.cause})"))
        yield from row("Fix", obstacle.fix)
    if more := outcome.obstacles[_MAX_OBSTACLES:]:
        yield from ("", f"  -o json shows {pluralize(len(more), 'more cause')}.")
    for warning in outcome.warnings:
        yield from ("", *row("Warning", warning))
    if outcome.obstacles or outcome.dry_run or outcome.action is Action.FINISH:
        return
    plugin = PLUGIN if outcome.action is Action.SWITCH else "whereabouts"
    edit = f'Set "type": "{plugin}" in the manifests too, or a GitOps tool will undo this.'
    yield from ("", *row("Next", edit))
    if outcome.action is Action.SWITCH and outcome.steps:
        yield f"  {'Then':<8} {inert(finish_command)}"
    elif outcome.action is Action.REVERSE:
        yield from row("Then", "Keep the agents until the pods that they served are gone.")


def _row(width: int, label: str, text: str) -> Iterator[str]:
    for index, line in enumerate(wrap(text, width - 11)):
        yield f"  {'' if index else label:<8} {line}"
