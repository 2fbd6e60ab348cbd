import gzip

import pytest
from msgspec.structs import replace

from tests.sources.paste.reading import CASES, WEB, ago, events, notes, read
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref
from unstall.model.node import KubeletEvidence, Throttling
from unstall.systems import kubelet

UID = "a615431a-7b0e-4aed-a2e1-92ac4fc00741"
HEAD = "E0302 11:59:55.000000    77 pod_workers.go:9] "
INFO = "I" + HEAD[1:]
BODY = r'"Error syncing pod" err="no \\\"key\\\"" pod="shop/web-0"'
FAILED = Event(
    about=WEB,
    message='Error syncing pod: no "key"',
    type="Warning",
    source="kubelet",
    first=ago(5),
    last=ago(5),
    origin=Origin.LOG,
)
SANDBOX = f"RunPodSandbox for &PodSandboxMetadata{{Name:web-0,Uid:{UID},Namespace:shop,}} failed"


@pytest.mark.parametrize(
    ("line", "changes"),
    [
        (HEAD + BODY, {}),
        (HEAD.replace(" pod_", "\npod_") + BODY, {}),
        (HEAD + BODY.replace(" pod=", "\npod="), {}),
        (f"Mar 02 11:59:55 n1 kubelet[77]: {HEAD}{BODY}", {"host": "n1"}),
        (f"2026-03-02T12:59:50+01:00 {HEAD}{BODY}", {"first": ago(10), "last": ago(10)}),
        (BODY, {"first": None, "last": None, "source": ""}),
        (HEAD + '"Error syncing pod" err=<\n\tno\n\t"key"\n > pod="shop/web-0"', {}),
        (f'{HEAD}Failed for "web-0_shop({UID})"', {"message": f'Failed for "web-0_shop({UID})"'}),
        ('{"ts":1772452795000,"caller":"kubelet/a.go:1","msg":"Error syncing pod","pod":{"name":"web-0","namespace":"shop"},"err":"no \\"key\\""}', {}),
        (f'time="2026-03-02T11:59:55Z" level=error msg="{SANDBOX}" error="no"', {"message": f"{SANDBOX}: no", "source": ""}),
        (INFO + '"Probe failed" probeType="Startup" pod="shop/web-0" containerName="app" output="500"', {"message": "Startup probe failed: 500", "container": "app"}),
        (INFO + '"Event occurred" object="shop/web" kind="Job" type="Warning" reason="FailedCreate" message="no"', {"about": Ref("Job", "shop", "web"), "reason": "FailedCreate", "message": "no"}),
        (INFO + """Event(v1.ObjectReference{Kind:"Pod", Namespace:"shop", Name:"web-0", UID:""}): type: 'Warning' reason: 'Failed' no""", {"reason": "Failed", "message": "no"}),
    ],
)  # fmt: skip
def test_a_line_becomes_an_event_about_its_pod(line, changes):
    assert events(line) == [replace(FAILED, **changes)]


def test_repeats_fold_and_chatter_is_dropped():
    text = (
        f'{HEAD}{BODY}\n{INFO}"SyncLoop ADD" pod="shop/other"\n{HEAD.replace(":55", ":58")}{BODY}'
    )
    assert (events(text), notes(text)) == ([replace(FAILED, count=2, last=ago(2))], [])


def test_an_error_that_names_no_pod_is_one_note():
    line = HEAD + '"Network not ready" networkReady="cni plugin not initialized"\n'
    assert notes(line * 2) == ["Network not ready: cni plugin not initialized"]


def test_cpu_stat_names_no_pod():
    evidence = KubeletEvidence(throttling=(Throttling(periods=90, throttled_periods=9),))
    snapshot = read("usage_usec 5\nnr_periods 90\nnr_throttled 9\nthrottled_usec 7")
    assert (snapshot.kubelets, snapshot.notes) == ({"": evidence}, [])


def test_metrics_and_stacks_within_a_report():
    metrics = (CASES / "captured/cfs-throttled-fractional-cpu/cadvisor.txt").read_text()
    packed = (CASES / "captured/dra-idle-deadlock/goroutines.txt.gz").read_bytes()
    stacks = gzip.decompress(packed).decode()
    snapshot = read(f"Metrics:\n```\n{metrics}```\nStacks:\n```\n{stacks}```")
    assert snapshot.kubelets[""].dra_stacks == kubelet.parse_goroutines(stacks)
    assert set(snapshot.kubelets[""].throttling) == set(kubelet.parse_cadvisor(metrics))
    assert [note.text for note in snapshot.notes] == ["Metrics:", "Stacks:"]
