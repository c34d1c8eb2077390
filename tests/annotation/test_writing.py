import fcntl
import threading

import pytest
from django.db import OperationalError, connection

from annotation.writing import in_turn


def test_a_writer_who_has_waited_out_the_timeout_in_line_gives_up(
    transactional_db, settings, monkeypatch
):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite's writers stand in line.")
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.01)
    with (settings.HOME / "writers.lock").open("a") as ahead:
        fcntl.flock(ahead, fcntl.LOCK_EX)
        threading.Timer(1, ahead.close).start()
        with pytest.raises(OperationalError, match="locked"), in_turn():
            pass
