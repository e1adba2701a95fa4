"""What every format is read into."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Matrix:
    """Expression values, and whatever the source says about their samples."""

    values: pd.DataFrame  # samples × genes, float64, with names as text
    annotation: pd.DataFrame = field(default_factory=pd.DataFrame)  # text; a row for each sample
    named: bool = True  # false where the reader had to make up the samples' names
