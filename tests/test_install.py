"""`snn-ww run` from a fresh install outside the checkout, on each supported Python and with the
lowest versions of the dependencies that are allowed."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from commands import SET_TINY, save_digits

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]


def shell(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def interpreter(version):
    """A Python of this version, on the PATH or among pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    candidates = [shutil.which(f"python{version}"), *pyenv.glob(f"{version}.*/bin/python")]
    for python in filter(None, candidates):
        if subprocess.run([python, "--version"], capture_output=True).returncode == 0:
            return python
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture(scope="module", params=["wheel", "git"])
def requirement(request, tmp_path_factory):
    if request.param == "git":
        if not (CHECKOUT / ".git").exists():
            pytest.skip("this copy is not a git repository")
        return f"git+{CHECKOUT.as_uri()}"
    folder = tmp_path_factory.mktemp("wheel")
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_install_and_run(version, requirement, tmp_path):
    programs = tmp_path / "venv" / "bin"
    shell(interpreter(version), "-m", "venv", "venv", cwd=tmp_path)
    shell(programs / "python", "-m", "pip", "install", "--quiet", requirement, cwd=tmp_path)
    shell(programs / "python", "-c", "import brian2", cwd=tmp_path)
    shell(programs / "snn-ww", "run", "--quiet", "--out", "result", cwd=tmp_path)
    shutil.rmtree(programs.parent)
    metrics = json.loads((tmp_path / "result" / "metrics.json").read_text())
    assert metrics["accuracy"] > 0.9
    assert metrics["versions"]["python"].startswith(f"{version}.")
    assert (tmp_path / "result" / "report.html").stat().st_size > 100_000


def test_the_lowest_allowed_versions_work(tmp_path):
    """What these depend on in turn is as new as they allow, as it would be for a user."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    bounds = project["dependencies"] + extras["dask"] + extras["neo"]
    pins = [bound.replace(">=", "==", 1) for bound in bounds]
    python, program = (tmp_path / "venv" / "bin" / name for name in ("python", "snn-ww"))
    shell(interpreter("3.11"), "-m", "venv", "venv", cwd=tmp_path)
    shell(python, "-m", "pip", "install", "--quiet", "--no-compile", CHECKOUT, *pins, cwd=tmp_path)
    shell(python, "-c", "import distributed, neo, openpyxl, pydantic", cwd=tmp_path)

    listing = shell(program, "--help", cwd=tmp_path).partition("Commands:")[2]
    for command in [line.split()[0] for line in listing.strip().splitlines()]:
        assert "Options:" in shell(program, command, "--help", cwd=tmp_path)
    shell(program, "label", cwd=tmp_path, status=2)
    digits = save_digits(tmp_path / "digits.npz")
    shell(program, "run", "--data", digits, *SET_TINY, "-q", "--out", ".", cwd=tmp_path)
    backends = ["--backend", "event", "--backend", "brian2-runtime"]
    shell(program, "compare", "model.npz", *backends, "--images", "1", "--out", ".", cwd=tmp_path)
    comparison = json.loads((tmp_path / "comparison.json").read_text())
    assert comparison["layers"]["map"]["winner_agreement"] == 1
    shutil.rmtree(tmp_path / "venv")
