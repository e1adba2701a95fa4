"""R's cross-validated elastic net, with α = 0.5 and the classes weighted equally."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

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
