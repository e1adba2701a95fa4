import csv
import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.analysis import formats
from simstudy.analysis.escaping import latex_text, markdown_text, spreadsheet_text
from simstudy.analysis.spreadsheet import csv_text
from simstudy.analysis.tables import build_table, summary_text

AWKWARD = ["=1+1", "[a]_b & 5% {c} #$^~\\input{x}", "*x* | <b>y</b> [z](w)", "W" * 150]


def everything_shown(cube):
    """The words of each kind of table and figure."""
    table = build_table(cube)
    figure = simstudy.plot(cube, measures="error")
    texts = [formats.text(table), formats.markdown(table), formats.latex(table), csv_text(cube)]
    texts += [" ".join(text.get_text() for text in figure.texts)]
    texts += [" ".join(simstudy.summarize(cube).attrs["caveats"])]
    return [" ".join(text.split()) for text in texts]


def test_the_summary_is_shaped_like_the_papers_table(make_cube):
    cube = make_cube(replicates=4)
    cube["error"][:] = [0.1, 0.2, 0.3, 0.4]
    cube["fdr90"][:] = [0.5, 0.7, np.nan, np.nan]
    cube["fdr90"][:, 0] = np.nan
    text = formats.text(build_table(cube, ["error", "fdr90"]))
    block = [re.split(" {2,}", line) for line in text.split("\n\n")[2].splitlines()]
    assert block[:2] == [["snr = high"], ["", "f = -1", "f = 0.2", "f = 0.35", "f = 0.5"]]
    assert block[3:] == [
        ["error", *["0.25 (0.13) ±0.06"] * 4],
        ["fdr90", "NA n=0", *["0.60 (0.14) ±0.10 n=2"] * 3],
    ]


def test_error_curves_show_each_cells_own_sizes(curves):
    curves["error"].loc[{"prefilter": 8, "subset_size": [16, 30]}] = np.nan
    first, second, seconds = build_table(curves).blocks
    assert first.columns == ["apparent (biased)", "internal-cv (biased)", "external-cv", "test"]
    assert [label for label, _ in first.rows] == ["1", "2", "4", "8"]
    assert (second.heading, len(second.rows)) == ("error: prefilter = 30", 6)
    assert seconds.columns == ["prefilter = 8", "prefilter = 30"]


def test_a_long_ladder_is_thinned_but_not_in_csv(make_cube):
    cube = make_cube({}, estimators=["test"], sizes=range(1, 201))
    [block] = build_table(cube, "error").blocks
    assert [int(label) for label, _ in block.rows] == [1, 2, 4, 8, 16, 32, 64, 128, 200]
    assert len(csv_text(cube, "error").splitlines()) == 201


@pytest.mark.parametrize("measures", [None, "error"])
@pytest.mark.parametrize("versus", [None, {"C": 1}])
@pytest.mark.parametrize(
    "sweep",
    [
        {"C": list(range(1, 14))},
        {"C": [1, 2], "selector": AWKWARD, "folds": [5, 10], "classifier": AWKWARD},
    ],
)
def test_text_fits_100_columns_and_loses_no_entry(make_cube, sweep, measures, versus):
    cube = make_cube(sweep, title="A long title " * 20)
    text = formats.text(build_table(cube, measures, versus))
    assert max(map(len, text.splitlines())) <= 100
    table = simstudy.contrast(cube, measures, C=1) if versus else simstudy.summarize(cube, measures)
    assert len(re.findall(r"±\d", text)) == len(table)


@pytest.mark.parametrize("measures", [["error"], ["error", "genes"]])
def test_each_entry_stands_under_its_own_labels(make_cube, measures):
    cube = make_cube({"C": [1, 2], "folds": [3, 4, 5], "true_genes": [6, 7]})
    code = 100 * cube["C"] + 10 * cube["folds"] + cube["true_genes"]
    cube["error"] = cube["genes"] = code + 0 * cube["error"]
    checked = 0
    for block in build_table(cube, measures).blocks:
        for label, entries in block.rows:
            for column, entry in zip(block.columns, entries, strict=True):
                digits = re.findall(r"\d", f"{block.heading} {label} {column}")
                assert entry.value == "".join(digits) + " (0)"
                checked += 1
    assert checked == 12 * len(measures)


