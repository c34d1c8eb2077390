"""The editor in a real browser on a real site, and click-to-segment on real photographs."""

import django
from django.core.management import call_command

from benchmarks.rows import Row


def rows() -> list[Row]:
    django.setup()
    call_command("migrate", verbosity=0)
    from benchmarks import _clicking, _editing

    return [*_editing.rows(), *_clicking.rows()]
