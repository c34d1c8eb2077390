"""Every route against every kind of visitor. A new route needs one line in `tests/routes`."""

from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.campaigns import create_campaign
from datasets import members, truth
from datasets.activity import start_job
from datasets.models import Import, Mask, Role
from modeling.models import Run, TrainedModel
from msod_site.accounts import first_admin, tokens
from msod_site.errors import UserError
from msod_site.storage import blobs
from tests import routes
from tests.annotation.team import label_next
from tests.factories import add_sample, box, freeze, run_queued_jobs
from tests.routes import ANYONE, SIGNED_IN, VISITORS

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
    job = start_job([dataset], "never.run", "A job", {})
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


def token_of(user):
    tokens.create_token(user, "A script")
    return user.tokens.get().pk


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
    world["token_id"] = 1 if visitor == "anonymous" else token_of(request.getfixturevalue(visitor))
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
    rows = (rows | {"number"}) - {"dataset_id", "invitation_id", "token_id"}
    elsewhere = world | {"dataset_id": outsider.memberships.get().dataset_id}
    assert not reached(client_of(outsider), elsewhere, "annotator", rows)
