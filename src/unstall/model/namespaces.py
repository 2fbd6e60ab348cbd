"""A namespace, with what its controller reports while it deletes the contents."""

from unstall.model.meta import Condition, Record, Resource


class NamespaceSpec(Record):
    finalizers: tuple[str, ...] = ()  # "kubernetes" stays until the namespace is empty


class NamespaceStatus(Record):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()


class Namespace(Resource):
    kind: str = "Namespace"
    spec: NamespaceSpec = NamespaceSpec()
    status: NamespaceStatus = NamespaceStatus()
