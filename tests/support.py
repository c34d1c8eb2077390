import os

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """The product's own algorithm, so that a real server can check what a test has hashed."""

    iterations = 1


def unavailable(reason):
    """Skip for want of something outside the project, except in CI, which must have it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
