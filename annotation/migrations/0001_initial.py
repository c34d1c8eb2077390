import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import annotation.models.gaze


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasets", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("submitted", "Submitted"),
                            ("skipped", "Skipped"),
                            ("returned", "Returned"),
                            ("released", "Released"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("is_correction", models.BooleanField(default=False)),
                (
                    "from_gaze",
                    models.BooleanField(
                        default=False, help_text="A vote that takes no rater's place"
                    ),
                ),
                ("skip_reason", models.CharField(blank=True, max_length=300)),
                (
                    "left_out",
                    models.BooleanField(
                        default=False, help_text="A reviewer took it out of the merge"
                    ),
                ),
                ("reserved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "started_at",
                    models.DateTimeField(help_text="Null while it is only a look-ahead", null=True),
                ),
                ("touched_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "active_seconds",
                    models.FloatField(default=0, help_text="Over all its submissions"),
                ),
                (
                    "agreement",
                    models.FloatField(help_text="IoU with the majority of the others", null=True),
                ),
                ("sensitivity", models.FloatField(null=True)),
                ("specificity", models.FloatField(null=True)),
                ("gold_iou", models.FloatField(null=True)),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="datasets.sample",
                    ),
                ),
                (
                    "sources",
                    models.ManyToManyField(
                        help_text="What a correction is of", related_name="+", to="datasets.mask"
                    ),
                ),
                (
                    "start_mask",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasets.mask",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WantedEmbedding",
            fields=[
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="datasets.revision",
                    ),
                ),
                (
                    "place",
                    models.PositiveSmallIntegerField(
                        help_text="In the person's queue; 0 is on screen"
                    ),
                ),
                ("wanted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.TextField(blank=True, help_text="Why it could not be embedded")),
            ],
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="draft",
                        serialize=False,
                        to="annotation.assignment",
                    ),
                ),
                (
                    "runs",
                    models.JSONField(
                        help_text="Label, length, label, length… over the rows, end to end"
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("aids", models.JSONField(default=list)),
                (
                    "seconds",
                    models.FloatField(
                        default=0, help_text="Active time, earlier submissions included"
                    ),
                ),
                (
                    "writer",
                    models.CharField(help_text="The browser tab that wrote it", max_length=32),
                ),
                (
                    "count",
                    models.PositiveIntegerField(
                        default=0, help_text="How many changes that tab had made"
                    ),
                ),
                (
                    "submitted",
                    models.BooleanField(
                        default=False, help_text="Unchanged since it was submitted"
                    ),
                ),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Campaign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("guidelines", models.TextField(blank=True)),
                (
                    "query",
                    models.TextField(blank=True, help_text="The filter that chose its samples"),
                ),
                ("raters", models.PositiveSmallIntegerField(default=3)),
                (
                    "adaptive",
                    models.BooleanField(
                        default=False, help_text="Two first; more where they disagree"
                    ),
                ),
                (
                    "adaptive_iou",
                    models.FloatField(default=0.85, help_text="Two raters agree from this IoU up"),
                ),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("majority", "Majority"),
                            ("staple", "STAPLE"),
                            ("at-least", "At least k"),
                            ("union", "Union"),
                            ("intersection", "Intersection"),
                        ],
                        default="majority",
                        max_length=12,
                    ),
                ),
                (
                    "min_votes",
                    models.PositiveSmallIntegerField(default=2, help_text='The k of "at least k"'),
                ),
                (
                    "accept_from",
                    models.FloatField(
                        default=0.8,
                        help_text="The agreement that needs no review; null reviews all",
                        null=True,
                    ),
                ),
                (
                    "all_annotators",
                    models.BooleanField(default=True, help_text="Including those who join later"),
                ),
                ("allow_proposals", models.BooleanField(default=False)),
                ("show_gaze", models.BooleanField(default=False)),
                ("paused", models.BooleanField(default=False)),
                ("ended", models.BooleanField(default=False)),
                (
                    "for_corrections",
                    models.BooleanField(
                        default=False,
                        help_text="Unlisted: holds corrections of samples that are in no campaign",
                    ),
                ),
                (
                    "for_gaze",
                    models.BooleanField(
                        default=False,
                        help_text="Unlisted: holds the masks from gaze that go to review alone",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="campaigns",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "merge_job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="campaign",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="annotation.campaign",
            ),
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("x", models.FloatField()),
                ("y", models.FloatField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Consistency",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("score", models.FloatField(help_text="Mean leave-one-out NSS", null=True)),
                (
                    "observers",
                    models.JSONField(
                        help_text="By pseudonym: fixations, milliseconds, NSS or null"
                    ),
                ),
                (
                    "fixations",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consistency",
                        to="datasets.fixationset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FoundObjects",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stamp",
                    models.CharField(help_text="Of the pixels and the fixations", max_length=32),
                ),
                (
                    "regions",
                    models.JSONField(help_text="Top, left, height, width and runs of each"),
                ),
                (
                    "sample",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="found_objects",
                        to="datasets.sample",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GazeImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("uploading", "Uploading"),
                            ("preview", "Preview"),
                            ("importing", "Importing"),
                            ("done", "Done"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=annotation.models.gaze._new_salt,
                        help_text="Names its staging folder",
                        max_length=32,
                    ),
                ),
                (
                    "manifest",
                    models.JSONField(
                        default=dict, help_text="An upload's [size, modified] by path"
                    ),
                ),
                (
                    "reading",
                    models.JSONField(default=dict, help_text="The columns and detector asked for"),
                ),
                ("problem", models.TextField(blank=True, help_text="Why it can't be read")),
                (
                    "choices",
                    models.JSONField(default=dict, help_text="Matches, geometry and filters"),
                ),
                ("outcome", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaze_imports",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GazeMask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "observers",
                    models.JSONField(help_text="The pseudonyms of those whose fixations it used"),
                ),
                ("rule", models.JSONField()),
                ("purged_at", models.DateTimeField(null=True)),
                (
                    "mask",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaze",
                        to="datasets.mask",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GazeStudy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "salt",
                    models.CharField(
                        default=annotation.models.gaze._new_salt,
                        help_text="For observers' keys",
                        max_length=32,
                    ),
                ),
                (
                    "left_out",
                    models.JSONField(default=list, help_text="Pseudonyms that the rule ignores"),
                ),
                ("rule", models.JSONField(default=dict, help_text="As last used")),
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaze_study",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "batch",
                    models.PositiveIntegerField(help_text="The queue works through these in order"),
                ),
                (
                    "gold",
                    models.BooleanField(
                        default=False, help_text="Scores annotators, and is never merged"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("labelling", "Labelling"),
                            ("review", "Review"),
                            ("done", "Done"),
                            ("dropped", "Without a mask when its campaign ended"),
                        ],
                        default="labelling",
                        max_length=10,
                    ),
                ),
                ("wanted", models.PositiveSmallIntegerField()),
                (
                    "taken",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Assignments that hold a place"
                    ),
                ),
                (
                    "edition",
                    models.PositiveIntegerField(
                        default=0, help_text="Raised when its votes change"
                    ),
                ),
                ("due", models.BooleanField(default=False, help_text="Waits for the merging job")),
                (
                    "reviewed",
                    models.BooleanField(default=False, help_text="So only a person may settle it"),
                ),
                (
                    "reopened",
                    models.BooleanField(
                        default=False, help_text="Sent back after its masks were shown"
                    ),
                ),
                (
                    "reason",
                    models.CharField(blank=True, help_text="Why it needs review", max_length=300),
                ),
                ("agreement", models.FloatField(help_text="Mean pairwise IoU", null=True)),
                ("boundary_f", models.FloatField(null=True)),
                ("kappa", models.FloatField(null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.campaign",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="datasets.sample",
                    ),
                ),
                (
                    "truth",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasets.groundtruth",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="item",
            field=models.ForeignKey(
                help_text="Null if correcting",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="annotation.item",
            ),
        ),
        migrations.CreateModel(
            name="Observer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pseudonym", models.CharField(max_length=200)),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="A digest of group and name", max_length=32
                    ),
                ),
                (
                    "search_key",
                    models.CharField(blank=True, help_text="Of the bare name", max_length=32),
                ),
                (
                    "name",
                    models.TextField(
                        blank=True, help_text="Kept only on request, and shown only to admins"
                    ),
                ),
                ("purged_at", models.DateTimeField(null=True)),
                (
                    "fingerprints",
                    models.JSONField(
                        default=list, help_text="Of the viewings that a purge deleted"
                    ),
                ),
                (
                    "leftovers",
                    models.JSONField(
                        default=list, help_text="Files that a purge has yet to delete"
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observers",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("active", models.BooleanField(default=True)),
                (
                    "blindfolded",
                    models.BooleanField(default=False, help_text="Gave up a reviewer's sight"),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="annotation.campaign",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "aids",
                    models.JSONField(
                        default=list, help_text="The names of the assisting tools used"
                    ),
                ),
                ("active_seconds", models.FloatField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "mask",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.mask",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="latest",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotation.submission",
            ),
        ),
        migrations.CreateModel(
            name="Viewing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "fingerprint",
                    models.CharField(help_text="Of what the export said", max_length=32),
                ),
                (
                    "values",
                    models.BinaryField(
                        help_text="x, y, start and duration of each, little-endian doubles"
                    ),
                ),
                (
                    "degree",
                    models.FloatField(help_text="Pixels of the sample to one degree", null=True),
                ),
                (
                    "observer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="viewings",
                        to="annotation.observer",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="viewings",
                        to="datasets.sample",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=[
                    "campaign",
                    "state",
                    "batch",
                    "sample",
                    "gold",
                    "reopened",
                    "taken",
                    "wanted",
                ],
                name="queue",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["sample", "state", "gold", "campaign"], name="spoken_for"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["state", "agreement", "id", "campaign"], name="worst_first"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(condition=models.Q(("due", True)), fields=["campaign"], name="due"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("sample", "campaign"), name="one_item_each"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.CheckConstraint(
                condition=models.Q(("taken__lte", models.F("wanted"))), name="never_over_assigned"
            ),
        ),
        migrations.AddConstraint(
            model_name="observer",
            constraint=models.UniqueConstraint(fields=("dataset", "pseudonym"), name="pseudonyms"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("campaign", "user"), name="one_seat_each"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["campaign", "status", "user"], name="turns"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("item", "user"), name="one_turn_each"),
        ),
    ]
