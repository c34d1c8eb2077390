"""The product's own settings, on a throwaway home."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("MSOD_") and "_TEST_" not in name]:
    del os.environ[name]
os.environ["MSOD_HOME"] = tempfile.mkdtemp(prefix="msod-test-")
atexit.register(shutil.rmtree, os.environ["MSOD_HOME"], ignore_errors=True)

from msod_site.settings import *  # noqa: E402, F403
from msod_site.settings import DATABASES, HOME  # noqa: E402

# A file, as in production: a job's heartbeat writes from a second thread.
DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
