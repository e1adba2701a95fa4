"""The analysis of cubes that sweeps wrote, as opposed to cubes built by hand."""

import html
import re
import shlex
from pathlib import Path

import pytest
import xarray as xr

import simstudy
from simstudy.cli import main
from tests.pages import follow

SCENARIO = r"""
title = "Quotes \" and \\ and 🧬 </pre>"
replicates = 2
[data]
noise = "my bank.csv"
total_genes = 12
true_genes = 3
[validation]
folds = 3
[sweep]
snr = { "very low" = 0.3, high = [2, 4] }
C = [1, 0.5]
prefilter = [5, "all"]
selector = [{ use = "mine.py:rank", step = -1, share = 1.0 }, "f-ratio"]
"""


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_scenario_in_a_report_makes_the_same_cube(monkeypatch):
    bank = simstudy.generate(total_genes=12, true_genes=0)[0].T
    xr.DataArray(bank).to_pandas().add_prefix("a").add_prefix("g", axis=0).to_csv("my bank.csv")
    Path("mine.py").write_text(
        "def rank(X, y, rng, step, share):\n"
        "    assert type(share) is float  # to scikit-learn, 1.0 is all and 1 is one\n"
        "    return X.var(0).argsort()[::step]"
    )
    Path("study.toml").write_text(SCENARIO, encoding="utf-8")
    assert main(["sweep", "study.toml", "--jobs=1", "--no-plot", "--set", "seed=5"]) == 0
    assert main(["report", "results/study.nc", "--measures=error", "--where=snr=high"]) == 0

    monkeypatch.chdir("results")
    page = Path("study.html").read_text(encoding="utf-8")
    scenario = re.search(r'(?s)<pre id="scenario">(.*?)</pre>', page)[1]
    Path("study-again.toml").write_text(html.unescape(scenario), encoding="utf-8")
    command = html.unescape(re.search("<code>simstudy (.*?)</code>", page)[1])
    assert main([*shlex.split(command), "--jobs=1", "--no-plot"]) == 0
    first, second = simstudy.load("study.nc"), simstudy.load("results/study-again.nc")
    xr.testing.assert_equal(first.drop_vars("seconds"), second.drop_vars("seconds"))
    assert first.title == second.title


def test_the_manuals_examples_run():
    simstudy.sweep("tapia", out="results/tapia.nc", jobs=1, replicates=2)
    follow("docs/analysis.md")
    assert Path("optimism.pdf").exists() and Path("results/tapia-heatmap.png").exists()
    assert "synthetic-self-self is synthetic" in Path("tapia.html").read_text(encoding="utf-8")
