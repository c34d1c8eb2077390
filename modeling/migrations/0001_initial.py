import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasets", "0001_initial"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "recipe",
                    models.CharField(
                        choices=[
                            ("quick", "Saliency model"),
                            ("paired", "Paired pseudo-NIR"),
                            ("cyclegan", "Pseudo-NIR"),
                            ("adapt", "Adaptation"),
                            ("fcn", "Song’s FCN"),
                            ("dcl", "DCL"),
                            ("fit", "Fitted detector"),
                            ("upload", "Uploaded model"),
                        ],
                        max_length=30,
                    ),
                ),
                ("source_hash", models.CharField(blank=True, max_length=64)),
                ("target_hash", models.CharField(blank=True, max_length=64)),
                (
                    "transductive",
                    models.BooleanField(default=False, help_text="It sees all the target's images"),
                ),
                (
                    "settings",
                    models.JSONField(help_text="Every setting of the recipe, the seed among them"),
                ),
                (
                    "flops",
                    models.FloatField(
                        default=0, help_text="As estimated, to calibrate later estimates"
                    ),
                ),
                (
                    "environment",
                    models.JSONField(default=dict, help_text="Package versions and hardware"),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="run",
                        to="jobs.job",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TrainedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("saliency", "Saliency"),
                            ("translator", "Translator"),
                            ("detector", "Detector"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "sha256",
                    models.CharField(help_text="Of a safetensors file in the store", max_length=64),
                ),
                (
                    "settings",
                    models.JSONField(help_text="The network's, which an adapted model inherits"),
                ),
                (
                    "network",
                    models.CharField(help_text="The kind that its file names", max_length=20),
                ),
                (
                    "outcome",
                    models.JSONField(
                        help_text="Steps, the selected step and its validation scores"
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trained",
                        to="modeling.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="start",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="modeling.trainedmodel",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="translator",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="modeling.trainedmodel",
            ),
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version_hash", models.CharField(max_length=64)),
                (
                    "environment",
                    models.JSONField(default=dict, help_text="Package versions and hardware"),
                ),
                (
                    "overall",
                    models.JSONField(
                        help_text="A metrics Summary, once the job is done", null=True
                    ),
                ),
                (
                    "by_tag",
                    models.JSONField(default=dict, help_text="A Summary by facet and value"),
                ),
                (
                    "seen",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Test images whose masks the model was trained or selected on",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluation",
                        to="jobs.job",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="modeling.trainedmodel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImageResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "sha256",
                    models.CharField(
                        help_text="Of the map, a grey PNG in the store", max_length=64
                    ),
                ),
                ("mae", models.FloatField(help_text="Repeated from the scores, to sort by")),
                ("scores", models.JSONField(help_text="A metrics ImageScores")),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.entry",
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="modeling.evaluation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("evaluation", "entry"), name="one_result_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="PseudoVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
                (
                    "translator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="pseudo_versions",
                        to="modeling.trainedmodel",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "translator"), name="made_once")
                ],
            },
        ),
    ]
