import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Host name and process id", max_length=300, unique=True
                    ),
                ),
                ("home", models.CharField(max_length=32)),
                ("device", models.CharField(max_length=300)),
                ("queues", models.JSONField(default=list)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "function",
                    models.CharField(
                        help_text="Dotted name, called with the params", max_length=200
                    ),
                ),
                ("params", models.JSONField(default=dict)),
                ("title", models.CharField(max_length=300)),
                (
                    "queue",
                    models.CharField(
                        choices=[("short", "Short"), ("long", "Long"), ("gpu", "GPU")],
                        default="short",
                        max_length=10,
                    ),
                ),
                (
                    "routine",
                    models.BooleanField(default=False, help_text="Listed only when it fails"),
                ),
                (
                    "home",
                    models.CharField(
                        blank=True,
                        help_text="Set if it needs the files of one MSOD_HOME's machine",
                        max_length=32,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("waiting", "Waiting for its parts"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(default=0, help_text="Raised by each claim"),
                ),
                (
                    "worker",
                    models.CharField(
                        blank=True, help_text="Who made the last claim", max_length=300
                    ),
                ),
                (
                    "turn",
                    models.CharField(
                        blank=True, help_text="What this attempt has to itself", max_length=100
                    ),
                ),
                (
                    "losses",
                    models.PositiveIntegerField(
                        default=0, help_text="Attempts that died unexpectedly"
                    ),
                ),
                (
                    "progress",
                    models.FloatField(default=0, help_text="0 to 1, of the current stage"),
                ),
                ("message", models.CharField(blank=True, max_length=300)),
                (
                    "checkpoint",
                    models.CharField(blank=True, help_text="A name in storage", max_length=200),
                ),
                ("result", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "seen_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Last message or heartbeat"
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        help_text="Which created it",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="jobs.job",
                    ),
                ),
                (
                    "parts",
                    models.ManyToManyField(
                        help_text="What it last waited for", related_name="wholes", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LogLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Picture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("caption", models.CharField(max_length=300)),
                ("sha256", models.CharField(max_length=64)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pictures",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Point",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("step", models.IntegerField()),
                ("values", models.JSONField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="points",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
    ]
