"""Secrets planted in inputs, and sought in what comes out. `tests/e2e` has the real node."""

import base64
import json
import logging
import os
import random
import subprocess
import sys

import msgspec
import pytest

import unstall as library
from tests.command import unstall, why
from tests.lab import objects
from unstall.ipam.migration import definitions
from unstall.kube.errors import ApiError
from unstall.manager.logs import JsonFormatter
from unstall.model.errors import InputError, describe_error
from unstall.model.meta import Annotations

SECRET = "Planted" + "4Secret9"
DSN = f"postgres://app:{SECRET}@db/shop"
MASKED = "postgres://app:***@db/shop"
KEY_BODY = base64.encodebytes(random.Random(0).randbytes(2400)).decode().split()
KEY = ["-----BEGIN " + "PRIVATE KEY-----", *KEY_BODY, "-----END " + "PRIVATE KEY-----"]
THEN, NOW = "2026-03-01T10:00:00Z", "2026-03-01T10:10:00Z"


def failing(message=f"cannot reach {DSN}", reason="CreateContainerError"):
    ended = {"exitCode": 1, "reason": "Error", "message": message, "finishedAt": THEN}
    status = {
        "name": "main",
        "restartCount": 5,
        "state": {"waiting": {"reason": reason, "message": message}},
        "lastState": {"terminated": ended},
    }
    return objects.pod(
        "shop",
        "web",
        nodeName="n1",
        metadata={"creationTimestamp": THEN, "uid": "u"},
        status={"phase": "Running", "containerStatuses": [status]},
    )


def as_recording(pod):
    """As a release that did not mask wrote it."""
    header = {"format": "unstall-recording", "version": 1, "time": THEN}
    change = {"type": "pod", "time": THEN, "item": pod, "uid": "u"}
    synced = {"type": "synced", "time": THEN, "kind": "Pod"}
    lines = (header, change, synced, {"type": "heartbeat", "time": NOW})
    return b"".join(msgspec.json.encode(line) + b"\n" for line in lines)


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
@pytest.mark.parametrize("encode", [msgspec.json.encode, msgspec.yaml.encode, as_recording])
def test_why_keeps_the_host_and_not_the_password(encode, form):
    result = unstall("why", "-f", "-", "--now", NOW, "-o", form, stdin=encode(failing()))
    assert result.status == 1
    assert "@db/shop" in result.out
    assert SECRET not in result.out + result.err


def test_the_library_returns_no_secret(tmp_path):
    (path := tmp_path / "pod.json").write_text(json.dumps(failing()))
    report = repr(library.explain(library.load_files(path)))
    assert MASKED in report
    assert SECRET not in report


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif"])
def test_check_quotes_no_secret_of_a_manifest(form):
    limits = {"limits": {"cpu": DSN}}
    broken = objects.pod("shop", "a", containers=[objects.container(resources=limits)])
    networks = {"annotations": {"k8s.v1.cni.cncf.io/networks": DSN}}
    manifests = [broken, objects.pod("shop", "b", metadata=networks)]
    stdin = b"---\n".join(map(msgspec.yaml.encode, manifests))
    result = unstall("check", "-f", "-", "-o", form, stdin=stdin)
    assert result.status != 0
    assert SECRET not in result.out + result.err


@pytest.mark.parametrize("length", range(150, 700, 7))
def test_our_own_cut_of_a_long_message_exposes_nothing(length):
    message = f"{'x ' * (length // 2)}app:{SECRET}@tcp(db)/shop {'y ' * 150}"
    shown = why("-f", "-", stdin=json.dumps(failing(message)).encode()).out
    assert "x x x" in shown
    assert SECRET[:4] not in shown
    assert SECRET[:4] not in str(ApiError(502, message.encode()))


def test_a_paste_that_wraps_a_password_shows_neither_half():
    paste = f"""Events:
  Type     Reason         Age  From     Message
  Warning  InspectFailed  5m   kubelet  Failed to apply default image tag "https://bob:{SECRET[:8]}
{SECRET[8:]}@lab.invalid/app:1": invalid reference format
"""
    result = why("-f", "-", stdin=paste.encode())
    assert result.causes == ["image/invalid-reference"]
    assert SECRET[:8] not in result.out
    assert SECRET[8:] not in result.out


