"""The address of everything that a dataset's admin can read: each page, and each endpoint."""

from urllib.parse import urlencode

from tests.api.client import operations
from tests.api.pages import arguments
from tests.routes import SITE_ADMIN
from tests.world import ROUTES, address, configured


def readable(world, rows):
    """`world` is from `make_world`, and `rows` from `add_results`."""
    known = world | {name: rows[name] for name in ("evaluation_id", "result_id")}
    found = {
        name: address(name, parameters, known, "admin")
        for name, parameters in configured()
        if ROUTES[name].get not in (None, SITE_ADMIN) and name != "api"
    }
    for name, operation in operations().items():
        if operation.method == "GET":
            given = arguments(name, rows)
            query = {key: value for key, value in given.items() if key not in operation.parameters}
            found[name] = f"{operation.path.format(**given)}?{urlencode(query, doseq=True)}"
    return found
