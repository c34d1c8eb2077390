"""Every route against every kind of visitor. A new route needs one line in `ROUTES`."""

from typing import NamedTuple

import numpy as np
import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.campaigns import create_campaign
from datasets import members, truth
from datasets.activity import start_job
from datasets.models import Import, Mask, Role
from datasets.versions.export import start_download
from modeling.models import Evaluation, Run, TrainedModel
from msod_site.accounts import first_admin
from msod_site.errors import UserError
from msod_site.storage import blobs
from tests.annotation.team import label_next
from tests.factories import add_sample, box, freeze, run_queued_jobs

VISITORS = ["anonymous", "outsider", "annotator", "reviewer", "admin"]
ANYONE, SIGNED_IN, ANNOTATOR, REVIEWER, ADMIN, SITE_ADMIN = range(6)


class Rule(NamedTuple):
    """The least visitor who gets through. None where the method is not offered."""

    get: int | None = None
    post: int | None = None
    query: str = ""
    args: dict[str, str] = {}
    """Arguments to take from `world` under another name."""


ROUTES = {
    "health": Rule(ANYONE, ANYONE),
    "accounts:login": Rule(ANYONE, ANYONE),
    "accounts:logout": Rule(post=SIGNED_IN),
    "accounts:setup": Rule(ANYONE, ANYONE, args={"token": "setup_token"}),
    "datasets:home": Rule(SIGNED_IN, SIGNED_IN),
    "datasets:join": Rule(ANYONE, ANYONE),
    "datasets:new": Rule(SITE_ADMIN, SITE_ADMIN),
    "datasets:overview": Rule(ANNOTATOR),
    "datasets:settings": Rule(ADMIN, ADMIN),
    "datasets:facet": Rule(post=ADMIN),
    "datasets:people": Rule(ADMIN, ADMIN),
    "datasets:member": Rule(post=ADMIN),
    "datasets:withdraw": Rule(post=ADMIN),
    "datasets:imports": Rule(ADMIN, ADMIN),
    "datasets:begin_upload": Rule(post=ADMIN),
    "datasets:import": Rule(ADMIN, ADMIN),
    "datasets:upload": Rule(post=ADMIN),
    "datasets:discard": Rule(post=ADMIN),
    "datasets:undo": Rule(post=ADMIN),
    "datasets:statistics": Rule(REVIEWER),
    "datasets:average_mask": Rule(REVIEWER),
    "datasets:duplicates": Rule(REVIEWER, REVIEWER),
    "datasets:alignment": Rule(ADMIN, ADMIN),
    "datasets:align": Rule(ADMIN, ADMIN),
    "datasets:fit_points": Rule(post=ADMIN),
    "datasets:calibrate": Rule(ADMIN, ADMIN, args={"sample_id": "cube_id"}),
    "datasets:unaligned": Rule(ADMIN),
    "datasets:spectrum": Rule(ANNOTATOR, query="row=1&column=1"),
    "datasets:samples": Rule(ANNOTATOR),
    "datasets:bulk": Rule(post=REVIEWER),
    "datasets:sample": Rule(ANNOTATOR),
    "datasets:edit_sample": Rule(post=REVIEWER),
    "datasets:picture": Rule(ANNOTATOR),
    "datasets:original": Rule(REVIEWER),
    "datasets:mask": Rule(REVIEWER),
    "datasets:overlay": Rule(REVIEWER),
    "datasets:soft_map": Rule(REVIEWER),
    "datasets:versions": Rule(REVIEWER, ADMIN),
    "datasets:version": Rule(REVIEWER),
    "datasets:download": Rule(ADMIN, ADMIN),
    "datasets:jobs": Rule(REVIEWER),
    "datasets:job": Rule(REVIEWER),
    "datasets:job_panel": Rule(REVIEWER),
    "datasets:job_picture": Rule(REVIEWER),
    "datasets:job_cancel": Rule(post=ADMIN),
    "datasets:job_retry": Rule(post=ADMIN),
    "annotation:labelling": Rule(ANNOTATOR),
    "annotation:start_campaign": Rule(post=ADMIN),
    "annotation:new_campaign": Rule(ADMIN, ADMIN),
    "annotation:campaign": Rule(REVIEWER, ADMIN),
    "annotation:change_campaign": Rule(post=ADMIN),
    "annotation:quality": Rule(REVIEWER),
    "annotation:quality_csv": Rule(REVIEWER),
    "annotation:review": Rule(REVIEWER),
    "annotation:review_sample": Rule(REVIEWER),
    "annotation:decide": Rule(post=REVIEWER),
    "annotation:heat_map": Rule(REVIEWER),
    "annotation:label": Rule(ANNOTATOR),
    "annotation:editor_queue": Rule(post=ANNOTATOR),
    "annotation:download_segmenter": Rule(post=ADMIN),
    "annotation:edit": Rule(ANNOTATOR),
    "annotation:editor_task": Rule(ANNOTATOR),
    "annotation:editor_draft": Rule(post=ANNOTATOR),
    "annotation:editor_submit": Rule(post=ANNOTATOR),
    "annotation:editor_skip": Rule(post=ANNOTATOR),
    "annotation:editor_tags": Rule(post=ANNOTATOR),
    "annotation:editor_past": Rule(ANNOTATOR),
    "annotation:editor_proposal": Rule(ANNOTATOR),
    "annotation:editor_planes": Rule(ANNOTATOR),
    "annotation:editor_wand": Rule(ANNOTATOR, query="x=1&y=1"),
    "annotation:editor_superpixels": Rule(ANNOTATOR, query="count=50"),
    "annotation:editor_embed": Rule(post=ANNOTATOR),
    "annotation:editor_segment": Rule(post=ANNOTATOR),
    "modeling:experiments": Rule(REVIEWER),
    "modeling:train": Rule(ADMIN, ADMIN),
    "modeling:run": Rule(REVIEWER),
    "modeling:evaluate": Rule(ADMIN, ADMIN),
    "modeling:propose": Rule(ADMIN, ADMIN),
    "modeling:evaluation": Rule(REVIEWER),
    "modeling:prediction": Rule(REVIEWER),
}


