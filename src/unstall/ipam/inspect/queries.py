"""`status`, `who` and `audit`. They only read."""

import shlex
import time
from collections.abc import Callable

from unstall.ipam.inspect import answers, read
from unstall.ipam.inspect import audit as rules
from unstall.ipam.inspect.shares import shares_of
from unstall.ipam.results import Audit, Status, Who
from unstall.kube.typed_client import TypedClient
from unstall.systems.whereabouts.ranges import Address

_SCHEDULED = "spec.nodeName!="
_PAUSES = (1 / 9, 2 / 9, 6 / 9)  # of the time to settle. Most suspicions pass at once


def release_command(node: str, flags: str) -> str:
    return f"unstall ipam release --node {shlex.quote(node)} {flags}".rstrip()


def status(objects: TypedClient, *, kubectl_flags: str = "") -> Status:
    return answers.status(
        read.books(objects),
        controller=read.controller_leads(objects),
        releasing=lambda node: release_command(node, kubectl_flags),
    )


def who(objects: TypedClient, address: Address) -> Who:
    return answers.who(read.books(objects, pods=_SCHEDULED), address)


def audit(
    objects: TypedClient,
    *,
    settle: float,
    waiting: Callable[[int, float], None] = lambda suspicions, seconds: None,
    sleep: Callable[[float], None] = time.sleep,
) -> Audit:
    """A finding has been there in each of four looks over `settle` seconds."""
    books = read.books(objects, pods=_SCHEDULED)
    lasting = rules.suspicions(books)
    suspected, gaps = len(lasting), books.gaps
    for share in _PAUSES:
        if not lasting:
            break
        waiting(len(lasting), settle * share)
        sleep(settle * share)
        books = read.books(objects, pods=_SCHEDULED)
        present, gaps = rules.suspicions(books), (*gaps, *books.gaps)
        lasting = {key: fault for key, fault in present.items() if key in lasting}
    return Audit(
        unread=tuple(dict.fromkeys(gaps)),
        findings=tuple(lasting.values()),
        fix={fault.kind: rules.FIX[fault.kind] for fault in lasting.values() if fault.active},
        pods=len({each.pod.ref for each in books.sightings if rules.has_its_addresses(each.pod)}),
        grants=len(books.grants),
        stranded=sum(len(share.slots) for share in shares_of(books).values() if share.stranding),
        passing=0 if books.unread else suspected - len(lasting),
    )
