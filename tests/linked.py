"""Builds findings that hold each other up, without the evidence that would give them."""

from tests.builders import NOW
from unstall.analysis import ranking
from unstall.model.finding import Confidence, Finding, Group, Report, Step
from unstall.model.meta import Ref
from unstall.model.snapshot import Clock
from unstall.model.timeline import Stage

LOOK = Step("now", "Its log should say what it waits for.", "kubectl -n shop logs web-1")


def held(name, *blockers, kind="Deployment", namespace="shop", pods=1, also=(), **fields):
    """A finding whose id is its owner's name. `also` names the owners of further groups."""
    fields = {
        "cause": "init/waiting" if blockers else "container/app-crash",
        "confidence": Confidence.LIKELY,
        "active": True,
        "summary": f"The init container wait waits for {blockers[0]}:80. Its log says: “Not yet”."
        if blockers
        else f"The container {name} fails.",
        "fix": (LOOK,) if blockers else (Step("now", f"Mend {name}."),),
        "duration": None,
        **fields,
    }
    counts = (0, pods) if kind == "Deployment" else (None, None)
    groups = tuple(
        Group(Ref(kind, namespace, each), pods, fields["confidence"], fields["summary"], *counts)
        for each in (name, *also)
    )
    stage = next((each for each in Stage if fields["cause"].startswith(f"{each}/")), None)
    objects = tuple(group.owner for group in groups)
    return Finding(id=name, blocked_by=blockers, groups=groups, objects=objects, stage=stage, **fields)  # fmt: skip


def chain(length, name="c"):
    return [held(f"{name}0"), *(held(f"{name}{n}", f"{name}{n - 1}") for n in range(1, length))]


def fan(width, name="f"):
    return [held(name), *(held(f"{name}-{n}", name) for n in range(width))]


def ring(length, name="r"):
    return [held(f"{name}{n}", f"{name}{(n + 1) % length}") for n in range(length)]


def ranked(*findings):
    """The report of these findings."""
    found = tuple(ranking.rank(findings))
    return Report(
        findings=found, unread=(), now=NOW, clock=Clock.GIVEN, pods={}, ignored={}, timelines=()
    )
