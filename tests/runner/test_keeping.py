"""A sweep never destroys results."""

import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

import simstudy
from simstudy import cube as cubes
from simstudy.files import replacing
from tests.runner.helpers import assert_same, tiny

CUBE, KEPT = Path("results/study.nc"), Path("results/study.1.nc")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--replicates", "5"], "4 finished results"),
        (["--set", "seed=6"], "24 finished results"),
        (["--set", "f=0.5"], "12 finished results"),
        (["--set", "per_gene=false"], "lacks selection_count, is_true"),
    ],
)
def test_a_cube_with_something_to_lose_is_kept(sweep, options, reason):
    sweep()
    old = CUBE.read_bytes()
    ended = sweep(*options)
    assert f"as {KEPT}" in ended.err
    assert reason in ended.err
    assert KEPT.read_bytes() == old != CUBE.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--fresh"],
        ["--replicates", "7"],
        ["--set", "sweep.f={ half = 0.5, fifth = 0.2, one = -1 }"],
        ["--set", "sweep.C=[2, 1.0]"],
        ["--set", "title=Another"],
        ["--replicates", "1", "--overwrite"],
    ],
)
def test_no_copy_is_made_when_none_is_needed(sweep, options):
    sweep()
    assert sweep(*options).status == 0
    assert sorted(path.name for path in CUBE.parent.iterdir()) == ["study.journal", "study.nc"]


def test_other_files_are_kept_under_the_next_free_number(sweep):
    CUBE.parent.mkdir()
    CUBE.write_text("my notes")
    KEPT.write_text("older notes")
    assert "no cube" in sweep().err
    assert KEPT.read_text() == "older notes"
    assert Path("results/study.2.nc").read_text() == "my notes"


@pytest.mark.parametrize(
    "edit",
    [
        lambda cube: cube.assign(mine=cube["error"] * 2),
        lambda cube: cube.assign_coords(symbol=("gene", list("abcdefghijkl"))),
        lambda cube: cube.assign_coords(replicate=cube["replicate"] + 100),
        lambda cube: cube.sel(snr="low"),
        lambda cube: cube.assign_attrs(provenance="{"),
    ],
)
def test_an_edited_cube_is_kept(sweep, edit):
    sweep()
    edit(simstudy.load(CUBE)).to_netcdf(CUBE)
    old = CUBE.read_bytes()
    assert sweep().status == 0
    assert KEPT.read_bytes() == old


def test_results_that_now_fail_are_kept(sweep, before_each):
    sweep()
    before_each(lambda cell, replicate: 1 / replicate)
    assert "4 finished results" in sweep("--fresh").err


def test_results_of_a_function_with_no_file_are_kept_and_never_reused():
    rank = eval("lambda X, y, rng: rng.permutation(X.shape[1])", {"__name__": "notebook"})
    scenario = tiny(selection={"selector": rank}, sweep={}, replicates=2)
    first = simstudy.sweep(scenario, CUBE, jobs=1)
    second = simstudy.sweep(scenario, CUBE, jobs=1)
    assert (first["seconds"] != second["seconds"]).all()
    xr.testing.assert_identical(simstudy.load(KEPT), first)


def test_a_notebook_keeps_reading_the_cube_that_it_has_open(sweep, tiny_cube):
    sweep()
    with xr.open_dataset(CUBE) as notebook:
        assert sweep("--replicates", "8").status == 0
        assert simstudy.load(CUBE).sizes["replicate"] == 8
        assert_same(notebook, tiny_cube)


def test_a_failed_write_leaves_the_old_cube(sweep, monkeypatch):
    def fill_the_disk(cube, path):
        path.write_text("half a cube")
        raise OSError(28, "No space left on device")

    sweep()
    old = CUBE.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(cubes, "write", fill_the_disk)
        ended = sweep("--replicates", "7")
    assert ended.status == 2
    assert "No space left" in ended.err
    assert CUBE.read_bytes() == old
    assert "0 computed, 28 reused" in sweep("--replicates", "7").tally


def test_what_a_killed_writer_left_is_removed(sweep):
    writers = [replacing(CUBE), replacing(CUBE.with_name("other.nc"))]
    ours, theirs = (writer.__enter__() for writer in writers)
    ours.touch()
    theirs.touch()
    sweep()
    assert (ours.exists(), theirs.exists()) == (False, True)


def test_a_private_cube_and_its_copy_stay_private(sweep):
    sweep()
    CUBE.chmod(0o600)
    sweep("--replicates", "1")
    assert [path.stat().st_mode & 0o777 for path in (CUBE, KEPT)] == [0o600, 0o600]


def test_a_link_is_written_through_and_shares_the_journal(sweep):
    sweep()
    Path("link.nc").symlink_to(CUBE)
    assert "4 computed, 24 reused" in sweep("--out", "link.nc", "--replicates", "7").tally
    assert Path("link.nc").is_symlink()
    assert simstudy.load(CUBE).sizes["replicate"] == 7


def test_what_is_kept_is_judged_by_the_file_and_not_by_a_notebooks_older_cube(sweep):
    sweep("--replicates", "2")
    with xr.open_dataset(CUBE):
        sweep("--replicates", "4")
        sweep("--replicates", "3")
    assert simstudy.load("results/study.1.nc").sizes["replicate"] == 4


@pytest.mark.parametrize("again", ["simstudy.load", "xarray.load_dataset"])
def test_loading_a_cube_that_a_notebook_has_open_does_not_crash_it(sweep, again):
    sweep()
    notebook = (
        f"import simstudy, xarray; held = xarray.open_dataset('{CUBE}')\n"
        f"for _ in range(3): assert {again}('{CUBE}')['error'].equals(held['error'])"
    )
    subprocess.run([sys.executable, "-c", notebook], check=True, timeout=100)
