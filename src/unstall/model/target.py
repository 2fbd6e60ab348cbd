"""The target of a command: the object or the pods that the user asks about."""

from unstall.model.kinds import KINDS, TYPED, guessed_names
from unstall.model.meta import Record, Ref
from unstall.model.workload import WORKLOAD_KINDS


class Target(Record, kw_only=True):
    """One object, or all pods and workloads that the other fields let through.

    An empty namespace means the context's own on a cluster, and every namespace in files.
    """

    # A name in the registry, or empty for no single object. With a `group` it is any other kind,
    # in lower case as kubectl takes it, so that Volcano's "job" never passes for a "Job".
    kind: str = ""
    group: str = ""
    name: str = ""
    namespace: str = ""
    all_namespaces: bool = False
    selector: str = ""  # in kubectl's `-l` syntax
    cluster: str = ""  # narrows a GitRepo or a Bundle to one of Fleet's clusters

    @property
    def is_fleet(self) -> bool:
        """Whether it is a Fleet object. One is sought in every namespace, unless one is given."""
        return self.kind in ("GitRepo", "Bundle", "Cluster")

    @property
    def is_generic(self) -> bool:
        """Whether it is of a kind with no record of its own, such as an operator's."""
        return bool(self.group or (self.kind and self.kind not in TYPED))

    @property
    def has_no_pods(self) -> bool:
        """Whether it is a Service, a claim or the like, which has a record and owns no pod."""
        owners = ("Pod", "Node", *WORKLOAD_KINDS)
        return self.kind in TYPED and self.kind not in owners and not self.is_fleet

    @property
    def spans_namespaces(self) -> bool:
        """Whether it is not narrowed to one namespace."""
        return self.all_namespaces or not self.namespace

    @property
    def ref(self) -> Ref:
        """The reference to the object that it names."""
        return Ref(self.kind, self.namespace, self.name, self.group)

    def names(self, ref: Ref) -> bool:
        """Whether it names this object, in any namespace. A `ref` from pasted text has no group."""
        if not self.kind or ref.name != self.name:
            return False
        if not self.group:
            return ref.is_a(self.kind)
        in_group = ref.group == self.group or not (ref.group or ref.kind in KINDS)
        return in_group and self.kind in guessed_names(ref.kind)
