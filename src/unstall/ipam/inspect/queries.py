"""`status`, `who` and `audit`. They only read."""

import shlex
import time
from collections.abc import Callable

from unstall.ipam.inspect import answers, read
from unstall.ipam.inspect import audit as rules
from unstall.ipam.inspect.shares import shares_of
from unstall.ipam.results import AuditAnswer, StatusAnswer, WhoAnswer
from unstall.kube.typed_client import TypedClient
from unstall.systems.whereabouts.ranges import IPAddress

_SCHEDULED = "spec.nodeName!="
_PAUSES = (1 / 9, 2 / 9, 6 / 9)  # of the time to settle. Most suspicions pass at once


def release_command(node: str, flags: str) -> str:
    return f"unstall ipam release --node {shlex.quote(node)} {flags}".rstrip()


def status(objects: TypedClient, *, kubectl_flags: str = "") -> StatusAnswer:
    return answers.status(
        read.read_state(objects),
        controller=read.has_leader(objects),
        releasing=lambda node: release_command(node, kubectl_flags),
    )


def who(objects: TypedClient, address: IPAddress) -> WhoAnswer:
    return answers.who(read.read_state(objects, pods=_SCHEDULED), address)


def audit(
    objects: TypedClient,
    *,
    settle: float,
    waiting: Callable[[int, float], None] = lambda suspicions, seconds: None,
    sleep: Callable[[float], None] = time.sleep,
) -> AuditAnswer:
    """A finding has been there in each of four looks over `settle` seconds."""
    state = read.read_state(objects, pods=_SCHEDULED)
    lasting = rules.find_suspicions(state)
    suspected, gaps = len(lasting), state.all_unread
    for share in _PAUSES:
        if not lasting:
            break
        waiting(len(lasting), settle * share)
        sleep(settle * share)
        state = read.read_state(objects, pods=_SCHEDULED)
        present, gaps = rules.find_suspicions(state), (*gaps, *state.all_unread)
        lasting = {key: fault for key, fault in present.items() if key in lasting}
    return AuditAnswer(
        unread=tuple(dict.fromkeys(gaps)),
        findings=tuple(lasting.values()),
        fix={fault.kind: rules.FIX[fault.kind] for fault in lasting.values() if fault.active},
        pods=len(
            {each.pod.ref for each in state.pod_addresses if rules.has_its_addresses(each.pod)}
        ),
        grants=len(state.grants),
        stranded=sum(
            len(share.addresses) for share in shares_of(state).values() if share.stranding
        ),
        passing=0 if state.unread else suspected - len(lasting),
    )
