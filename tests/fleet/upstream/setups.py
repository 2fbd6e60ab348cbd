"""Seeded set-ups of Fleet's objects, each with one change of a cluster's labels.

The alphabets are small, so that criteria often meet.
"""

import base64
import hashlib
import json
import random
from dataclasses import dataclass

from tests.lab import fleet

DISPLAY = "management.cattle.io/cluster-display-name"
_KEYS, _VALUES = ("env", "tier", "zone.example/id"), ("a", "b", "")
_GROUPS, _CLUSTERS = ("g0", "g1", "default"), ("c0", "c1")
_SCALARS = (
    *(
        "plain",
        "",
        "<a href='x'>&</a>",
        "naïve ✓ 𝄞",
        "two\nlines\n",
        'q"\\/',
        "tab\there",
        " padded ",
    ),
    *(
        "true",
        "no",
        "010",
        "1e3",
        "null",
        "~",
        "2026-01-02",
        "a: b #c",
        "{{ .Values.x }}",
        "x " * 70,
    ),
    *(0, 7, -3, 1234567, 2**40, 0.5, -2.25, 1e-7, 0.000001, 123456789.125, True, False, None),
)
_DEPENDENT = (
    "global.fleet.clusterLabels.env",
    '${ get .ClusterLabels "tier" }-${ hasKey .ClusterLabels "tier" }',
)


@dataclass
class Setup:
    name: str  # also its namespace
    objects: list  # namespaces first
    change: dict  # to the labels of `subject`

    @property
    def subject(self):
        return self.every("Cluster")[0]

    @property
    def words(self):
        return [f"{k}-" if v is None else f"{k}={v}" for k, v in self.change.items()]

    def every(self, kind):
        return [each for each in self.objects if each["kind"] == kind]


def generated(seed, release):
    return _Maker(seed, release).setup()


