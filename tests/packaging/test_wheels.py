"""Installing needs no compiler: uv resolves the dependencies for each system, from wheels alone."""

import itertools
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.tools

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
SYSTEMS = ("manylinux_2_28", "unknown-linux-musl", "apple-darwin", "pc-windows-msvc")
COVERING = [
    ("aarch64", "manylinux_2_28", "3.11"),
    ("aarch64", "apple-darwin", "3.13"),
    ("x86_64", "pc-windows-msvc", "3.12"),
]
# docs/start.md names this gap.
WITHOUT_PYYAML = ("aarch64", "pc-windows-msvc", "3.11")


@pytest.mark.parametrize(
    ("processor", "system", "version"),
    [
        pytest.param(*each, marks=() if each in COVERING else pytest.mark.soak)
        for each in itertools.product(("x86_64", "aarch64"), SYSTEMS, ("3.11", "3.12", "3.13"))
        if each != WITHOUT_PYYAML
    ],
)
def test_every_dependency_has_a_wheel(processor, system, version):
    target = ["--python-platform", f"{processor}-{system}", "--python-version", version]
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--only-binary", ":all:"]
    done = subprocess.run(
        [*resolve, "--no-python-downloads", *target, PROJECT], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "msgspec==" in done.stdout
