"""Recognises the kinds and objects that text names."""

import re
from functools import lru_cache

from unstall.model import kinds
from unstall.model.meta import Ref
from unstall.sources import identity

NAME = r"[a-z0-9][a-z0-9.-]{0,252}+"
NAMESPACE = r"[a-z0-9][a-z0-9-]{0,62}+"

# Text rarely gives a group, so a custom kind's name could be anyone's.
KIND = "(?:" + "|".join(name for name, kind in kinds.KINDS.items() if not kind.custom) + ")"

# A name that was wrapped has a space in it, so only what stands before it shows where it starts.
_WRAPPED = r"[a-z0-9.-]{1,253}+(?: [a-z0-9.-]{1,253}+)?"
_QUALIFIED = rf" ?(?P<name>{_WRAPPED}) ?_ ?(?P<namespace>{_WRAPPED}) ?"
_POD_FORMS = (
    # The kubelet's name_namespace(uid), and the runtimes' name_namespace_uid_attempt.
    rf"""(?:["'=]|k8s_|POD_|\b[Pp]od:? |^){_QUALIFIED}[(_][0-9a-f -]{{32}}""",
    rf'[Pp]od "{_QUALIFIED}"',
    rf'\b[Pp]od[= ]"?(?P<namespace>{NAMESPACE})/(?P<name>{NAME})',
    rf"Multus: \[(?P<namespace>{NAMESPACE})/(?P<name>{NAME})",
    rf"Metadata\{{Name:(?P<name>{NAME}),Uid:[\w-]{{1,36}},Namespace:(?P<namespace>{NAMESPACE})",
)


def words(text: str) -> frozenset[str]:
    """Return the words of a text as a set."""
    return frozenset(text.split())


@lru_cache(maxsize=256)
def kind_of(word: str) -> str:
    """Return the kind for "po", "pods" or "deployment.apps", or "" for one we do not know."""
    found = kinds.find(word)
    return found.name if found and not found.custom else ""


def ref_of(kind: str, namespace: str, name: str) -> Ref:
    """Return a reference, without the namespace if the kind has none."""
    return Ref(kind, namespace if kinds.is_namespaced(kind) else "", name)


def pod_named_in(message: str) -> Ref | None:
    """Return the pod that a message is about, if it says."""
    if assigned := identity.parse_assignment(message):
        return assigned[0]
    for form in _POD_FORMS:
        if found := re.search(form, message):
            namespace, name = (found[part].replace(" ", "") for part in ("namespace", "name"))
            return Ref("Pod", namespace, name.rstrip("."))
    return None
