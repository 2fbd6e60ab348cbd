"""Finds the ConfigMaps that a failing container reads, and among them one that has just changed.

Also finds those that an earlier revision reads, and that may be gone.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.analysis.owners import top_owner
from unstall.causes.changes import blame, revisions, suspects
from unstall.causes.changes.revisions import Revision
from unstall.model.container import Container
from unstall.model.history import ConfigMap
from unstall.model.meta import Ref
from unstall.model.pod import Pod, PodSpec
from unstall.model.snapshot import Need
from unstall.model.template import decode_template

_JUST_BEFORE = timedelta(hours=1)
# Times are cut to whole seconds, and one `kubectl apply` writes its objects one after another.
_SLACK = timedelta(seconds=2)
_MOST_READ = 8  # more would be listed, with every other ConfigMap of their namespaces
_MOST_REVISIONS = 3


def ask_for(view: ClusterView, pod: Pod, diagnosis: Diagnosis) -> None:
    """Ask for the ConfigMaps that a container may have failed on, and that a rollback needs."""
    asked: set[Ref] = view.memoize("config maps asked for", set)
    if len(asked) >= _MOST_READ:
        return
    refs = read_by(pod, diagnosis) if pod.spec.node_name else []
    history = diagnosis.active and revisions.history_of(view, pod.ref, top_owner(view, pod))
    if history and (own := history.of([pod.ref])):
        earlier = history.before(own[0])[:_MOST_REVISIONS]
        refs += (ref for each in earlier for ref in only_of(view, each, pod))
    for ref in refs:
        if ref.kind == "ConfigMap" and len(asked) < _MOST_READ:
            asked.add(ref)
            view.ask(Need("configmaps", ref, prove_absence=False))


def read_by(pod: Pod, diagnosis: Diagnosis) -> list[Ref]:
    """Return the ConfigMaps and Secrets of the failing container, if they can be the cause."""
    row = suspects.row_for(diagnosis.cause)
    if not (row and row.open and diagnosis.active and diagnosis.known):
        return []
    own = pod.container(diagnosis.facts.get("container", ""))
    named = _sources(pod.spec, [own] if own else pod.spec.containers)
    return list(dict.fromkeys(Ref(kind, pod.namespace, name) for kind, name, _ in named))


def only_of(view: ClusterView, revision: Revision, pod: Pod) -> list[Ref]:
    """Return the ConfigMaps and Secrets that a revision cannot start without, and a pod lacks."""

    def of(spec: PodSpec) -> list[Ref]:
        named = _sources(spec, (*spec.init_containers, *spec.containers))
        return [Ref(kind, pod.namespace, name) for kind, name, optional in named if not optional]

    def needed() -> list[Ref]:
        template = decode_template(revision.template) if revision.template else None
        specs = [template.spec] if template else [each.spec for each in revision.pods[:1]]
        present = set(of(pod.spec))
        return list(dict.fromkeys(ref for s in specs for ref in of(s) if ref not in present))

    return view.memoize(("only of", revision, pod.owner), needed)


def is_gone(view: ClusterView, ref: Ref) -> bool:
    """Return whether a ConfigMap is known not to exist. Secrets are never read."""
    is_listed = ref.kind == "ConfigMap" and view.lists(ref.kind, ref.namespace)
    return ref in view.snapshot.absent or (is_listed and not view.snapshot.get(ConfigMap, ref))


def changed(
    view: ClusterView, stalls: Sequence[Stall], since: datetime | None = None
) -> ConfigMap | None:
    """Return the ConfigMap that changed last before the failure.

    `since` is given where only a restart brought the failure out, so an older edit counts too.
    """
    pod, diagnosis = view.snapshot.get(Pod, stalls[0].subject), stalls[0].diagnosis
    refs = read_by(pod, diagnosis) if pod and view.snapshot.generic else ()
    maps = [found for ref in refs if (found := view.snapshot.get(ConfigMap, ref))]
    if not maps or (onset := blame.onset_of(view, stalls)) is None:
        return None
    earliest = since or onset - _JUST_BEFORE
    dated = [
        (each.written, each)
        for each in maps
        if each.written and earliest <= each.written <= onset + _SLACK and _was_edited(each)
    ]
    if dated:
        return max(dated, key=lambda pair: pair[0])[1]
    # With no time to go by, an edit needs another reason to be suspected.
    quoted = suspects.error_words(diagnosis)
    undated = (each for each in maps if each.edited_keys and not each.written)
    return next(
        (m for m in undated if since or any(key.lower() in quoted for key in m.edited_keys)), None
    )


def _was_edited(config_map: ConfigMap) -> bool:
    created, written = config_map.metadata.creation_timestamp, config_map.written
    return bool(config_map.edited_keys or (created and written and written > created + _SLACK))


def _sources(spec: PodSpec, containers: Sequence[Container]) -> Iterator[tuple[str, str, bool]]:
    """Yield the kind and name of each, and whether it is optional."""
    for container in containers:
        refs = [(each.config_map_ref, each.secret_ref) for each in container.env_from]
        variables = container.env if b"KeyRef" in bytes(container.raw_env) else ()
        sources = filter(None, (each.value_from for each in variables))
        refs += [(each.config_map_key_ref, each.secret_key_ref) for each in sources]
        for pair in refs:
            for kind, ref in zip(("ConfigMap", "Secret"), pair, strict=True):
                if ref and ref.name:
                    yield kind, ref.name, ref.optional
        mounted = {mount.name for mount in container.volume_mounts}
        for volume in (each for each in spec.volumes if each.name in mounted):
            if volume.config_map and volume.config_map.name:
                yield "ConfigMap", volume.config_map.name, volume.config_map.optional
            if volume.secret and volume.secret.secret_name:
                yield "Secret", volume.secret.secret_name, volume.secret.optional