class _Maker:
    def __init__(self, seed, release):
        self.random, self.release, self.name = random.Random(seed), release, f"s{seed}"

    def setup(self):
        name = self.name
        clusters = [fleet.cluster(name, each, self.cluster_labels()) for each in _CLUSTERS]
        clusters[0]["spec"] |= self.some(0.04, paused=lambda: True)
        self.is_paused = bool(clusters[0]["spec"])
        groups = [
            fleet.group(name, each, self.selector() if self.chance(0.9) else None, self.labels())
            for each in _GROUPS
            if self.chance(0.5)
        ]
        namespaces = [_namespace(name, {"setup": name}), *map(fleet.home, clusters)]
        rest = [each for at in range(5) for each in self.bundle(name, f"b{at}")]
        if self.chance(0.15):
            other = f"{name}-mapped"
            namespaces.append(_namespace(other, {}))
            reach = {"matchLabels": {"setup": name if self.chance(0.8) else "none"}}
            selectors = {"namespaceSelector": reach} | self.some(0.9, bundleSelector=self.selector)
            rest += [
                fleet.thing("BundleNamespaceMapping", other, "m", **selectors),
                *self.bundle(other, "far"),
            ]
        return Setup(name, [*namespaces, *clusters, *groups, *rest], self.change(clusters[0]))

    def change(self, cluster):
        held, change = cluster["metadata"]["labels"], {}
        for key in self.random.sample((*_KEYS, *_KEYS, DISPLAY), self.random.randint(1, 5)):
            choices = ("shown", "c1", None) if key == DISPLAY else (*_VALUES, None)
            change[key] = self.pick(*(each for each in choices if each != held.get(key)))
        return change

    def cluster_labels(self):
        return self.labels() | self.some(
            0.3, **{DISPLAY: lambda: "shown", "x.cattle.io/y": lambda: "z"}
        )

    def bundle(self, namespace, name):
        ordinary = [self.criteria() for _ in range(self.pick(0, 1, 1, 1, 1, 1, 2, 2, 2, 3))]
        custom = [self.criteria() for _ in range(self.pick(0, 0, 1, 2, 3))]
        spec = self.options() | self.some(0.03, paused=lambda: True)
        spec |= self.some(0.1, dependsOn=lambda: [{"name": "b9"}, {"selector": self.selector()}])
        spec |= self.some(0.04, rolloutStrategy=lambda: {"partitions": [self.criteria()]})
        if self.chance(0.6):  # as a GitRepo makes it, or nearly
            spec["targetRestrictions"] = [
                c if self.chance(0.85) else self.criteria() for c in ordinary
            ]
        if self.release.since(16) and self.chance(0.4):
            spec["targetCustomizationMode"] = "AllMatches"
        spec["targets"] = [self.target(at, each, spec) for at, each in enumerate(custom + ordinary)]
        texts = ("kind: <x> & \u2028 é\n", f"{self.name}\x7f\b", "")
        spec["resources"] = [
            {"name": f"r{at}.yaml", "content": self.pick(*texts)}
            for at in range(self.pick(0, 1, 1, 2))
        ]
        labels = self.labels() | self.some(
            0.3, **dict.fromkeys(("fleet.cattle.io/commit", "a.cattle.io/b"), lambda: "c")
        )
        bundle = fleet.bundle(namespace, name, labels, **spec)
        moves_values = self.release.keeps_values_in_secrets and self.chance(0.6)
        return [*(_moved_values(bundle) if moves_values else ()), bundle]

    def target(self, at, criteria, spec):
        target = {
            "name": f"t{at}",
            **criteria,
            **self.options(),
            **self.some(0.1, doNotDeploy=lambda: True),
        }
        for field in ("namespaceLabels", "namespaceAnnotations"):
            may_crash = field not in spec or self.is_paused or "paused" in spec
            if may_crash and not self.release.since(11):
                target.pop(field, None)
        return target

    def criteria(self):
        return (
            self.some(0.85, clusterSelector=self.selector)
            | self.some(0.12, clusterName=lambda: self.pick(*_CLUSTERS, "shown"))
            | self.some(
                0.15, clusterGroup=lambda: self.pick(*_GROUPS), clusterGroupSelector=self.selector
            )
        )

    def selector(self):
        if self.chance(0.006):
            return {"matchExpressions": [{"key": "env", "operator": self.pick("In", "Near")}]}
        pair = {"matchLabels": {self.pick(*_KEYS): self.pick(*_VALUES)}}
        one, two = ({"matchExpressions": [self.requirement() for _ in range(n)]} for n in (1, 2))
        return self.pick({}, pair, pair, one, one, one, one, two, pair | one)

    def requirement(self):
        operator = self.pick("In", "NotIn", "Exists", "DoesNotExist")
        values = (
            {"values": self.random.sample(_VALUES, self.pick(1, 2))} if "In" in operator else {}
        )
        return {"key": self.pick(*_KEYS), "operator": operator, **values}

    def options(self):
        word, flag = self.word, self.flag
        newer = self.some(0.05, overwrites=lambda: [{"kind": "Secret", "name": word()}])
        return (
            (newer if self.release.since(15) else {})
            | self.some(0.5, helm=self.helm)
            | self.some(
                0.1,
                defaultNamespace=word,
                namespace=word,
                serviceAccount=word,
                forceSyncGeneration=lambda: self.pick(0, 2, -1),
                kustomize=lambda: self.some(0.7, dir=word),
                yaml=lambda: self.some(0.7, overlays=lambda: [word()]),
                diff=lambda: self.some(0.8, comparePatches=lambda: [self.patch(), self.patch()]),
                keepResources=flag,
                deleteNamespace=flag,
                deleteCRDResources=flag,
                ignore=lambda: self.some(
                    0.7, conditions=lambda: [{"type": word(), "status": "False"}]
                ),
                correctDrift=lambda: self.some(0.5, enabled=flag, force=flag, keepFailHistory=flag),
                namespaceLabels=self.labels,
                namespaceAnnotations=self.labels,
            )
        )

    def helm(self):
        flags = "force takeOwnership waitForJobs atomic disablePreProcess disableDNS skipSchemaValidation disableDependencyUpdate"
        return self.some(0.6, values=self.values) | self.some(
            0.12,
            **dict.fromkeys(("chart", "repo", "version"), self.word),
            **dict.fromkeys(flags.split(), self.flag),
            releaseName=lambda: self.pick("x", "y"),
            timeoutSeconds=lambda: self.pick(0, 30, -1),
            maxHistory=lambda: self.pick(0, 3),
            valuesFiles=lambda: [self.word()],
            valuesFrom=lambda: [self.source(), self.source()],
        )

    def source(self):
        return {
            self.pick("configMapKeyRef", "secretKeyRef"): {
                "name": self.word(),
                **self.some(0.3, key=self.word),
            }
        }

    def patch(self):
        operations = self.some(
            0.5, operations=lambda: [{"op": "remove", "path": f"/{self.word()}"}]
        )
        return {"apiVersion": "v1", "kind": self.pick("A", "B"), "name": "n", **operations}

    def values(self, depth=0):
        return {
            key: self.value(depth) for key in ("b", "a", "Z", "é", "1", "on") if self.chance(0.3)
        }

    def value(self, depth):
        if depth < 2 and self.chance(0.3):
            return self.values(depth + 1) if self.chance(0.7) else [self.value(2), self.values(2)]
        return self.pick(*_DEPENDENT) if depth < 2 and self.chance(0.04) else self.pick(*_SCALARS)

    def labels(self):
        return {key: self.pick(*_VALUES) for key in _KEYS if self.chance(0.5)}

    def some(self, odds, **makers):
        return {name: make() for name, make in makers.items() if self.chance(odds)}

    def word(self):
        return self.pick("x", "y", "")

    def flag(self):
        return self.chance(0.7)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, odds):
        return self.random.random() < odds


def _namespace(name, labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def _moved_values(bundle):
    """As a GitRepo's job does."""
    spec, data = bundle["spec"], {}
    for key, holder in (("values.yaml", spec), *((each["name"], each) for each in spec["targets"])):
        if values := holder.get("helm", {}).pop("values", None):
            data[key] = base64.b64encode(json.dumps(values).encode()).decode()
    if data:
        spec["valuesHash"] = hashlib.sha256(
            json.dumps(data, sort_keys=True, separators=(",", ":")).encode()
        ).hexdigest()
        place = {key: bundle["metadata"][key] for key in ("namespace", "name")}
        yield {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": place,
            "type": "fleet.cattle.io/bundle-values/v1alpha1",
            "data": data,
        }
