import pytest
from msgspec.structs import replace

from tests.sources.paste.reading import CASES, WEB, ago, events, notes, read
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref

TEXT = "Back-off restarting failed container"
BARE = Event(about=Ref("Pod"), message=TEXT, origin=Origin.TABLE)
TYPED = replace(BARE, type="Warning", reason="BackOff")
ONCE = replace(TYPED, first=ago(5), last=ago(5))
SERIES = replace(ONCE, first=ago(90), count=4, source="kubelet")
FULL = replace(SERIES, host="n1", container="app")
UNPLACED = Ref("Pod", "", "web-0")


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("  Warning  BackOff  5s (x4 over 90s)  kubelet  @", SERIES),
        ("Warning BackOff 5s (x4 over 90s) kubelet @", SERIES),
        ("Warning\tBackOff\t5s (x4 over 90s)\tkubelet, n1\t@", replace(SERIES, host="n1")),
        ("Warning  BackOff  <unknown>  kubelet  @", replace(TYPED, source="kubelet")),
        ("Warning  BackOff  <invalid>    @", replace(TYPED, first=ago(0), last=ago(0))),
        ("BackOff  5s (x4 over 90s)  kubelet  @", replace(SERIES, type="")),
        ("5s (x4 over 90s)  kubelet  @", replace(SERIES, type="", reason="")),
        ("BackOff: @", replace(TYPED, type="")),
        ("Warning  BackOff  5s  kubelet\n  @", replace(ONCE, source="kubelet")),
        ("Warning\nBackOff\n5s\nkubelet\n@", replace(ONCE, source="kubelet")),
        ("5s   Warning   BackOff   pod/web-0   @", replace(ONCE, about=UNPLACED)),
        ("shop  5s  Warning  BackOff  pod/web-0  @", replace(ONCE, about=WEB)),
        ("5s   Warning   BackOff   Pod   @", ONCE),
        ("5s (x4 over 90s)  Warning  BackOff  Pod/web-0  @", replace(SERIES, about=UNPLACED, source="")),
        ("shop  5s  Warning  BackOff  pod/web-0  spec.containers{app}  kubelet, n1  @  90s  4  web-0.17a3e90c7b41d6f2", replace(FULL, about=WEB)),
        ("5s  90s  4  web-0.17a3e90c7b41d6f2  Pod  spec.containers{app}  Warning  BackOff  kubelet, n1  @", replace(FULL, about=UNPLACED)),
        ("90s\t5s\t4\t{kubelet n1}\tspec.containers{app}\tWarning\tBackOff\t@", FULL),
        ("90s  5s  4  kubelet, n1  spec.containers{app}  Warning  BackOff  @", FULL),
        ("2026-03-02T11:59:55Z [Warning] @", replace(ONCE, reason="")),
        ("2026-03-02 03:59:55 PST [Warning] @", replace(ONCE, reason="")),
        ("2026-03-02 12:59:55 +0100 CET [Warning] @", replace(ONCE, reason="")),
        ("2026-03-02 12:00:00 5s Warning BackOff pod/web-0 @", replace(ONCE, about=UNPLACED)),
        ("@\tBackOff\tMar 2, 2026, 11:58:30 AM\tMar 2, 2026, 11:59:55 AM\t4", replace(SERIES, type="", source="")),
        ("@\tkubelet n1\tspec.containers{app}\t4\t90 seconds ago\t5 seconds ago", replace(FULL, type="", reason="")),
        ("Warning\tBackOff\t@\t5s", ONCE),
        ("At 2026-03-02 11:59:55 +0000 UTC - event for web-0: {kubelet n1} BackOff: @", replace(ONCE, about=UNPLACED, type="", source="kubelet", host="n1")),
    ],
)  # fmt: skip
def test_each_layout_gives_its_columns(row, expected):
    assert events(row.replace("@", TEXT)) == [expected]


@pytest.mark.parametrize(
    ("age", "seconds", "precision"),
    [("26m", 1560, 60), ("3m50s", 230, 1), ("5h53m", 21180, 60), ("2d", 172800, 86400)],
)
def test_precision_is_the_smallest_unit_printed(age, seconds, precision):
    expected = replace(TYPED, first=ago(seconds), last=ago(seconds), precision=precision)
    assert events(f"Warning  BackOff  {age}  {TEXT}") == [expected]


@pytest.mark.parametrize(
    "message",
    ["kubelet is not ready", "pod didn't trigger scale-up", "back-off 5s", "a <b>b</b> `c` **d**"],
)
def test_a_message_keeps_all_its_words(message):
    assert [e.message for e in events(f"5s  Warning  Failed  pod/a  {message}")] == [message]


