"""Every route against every kind of visitor. A new route needs one line in `tests/routes`."""

import pytest
from django.db import transaction
from django.test import Client
from django.urls import reverse

from msod_site.accounts import tokens
from msod_site.errors import UserError
from tests.routes import ANYONE, SIGNED_IN, VISITORS
from tests.world import ROUTES, address, configured, make_world


@pytest.fixture
def world(dataset, annotator, reviewer, admin, monkeypatch):
    def no_weights():
        raise UserError("No weights, so no model starts.")

    monkeypatch.setattr("annotation.editor.embedding.weights", no_weights)
    return make_world(dataset, annotator, reviewer, admin)


def token_of(user):
    tokens.create_token(user, "A script")
    return user.tokens.get().pk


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
