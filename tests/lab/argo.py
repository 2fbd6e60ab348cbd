"""A stand-in for Argo CD's sync with pruning, after its documentation and its gitops-engine.

It renders the chart without a cluster. It then creates the PreSync hooks, prunes, and applies, and
stops at the first of these steps that fails.
"""

import json

from tests.lab import chart


def _annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key, "").split(",")


def _identity(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


class Application:
    def __init__(self, cluster):
        self._cluster, self._tracked = cluster, {}

    def sync(self, values, *, hooks=True):
        """A selective sync runs no `hooks`. A failure raises LabError."""
        rendered = chart.rendered(values)
        early = [each for each in rendered if "pre-upgrade" in _annotation(each, "helm.sh/hook")]
        wanted = {_identity(e): e for e in rendered if _annotation(e, "helm.sh/hook") == [""]}
        if hooks and early:
            self._cluster.apply(early)
            self._delete(early)
        self._delete(
            each
            for identity, each in self._tracked.items()
            if identity not in wanted
            and "Prune=false" not in _annotation(each, "argocd.argoproj.io/sync-options")
        )
        self._tracked |= wanted
        if wanted:
            self._cluster.apply(wanted.values())

    def _delete(self, objects):
        if items := list(objects):
            text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
            self._cluster.kubectl("delete", "--ignore-not-found", "--wait=false", "-f-", stdin=text)
