import os
from pathlib import Path

import pytest

from tests.support import unavailable


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's real files."""
    folder = os.environ.get("MSOD_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        unavailable("MSOD_TEST_DATA does not name a folder of real data")
    return Path(folder).resolve()
