"""Our answers for a set-up, beside Fleet's own. A record holds one set-up and what Fleet made of it."""

import gzip
import json
from pathlib import Path

import msgspec

from tests.command import unstall
from tests.fleet.upstream import trial
from tests.fleet.upstream.setups import Setup
from unstall.fleet.upstream import releases, render, targeting, unsupported, values
from unstall.model.fleet import Bundle, Cluster, ClusterGroup

_RECORDED = Path(__file__).with_name("recorded")
_SAMPLE = 100
RECORDED_RELEASES = sorted(releases.parse(each.name) for each in _RECORDED.glob("*.jsonl.gz"))


def preview(setup, *flags):
    name = f"{setup.name}/{setup.subject['metadata']['name']}"
    result = unstall("fleet", "preview", name, *setup.words, "-o", "json", *flags)
    assert result.status == 0, result.err
    return result.json


def record(setup, bundles, before, after):
    """Each Bundle gets those fields of Fleet's status for it that the lane reads."""
    for bundle in setup.every("Bundle"):
        [held] = (
            b
            for b in bundles[bundle["metadata"]["namespace"]]
            if b["metadata"]["name"] == bundle["metadata"]["name"]
        )
        status = held.get("status", {})
        summary = {"desiredReady": status.get("summary", {}).get("desiredReady", 0)}
        is_seen = status.get("observedGeneration") == held["metadata"]["generation"]
        bundle["status"] = {
            "observedGeneration": int(is_seen),
            "resourcesSha256Sum": status.get("resourcesSha256Sum", ""),
            "summary": summary,
        }
    home = setup.subject["status"]["namespace"]
    return vars(setup) | {"before": before[home], "after": after[home]}


def setup_of(record):
    return Setup(record["name"], record["objects"], record["change"])


def fleets_own(record):
    before, after = record["before"], record["after"]

    def staged(each):
        return each["spec"]["stagedDeploymentID"], each["spec"]["stagedOptions"]

    return {
        "added": sorted(after.keys() - before.keys()),
        "removed": sorted(before.keys() - after.keys()),
        "changed": sorted(
            n for n in before.keys() & after.keys() if staged(before[n]) != staged(after[n])
        ),
    }


def blueprint_faults(record, release, tally):
    """Compares each BundleDeployment that Fleet made anew with ours, to the last field."""
    setup = setup_of(record)
    labels = setup.subject["metadata"]["labels"]
    added = {name: record["after"][name] for name in fleets_own(record)["added"]}
    for held, deployments in ((labels, record["before"]), (relabelled(setup), added)):
        for name, theirs in deployments.items():
            ours = drawn(setup, name, held, release)
            tally["left" if ours is None else "drawn"] += 1
            if ours and ours != theirs | {"content": theirs["content"] or ours["content"]}:
                yield setup.name, name, ours, theirs


def writable(record, release):
    """Those of Fleet's new BundleDeployments that the lane does not leave to it, by name."""
    setup = setup_of(record)
    return {
        name: record["after"][name]
        for name in fleets_own(record)["added"]
        if drawn(setup, name, relabelled(setup), release)
    }


def has_a_sample(record, release):
    """For the lane's self-check."""
    setup = setup_of(record)
    labels = setup.subject["metadata"]["labels"]
    return any(drawn(setup, name, labels, release) for name in record["before"])


def relabelled(setup):
    labels = setup.subject["metadata"]["labels"] | setup.change
    return {key: value for key, value in labels.items() if value is not None}


def drawn(setup, name, labels, release):
    [raw] = (each for each in setup.every("Bundle") if each["metadata"]["name"] == name)
    bundle = msgspec.convert(raw | {"metadata": raw["metadata"] | {"generation": 1}}, Bundle)
    cluster = msgspec.convert(
        setup.subject | {"metadata": setup.subject["metadata"] | {"labels": labels}}, Cluster
    )
    spec = raw["spec"]
    for secret in setup.every("Secret"):
        if secret["metadata"]["name"] == name:
            spec = values.restore(spec, secret["data"])
    if any(unsupported.check_pair(bundle, cluster)) or any(unsupported.check_spec(spec, release)):
        return None
    member = targeting.target_cluster(
        cluster, msgspec.convert(setup.every("ClusterGroup"), list[ClusterGroup])
    )
    ours = render.render(
        bundle, spec, cluster, targeting.match(bundle.spec, member, release), release
    )
    return as_written(ours)


def as_written(drawn):
    return {
        "metadata": drawn.deployment["metadata"],
        "spec": drawn.deployment["spec"],
        "secret": drawn.secret and {key: drawn.secret[key] for key in ("type", "data")},
        "content": trial.unpacked(drawn.content),
    }


def keep(records, folder, release):
    lines = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records[:_SAMPLE])
    Path(folder, f"fleet-{release}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def recorded(release):
    lines = gzip.decompress((_RECORDED / f"fleet-{release}.jsonl.gz").read_bytes())
    return [json.loads(line) for line in lines.splitlines()]
