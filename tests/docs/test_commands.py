"""Each command in the manual, as written, in a shell on a real node."""

import re

import pytest

from tests.docs import manual, stage

ELSEWHERE = {
    r"(uv tool|pipx|pip) install ": "tests/packaging",
    r"docker ": "no engine runs here; tests/lab/image.py follows the Dockerfile",
    r"kubectl exec .*unstall-recorder": "tests/e2e/test_chart.py",
    r"kubelet ": "the lab's own; tests/e2e/test_gate.py adds the taint as it would",
    r"install build/|echo .*CNI_COMMAND": "tests/e2e/test_ipam_on_a_node.py",
    r"make |.*\.venv/bin/": "these run the tests themselves",
}
# These go on until they are stopped, which they are once they have said this.
_UNTIL = {r"unstall (agent|controller)(?!.*--undo)": '"started"', r"unstall record": "Recording"}
_STOPPED = """exec 2>said; {command} &
until grep -q '{sign}' said || ! kill -0 $!; do sleep 0.1; done; sleep 0.5; kill $!; wait $!"""
# The chart comes first and goes last. In between, the pages are in any order.
_FIRST, _LAST = (
    r"helm install",
    r"helm (uninstall|template unstall)|kubectl (delete|apply -f deploy)",
)

COMMANDS = list(dict.fromkeys(each for page in manual.PAGES for each in manual.commands(page)))


def is_run_here(command):
    return not any(re.match(pattern, command) for pattern in ELSEWHERE)


def turn(command):
    if re.match(_FIRST, command):
        return 0
    return 2 + command.startswith("kubectl") if re.match(_LAST, command) else 1


@pytest.fixture(scope="module")
def shell(new_node_lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with new_node_lab() as lab:
        variables = stage.stock(lab, folder, stage.furnish(lab))
        settings = [f"{name}={value}" for name, value in variables.items()]

        def run(script):
            """Returns the status, and what went to standard error."""
            watched = f"(set -o pipefail\n{script}\n) >out 2>said; echo $?"
            status = lab.run("env", "-C", folder, *settings, "timeout", 120, "bash", "-c", watched)
            return int(status), (folder / "said").read_text()

        yield run


@pytest.mark.node
@pytest.mark.parametrize("command", sorted(filter(is_run_here, COMMANDS), key=turn))
def test_it_gives_an_answer(shell, command):
    for placeholder, value in stage.PLACEHOLDERS.items():
        command = command.replace(placeholder, value)
    sign = next((sign for pattern, sign in _UNTIL.items() if re.match(pattern, command)), None)
    status, said = shell(_STOPPED.format(command=command, sign=sign) if sign else command)
    may_find = not sign and re.search(r"(^|[|&] )unstall ", command, re.MULTILINE)
    # An answer may be a finding, or "no verdict". A failure is a line on standard error.
    assert status in ((0, 1, 3) if may_find else (0,)), said
    assert not re.search("Traceback|command not found|^Error|^unstall: ", said, re.MULTILINE), said


def test_each_exception_is_still_needed():
    assert [each for each in ELSEWHERE if not any(re.match(each, c) for c in COMMANDS)] == []


def test_each_make_target_exists():
    named = {
        name for page in manual.PAGES for name in re.findall(r"`make ([-a-z]+)", page.read_text())
    }
    targets = set(re.findall(r"^([-a-z]+):", (manual.ROOT / "Makefile").read_text(), re.MULTILINE))
    assert {"test", "bench"} <= named <= targets
