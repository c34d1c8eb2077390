from tests.routes import ANYONE, SIGNED_IN, Rule

ROUTES = {
    "health": Rule(ANYONE, ANYONE),
    "accounts:login": Rule(ANYONE, ANYONE),
    "accounts:logout": Rule(post=SIGNED_IN),
    "accounts:setup": Rule(ANYONE, ANYONE, args={"token": "setup_token"}),
}
