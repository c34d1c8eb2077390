"""Song et al. (AAAI 2020): from pseudo-NIR to adaptation and fine-tuning, in Tables 1 to 3."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction

from datasets.access import require_sight
from datasets.activity import start_job
from datasets.models import Subset, Version
from modeling import estimates
from modeling.catalogue import authorise
from modeling.evaluating.curves import Curve
from modeling.evaluating.launch import entries_to_score
from modeling.evaluating.methods import MODE_LABELS, Method
from modeling.evaluating.tables import Cell, Column, Row, Table
from modeling.metrics.catalogue import METRICS
from modeling.metrics.statistics import METHOD
from modeling.models import Study, TrainedModel
from modeling.planning import require_samples, require_truth
from modeling.studies.report import Report, Results
from modeling.studies.stages import Stages, advance
from modeling.training.settings import RECIPES, with_preset
from modeling.training.settings.fields import Settings, parse_settings
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext

STRIDES = (16, 8)
CLASSICAL = ("rc", "lrk", "cws", "ft")
ITS_RECIPES = ("cyclegan", "fcn", "dcl")
COLUMNS = ("adaptive_precision", "adaptive_recall", "adaptive_f", "mae", "max_f_pr")
TUNED = "{} fine-tuned"


@dataclass(frozen=True)
class Options:
    preset: str = "trial"
    transductive: bool = False
    """The paper's protocol: all the target's images are seen, and Tables 1 and 2 score them all."""
    seed: int = 0
    baselines: bool = True
    """Whether Table 1 has the classical detectors and DCL."""
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By recipe, in place of the preset's."""

    def of(self, recipe: str, **fixed: Any) -> dict[str, Any]:
        given = {"seed": self.seed, **self.settings.get(recipe, {}), **fixed}
        return with_preset(recipe, self.preset, given)

    def parsed(self, recipe: str, **fixed: Any) -> Settings:
        return parse_settings(RECIPES[recipe], self.of(recipe, **fixed))

    @property
    def subsets(self) -> Sequence[str]:
        return Subset.values if self.transductive else [Subset.TEST]


@transaction.atomic
def start_song(
    source: Version,
    target: Version,
    options: Options,
    *,
    user: User | None = None,
    foreground: bool = False,
) -> Study:
    authorise(user, [source, target])
    _check(source, target, options)
    if user is not None:  # The pseudo-NIR version copies the source's masks.
        require_sight(user, source.entries.values_list("sample", flat=True))
    study = Study(paper=Study.Paper.SONG, version=target, source=source, settings=asdict(options))
    datasets, function = [source.dataset, target.dataset], f"{__name__}.run"
    study.job = start_job(datasets, function, str(study), {}, user=user, foreground=foreground)
    study.save()
    return study


def _check(source: Version, target: Version, options: Options) -> None:
    """What would otherwise stop the study hours in."""
    if unknown := sorted(options.settings.keys() - set(ITS_RECIPES)):
        raise UserError(f"The study has no recipe “{unknown[0]}”. It has {', '.join(ITS_RECIPES)}.")
    if options.settings.get("fcn", {}).keys() & {"stride", "branches"}:
        raise UserError("The study trains both strides, with one branch and two. Set neither.")
    for recipe in ITS_RECIPES:
        options.parsed(recipe)
    if source == target:
        raise UserError("The source and the target must differ: the study adapts one to the other.")
    require_truth(source, Subset.TRAIN)
    if not options.transductive:
        require_samples(target, Subset.TRAIN)
        require_truth(target, Subset.TEST)
    elif not any(target.labelled.values()):
        raise UserError(f"No sample of {target} has ground truth.")
    for entry in entries_to_score(target, Subset.values):  # Fine-tuning reads the other subsets.
        if not entry.revision.scene().has_nir:
            raise UserError(f"{entry} in {target} has no NIR view, which the RGBN rows need.")


def estimate(source: Version, target: Version, options: Options) -> estimates.Estimate:
    """Of the training, if no stage can be reused."""
    runs: list[tuple[str, dict[str, Any], Version, Version | None]] = []
    runs += [("cyclegan", {}, source, target)] * bool(source.kinds.get("rgb"))
    runs += [("dcl", {}, source, None)] * options.baselines
    for stride in STRIDES:
        one, two = ({"stride": stride, "branches": branches} for branches in (1, 2))
        runs += [
            ("fcn", one, source, None),
            ("fcn", two, source, None),
            ("fcn", two, source, target),
        ]
        runs += [("fcn", two, target, None)] * 3 * _fine_tunes(target)
    return estimates.estimate(
        (recipe, estimates.cost(options.parsed(recipe, **fixed), on, to, options.transductive))
        for recipe, fixed, on, to in runs
    )


def _fine_tunes(target: Version) -> bool:
    return bool(target.labelled["train"] and target.labelled["test"])


