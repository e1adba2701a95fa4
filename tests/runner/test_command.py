"""The sweep command: its files, messages, refusals and dry run."""

import re
from pathlib import Path

import pytest

import simstudy
from simstudy.runner import dry_run
from tests.runner.helpers import TINY, assert_same, tiny, write_scenario


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_sweep_writes_a_cube_a_figure_and_a_summary(command, tiny_cube):
    ended = command("sweep", write_scenario(TINY))
    assert ended.status == 0
    assert "f: -1, 0.5\n  snr: low, high\n" in ended.err
    assert "24/24 results" in ended.err
    assert ended.tally == "24 results: 24 computed, 0 reused, 0 failed"
    assert ended.out == command("summary", "results/study.nc").out
    assert Path("results/study.png").read_bytes().startswith(b"\x89PNG")
    assert_same(simstudy.load("results/study.nc"), tiny_cube)


def test_the_bare_command_runs_tapia(command):
    ended = command("sweep", "--replicates", "1", "--jobs", "1", "--no-plot", "--quiet")
    assert ended.tally == "8 results: 8 computed, 0 reused, 0 failed"
    assert "%|" not in ended.err
    assert sorted(path.name for path in Path("results").iterdir()) == ["tapia.journal", "tapia.nc"]


def test_set_drops_a_dimension(sweep, tiny_cube):
    sweep("--set", "snr=high", "--set", "sweep.f=[0.5]", "--out", "part.nc")
    assert_same(simstudy.load("part.nc"), tiny_cube.sel(snr="high", f=[0.5], drop=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "results"], "cannot write results: it is a folder"),
        (["--out", "new/"], "it names a folder"),
        (["--out", ""], "cannot write"),
        (["--out", "study.toml/cube.nc"], "cannot write study.toml/cube.nc"),
        (["--out", "x" * 300 + ".nc"], "cannot write"),
        (["--jobs", "0"], "jobs must be"),
        (["--scheduler", " "], "address is empty"),
        (["--replicates", "0"], "replicates"),
        (["--replicates", "3000000"], "limit"),
        (["--set", "true_genes=13"], "true_genes"),
        (["--set", "noise=absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_gets_one_message_and_touches_nothing(sweep, before_each, options, message):
    sweep("--replicates", "1")
    before, computed = files(), []
    before_each(lambda *result: computed.append(result))
    ended = sweep(*options)
    assert (ended.status, ended.out, computed) == (2, "", [])
    assert len(ended.err.splitlines()) == 1
    assert message in ended.err
    assert files() == before


def test_a_dry_run_times_trials_and_writes_nothing(sweep, monkeypatch):
    monkeypatch.setattr(dry_run, "LONGEST_WAIT", 120)
    ended = sweep("--dry-run")
    assert ended.status == 0
    assert "4 cells × 6 replicates = 24 results" in ended.out
    assert "24 to compute, 0 to reuse" in ended.out
    assert re.search(r"Time: +about \d+ s with 1 worker", ended.out)
    assert not Path("results").exists()


def test_a_dry_run_counts_and_times_from_the_journal(sweep):
    sweep()
    before = files()
    seconds = simstudy.load("results/study.nc")["seconds"].mean().item()
    ended = sweep("--dry-run", "--replicates", "2006")
    assert "8000 to compute, 24 to reuse" in ended.out
    assert files() == before
    assert int(re.search(r"about (\d+) s", ended.out)[1]) == pytest.approx(8000 * seconds, abs=1)
    # Numbers of 8 bytes, a status, and 3 bytes for each of 12 genes.
    each = 8 * (len(simstudy.load("results/study.nc").data_vars) - 3) + 1 + 3 * 12
    size = float(re.search(r"([\d.]+)MB", ended.out)[1]) * 1e6
    assert size == pytest.approx(8024 * each, rel=0.1)


def test_a_dry_run_knows_when_the_target_is_met(sweep):
    scenario = tiny(replicates=1000, target_mcse={"error": 0.5})
    sweep(scenario=scenario)
    assert "Results: 0 to compute, 80 to reuse" in sweep("--dry-run", scenario=scenario).out
