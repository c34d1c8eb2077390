from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from numpy.testing import assert_array_equal

from datasets.access import withheld_from
from datasets.formats.images import encode_png
from datasets.formats.masks import decode_mask
from datasets.models import Blindfold, Dataset, Membership, Role
from datasets.versions.manifest import entries_of, find_version
from modeling.catalogue import open_model
from modeling.models import Run
from tests.factories import person, run_queued_jobs
from tests.modeling.rows import evaluate, train


def url(name, dataset, *args):
    return reverse(f"modeling:{name}", args=[dataset.pk, *args])


def upload(client, dataset, data):
    client.post(url("upload_model", dataset), {"file": SimpleUploadedFile("m.safetensors", data)})
    return run_queued_jobs()[0]


def test_a_downloaded_model_works_elsewhere_and_its_results_say_so(
    dataset, version, model, admin, client_of
):
    client = client_of(admin)
    job = upload(client, dataset, client.get(url("weights", dataset, model.run_id)).getvalue())
    uploaded = Run.objects.get(job=job).trained
    ours, theirs = evaluate(model, version), evaluate(uploaded, version)
    assert theirs.overall["mae"] == ours.overall["mae"]
    assert [mark.label for mark in theirs.marks] == ["training unknown"]
    assert "trained elsewhere" in client.get(job.result["url"]).text
    tuned = train("quick", version, start=uploaded)
    assert uploaded.get_absolute_url() in client.get(tuned.get_absolute_url()).text


def test_a_file_that_is_no_model_is_refused_by_name(dataset, admin, client_of):
    job = upload(client_of(admin), dataset, b"\x80\x04 a pickle")
    assert "m.safetensors is damaged, or is not a model" in job.error


def test_trying_a_model_on_a_pair_gives_its_map_and_stores_no_sample(
    dataset, version, model, admin, client_of
):
    scene, client = entries_of(version)[0].revision.scene(), client_of(admin)
    views = {"yard_rgb.png": scene.rgb(), "yard_nir.png": scene.nir()}
    files = [SimpleUploadedFile(name, encode_png(view)) for name, view in views.items()]
    client.post(url("try", dataset, model.run_id), {"files": files})
    (job,) = run_queued_jobs()
    assert client.get(job.result["url"]).text.count("of yard") == 3
    saliency = decode_mask(client.get(url("tried_picture", dataset, job.pk, 0, "map")).content)
    assert_array_equal(saliency, open_model(model).predict(scene))
    assert dataset.samples.count() == version.size


def test_cyclegan_ends_with_a_synthetic_version_of_its_source(
    photographs, version, admin, client_of
):
    blind = person("blind", photographs.dataset, Role.REVIEWER)
    Membership.objects.create(dataset=version.dataset, user=blind, role=Role.REVIEWER)
    Blindfold.objects.create(user=blind, sample=photographs.dataset.samples.first(), scope=1)
    person("source only", photographs.dataset, Role.REVIEWER)

    translator = train("cyclegan", photographs, target=version)
    made = find_version(translator.run.job.result["pseudo_nir"])
    assert made.dataset.synthetic and made.kinds == {"pair": 4}
    assert [each.user for each in made.dataset.memberships.all()] == [admin]
    for old, new in zip(entries_of(photographs), entries_of(made), strict=True):
        assert (new.name, new.subset, new.tags) == (old.name, old.subset, old.tags)
        assert new.ground_truth.mask.sha256 == old.ground_truth.mask.sha256
        expected = open_model(translator).predict(old.revision.scene())
        assert_array_equal(new.revision.scene().nir(), expected)
    assert "Synthetic" in client_of(admin).get(made.get_absolute_url()).text

    labelling = photographs.dataset.samples.last()
    Blindfold.objects.create(user=admin, sample=labelling, scope=1)
    assert withheld_from(admin).get(dataset=made.dataset).name == labelling.name


def test_a_paired_translator_makes_one_on_request(dataset, photographs, version, admin, client_of):
    translator, client = train("paired", version), client_of(admin)
    for _ in range(2):
        client.post(url("pseudo", dataset, translator.run_id), {"version": photographs.pk})
        run_queued_jobs()
    (made,) = Dataset.objects.filter(synthetic=True)
    assert f"{made}@1" in client.get(translator.get_absolute_url()).text
    assert translator in train("fcn", made.versions.get()).lineage()