def dump_with_log(log):
    name = "container main of pod shop/web ====\n"
    pods = json.dumps({"kind": "PodList", "items": [failing("", "CrashLoopBackOff")]}, indent=2)
    return f"{pods}\n==== START logs for {name}{log}\n==== END logs for {name}".encode()


@pytest.mark.parametrize("lines", [KEY, KEY[:-1], KEY[9:]], ids=["whole", "no end", "no start"])
def test_a_key_that_is_longer_than_a_logs_tail_is_masked(lines):
    log = "\n".join(f"{THEN} INFO {line}" for line in [*lines, "bad key"])
    result = why("-f", "-", stdin=dump_with_log(log))
    assert result.json["findings"][0]["log"][-1].endswith("bad key")
    assert [line for line in KEY_BODY if line in result.out] == []


def test_a_tail_that_starts_within_a_secret_drops_that_start():
    log = f"password={SECRET * 20} ".ljust(64 * 1024 + 100, "x")
    result = why("-f", "-", stdin=dump_with_log(log))
    assert result.json["findings"][0]["log"]
    assert SECRET not in result.out


def test_errors_are_masked():
    error = InputError("values.yaml", f"line 3 has {DSN}")
    assert (str(error), error.why) == (f"values.yaml: line 3 has {MASKED}", f"line 3 has {MASKED}")
    assert describe_error(KeyError(DSN)) == f"internal error (KeyError('{MASKED}'))"
    assert MASKED in unstall("why", "--slow", DSN).err


def test_a_kubeconfigs_address_and_a_login_plugins_output_are_masked(tmp_path, capfd):
    script = f"import sys; sys.exit('cannot reach app:{SECRET}@tcp(db)/shop')"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    for cluster, user in (
        ({"server": f"ftp://bob:{SECRET}@127.0.0.1:1"}, {}),
        ({"server": "https://127.0.0.1:1", "proxy-url": f"ftp://bob:{SECRET}@127.0.0.1:1"}, {}),
        (
            {"server": "https://127.0.0.1:1"},
            {"exec": plugin | {"command": sys.executable, "args": ["-c", script]}},
        ),
    ):
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        }
        (path := tmp_path / "config").write_text(json.dumps(config))
        result = why("--kubeconfig", path)
        assert result.err.startswith("unstall: ")
        assert SECRET[:4] not in result.err
    assert capfd.readouterr().err == "cannot reach app:***@tcp(db)/shop\n"


def test_a_traceback_for_a_bug_report_is_masked():
    program = "import sys, unstall.cli.main as m; m.run = lambda: {}[sys.argv[1]]; m.main()"
    done = subprocess.run(
        [sys.executable, "-c", program, DSN],
        env={**os.environ, "UNSTALL_DEBUG": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stderr.startswith("Traceback")
    assert done.stderr.endswith(f"KeyError: '{MASKED}'\n")


def test_an_agents_log_is_masked_in_every_field():
    fields = {"msg": DSN, "error": OSError(DSN), "seen": [{"at": DSN}], "count": 2}
    record = logging.makeLogRecord(fields | {"exc_info": (OSError, OSError(DSN), None)})
    line = json.loads(JsonFormatter().format(record))
    assert (line["message"], line["error"], line["seen"]) == (MASKED, MASKED, [{"at": MASKED}])
    assert (line["count"], line["traceback"]) == (2, f"OSError: {MASKED}")


def test_a_migration_writes_a_networks_config_back_byte_for_byte():
    ipam = {"type": "whereabouts", "range": "10.0.0.0/24", "etcd_password": SECRET}
    config = json.dumps({"type": "macvlan", "ipam": ipam})
    read = msgspec.convert(
        {"metadata": {}, "spec": {"config": config}}, definitions.EditableDefinition
    )
    written = definitions.replace_ipam_type(read.spec.config, "whereabouts", "unstall-ipam")
    assert written == config.replace("whereabouts", "unstall-ipam")


def test_a_masked_annotation_still_names_its_networks():
    networks = [{"name": "token", "interface": "net1", "cni-args": {"password": 1234, "psk": DSN}}]
    masked = json.loads(Annotations(networks=json.dumps(networks)).networks)
    assert masked == [networks[0] | {"cni-args": {"password": "***", "psk": MASKED}}]