def test_wrapped_lines_join_with_one_space_and_a_sentence_after_them_does_not():
    text = "Warning Failed 5s kubelet no such\n   ho\nst.\nWhat now?"
    assert [event.message for event in events(text)] == ["no such ho st."]
    assert notes(text) == ["What now?"]


@pytest.mark.parametrize(
    "text",
    [
        "Events:\nType Reason Age From Message\n---- ------ ---- ---- -------\nNormal Pulled 9s kubelet one\nWarning Failed 5s (x2 over 7s) kubelet two",
        "LAST SEEN TYPE REASON OBJECT MESSAGE\n9s Normal Pulled pod/a one\n5s Warning Failed pod/a two",
        "shop 9s Normal Pulled pod/a one\nshop 5s Warning Failed pod/a two",
    ],
)
def test_rows_that_run_together_come_apart(text):
    assert [event.message for event in events(text)] == ["one", "two"]
    assert read(text.replace("\n", " ")) == read(text)


def test_rows_with_equal_or_missing_times_keep_their_order():
    rows = [("<unknown>", "a"), ("5s", "d"), ("9s", "b"), ("<unknown>", "c"), ("5s", "e")]
    text = "\n".join(f"Warning  Failed  {age}  kubelet  {word}" for age, word in rows)
    assert [event.message for event in events(text)] == list("abcde")


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("Warning FailedCreate 5s Error creating: no", Ref("ReplicaSet")),
        ("Warning FailedCreate 5s job-controller Error creating: no", Ref("Job")),
        ("Warning ProvisioningFailed 5s disk.csi.example.com_c-0_1 no", Ref("PersistentVolumeClaim")),
        ("5s Warning FailedCreate replicaset.apps/web-1 no", Ref("ReplicaSet", "", "web-1")),
        ("shop 5s Normal NodeNotReady node/n1 down", Ref("Node", "", "n1")),
        ("Normal Scheduled 5s default-scheduler Successfully assigned shop/web-0 to n1", WEB),
        ("Warning BackOff 5s kubelet in pod web-0_shop(a615431a-7b0e-4aed-a2e1-92ac4fc00741)", WEB),
        ("me@box:~$ kubectl -n shop describe po/web-0\n```\nWarning BackOff 5s kubelet no", WEB),
        ("From `kubectl events --for pod/web-0 -nshop`:\n\nWarning BackOff 5s kubelet no", WEB),
        ("$ oc describe sts web\nWarning FailedCreate 5s no", Ref("StatefulSet", "", "web")),
        ("kubectl describe pod shows:\nWarning BackOff 5s kubelet no", Ref("Pod")),
        ("kubectl get nodes is fine\n\nWarning Failed 5s kubelet no", Ref("Pod")),
        ("$ kubectl logs -n kube-system cni-1\nWarning Failed 5s kubelet no", Ref("Pod")),
    ],
)  # fmt: skip
def test_a_row_finds_its_subject(text, subject):
    assert [event.about for event in events(text)] == [subject]


@pytest.mark.parametrize(
    "message",
    [
        "Successfully assigned shop/we\nb-0 to n\n1",
        "Successfully assigned sh\nop/web-0 to\nn1",
        "sandbox k8s_web\n-0_shop_a615431a-7b0e-4aed\n-a2e1-92ac4fc00741_0",
    ],
)
def test_a_wrapped_name_is_still_the_pods(message):
    snapshot = read(f"Warning Failed 5s\nkubelet, n1  {message}")
    assert {ref: pod.spec.node_name for ref, pod in snapshot.objects.items()} == {WEB: "n1"}
    assert len(snapshot.events[WEB]) == 1


def test_two_tables_in_one_report_keep_their_own_pods():
    table = "Events:\nNormal Scheduled 9s default-scheduler Successfully assigned a/{0} to n\nWarning Failed 5s kubelet {0}\n"
    found = read(table.format("one") + table.format("two")).events
    assert {ref.name: told[-1].message for ref, told in found.items()} == {
        "one": "one",
        "two": "two",
    }


@pytest.mark.parametrize(
    "text",
    ["Warning: this is prose", "Normal Pods start in 5s", 'Warning Failed to pull "x"', "FailedMount with NFS", "it shows 0/1 Running"],
)  # fmt: skip
def test_a_sentence_is_not_a_row(text):
    assert (read(text).objects, notes(text)) == ({}, [text])


@pytest.mark.parametrize(
    ("case", "count"),
    {"01": 3, "02": 1, "04": 3, "05": 7, "06": 1, "07": 3, "08": 5, "09": 5, "12": 2, "15": 8, "16": 3, "21": 1, "22": 2}.items(),
)  # fmt: skip
def test_labelled_pastes_give_each_row(case, count):
    assert len(events((CASES / "pasted" / f"{case}.txt").read_text(encoding="utf-8"))) == count