@pytest.mark.parametrize("versus", [None, {"f": -1}])
def test_csv_holds_the_data_frame_to_a_fraction_of_its_error(cube, versus):
    cube["fdr90"][0, 1] = np.nan
    read = pd.read_csv(io.StringIO(csv_text(cube, versus=versus)))
    exact = simstudy.contrast(cube, **versus) if versus else simstudy.summarize(cube)
    assert list(read.columns) == [*exact.columns, "note"]
    assert read[["snr", "f", "measure", "n"]].equals(exact[["snr", "f", "measure", "n"]])
    for name in exact.columns[3:-1]:
        assert read[name].isna().equals(exact[name].isna())
        assert ((read[name] - exact[name]).abs() / exact.mcse).max() < 0.03


def test_arrays_and_the_synthetic_bank_are_noted_everywhere(cube):
    for text in everything_shown(cube):
        assert "far lower than a real study" in text and re.search("is synthetic|synthetic n", text)


def test_real_data_and_bias_are_noted_everywhere(curves):
    for text in everything_shown(curves.sel(estimator="internal-cv")):
        assert "says nothing of new samples" in text and "biased" in text.lower()


def test_failures_are_noted_everywhere(cube):
    cube["status"][0, 0, :3] = [1, 2, 2]
    for text in everything_shown(cube):
        assert "96 results, these are left out: 1 failed and 2 not run" in text


def test_caveats_follow_the_values_behind_named_levels(make_cube):
    cube = make_cube({"resample": {"arrays": "genes", "paper": "arrays"}}, noise="bank.csv")
    assert "far lower" in summary_text(cube.sel(resample="paper"))
    assert simstudy.summarize(cube.sel(resample="arrays")).attrs["caveats"] == []
    rows = list(csv.DictReader(io.StringIO(csv_text(cube, "error"))))
    assert ["far lower" in row["note"] for row in rows] == [False, True]
    assert "far lower" in csv_text(cube, "error", {"resample": "paper"})


def test_csv_marks_only_the_biased_rows(curves):
    for row in csv.DictReader(io.StringIO(csv_text(curves))):
        assert ("biased" in row["note"]) == (row["estimator"] in ("apparent", "internal-cv"))


def test_names_stay_text(make_cube):
    rows = csv.DictReader(io.StringIO(csv_text(make_cube({"selector": AWKWARD}), "error")))
    assert [row["selector"] for row in rows] == ["'=1+1", *AWKWARD[1:]]
    texts = ["-1", "-1e-3", "-1+2", "@x", " +cmd", "a=b"]
    assert list(map(spreadsheet_text, texts)) == ["-1", "-1e-3", "'-1+2", "'@x", "' +cmd", "a=b"]
    assert markdown_text(AWKWARD[2]) == r"\*x\* \| \<b\>y\</b\> [z\](w)"
    assert markdown_text("_true_error_") == r"\_true_error\_"
    assert latex_text(AWKWARD[1]) == (
        r"{[}a{]}\_b \& 5\% \{c\} \#\$\textasciicircum{}\textasciitilde{}\textbackslash{}input\{x\}"
    )
    assert latex_text("[-1, -2] 0.5-1") == "{[}$-$1, $-$2{]} 0.5-1"
    assert "\x1b" not in summary_text(make_cube(title="red \x1b[31m"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_fits_the_page(make_cube, cube, curves, tmp_path):
    awkward = make_cube({"selector": AWKWARD[:3], "C": [1]}, title=AWKWARD[1])
    tables = [build_table(cube), build_table(cube, versus={"f": -1}), build_table(curves)]
    body = "\n".join(map(formats.latex, [*tables, build_table(awkward, "error")]))
    page = (
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "t.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout and "too large" not in run.stdout


def test_the_text_says_what_each_measure_means_unless_they_were_named(cube):
    assert re.search(r"(?m)^  te90 +the meaning of te90$", summary_text(cube))
    assert "the meaning of" not in formats.text(build_table(cube, ["te90"]))


@pytest.mark.parametrize("measures", [["recall"], ["recall", "error"]])
def test_a_last_setting_of_many_levels_runs_down_the_rows(make_cube, measures):
    cube = make_cube({"snr": [1.0, 2.0], "total_genes": [30, 40, 50, 60, 70, 80]})
    blocks = build_table(cube, measures).blocks
    assert [block.heading for block in blocks] == measures
    assert (blocks[0].columns, len(blocks[0].rows)) == (["snr = 1", "snr = 2"], 6)
