from tests.routes import SIGNED_IN, Rule

ROUTES = {"jobs:workers": Rule(SIGNED_IN)}
