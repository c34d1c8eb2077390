"""The product's own settings, on a throwaway home. Under `tests.team`, on the servers too."""

import atexit
import os
import shutil
import sys
import tempfile

from tests import team

# The tests start hundreds of processes, and each would otherwise compile MSOD's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# The arrays are small, and the suite has a process for each core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

for name in [name for name in os.environ if name.startswith("MSOD_") and "_TEST_" not in name]:
    del os.environ[name]
os.environ["MSOD_HOME"] = tempfile.mkdtemp(prefix="msod-test-")
atexit.register(shutil.rmtree, os.environ["MSOD_HOME"], ignore_errors=True)
if team.RUNNING:
    os.environ |= team.fresh_settings()

from msod_site.settings import *  # noqa: E402, F403
from msod_site.settings import DATABASES  # noqa: E402

# The installation's own database, so that a real server and worker can share it with the test.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
if not team.RUNNING:
    DATABASES["default"]["OPTIONS"]["init_command"] += "PRAGMA synchronous=OFF;"
PASSWORD_HASHERS = ["tests.support.QuickHasher"]
