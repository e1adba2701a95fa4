"""The built wheel holds all that the product needs, and runs away from the checkout."""

import ast
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution, packages_distributions
from pathlib import Path

import pytest

import simstudy
from tests.pages import ROOT

SCRIPT = """
import sys
from importlib.metadata import distribution
from pathlib import Path

import simstudy

assert Path(simstudy.__file__).is_relative_to(sys.argv[1]), simstudy.__file__
main = distribution("simstudy").entry_points["simstudy"].load()
assert main("sweep --replicates 1 --jobs 1 --no-plot".split()) == 0
assert main("report results/tapia.nc --where snr=low --where f=0.5 --measures error".split()) == 0
assert main("init copy --from mirrored".split()) == 0
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """A wheel built by way of a source archive, as a release is, and unpacked as pip would."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, timeout=100)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_the_wheel_holds_the_package_and_the_scenarios(unpacked):
    scenarios = {"scenarios" / name: data for name, data in contents(ROOT / "scenarios").items()}
    assert contents(unpacked / "simstudy") == contents(ROOT / "simstudy") | scenarios
    installed = {"simstudy", f"simstudy-{simstudy.__version__}.dist-info"}
    assert {path.name for path in unpacked.iterdir()} == installed


def test_the_wheel_runs_in_an_empty_folder(unpacked):
    command = [sys.executable, "-B", "-c", SCRIPT, unpacked]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(unpacked)}, check=True, timeout=300)
    assert simstudy.load("results/tapia.nc")["error"].count() == 8
    assert Path("results/tapia.html").exists() and Path("mirrored.py").exists()


def test_every_library_that_is_imported_is_required(unpacked):
    """The tests' own libraries could hide one that a plain install lacks."""
    requirements = Distribution.at(next(unpacked.glob("*.dist-info"))).requires
    plain = {re.match(r"[\w-]+", line)[0].lower() for line in requirements if "extra" not in line}
    # numba and pydantic pin these two, and only a cluster needs Dask.
    allowed = plain | {"simstudy", "llvmlite", "pydantic-core", "distributed"}
    imported = set()
    for file in unpacked.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                imported.update(name.partition(".")[0] for name in names)
    makers = packages_distributions()
    needed = {makers.get(name, [name])[0] for name in imported - sys.stdlib_module_names}
    assert {name.lower().replace("_", "-") for name in needed} - allowed == set()
