import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasets", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="MapSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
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
                        related_name="map_sets",
                        to="datasets.dataset",
                    ),
                ),
            ],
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
                ("detector", models.CharField(blank=True, max_length=20)),
                ("mode", models.CharField(default="auto", max_length=20)),
                (
                    "revision",
                    models.CharField(
                        help_text="Changes with the method's or metrics' code", max_length=64
                    ),
                ),
                ("version_hash", models.CharField(max_length=64)),
                (
                    "subsets",
                    models.CharField(default="test", help_text='Joined by "+"', max_length=20),
                ),
                (
                    "environment",
                    models.JSONField(default=dict, help_text="Package versions and hardware"),
                ),
                (
                    "overall",
                    models.JSONField(
                        help_text="`Scores.summary()`, once the job is done", null=True
                    ),
                ),
                (
                    "by_tag",
                    models.JSONField(default=dict, help_text="The same, by facet and value"),
                ),
                (
                    "seen",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Images whose masks the model was trained or selected on",
                    ),
                ),
                (
                    "transductive",
                    models.PositiveIntegerField(
                        default=0, help_text="Other images that it saw, without their masks"
                    ),
                ),
                (
                    "foreign",
                    models.BooleanField(
                        default=False, help_text="What it was trained on is not known"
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
                    "maps",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evaluations",
                        to="modeling.mapset",
                    ),
                ),
            ],
        ),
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
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "paper",
                    models.CharField(
                        choices=[
                            ("song", "Song et al. 2020"),
                            ("martinez", "Martínez et al. 2019"),
                        ],
                        max_length=20,
                    ),
                ),
                ("settings", models.JSONField()),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="study",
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
                    "version",
                    models.ForeignKey(
                        help_text="Scored on",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "evaluation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="modeling.evaluation",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="modeling.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stages",
                        to="modeling.study",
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
        ),
        migrations.AddField(
            model_name="evaluation",
            name="model",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="evaluations",
                to="modeling.trainedmodel",
            ),
        ),
        migrations.CreateModel(
            name="UploadedMap",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "path",
                    models.TextField(help_text="Within the upload. Its stem names the sample"),
                ),
                ("sha256", models.CharField(help_text="Of a grey PNG in the store", max_length=64)),
                (
                    "map_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="maps",
                        to="modeling.mapset",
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
                (
                    "map_key",
                    models.CharField(
                        db_index=True, help_text="The method and the scene", max_length=64
                    ),
                ),
                (
                    "scores_key",
                    models.CharField(
                        db_index=True, help_text="Those, and the truth", max_length=64
                    ),
                ),
                ("scores", models.JSONField(help_text="By metric, without the undefined ones")),
                (
                    "histogram",
                    models.JSONField(help_text="From which its curves are drawn", null=True),
                ),
                (
                    "seen",
                    models.BooleanField(
                        default=False, help_text="The model was trained or selected on it"
                    ),
                ),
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
        migrations.AddConstraint(
            model_name="mapset",
            constraint=models.UniqueConstraint(fields=("dataset", "name"), name="map_set_names"),
        ),
        migrations.AddConstraint(
            model_name="stage",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_stage_each"),
        ),
        migrations.AddConstraint(
            model_name="pseudoversion",
            constraint=models.UniqueConstraint(fields=("source", "translator"), name="made_once"),
        ),
    ]
