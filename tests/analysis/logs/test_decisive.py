import csv
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.command import CASES
from unstall.analysis.catalog.advice import PLACEHOLDER
from unstall.analysis.catalog.entries import alternatives
from unstall.analysis.logs import formats, kinds, progress
from unstall.analysis.logs.decisive import find_error
from unstall.systems.log_lines import last_lines

with (CASES / "logs.tsv").open(encoding="utf-8") as file:
    REAL = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
FAILED = [row for row in REAL if row["kind"] != "none"]
HEALTHY = [row for row in REAL if row["kind"] == "none"]
WORDINGS = [(kind, each) for kind in kinds.error_kinds().values() for each in kind.wordings]


def lines_of(row):
    return last_lines((CASES / "logs" / f"{row['name']}.log").read_text(encoding="utf-8"))


def facts_of(row):
    return dict(pair.split("=", 1) for pair in row["facts"].split())


def facts_read(kind):
    patterns = (each for name in kind.facts for each in kinds.knowledge().facts[name])
    return {fact for pattern in patterns for fact in kinds.facts_given_by(pattern)}


def plain(text):
    return " ".join(text.replace("\\", "").split())


@pytest.mark.parametrize("row", FAILED, ids=lambda row: row["name"])
def test_a_real_program_s_failure_is_found_and_classified(row):
    error = find_error(lines_of(row), ended=not row["name"].endswith("-loop"))
    assert error.kind.id == row["kind"]
    assert plain(row["line"]) in plain(error.quote)
    stated = {key: value for key, value in facts_of(row).items() if key in facts_read(error.kind)}
    assert stated.items() <= error.facts.items()


@pytest.mark.parametrize("row", HEALTHY, ids=lambda row: row["name"])
def test_a_healthy_program_has_no_final_error_and_says_where_it_listens(row):
    error = find_error(lines_of(row), ended=True)
    assert not (error and error.final)
    ports = {str(each.port) for each in progress.listeners(lines_of(row))}
    assert not ports or facts_of(row).get("port", min(ports)) in ports


@pytest.mark.parametrize(("kind", "wording"), WORDINGS, ids=lambda each: getattr(each, "id", ""))
def test_each_wording_s_example_is_of_that_wording(kind, wording):
    assert kinds.classify(wording.example)[:2] == (kind, wording)


@pytest.mark.parametrize("kind", kinds.error_kinds().values(), ids=kinds.error_kinds())
def test_a_kind_s_advice_needs_only_facts_and_tags_that_it_can_have(kind):
    known = facts_read(kind) | {"namespace", "workload", "node", "service", "service_namespace"}
    texts = [*kind.summary, *(t for each in kind.wordings for t in alternatives(each.summary))]
    texts += [
        t for step in kind.fix for t in (*alternatives(step.text), *alternatives(step.command))
    ]
    assert set(re.findall(PLACEHOLDER, " ".join(texts))) <= known
    assert not re.search(PLACEHOLDER, kind.summary[-1])
    tags = {
        tag for step in kind.fix for tag in (*alternatives(step.tag), *alternatives(step.unless))
    }
    of_rules = ("loopback", "api-server", "in-pod", "held-up", "no-service")
    assert tags <= {*of_rules, *(each.tag for each in kind.wordings)}


@pytest.mark.parametrize(
    ("line", "level", "text"),
    [
        ('{"level":"fatal","msg":"no db","error":"boom"}', "FATAL", "no db: boom"),
        ('{"level":50,"err":{"message":"boom"},"msg":"no db"}', "ERROR", "no db: boom"),
        ('{"s":"F","msg":"Fatal assertion","attr":{"error":"boom"}}', "FATAL", "Fatal assertion: boom"),
        ('ts=1 level=error msg="no db" err="a \\"b\\""', "ERROR", 'no db: a "b"'),
        ('E0102 10:00:00.000001       1 main.go:9] "no db" err="boom"', "ERROR", "no db: boom"),
        ('2026-01-02T10:00:00Z\tERROR\tsetup\tno db\t{"error": "boom"}', "ERROR", "no db: boom"),
        ("2026-01-02 10:00:00.1 ERROR 1 --- [main] a.b.Pool : no db", "ERROR", "no db"),
        ("2026/01/02 10:00:00 [emerg] 1#1: no db", "FATAL", "no db"),
        ("[10:00:00 WRN] no db", "WARNING", "no db"),
        ("postgresql 10:00:00.01 ERROR ==> no db", "ERROR", "no db"),
        ("FATA[0000] no db", "FATAL", "no db"),
        ("ERROR:app:no db", "ERROR", "ERROR:app:no db"),
        ("error loading the model", "NONE", "error loading the model"),
        ("set the level to ERROR to see less", "NONE", "set the level to ERROR to see less"),
    ],
)  # fmt: skip
def test_a_line_s_level_and_message_are_read_in_any_format(line, level, text):
    parsed = next(formats.parse([line]))
    assert (parsed.level.name, parsed.text.strip()) == (level, text)


