import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data and reference results, which the repository does not carry."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SIMSTUDY_REFERENCE_DATA", default))
    if not folder.is_dir():
        pytest.skip("the reference data are absent: set SIMSTUDY_REFERENCE_DATA to their folder")
    return folder
