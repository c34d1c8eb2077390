import io

import pytest
from django.core.exceptions import PermissionDenied

from datasets.catalogue import create_dataset
from datasets.models import Mask, Subset
from datasets.versions.manifest import entries_of
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from modeling.launch import start_training
from modeling.models import Run
from modeling.proposals import start_proposing
from modeling.training import environment
from modeling.training.settings.quick import QuickSettings
from modeling.uploads import start_upload
from msod_site.errors import UserError
from msod_site.jobs.models import Job, Queue
from msod_site.storage import blobs
from tests.factories import freeze, run_queued_jobs
from tests.modeling.rows import SETTINGS, add_scenes, evaluate, train


def version_of(name, kind, ratio="1:0:1", labelled=True):
    dataset = create_dataset(name)
    add_scenes(dataset, [20, 21], kind, labelled=labelled)
    return freeze(dataset, ratio)


def test_a_run_records_what_it_takes_to_repeat_it(version, admin):
    start_training("quick", version, settings=SETTINGS["quick"] | {"seed": "7"}, user=admin)
    [job] = run_queued_jobs()
    run = Run.objects.get()
    assert (job.status, job.queue, job.result["model"]) == ("done", Queue.GPU, run.trained.name)
    assert (run.source_hash, run.settings["seed"]) == (version.hash, 7)
    assert run.settings.keys() == vars(QuickSettings()).keys(), "defaults are recorded too"
    assert run.settings["learning_rate"] == 0.003
    assert run.environment["packages"]["torch"]
    assert run.environment["hardware"]["name"]


def test_a_run_is_reused_only_until_the_training_code_changes(model, version, monkeypatch):
    def again():
        return start_training("quick", version, settings=SETTINGS["quick"], reuse=True)

    assert again() == model.run
    monkeypatch.setattr(environment, "REVISION", environment.REVISION + 1)
    assert again() == again() != model.run


def test_a_run_reads_the_version_and_not_what_the_dataset_became(dataset, version):
    before = train("quick", version)
    add_scenes(dataset, [30, 31])
    dataset.samples.update(ground_truth=None)
    assert train("quick", version).sha256 == before.sha256


def test_adaptation_reads_no_mask_and_no_test_image_of_the_target(
    photographs, version, monkeypatch
):
    train("quick", photographs)
    read = set()
    for name in ("local_path", "read_bytes"):
        real = getattr(blobs, name)
        monkeypatch.setattr(blobs, name, lambda sha256, real=real: read.add(sha256) or real(sha256))
    train("cyclegan", photographs, target=version)
    train("adapt", photographs, target=version)
    train("fcn", photographs, target=version)

    def files(subset):
        return {f for e in entries_of(version, subset) for f in e.revision.spec["files"].values()}

    masks = Mask.objects.values_list("sha256", flat=True)
    assert files(Subset.TRAIN) <= read
    assert set(masks.filter(sample__dataset=photographs.dataset)) <= read
    assert not read & files(Subset.TEST)
    assert not read & set(masks.filter(sample__dataset=version.dataset))


def test_adapt_takes_the_latest_models_that_fit_and_says_so(photographs, version):
    _, fitting, _ = (train("quick", each) for each in (photographs, photographs, version))
    translator = train("cyclegan", photographs, target=version)
    train("cyclegan", photographs, target=version_of("other", "pair"))
    adapted = train("adapt", photographs, target=version)
    assert list(adapted.lineage()) == [adapted, fitting, translator]
    assert adapted.run.translator == translator
    log = " ".join(adapted.run.job.log.values_list("text", flat=True))
    assert f"{fitting}, the latest" in log
    assert f"{translator}, the latest" in log


def test_adapt_says_which_model_is_missing(photographs, version):
    with pytest.raises(UserError, match="quick recipe first"):
        start_training("adapt", photographs, target=version)
    train("quick", photographs)
    with pytest.raises(UserError, match="cyclegan recipe first"):
        start_training("adapt", photographs, target=version)


