"""Events or a description that name no pod, pasted beside several pods that they could be about."""

from dataclasses import replace

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Stall
from unstall.model.timeline import Stage
from unstall.timeline.current_stage import SETUP_STAGES


def assign_nameless(stalls: list[Stall]) -> list[Stall]:
    """Give a nameless pod's diagnosis to the named pods that are stuck unexplained at its stage.

    Pasted events may name no pod. They are about one of the others, so their own stall is dropped.
    """
    nameless = [stall for stall in stalls if not stall.subject.name and _active_stage(stall)]
    if len(nameless) != 1:
        return stalls
    (source,) = nameless
    heirs = {
        stall.subject
        for stall in stalls
        if stall.subject.name
        and _active_stage(stall) is _active_stage(source)
        and not (stall.diagnosis.known or stall.diagnosis.message)
        and source.subject.namespace in ("", stall.subject.namespace)
    }
    if not heirs:
        return stalls
    # A controller gives its pods one name and a suffix each.
    siblings = len({(ref.namespace, ref.name.rpartition("-")[0] or ref.name) for ref in heirs}) == 1
    diagnosis = source.diagnosis.at_most(LIKELY if siblings else POSSIBLE).with_evidence(
        "That evidence names no pod. It is taken to be about those that are stuck at its stage."
    )
    return [
        replace(stall, diagnosis=diagnosis) if stall.subject in heirs else stall
        for stall in stalls
        if stall is not source
    ]


def _active_stage(stall: Stall) -> Stage | None:
    stage = stall.timeline.stage if stall.timeline and stall.diagnosis.active else None
    return Stage.SANDBOX if stage in SETUP_STAGES else stage