def run(job: JobContext) -> dict[str, Any]:
    study = advance(job, _plan)
    if not _fine_tunes(study.version):
        job.log(f"There is no Table 3: {study.version} needs masks in its train and test subsets.")
    return {"study": study.pk, "url": study.get_absolute_url()}


def _plan(stages: Stages) -> None:
    study, options = stages.study, Options(**stages.study.settings)
    source, target = study.source, study.version
    assert source is not None
    towards = {"target": target, "transductive": options.transductive}

    def score(row: str, model: TrainedModel | None, mode: str, subsets: Sequence[str]) -> None:
        for each in (mode, "rgbn") if model else ():
            stages.score(row, Method(model=model, mode=each), subsets)

    paired: Version | None = source
    if source.kinds.get("rgb"):
        made = stages.train(
            "CycleGAN", "cyclegan", source, **towards, settings=options.of("cyclegan")
        )
        paired = stages.pseudo(source, made) if made else None
    for stride in STRIDES:
        fcn, sod, adapted, vgg = _names(stride)
        one, two = (options.of("fcn", stride=stride, branches=branches) for branches in (1, 2))
        score(fcn, stages.train(fcn, "fcn", source, settings=one), "rgb", options.subsets)
        starts: dict[str, TrainedModel | None] = {vgg: None}
        if paired and (model := stages.train(sod, "fcn", paired, settings=two)):
            starts[sod] = model
            if model := stages.train(adapted, "fcn", paired, **towards, start=model, settings=two):
                starts[adapted] = model
        for name, start in starts.items():
            score(name, start, "rgb2", options.subsets)
            if _fine_tunes(target):
                tuned = stages.train(TUNED.format(name), "fcn", target, start=start, settings=two)
                score(TUNED.format(name), tuned, "rgb2", [Subset.TEST])
    if options.baselines:
        score(
            "DCL",
            stages.train("DCL", "dcl", source, settings=options.of("dcl")),
            "rgb",
            options.subsets,
        )
        lrk = stages.train("LRK", "fit", source, settings={"detector": "lrk"})
        score("LRK", lrk, "rgb", options.subsets)
        for name in (name for name in CLASSICAL if name != "lrk"):
            for mode in ("rgb", "rgbn"):
                stages.score(name.upper(), Method(detector=name, mode=mode), options.subsets)


def _names(stride: int) -> tuple[str, str, str, str]:
    return f"FCN{stride}s", f"SOD{stride}s", f"SOD{stride}s+", f"VGG{stride}s"


def report(results: Results) -> Report:
    fcn, sod, adapted, vgg = zip(*map(_names, STRIDES), strict=True)
    compared = [*map(str.upper, CLASSICAL), "DCL", *adapted]
    parts = [name for three in zip(fcn, sod, adapted, strict=True) for name in three]
    tuned = [TUNED.format(name) for three in zip(vgg, sod, adapted, strict=True) for name in three]
    tables = {
        "table-1": _table(
            results, "Table 1. Against other methods, without target masks", compared
        ),
        "table-2": _table(results, "Table 2. Unsupervised domain adaptation", parts),
        "table-3": _table(results, "Table 3. Fine-tuning on the target", tuned),
    }
    curves = [
        Curve(f"{name} (RGBN)", results.summary(each), each.marks)
        for name in compared
        if (each := results.get(name, "rgbn"))
    ]
    curves = [curve for curve in curves if curve.summary["counts"]["mae"]]
    curves.sort(key=lambda curve: -curve.summary["max_f_pr"])  # A page draws only the first few.
    images = curves[0].summary["counts"]["mae"] if curves else 0
    filled = {stem: table for stem, table in tables.items() if table.rows}
    return Report(filled, curves, results.title(str(results.study.version), images))


def _table(results: Results, title: str, names: Sequence[str]) -> Table:
    rows, counts = [], [0]
    for name in names:
        for mode in ("rgb", "rgb2", "rgbn"):
            if evaluation := results.get(name, mode):
                summary = results.summary(evaluation)
                cells = [Cell(summary[key], summary["intervals"][key]) for key in COLUMNS]
                label = f"{name.removesuffix(TUNED.format(''))} ({MODE_LABELS[mode]})"
                rows.append(Row(label, cells, evaluation.marks, evaluation.get_absolute_url()))
                counts.append(summary["counts"]["mae"])
    options = Options(**results.study.settings)
    changed = " with changed settings" if options.settings else ""
    table = Table(
        results.title(title, max(counts)),
        [Column.of(key) for key in COLUMNS],
        rows,
        results.source(COLUMNS),
        notes=[f"Preset {options.preset}{changed}, seed {options.seed}. Intervals: {METHOD}."],
    )
    return table.with_best([METRICS[key].lower_is_better for key in COLUMNS])