@pytest.mark.parametrize(
    ("log", "quote"),
    [
        ("WARN open /a: permission denied\nFATAL the schema is too new", "the schema is too new"),
        ("WARN dial tcp db:1: connection refused\nFATAL giving up after 5 attempts", "dial tcp db:1: connection refused"),
        ("ERROR the key is bad\nINFO shutting down\nERROR close: broken pipe", "the key is bad"),
        ("ERROR dial tcp db:1: connection refused\nINFO connected to db\nERROR no plan", "no plan"),
        ("ERROR first\nERROR second, for that\nERROR Aborting", "first"),
        ("Error: no plan\nUsage:\n  app [flags]\n\nFlags:\n  --strict  fail on any error", "Error: no plan"),
        ("W0102 10:00:00.1 1 a.go:1] not populated\npanic: no plan", "panic: no plan"),
        ('10:00:00 WARNING slow disk\nTraceback (most recent call last):\n  File "a.py", line 1\nValueError: no plan', "ValueError: no plan"),
        ("chown: /data: Operation not permitted\nStarting\nThe licence has expired", "The licence has expired"),
        ("curl: (22) error: 404\ncleaning up\nrm: /x: No such file or directory", "curl: (22) error: 404"),
        ('Traceback (most recent call last):\nValueError: no plan\nException ignored in: <f>\nTraceback (most recent call last):\nTypeError: gone', "ValueError: no plan"),
        ("10:00:00 INFO up\n10:00:01 INFO Failed to get the nodes", "Failed to get the nodes"),
        ("ERROR the plan is not sound\n\nErrors:\n\n1) The step called 'two' of the plan for today was not used", "The step called 'two' of the plan for today was not used"),
        ("Error: no repositories\n" + "".join(f"+ step {n}\n" for n in range(20)) + "The release has failed; waiting for you", "The release has failed; waiting for you"),
        ("INFO received SIGTERM\nERROR rpc was cut off", None),
        ("cp: /run: Read-only file system\nchdir: No such file or directory", "cp: /run: Read-only file system"),
        ("thread 'main' panicked at src/main.rs:2:5:\nno plan\nnote: run with `RUST_BACKTRACE=1`", "thread 'main' panicked at src/main.rs:2:5: no plan"),
        ("Unhandled exception. System.AggregateException: One or more errors\n ---> System.InvalidOperationException: the plan has no steps at all\n   at App.Main()", "System.InvalidOperationException: the plan has no steps at all"),
    ],
)  # fmt: skip
def test_noise_is_passed_over(log, quote):
    error = find_error(log.splitlines(), ended=True)
    assert (error and error.quote) == quote


PIECES = sorted({line for row in REAL[::4] for line in lines_of(row)[-12:]})


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=30), max_size=12), st.booleans())
def test_any_lines_are_read_without_failing(lines, ended):
    error = find_error(lines, ended=ended)
    assert error is None or set(error.lines) <= set(range(len(lines)))
    work = progress.work_in_progress(lines)
    assert work is None or work.line < len(lines)


def test_a_program_that_only_warns_before_it_gives_up():
    lines = [
        "2026-03-02 11:59:01.000 [WARNING][9] Unable to find an address on the interface bond0",
        "2026-03-02 11:59:01.000 [WARNING][9] Couldn't pick an address, so give one",
        "2026-03-02 11:59:01.000 [WARNING][9] Terminating",
        "The agent failed to start",
    ]
    assert "bond0" in find_error(lines, ended=True).quote
