import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

REFERENCE_DATA = Path(
    os.environ.get(
        "SIMSTUDY_REFERENCE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"
    )
)
if REFERENCE_DATA.is_dir():  # so that no test downloads a named data set
    os.environ["SIMSTUDY_DATA"] = str(REFERENCE_DATA.resolve() / "upstream")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data and reference results, which the repository does not carry."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the reference data are absent: set SIMSTUDY_REFERENCE_DATA to their folder")
    return REFERENCE_DATA
