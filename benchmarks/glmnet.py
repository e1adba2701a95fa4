"""R's cross-validated elastic net, with α = 0.5 and the classes weighted equally.

Run as a benchmark, it times `select` beside ten repeats of ten folds of that.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import simstudy
from benchmarks.timing import print_table, seconds

RSCRIPT = shutil.which("Rscript")

_PROGRAM = """
suppressMessages(library(glmnet)); set.seed(1)
y <- scan("y", quiet = TRUE)
X <- matrix(readBin("X", "double", file.size("X") / 8), length(y), byrow = TRUE)
for (line in readLines("training")) {
  i <- scan(text = line, quiet = TRUE) + 1
  fold <- integer(length(i)); fold[order(y[i], runif(length(i)))] <- seq_along(i) %% 10 + 1
  train <- X[i, ]; weights <- 1 / tabulate(y[i] + 1)[y[i] + 1]
  time <- system.time(model <- suppressWarnings(
    cv.glmnet(train, y[i], weights, family = "binomial", alpha = 0.5, foldid = fold)))
  wrong <- (predict(model, X[-i, ], s = "lambda.min") > 0) != y[-i]
  size <- sum(coef(model, s = "lambda.min")[-1] != 0)
  cat(mean(tapply(wrong, y[-i], mean)), size, time[1] + time[2], "\\n")
}
"""


def elastic_net(X, y, training_sets):
    """Balanced errors on the other samples, list sizes and CPU seconds, by training set."""
    with tempfile.TemporaryDirectory() as folder:
        X.astype(float).tofile(Path(folder, "X"))
        np.savetxt(Path(folder, "y"), y, "%d")
        lines = [" ".join(map(str, samples)) + "\n" for samples in training_sets]
        Path(folder, "training").write_text("".join(lines))
        Path(folder, "fit.R").write_text(_PROGRAM)
        printed = subprocess.check_output([RSCRIPT, "fit.R"], cwd=folder, text=True)
    return np.loadtxt(printed.splitlines(), ndmin=2).T


def speed_row(samples, genes, effect):
    y = np.arange(samples) % 2
    X = np.random.default_rng(0).normal(8, 1, (samples, genes))
    X[:, :20] += effect * y[:, None]
    # A hundred folds would take 20 minutes at the largest size, so one stands for them.
    theirs = 100 * elastic_net(X, y, [np.arange(samples // 10, samples)])[2, 0]
    simstudy.select(X[:20, :200], y[:20], repeats=1, jobs=1, progress=False)  # loads the kernels
    ours = seconds(simstudy.select, X, y, jobs=1, progress=False)
    figures = f"{theirs:.0f}", f"{ours:.3g}", f"{theirs / ours:.0f}"
    return f"{samples:,} × {genes:,}", f"{effect}", *figures


if __name__ == "__main__":
    if RSCRIPT:
        # Weak effects can give a narrow verdict, which adds the permutation test.
        work = [(40, 2_000, 1), (140, 18_000, 1), (140, 18_000, 0.5), (1_000, 20_000, 1)]
        print_table(
            "CPU seconds of select, and of nested cv.glmnet (one outer fold, times 100)",
            ["samples × genes", "effect of 20 genes", "cv.glmnet", "select", "times as fast"],
            (speed_row(*each) for each in work),
        )
    else:
        print("Rscript is not on the PATH, so the comparison with glmnet is left out.")
