import struct
from typing import Any

from django.db import migrations, models


def pack(apps: Any, schema_editor: Any) -> None:
    results = apps.get_model("modeling", "ImageResult").objects
    for pk in list(results.values_list("pk", flat=True)):
        result = results.filter(pk=pk)
        if counts := result.get().counts:
            result.update(histogram=struct.pack("<512I", *counts[0], *counts[1]))


class Migration(migrations.Migration):
    dependencies = [("modeling", "0001_initial")]

    operations = [
        migrations.RenameField("imageresult", "histogram", "counts"),
        migrations.AddField(
            "imageresult",
            "histogram",
            models.BinaryField(help_text="From which its curves are drawn", null=True),
        ),
        # Only the restore of an older backup goes back, and its tables are empty then.
        migrations.RunPython(pack, migrations.RunPython.noop),
        migrations.RemoveField("imageresult", "counts"),
    ]
