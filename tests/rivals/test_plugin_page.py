"""docs/plugins.md, followed from top to bottom in an empty folder."""

import re
import shlex
from pathlib import Path

import simstudy
from simstudy.cli import main

PAGE = Path(__file__).resolve().parents[2] / "docs" / "plugins.md"


def follow(page):
    """Save each block that opens with a file's name, and run the others."""
    names = {}
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if file := re.match(r"# (\w+\.\w+)\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, names)
        else:
            for line in block.splitlines():
                program, *words = shlex.split(line)
                assert program == "simstudy"
                quick = ["--jobs", "1", "--no-plot"] if words[0] == "sweep" else []
                assert main([*words, *quick]) == 0, line
    return names


def test_the_page_does_what_it_says(capsys):
    names = follow(PAGE.read_text(encoding="utf-8"))

    gains = simstudy.contrast(simstudy.load("results/mine.nc"), selector="random")
    gains = gains[gains["selector"] == "medians"].set_index("measure")
    assert gains.loc["recall", "low"] > 0.3
    assert gains.loc["true_error", "high"] < -0.1

    bh = simstudy.summarize(simstudy.load("results/bh.nc")).set_index("measure")
    assert (bh.loc["list_fdr", "mean"] <= [0.01, 0.05, 0.2] + 3 * bh.loc["list_fdr", "mcse"]).all()
    assert (bh.loc["recall", "mean"].diff().dropna() > 0.1).all()

    assert simstudy.load("rule.nc")["genes"].mean() < 15
    assert simstudy.load("knn.nc")["true_error"].mean() < 0.2
    assert (names["cube"]["status"] == 0).all()

    with Path("medians.py").open("a") as file:
        file.write("# edited\n")
    capsys.readouterr()
    main(["sweep", "mine.toml", "--jobs", "1", "--no-plot"])
    assert "20 computed, 40 reused" in capsys.readouterr().err
