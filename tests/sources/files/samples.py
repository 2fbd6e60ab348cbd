"""Builds the inputs of the file tests."""

import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import yaml

from unstall.model.pod import Pod
from unstall.sources.files import read_files

DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # several times as fast
CAPTURED = Path(__file__).parents[2] / "cases" / "captured"
TIME = "2026-03-01T10:00:00Z"


def pod(name="web", namespace="shop", **more):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"creationTimestamp": TIME, "name": name, "namespace": namespace, "uid": name},
        "spec": {"containers": [{"image": "web:1", "name": "app"}]},
        "status": {"message": "déjà vu", "phase": "Pending"},
        **more,
    }


def event(name="web", namespace="shop"):
    return {
        "apiVersion": "v1",
        "involvedObject": {"kind": "Pod", "name": name, "namespace": namespace},
        "kind": "Event",
        "lastTimestamp": TIME,
        "message": f"Pulling for {name}",
        "metadata": {"name": f"{name}.1", "namespace": namespace},
        "reason": "Pulling",
        "type": "Normal",
    }


def listing(items, kind="List", api_version="v1"):
    return {"apiVersion": api_version, "items": list(items), "kind": kind, "metadata": {}}


def kindless(obj):
    return {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}


def typed(kind, items, api_version="v1"):
    """A list as the API server writes it."""
    return {
        "kind": f"{kind}List",
        "apiVersion": api_version,
        "metadata": {},
        "items": [kindless(item) for item in items],
    }


def as_json(value):
    return json.dumps(value, indent=4, ensure_ascii=False) + "\n"


def as_compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def as_yaml(value):
    return yaml.dump(json.loads(json.dumps(value)), Dumper=DUMPER, allow_unicode=True)


def log_section(text, name="web"):
    whose = f"logs for container app of pod shop/{name} ====\n"
    return f"==== START {whose}{text}==== END {whose}"


def encoded(data):
    return data.encode() if isinstance(data, str) else data


def tar(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(encoded(data))
            archive.addfile(entry, io.BytesIO(encoded(data)))
    return out.getvalue()


def tgz(files):
    return gzip.compress(tar(files))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def folder(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encoded(data))
    return str(root)


def read(data):
    return read_files(["-"], stdin=io.BytesIO(encoded(data)))


def pod_names(snapshot):
    return [each.name for each in snapshot.every(Pod)]
