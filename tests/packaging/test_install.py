"""Real installers put Unstall outside the checkout, where it must answer as it does here."""

import itertools
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.command import CASES, unstall
from tests.lab import binaries

pytestmark = pytest.mark.tools

# Each installer, each artefact and each Python once.
COVERING = [("pip", "wheel", "3.11"), ("pipx", "sdist", "3.12"), ("uv", "git", "3.13")]
MATRIX = [
    pytest.param(*each, marks=() if each in COVERING else pytest.mark.soak)
    for each in itertools.product(*zip(*COVERING, strict=True))
]
DUMP = CASES / "captured/ip-exhausted"
QUESTIONS = [
    ("demo",),
    ("why", "-f", DUMP),
    ("why", "-f", DUMP, "-o", "html"),
    ("check", "--instance-type", "t3.medium", "--pods", "200"),
]


def python_of(version):
    is_ours = version == "{}.{}".format(*sys.version_info)
    return sys.executable if is_ours else binaries.tool("python", version)


def package_files(clone):
    source = clone / "src"
    return {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}


class Machine:
    """A folder to install into, with no working compiler and no checkout in sight."""

    def __init__(self, home):
        self.home, self.bin = home, home / "bin"
        self._environment = os.environ | {
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "PYTHONPATH": "",
            "PYTHONIOENCODING": "utf-8",
            "COLUMNS": "80",
            "CC": "false",
            "CXX": "false",
            "PIP_COMPILE": "false",  # bytecode for the dependencies takes most of pip's time
            "PIPX_HOME": str(home / "tools"),
            "PIPX_BIN_DIR": str(self.bin),
            "PIPX_MAN_DIR": str(home / "man"),
            "PIPX_DEFAULT_BACKEND": "pip",
            "UV_TOOL_DIR": str(home / "tools"),
            "UV_TOOL_BIN_DIR": str(self.bin),
            "UV_PYTHON_DOWNLOADS": "never",
        }

    def run(self, *words):
        return subprocess.run(
            words, cwd=self.home, env=self._environment, capture_output=True, encoding="utf-8"
        )

    def install(self, installer, artefact, python):
        if installer == "pip":
            subprocess.run([python, "-m", "venv", self.home], check=True)
            return self.run(self.bin / "pip", "install", artefact)
        verb = ("tool", "install") if installer == "uv" else ("install",)
        return self.run(sys.executable, "-m", installer, *verb, "--python", python, artefact)


@pytest.fixture
def machine(tmp_path):
    yield Machine(tmp_path)
    shutil.rmtree(tmp_path)  # the whole matrix would leave gigabytes


@pytest.mark.parametrize(("installer", "artefact", "version"), MATRIX)
def test_an_installed_copy_answers_as_the_checkout_does(
    installer, artefact, version, artefacts, machine
):
    installed = machine.install(installer, artefacts[artefact], python_of(version))
    assert installed.returncode == 0, installed.stderr
    assert list(machine.home.glob(f"**/python{version}/site-packages/unstall/py.typed"))
    for words in QUESTIONS:
        answer = machine.run(machine.bin / "unstall", *words)
        assert (answer.returncode, answer.stdout, answer.stderr) == unstall(*words)
    kubectl = binaries.binary("kubectl")
    answer = machine.run(kubectl, "unstall", "why", "-f", DUMP)
    assert (answer.returncode, answer.stdout, answer.stderr) == unstall("why", "-f", DUMP)
    assert machine.run(kubectl, "__complete", "unstall", "wh").stdout.startswith("why\t")


def test_the_wheel_is_pure_python_and_holds_every_file_of_the_package(clone, artefacts):
    assert artefacts["wheel"].name.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(artefacts["wheel"]) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == package_files(clone)


def test_the_sdist_holds_only_what_builds_the_wheel(clone, artefacts):
    with tarfile.open(artefacts["sdist"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    beside = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert names == beside | {f"src/{name}" for name in package_files(clone)}
