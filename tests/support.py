import os

import pytest


def unavailable(reason):
    """Skip for want of something outside the project, except in CI, which must have it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
