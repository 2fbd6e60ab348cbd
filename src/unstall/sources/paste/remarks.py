"""Reads what kubectl says in passing: that an object does not exist, or what is behind it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from unstall.model.meta import ObjectMeta, Origin, Ref, Resource
from unstall.model.services import SERVICE_NAME, Service
from unstall.sources.paste import names, values
from unstall.sources.paste.names import NAME
from unstall.sources.paste.paste import Paste

_NOT_FOUND = rf'(?P<type>[a-z][a-z\d.]*+) "(?P<name>{NAME})" not found'
_REFUSAL = rf"\s*+Error from server \(NotFound\): {_NOT_FOUND}"
_ROUTINE = r"\s*+Warning: \S++ \w++ is deprecated in v\d.{0,200}"
# The kinds whose absence a rule can use. Any other such line stays a note.
_KINDS = ("Service", "Endpoints", "IngressClass")


def opens(paste: Paste, index: int) -> bool:
    """Whether this line says that a Service or the like does not exist, or is deprecated."""
    if re.fullmatch(_ROUTINE, paste.line(index)):
        return True
    found = re.fullmatch(_REFUSAL, paste.line(index))
    return found is not None and names.kind_of(found["type"]) in _KINDS


def read(paste: Paste) -> None:
    """Consume that line."""
    if found := re.fullmatch(_REFUSAL, paste.take()):
        paste.absent.add(_missing(found, paste.subject.namespace))


def _missing(found: re.Match[str], namespace: str) -> Ref:
    return names.ref_of(names.kind_of(found["type"]), namespace, found["name"])


def note_backends(
    paste: Paste, namespace: str, backends: Iterable[tuple[str, int | str | None, str]]
) -> None:
    """Keep what an Ingress's description says of each Service, given with its port."""
    for name, port, remark in backends:
        if found := re.search(_NOT_FOUND, remark):
            paste.absent.add(_missing(found, namespace))
        elif not remark.startswith("<error"):
            ref = Ref("Service", namespace, name)
            paste.backends.setdefault(ref, {})[port] = values.hosts(remark)


def implied_services(paste: Paste, shown: Sequence[Resource]) -> Iterator[Service]:
    """Yield the Services that are known by their endpoints, or from an Ingress's description."""
    for each in shown:
        if each.kind == "Endpoints":
            yield _mentioned(each.ref)
        elif each.kind == "EndpointSlice":
            # A name that was too long is cut to make room for the suffix.
            stem = re.fullmatch(r"(.{1,57})-[^\Waeiouy]{5}", each.name)
            if name := each.metadata.labels.get(SERVICE_NAME) or (stem and stem[1]):
                yield _mentioned(Ref("Service", each.namespace, name))
    ports = {each.ref: each.spec.ports for each in shown if isinstance(each, Service)}
    for ref, by_port in paste.backends.items():
        ready = tuple(dict.fromkeys(host for hosts in by_port.values() for host in hosts))
        # A port that the Service lacks has no endpoints either.
        has = {
            key
            for each in ports.get(ref) or ports.get(Ref("Service", "", ref.name), ())
            for key in (each.port, each.name)
        }
        yield _mentioned(ref, ready if ready or not has or has & by_port.keys() else None)


def _mentioned(ref: Ref, endpoints: tuple[str, ...] | None = None) -> Service:
    meta = ObjectMeta(name=ref.name, namespace=ref.namespace)
    return Service(metadata=meta, origin=Origin.MENTION, described_endpoints=endpoints)
