"""Every endpoint against every kind of visitor, and against the page that it stands for."""

from collections import defaultdict

from tests.api.client import Api, message_of, operations
from tests.api.pages import COUNTERPARTS, WITHOUT_COUNTERPART, arguments
from tests.routes import ANYONE, SIGNED_IN, VISITORS
from tests.world import ROUTES


def least_roles():
    """By endpoint, the least role of each of its pages. A token is of an account at the least."""
    found = defaultdict(set)
    for line, names in COUNTERPARTS.items():
        route, method = line.split()
        for name in names.split():
            found[name].add(max(getattr(ROUTES[route], method), SIGNED_IN))
    return found


def test_every_page_and_action_has_a_counterpart_or_a_reason():
    accounted = COUNTERPARTS.keys() | WITHOUT_COUNTERPART.keys()
    # A page that takes a POST may hold only that form.
    needed = {f"{name} {'get' if rule.post is None else 'post'}" for name, rule in ROUTES.items()}
    assert not {line for line in needed - accounted if line.split()[0] not in accounted}
    assert {line.split()[0] for line in accounted} <= ROUTES.keys()


def test_every_endpoint_stands_for_pages_of_one_role():
    assert {name: len(roles) for name, roles in least_roles().items()} == dict.fromkeys(
        operations(), 1
    )


def test_each_visitor_gets_just_what_the_page_would_give_them(rows, undone, request):
    needed, wrong = least_roles(), []
    for rank, visitor in enumerate(VISITORS):
        user = None if rank == ANYONE else request.getfixturevalue(visitor)
        api, work = Api(user), rows["own"].get(visitor, rows["own"]["annotator"])
        own = rows | {"assignment_id": work.pk, "token_id": user.tokens.get().pk if user else 1}
        for name, operation in operations().items():
            response = undone(api, name, **arguments(name, own))
            if rank == ANYONE:
                expected = {401}
            elif rank == SIGNED_IN and "dataset_id" in operation.parameters:
                expected = {404}
            elif rank < min(needed[name]):
                expected = {403}
            else:  # An empty write may well be turned down, but only after it has been let in.
                expected = {200} if operation.method == "GET" else {200, 201, 202, 204, 400, 422}
            if response.status_code not in expected:
                wrong.append((visitor, name, response.status_code, response.getvalue()[:200]))
            elif response.status_code >= 400:
                message_of(response, response.status_code)
    assert not wrong


def test_no_row_is_reached_through_another_dataset(rows, outsider, undone):
    api, wrong = Api(outsider), []
    elsewhere = rows | {"dataset_id": outsider.memberships.get().dataset_id}
    for name, operation in operations().items():
        if len(operation.parameters) > 1:
            status = undone(api, name, **arguments(name, elsewhere)).status_code
            # A write that lacks its body is turned down before its row is looked for.
            if status != 404 and (operation.method == "GET" or status != 422):
                wrong.append((name, status))
    assert not wrong


def test_nobody_reaches_a_colleagues_assignment(rows, api, undone):
    theirs = rows | {"assignment_id": rows["own"]["annotator"].pk}
    names = [name for name, each in operations().items() if "assignment_id" in each.parameters]
    found = {undone(api, name, **arguments(name, theirs)).status_code for name in names}
    assert found == {404, 422}