def configured(patterns=None, namespace="", parameters=()):
    """The name and parameters of each route in the URL configuration."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        found = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from configured(entry.url_patterns, inner, found)
        else:
            yield f"{namespace}{entry.name}", found


@pytest.fixture
def world(dataset, annotator, reviewer, admin, monkeypatch):
    """A real row for every parameter that a route takes, and under "own" each member's work."""

    def no_weights():
        raise UserError("No weights, so no model starts.")

    monkeypatch.setattr("annotation.editor.embedding.weights", no_weights)
    sample, team = add_sample(dataset, "scene"), [annotator, reviewer, admin]
    truth.store_mask(sample, box(), Mask.Origin.PROPOSED).save()
    campaign = create_campaign(dataset, raters=3, members=team, allow_proposals=True)
    own = {user.username: label_next(campaign, user, box()) for user in team}
    run_queued_jobs()
    version, picture = freeze(dataset, "0:0:1"), blobs.put_bytes(b"picture")
    start_download(version, admin)
    run_queued_jobs()
    job, other = (start_job([dataset], "never.run", "A job", {}) for _ in range(2))
    run = Run.objects.create(job=job, recipe="quick", source=version, settings={})
    model = TrainedModel.objects.create(
        name="m", kind="saliency", run=run, settings={}, outcome={"steps": 1}
    )
    evaluation = Evaluation.objects.create(job=other, model=model, version=version)
    entry = version.entries.get()
    return {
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
        "evaluation_id": evaluation.pk,
        "result_id": evaluation.results.create(entry=entry, sha256=picture, mae=0, scores={}).pk,
    } | {"view": "rgb", "band": 3, "index": 0, "name": "samples", "recipe": "quick"}


def address(name, parameters, world, owner):
    work, rule = world["own"][owner], ROUTES[name]
    known = world | {"assignment_id": work.pk, "submission_id": work.latest_id}
    arguments = {each: known[rule.args.get(each, each)] for each in parameters}
    return f"{reverse(name, kwargs=arguments)}?{rule.query}"


def outcome(client, method, url):
    """What a request comes to, with whatever it wrote undone."""
    cookies = client.cookies.output(header="", sep=";")
    with transaction.atomic():
        response = getattr(client, method)(url)
        transaction.set_rollback(True)
    client.cookies.load(cookies)
    if response.get("Location", "").startswith(reverse("accounts:login") + "?next="):
        return "sign in"
    # An empty POST may well be turned down, but only after it has been let in.
    let_in = response.status_code in (200, 302) or (method, response.status_code) == ("post", 400)
    return "through" if let_in else response.status_code


def expected(rule, method, rank, in_dataset):
    needed = getattr(rule, method)
    least = min(level for level in (rule.get, rule.post) if level is not None)
    if rank == ANYONE and least > ANYONE:
        return {"sign in"}
    if rank == SIGNED_IN and in_dataset:
        return {404}
    if needed is None:
        return {405} if rank >= least else {403, 405}
    return {"through"} if rank >= needed else {403}


def test_every_route_has_a_rule():
    assert sorted(name for name, _ in configured()) == sorted(ROUTES)


@pytest.mark.parametrize("visitor", VISITORS)
def test_each_visitor_gets_just_what_their_role_allows(world, client_of, request, visitor):
    client = Client() if visitor == "anonymous" else client_of(request.getfixturevalue(visitor))
    owner, wrong = visitor if visitor in world["own"] else "annotator", []
    for name, parameters in configured():
        for method in ("get", "post"):
            found = outcome(client, method, address(name, parameters, world, owner))
            rank, in_dataset = VISITORS.index(visitor), "dataset_id" in parameters
            if found not in expected(ROUTES[name], method, rank, in_dataset):
                wrong.append((name, method, found))
    assert not wrong


def reached(client, world, owner, by):
    """The routes with one of these parameters at which the client finds anything."""
    return [
        name
        for name, parameters in configured()
        for method in ("get", "post")
        if by & set(parameters) and getattr(ROUTES[name], method) is not None
        if outcome(client, method, address(name, parameters, world, owner)) != 404
    ]


def test_nobody_reaches_a_colleagues_assignment(world, annotator, admin, client_of):
    assert not reached(client_of(annotator), world, "reviewer", {"assignment_id"})
    assert not reached(client_of(admin), world, "annotator", {"assignment_id"})


def test_no_row_is_reached_through_another_dataset(world, outsider, client_of):
    rows = {name for _, found in configured() for name in found if name.endswith("_id")}
    # Withdrawing is done quietly, since the invitation may just have been used.
    rows = (rows | {"number"}) - {"dataset_id", "invitation_id"}
    elsewhere = world | {"dataset_id": outsider.memberships.get().dataset_id}
    assert not reached(client_of(outsider), elsewhere, "annotator", rows)
