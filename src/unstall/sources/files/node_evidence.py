"""Recognises what a kubelet's endpoints and state files give, once saved to a file."""

import json
from contextlib import suppress
from typing import Any

from unstall.model.node import KubeletEvidence
from unstall.sources.parse.cursor import Cursor, TextBuffer
from unstall.systems import kubelet

_STACKS = r"goroutine (?:\d{1,20} [^\n\[]{0,80}\[|profile:)"
_METRICS = r"(?:# HELP |# TYPE )?(?:cadvisor_version_info|container_[a-z_]{1,80})[{ ]"
START = rf"(?:{_STACKS}|{_METRICS})"

# Each ends at the first line that it could not have written, since people join files.
_STACKS_END = r"\n(?![\s#]|goroutine |created by |\.\.\.|\d{1,9} @|[\w/%-]{1,300}[.(]\S)"
_METRICS_END = r"\n(?![#\n]|[a-z]{1,40}_\w{1,200}(?:\{| [-+\dN]))"


def from_object(obj: dict[Any, Any]) -> KubeletEvidence | None:
    with suppress(ValueError, TypeError):
        if "kubeletconfig" in obj:
            return KubeletEvidence(config=kubelet.parse_configz(json.dumps(obj)))
        if "defaultCpuSet" in obj:
            return KubeletEvidence(exclusive_cpus=kubelet.parse_cpu_manager_state(json.dumps(obj)))
    return None


def read_dump(cursor: Cursor, prose: TextBuffer) -> KubeletEvidence | None:
    """Consumes the goroutines or metrics at the cursor. If they tell nothing, they are prose."""
    is_stacks = cursor.match(_STACKS) is not None
    text = str(TextBuffer(cursor.name, cursor.through(_STACKS_END if is_stacks else _METRICS_END)))
    with suppress(ValueError):
        if not is_stacks:
            return KubeletEvidence(throttling=kubelet.parse_cadvisor(text))
        if evidence := _from_stacks(text):
            return evidence
    prose.extend([text])
    return None


def _from_stacks(text: str) -> KubeletEvidence | None:
    stacks = kubelet.parse_goroutines(text)
    # An excerpt can show the deadlock. Only the kubelet's whole profile can rule it out.
    is_profile = "pprof.writeGoroutine" in text and "/pkg/kubelet" in text
    shows_deadlock = stacks.deadlocked_connections or stacks.blocked_calls
    return KubeletEvidence(dra_stacks=stacks) if is_profile or shows_deadlock else None
