from tests.routes import ADMIN, REVIEWER, Rule

ROUTES = {
    "modeling:version_runs": Rule(REVIEWER),
    "modeling:experiments": Rule(REVIEWER),
    "modeling:train": Rule(ADMIN, ADMIN),
    "modeling:run": Rule(REVIEWER),
    "modeling:propose": Rule(ADMIN, ADMIN),
}
