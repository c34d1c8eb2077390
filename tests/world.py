"""A small lab with a real row for every parameter that a page or an endpoint takes."""

from importlib import import_module
from pkgutil import iter_modules

import numpy as np
from django.urls import URLResolver, get_resolver, reverse

from annotation.campaigns import create_campaign
from annotation.tracking import batches
from datasets import members, truth
from datasets.models import Import, Mask, Role
from modeling.evaluating.launch import start_evaluations
from modeling.evaluating.methods import Method
from modeling.models import Evaluation, Run, Study, TrainedModel
from modeling.studies.stages import scoring
from msod_site.accounts import first_admin
from msod_site.jobs.models import Job
from msod_site.storage import blobs
from tests import routes
from tests.annotation.gaze.looks import write_export
from tests.annotation.team import label_all, label_next
from tests.factories import add_sample, box, freeze, run_queued_jobs

AREAS = [import_module(f"tests.routes.{each.name}") for each in iter_modules(routes.__path__)]
ROUTES = {name: rule for area in AREAS for name, rule in area.ROUTES.items()}


def configured(patterns=None, namespace="", parameters=()):
    """The name and parameters of each route in the URL configuration."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        found = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from configured(entry.url_patterns, inner, found)
        else:
            yield f"{namespace}{entry.name}", found


def make_world(dataset, annotator, reviewer, admin):
    """The arguments of the pages, and under "own" each member's work."""
    sample, team = add_sample(dataset, "scene"), [annotator, reviewer, admin]
    truth.store_mask(sample, box(), Mask.Origin.PROPOSED).save()
    campaign = create_campaign(dataset, raters=3, members=team, allow_proposals=True)
    own = {user.username: label_next(campaign, user, box()) for user in team}
    run_queued_jobs()
    version, picture = freeze(dataset, "0:0:1"), blobs.put_bytes(b"picture")
    job = routes.cancelled_job(dataset)
    run = Run.objects.create(job=job, dataset=dataset, recipe="quick", source=version, settings={})
    model = TrainedModel.objects.create(
        name="m", kind="saliency", run=run, settings={}, outcome={"steps": 1}
    )
    entry = version.entries.get()
    found = {
        "dataset": dataset,
        "admin": admin,
        "sample": sample,
        "version": version,
        "model": model,
        "own": own,
        "dataset_id": dataset.pk,
        "token": members.invite(dataset, Role.ANNOTATOR),
        "setup_token": first_admin.setup_path().split("/")[2],
        "invitation_id": dataset.invitations.get().pk,
        "membership_id": annotator.memberships.get().pk,
        "import_id": dataset.imports.create(label="Upload", stage=Import.Stage.UPLOADING).pk,
        "sample_id": sample.pk,
        "cube_id": add_sample(dataset, "cube", cube=np.ones((4, 8, 8), np.uint16)).pk,
        "revision_id": sample.current_id,
        "truth_id": entry.ground_truth_id,
        "mask_id": entry.ground_truth.mask_id,
        "number": version.number,
        "job_id": job.pk,
        "picture_id": job.pictures.create(sha256=picture).pk,
        "campaign_id": campaign.pk,
        "item_id": campaign.items.get().pk,
        "run_id": run.pk,
    } | {"view": "rgb", "band": 3, "index": 0, "name": "samples", "recipe": "quick"}
    for area in AREAS:
        found |= area.rows(found) if hasattr(area, "rows") else {}
    return found


def add_results(world, scratch):
    """The arguments of the endpoints, which need finished work too."""
    dataset, admin = world["dataset"], world["admin"]
    Evaluation.objects.all().delete()
    methods = [Method(detector="ft", mode=mode) for mode in ("rgb", "rgbn")]
    first, second = start_evaluations(methods, world["version"])
    run_queued_jobs()
    export = write_export(scratch / "gaze.csv", [("a", "scene", 20, 20, 300)])
    checked = {"sets": [{"name": "set"}], "pictures_sha256": "0" * 64}
    params = {"dataset_id": dataset.pk}
    Job.objects.filter(pk=world["check_id"]).update(result=checked, params=params)
    study = Study.objects.get()
    study.stages.create(name=scoring("FT", "rgbn"), job=second.job, evaluation=second)
    work = world["own"]["admin"]
    members.invite(dataset, Role.REVIEWER, user=admin)
    return world | {
        "export_id": world["version"].exports.get().pk,
        "gaze_id": batches.from_path(dataset, export).pk,
        "evaluation_id": first.pk,
        "result_id": first.results.get().pk,
        "first": first.pk,
        "second": second.pk,
        "old": world["number"],
        "old_id": world["mask_id"],
        "model_id": world["model"].pk,
        "user_id": world["own"]["annotator"].user_id,
        "assignment_id": work.pk,
        "slot": "dark",
        "format": "csv",
    }


def address(name, parameters, world, owner):
    work, rule = world["own"][owner], ROUTES[name]
    known = world | {"assignment_id": work.pk, "submission_id": work.latest_id}
    arguments = {each: known[rule.args.get(each, each)] for each in parameters}
    return f"{reverse(name, kwargs=arguments)}?{rule.query}"


def add_work_in_hand(world, scratch):
    """A sample in review, one half labelled, imported gaze and a second version."""
    dataset = world["dataset"]
    team = [work.user for work in world["own"].values()]
    for name in ("disputed", "waiting"):
        add_sample(dataset, name, tags={"situation": "shadow"})
    campaign = create_campaign(dataset, raters=3, members=team, query="q=disputed")
    for place, user in enumerate(team):
        label_all(campaign, user, box(left=12 * place))
    label_next(create_campaign(dataset, raters=3, members=team, query="q=waiting"), team[0], box())
    looks = [(observer, name, 20, 20, 300) for observer in "ab" for name in ("scene", "disputed")]
    batches.start_import(
        batches.from_path(dataset, write_export(scratch / "more.csv", looks)), None
    )
    run_queued_jobs()
    freeze(dataset, "0:0:1")
