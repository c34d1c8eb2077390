import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CameraProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                ("bands", models.PositiveIntegerField()),
                ("band_axis", models.SmallIntegerField(null=True)),
                ("settings", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="FixationSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "frozen_sha256",
                    models.CharField(help_text="What versions hash. Names no file", max_length=64),
                ),
                (
                    "sha256",
                    models.CharField(
                        help_text="Of the CSV; differs only after a purge", max_length=64
                    ),
                ),
                (
                    "sigma",
                    models.FloatField(help_text="Of the density map, in pixels of the sample"),
                ),
                ("count", models.PositiveIntegerField()),
                ("observers", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Mask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("drawn", "Drawn"),
                            ("imported", "Imported"),
                            ("merged", "Merged"),
                            ("proposed", "Proposed by a model"),
                        ],
                        max_length=10,
                    ),
                ),
                ("coverage", models.FloatField(help_text="The salient share of the pixels")),
                (
                    "doubt",
                    models.FloatField(
                        help_text="0 to 1: how unsure the proposing model was", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TagSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "text",
                    models.TextField(help_text="Sorted lines of facet, tab, value", unique=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                (
                    "key",
                    models.CharField(
                        help_text="The name, case-folded", max_length=240, unique=True
                    ),
                ),
                ("description", models.TextField(blank=True)),
                (
                    "protocol",
                    models.TextField(blank=True, help_text="How it was captured and labelled"),
                ),
                ("licence", models.TextField(blank=True)),
                ("citation", models.TextField(blank=True)),
                (
                    "synthetic",
                    models.BooleanField(default=False, help_text="Its pictures were generated"),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("jobs", models.ManyToManyField(related_name="datasets", to="jobs.job")),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.CharField(
                        blank=True, help_text="Blank for a command or a rule", max_length=150
                    ),
                ),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("truth", "Ground truth"),
                            ("version", "Versions"),
                            ("role", "Roles"),
                            ("purge", "Purges"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "subject",
                    models.CharField(help_text="The sample, version or person", max_length=300),
                ),
                ("change", models.TextField()),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=200)),
                ("server_path", models.TextField(blank=True, help_text="Empty for an upload")),
                (
                    "confined",
                    models.BooleanField(
                        default=True, help_text="Links may not lead out of the folder"
                    ),
                ),
                (
                    "manifest",
                    models.JSONField(
                        default=dict, help_text="An upload's [size, modified] by path"
                    ),
                ),
                ("rule", models.JSONField(default=dict)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("uploading", "Uploading"),
                            ("preview", "Preview"),
                            ("importing", "Importing"),
                            ("done", "Done"),
                            ("undoing", "Being undone"),
                            ("undone", "Undone"),
                        ],
                        max_length=10,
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
                        related_name="imports",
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
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Annotator"), (2, "Reviewer"), (3, "Admin")]
                    ),
                ),
                (
                    "note",
                    models.CharField(blank=True, help_text="Who it is meant for", max_length=100),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Signature",
            fields=[
                (
                    "mask",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="signature",
                        serialize=False,
                        to="datasets.mask",
                    ),
                ),
                ("rater", models.CharField(max_length=20)),
            ],
        ),
        migrations.CreateModel(
            name="GroundTruth",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "method",
                    models.CharField(help_text='Such as "imported" or "majority"', max_length=60),
                ),
                (
                    "soft_map",
                    models.CharField(blank=True, help_text="SHA-256 of a grey PNG", max_length=64),
                ),
                ("note", models.TextField(blank=True, help_text="What was decided, and why")),
                (
                    "stale",
                    models.BooleanField(
                        default=False, help_text="A mask was submitted after it was made"
                    ),
                ),
                (
                    "purged_at",
                    models.DateTimeField(help_text="When gaze that it used was purged", null=True),
                ),
                (
                    "original",
                    models.JSONField(help_text="The imported file: name, sha256, bytes", null=True),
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
                    "imported_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.import",
                    ),
                ),
                ("inputs", models.ManyToManyField(related_name="+", to="datasets.mask")),
                (
                    "mask",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="datasets.mask",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PreviewRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "flagged",
                    models.BooleanField(help_text="Has something to say, so it is shown first"),
                ),
                ("data", models.JSONField()),
                ("thumbnail", models.TextField(help_text="A data: URL")),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preview",
                        to="datasets.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("spec", models.JSONField()),
                (
                    "originals",
                    models.JSONField(help_text="Each file as it came: slot, name, sha256, bytes"),
                ),
                (
                    "fingerprints",
                    models.JSONField(default=list, help_text="A perceptual hash per view, in hex"),
                ),
                ("reason", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AlignmentProposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("matrices", models.JSONField(help_text="By band; a pair's NIR is band 3")),
                ("confident", models.BooleanField()),
                ("shift", models.FloatField(help_text="The furthest that it moves a pixel")),
                ("for_rig", models.BooleanField(help_text="Combined from several samples")),
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="proposal",
                        to="datasets.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("key", models.CharField(help_text="The name, case-folded", max_length=600)),
                (
                    "stem",
                    models.CharField(help_text="The key, before any folder prefix", max_length=600),
                ),
                (
                    "folder",
                    models.TextField(help_text="Where it came from, which tells namesakes apart"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("rgb", "RGB image"), ("pair", "Pair"), ("cube", "Cube")],
                        max_length=4,
                    ),
                ),
                ("height", models.PositiveIntegerField()),
                ("width", models.PositiveIntegerField()),
                ("archived", models.BooleanField(default=False)),
                (
                    "alignment",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "One view"),
                            ("aligned", "Aligned as captured"),
                            ("unsure", "Could not be checked"),
                            ("off", "Misaligned"),
                            ("accepted", "Alignment accepted"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "added_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="samples",
                        to="datasets.import",
                    ),
                ),
                (
                    "copy_of",
                    models.ForeignKey(
                        help_text="Whose masks it shares",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.sample",
                    ),
                ),
                (
                    "current",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="datasets.revision",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="samples",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "fixations",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="datasets.fixationset",
                    ),
                ),
                (
                    "ground_truth",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="datasets.groundtruth",
                    ),
                ),
                (
                    "tagset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="datasets.tagset",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="sample",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="revisions",
                to="datasets.sample",
            ),
        ),
        migrations.AddField(
            model_name="mask",
            name="sample",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="masks",
                to="datasets.sample",
            ),
        ),
        migrations.CreateModel(
            name="ImportChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "before",
                    models.JSONField(
                        help_text="The fields that changed; null if it was added", null=True
                    ),
                ),
                ("after", models.JSONField(null=True)),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="datasets.import",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="import_changes",
                        to="datasets.sample",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="groundtruth",
            name="sample",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="truths",
                to="datasets.sample",
            ),
        ),
        migrations.AddField(
            model_name="fixationset",
            name="sample",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="fixation_sets",
                to="datasets.sample",
            ),
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("hash", models.CharField(max_length=64)),
                ("ratio", models.CharField(help_text="Of lists, their lengths", max_length=60)),
                ("seed", models.BigIntegerField()),
                (
                    "split",
                    models.JSONField(
                        default=dict, help_text="The rest of how it was chosen and split"
                    ),
                ),
                (
                    "fold",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="From 1, if it is one of k folds"
                    ),
                ),
                (
                    "about",
                    models.JSONField(
                        default=dict, help_text="The dataset's name, licence and so on, then"
                    ),
                ),
                (
                    "warnings",
                    models.JSONField(default=list, help_text="Where its split leaks or is uneven"),
                ),
                (
                    "leaks",
                    models.JSONField(
                        default=list, help_text="Groups on two sides: names by subset"
                    ),
                ),
                ("notes", models.TextField(blank=True)),
                ("counts", models.JSONField(help_text="Samples by subset")),
                ("labelled", models.JSONField(help_text="Samples with ground truth, by subset")),
                (
                    "gazed",
                    models.JSONField(default=dict, help_text="Samples with fixations, by subset"),
                ),
                ("kinds", models.JSONField(help_text="Samples by kind")),
                (
                    "purged_at",
                    models.DateTimeField(
                        help_text="When an observer was purged from it", null=True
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
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("options", models.JSONField(help_text="The format, and what it includes")),
                (
                    "sha256",
                    models.CharField(blank=True, help_text="Blank until it is made", max_length=64),
                ),
                ("size", models.BigIntegerField(default=0)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="export",
                        to="jobs.job",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exports",
                        to="datasets.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "subset",
                    models.CharField(
                        choices=[("train", "Train"), ("val", "Validation"), ("test", "Test")],
                        max_length=5,
                    ),
                ),
                (
                    "fixations",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.fixationset",
                    ),
                ),
                (
                    "ground_truth",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.groundtruth",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.revision",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="datasets.sample",
                    ),
                ),
                (
                    "tagset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.tagset",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="datasets.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Facet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("values", models.JSONField(default=list)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="facets",
                        to="datasets.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("dataset", "name"), name="facet_names")
                ],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Annotator"), (2, "Reviewer"), (3, "Admin")]
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("dataset", "user"), name="one_role_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="Blindfold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope", models.BigIntegerField(help_text="The id of the campaign that needs it")),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blindfolds",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blindfolds",
                        to="datasets.sample",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("user", "sample", "scope"), name="one_blindfold_each"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(
                fields=[
                    "dataset",
                    "archived",
                    "key",
                    "tagset",
                    "kind",
                    "ground_truth",
                    "alignment",
                    "added_by",
                ],
                name="browse",
            ),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(
                fields=[
                    "dataset",
                    "archived",
                    "tagset",
                    "kind",
                    "ground_truth",
                    "alignment",
                    "added_by",
                    "key",
                ],
                name="tally",
            ),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(fields=["dataset", "stem"], name="namesakes"),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(fields=("dataset", "key"), name="sample_names"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                fields=("dataset", "number"), name="version_numbers"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("version", "name"), name="entry_names"),
        ),
    ]