def test_a_source_with_real_nir_needs_no_translator(model, version):
    target = version_of("field", "pair", labelled=False)
    assert train("adapt", version, target=target).run.translator is None


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda v: start_training("best", v), 'no recipe "best"'),
        (lambda v: start_training("quick", v, target=v), "takes no target"),
        (lambda v: start_training("quick", v, settings={"bands": "1,2,3"}), "only for cubes"),
        (lambda v: start_training("quick", version_of("a", "rgb", "0:0:1")), "no train samples"),
        (lambda v: start_training("quick", version_of("a", "rgb", labelled=False)), "ground truth"),
        (lambda v: start_training("cyclegan", v), "needs a target"),
        (lambda v: start_training("cyclegan", v, target=version_of("a", "rgb")), "NIR view"),
        (
            lambda v: start_training("cyclegan", v, target=version_of("a", "pair", "0:0:1")),
            "a@1 has no train samples",
        ),
        (
            lambda v: start_training(
                "quick", version_of("a", "cube"), settings={"bands": "1,2,99"}
            ),
            r"normal2\d: The cube has 17 bands",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_queued(version, attempt, reason):
    with pytest.raises(UserError, match=reason):
        attempt(version)
    assert not Job.objects.filter(queue=Queue.GPU).exists()


def test_only_a_saliency_model_on_labelled_test_samples_can_be_evaluated(model, version):
    with pytest.raises(UserError, match="makes pseudo-NIR images, not saliency maps"):
        start_evaluation(Method(train("cyclegan", version, target=version)), version)
    with pytest.raises(UserError, match="No test sample of a@1 has ground truth"):
        start_evaluation(Method(model), version_of("a", "pair", labelled=False))


def test_fine_tuning_inherits_the_architecture_and_bands(db):
    cubes = version_of("cubes", "cube")
    first = train("quick", cubes, {"bands": "9,5,2,16"})
    inherited = start_training("quick", cubes, start=first).settings
    assert (inherited["backbone"], inherited["size"]) == ("scratch", 56)
    assert list(inherited["bands"]) == first.bands == [9, 5, 2, 16]
    with pytest.raises(UserError, match="must keep that"):
        start_training("quick", cubes, start=first, settings={"backbone": "dinov2-small"})


def test_evaluation_uses_the_bands_of_training(db):
    cubes = version_of("cubes", "cube")
    model = train("quick", cubes, {"bands": "9,5,2,16"})
    narrow = create_dataset("narrow")
    add_scenes(narrow, [1], "cube")
    revision = narrow.samples.get().revision
    revision.spec["cube"]["bad_bands"] = [15]
    revision.save()
    assert evaluate(model, cubes).overall["images"] == 1
    with pytest.raises(UserError, match="normal1: Band 16"):
        start_evaluation(Method(model), freeze(narrow, "0:0:1"))


def test_starting_needs_the_admin_role_in_every_dataset_read(
    model, version, admin, reviewer, outsider
):
    own = create_dataset("own", user=outsider)
    add_scenes(own, [1, 2])
    theirs = freeze(own, "1:0:1")
    for attempt in (
        lambda: start_training("quick", version, user=reviewer),
        lambda: start_training("cyclegan", theirs, target=version, user=outsider),
        lambda: start_training("quick", theirs, start=model, user=outsider),
        lambda: start_evaluation(Method(model), theirs, user=outsider),
        lambda: start_proposing(model, own, admin),
        lambda: start_upload(own, ("m.safetensors", io.BytesIO()), admin),
    ):
        with pytest.raises(PermissionDenied):
            attempt()


def test_missing_weights_fail_the_job_with_the_way_to_get_them(version, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    start_training("quick", version)
    [job] = run_queued_jobs()
    assert job.status == "failed"
    assert "set MSOD_WEIGHTS" in job.error


def test_a_transductive_run_sees_the_test_images_but_is_never_picked_for_one_that_is_not(
    photographs, version
):
    train("quick", photographs)
    translator = train("cyclegan", photographs, target=version, transductive=True)
    assert set(version.entries.all()) <= set(translator.looked_at())
    with pytest.raises(UserError, match="no translator was trained"):
        start_training("adapt", photographs, target=version)
    adapted = train("adapt", photographs, target=version, transductive=True)
    assert [mark.label for mark in evaluate(adapted, version).marks] == ["transductive"]


def test_a_preset_gives_the_published_settings_unless_one_is_named(version):
    run = start_training("fcn", version, preset="paper", settings={"stride": "16"})
    assert (run.settings["optimiser"], run.settings["steps"], run.settings["stride"]) == (
        "sgd",
        100_000,
        16,
    )
    short = start_training(
        "cyclegan", version, target=version, preset="paper", settings={"steps": 5}
    )
    assert (short.settings["blocks"], short.settings["epochs"]) == (9, 0)
    with pytest.raises(UserError, match="has no preset"):
        start_training("quick", version, preset="paper")


def test_a_model_is_continued_only_by_its_own_recipe(version, model):
    with pytest.raises(UserError, match="recipe quick or adapt"):
        start_training("fcn", version, start=model)
    with pytest.raises(UserError, match="recipe fcn"):
        start_training("quick", version, start=train("fcn", version))
