"""Time to read an expression table, as a multiple of what `pandas.read_csv` takes."""

import argparse
import io
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy import read_expression

DISTINCT_ROWS = 1000  # writing a table takes far longer than reading it, so its rows repeat


def cases(genes: int, samples: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """A description, the file's text, and what pandas must be told to read it."""
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 2, (DISTINCT_ROWS, samples))
    counts = rng.negative_binomial(1, 0.01, logs.shape)
    gaps = np.where(rng.random(logs.shape) < 0.02, np.nan, logs)

    def text(values: np.ndarray, sep: str = ",", quote: str = "", **style: Any) -> str:
        written = pd.DataFrame(values).to_csv(sep=sep, header=False, index=False, **style)
        rows = written.splitlines()
        header = sep.join(["gene", *(f"s{n}" for n in range(samples))])
        body = (f"{quote}g{n}{quote}{sep}{rows[n % len(rows)]}\n" for n in range(genes))
        return header + "\n" + "".join(body)

    yield "CSV, 4 decimals", text(logs.round(4)), {}
    yield "CSV, 17 digits", text(logs), {}
    yield "TSV, counts", text(counts, "\t"), {"sep": "\t"}
    yield "CSV, quoted names and NA", text(gaps.round(4), quote='"', na_rep="NA"), {}
    european = {"sep": ";", "decimal": ","}
    yield "Semicolons, decimal commas", text(logs.round(4), **european), european
    columns = pd.read_csv(io.StringIO(text(logs.round(4))), index_col=0, dtype=str)
    wide = [",".join([name, *cells]) for name, cells in columns.items()]
    yield "CSV, samples in rows", "\n".join([",".join(["sample", *columns.index]), *wide]), {}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=55_000)
    parser.add_argument("--samples", type=int, default=200)
    args = parser.parse_args()
    logging.getLogger("simstudy").setLevel(logging.ERROR)

    print(f"{args.genes:,} genes x {args.samples} samples; CPU seconds, best of three")
    print(f"{'':30}{'simstudy':>10}{'pandas':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for description, text, options in cases(args.genes, args.samples):
            path.write_text(text)
            readers = partial(read_expression, path), partial(pd.read_csv, path, **options)
            ours, theirs = np.min([list(map(seconds, readers)) for _ in range(3)], axis=0)
            print(f"{description:30}{ours:10.2f}{theirs:10.2f}{ours / theirs:8.2f}")


if __name__ == "__main__":
    main()
